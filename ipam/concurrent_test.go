package ipam_test

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// together runs job in n goroutines and waits for them.
func together(n int, job func(i int)) {
	var running sync.WaitGroup
	for i := range n {
		running.Add(1)
		go func() {
			defer running.Done()
			job(i)
		}()
	}
	running.Wait()
}

// A store stands in for the API server: it records who has what.
type store struct {
	mu    sync.Mutex
	nodes map[string]cidr.DualStack
}

// write stores a node's CIDRs, and returns another node that shares them.
func (s *store) write(owner string, granted cidr.DualStack) (sharer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for other, held := range s.nodes {
		for _, p := range granted.Prefixes() {
			if theirs, _ := held.Get(cidr.FamilyOf(p.Addr())); theirs.Overlaps(p) {
				sharer = other
			}
		}
	}
	s.nodes[owner] = granted
	return sharer
}

func (s *store) remove(owner string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.nodes, owner)
}

func (s *store) list() (listed []ipam.Allocation, _ error) {
	defer runtime.Gosched() // lets the list go stale
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner, held := range s.nodes {
		listed = append(listed, ipam.Allocation{Owner: owner, CIDRs: held})
	}
	return listed, nil
}

func TestSyncAndReconfigureRaceWithAllocation(t *testing.T) {
	const workers, rounds, kept = 4, 400, 6
	configs := []ipam.Config{
		pools(lowest("p", "10.0.0.0/19 fd00::/59")),
		pools(ipam.Pool{Name: "q", Ranges: ranges("10.0.8.0-10.0.47.255 fd00::/60"), IPv4Bits: 25, IPv6Bits: 66}),
	}
	f, stored := start(t, configs[0]), &store{nodes: map[string]cidr.DualStack{}}
	var finished, granted atomic.Int32

	work := func(worker int) {
		defer finished.Add(1)
		for i := range rounds {
			owner := fmt.Sprint(worker, "/", i)
			stored.write(owner, cidr.DualStack{})
			if got, err := f.Allocate(ipam.Request{Owner: owner}); err != nil {
				assert.ErrorIs(t, err, ipam.ErrExhausted)
			} else {
				runtime.Gosched()
				assert.Empty(t, stored.write(owner, got.CIDRs), "%s was given %v", owner, got.CIDRs)
				granted.Add(1)
			}
			gone := fmt.Sprint(worker, "/", i-kept)
			if stored.remove(gone); i%8 != 0 { // the other deletes are missed
				f.Release(gone)
			}
		}
	}
	resync := func(int) {
		_, err := f.Sync(stored.list)
		assert.NoError(t, err)
	}
	background := []func(int){resync, resync,
		func(i int) { assert.NoError(t, f.Reconfigure(configs[i%2])) },
		func(int) { assert.Len(t, f.Usage(), 2) },
		func(int) { assert.Empty(t, f.Conflicts()) },
	}
	together(workers+len(background), func(n int) {
		if n < workers {
			work(n)
			return
		}
		for i := 0; finished.Load() < workers; i++ {
			background[n-workers](i)
			runtime.Gosched()
		}
	})

	require.Greater(t, granted.Load(), int32(workers*kept), "blocks were reused")
	resync(0)
	for _, held := range f.Allocations() {
		assert.Equal(t, stored.nodes[held.Owner], held.CIDRs, "nothing leaked")
	}
	for owner, want := range stored.nodes {
		held, _ := f.Lookup(owner)
		assert.Equal(t, want, held.CIDRs, "nothing was lost")
	}
}
