package assign_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func TestProposeObservesEvenBeforeSync(t *testing.T) {
	tracker, err := assign.New(config(pool("a", "10.0.0.0/16")), assign.Options{})
	require.NoError(t, err)
	granted, err := tracker.Propose(object("x", 1, "10.0.0.0/24"), anyBlock)
	require.ErrorIs(t, err, assign.ErrNotSynced)
	assert.Nil(t, granted)
	assert.Equal(t, "x 10.0.0.0/24", text(tracker.All()))
}

func TestProposeRefusesAnOlderVersion(t *testing.T) {
	f := newFixture(t, 0)
	f.observe(object("x", 2))
	granted, err := f.Propose(object("x", 1), anyBlock)
	require.ErrorIs(t, err, assign.ErrStale)
	require.ErrorContains(t, err, `"x" is at version 2, not 1`)
	assert.Nil(t, granted)
	assert.Empty(t, f.propose(object("x", 2)))
	f.requireAll("")
}

func TestAFailedWantLeavesTheOthersStanding(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/23"))
	ignored := assign.Want{Request: ipam.Request{Owner: "ignored"}}
	granted, err := f.Propose(object("x", 1), ignored, from("missing"), anyBlock, anyBlock)
	require.ErrorIs(t, err, ipam.ErrNoPool)
	require.ErrorIs(t, err, ipam.ErrExhausted)
	assert.Equal(t, []ipam.Allocation{
		{Owner: "x", CIDRs: cidr.MustParseDualStack("10.0.0.0/24"), Pool: "a", Status: ipam.Active}, {},
		{Owner: "x", CIDRs: cidr.MustParseDualStack("10.0.1.0/24"), Pool: "a", Status: ipam.Active}, {},
	}, granted)
}

func TestWantsWithCIDRsAreServedFirst(t *testing.T) {
	f := newFixture(t, 0)
	assert.Equal(t, "10.0.1.0/24 10.0.0.0/24", f.propose(object("x", 1), anyBlock, exactly("10.0.0.0/24")))
	assert.Equal(t, "10.0.0.0/24 10.0.1.0/24", f.propose(object("x", 1), anyBlock, exactly("10.0.1.0/24")))
}

func TestResultsNeverOverlap(t *testing.T) {
	for _, o := range []assign.Object{object("x", 1), keyed("k", object("x", 1, "10.0.0.0/24", "10.0.0.0/25"))} {
		for _, second := range []string{"10.0.0.0/24", "10.0.0.0/25", "10.0.0.0/23"} {
			granted, err := newFixture(t, 0).Propose(o, exactly("10.0.0.0/24"), exactly(second))
			require.ErrorIs(t, err, ipam.ErrConflict)
			assert.Equal(t, "10.0.0.0/24", granted[0].CIDRs.String())
			assert.Zero(t, granted[1])
		}
	}
	f := newFixture(t, 0)
	f.propose(object("x", 1), anyBlock)
	assert.Equal(t, "10.0.1.0/24 10.0.0.0/25", f.propose(object("x", 1), anyBlock, exactly("10.0.0.0/25")))
}

func TestARetryTakesNothingNew(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/16", "fd00::/48"), pool("b", "10.1.0.0/16"))
	wants := []assign.Want{from("b"), anyBlock, of(cidr.IPv6, cidr.IPv4), of(cidr.IPv6), anyBlock}
	first, err := f.Propose(object("x", 1), wants...)
	require.NoError(t, err)
	taken := f.All()
	again, err := f.Propose(object("x", 1), wants...)
	require.NoError(t, err)
	assert.Equal(t, first, again)
	assert.Equal(t, taken, f.All())
}

func TestOwnBlocksInAnyPoolComeBeforeNewOnes(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/24", "fd00::/48"), pool("b", "10.1.0.0/16", "fd01::/48"))
	x := object("x", 1)
	f.propose(x, assign.Want{Request: ipam.Request{Pools: []string{"a"}, Families: []cidr.Family{cidr.IPv6}}})
	f.observe(object("blocker", 1, "10.0.0.0/24"))
	require.Equal(t, "10.1.0.0/24,fd01::/64", f.propose(x, anyBlock))
	f.Forget("blocker") // now the first pool could complete the oldest block
	assert.Equal(t, "10.1.0.0/24,fd01::/64", f.propose(x, anyBlock))
}

