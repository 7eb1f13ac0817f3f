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

func TestLeaderKilledAgainAndAgain(t *testing.T) {
	s := newScene(t)
	pools := lowest(t, `10.1.0.0/19, "fd00:1::/59"`) // 32 blocks, each reused many times
	random := rand.New(rand.NewPCG(1, 2))
	const names = 32
	exists := map[string]bool{}
	churn := func(changes int) {
		for range changes {
			name := fmt.Sprint("node-", random.IntN(names))
			if exists[name] {
				s.delete(name)
			}
			if exists[name] = !exists[name] || random.IntN(2) == 0; exists[name] {
				s.create(name)
			}
		}
	}

	leader := s.start(pools).awaitLead()
	for round := range 8 {
		link := s.newLink()
		standby := s.startVia(link, pools)
		churn(20)
		require.False(t, standby.leads())
		require.Zero(t, link.writes.Load(), "a standby wrote to a node")

		churn(1 + random.IntN(20))
		leader.kill() // with the last nodes' writes still to come
		churn(10)
		s.expireLease()
		granted := s.ledger.granted()
		churn(20)
		leader = standby.awaitLead()
		if round%2 == 0 {
			s.allServed()
		}
		eventually(t, "the new leader serves", func() error { return is(true, s.ledger.granted() > granted) })
	}
	s.allServed()
	s.finish(leader)
}

func TestLeaderHandsOverOnShutdown(t *testing.T) {
	s := newScene(t)
	pools := newPoolsFile(t, "pools: [{name: old, ranges: [10.1.0.0/16]}]")
	// No renewal may be under way when it stops: that could land late and undo its release.
	leader := s.start(pools.flag(), "--leader-elect-retry-period=5m").awaitLead()
	standby := s.start(pools.flag())
	pools.write("pools: [{name: new, ranges: [10.2.0.0/16]}]")
	standby.logs("10.2.0.0/16")
	pools.write("pools: [")
	standby.reports("nodeipam_pools_file_refused", 1)

	leader.terminate() // the lease would last for ten minutes more
	s.create("a")
	s.gets("a", "10.2.0.0/24")
	s.finish(standby)
}

func TestNotReadyUntilHoldersAreLoaded(t *testing.T) {
	s := newScene(t)
	s.create("a")
	link := s.newLink()
	var refuse atomic.Bool
	refuse.Store(true)
	link.inject(func(c call) (*http.Response, error) {
		if c.node == "a" && refuse.Load() {
			return status(http.StatusInternalServerError), nil
		}
		return link.send(c)
	})
	r := s.launch(&rest.Config{Host: link.url}, lowest(t, "10.1.0.0/24"))
	r.logs("Failed at fencing node a")
	require.Equal(t, http.StatusInternalServerError, r.probe("/readyz"))
	require.Equal(t, http.StatusOK, r.probe("/healthz"))

	refuse.Store(false)
	r.awaitReady()
	s.gets("a", "10.1.0.0/24")
	s.finish(r)
}

func TestNodeDeletedDuringTheTakeover(t *testing.T) {
	s := newScene(t)
	s.create("leaving", "10.1.0.0/24")
	s.create("waiting")
	link := s.newLink()
	listed, deleted := make(chan struct{}), make(chan struct{})
	var once sync.Once
	link.inject(func(c call) (*http.Response, error) {
		response, err := link.send(c)
		if c.node == "" && link.writes.Load() > 0 { // the list that follows the fence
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
	r := s.launch(&rest.Config{Host: link.url}, lowest(t, "10.1.0.0/24"))
	eventually(t, "the holders are listed", func() error { return is(true, closed(listed)) })
	s.delete("leaving")
	eventually(t, "the deletion is relayed", func() error { return is(1, link.deletions.Load()) })
	close(deleted)

	s.gets("waiting", "10.1.0.0/24") // with no sync to come
	s.finish(r)
}
