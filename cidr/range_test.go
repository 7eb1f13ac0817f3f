package cidr_test

import (
	"cmp"
	"fmt"
	"math/big"
	"net"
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

var (
	addr   = netip.MustParseAddr
	prefix = netip.MustParsePrefix
)

func number(a netip.Addr) *big.Int { return new(big.Int).SetBytes(a.AsSlice()) }

func TestRangeAgainstNetipx(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, o := iptest.AnyRange().Draw(t, "r"), iptest.AnyRange().Draw(t, "o")
		x, y := r.IPRange(), o.IPRange()
		a := iptest.Addr(iptest.Family().Draw(t, "family")).Draw(t, "addr")

		require.Equal(t, x.Contains(a), r.Contains(a))
		require.Equal(t, x.Overlaps(y), r.Overlaps(o))
		require.Equal(t, x.Contains(y.From()) && x.Contains(y.To()), r.Covers(o))
		require.Equal(t, cmp.Or(x.From().Compare(y.From()), y.To().Compare(x.To())), r.Compare(o))

		size := new(big.Int).Sub(number(x.To()), number(x.From()))
		require.Equal(t, size.Add(size, big.NewInt(1)).String(), r.Size().String())

		wantPrefix, wantOK := x.Prefix()
		gotPrefix, ok := r.Prefix()
		require.Equal(t, wantOK, ok)
		require.Equal(t, wantPrefix, gotPrefix)

		var both netipx.IPSetBuilder
		both.AddRange(x)
		both.Intersect(setOf(t, o))
		want, err := both.IPSet()
		require.NoError(t, err)
		shared, ok := r.Intersect(o)
		require.Equal(t, x.Overlaps(y), ok)
		require.ElementsMatch(t, want.Prefixes(), shared.Prefixes())

		require.Equal(t, x.Prefixes(), r.Prefixes())
		require.Equal(t, r, cidr.MustParseRange(r.String()))
		wantText := x.String()
		if wantOK {
			wantText = wantPrefix.String()
		}
		require.Equal(t, wantText, r.String())
		require.Equal(t, r == o, r.Equal(o))

		near := []netip.Addr{a, x.From(), x.From().Prev(), x.To(), x.To().Next(), y.To()}
		for _, a := range slices.DeleteFunc(near, netip.Addr.Is4In6) { // a mapped address is IPv4, but not to netipx
			wantOffset := new(big.Int).Sub(number(a), number(x.From()))
			offset, ok := r.Offset(a)
			require.Equal(t, x.Contains(a), r.Contains(a), a)
			require.Equal(t, x.Contains(a) && wantOffset.IsUint64(), ok, a)
			require.True(t, !ok || offset == wantOffset.Uint64(), a)
		}
	})
}

func setOf(t require.TestingT, ranges ...cidr.Range) *netipx.IPSet {
	var b netipx.IPSetBuilder
	for _, r := range ranges {
		b.AddRange(r.IPRange())
	}
	set, err := b.IPSet()
	require.NoError(t, err)
	return set
}

func TestNetipValuesAreUnmappedAndMasked(t *testing.T) {
	for given, want := range map[string]string{
		"10.33.0.0/14":         "10.32.0.0/14",
		"::ffff:192.0.2.9/120": "192.0.2.0/24",
		"::ffff:192.0.2.9/96":  "0.0.0.0/0",
		"::ffff:192.0.2.9/128": "192.0.2.9/32",
		"::ffff:192.0.2.9/32":  "192.0.2.9/32",
		"::ffff:192.0.2.9/24":  "192.0.2.0/24",
		"::ffff:192.0.2.9/0":   "0.0.0.0/0",
		"::fffe:0:0/95":        "::fffe:0:0/95",
	} {
		assert.Equal(t, want, cidr.RangeOfPrefix(prefix(given)).String())
		d, err := cidr.NewDualStack(prefix(given))
		require.NoError(t, err)
		assert.Equal(t, prefix(want), d.Primary())
		first, err := cidr.Host(prefix(given), 0)
		require.NoError(t, err)
		assert.Equal(t, prefix(want).Addr(), first)
	}
	mapped := addr("::ffff:192.0.2.7")
	assert.Equal(t, cidr.IPv4, cidr.FamilyOf(mapped))
	assert.True(t, cidr.MustParseRange("192.0.2.0/24").Contains(mapped))
	assert.False(t, cidr.MustParseRange("::/0").Contains(mapped))
	assert.Equal(t, "192.0.2.1-192.0.2.7", cidr.RangeFrom(addr("192.0.2.1"), mapped).String())
	assert.True(t, cidr.MustParseRange("fe80::/10").Contains(addr("fe80::1%eth0")))
}

