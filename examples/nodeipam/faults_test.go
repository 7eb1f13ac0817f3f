package main

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"
)

func TestWriteLandsButTimesOutThenConflicts(t *testing.T) {
	s := newScene(t)
	link := s.newLink()
	link.lose(watch.Modified, "a") // the controller does not learn that its write landed
	var conflicts atomic.Int32
	link.inject(func(c call) (*http.Response, error) {
		response, err := link.send(c)
		if err != nil || !c.assigns("a") {
			return response, err
		}
		assert.Contains(t, string(c.body), "10.1.0.0/24", "each try has the same block")
		if response.StatusCode == http.StatusConflict {
			conflicts.Add(1)
			return response, nil
		}
		<-c.Context().Done() // the answer never comes
		return nil, errors.Join(c.Context().Err(), response.Body.Close())
	})
	r := s.startVia(link, lowest(t, "10.1.0.0/22")).awaitLead()

	s.create("a")
	s.gets("a", "10.1.0.0/24")
	s.create("during")
	s.gets("during", "10.1.1.0/24")
	eventually(t, "retries conflict", func() error { return is(true, conflicts.Load() >= 2) })
	s.create("after")
	s.gets("after", "10.1.2.0/24")
	s.finish(r)
}

func TestFailedWriteLandsLater(t *testing.T) {
	s := newScene(t)
	link := s.newLink()
	write := link.delay("slow")
	r := s.startVia(link, lowest(t, "10.1.0.0/24"), "--sync-period=100ms").awaitLead()
	s.create("slow")
	write.awaitCaught()

	// Neither the errors nor a sync, which lists the node without CIDRs, may free the block.
	lists := link.lists.Load()
	eventually(t, "a whole sync has run", func() error { return is(true, link.lists.Load() >= lists+2) })
	s.waits(s.create("b"))
	require.Equal(t, http.StatusOK, write.arrive())
	s.gets("slow", "10.1.0.0/24")
	s.finish(r)
}

func TestSomeoneElseWritesFirst(t *testing.T) {
	s := newScene(t)
	link := s.newLink()
	write := link.delay("a")
	r := s.startVia(link, lowest(t, "10.1.0.0/23")).awaitLead()
	s.create("a")
	write.awaitCaught()

	require.NoError(t, s.patch("a", `{"spec":{"podCIDR":"10.1.1.0/24","podCIDRs":["10.1.1.0/24"]}}`))
	require.Equal(t, http.StatusConflict, write.arrive())
	s.create("b")
	s.gets("b", "10.1.0.0/24")
	s.waits(s.create("c"))
	s.finish(r)
}

// deposed leaves a dead leader's write of 10.1.0.0/24 to node a on its way. It returns the flag
// for a successor that serves only labelled nodes, and so has no CIDRs of its own to write to a.
func deposed(s *scene) (write *delayedWrite, poolsFlag string) {
	link := s.newLink()
	write = link.delay("a")
	old := s.startVia(link, lowest(s.t, "10.1.0.0/23")).awaitLead()
	s.create("a")
	write.awaitCaught()
	old.kill()
	s.expireLease()
	return write, newPoolsFile(s.t,
		"pools: [{name: main, order: lowest, ranges: [10.1.0.0/23], nodeSelector: {matchLabels: {serve: now}}}]").flag()
}

func TestOldLeadersWriteArrivesAfterTheTakeover(t *testing.T) {
	s := newScene(t)
	write, pools := deposed(s)
	s.createLabelled("b", "serve", "now")
	r := s.start(pools)
	s.gets("b", "10.1.0.0/24")

	require.Equal(t, http.StatusConflict, write.arrive())
	require.NoError(t, s.patch("a", `{"metadata":{"labels":{"serve":"now"}}}`))
	s.gets("a", "10.1.1.0/24")
	require.Empty(t, s.get("a").Annotations, "the fence is removed")
	s.finish(r)
}

func TestOldLeadersWriteArrivesDuringTheTakeover(t *testing.T) {
	s := newScene(t)
	write, pools := deposed(s)
	s.createLabelled("b", "serve", "now")
	link := s.newLink()
	link.lose(watch.Modified, "a") // only a live read, after the fence, shows what a holds
	var once sync.Once
	link.inject(func(c call) (*http.Response, error) {
		if c.node == "a" {
			once.Do(func() { assert.Equal(t, http.StatusOK, write.arrive()) })
		}
		return link.send(c)
	})
	r := s.startVia(link, pools)
	s.gets("b", "10.1.1.0/24")
	s.gets("a", "10.1.0.0/24")
	s.finish(r)
}

func TestTooManyRequests(t *testing.T) {
	s := newScene(t)
	link := s.newLink()
	var mu sync.Mutex
	tries := map[string]int{}
	link.inject(func(c call) (*http.Response, error) {
		mu.Lock()
		key := fmt.Sprint(c.node, c.URL.Query().Has("watch"))
		tries[key]++
		try := tries[key]
		mu.Unlock()
		if try%3 == 0 {
			return link.send(c)
		}
		response := status(http.StatusTooManyRequests)
		if try == 1 { // client-go retries this one itself, and leaves the others to the controller
			response.Header.Set("Retry-After", "1")
		}
		return response, nil
	})
	s.create("early")
	r := s.startVia(link, lowest(t, "10.1.0.0/20")).awaitLead()
	for i := range 15 {
		s.create(fmt.Sprint("node-", i))
	}
	s.allServed() // from a pool with no block to spare
	require.GreaterOrEqual(t, link.writes.Load(), int32(3*16))
	s.finish(r)
}

func TestMissedDelete(t *testing.T) {
	s := newScene(t)
	link := s.newLink()
	link.lose(watch.Deleted, "ghost")
	r := s.startVia(link, lowest(t, "10.1.0.0/24"), "--sync-period=200ms")
	s.create("ghost")
	s.gets("ghost", "10.1.0.0/24")
	s.waits(s.create("b"))

	s.delete("ghost")
	s.gets("b", "10.1.0.0/24")
	r.logs("Released by sync")
	s.finish(r)
}

func TestMissedCreate(t *testing.T) {
	s := newScene(t)
	link := s.newLink()
	link.lose(watch.Added, "unseen")
	r := s.startVia(link, lowest(t, "10.1.0.0/23"), "--sync-period=200ms").awaitLead()
	s.create("unseen", "10.1.0.0/24")
	r.reports(poolSeries("free_blocks", "main", "IPv4"), 1)
	s.create("b")
	s.gets("b", "10.1.1.0/24")
	s.finish(r)
}

func TestAPIServerRestart(t *testing.T) {
	s := newScene(t)
	r := s.startAs(s.account, lowest(t, "10.1.0.0/19"))
	for i := range 32 {
		s.create(fmt.Sprint("before-", i))
	}
	server := s.env.ControlPlane.GetAPIServer()
	require.NoError(t, server.Stop()) // with no wait for the writes that are under way
	assert.Equal(t, http.StatusOK, r.probe("/healthz"))
	require.NoError(t, server.Start())
	eventually(t, "the API server is ready", func() error {
		return s.api.RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
	})

	s.allServed()
	for i := range 16 {
		s.delete(fmt.Sprint("before-", 2*i))
		s.create(fmt.Sprint("after-", i))
	}
	s.allServed()
	s.finish(r)
}
