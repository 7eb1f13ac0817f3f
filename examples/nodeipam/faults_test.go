package main

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"
)

func TestWriteLandsButTimesOutThenConflicts(t *testing.T) {
	t.Parallel() // it mostly waits
	f := newFixture(t)
	proxy := f.newProxy()
	proxy.dropEvents(watch.Modified, "a") // the controller does not learn that its write landed
	var conflicts atomic.Int32
	proxy.inject(func(c call) (*http.Response, error) {
		response, err := proxy.send(c)
		if err != nil || !c.assigns("a") {
			return response, err
		}
		assert.Contains(t, string(c.body), "10.1.0.0/24", "each try has the same block")
		if response.StatusCode == http.StatusConflict {
			conflicts.Add(1)
			return response, nil
		}
		<-c.Context().Done() // the response never comes
		return nil, errors.Join(c.Context().Err(), response.Body.Close())
	})
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/22")).awaitLeader()

	f.create("a")
	f.requireCIDRs("a", "10.1.0.0/24")
	f.create("during")
	f.requireCIDRs("during", "10.1.1.0/24")
	eventually(t, "retries conflict", func() error { return equal(true, conflicts.Load() >= 2) })
	f.create("after")
	f.requireCIDRs("after", "10.1.2.0/24")
	f.requireNoLeak(r)
}

func TestFailedWriteLandsLater(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	write := proxy.delay("slow")
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/24"), "--sync-period=100ms").awaitLeader()
	f.create("slow")
	write.awaitCaught()

	// Neither the errors nor a sync, which lists the node without CIDRs, may free the block.
	lists := proxy.lists.Load()
	eventually(t, "a whole sync has run", func() error { return equal(true, proxy.lists.Load() >= lists+2) })
	f.requireUnassigned(f.create("b"))
	require.Equal(t, http.StatusOK, write.arrive())
	f.requireCIDRs("slow", "10.1.0.0/24")
	f.requireNoLeak(r)
}

func TestSomeoneElseWritesFirst(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	write := proxy.delay("a")
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/23")).awaitLeader()
	f.create("a")
	write.awaitCaught()

	require.NoError(t, f.patch("a", `{"spec":{"podCIDR":"10.1.1.0/24","podCIDRs":["10.1.1.0/24"]}}`))
	require.Equal(t, http.StatusConflict, write.arrive())
	f.create("b")
	f.requireCIDRs("b", "10.1.0.0/24")
	f.requireUnassigned(f.create("c"))
	f.requireNoLeak(r)
}

// killLeaderMidWrite leaves a dead leader's write of 10.1.0.0/24 to node a in flight. It returns the flag
// for a successor whose pool selects only labeled nodes, and so has no CIDRs of its own to write to a.
func killLeaderMidWrite(f *fixture) (write *delayedWrite, poolsFlag string) {
	proxy := f.newProxy()
	write = proxy.delay("a")
	old := f.startVia(proxy, lowestPool(f.t, "10.1.0.0/23")).awaitLeader()
	f.create("a")
	write.awaitCaught()
	old.kill()
	f.releaseLease()
	return write, newPoolsFile(f.t,
		"pools: [{name: main, order: lowest, ranges: [10.1.0.0/23], nodeSelector: {matchLabels: {assign: now}}}]").flag()
}

func TestOldLeadersWriteArrivesAfterTheTakeover(t *testing.T) {
	f := newFixture(t)
	write, pools := killLeaderMidWrite(f)
	f.createLabeled("b", "assign", "now")
	r := f.start(pools)
	f.requireCIDRs("b", "10.1.0.0/24")

	require.Equal(t, http.StatusConflict, write.arrive())
	require.NoError(t, f.patch("a", `{"metadata":{"labels":{"assign":"now"}}}`))
	f.requireCIDRs("a", "10.1.1.0/24")
	require.Empty(t, f.get("a").Annotations, "the touch is removed")
	f.requireNoLeak(r)
}

func TestOldLeadersWriteArrivesDuringTheTakeover(t *testing.T) {
	f := newFixture(t)
	write, pools := killLeaderMidWrite(f)
	f.createLabeled("b", "assign", "now")
	proxy := f.newProxy()
	proxy.dropEvents(watch.Modified, "a") // only a live read, after the fence, shows what a holds
	var once sync.Once
	proxy.inject(func(c call) (*http.Response, error) {
		if c.node == "a" {
			once.Do(func() { assert.Equal(t, http.StatusOK, write.arrive()) })
		}
		return proxy.send(c)
	})
	r := f.startVia(proxy, pools)
	f.requireCIDRs("b", "10.1.1.0/24")
	f.requireCIDRs("a", "10.1.0.0/24")
	f.requireNoLeak(r)
}