func TestPendingThenCoolingBlocksAreReusedOldestFirst(t *testing.T) {
	f := newFixture(t, time.Minute, pool("a", "10.0.0.0/16"), pool("b", "10.1.0.0/16"))
	f.observe(object("x", 1, "10.0.7.0/24", "10.0.8.0/24"), object("x", 2, "10.0.7.0/24"))
	x := object("x", 3)
	f.propose(x, exactly("10.1.5.0/24"), exactly("10.0.4.0/24"))
	assert.Equal(t, "10.1.5.0/24 10.0.4.0/24 10.0.8.0/24 10.0.7.0/24 10.0.0.0/24",
		f.propose(x, anyBlock, anyBlock, anyBlock, anyBlock, anyBlock))
	f.now = start.Add(time.Hour)
	assert.Len(t, f.All(), 5, "a cooling block that is proposed stops cooling")
}

func TestOneFamilyIsReusedAndTheOtherAdded(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/16", "fd00::/48"))
	f.propose(object("x", 1), exactly("fd00:0:0:9::/64"))
	assert.Equal(t, "10.0.0.0/24,fd00:0:0:9::/64", f.propose(object("x", 1), anyBlock))
	assert.Equal(t, "fd00:0:0:9::/64,10.0.0.0/24", f.propose(object("x", 1), of(cidr.IPv6, cidr.IPv4)))
}

func TestAPendingBlockIsSkippedIfNoPoolCouldGiveIt(t *testing.T) {
	const block = "10.0.0.0/32"
	for name, change := range map[string]func(*ipam.Config, *ipam.Request){
		"reserved":      func(c *ipam.Config, _ *ipam.Request) { c.Reserved = ranges(block) },
		"excluded":      func(c *ipam.Config, _ *ipam.Request) { c.Pools[0].Exclude = ranges(block) },
		"an end":        func(c *ipam.Config, _ *ipam.Request) { c.Pools[0].SkipEnds = true },
		"zero":          func(c *ipam.Config, _ *ipam.Request) { c.Pools[0].SkipZeroAnd255 = true },
		"draining":      func(c *ipam.Config, _ *ipam.Request) { c.Pools[0].Draining = true },
		"manual":        func(c *ipam.Config, _ *ipam.Request) { c.Pools[0].Manual = true },
		"removed":       func(c *ipam.Config, _ *ipam.Request) { c.Pools = c.Pools[1:] },
		"resized":       func(c *ipam.Config, _ *ipam.Request) { c.Pools[0].IPv4Bits = 31 },
		"another size":  func(_ *ipam.Config, r *ipam.Request) { r.IPv4Bits = 30 },
		"another pool":  func(_ *ipam.Config, r *ipam.Request) { r.Pools = []string{"b"} },
		"another range": func(_ *ipam.Config, r *ipam.Request) { r.Within = ranges("10.0.0.128/25") },
	} {
		t.Run(name, func(t *testing.T) {
			cfg, want := config(pool("a", "10.0.0.0/24"), pool("b", "10.1.0.0/24")), anyBlock
			cfg.Pools[0].IPv4Bits = 32
			f := newFixture(t, 0, cfg.Pools...)
			require.Equal(t, block, f.propose(object("x", 1), want))
			change(&cfg, &want.Request)
			require.NoError(t, f.Reconfigure(cfg))
			assert.NotEqual(t, block, f.propose(object("x", 1), want))
			assert.Len(t, f.Blocks("x"), 2, "the skipped block stays taken")
		})
	}
}

func TestAPendingBlockIsSkippedIfAnotherOwnerHasTakenAPart(t *testing.T) {
	x := keyed("k", object("x", 1))
	for name, take := range map[string]func(*fixture){
		"held":    func(f *fixture) { f.observe(object("y", 1, "10.0.0.0/24")) },
		"a part":  func(f *fixture) { f.observe(object("y", 1, "10.0.0.7/32")) },
		"shared":  func(f *fixture) { f.propose(keyed("k", object("y", 1)), exactly("10.0.0.0/24")) },
		"cooling": func(f *fixture) { f.observe(object("y", 1, "10.0.0.0/24"), object("y", 2)) },
	} {
		f := newFixture(t, time.Minute)
		f.propose(x, anyBlock)
		take(f)
		assert.Equal(t, "10.0.1.0/24", f.propose(x, anyBlock), name)
	}
}

