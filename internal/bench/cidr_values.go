package main

import (
	"math/rand/v2"
	"net"
	"net/netip"

	"go4.org/netipx"

	"example.com/cidrplan/cidr"
)

// valueCount is large enough that a CPU cannot learn the answers.
const valueCount = 4096

// values are random subnets and ranges of one family, in each package's types.
// About half of the tests between element i of two lists are true.
type values struct {
	family   string
	space    netip.Prefix   // covers all the others
	prefixes []netip.Prefix // of nine lengths
	others   []netip.Prefix // each inside or next to one of prefixes
	addrs    []netip.Addr   // one in each of others
	ranges   []cidr.Range   // from 10 to 200 addresses, and not prefixes
	ipRanges []netipx.IPRange
	ipNets   []*net.IPNet // of prefixes
	pairs    []cidr.DualStack
}

func newValues(family string) values {
	d := values{family: family, space: netip.MustParsePrefix("10.0.0.0/8")}
	second := netip.MustParsePrefix("fd00:10:244::/48")
	if family == "IPv6" {
		d.space, second = second, d.space
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(in netip.Prefix, newBits int) netip.Prefix {
		return must(cidr.Subnet(in, in.Bits()+newBits, random.Uint64N(1<<newBits)))
	}
	for range valueCount {
		around := pick(d.space, 7+random.IntN(9))
		p, other := pick(around, 1), pick(around, 3)
		from := 1 + 2*random.Int64N(25)
		r := cidr.RangeFrom(must(cidr.Host(p, from)), must(cidr.Host(p, from+9+random.Int64N(191))))
		d.prefixes, d.others = append(d.prefixes, p), append(d.others, other)
		d.addrs = append(d.addrs, must(cidr.Host(other, random.Int64N(64))))
		d.ranges = append(d.ranges, r)
		d.pairs = append(d.pairs, must(cidr.NewDualStack(p, pick(second, 16))))
	}
	d.ipRanges, d.ipNets = convert(d.ranges, cidr.Range.IPRange), convert(d.prefixes, netipx.PrefixIPNet)
	return d
}

// chunks divides a list into lists of n.
func chunks[T any](list []T, n int) (lists [][]T) {
	for ; len(list) >= n; list = list[n:] {
		lists = append(lists, list[:n])
	}
	return lists
}

func first[T, U any](v T, _ U) T { return v }
