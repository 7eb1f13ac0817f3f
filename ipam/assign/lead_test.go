package assign_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/assigntest"
)

type stored = assigntest.Object

// A hookedStore records the calls that reach the objects, and lets a test replace any.
type hookedStore struct {
	*assigntest.Store
	calls    []string
	describe func(stored) (assign.Object, bool, error)
	list     func() ([]stored, error)
	write    func(stored, []netip.Prefix) (stored, error)
	touch    func(stored) (stored, error)
	fence    func() (func(context.Context) error, error)
}

func newHookedStore(objects ...stored) *hookedStore {
	s := &hookedStore{Store: new(assigntest.Store)}
	for _, obj := range objects {
		s.Put(obj)
	}
	return s
}

func (s *hookedStore) get(name string) stored {
	obj, _ := s.Get(name)
	return obj
}

func (s *hookedStore) Describe(obj stored) (assign.Object, bool, error) {
	if s.describe != nil {
		return s.describe(obj)
	}
	return s.Store.Describe(obj)
}

func (s *hookedStore) List(ctx context.Context) ([]stored, error) {
	if s.calls = append(s.calls, "list"); s.list != nil {
		return s.list()
	}
	return s.Store.List(ctx)
}

func (s *hookedStore) Write(ctx context.Context, obj stored, blocks []netip.Prefix) (stored, error) {
	if s.calls = append(s.calls, fmt.Sprint("write ", obj.Name, " ", blocks)); s.write != nil {
		return s.write(obj, blocks)
	}
	return s.Store.Write(ctx, obj, blocks)
}

func (s *hookedStore) Touch(ctx context.Context, obj stored) (stored, error) {
	if s.calls = append(s.calls, "touch "+obj.Name); s.touch != nil {
		return s.touch(obj)
	}
	return s.Store.Touch(ctx, obj)
}

func (s *hookedStore) Fence(ctx context.Context) (func(context.Context) error, error) {
	if s.calls = append(s.calls, "fence"); s.fence != nil {
		return s.fence()
	}
	check, err := s.Store.Fence(ctx)
	return func(ctx context.Context) error {
		s.calls = append(s.calls, "check")
		return check(ctx)
	}, err
}

// writeUnconditionally is the usual mistake: a patch that names no version.
func (s *hookedStore) writeUnconditionally(obj stored, blocks []netip.Prefix) (stored, error) {
	obj.Blocks = blocks
	return s.Put(obj), nil
}

func holding(name string, blocks ...string) stored {
	return stored{Name: name, Blocks: object("", 0, blocks...).Blocks}
}

// newTracker has the pool "a", 10.0.0.0/16, unless pools are given.
func newTracker(pools ...ipam.Pool) *assign.Tracker {
	if pools == nil {
		pools = []ipam.Pool{pool("a", "10.0.0.0/16")}
	}
	return must(assign.New(config(pools...), assign.Options{}))
}

func lead(t testing.TB, tracker *assign.Tracker, s assign.Store[stored]) *assign.Leader[stored] {
	t.Helper()
	leader, err := assign.Lead(t.Context(), tracker, s)
	require.NoError(t, err)
	return leader
}

func requireStoreRefused(t *testing.T, err error, cause string) {
	t.Helper()
	require.ErrorIs(t, err, ipam.ErrInvalid)
	var detail *ipam.Error
	require.ErrorAs(t, err, &detail)
	require.Equal(t, "store", detail.Field)
	require.ErrorContains(t, err, cause)
}

func TestLeadFencesThenTouchesThenLists(t *testing.T) {
	final := holding("final", "10.0.1.0/24")
	final.Final = true
	s := newHookedStore(holding("a", "10.0.0.0/24"), holding("b"), final)
	leader := lead(t, newTracker(), s)
	require.Equal(t, []string{"fence", "list", "touch a", "write a [10.0.0.0/24]", "touch b", "list"}, s.calls)

	s.calls = nil
	for _, name := range []string{"a", "b", "b", "final"} {
		_, err := leader.Ensure(t.Context(), s.get(name), anyBlock)
		require.NoError(t, err)
	}
	_, err := leader.Ensure(t.Context(), s.get("final"))
	require.NoError(t, err)
	require.Equal(t, []string{"check", "write b [10.0.2.0/24]"}, s.calls)
}