func TestAWantWithoutCIDRsNeverGetsWhatIsHeld(t *testing.T) {
	f := newFixture(t, 0)
	x := object("x", 1, "10.0.0.0/24", "10.0.1.0/25")
	f.propose(x, exactly("10.0.0.0/24"), exactly("10.0.1.0/24"))
	assert.Equal(t, "10.0.2.0/24", f.propose(x, anyBlock))
	f.requireAll("x 10.0.0.0/24; x 10.0.1.0/24 pending; x 10.0.1.0/25; x 10.0.2.0/24 pending")
}

func TestCIDRsAreCheckedAsByClaim(t *testing.T) {
	cfg := config(pool("a", "10.0.0.0/16"), pool("b", "fd00::/48"))
	cfg.Pools[0].Exclude = ranges("10.0.3.0/24")
	f := newFixture(t, 0, cfg.Pools...)
	x := object("x", 1)
	f.refused(ipam.ErrNoPool, x, exactly("10.0.3.0/24"))
	f.propose(x, exactly("10.0.9.0/24"))
	cfg.Reserved = ranges("10.0.9.1")
	require.NoError(t, f.Reconfigure(cfg))

	f.refused(ipam.ErrConflict, x, exactly("10.0.9.0/24")) // although it is pending
	f.refused(ipam.ErrNoPool, x, exactly("10.1.0.0/24"))
	f.refused(ipam.ErrNoPool, x, exactly("10.0.0.0/24,fd00::/64"))
	want := exactly("10.0.0.0/24")
	want.Pools = []string{"b"}
	f.refused(ipam.ErrNoPool, x, want)
	want.Families = []cidr.Family{cidr.IPv6}
	f.refused(ipam.ErrInvalid, x, want)
}

func TestClaimingWhatIsHeldSucceeds(t *testing.T) {
	old := pool("old", "10.0.0.0/16")
	old.Draining = true
	f := newFixture(t, 0, old)
	f.observe(object("y", 1, "10.0.0.0/24"))
	granted, err := f.Propose(object("x", 1, "10.0.0.0/24", "10.9.0.0/24"), exactly("10.0.0.0/24"), exactly("10.9.0.0/24"))
	require.NoError(t, err)
	assert.Equal(t, []ipam.Allocation{
		{Owner: "x", CIDRs: cidr.MustParseDualStack("10.0.0.0/24"), Pool: "old", Status: ipam.Draining},
		{Owner: "x", CIDRs: cidr.MustParseDualStack("10.9.0.0/24"), Status: ipam.Foreign},
	}, granted)
	assert.Equal(t, "x 10.0.0.0/24 draining against y; x 10.9.0.0/24 foreign", text(f.Blocks("x")))
}

func TestAClaimMayAddAFamilyToWhatIsHeld(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/16", "fd00::/48"))
	f.propose(object("x", 1, "10.0.0.0/24"), exactly("10.0.0.0/24,fd00::/64"))
	f.requireAll("x 10.0.0.0/24; x fd00::/64 pending")
	assert.Equal(t, cidr.IPv6, f.refused(ipam.ErrConflict, object("y", 1), exactly("10.0.1.0/24,fd00::/64")).Family)
}

func TestOnlyEqualBlocksUnderOneKeyAreShared(t *testing.T) {
	f := newFixture(t, 0)
	want := exactly("10.0.0.0/24")
	f.propose(keyed("k", object("a", 1)), want)
	f.propose(keyed("k", object("b", 1)), want)
	f.refused(ipam.ErrConflict, object("no-key", 1), want)
	f.refused(ipam.ErrConflict, keyed("other", object("other-key", 1)), want)
	f.refused(ipam.ErrConflict, keyed("k", object("c", 1)), exactly("10.0.0.0/25"))

	f.observe(object("intruder", 1, "10.0.0.0/24"))
	assert.Equal(t, "intruder", f.refused(ipam.ErrConflict, keyed("k", object("c", 1)), want).Holder)
	f.Forget("a")
	f.Forget("b")
	f.refused(ipam.ErrConflict, object("no-key", 1), want) // an empty key shares nothing
	f.Forget("intruder")
	f.propose(object("no-key", 1), want)
}

