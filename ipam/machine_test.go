package ipam_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// machine drives an allocator and its model through the same calls.
type machine struct {
	world  world
	real   *ipam.Allocator
	model  *model
	serial int
}

func TestAllocatorAgainstModel(t *testing.T) {
	t.Run("few pools", rapid.MakeCheck(func(t *rapid.T) { runMachine(t, drawWorld(t, false)) }))
	t.Run("many pools", rapid.MakeCheck(func(t *rapid.T) { runMachine(t, drawWorld(t, true)) }))
}

func runMachine(t *rapid.T, w world) {
	cfg := w.config(t, ipam.Config{})
	cfg.Pools = slices.DeleteFunc(cfg.Pools, func(p ipam.Pool) bool { return !validConfig(pools(p)) })
	existing := w.listing(t, nil)
	allocator, err := ipam.New(cfg, existing...)
	require.NoError(t, err)
	m := &machine{world: w, real: allocator, model: newModel(cfg)}
	m.model.endSync(existing)
	t.Repeat(rapid.StateMachineActions(m))
}

func requireFailure(t *rapid.T, want failure, err error) {
	var got failure
	if e := new(ipam.Error); err != nil {
		require.ErrorAs(t, err, &e)
		got = failure{e.Unwrap(), e.Holder, e.Pool, e.Family}
	}
	require.Equal(t, want, got, "error: %v", err)
}

// requireUnshared checks the invariant on its own, whatever the model expects.
func (m *machine) requireUnshared(t *rapid.T, granted ipam.Allocation) {
	for _, p := range granted.CIDRs.Prefixes() {
		require.False(t, m.model.reserved(p), "%v is reserved", p)
		for _, other := range m.real.Allocations() {
			require.False(t, other.Owner != granted.Owner && slices.ContainsFunc(other.CIDRs.Prefixes(), p.Overlaps),
				"%v was granted while %v", p, other)
		}
	}
}

// take compares a call that may grant something.
func (m *machine) take(t *rapid.T, owner string, call func() (ipam.Allocation, error), expect func() (ipam.Allocation, failure)) {
	_, heldBefore := m.model.held[owner]
	got, err := call()
	if !heldBefore || err == nil {
		m.requireUnshared(t, got)
	}
	want, failed := expect()
	requireFailure(t, failed, err)
	require.Equal(t, want, got)
}

func (m *machine) allocate(t *rapid.T, req ipam.Request) {
	m.take(t, req.Owner,
		func() (ipam.Allocation, error) { return m.real.Allocate(req) },
		func() (ipam.Allocation, failure) { return m.model.allocate(req) })
}

func (m *machine) Allocate(t *rapid.T) { m.allocate(t, m.world.request(t)) }

func (m *machine) Peek(t *rapid.T) {
	req := m.world.request(t)
	m.take(t, req.Owner,
		func() (ipam.Allocation, error) { return m.real.Peek(req) },
		func() (ipam.Allocation, failure) { return m.model.peek(req) })
}

// AllocateMany fills pools and makes NextFit wrap.
func (m *machine) AllocateMany(t *rapid.T) {
	req := m.world.request(t)
	for range rapid.IntRange(2, 8).Draw(t, "count") {
		m.serial++
		req.Owner = fmt.Sprint("n", m.serial)
		m.allocate(t, req)
	}
}

func (m *machine) Claim(t *rapid.T) {
	req, cidrs := m.world.request(t), m.world.cidrs(t)
	if sometimes(t, 3, "its own") {
		cidrs = cidr.MustParseDualStack(rapid.Permutation(m.model.held[req.Owner].CIDRs.Strings()).Draw(t, "order")...)
	}
	m.take(t, req.Owner,
		func() (ipam.Allocation, error) { return m.real.Claim(req, cidrs) },
		func() (ipam.Allocation, failure) { return m.model.claim(req, cidrs) })
}

