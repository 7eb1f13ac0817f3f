package assign_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func TestEveryBlockThatEndsCools(t *testing.T) {
	for name, end := range map[string]func(*fixture){
		"a newer version": func(f *fixture) { f.observe(object("x", 2)) },
		"Forget":          func(f *fixture) { f.Forget("x") },
		"Sync":            func(f *fixture) { f.sync() },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, time.Minute, pool("a", "10.0.0.0/23"))
			f.propose(object("x", 1, "10.0.0.0/24"), anyBlock)
			end(f)
			f.now = start.Add(time.Minute - 1)
			f.sync()
			f.sync()
			f.requireAll("x 10.0.0.0/24 until 1m0s; x 10.0.1.0/24 until 1m0s")
			f.refused(ipam.ErrExhausted, object("y", 1), anyBlock)
			assert.Equal(t, "x", f.refused(ipam.ErrConflict, object("y", 1), exactly("10.0.1.0/24")).Holder)

			f.now = start.Add(time.Minute)
			assert.EqualValues(t, 2, f.Usage()[0].Free.Int64())
			assert.Equal(t, "10.0.0.0/24 10.0.1.0/24", f.propose(object("y", 1), anyBlock, anyBlock))
		})
	}
}

func TestACoolingBlockKeepsItsKey(t *testing.T) {
	f := newFixture(t, time.Minute)
	f.observe(keyed("old", object("x", 1, "10.0.0.0/24")), keyed("new", object("x", 2)))
	f.refused(ipam.ErrConflict, keyed("new", object("y", 1)), exactly("10.0.0.0/24"))
	f.propose(keyed("old", object("z", 1)), exactly("10.0.0.0/24"))
}

func TestABlockThatIsHeldAgainCoolsAnew(t *testing.T) {
	f := newFixture(t, time.Minute)
	f.observe(object("x", 1, "10.0.0.0/24"), object("x", 2), object("x", 3, "10.0.0.0/24"))
	f.now = start.Add(time.Hour)
	f.requireAll("x 10.0.0.0/24")
	f.observe(object("x", 4))
	f.requireAll("x 10.0.0.0/24 until 1h1m0s")
}

func TestCoolingFollowsAClockThatStepsBack(t *testing.T) {
	f := newFixture(t, time.Minute)
	f.now = start.Add(time.Hour)
	f.observe(object("x", 1, "10.0.0.0/24"), object("x", 2))
	f.now = start
	f.observe(object("y", 1, "10.0.1.0/24"), object("y", 2))
	f.now = start.Add(time.Minute)
	f.requireAll("x 10.0.0.0/24 until 1h1m0s")
}

// controller-runtime recovers from a panic in Reconcile, and goes on.
func TestAPanicInTheClockLeavesTheTrackerUsable(t *testing.T) {
	broken := false
	tracker, err := assign.New(config(pool("a", "10.0.0.0/16")), assign.Options{ReuseDelay: time.Minute, Now: func() time.Time {
		if broken {
			panic("no clock")
		}
		return start
	}})
	require.NoError(t, err)
	broken = true
	assert.Panics(t, func() { tracker.All() })
	broken = false
	require.NoError(t, tracker.Observe(object("x", 1, "10.0.0.0/24")))
	assert.Len(t, tracker.All(), 1)
}
