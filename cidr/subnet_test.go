package cidr_test

import (
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go4.org/netipx"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
)

func TestHost(t *testing.T) {
	for _, c := range []struct {
		prefix string
		n      int64
		want   string // "" if there is no such address
	}{
		{"10.40.7.192/26", 1, "10.40.7.193"},
		{"10.40.7.192/26", 10, "10.40.7.202"},
		{"10.40.7.192/29", 10, ""},
		{"2001:db8:1::/112", 10, "2001:db8:1::a"},
		{"192.0.2.0/24", 255, "192.0.2.255"},
		{"192.0.2.0/24", 256, ""},
		{"192.0.2.0/24", -256, "192.0.2.0"},
		{"192.0.2.0/24", -257, ""},
		{"2001:db8:0:1::/64", -2, "2001:db8:0:1:ffff:ffff:ffff:fffe"},
		{"2001:db8:0:1::/64", math.MinInt64, "2001:db8:0:1:8000::"},
		{"::/0", -1, "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"},
		{"0.0.0.0/0", 1 << 32, ""},
		{"::1/128", -1, "::1"},
		{"::1/128", 1, ""},
	} {
		got, err := cidr.Host(prefix(c.prefix), c.n)
		if c.want == "" {
			require.ErrorIs(t, err, cidr.ErrNoRoom, c)
		} else {
			assert.Equal(t, addr(c.want), got, c)
		}
	}
	_, err := cidr.Host(netip.Prefix{}, 0)
	require.ErrorIs(t, err, cidr.ErrInvalid)
}

func TestHostAndSubnetAgainstBigInt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := iptest.Family().Draw(t, "family")
		p := iptest.Prefix(f).Draw(t, "prefix")
		first, last := number(p.Addr()), number(netipx.PrefixLastIP(p))
		check := func(want *big.Int, got netip.Addr, err error) {
			if want.Cmp(first) < 0 || want.Cmp(last) > 0 {
				require.ErrorIs(t, err, cidr.ErrNoRoom)
				return
			}
			require.NoError(t, err)
			require.Equal(t, want.String(), number(got).String())
		}

		n := rapid.Int64().Draw(t, "host")
		want := new(big.Int).Add(first, big.NewInt(n))
		if n < 0 {
			want.Add(last, big.NewInt(n+1))
		}
		host, err := cidr.Host(p, n)
		check(want, host, err)

		bits, index := rapid.IntRange(p.Bits(), f.BitLen()).Draw(t, "bits"), rapid.Uint64().Draw(t, "index")
		want.SetUint64(index).Lsh(want, uint(f.BitLen()-bits)).Add(want, first)
		sub, err := cidr.Subnet(p, bits, index)
		check(want, sub.Addr(), err)
		require.Equal(t, err == nil, sub.Bits() == bits)

		subnets, err := cidr.Subnets(p, bits)
		require.NoError(t, err)
		count := uint64(0)
		for got := range subnets {
			sub, _ := cidr.Subnet(p, bits, count)
			require.Equal(t, sub, got)
			if count++; count == 32 {
				break
			}
		}
		require.Equal(t, uint64(1)<<min(bits-p.Bits(), 5), count)
	})
}

func TestSubnetEdges(t *testing.T) {
	got, err := cidr.Subnet(prefix("2001:db8:0:1::/64"), 128, 1<<63)
	require.NoError(t, err)
	assert.Equal(t, prefix("2001:db8:0:1:8000::/128"), got)

	halves, err := cidr.Subnets(prefix("::/0"), 1)
	require.NoError(t, err)
	for range 2 {
		assert.Equal(t, []netip.Prefix{prefix("::/1"), prefix("8000::/1")}, slices.Collect(halves))
	}
	for _, bits := range []int{-1, 8, 33} {
		_, err = cidr.Subnet(prefix("10.2.0.0/16"), bits, 0)
		require.ErrorIs(t, err, cidr.ErrInvalid)
	}
	_, err = cidr.Subnets(netip.Prefix{}, 0)
	require.ErrorIs(t, err, cidr.ErrInvalid)
}

