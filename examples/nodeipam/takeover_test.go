//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	churnNodes          = 32
	churnRanges         = `10.1.0.0/19, "fd00:1::/59"` // one block for each node, so that each is reused soon
	takeoversPerCluster = 100
	maxClusters         = 5
)

// TestTakeovers replaces the leader repeatedly, while nodes come and go and some writes
// arrive late. Every second cluster has no election. No Lease is released or edited to save time.
// For a long run:
//
//	NODEIPAM_TAKEOVERS=500 ./test.sh -run TestTakeovers
func TestTakeovers(t *testing.T) {
	t.Parallel()
	total, err := strconv.Atoi(cmp.Or(os.Getenv("NODEIPAM_TAKEOVERS"), "9"))
	require.NoError(t, err, "NODEIPAM_TAKEOVERS")
	require.Greater(t, total, 1, "NODEIPAM_TAKEOVERS")

	// Most of the time is spent waiting for Leases, so a long run uses several clusters at once.
	clusters := min(max(2, 1+(total-1)/takeoversPerCluster), maxClusters)
	var running sync.WaitGroup
	for i := range clusters {
		running.Go(func() {
			t.Run(fmt.Sprint("cluster ", i), func(t *testing.T) { runTakeovers(t, uint64(i), (total+clusters-1-i)/clusters, i%2 == 0) })
		})
	}
	running.Wait()
}

// A takeoverRun has three replicas. Its Lease is so short that a leader on a
// busy machine may lose it without a fault, so any replica may exit at any time.
type takeoverRun struct {
	*fixture
	random   *rand.Rand
	pools    string
	elect    bool
	replicas []*candidate
	retired  int        // the takeovers of replicas that have exited
	churning sync.Mutex // lock it to stop the churn

	lateWrites          sync.WaitGroup
	delayed, landedLate atomic.Int32
}

type candidate struct {
	*replica
	proxy *proxy
}

func runTakeovers(t *testing.T, seed uint64, takeovers int, elect bool) {
	c := startCluster(t, resumableWatches())
	t.Cleanup(func() { require.NoError(t, c.stop()) })
	r := &takeoverRun{fixture: newFixtureOn(t, c), random: rand.New(rand.NewPCG(seed, 1)), pools: lowestPool(t, churnRanges), elect: elect}
	defer r.lateWrites.Wait()
	defer r.killAll()
	defer r.startChurn(rand.New(rand.NewPCG(seed, 2)))()

	faults := []func(*candidate){r.kill, r.pause, r.deleteFence, func(*candidate) { r.restoreFence() }}
	if elect {
		faults = append(faults, r.loseLease)
	}
	r.awaitTakeoversAbove(0)
	for i := range takeovers {
		time.Sleep(r.upTo(500 * time.Millisecond))
		before := r.takeovers()
		faults[i%len(faults)](r.newestLeader())
		r.awaitTakeoversAbove(before)
		r.requireSettled()
	}
	counted := r.takeovers()
	r.killAll()
	r.lateWrites.Wait()
	r.awaitAuditor()
	require.Positive(t, r.auditor.granted())
	t.Logf("election %t: %d faults, %d takeovers, %d assignments, %d delayed writes of which %d landed",
		elect, takeovers, counted, r.auditor.granted(), r.delayed.Load(), r.landedLate.Load())
}

func (r *takeoverRun) upTo(limit time.Duration) time.Duration {
	return time.Duration(r.random.Int64N(int64(limit)))
}

func (r *takeoverRun) kill(leader *candidate) { leader.kill() }

// pause resumes the leader while its successor takes over, or soon after.
func (r *takeoverRun) pause(leader *candidate) {
	_ = leader.cmd.Process.Signal(syscall.SIGSTOP) // it may have exited
	paused := r.fenceVersion()
	eventually(r.t, "another replica has the fence", func() error {
		r.running()
		return equal(false, r.fenceVersion() == paused)
	})
	time.Sleep(r.upTo(200 * time.Millisecond))
	_ = leader.cmd.Process.Signal(syscall.SIGCONT)
}

func (r *takeoverRun) fenceVersion() string {
	fence, err := r.leases.Get(r.t.Context(), fenceLease, metav1.GetOptions{})
	require.NoError(r.t, client.IgnoreNotFound(err))
	return fence.ResourceVersion
}

func (r *takeoverRun) deleteFence(*candidate) { r.deleteLease(fenceLease) }

// loseLease elects a second leader, while the first cannot find that out.
func (r *takeoverRun) loseLease(leader *candidate) {
	leader.proxy.blockLease()
	r.deleteLease(program)
}