func TestMappedAddressWithALengthOfNeitherFamilyIsInvalid(t *testing.T) {
	for bits := 33; bits <= 95; bits++ {
		p := netip.PrefixFrom(addr("::ffff:10.1.0.0"), bits)
		assert.Zero(t, cidr.RangeOfPrefix(p))
		_, err := cidr.NewDualStack(p)
		require.ErrorIs(t, err, cidr.ErrInvalid)
		require.ErrorContains(t, err, p.String()+", which is neither IPv4 nor IPv6")
		_, err = cidr.Host(p, 0)
		require.ErrorIs(t, err, cidr.ErrInvalid)
		_, err = cidr.Subnet(p, 128, 0)
		require.ErrorIs(t, err, cidr.ErrInvalid)
	}
}

func TestNoListOfRangesIsNil(t *testing.T) {
	zone := ranges(t, "10.0.0.0/24")
	for name, list := range map[string][]cidr.Range{
		"Merge of nothing":        cidr.Merge(),
		"Merge of the zero Range": cidr.Merge(cidr.Range{}),
		"Subtract from nil":       cidr.Subtract(nil, zone),
		"Subtract of everything":  cidr.Subtract(zone, zone),
		"ParseRanges of a blank":  ranges(t, " "),
		"DualStack.Ranges":        cidr.DualStack{}.Ranges(),
	} {
		assert.Equal(t, []cidr.Range{}, list, name)
	}
}

func TestSizesBeyond64Bits(t *testing.T) {
	assert.Equal(t, "18446744073709551616", cidr.MustParseRange("2001:db8:0:1::/64").Size().String())
	assert.Equal(t, "340282366920938463463374607431768211456", cidr.MustParseRange("::/0").Size().String())
}

func TestZeroRange(t *testing.T) {
	var zero cidr.Range
	all := cidr.MustParseRange("0.0.0.0/0")
	for _, r := range []cidr.Range{
		cidr.RangeOfPrefix(netip.Prefix{}),
		cidr.RangeOfPrefix(netip.PrefixFrom(addr("10.0.0.0"), 33)),
		cidr.RangeFrom(netip.Addr{}, netip.Addr{}),
		cidr.RangeFrom(addr("10.0.0.2"), addr("10.0.0.1")),
		cidr.RangeFrom(addr("0.0.0.1"), addr("::2")),
	} {
		assert.Equal(t, zero, r)
	}
	assert.False(t, zero.IsValid() || all.IsZero())
	assert.True(t, zero.IsZero())
	assert.Zero(t, zero.Family())
	assert.Zero(t, zero.From())
	assert.Zero(t, zero.To())
	assert.Zero(t, zero.Size().Sign())
	assert.Empty(t, zero.Prefixes())
	assert.Equal(t, "invalid Range", zero.String())
	assert.Equal(t, -1, zero.Compare(all))
	assert.False(t, zero.Contains(netip.Addr{}) || all.Contains(netip.Addr{}))
	assert.False(t, zero.Overlaps(zero) || zero.Overlaps(all) || all.Overlaps(zero))
	assert.False(t, zero.Covers(zero) || zero.Covers(all) || all.Covers(zero))
	_, ok := zero.Prefix()
	assert.False(t, ok)
}

