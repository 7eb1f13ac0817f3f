package assign_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// With one allocator key per block, the list could name only the first block,
// and the second went to another owner while its write was in flight.
func TestSyncKeepsASecondBlockWhoseWriteIsInFlight(t *testing.T) {
	f := newFixture(t, 0)
	require.Equal(t, "10.0.0.0/24", f.propose(object("uid", 1), anyBlock))
	stored := object("uid", 2, "10.0.0.0/24")
	require.Equal(t, "10.0.1.0/24", f.propose(stored, anyBlock))
	assert.Empty(t, f.sync(stored))
	assert.Equal(t, "10.0.2.0/24", f.propose(object("next", 1), anyBlock))
}

func TestSyncObservesTheListedAndForgetsTheRest(t *testing.T) {
	f := newFixture(t, 0)
	f.observe(object("moved", 1, "10.0.1.0/24"), object("gone", 1, "10.0.3.0/24"))
	f.propose(object("also-gone", 1), anyBlock)
	released := f.syncWhile(func() { f.observe(object("ahead", 9, "10.0.2.0/24")) },
		object("moved", 3, "10.0.4.0/24"), object("moved", 2), object("ahead", 8), object("new", 0, "10.0.3.0/24"))
	assert.Equal(t, "also-gone 10.0.0.0/24 pending; gone 10.0.3.0/24", released)
	f.observe(object("gone", 1, "10.0.3.0/24")) // stale, as after Forget
	f.requireAll("ahead 10.0.2.0/24; moved 10.0.4.0/24; new 10.0.3.0/24")
}

func TestSyncKeepsOwnersWithAVersionRecordedWhileItLists(t *testing.T) {
	f := newFixture(t, 0)
	f.observe(object("updated", 1), object("repeated", 1, "10.0.9.0/24"), object("retried", 1))
	released := f.syncWhile(func() {
		f.propose(object("created", 1), anyBlock)
		f.propose(object("retried", 1), anyBlock)
		f.observe(object("updated", 2, "10.0.8.0/24"), object("repeated", 1, "10.0.9.0/24"))
	})
	assert.Equal(t, "repeated 10.0.9.0/24; retried 10.0.1.0/24 pending", released)
	assert.Equal(t, "created 10.0.0.0/24 pending; updated 10.0.8.0/24", f.sync())
}

func TestSyncSkipsOwnersForgottenWhileItLists(t *testing.T) {
	f := newFixture(t, 0)
	f.observe(object("known", 1))
	f.syncWhile(func() {
		f.Forget("known")
		f.Forget("unknown")
	}, object("known", 2, "10.0.0.0/24"), object("unknown", 1, "10.0.1.0/24"))
	f.requireAll("")
}

func TestSyncRestoresAnOwnerThatWasForgottenByMistake(t *testing.T) {
	f := newFixture(t, 0)
	x := object("x", 1, "10.0.0.0/24")
	f.observe(x)
	f.Forget("x")
	f.sync(x)
	f.requireAll("x 10.0.0.0/24")
}

func TestAFailedSyncChangesNothing(t *testing.T) {
	tracker, err := assign.New(config(pool("a", "10.0.0.0/16")), assign.Options{})
	require.NoError(t, err)
	require.NoError(t, tracker.Observe(object("x", 1, "10.0.0.0/24")))
	y := object("y", 1, "10.0.1.0/24")

	_, err = tracker.Sync(func() ([]assign.Object, error) { return []assign.Object{y}, assert.AnError })
	require.ErrorIs(t, err, assert.AnError)
	_, err = tracker.Sync(listing(y, object("", 1)))
	require.ErrorIs(t, err, ipam.ErrInvalid)
	_, err = tracker.Sync(nil)
	require.ErrorIs(t, err, ipam.ErrInvalid)
	require.Panics(t, func() { _, _ = tracker.Sync(func() ([]assign.Object, error) { panic("in list") }) })

	assert.Equal(t, "x 10.0.0.0/24", text(tracker.All()))
	_, err = tracker.Propose(object("z", 1), anyBlock)
	require.ErrorIs(t, err, assign.ErrNotSynced)
	released, err := tracker.Sync(listing())
	require.NoError(t, err)
	assert.Equal(t, "x 10.0.0.0/24", text(released))
}

func TestSyncRefusesVersionsThatWentBack(t *testing.T) {
	for name, meanwhile := range map[string]func(*fixture){
		"known":                  func(*fixture) {},
		"newer while it lists":   func(f *fixture) { f.observe(object("x", 21, "10.0.1.0/24"), object("x", 22, "10.0.1.0/24")) },
		"deleted while it lists": func(f *fixture) { f.Forget("x") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 0)
			f.observe(object("x", 20, "10.0.1.0/24"), object("kept", 5), object("later", 30, "10.0.2.0/24"))
			for range 2 {
				released, err := f.Sync(func() ([]assign.Object, error) {
					meanwhile(f)
					return []assign.Object{object("kept", 5), object("x", 10, "10.0.0.0/24")}, nil
				})
				require.ErrorIs(t, err, assign.ErrRewound)
				assert.Empty(t, released)
				assert.Len(t, f.Blocks("later"), 1)
				_, err = f.Propose(object("y", 1), anyBlock)
				require.ErrorIs(t, err, assign.ErrNotSynced)
			}
			assert.Equal(t, "later 10.0.2.0/24", f.sync(object("x", 22, "10.0.1.0/24")))
			_, err := f.Propose(object("kept", 5))
			require.ErrorIs(t, err, assign.ErrStale, "only the list that succeeded counts")
			assert.Equal(t, "10.0.0.0/24", f.propose(object("z", 1), anyBlock))
		})
	}
}

func TestSyncCountsDespiteBadObjects(t *testing.T) {
	f := &fixture{Tracker: must(assign.New(config(pool("a", "10.0.0.0/16")), assign.Options{})), t: t}
	f.observe(object("gone", 1, "10.0.5.0/24"))
	bad := []netip.Prefix{{}}
	released, err := f.Sync(listing(assign.Object{Owner: "x", Blocks: bad}, object("y", 1, "10.0.0.0/24"), assign.Object{Owner: "z", Blocks: bad}))
	f.requireInvalid(err, "blocks", "x")
	require.ErrorContains(t, err, "and 1 more")
	assert.Equal(t, "gone 10.0.5.0/24", text(released))
	assert.Equal(t, "10.0.1.0/24", f.propose(object("new", 1), anyBlock))
}

func TestSyncKeepsTheBlocksOfTwoObjectsWithOneOwner(t *testing.T) {
	older, newer := object("web", 5, "10.0.0.0/24"), object("web", 9, "10.0.1.0/24")
	for _, listed := range [][]assign.Object{{older, newer}, {newer, older}} {
		f := newFixture(t, 0)
		_, err := f.Sync(listing(listed...))
		f.requireInvalid(err, "owner", "web")
		assert.Equal(t, "10.0.2.0/24", f.propose(object("x", 1), anyBlock))
	}
}
