package cidr_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go4.org/netipx"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
)

// A fitCase is a call of Fit in a world of 2^size addresses.
type fitCase struct {
	world         netip.Prefix
	within, avoid []cidr.Range
	bits          []int
}

func drawFitCase(t *rapid.T, size, mostBlocks int) fitCase {
	base := addr(rapid.SampledFrom([]string{"0.0.0.0", "255.255.255.255", "fd00::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"}).Draw(t, "base"))
	world := netip.PrefixFrom(base, base.BitLen()-size).Masked()
	span := func(longest int64) *rapid.Generator[cidr.Range] {
		return rapid.Custom(func(t *rapid.T) cidr.Range {
			first := rapid.Int64Range(0, 1<<size-1).Draw(t, "first")
			from, _ := cidr.Host(world, first)
			to, _ := cidr.Host(world, min(first+longest-rapid.Int64Range(1, longest).Draw(t, "shorter by"), 1<<size-1))
			return cidr.RangeFrom(from, to)
		})
	}
	return fitCase{
		world:  world,
		within: rapid.SliceOfN(span(1<<size), 1, 3).Draw(t, "within"),
		avoid:  rapid.SliceOfN(span(1<<size/8), 0, 3).Draw(t, "avoid"),
		bits:   rapid.SliceOfN(rapid.IntRange(world.Bits()+2, base.BitLen()), 1, mostBlocks).Draw(t, "bits"),
	}
}

// free returns what is left around the blocks that are placed.
func (c fitCase) free(t *rapid.T, placed []netip.Prefix) *netipx.IPSet {
	var b netipx.IPSetBuilder
	b.AddSet(setOf(t, c.within...))
	b.RemoveSet(setOf(t, c.avoid...))
	for _, p := range placed {
		b.RemovePrefix(p)
	}
	set, err := b.IPSet()
	require.NoError(t, err)
	return set
}

func TestFitAgainstListingTheFreeCIDRs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawFitCase(t, 14, 30)
		var want []netip.Prefix
		for i, length := range c.bits {
			got, err := cidr.Fit(c.within, c.avoid, c.bits[:i+1]...)
			roomy := slices.DeleteFunc(c.free(t, want).Prefixes(), func(p netip.Prefix) bool { return p.Bits() > length })
			if len(roomy) == 0 {
				require.ErrorIs(t, err, cidr.ErrNoRoom)
				return
			}
			best := slices.MaxFunc(roomy, func(a, b netip.Prefix) int { return cmp.Compare(a.Bits(), b.Bits()) }) // the first of equals
			want = append(want, netip.PrefixFrom(best.Addr(), length))
			require.NoError(t, err)
			require.Equal(t, want, got, "appending a length moves nothing")
		}
	})
}

// placementExists tries every position of every block, in a world of at most 64
// addresses with a bit in free for each. failed remembers the dead ends.
func placementExists(free uint64, orders []int, failed map[uint64]bool) bool {
	if len(orders) == 0 {
		return true
	}
	for at, size := 0, 1<<orders[0]; at < 64 && !failed[free]; at += size {
		if block := (uint64(1)<<size - 1) << at; free&block == block && placementExists(free&^block, orders[1:], failed) {
			return true
		}
	}
	failed[free] = true
	return false
}

func TestFitFindsRoomWheneverThereIsAny(t *testing.T) {
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			c := drawFitCase(t, 5, 7)
			set, free := c.free(t, nil), uint64(0)
			for i, a := range slices.Collect(cidr.RangeOfPrefix(c.world).Addrs()) {
				if set.Contains(a) {
					free |= 1 << i
				}
			}
			var orders []int
			for _, length := range slices.Sorted(slices.Values(c.bits)) { // dead ends show sooner with the largest first
				orders = append(orders, c.world.Addr().BitLen()-length)
			}
			_, err := cidr.Fit(c.within, c.avoid, c.bits...)
			require.Equal(t, placementExists(free, orders, map[uint64]bool{}), err == nil)
			outcomes[err == nil]++
		}
	})
	assert.Greater(t, min(outcomes[true], outcomes[false]), 100, "both outcomes are tried")
}

func TestFitEdges(t *testing.T) {
	got, err := cidr.Fit(ranges(t, "::/0"), nil, 64, 1)
	require.NoError(t, err)
	assert.Equal(t, "[0:0:0:1::/64 8000::/1]", fmt.Sprint(got), "clear of the mapped space")

	got, err = cidr.Fit(ranges(t, "0.0.0.0/0"), ranges(t, "::/0"), 0)
	require.NoError(t, err)
	assert.Equal(t, "[0.0.0.0/0]", fmt.Sprint(got))

	avoid := ranges(t, "10.0.0.0/24 10.0.1.0/24")
	_, err = cidr.Fit(ranges(t, "10.0.0.0/8"), avoid[:1], 24)
	require.NoError(t, err)
	assert.Equal(t, ranges(t, "10.0.0.0/24 10.0.1.0/24"), avoid, "the caller's slice is left alone")

	_, err = cidr.Fit(cidr.Subtract(avoid, avoid), nil, 24)
	require.ErrorIs(t, err, cidr.ErrNoRoom, "a full zone")
	_, err = cidr.Fit(avoid, avoid, 24)
	require.ErrorIs(t, err, cidr.ErrNoRoom)
	_, err = cidr.Fit(ranges(t, "::/0"), nil, 0)
	require.ErrorIs(t, err, cidr.ErrNoRoom)
	_, err = cidr.Fit(nil, nil, 24)
	require.ErrorIs(t, err, cidr.ErrInvalid)
	_, err = cidr.Fit(ranges(t, "10.0.0.0/8 ::/0"), nil, 24)
	require.ErrorIs(t, err, cidr.ErrInvalid)
	_, err = cidr.Fit(ranges(t, "10.0.0.0/8"), []cidr.Range{cidr.RangeFrom(addr("10.0.0.255"), addr("10.0.0.0"))}, 24)
	require.ErrorIs(t, err, cidr.ErrInvalid)
	_, err = cidr.Fit(ranges(t, "10.0.0.0/8"), nil, 33)
	require.ErrorIs(t, err, cidr.ErrInvalid)
}

func TestFitNamesOnlyAFewRangesInItsError(t *testing.T) {
	within, err := cidr.ParseRanges("10.0.0.0/24 10.0.2.0/24 10.0.4.0/24 10.0.6.0/24 10.0.8.0/24")
	require.NoError(t, err)
	_, err = cidr.Fit(within, nil, 23)
	require.ErrorIs(t, err, cidr.ErrNoRoom)
	assert.ErrorContains(t, err, "no /23 is free in 10.0.0.0/24, 10.0.2.0/24, 10.0.4.0/24 and 2 more,")
}
