package election

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
)

// These tests run client-go's own elector, with its usual timings, on synctest's clock.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
	longestPoll   = retryPeriod * 22 / 10 // a standby adds jitter
	tick          = 100 * time.Millisecond
)

var usual = Config{Namespace: "ns", Name: "test", LeaseDuration: leaseDuration, RenewDeadline: renewDeadline}

type replica struct {
	*Lock
	*client
	stop    func() // as on SIGTERM
	working atomic.Bool
	result  chan error // of Lead
}

// A cluster fails the test if a replica may write after a later one could.
type cluster struct {
	t *testing.T
	*store
	replicas []*replica
	leaders  []*replica // in the order of their terms
}

func runCluster(t *testing.T, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, &cluster{t: t, store: &store{}}) })
}

func (c *cluster) start() *replica { return c.startWith(usual) }

func (c *cluster) startWith(config Config) *replica {
	r := &replica{client: &client{store: c.store}, result: make(chan error, 1)}
	var err error
	r.Lock, err = New(r.client, config)
	require.NoError(c.t, err)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: r.Lock, ReleaseOnCancel: true,
		LeaseDuration: config.LeaseDuration, RenewDeadline: config.RenewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
	})
	require.NoError(c.t, err)

	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	var running sync.WaitGroup
	running.Go(func() { elector.Run(ctx) })
	running.Go(func() {
		r.result <- r.Lead(ctx, func(ctx context.Context) error {
			r.working.Store(true)
			<-ctx.Done()
			r.working.Store(false)
			return ctx.Err()
		})
	})
	r.stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(r.stop)
	c.replicas = append(c.replicas, r)
	synctest.Wait()
	return r
}

func (c *cluster) startLeader() *replica {
	r := c.start()
	c.timeUntil(r.Held)
	return r
}

func (c *cluster) advance(d time.Duration) {
	for range d / tick {
		time.Sleep(tick)
		synctest.Wait()
		for _, r := range c.replicas {
			if !r.Held() || len(c.leaders) > 0 && c.leaders[len(c.leaders)-1] == r {
				continue
			}
			require.NotContains(c.t, c.leaders, r, "a replica may write after its successor")
			for _, earlier := range c.leaders {
				require.False(c.t, earlier.Held(), "two replicas may write")
			}
			c.leaders = append(c.leaders, r)
		}
	}
}

func (c *cluster) timeUntil(done func() bool) time.Duration {
	c.t.Helper()
	start := time.Now()
	for !done() {
		require.Less(c.t, time.Since(start), 10*time.Minute, "timed out")
		c.advance(tick)
	}
	return time.Since(start)
}

func (c *cluster) holder() string {
	if lease := c.get(); lease != nil {
		return recordOf(lease).HolderIdentity
	}
	return ""
}

func (c *cluster) awaitHolder(r *replica) {
	c.timeUntil(func() bool { return c.holder() == r.Identity() })
}

func releasedSpec() coordinationv1.LeaseSpec {
	return coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(1))}
}

// Each of these lets a standby take the Lease from a leader that has not stopped.
var tamperings = map[string]func(c *cluster, standby *replica){
	"deleted":           func(c *cluster, _ *replica) { c.delete() },
	"holder cleared":    func(c *cluster, _ *replica) { c.setHolder("") },
	"given to standby":  func(c *cluster, standby *replica) { c.setHolder(standby.Identity()) },
	"replaced by empty": func(c *cluster, _ *replica) { c.replace(coordinationv1.LeaseSpec{}) },
	"replaced by released": func(c *cluster, _ *replica) {
		c.replace(releasedSpec())
	},
}

func TestFirstLeaderWaitsOneLeaseDuration(t *testing.T) {
	runCluster(t, func(t *testing.T, c *cluster) {
		r := c.start()
		require.Equal(t, leaseDuration, c.timeUntil(r.working.Load))
		require.True(t, r.Held())
		r.stop()
		require.NoError(t, <-r.result)
		require.False(t, r.Held())
	})
}

func TestNoWaitAfterReleaseOrExpiry(t *testing.T) {
	for name, partitioned := range map[string]bool{"release": false, "expiry": true} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, func(t *testing.T, c *cluster) {
				leader, standby := c.startLeader(), c.start()
				c.advance(time.Minute)
				leader.setPartitioned(partitioned)
				leader.stop()
				require.Equal(t, partitioned, c.holder() != "")
				c.awaitHolder(standby)
				require.True(t, standby.Held())
				require.True(t, standby.working.Load())
			})
		})
	}
}

func TestLeaderStopsAtItsNextRenewal(t *testing.T) {
	for name, tamper := range tamperings {
		t.Run(name, func(t *testing.T) {
			runCluster(t, func(t *testing.T, c *cluster) {
				leader, standby := c.startLeader(), c.start()
				tamper(c, standby)
				c.advance(retryPeriod)
				require.False(t, leader.Held())
				require.ErrorIs(t, <-leader.result, ErrLost)
				c.timeUntil(standby.Held)
			})
		})
	}
}

func TestSuccessorWaitsForAPartitionedLeader(t *testing.T) {
	patient := usual
	patient.LeaseDuration, patient.RenewDeadline = time.Minute, 58*time.Second
	check := func(name string, tamper func(*cluster, *replica)) {
		t.Run(name, func(t *testing.T) {
			runCluster(t, func(t *testing.T, c *cluster) {
				leader := c.startWith(patient)
				c.timeUntil(leader.Held)
				standby := c.start()
				leader.setPartitioned(true)
				tamper(c, standby)
				c.awaitHolder(standby)
				require.True(t, leader.Held(), "the leader cannot know yet")
				c.timeUntil(standby.working.Load)
				require.Equal(t, []*replica{leader, standby}, c.leaders)
			})
		})
	}
	for name, tamper := range tamperings {
		check(name, tamper)
	}
	check("duration shortened", func(c *cluster, _ *replica) {
		c.edit(func(l *coordinationv1.Lease) { l.Spec.LeaseDurationSeconds = new(int32(1)) })
	})
}