func TestAnOldLeadersWriteLandsBeforeTheTakeoverOrNever(t *testing.T) {
	for landsAt, want := range map[string]string{"before the touch": "[10.0.1.0/24]", "after the takeover": "[10.0.0.0/24]"} {
		t.Run(landsAt, func(t *testing.T) {
			s := newHookedStore(holding("a"))
			old := lead(t, newTracker(), s)
			var land func() error
			s.write = func(obj stored, blocks []netip.Prefix) (stored, error) {
				land = func() error { _, err := s.Store.Write(t.Context(), obj, blocks); return err }
				return stored{}, errNetwork
			}
			_, err := old.Ensure(t.Context(), s.get("a"), anyBlock)
			require.ErrorIs(t, err, errNetwork)
			s.write = nil

			if landsAt == "before the touch" {
				s.touch = func(obj stored) (stored, error) {
					require.NoError(t, land())
					return s.Store.Touch(t.Context(), obj)
				}
			}
			b, err := lead(t, newTracker(), s).Ensure(t.Context(), s.Put(holding("b")), anyBlock)
			require.NoError(t, err)
			require.Equal(t, want, fmt.Sprint(b.Blocks))
			require.ErrorIs(t, land(), assign.ErrStale)

			c := s.Put(holding("c"))
			_, err = old.Ensure(t.Context(), c, anyBlock)
			require.ErrorIs(t, err, assign.ErrFenced)
			require.Equal(t, c, s.get("c"))
			require.NoError(t, old.Sync(t.Context()))
		})
	}
}

func TestOnlyALostFenceEndsTheTerm(t *testing.T) {
	s := newHookedStore(holding("a"), holding("b"))
	var answer error
	s.fence = func() (func(context.Context) error, error) { return func(context.Context) error { return answer }, nil }
	leader := lead(t, newTracker(), s)
	for _, step := range []struct {
		name         string
		answer, want error
	}{{"a", errNetwork, errNetwork}, {"a", nil, nil}, {"b", assign.ErrFenced, assign.ErrFenced}, {"b", nil, assign.ErrFenced}} {
		answer = step.answer
		_, err := leader.Ensure(t.Context(), s.get(step.name), anyBlock)
		require.ErrorIs(t, err, step.want)
		require.Equal(t, step.want == nil, len(s.get(step.name).Blocks) > 0)
	}
}

func TestLeadRefusesABrokenStore(t *testing.T) {
	for name, c := range map[string]struct {
		breakIt func(*hookedStore)
		cause   string
	}{
		"a touch changes nothing": {func(s *hookedStore) { s.touch = func(obj stored) (stored, error) { return obj, nil } }, "must raise the version"},
		"a touch returns nothing": {func(s *hookedStore) { s.touch = func(stored) (stored, error) { return stored{}, nil } }, "return the object that was written"},
		"a touch is always stale": {func(s *hookedStore) { s.touch = func(stored) (stored, error) { return stored{}, assign.ErrStale } }, "not from a cache"},
		"a list is cached": {func(s *hookedStore) {
			cached, err := s.Store.List(t.Context())
			s.list = func() ([]stored, error) { return cached, err }
		}, "not from a cache"},
		"a write is unconditional": {func(s *hookedStore) { s.write = s.writeUnconditionally }, "make it conditional"},
		"there is no check":        {func(s *hookedStore) { s.fence = func() (func(context.Context) error, error) { return nil, nil } }, "no check"},
	} {
		t.Run(name, func(t *testing.T) {
			s, tracker := newHookedStore(holding("a", "10.0.7.0/24")), newTracker()
			c.breakIt(s)
			leader, err := assign.Lead(t.Context(), tracker, s)
			requireStoreRefused(t, err, c.cause)
			require.Nil(t, leader)
			require.Equal(t, holding("a", "10.0.7.0/24").Blocks, s.get("a").Blocks)
			_, err = tracker.Propose(object("b", 1), anyBlock)
			require.ErrorIs(t, err, assign.ErrNotSynced)
		})
	}
}