func TestDualStack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		both := []netip.Prefix{iptest.Prefix(cidr.IPv4).Draw(t, "v4"), iptest.Prefix(cidr.IPv6).Draw(t, "v6")}
		both = rapid.Permutation(both).Draw(t, "order")
		given := both[:rapid.IntRange(1, 2).Draw(t, "count")]
		d, err := cidr.NewDualStack(given...)
		require.NoError(t, err)
		require.False(t, d.IsZero())
		require.Equal(t, given, d.Prefixes())
		require.Equal(t, given[0], d.Primary())
		require.Len(t, d.Ranges(), len(given))
		for i, r := range d.Ranges() {
			require.Equal(t, cidr.RangeOfPrefix(given[i]), r)
		}
		for i, p := range both {
			got, ok := d.Get(cidr.FamilyOf(p.Addr()))
			require.Equal(t, i < len(given), ok)
			require.Equal(t, ok, got == p)
		}
		require.True(t, d.Equal(cidr.MustParseDualStack(d.String())))
		require.False(t, d.Equal(cidr.DualStack{}))
		require.Equal(t, d, cidr.MustParseDualStack(d.Strings()...))
	})

	var zero cidr.DualStack
	assert.True(t, zero.IsZero())
	assert.Zero(t, zero.Primary())
	assert.Nil(t, zero.Strings())
	for _, notAFamily := range []cidr.Family{0, 5, 256 + cidr.IPv4} {
		_, ok := cidr.MustParseDualStack("10.0.0.0/8").Get(notAFamily)
		assert.False(t, ok)
	}

	single, err := cidr.DualStackOfAddrs(addr("fd00::1"), addr("::ffff:192.0.2.7"))
	require.NoError(t, err)
	assert.Equal(t, "fd00::1/128,192.0.2.7/32", single.String())
	_, err = cidr.DualStackOfAddrs(netip.Addr{})
	require.ErrorIs(t, err, cidr.ErrInvalid)

	_, err = cidr.NewDualStack(netip.Prefix{})
	require.ErrorIs(t, err, cidr.ErrInvalid)
	_, err = cidr.NewDualStack(prefix("10.0.0.0/8"), prefix("::ffff:11.0.0.0/104"))
	require.ErrorContains(t, err, "10.0.0.0/8 and 11.0.0.0/8 are both IPv4")
}

func TestAddrs(t *testing.T) {
	for r, want := range map[cidr.Range]string{
		{}: "[]",
		cidr.MustParseRange("10.0.0.255-10.0.1.1"): "[10.0.0.255 10.0.1.0 10.0.1.1]",
		cidr.MustParseRange("255.255.255.254/31"):  "[255.255.255.254 255.255.255.255]",
		cidr.MustParseRange("::"):                  "[::]",
	} {
		addrs := r.Addrs()
		for range 2 {
			assert.Equal(t, want, fmt.Sprint(slices.Collect(addrs)))
		}
	}
	for a := range cidr.MustParseRange("::/0").Addrs() {
		if a == addr("::2") {
			break
		}
	}
}

func TestPrefixOfAddr(t *testing.T) {
	assert.Equal(t, prefix("192.0.2.7/32"), cidr.PrefixOfAddr(addr("::ffff:192.0.2.7")))
	assert.Equal(t, prefix("fe80::1/128"), cidr.PrefixOfAddr(addr("fe80::1%eth0")))
	assert.Zero(t, cidr.PrefixOfAddr(netip.Addr{}))
}

func TestPrefixOfIPNet(t *testing.T) {
	long, v6 := net.ParseIP("10.1.2.3"), net.ParseIP("fd00::1")
	for _, ip := range []net.IP{long, long.To4()} {
		for _, mask := range []net.IPMask{net.CIDRMask(16, 32), net.CIDRMask(112, 128)} {
			got, err := cidr.PrefixOfIPNet(&net.IPNet{IP: ip, Mask: mask})
			require.NoError(t, err)
			assert.Equal(t, prefix("10.1.0.0/16"), got)
		}
	}
	for _, s := range []string{"0.0.0.0/0", "::/0", "fd00::/64", "fd00::1/128"} {
		got, err := cidr.PrefixOfIPNet(netipx.PrefixIPNet(prefix(s)))
		require.NoError(t, err)
		assert.Equal(t, prefix(s), got)
	}
	for _, bad := range []*net.IPNet{
		nil,
		{},
		{IP: long},
		{IP: long[:5], Mask: net.CIDRMask(16, 32)},
		{IP: long, Mask: net.IPv4Mask(255, 0, 255, 0)},
		{IP: long, Mask: net.CIDRMask(24, 128)}, // to package net, this contains all of IPv4
		{IP: v6, Mask: net.CIDRMask(16, 32)},
	} {
		_, err := cidr.PrefixOfIPNet(bad)
		require.ErrorIs(t, err, cidr.ErrInvalid, "%#v", bad)
	}
}

func TestFamily(t *testing.T) {
	assert.Zero(t, cidr.FamilyOf(netip.Addr{}))
	assert.Equal(t, "none", cidr.Family(0).String())
	assert.Equal(t, []int{0, 32, 0, 128}, []int{cidr.Family(0).BitLen(), cidr.IPv4.BitLen(), cidr.Family(5).BitLen(), cidr.IPv6.BitLen()})
	_, err := cidr.Family(5).MarshalText()
	require.ErrorContains(t, err, "Family(5)")
}