func (m *machine) Resize(t *rapid.T) {
	owner, f := owners.Draw(t, "owner"), iptest.Family().Draw(t, "family")
	if held := m.model.allocations(); len(held) > 0 && !sometimes(t, 8, "any owner") {
		owner = rapid.SampledFrom(held).Draw(t, "holder").Owner
	}
	old, _ := m.model.held[owner].CIDRs.Get(f)
	bits := old.Bits() + rapid.IntRange(-3, 2).Draw(t, "change")
	got, err := m.real.Resize(owner, f, bits)
	want, kind := m.model.resize(owner, f, bits)
	require.ErrorIs(t, err, kind)
	require.Equal(t, want, got)
}

func (m *machine) Occupy(t *rapid.T) {
	owner, cidrs := owners.Draw(t, "owner"), m.world.cidrs(t)
	if sometimes(t, 3, "another's") {
		cidrs = m.model.held[owners.Draw(t, "other")].CIDRs
	}
	got, err := m.real.Occupy(owner, cidrs)
	require.NoError(t, err)
	require.Equal(t, m.model.occupy(owner, cidrs), got)
}

func (m *machine) Release(t *rapid.T) {
	owner := owners.Draw(t, "owner")
	if held := m.model.allocations(); len(held) > 0 && rapid.Bool().Draw(t, "a holder") {
		owner = rapid.SampledFrom(held).Draw(t, "holder").Owner
	}
	got, ok := m.real.Release(owner)
	want, wantOK := m.model.release(owner)
	require.Equal(t, wantOK, ok)
	require.Equal(t, want, got)
}

func (m *machine) Reconfigure(t *rapid.T) {
	cfg := m.world.config(t, m.model.cfg)
	err := m.real.Reconfigure(cfg)
	if !validConfig(cfg) {
		require.ErrorIs(t, err, ipam.ErrInvalid)
		return
	}
	require.NoError(t, err)
	m.model.reconfigure(cfg)
}

func (m *machine) Sync(t *rapid.T) {
	listed := m.world.listing(t, m.model.held)
	var listErr error
	if sometimes(t, 5, "list fails") {
		listErr = errors.New("timeout")
	}
	m.model.beginSync()
	released, err := m.real.Sync(func() ([]ipam.Allocation, error) {
		calls := []func(*rapid.T){m.Allocate, m.Peek, m.Claim, m.Occupy, m.Release, m.Resize, m.Reconfigure}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(calls)-1), 0, 6).Draw(t, "calls meanwhile") {
			calls[i](t)
		}
		return listed, listErr
	})
	require.ErrorIs(t, err, listErr)
	var want []ipam.Allocation
	if listErr == nil {
		want = m.model.endSync(listed)
	}
	require.Equal(t, want, released)
}

func (m *machine) Inspect(t *rapid.T) {
	owner := owners.Draw(t, "owner")
	got, ok := m.real.Lookup(owner)
	want, wantOK := m.model.held[owner]
	require.Equal(t, wantOK, ok)
	require.Equal(t, want, got)

	r := m.world.span(t, iptest.Family().Draw(t, "family"))
	require.Equal(t, m.model.holders(r.IPRange()), m.real.Holders(r))
}

// Check runs after each step. With many pools the model is too slow to compare
// everything that often.
func (m *machine) Check(t *rapid.T) {
	if m.world.crowded {
		require.Equal(t, m.model.allocations(), m.real.Allocations())
	} else {
		m.CompareAll(t)
	}
}

// CompareAll checks the allocator, and one rebuilt from its JSON.
func (m *machine) CompareAll(t *rapid.T) {
	allocations, conflicts, usage := m.model.allocations(), m.model.conflicts(), fmt.Sprint(m.model.usage())
	rebuilt, err := ipam.New(throughJSON(t, m.real.Config()), throughJSON(t, m.real.Allocations())...)
	require.NoError(t, err)
	for _, a := range []*ipam.Allocator{m.real, rebuilt, throughJSON(t, m.real)} {
		require.Equal(t, m.model.cfg, a.Config())
		require.Equal(t, allocations, a.Allocations())
		require.Equal(t, conflicts, a.Conflicts())
		require.Equal(t, usage, fmt.Sprint(a.Usage()))
		for _, name := range m.world.poolNames[:3] {
			require.Equal(t, m.model.free(name), a.Free(name), name)
		}
	}
}

func throughJSON[T any](t require.TestingT, value T) (back T) {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &back))
	return back
}
