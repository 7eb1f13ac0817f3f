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
		if err == nil && !sub.Addr().Is4In6() {
			back, err := cidr.SubnetIndex(p, sub)
			require.NoError(t, err)
			require.Equal(t, index, back)
		}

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

func TestSubnetIndexRefusals(t *testing.T) {
	for _, c := range [][2]netip.Prefix{
		{{}, prefix("10.0.0.0/24")},
		{prefix("10.0.0.0/16"), {}},
		{prefix("10.0.0.0/16"), prefix("10.1.0.0/24")},
		{prefix("10.0.0.0/16"), prefix("10.0.0.0/8")},
		{prefix("::/0"), prefix("10.0.0.0/8")},
		{prefix("fd00::/63"), prefix("fd00:0:0:1::/128")},
	} {
		_, err := cidr.SubnetIndex(c[0], c[1])
		require.ErrorIs(t, err, cidr.ErrInvalid, c)
	}
}

// The values are those in the manual and the tests of Terraform's cidrsubnets.
func TestSequenceAgreesWithTerraform(t *testing.T) {
	for _, c := range []struct {
		prefix  string
		newBits []int
		want    string
		err     error
	}{
		{"10.1.0.0/16", []int{4, 4, 8, 4}, "[10.1.0.0/20 10.1.16.0/20 10.1.32.0/24 10.1.48.0/20]", nil},
		{
			"fd00:fd12:3456:7890::/56", []int{16, 16, 16, 32},
			"[fd00:fd12:3456:7800::/72 fd00:fd12:3456:7800:100::/72 fd00:fd12:3456:7800:200::/72 fd00:fd12:3456:7800:300::/88]", nil,
		},
		{"10.0.0.0/8", []int{8, 8, 8, 8}, "[10.0.0.0/16 10.1.0.0/16 10.2.0.0/16 10.3.0.0/16]", nil},
		{
			"10.0.0.0/21", []int{3, 3, 3, 4, 4, 4, 7, 7, 7},
			"[10.0.0.0/24 10.0.1.0/24 10.0.2.0/24 10.0.3.0/25 10.0.3.128/25 10.0.4.0/25 10.0.4.128/28 10.0.4.144/28 10.0.4.160/28]", nil,
		},
		{"10.0.0.0/8", nil, "[]", nil},
		{"10.0.0.0/30", []int{1, 3}, "[]", cidr.ErrInvalid},
		{"10.0.0.0/8", []int{1, -1}, "[]", cidr.ErrInvalid},
		{"10.0.0.0/8", []int{1, 1, 1}, "[]", cidr.ErrNoRoom},
	} {
		var bits []int
		for _, n := range c.newBits {
			bits = append(bits, prefix(c.prefix).Bits()+n)
		}
		got, err := cidr.Sequence(prefix(c.prefix), bits...)
		require.ErrorIs(t, err, c.err)
		assert.Equal(t, c.want, fmt.Sprint(got))
	}
	_, err := cidr.Sequence(netip.Prefix{})
	require.ErrorIs(t, err, cidr.ErrInvalid)
}

func TestSequenceAgainstBigInt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := iptest.Family().Draw(t, "family")
		p := iptest.Prefix(f).Draw(t, "prefix")
		bits := rapid.SliceOfN(rapid.IntRange(p.Bits(), f.BitLen()), 1, 5).Draw(t, "bits")
		got, err := cidr.Sequence(p, bits...)
		next := number(p.Addr())
		for i, length := range bits {
			size := new(big.Int).Lsh(big.NewInt(1), uint(f.BitLen()-length))
			next.Add(next, new(big.Int).Mod(new(big.Int).Neg(next), size))
			if next.Cmp(number(netipx.PrefixLastIP(p))) > 0 {
				require.ErrorIs(t, err, cidr.ErrNoRoom)
				return
			}
			if err == nil {
				require.Equal(t, fmt.Sprint(next, length), fmt.Sprint(number(got[i].Addr()), got[i].Bits()))
			}
			next.Add(next, size)
		}
		require.NoError(t, err)
	})
}

func TestBitsFor(t *testing.T) {
	for addresses, want := range map[uint64]int{0: 32, 1: 32, 2: 31, 3: 30, 256: 24, 257: 23, 1 << 32: 0} {
		got, err := cidr.BitsFor(cidr.IPv4, addresses)
		require.NoError(t, err)
		assert.Equal(t, want, got, addresses)
	}
	got, err := cidr.BitsFor(cidr.IPv6, math.MaxUint64)
	require.NoError(t, err)
	assert.Equal(t, 64, got)
	_, err = cidr.BitsFor(cidr.IPv4, 1<<32+1)
	require.ErrorIs(t, err, cidr.ErrNoRoom)
	_, err = cidr.BitsFor(0, 1)
	require.ErrorIs(t, err, cidr.ErrInvalid)
}

func TestUsable(t *testing.T) {
	const none = "invalid Range"
	for _, c := range []struct {
		prefix     string
		head, tail int
		want       string
	}{
		{"10.0.1.9/24", 4, 1, "10.0.1.4-10.0.1.254"},
		{"10.0.1.0/24", 0, 0, "10.0.1.0/24"},
		{"10.0.1.0/30", 2, 1, "10.0.1.2/32"},
		{"10.0.1.0/30", 2, 2, none},
		{"255.255.255.252/30", 4, 1, none},
		{"0.0.0.0/31", 0, 3, none},
		{"10.0.1.0/24", -1, 1, none},
		{"fd00::/8", 0, -1, none},
		{"10.0.1.0/24", math.MaxInt, math.MaxInt, none},
		{"::/0", 1, 1, "::1-ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe"},
		{"::ffff:10.0.1.0/64", 0, 0, none},
	} {
		assert.Equal(t, c.want, cidr.Usable(prefix(c.prefix), c.head, c.tail).String(), c)
	}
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