func TestABlockIsInThePoolThatGaveIt(t *testing.T) {
	old, next := pool("old", "10.0.0.0/16", "fd00::/48"), pool("next", "10.0.0.0/15", "fd00::/47")
	f := newFixture(t, 0, old, next)
	f.propose(object("x", 1), anyBlock)
	f.propose(object("y", 1), from("next"))
	old.Draining = true
	require.NoError(t, f.Reconfigure(config(old, next)))
	f.propose(object("x", 1), anyBlock)
	f.requireAll("x 10.0.0.0/24 pending; x fd00::/64 pending; y 10.0.1.0/24 pending; y fd00:0:0:1::/64 pending")
}

func TestASingleStackPoolOverTheSameRangeCostsARetryNoFamily(t *testing.T) {
	f := newFixture(t, time.Minute, pool("dual", "10.0.0.0/16", "fd00::/48"), pool("single", "10.0.0.0/16"))
	for _, version := range []uint64{1, 1, 2, 2} {
		assert.Equal(t, "10.0.0.0/24,fd00::/64", f.propose(object("x", version), anyBlock))
	}
}

func TestAClaimedBlockIsInThePoolThatWasNamed(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/16"), pool("b", "10.0.0.0/16"))
	want := exactly("10.0.0.0/24")
	want.Pools = []string{"b"}
	f.propose(object("x", 1), want)
	assert.Equal(t, "b", f.Blocks("x")[0].Pool)
}

func TestARetryDoesNotPairTheBlocksOfTwoWants(t *testing.T) {
	f := newFixture(t, time.Minute, pool("dual", "10.0.0.0/16", "fd00::/48"), pool("single", "10.0.0.0/16"))
	f.propose(object("x", 1), anyBlock)
	f.observe(object("y", 1, "fd00::/64"))
	for range 2 {
		assert.Equal(t, "10.0.0.0/24 fd00:0:0:1::/64", f.propose(object("x", 2), anyBlock, of(cidr.IPv6)))
	}
}

func TestARetryCompletesTheSameBlockWherePoolsOverlap(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/16", "fd00::/48"), pool("b", "10.1.0.0/16", "fd00::/48"))
	f.propose(object("x", 1), exactly("10.1.0.0/24"), exactly("10.0.0.0/24"))
	for range 2 {
		assert.Equal(t, "10.1.0.0/24,fd00::/64", f.propose(object("x", 1), anyBlock))
	}
}

func TestEmptyListAllowsNotEvenAPendingBlock(t *testing.T) {
	f, x := newFixture(t, 0), object("x", 1)
	f.propose(x, anyBlock)
	for _, req := range []ipam.Request{{Pools: []string{}}, {Families: []cidr.Family{}}, {Within: []cidr.Range{}}} {
		f.refused(ipam.ErrNoPool, x, assign.Want{Request: req})
		f.refused(ipam.ErrNoPool, x, assign.Want{Request: req, CIDRs: cidr.MustParseDualStack("10.0.0.0/24")})
		granted, _ := f.Propose(x, assign.Want{Request: req}, anyBlock)
		assert.Equal(t, "10.0.0.0/24", granted[1].CIDRs.String())
	}
}

func TestRetryDoesNotPairABlockWhosePartnerIsGone(t *testing.T) {
	f := newFixture(t, time.Minute, pool("a", "10.0.0.0/16", "fd00::/48"))
	require.Equal(t, "10.0.0.0/24 10.0.1.0/24,fd00::/64", f.propose(object("x", 1), of(cidr.IPv4), anyBlock))
	x := object("x", 2, "fd00::/64")
	f.propose(x, exactly("10.0.0.0/24"), exactly("10.0.1.0/24"))
	for range 2 {
		assert.Equal(t, "10.0.0.0/24,fd00:0:0:1::/64", f.propose(x, anyBlock))
	}
}
