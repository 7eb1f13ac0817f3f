package main

import (
	"net"
	"net/netip"
	"slices"

	"go4.org/netipx"
	netutils "k8s.io/utils/net"

	"example.com/cidrplan/cidr"
)

func (d values) convertTwins() []twin {
	blocks, lists := convert(d.prefixes, cidr.RangeOfPrefix), convert(d.pairs, cidr.DualStack.Prefixes)
	netLists := convert(lists, func(list []netip.Prefix) []*net.IPNet { return convert(list, netipx.PrefixIPNet) })
	addrLists := convert(lists, func(list []netip.Prefix) []netip.Addr { return convert(list, netip.Prefix.Addr) })
	ipLists := convert(netLists, func(list []*net.IPNet) []net.IP { return []net.IP{list[0].IP, list[1].IP} })
	return []twin{
		{"RangeOfPrefix", "netipx", each(d.prefixes, cidr.RangeOfPrefix), each(d.prefixes, netipx.RangeOfPrefix)},
		{
			"RangeFrom", "netipx",
			each(d.ipRanges, func(r netipx.IPRange) bool { return cidr.RangeFrom(r.From(), r.To()).IsValid() }),
			each(d.ipRanges, func(r netipx.IPRange) bool { return netipx.IPRangeFrom(r.From(), r.To()).IsValid() }),
		},
		{
			"Range.Prefix", "netipx",
			each(blocks, func(r cidr.Range) netip.Prefix { return first(r.Prefix()) }),
			each(convert(blocks, cidr.Range.IPRange), func(r netipx.IPRange) netip.Prefix { return first(r.Prefix()) }),
		},
		{"Range.Prefixes", "netipx", each(d.ranges, cidr.Range.Prefixes), each(d.ipRanges, netipx.IPRange.Prefixes)},
		{"Range.Prefixes, a CIDR", "netipx", each(blocks, cidr.Range.Prefixes), each(convert(blocks, cidr.Range.IPRange), netipx.IPRange.Prefixes)},
		{
			"PrefixOfAddr", "netip", each(d.addrs, cidr.PrefixOfAddr),
			each(d.addrs, func(a netip.Addr) netip.Prefix { return netip.PrefixFrom(a, a.BitLen()) }),
		},
		{
			"PrefixOfIPNet", "netipx",
			each(d.ipNets, func(n *net.IPNet) netip.Prefix { return must(cidr.PrefixOfIPNet(n)) }),
			each(d.ipNets, func(n *net.IPNet) netip.Prefix { return first(netipx.FromStdIPNet(n)).Masked() }),
		},
		{
			"FamilyOf", "k8s.io/utils",
			each(d.addrs, func(a netip.Addr) bool { return cidr.FamilyOf(a) == cidr.IPv4 }),
			each(d.ipNets, func(n *net.IPNet) bool { return netutils.IPFamilyOf(n.IP) == netutils.IPv4 }),
		},
		{
			"NewDualStack", "k8s.io/utils",
			each(lists, func(list []netip.Prefix) bool { return !must(cidr.NewDualStack(list...)).IsZero() }),
			each(netLists, func(list []*net.IPNet) bool { return must(netutils.IsDualStackCIDRs(list)) }),
		},
		{
			"DualStackOfAddrs", "k8s.io/utils",
			each(addrLists, func(list []netip.Addr) bool { return !must(cidr.DualStackOfAddrs(list...)).IsZero() }),
			each(ipLists, func(list []net.IP) bool { return must(netutils.IsDualStackIPs(list)) }),
		},
		{"DualStack.Prefixes", "slices.Clone", each(d.pairs, cidr.DualStack.Prefixes), each(lists, slices.Clone)},
		{
			"DualStack.Ranges", "netipx", each(d.pairs, cidr.DualStack.Ranges),
			each(lists, func(list []netip.Prefix) []netipx.IPRange { return convert(list, netipx.RangeOfPrefix) }),
		},
		{
			"DualStack.Get", "slices.IndexFunc",
			each(d.pairs, func(d cidr.DualStack) netip.Prefix { return first(d.Get(cidr.IPv4)) }),
			each(lists, func(list []netip.Prefix) netip.Prefix {
				return list[slices.IndexFunc(list, func(p netip.Prefix) bool { return p.Addr().Is4() })]
			}),
		},
	}
}

func (d values) accessorTwins() []twin {
	lists := convert(d.pairs, cidr.DualStack.Prefixes)
	someRange, someIPRange, somePair, someList := d.ranges[0], d.ipRanges[0], d.pairs[0], lists[0]
	return []twin{
		{"Range.From", "netipx", each(d.ranges, cidr.Range.From), each(d.ipRanges, netipx.IPRange.From)},
		{"Range.To", "netipx", each(d.ranges, cidr.Range.To), each(d.ipRanges, netipx.IPRange.To)},
		{"Range.IsValid", "netipx", each(d.ranges, cidr.Range.IsValid), each(d.ipRanges, netipx.IPRange.IsValid)},
		{"Range.IsZero", "netipx", each(d.ranges, cidr.Range.IsZero), each(d.ipRanges, netipx.IPRange.IsZero)},
		{
			"Range.Equal", "netipx",
			each(d.ranges, func(r cidr.Range) bool { return r.Equal(someRange) }),
			each(d.ipRanges, func(r netipx.IPRange) bool { return r == someIPRange }),
		},
		{
			"Range.Family", "netipx",
			each(d.ranges, func(r cidr.Range) bool { return r.Family() == cidr.IPv4 }),
			each(d.ipRanges, func(r netipx.IPRange) bool { return r.From().Is4() }),
		},
		{
			"Range.IPRange", "netipx", each(d.ranges, cidr.Range.IPRange),
			each(d.ipRanges, func(r netipx.IPRange) netipx.IPRange { return netipx.IPRangeFrom(r.From(), r.To()) }),
		},
		{"DualStack.Primary", "a slice", each(d.pairs, cidr.DualStack.Primary), each(lists, func(list []netip.Prefix) netip.Prefix { return list[0] })},
		{"DualStack.IsZero", "a slice", each(d.pairs, cidr.DualStack.IsZero), each(lists, func(list []netip.Prefix) bool { return len(list) == 0 })},
		{
			"DualStack.Equal", "slices.Equal",
			each(d.pairs, func(d cidr.DualStack) bool { return d.Equal(somePair) }),
			each(lists, func(list []netip.Prefix) bool { return slices.Equal(list, someList) }),
		},
	}
}
