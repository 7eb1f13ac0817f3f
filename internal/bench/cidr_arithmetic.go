package main

import (
	"math/big"
	"math/bits"
	"net"
	"net/netip"
	"slices"

	gocidr "github.com/apparentlymart/go-cidr/cidr"
	"go4.org/netipx"
	netutils "k8s.io/utils/net"

	"example.com/cidrplan/cidr"
)

func (d values) rangeTwins() []twin {
	prefixes, others, addrs := d.prefixes, d.others, d.addrs
	a, b := convert(prefixes, cidr.RangeOfPrefix), convert(others, cidr.RangeOfPrefix)
	x, y := convert(a, cidr.Range.IPRange), convert(b, cidr.Range.IPRange)
	return []twin{
		{"Range.Overlaps", "netip", loop(valueCount, func(out []bool) {
			for i := range out {
				out[i] = a[i].Overlaps(b[i])
			}
		}), loop(valueCount, func(out []bool) {
			for i := range out {
				out[i] = prefixes[i].Overlaps(others[i])
			}
		})},
		{"Range.Contains", "netip", loop(valueCount, func(out []bool) {
			for i := range out {
				out[i] = a[i].Contains(addrs[i])
			}
		}), loop(valueCount, func(out []bool) {
			for i := range out {
				out[i] = prefixes[i].Contains(addrs[i])
			}
		})},
		{"Range.Covers", "netip", loop(valueCount, func(out []bool) {
			for i := range out {
				out[i] = a[i].Covers(b[i])
			}
		}), loop(valueCount, func(out []bool) {
			for i := range out {
				out[i] = prefixes[i].Bits() <= others[i].Bits() && prefixes[i].Contains(others[i].Addr())
			}
		})},
		{"Range.Compare", "netip", loop(valueCount, func(out []int) {
			for i := range out {
				out[i] = a[i].Compare(b[i])
			}
		}), loop(valueCount, func(out []int) {
			for i := range out {
				out[i] = prefixes[i].Compare(others[i])
			}
		})},
		{"Range.Intersect", "netipx", loop(valueCount, func(out []cidr.Range) {
			for i := range out {
				out[i], _ = a[i].Intersect(b[i])
			}
		}), loop(valueCount, func(out []netipx.IPRange) {
			for i := range out {
				if out[i] = (netipx.IPRange{}); x[i].Overlaps(y[i]) {
					out[i] = y[i] // the smaller prefix
				}
			}
		})},
		{
			"Range.Size", "math/big", each(a, cidr.Range.Size),
			each(d.ipNets, func(n *net.IPNet) *big.Int {
				ones, width := n.Mask.Size()
				return new(big.Int).Lsh(big.NewInt(1), uint(width-ones))
			}),
		},
		{
			"Range.Offset", "k8s.io/utils",
			each(d.ranges, func(r cidr.Range) uint64 { return first(r.Offset(r.To())) }),
			each(convert(d.ranges, func(r cidr.Range) [2]net.IP { return [2]net.IP{r.From().AsSlice(), r.To().AsSlice()} }), func(ends [2]net.IP) uint64 {
				last := netutils.BigForIP(ends[1])
				return last.Sub(last, netutils.BigForIP(ends[0])).Uint64()
			}),
		},
		{"Range.Addrs, about 100", "netip", each(d.ranges, func(r cidr.Range) (last netip.Addr) {
			for a := range r.Addrs() {
				last = a
			}
			return last
		}), each(d.ipRanges, func(r netipx.IPRange) (last netip.Addr) {
			for a := r.From(); !r.To().Less(a); a = a.Next() {
				last = a
			}
			return last
		})},
	}
}