func TestNewReplicaDoesNotBelieveAShortenedDuration(t *testing.T) {
	short := coordinationv1.LeaseSpec{HolderIdentity: new("someone"), LeaseDurationSeconds: new(int32(1))}
	for name, tamper := range map[string]func(*cluster){
		"edited":   func(c *cluster) { c.edit(func(l *coordinationv1.Lease) { l.Spec = short }) },
		"replaced": func(c *cluster) { c.replace(short) },
	} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, func(t *testing.T, c *cluster) {
				c.startLeader().setPartitioned(true)
				tamper(c)
				require.Equal(t, leaseDuration, c.timeUntil(c.start().Held))
			})
		})
	}
}

func TestReleaseFromABackupIsNotBelieved(t *testing.T) {
	runCluster(t, func(t *testing.T, c *cluster) {
		c.startLeader().stop()
		backup := c.get()
		leader, standby := c.startLeader(), c.start()
		leader.setPartitioned(true)
		c.restore(backup)
		require.GreaterOrEqual(t, c.timeUntil(standby.Held), leaseDuration)
	})
}

func TestWaitingLeaderDoesNotRelease(t *testing.T) {
	runCluster(t, func(t *testing.T, c *cluster) {
		c.startLeader().setPartitioned(true)
		c.delete()
		waiting := c.start()
		waiting.stop()
		require.Equal(t, waiting.Identity(), c.holder())
		c.timeUntil(c.start().Held)
	})
}

func TestCreateThatIsReportedAsFailedStillWaits(t *testing.T) {
	runCluster(t, func(t *testing.T, c *cluster) {
		leader, standby := c.startLeader(), c.start()
		leader.setPartitioned(true)
		standby.responsesLost.Store(true)
		c.delete()
		c.awaitHolder(standby)
		standby.responsesLost.Store(false)
		require.GreaterOrEqual(t, c.timeUntil(standby.Held), leaseDuration)
	})
}

func TestStoppingLeaderLeavesAnothersLeaseAlone(t *testing.T) {
	runCluster(t, func(t *testing.T, c *cluster) {
		leader := c.startLeader()
		c.setHolder("successor")
		leader.stop()
		require.Equal(t, "successor", c.holder())
	})
}

func TestConflictStopsWritesUntilTheNextRenewal(t *testing.T) {
	runCluster(t, func(t *testing.T, c *cluster) {
		leader := c.startLeader()
		leader.readsFail.Store(true)
		c.edit(func(l *coordinationv1.Lease) { l.Labels = map[string]string{"team": "network"} })
		c.advance(retryPeriod)
		require.False(t, leader.Held())

		leader.readsFail.Store(false)
		c.advance(retryPeriod)
		require.True(t, leader.Held())
		require.Equal(t, "network", c.get().Labels["team"])
	})
}

func TestTermEndsThoughTheLeaseNamesTheLeader(t *testing.T) {
	for want, change := range map[string]func(c *cluster, backup *coordinationv1.Lease){
		"was deleted":                func(c *cluster, backup *coordinationv1.Lease) { c.replace(backup.Spec) },
		"was restored from a backup": (*cluster).restore,
		"has had another holder": func(c *cluster, _ *coordinationv1.Lease) {
			c.edit(func(l *coordinationv1.Lease) { *l.Spec.LeaseTransitions += 2 })
		},
	} {
		t.Run(want, func(t *testing.T) {
			runCluster(t, func(t *testing.T, c *cluster) {
				leader := c.startLeader()
				backup := c.get()
				c.advance(time.Minute)
				change(c, backup)
				c.advance(retryPeriod)
				require.False(t, leader.Held())
				require.EqualError(t, <-leader.result, "leader election lost: Lease ns/test "+want)
			})
		})
	}
}

func TestRandomFaults(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			runCluster(t, func(t *testing.T, c *cluster) {
				random := rand.New(rand.NewPCG(seed, 0))
				running := []*replica{c.start(), c.start(), c.start()}
				for range 100 {
					i := random.IntN(len(running))
					switch r := running[i]; random.IntN(8) {
					case 0:
						c.delete()
					case 1:
						c.setHolder("")
					case 2:
						c.setHolder(r.Identity())
					case 3, 4:
						r.setPartitioned(!r.writesFail.Load())
					case 5:
						r.responsesLost.Store(!r.responsesLost.Load())
					default:
						r.stop()
						running[i] = c.start()
					}
					c.advance(time.Duration(random.Int64N(int64(leaseDuration))))
				}
				require.Greater(t, len(c.leaders), 1)

				for _, r := range running {
					r.stop()
				}
				require.LessOrEqual(t, c.timeUntil(c.start().Held), leaseDuration+longestPoll+tick)
			})
		})
	}
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"needs a namespace": {Name: "test", LeaseDuration: leaseDuration, RenewDeadline: renewDeadline},
		"deadline (0s)":     {Namespace: "ns", Name: "test", LeaseDuration: leaseDuration},
		"at least 2s less":  {Namespace: "ns", Name: "test", LeaseDuration: 11 * time.Second, RenewDeadline: renewDeadline},
	} {
		_, err := New(&client{}, config)
		require.ErrorContains(t, err, want)
	}
}
