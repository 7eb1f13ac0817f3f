// Package iptest holds what the module's tests share: a fixed seed, and rapid
// generators that favor the values at which address arithmetic goes wrong.
package iptest

import (
	"flag"
	"math"
	"net/netip"
	"testing"

	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Main runs a package's tests with a fixed seed and no failure files. The
// command line still wins: -rapid.seed=0 picks a random seed.
func Main(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "20261225", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Family generates IPv4 and IPv6.
func Family() *rapid.Generator[cidr.Family] {
	return rapid.SampledFrom([]cidr.Family{cidr.IPv4, cidr.IPv6})
}

// Addr generates addresses of family f, never IPv4-mapped ones. Most lie close
// to an end of the space or to a word boundary, so that draws often collide.
func Addr(f cidr.Family) *rapid.Generator[netip.Addr] {
	family := ipnum.Family(f)
	anchors := []ipnum.Uint128{
		{},
		{Lo: 10 << 24},
		{Lo: 1 << 31},
		{Hi: 1},
		{Hi: 1 << 63},
		{Hi: 0x20010db8 << 32, Lo: 1 << 63},
		{Hi: math.MaxUint64, Lo: math.MaxUint64},
	}
	return rapid.Custom(func(t *rapid.T) netip.Addr {
		n := ipnum.Uint128{Hi: rapid.Uint64().Draw(t, "hi"), Lo: rapid.Uint64().Draw(t, "lo")}
		if rapid.IntRange(0, 3).Draw(t, "kind") < 3 {
			n = rapid.SampledFrom(anchors).Draw(t, "anchor").
				Add(ipnum.From64(rapid.Uint64Range(0, 300).Draw(t, "up"))).
				Sub(ipnum.From64(rapid.Uint64Range(0, 300).Draw(t, "down")))
		}
		return family.Addr(n)
	}).Filter(func(a netip.Addr) bool { return !a.Is4In6() })
}

// Prefix generates masked prefixes of family f, of every length.
func Prefix(f cidr.Family) *rapid.Generator[netip.Prefix] {
	return rapid.Custom(func(t *rapid.T) netip.Prefix {
		hostBits := rapid.IntRange(0, f.BitLen()).Draw(t, "hostBits")
		return netip.PrefixFrom(Addr(f).Draw(t, "addr"), f.BitLen()-hostBits).Masked()
	})
}

// Range generates valid ranges of family f: prefixes and arbitrary ones.
func Range(f cidr.Family) *rapid.Generator[cidr.Range] {
	return rapid.Custom(func(t *rapid.T) cidr.Range {
		if rapid.Bool().Draw(t, "isPrefix") {
			return cidr.RangeOfPrefix(Prefix(f).Draw(t, "prefix"))
		}
		a, b := Addr(f).Draw(t, "a"), Addr(f).Draw(t, "b")
		if b.Less(a) {
			a, b = b, a
		}
		return cidr.RangeFrom(a, b)
	})
}

// AnyRange generates valid ranges of both families.
func AnyRange() *rapid.Generator[cidr.Range] {
	return rapid.OneOf(Range(cidr.IPv4), Range(cidr.IPv6))
}
