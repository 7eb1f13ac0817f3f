package ipam_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
)

// Each test here is a bug that some other allocator shipped.

func TestForeignNodeIsNotFatal(t *testing.T) {
	cfg, foreign, native := pools(lowest("p", "10.32.0.0/22")), allocation("a", "10.16.3.0/24"), allocation("b", "10.32.0.0/24")
	atRunTime := start(t, cfg, native)
	_, err := atRunTime.Occupy(foreign.Owner, foreign.CIDRs)
	require.NoError(t, err)
	for _, f := range []fixture{start(t, cfg, foreign, native), atRunTime} {
		f.status("a", ipam.Foreign)
		f.grants("d", "10.32.1.0/24")
		f.free("2/4")
		f.Release("a")
		f.free("2/4")
	}
}

func TestBlocksMatchByFamilyNotPosition(t *testing.T) {
	f := start(t, pools(lowest("p", "2001:db8::/56 10.32.0.0/16")), allocation("a", "10.32.0.0/24"))
	f.status("a", ipam.Active)
	f.grants("b", "2001:db8::/64,10.32.1.0/24")
	f.grants("a", "10.32.0.0/24")
}

func TestRecoveryEndsBeforeAllocation(t *testing.T) {
	listed := []ipam.Allocation{{Owner: "new"}, allocation("old", "10.32.0.0/24")}
	for range 2 {
		start(t, pools(lowest("p", "10.32.0.0/22")), listed...).grants("new", "10.32.1.0/24")
		slices.Reverse(listed)
	}
}

func TestRetryAfterAmbiguousWriteGetsTheSameBlock(t *testing.T) {
	f := start(t, pools(lowest("p", "10.32.0.0/23")))
	f.grants("a", "10.32.0.0/24")
	f.grants("b", "10.32.1.0/24")
	f.grants("a", "10.32.0.0/24")
}

func TestReleasedBlockCannotBeReused(t *testing.T) {
	f := start(t, pools(lowest("p", "10.32.0.0/24")))
	f.grants("a", "10.32.0.0/24")
	f.Release("a")
	f.grants("b", "10.32.0.0/24")

	_, err := f.Claim(ipam.Request{Owner: "a"}, cidrs("10.32.0.0/24"))
	var e *ipam.Error
	require.ErrorAs(t, err, &e)
	require.ErrorIs(t, err, ipam.ErrConflict)
	assert.Equal(t, "b", e.Holder)
	f.exhausted("a")
	f.grants("b", "10.32.0.0/24")
}

func TestTerminatingNodeKeepsItsBlock(t *testing.T) {
	f := start(t, pools(lowest("p", "10.32.0.0/24")), allocation("a", "10.32.0.0/24"))
	f.exhausted("b")
	f.Release("a")
	f.grants("b", "10.32.0.0/24")
	_, released := f.Release("a")
	assert.False(t, released)
	f.free("0/1")
}

func TestRepeatedReconcilesTakeOneBlock(t *testing.T) {
	f := start(t, pools(lowest("p", "10.32.0.0/22")))
	together(3, func(int) {
		got, err := f.Allocate(ipam.Request{Owner: "a"})
		assert.Equal(t, cidrs("10.32.0.0/24"), got.CIDRs, err)
	})
	f.free("3/4")
}

func TestChangedMaskMakesNoOverlap(t *testing.T) {
	f := start(t, pools(lowest("p", "10.32.0.0/23")), allocation("a", "10.32.0.0/27"), allocation("b", "10.32.0.32/27"))
	f.Release("a")
	f.grants("c", "10.32.1.0/24")
	f.exhausted("d")
	f.Release("b")
	f.grants("d", "10.32.0.0/24")

	smaller := lowest("p", "10.32.0.0/23")
	smaller.IPv4Bits = 26
	start(t, pools(smaller), allocation("a", "10.32.0.0/24")).grants("b", "10.32.1.0/26")
}

func TestDualStackIsAllOrNothing(t *testing.T) {
	f := start(t, pools(lowest("p", "10.32.0.0/22 2001:db8::/63")))
	f.grants("a", "10.32.0.0/24,2001:db8::/64")
	f.grants("b", "10.32.1.0/24,2001:db8:0:1::/64")
	for range 5 {
		assert.Contains(t, f.exhausted("c"), `pool "p" has no free IPv6 /64`)
	}
	f.free("2/4", "0/2")

	_, err := f.Occupy("c", cidrs("10.32.2.0/24"))
	require.NoError(t, err)
	f.grants("c", "10.32.2.0/24")
	f.free("1/4", "0/2")
}

func TestServiceRangeStaysReserved(t *testing.T) {
	f := start(t, ipam.Config{Pools: []ipam.Pool{lowest("p", "10.32.0.0/22")}, Reserved: ranges("10.32.1.128/25")})
	f.grants("a", "10.32.0.0/24")
	f.grants("b", "10.32.2.0/24")
	f.grants("c", "10.32.3.0/24")
	f.exhausted("d")
	for _, text := range []string{"10.32.1.0/24", "10.32.1.128/25"} {
		_, err := f.Occupy("x", cidrs(text))
		require.NoError(t, err)
		f.Release("x")
		f.exhausted("d")
	}
	f.free("0/3")
}

func TestIPv6PoolOfAnyDepth(t *testing.T) {
	p := lowest("p", "2001:db8:0:1::/64")
	p.IPv6Bits = 96
	f := start(t, pools(p))
	f.grants("a", "2001:db8:0:1::/96")
	f.grants("b", "2001:db8:0:1:0:1::/96")
	f.free("4294967294/4294967296")
	p.Order = ipam.Highest
	start(t, pools(p)).grants("a", "2001:db8:0:1:ffff:ffff::/96")
}