func ranges(t require.TestingT, s string) []cidr.Range {
	parsed, err := cidr.ParseRanges(s)
	require.NoError(t, err)
	return parsed
}

func TestSupernet(t *testing.T) {
	got, err := cidr.Supernet(ranges(t, "10.2.0.0/16 10.200.0.0/16")...)
	require.NoError(t, err)
	assert.Equal(t, prefix("10.0.0.0/8"), got)
	for _, bad := range [][]cidr.Range{nil, {{}}, ranges(t, "10.0.0.0/8 ::/0")} {
		_, err = cidr.Supernet(bad...)
		require.ErrorIs(t, err, cidr.ErrInvalid)
	}

	rapid.Check(t, func(t *rapid.T) {
		given := rapid.SliceOfN(iptest.Range(iptest.Family().Draw(t, "family")), 1, 4).Draw(t, "ranges")
		want := netip.PrefixFrom(given[0].From(), given[0].From().BitLen())
		for slices.ContainsFunc(given, func(r cidr.Range) bool { return !want.Contains(r.From()) || !want.Contains(r.To()) }) {
			want = netip.PrefixFrom(want.Addr(), want.Bits()-1).Masked()
		}
		got, err := cidr.Supernet(given...)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestSubtractAddressByAddress(t *testing.T) {
	holds := func(in []cidr.Range, a netip.Addr) bool {
		return slices.ContainsFunc(in, func(r cidr.Range) bool { return r.IPRange().Contains(a) })
	}
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(rapid.OneOf(iptest.AnyRange(), iptest.AnyRange(), rapid.Just(cidr.Range{})), 0, 6)
		from, remove := list.Draw(t, "from"), list.Draw(t, "remove")
		rest, merged := cidr.Subtract(from, remove), cidr.Merge(from...)
		for _, r := range slices.Concat(from, remove, rest, merged) {
			for _, a := range []netip.Addr{r.From().Prev(), r.From(), r.To(), r.To().Next()} {
				require.Equal(t, holds(from, a) && !holds(remove, a), holds(rest, a), a)
				require.Equal(t, holds(from, a), holds(merged, a), a)
			}
		}
		for i := 1; i < len(rest); i++ {
			require.True(t, rest[i-1].To().Less(rest[i].From()) && rest[i-1].To().Next() != rest[i].From(), "sorted, and apart")
		}
	})
}

func TestFitAgainstTryingEveryBlock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		world := prefix(rapid.SampledFrom([]string{"0.0.0.0/24", "255.255.255.0/24", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ff00/120"}).Draw(t, "world"))
		span := rapid.Custom(func(t *rapid.T) cidr.Range {
			first := rapid.Int64Range(0, 255).Draw(t, "first")
			from, _ := cidr.Host(world, first)
			to, _ := cidr.Host(world, 255-rapid.Int64Range(0, 255-first).Draw(t, "short of the end"))
			return cidr.RangeFrom(from, to)
		})
		within, avoid := rapid.SliceOfN(span, 1, 3).Draw(t, "within"), rapid.SliceOfN(span, 0, 1).Draw(t, "avoid")
		bits := rapid.SliceOfN(rapid.IntRange(world.Bits()+2, world.Bits()+8), 0, 6).Draw(t, "bits")

		want, allowed, taken := make([]netip.Prefix, len(bits)), setOf(t, within...), setOf(t, avoid...).Prefixes()
		for length := range world.Bits() + 9 {
			for i := range bits {
				for a := world.Addr(); bits[i] == length && !want[i].IsValid() && world.Contains(a); a = a.Next() {
					if p := netip.PrefixFrom(a, length).Masked(); allowed.ContainsPrefix(p) && !slices.ContainsFunc(taken, p.Overlaps) {
						want[i], taken = p, append(taken, p)
					}
				}
			}
		}
		got, err := cidr.Fit(within, avoid, bits...)
		if slices.Contains(want, netip.Prefix{}) {
			require.ErrorIs(t, err, cidr.ErrNoRoom)
			return
		}
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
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