// running replaces the replicas that have exited, and returns those that run.
func (r *takeoverRun) running() []*candidate {
	r.replicas = slices.DeleteFunc(r.replicas, func(c *candidate) bool {
		exited := c.exited()
		if exited {
			r.retired += c.takeovers()
		}
		return exited
	})
	for len(r.replicas) < 3 {
		p := r.newProxy()
		p.inject(r.delaySomeWrites(p))
		r.replicas = append(r.replicas, &candidate{r.launch(&rest.Config{Host: p.url}, r.pools, fmt.Sprint("--leader-elect=", r.elect),
			"--leader-elect-lease-duration=7s", "--leader-elect-renew-deadline=5s"), p})
	}
	return r.replicas
}

func (r *takeoverRun) killAll() {
	for _, c := range r.replicas {
		c.kill()
	}
}

func (r *takeoverRun) takeovers() (total int) {
	for _, c := range r.running() {
		total += c.takeovers()
	}
	return total + r.retired
}

func (r *takeoverRun) awaitTakeoversAbove(count int) {
	eventually(r.t, "a replica has taken over", func() error { return equal(true, r.takeovers() > count) })
}

// newestLeader returns the running replica that took over last, by the time that begins its log line.
func (r *takeoverRun) newestLeader() (leader *candidate) {
	eventually(r.t, "a running replica has taken over", func() error {
		newest := ""
		for _, c := range r.running() {
			for line := range strings.Lines(c.log()) {
				if strings.Contains(line, tookOver) && line > newest {
					leader, newest = c, line
				}
			}
		}
		return equal(true, leader != nil)
	})
	return leader
}

// requireSettled stops the churn until every node has CIDRs and the leader counts all other blocks as free.
func (r *takeoverRun) requireSettled() {
	time.Sleep(r.upTo(500 * time.Millisecond))
	r.churning.Lock()
	defer r.churning.Unlock()
	eventually(r.t, "no block has leaked", func() error {
		leader, nodes := r.newestLeader(), r.list()
		if i := slices.IndexFunc(nodes, lacksCIDRs); i >= 0 {
			return fmt.Errorf("%s has no CIDRs", nodes[i].Name)
		}
		m, free := leader.scrape(), float64(churnNodes-len(nodes))
		return errors.Join(
			equal(2*churnNodes, m.sum("nodeipam_pool_capacity_blocks{")),
			equal(free, m[poolSeries("free_blocks", "main", "IPv4")]),
			equal(free, m[poolSeries("free_blocks", "main", "IPv6")]))
	})
}

// delaySomeWrites fails one write in ten, and delivers it later, often after the next takeover.
func (r *takeoverRun) delaySomeWrites(p *proxy) fault {
	return func(c call) (*http.Response, error) {
		if !c.assigns(c.node) || rand.IntN(10) > 0 {
			return p.send(c)
		}
		c.Request = c.Clone(context.Background())
		r.delayed.Add(1)
		r.lateWrites.Go(func() {
			time.Sleep(rand.N(10 * time.Second))
			if p.deliver(c) == http.StatusOK {
				r.landedLate.Add(1)
			}
		})
		time.Sleep(rand.N(time.Second)) // so that the retry does not always win
		return status(http.StatusGatewayTimeout), nil
	}
}

// startChurn deletes and creates nodes until stop is called. It does so
// in bursts, which two leaders would handle in different orders.
func (r *takeoverRun) startChurn(random *rand.Rand) (stop func()) {
	done := make(chan struct{})
	var churning sync.WaitGroup
	churning.Go(func() {
		for !closed(done) {
			r.churning.Lock()
			var burst sync.WaitGroup
			for _, i := range random.Perm(churnNodes)[:1+random.IntN(12)] {
				recreate := random.IntN(4) > 0
				burst.Go(func() { assert.NoError(r.t, r.replaceNode(fmt.Sprint("node-", i), recreate)) })
			}
			burst.Wait()
			r.churning.Unlock()
			time.Sleep(700 * time.Millisecond)
		}
	})
	return func() { close(done); churning.Wait() }
}

func (r *takeoverRun) replaceNode(name string, recreate bool) error {
	err := client.IgnoreNotFound(r.nodes.Delete(r.t.Context(), name, metav1.DeleteOptions{}))
	if err == nil && recreate {
		_, err = r.nodes.Create(r.t.Context(), newNode(name), metav1.CreateOptions{})
	}
	return err
}