func TestNewPoolServesWithoutRestart(t *testing.T) {
	gpu := lowest("gpu", "10.48.0.0/16")
	gpu.IPv4Bits = 25
	cfg := pools(lowest("default", "10.32.0.0/16"), gpu)
	live := start(t, pools(cfg.Pools[0]))
	require.NoError(t, live.Reconfigure(cfg))
	for _, f := range []fixture{live, start(t, cfg)} {
		f.serves(ipam.Request{Owner: "a", Pools: []string{"gpu"}}, "10.48.0.0/25")
	}
}

func TestRetiredPoolHandsOutNothing(t *testing.T) {
	cfg := pools(lowest("old", "10.16.0.0/16"), lowest("new", "10.32.0.0/16"))
	f := start(t, cfg, allocation("a", "10.16.0.0/24"))
	cfg.Pools[0].Draining = true
	require.NoError(t, f.Reconfigure(cfg))
	f.grants("b", "10.32.0.0/24")
	f.status("a", ipam.Draining)
	f.Release("a")
	f.grants("a", "10.32.1.0/24")
	f.free("256/256", "254/256")
	assert.Zero(t, f.Usage()[0].Owners)
}

func TestSyncReclaimsVanishedNodes(t *testing.T) {
	b := allocation("b", "10.32.1.0/24")
	f := start(t, pools(lowest("p", "10.32.0.0/22")),
		allocation("a", "10.32.0.0/24"), b, allocation("c", "10.32.2.0/24"), allocation("d", "10.32.3.0/24"))
	released, err := f.Sync(func() ([]ipam.Allocation, error) { return []ipam.Allocation{b}, nil })
	require.NoError(t, err)
	require.Len(t, released, 3)
	for i, want := range []string{"10.32.0.0/24", "10.32.2.0/24", "10.32.3.0/24"} {
		assert.Equal(t, want, released[i].CIDRs.String())
	}
	f.free("3/4")

	released, err = f.Sync(func() ([]ipam.Allocation, error) {
		f.grants("late", "10.32.0.0/24")
		return []ipam.Allocation{b}, nil
	})
	require.NoError(t, err)
	assert.Empty(t, released)
	f.free("2/4")
}

func TestRangeIsSharedAcrossNamespaces(t *testing.T) {
	p := lowest("global", "192.0.2.10-192.0.2.20")
	p.IPv4Bits = 32
	f := start(t, pools(p))
	f.grants("ns1/web", "192.0.2.10/32")
	f.grants("ns2/web", "192.0.2.11/32")
	f.free("9/11")
}

func TestEdgeAddressPolicies(t *testing.T) {
	for _, c := range []struct {
		text             string
		ends, zeroAnd255 bool
		first, last, all string
	}{
		{"192.0.2.32/27", false, false, "192.0.2.32/32", "192.0.2.63/32", "32/32"},
		{"192.0.2.32/27", false, true, "192.0.2.32/32", "192.0.2.63/32", "32/32"},
		{"192.0.2.32/27", true, false, "192.0.2.33/32", "192.0.2.62/32", "30/30"},
		{"10.8.0.0/23", false, false, "10.8.0.0/32", "10.8.1.255/32", "512/512"},
		{"10.8.0.0/23", false, true, "10.8.0.1/32", "10.8.1.254/32", "508/508"},
		{"10.8.0.0/23", true, false, "10.8.0.1/32", "10.8.1.254/32", "510/510"},
		{"10.8.0.0/23", true, true, "10.8.0.1/32", "10.8.1.254/32", "508/508"},
		{"10.8.0.0/30", true, false, "10.8.0.1/32", "10.8.0.2/32", "2/2"},
		{"10.8.0.0/31", true, false, "10.8.0.0/32", "10.8.0.1/32", "2/2"},
		{"10.8.0.0/32", true, false, "10.8.0.0/32", "10.8.0.0/32", "1/1"},
		{"10.8.0.1-10.8.0.9", true, false, "10.8.0.1/32", "10.8.0.9/32", "9/9"},
		{"fd00::/120", false, true, "fd00::/128", "fd00::ff/128", "256/256"},
		{"fd00::/127", true, false, "fd00::/128", "fd00::1/128", "2/2"},
		{"fd00::/128", true, false, "fd00::/128", "fd00::/128", "1/1"},
	} {
		p := ipam.Pool{Name: "p", Ranges: ranges(c.text), IPv4Bits: 32, IPv6Bits: 128, SkipEnds: c.ends, SkipZeroAnd255: c.zeroAnd255}
		f := start(t, pools(p))
		f.free(c.all)
		f.grants("a", c.first)
		p.Order = ipam.Highest
		start(t, pools(p)).grants("a", c.last)
	}
}

func TestAllocatingFromANodesOwnNetwork(t *testing.T) {
	p := lowest("p", "2001:db8::/32")
	p.IPv6Bits = 80
	f := start(t, ipam.Config{Pools: []ipam.Pool{p}, Reserved: ranges("2001:db8:0:7::2")})
	message := f.refuses(ipam.Request{Owner: "a", Within: ranges("2001:db8:0:7::2")}, ipam.ErrExhausted)
	assert.Contains(t, message, "a /80 does not fit in 2001:db8:0:7::2/128")
	f.serves(ipam.Request{Owner: "a", Within: ranges("2001:db8:0:7::/64")}, "2001:db8:0:7:1::/80")
}