func (d values) subnetTwins() []twin {
	space := netutils.BigForIP(d.space.Addr().AsSlice())
	family, counts := cidr.FamilyOf(d.space.Addr()), convert(d.ranges, func(r cidr.Range) uint64 { return r.Size().Uint64() })
	width := family.BitLen()
	return []twin{
		{
			"BitsFor", "math/bits",
			each(counts, func(n uint64) int { return must(cidr.BitsFor(family, n)) }),
			each(counts, func(n uint64) int { return width - bits.Len64(n-1) }),
		},
		{
			"Host", "go-cidr",
			each(d.prefixes, func(p netip.Prefix) netip.Addr { return must(cidr.Host(p, 10)) }),
			each(d.ipNets, func(n *net.IPNet) net.IP { return must(gocidr.Host(n, 10)) }),
		},
		{
			"Subnet", "go-cidr",
			each(d.prefixes, func(p netip.Prefix) netip.Prefix { return must(cidr.Subnet(p, p.Bits()+4, 5)) }),
			each(d.ipNets, func(n *net.IPNet) *net.IPNet { return must(gocidr.Subnet(n, 4, 5)) }),
		},
		{"Subnets, 16", "go-cidr", each(d.prefixes, func(p netip.Prefix) (last netip.Prefix) {
			for sub := range must(cidr.Subnets(p, p.Bits()+4)) {
				last = sub
			}
			return last
		}), each(d.ipNets, func(n *net.IPNet) (last *net.IPNet) {
			for i := range 16 {
				last = must(gocidr.Subnet(n, 4, i))
			}
			return last
		})},
		{
			"SubnetIndex", "k8s.io/utils",
			each(d.prefixes, func(p netip.Prefix) uint64 { return must(cidr.SubnetIndex(d.space, p)) }),
			each(d.ipNets, func(n *net.IPNet) uint64 {
				ones, width := n.Mask.Size()
				index := netutils.BigForIP(n.IP)
				return index.Sub(index, space).Rsh(index, uint(width-ones)).Uint64()
			}),
		},
		{"Sequence of 4", "go-cidr", each(d.prefixes, func(p netip.Prefix) []netip.Prefix {
			return must(cidr.Sequence(p, p.Bits()+4, p.Bits()+4, p.Bits()+8, p.Bits()+4))
		}), each(d.ipNets, func(n *net.IPNet) []*net.IPNet {
			ones, _ := n.Mask.Size()
			subnets := append(make([]*net.IPNet, 0, 4), must(gocidr.Subnet(n, 4, 0)))
			for i, more := range []int{4, 8, 4} {
				subnets = append(subnets, first(gocidr.NextSubnet(subnets[i], ones+more)))
			}
			return subnets
		})},
		{
			"Usable", "netipx",
			each(d.prefixes, func(p netip.Prefix) cidr.Range { return cidr.Usable(p, 1, 1) }),
			each(d.prefixes, func(p netip.Prefix) netipx.IPRange {
				r := netipx.RangeOfPrefix(p)
				return netipx.IPRangeFrom(r.From().Next(), r.To().Prev())
			}),
		},
	}
}

func (d values) listTwins() []twin {
	const n = 1024
	lists, ipLists := chunks(d.ranges, n), chunks(d.ipRanges, n)
	space := []cidr.Range{cidr.RangeOfPrefix(d.space)}
	lengths := slices.Repeat([]int{d.space.Bits() + 16, d.space.Bits() + 14, d.space.Bits() + 15, d.space.Bits() + 12}, 4)
	rest := func(used []netipx.IPRange) *netipx.IPSet {
		var set netipx.IPSetBuilder
		set.AddPrefix(d.space)
		for _, r := range used {
			set.RemoveRange(r)
		}
		return must(set.IPSet())
	}
	return []twin{
		{
			"Merge of 1,024", "netipx", each(lists, func(list []cidr.Range) []cidr.Range { return cidr.Merge(list...) }),
			each(ipLists, func(list []netipx.IPRange) []netipx.IPRange {
				var set netipx.IPSetBuilder
				for _, r := range list {
					set.AddRange(r)
				}
				return must(set.IPSet()).Ranges()
			}),
		},
		{
			"Subtract 1,024", "netipx", each(lists, func(list []cidr.Range) []cidr.Range { return cidr.Subtract(space, list) }),
			each(ipLists, func(list []netipx.IPRange) []netipx.IPRange { return rest(list).Ranges() }),
		},
		{
			"Supernet of 1,024", "netip", each(lists, func(list []cidr.Range) netip.Prefix { return must(cidr.Supernet(list...)) }),
			each(ipLists, func(list []netipx.IPRange) netip.Prefix {
				p := cidr.PrefixOfAddr(list[0].From())
				for _, r := range list {
					for !p.Contains(r.From()) || !p.Contains(r.To()) {
						p = must(p.Addr().Prefix(p.Bits() - 1))
					}
				}
				return p
			}),
		},
		{
			"Fit 16 around 1,024", "netipx", each(lists, func(list []cidr.Range) int { return len(must(cidr.Fit(space, list, lengths...))) }),
			each(ipLists, func(list []netipx.IPRange) (placed int) {
				for set, ok := rest(list), true; ok && placed < len(lengths); placed++ {
					_, set, ok = set.RemoveFreePrefix(uint8(lengths[placed]))
				}
				return placed
			}),
		},
	}
}