func TestAStoreThatBreaksAfterAnEmptyTakeoverIsRefusedForGood(t *testing.T) {
	for cause, write := range map[string]func(*hookedStore, stored, []netip.Prefix) (stored, error){
		"make it conditional": (*hookedStore).writeUnconditionally,
		"must raise the version": func(_ *hookedStore, obj stored, blocks []netip.Prefix) (stored, error) {
			obj.Blocks = blocks // as when a status is written, and the version is the generation
			return obj, nil
		},
	} {
		t.Run(cause, func(t *testing.T) {
			s := newHookedStore()
			s.write = func(obj stored, blocks []netip.Prefix) (stored, error) { return write(s, obj, blocks) }
			leader := lead(t, newTracker(), s)
			_, err := leader.Ensure(t.Context(), s.Put(holding("a")), anyBlock)
			requireStoreRefused(t, err, cause)

			s.write, s.calls = nil, nil
			_, err = leader.Ensure(t.Context(), s.Put(holding("b")), anyBlock)
			requireStoreRefused(t, err, cause)
			requireStoreRefused(t, leader.Sync(t.Context()), cause)
			require.Empty(t, s.calls)
		})
	}
}

func TestAProbeWithNoAnswerIsRepeated(t *testing.T) {
	s := newHookedStore()
	leader := lead(t, newTracker(), s)
	s.calls = nil
	s.write = func(obj stored, blocks []netip.Prefix) (stored, error) {
		if len(s.calls) == 3 {
			return stored{}, errNetwork
		}
		return s.Store.Write(t.Context(), obj, blocks)
	}
	for _, name := range []string{"a", "b", "c"} {
		_, err := leader.Ensure(t.Context(), s.Put(holding(name)), anyBlock)
		require.NoError(t, err)
	}
	require.Equal(t, []string{
		"check", "write a [10.0.0.0/24]", "write a [10.0.0.0/24]",
		"check", "write b [10.0.1.0/24]", "write b [10.0.1.0/24]",
		"check", "write c [10.0.2.0/24]",
	}, s.calls)
}

func TestAWriteThatStoresOtherBlocksIsReportedAndCounted(t *testing.T) {
	s, tracker := newHookedStore(holding("a")), newTracker()
	leader := lead(t, tracker, s)
	s.write = func(obj stored, _ []netip.Prefix) (stored, error) {
		return s.Store.Write(t.Context(), obj, holding("", "10.0.9.0/24").Blocks)
	}
	_, err := leader.Ensure(t.Context(), s.get("a"), anyBlock)
	require.ErrorIs(t, err, ipam.ErrInvalid)
	require.ErrorContains(t, err, "holds [10.0.9.0/24] after a write of [10.0.0.0/24]")
	require.Equal(t, "a/1 10.0.9.0/24", text(tracker.All()))
}

func TestLeadPassesOnTheStoresErrors(t *testing.T) {
	for name, fail := range map[string]func(*hookedStore){
		"fence": func(s *hookedStore) { s.fence = func() (func(context.Context) error, error) { return nil, errNetwork } },
		"list":  func(s *hookedStore) { s.list = func() ([]stored, error) { return nil, errNetwork } },
		"touch": func(s *hookedStore) { s.touch = func(stored) (stored, error) { return stored{}, errNetwork } },
		"probe": func(s *hookedStore) {
			s.write = func(stored, []netip.Prefix) (stored, error) { return stored{}, errNetwork }
		},
		"describe": func(s *hookedStore) {
			s.describe = func(stored) (assign.Object, bool, error) { return assign.Object{}, false, errNetwork }
		},
		"describe after the touch": func(s *hookedStore) {
			s.describe = func(obj stored) (assign.Object, bool, error) {
				if obj.Version > 1 {
					return assign.Object{}, false, errNetwork
				}
				return s.Store.Describe(obj)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, tracker := newHookedStore(holding("a")), newTracker()
			fail(s)
			_, err := assign.Lead(t.Context(), tracker, s)
			require.ErrorIs(t, err, errNetwork)
			lead(t, tracker, s.Store)
		})
	}
}

