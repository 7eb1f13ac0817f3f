package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func TestLeaderKilledRepeatedly(t *testing.T) {
	f := newFixture(t)
	pools := lowestPool(t, `10.1.0.0/19, "fd00:1::/59"`) // 32 blocks, each reused many times
	random := rand.New(rand.NewPCG(1, 2))
	const names = 32
	exists := map[string]bool{}
	churn := func(changes int) {
		for range changes {
			name := fmt.Sprint("node-", random.IntN(names))
			if exists[name] {
				f.delete(name)
			}
			if exists[name] = !exists[name] || random.IntN(2) == 0; exists[name] {
				f.create(name)
			}
		}
	}

	leader := f.start(pools).awaitLeader()
	for round := range 8 {
		proxy := f.newProxy()
		standby := f.startVia(proxy, pools)
		churn(20)
		require.False(t, standby.isLeader())
		require.Zero(t, proxy.writes.Load(), "a standby wrote to a node")

		churn(1 + random.IntN(20))
		leader.kill() // before it has written the last nodes
		churn(10)
		f.releaseLease()
		granted := f.auditor.granted()
		churn(20)
		leader = standby.awaitLeader()
		if round%2 == 0 {
			f.awaitAllAssigned()
		}
		eventually(t, "the new leader assigns CIDRs", func() error { return equal(true, f.auditor.granted() > granted) })
	}
	f.awaitAllAssigned()
	f.requireNoLeak(leader)
}

func TestLeaderHandsOverOnShutdown(t *testing.T) {
	f := newFixture(t)
	pools := newPoolsFile(t, "pools: [{name: old, ranges: [10.1.0.0/16]}]")
	// No renewal may be in flight when it stops: that could arrive late and undo its release.
	leader := f.start(pools.flag(), "--leader-elect-retry-period=5m").awaitLeader()
	standby := f.start(pools.flag())
	pools.write("pools: [{name: new, ranges: [10.2.0.0/16]}]")
	standby.awaitLog("10.2.0.0/16")
	pools.write("pools: [")
	standby.awaitMetric("nodeipam_pools_file_refused", 1)

	leader.terminate() // the lease would last for ten minutes more
	f.create("a")
	f.requireCIDRs("a", "10.2.0.0/24")
	f.requireNoLeak(standby)
}

func TestNotReadyDuringTheTakeover(t *testing.T) {
	f := newFixture(t)
	f.create("a")
	proxy := f.newProxy()
	var refuse atomic.Bool
	refuse.Store(true)
	proxy.inject(func(c call) (*http.Response, error) {
		if c.node == "a" && refuse.Load() {
			return status(http.StatusInternalServerError), nil
		}
		return proxy.send(c)
	})
	r := f.launch(&rest.Config{Host: proxy.url}, lowestPool(t, "10.1.0.0/24"))
	r.awaitLog("Failed to touch node a")
	require.Equal(t, http.StatusInternalServerError, r.probe("/readyz"))
	require.Equal(t, http.StatusOK, r.probe("/healthz"))

	refuse.Store(false)
	r.awaitReady()
	f.requireCIDRs("a", "10.1.0.0/24")
	f.requireNoLeak(r)
}

func TestTouchThatChangesNothingIsNoFence(t *testing.T) {
	f := newFixture(t)
	f.create("a")
	proxy := f.newProxy()
	proxy.inject(func(c call) (*http.Response, error) { // as an admission webhook might
		if c.node == "a" {
			c.body = []byte("{}")
			c.ContentLength = int64(len(c.body))
		}
		return proxy.send(c)
	})
	r := f.launch(&rest.Config{Host: proxy.url}, lowestPool(t, "10.1.0.0/24"))
	r.awaitLog("the write changed nothing")
	require.False(t, r.isLeader())

	proxy.fault.Store(nil)
	f.requireCIDRs("a", "10.1.0.0/24")
	f.requireNoLeak(r)
}

func TestNodeDeletedDuringTheTakeover(t *testing.T) {
	f := newFixture(t)
	f.create("leaving", "10.1.0.0/24")
	f.create("waiting")
	proxy := f.newProxy()
	listed, deleted := make(chan struct{}), make(chan struct{})
	var once sync.Once
	proxy.inject(func(c call) (*http.Response, error) {
		response, err := proxy.send(c)
		if c.node == "" && proxy.writes.Load() > 0 { // the list that follows the fence
			once.Do(func() {
				close(listed)
				select {
				case <-deleted:
				case <-c.Context().Done():
				}
			})
		}
		return response, err
	})
	r := f.launch(&rest.Config{Host: proxy.url}, lowestPool(t, "10.1.0.0/24"))
	eventually(t, "the holders are listed", func() error { return equal(true, closed(listed)) })
	f.delete("leaving")
	eventually(t, "the deletion is relayed", func() error { return equal(1, proxy.deletions.Load()) })
	close(deleted)

	f.requireCIDRs("waiting", "10.1.0.0/24") // with no sync to come
	f.requireNoLeak(r)
}