func TestTooManyRequests(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	var mu sync.Mutex
	tries := map[string]int{}
	proxy.inject(func(c call) (*http.Response, error) {
		mu.Lock()
		key := fmt.Sprint(c.node, c.URL.Query().Has("watch"))
		tries[key]++
		try := tries[key]
		mu.Unlock()
		if try%3 == 0 {
			return proxy.send(c)
		}
		response := status(http.StatusTooManyRequests)
		if try == 1 { // client-go retries this one itself, and leaves the others to the controller
			response.Header.Set("Retry-After", "1")
		}
		return response, nil
	})
	f.create("early")
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/20")).awaitLeader()
	for i := range 15 {
		f.create(fmt.Sprint("node-", i))
	}
	f.awaitAllAssigned() // from a pool with no block to spare
	require.GreaterOrEqual(t, proxy.writes.Load(), int32(3*16))
	f.requireNoLeak(r)
}

func TestMissedDelete(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	proxy.dropEvents(watch.Deleted, "ghost")
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/24"), "--sync-period=200ms")
	f.create("ghost")
	f.requireCIDRs("ghost", "10.1.0.0/24")
	f.requireUnassigned(f.create("b"))

	f.delete("ghost")
	f.requireCIDRs("b", "10.1.0.0/24")
	r.awaitLog("Released by sync")
	f.requireNoLeak(r)
}

func TestMissedCreate(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	proxy.dropEvents(watch.Added, "unseen")
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/23"), "--sync-period=200ms").awaitLeader()
	f.create("unseen", "10.1.0.0/24")
	r.awaitMetric(poolSeries("free_blocks", "main", "IPv4"), 1)
	f.create("b")
	f.requireCIDRs("b", "10.1.1.0/24")
	f.requireNoLeak(r)
}

func TestAPIServerRestart(t *testing.T) {
	f := newFixture(t)
	r := f.startAs(f.account, lowestPool(t, "10.1.0.0/19"))
	for i := range 32 {
		f.create(fmt.Sprint("before-", i))
	}
	server := f.env.ControlPlane.GetAPIServer()
	require.NoError(t, server.Stop()) // without waiting for the writes in flight
	assert.Equal(t, http.StatusOK, r.probe("/healthz"))
	require.NoError(t, server.Start())
	eventually(t, "the API server is ready", func() error {
		return f.api.RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
	})

	f.awaitAllAssigned()
	for i := range 16 {
		f.delete(fmt.Sprint("before-", 2*i))
		f.create(fmt.Sprint("after-", i))
	}
	f.awaitAllAssigned()
	f.requireNoLeak(r)
}

func TestRetryAvoidsABlockThatBecameUnavailable(t *testing.T) {
	const pool = "pools: [{name: main, order: lowest, ranges: [10.1.0.0/22]}]\n"
	for name, takeAway := range map[string]func(*fixture, *replica, poolsFile){
		"reserved": func(_ *fixture, r *replica, pools poolsFile) {
			pools.write(pool + "reserved: [10.1.0.0/24]")
			r.awaitMetric(poolSeries("capacity_blocks", "main", "IPv4"), 3)
		},
		"removed from the pool": func(_ *fixture, r *replica, pools poolsFile) {
			pools.write("pools: [{name: main, order: lowest, ranges: [10.1.1.0-10.1.3.255]}]")
			r.awaitMetric(poolSeries("capacity_blocks", "main", "IPv4"), 3)
		},
		"pool draining": func(_ *fixture, r *replica, pools poolsFile) {
			pools.write("pools: [{name: main, ranges: [10.1.0.0/24], draining: true}, {name: new, ranges: [10.1.1.0/24]}]")
			r.awaitMetric(poolSeries("capacity_blocks", "new", "IPv4"), 1)
		},
		"held by a restored node": func(f *fixture, r *replica, _ poolsFile) {
			f.create("restored", "10.1.0.0/24")
			r.awaitMetric(`nodeipam_nodes{status="active"}`, 2)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			proxy, pools := f.newProxy(), newPoolsFile(t, pool)
			r := f.startVia(proxy, pools.flag()).awaitLeader()
			var failures, limit atomic.Int32
			limit.Store(math.MaxInt32)
			proxy.inject(func(c call) (*http.Response, error) {
				if c.assigns("a") && failures.Add(1) <= limit.Load() {
					return status(http.StatusInternalServerError), nil
				}
				return proxy.send(c)
			})
			f.create("a")
			eventually(t, "a write has failed", func() error { return equal(true, failures.Load() > 0) })

			takeAway(f, r, pools)
			limit.Store(failures.Load() + 1) // one more may have been prepared before the change
			f.requireCIDRs("a", "10.1.1.0/24")
			f.requireNoLeak(r)
		})
	}
}

func TestUnwantedPendingBlockIsFencedAndFreed(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	write := proxy.delay("a")
	pools := newPoolsFile(t, "pools: [{name: main, ranges: [10.1.0.0/24]}]")
	r := f.startVia(proxy, pools.flag()).awaitLeader()
	f.create("a")
	write.awaitCaught()

	pools.write("pools: [{name: main, ranges: [10.1.0.0/24], nodeSelector: {matchLabels: {assign: now}}}]")
	f.createLabeled("b", "assign", "now")
	f.requireCIDRs("b", "10.1.0.0/24")
	require.Equal(t, http.StatusConflict, write.arrive())
	f.requireNoLeak(r)
}