func TestARestoreIsNotTheStoresFault(t *testing.T) {
	s, tracker := newHookedStore(holding("a")), newTracker()
	backup, err := s.Store.List(t.Context())
	require.NoError(t, err)
	leader := lead(t, tracker, s)

	s.list = func() ([]stored, error) { return backup, nil }
	require.ErrorIs(t, leader.Sync(t.Context()), assign.ErrRewound)
	_, err = leader.Ensure(t.Context(), s.Put(holding("b")), anyBlock)
	require.ErrorIs(t, err, assign.ErrNotSynced)

	backup[0].Final = true
	_, err = assign.Lead(t.Context(), tracker, s)
	require.ErrorIs(t, err, assign.ErrRewound)

	backup[0].Final = false // and now the restore comes during the takeover
	s.fence = func() (func(context.Context) error, error) {
		return func(context.Context) error { return assign.ErrFenced }, nil
	}
	_, err = assign.Lead(t.Context(), newTracker(), s)
	require.ErrorIs(t, err, assign.ErrFenced)
}

func TestAnUnreadableBlockStopsOnlyItsObject(t *testing.T) {
	bad := holding("bad", "10.0.0.0/24")
	bad.Blocks = append(bad.Blocks, netip.Prefix{})
	s := newHookedStore(bad, holding("good"))
	leader := lead(t, newTracker(), s)
	require.ErrorIs(t, leader.Sync(t.Context()), ipam.ErrInvalid)
	_, err := leader.Ensure(t.Context(), s.get("bad"), anyBlock)
	require.ErrorIs(t, err, ipam.ErrInvalid)
	require.Equal(t, bad.Blocks, s.get("bad").Blocks)

	good, err := leader.Ensure(t.Context(), s.get("good"), anyBlock)
	require.NoError(t, err)
	require.Equal(t, "[10.0.1.0/24]", fmt.Sprint(good.Blocks))
}

func TestOnlyLeadMakesALeader(t *testing.T) {
	s := newHookedStore()
	_, noTracker := assign.Lead(t.Context(), nil, s)
	_, noStore := assign.Lead[stored](t.Context(), newTracker(), nil)
	_, noLead := new(assign.Leader[stored]).Ensure(t.Context(), stored{})
	_, noOwner := lead(t, newTracker(), s).Ensure(t.Context(), stored{}, anyBlock)
	for _, err := range []error{noTracker, noStore, noLead, noOwner, new(assign.Leader[stored]).Sync(t.Context())} {
		require.ErrorIs(t, err, ipam.ErrInvalid)
	}
}

func TestLeadersRace(t *testing.T) {
	const objects, replicas, workers = 200, 3, 4
	s := new(assigntest.Store)
	for i := range objects {
		s.Put(holding(fmt.Sprint(i)))
	}
	var running sync.WaitGroup
	for replica := range replicas {
		running.Add(1)
		go func() {
			defer running.Done()
			for tracker, fenced := newTracker(), true; fenced; {
				leader, err := assign.Lead(t.Context(), tracker, s)
				if !assert.NoError(t, err) {
					return
				}
				errs := make(chan error)
				for worker := range workers {
					go func() { errs <- ensureAll(t.Context(), leader, s, objects, 17*replica+53*worker) }()
				}
				fenced = false
				for range workers {
					if err := <-errs; err != nil {
						fenced = assert.ErrorIs(t, err, assign.ErrFenced)
					}
				}
			}
		}()
	}
	running.Wait()
	distinct := map[netip.Prefix]bool{}
	for _, obj := range must(s.List(t.Context())) {
		require.Len(t, obj.Blocks, 1)
		distinct[obj.Blocks[0]] = true
	}
	require.Len(t, distinct, objects)
}

func ensureAll(ctx context.Context, leader *assign.Leader[stored], s *assigntest.Store, objects, first int) error {
	for i := 0; i < objects; {
		obj, _ := s.Get(fmt.Sprint((first + i) % objects))
		if _, err := leader.Ensure(ctx, obj, anyBlock); err == nil {
			i++
		} else if !errors.Is(err, assign.ErrStale) {
			return err
		}
	}
	return leader.Sync(ctx)
}

// An otherKind is a Store of another type. It panics if it is used.
type otherKind struct{ assign.Store[string] }

func TestATrackerServesOneTypeOfObject(t *testing.T) {
	tracker := must(assign.New(config(pool("a", "10.0.0.0/16")), assign.Options{}))
	store := newHookedStore(stored{Name: "x", Blocks: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}})
	for range 2 {
		must(assign.Lead(t.Context(), tracker, store))
		_, err := assign.Lead(t.Context(), tracker, otherKind{})
		require.ErrorIs(t, err, ipam.ErrInvalid)
		assert.Len(t, tracker.All(), 1)
	}
}
