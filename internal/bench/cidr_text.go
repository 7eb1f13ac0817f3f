package main

import (
	"encoding/json"
	"net"
	"net/netip"
	"strings"

	"go4.org/netipx"
	netutils "k8s.io/utils/net"

	"example.com/cidrplan/cidr"
)

func (d values) parseTwins() []twin {
	prefixes, ranges := convert(d.prefixes, netip.Prefix.String), convert(d.ranges, cidr.Range.String)
	addrs, pairs := convert(d.addrs, netip.Addr.String), convert(d.pairs, cidr.DualStack.String)
	hostBits := convert(d.prefixes, func(p netip.Prefix) string { return netip.PrefixFrom(p.Addr().Next(), p.Bits()).String() })
	lists := convert(chunks(ranges, 8), func(list []string) string { return strings.Join(list, ",") })
	sloppy := func(s string) *net.IPNet {
		_, n, err := netutils.ParseCIDRSloppy(s)
		return must(n, err)
	}
	parsePrefix := func(s string) netip.Prefix { return must(netip.ParsePrefix(s)) }
	parseIPRange := func(s string) netipx.IPRange { return must(netipx.ParseIPRange(s)) }
	parseIPRanges := each(lists, func(s string) []netipx.IPRange { return convert(strings.Split(s, ","), parseIPRange) })
	parseCIDRs := each(pairs, func(s string) []*net.IPNet {
		nets := must(netutils.ParseCIDRs(strings.Split(s, ",")))
		must(netutils.IsDualStackCIDRs(nets))
		return nets
	})
	lenient := func(s string) netip.Prefix { return must(cidr.ParsePrefixLenient(s)) }
	parseRange := func(s string) cidr.Range { return must(cidr.ParseRange(s)) }
	return []twin{
		{"ParsePrefix", "netip", each(prefixes, func(s string) netip.Prefix { return must(cidr.ParsePrefix(s)) }), each(prefixes, parsePrefix)},
		{"ParsePrefixLenient", "k8s.io/utils", each(prefixes, lenient), each(prefixes, sloppy)},
		{"ParsePrefixLenient, host bits", "k8s.io/utils", each(hostBits, lenient), each(hostBits, sloppy)},
		{
			"ParseRange, a CIDR", "netipx", each(prefixes, parseRange),
			each(prefixes, func(s string) netipx.IPRange { return netipx.RangeOfPrefix(parsePrefix(s)) }),
		},
		{"ParseRange, from-to", "netipx", each(ranges, parseRange), each(ranges, parseIPRange)},
		{
			"ParseRange, an address", "netipx", each(addrs, parseRange),
			each(addrs, func(s string) netipx.IPRange { a := must(netip.ParseAddr(s)); return netipx.IPRangeFrom(a, a) }),
		},
		{"ParseRangeLenient", "netipx", each(ranges, func(s string) cidr.Range { return must(cidr.ParseRangeLenient(s)) }), each(ranges, parseIPRange)},
		{"ParseRanges of 8", "netipx", each(lists, func(s string) []cidr.Range { return must(cidr.ParseRanges(s)) }), parseIPRanges},
		{"ParseRangesLenient of 8", "netipx", each(lists, func(s string) []cidr.Range { return must(cidr.ParseRangesLenient(s)) }), parseIPRanges},
		{"ParseDualStack", "k8s.io/utils", each(pairs, func(s string) cidr.DualStack { return must(cidr.ParseDualStack(s)) }), parseCIDRs},
		{"ParseDualStackLenient", "k8s.io/utils", each(pairs, func(s string) cidr.DualStack { return must(cidr.ParseDualStackLenient(s)) }), parseCIDRs},
	}
}

func (d values) textTwins() []twin {
	blocks, lists := convert(d.prefixes, cidr.RangeOfPrefix), convert(d.pairs, cidr.DualStack.Prefixes)
	texts := convert(d.ranges, func(r cidr.Range) []byte { return must(r.MarshalText()) })
	documents := convert(chunks(d.prefixes, 8), func(list []netip.Prefix) []byte { return must(json.Marshal(list)) })
	buffer := make([]byte, 0, 100)
	return []twin{
		{"Range.String, a CIDR", "netip", each(blocks, cidr.Range.String), each(d.prefixes, netip.Prefix.String)},
		{"Range.String, from-to", "netipx", each(d.ranges, cidr.Range.String), each(d.ipRanges, netipx.IPRange.String)},
		{
			"Range.MarshalText, a CIDR", "netip",
			each(blocks, func(r cidr.Range) []byte { return must(r.MarshalText()) }),
			each(d.prefixes, func(p netip.Prefix) []byte { return must(p.MarshalText()) }),
		},
		{
			"Range.MarshalText, from-to", "netipx",
			each(d.ranges, func(r cidr.Range) []byte { return must(r.MarshalText()) }),
			each(d.ipRanges, func(r netipx.IPRange) []byte { return must(r.MarshalText()) }),
		},
		{
			"Range.AppendText", "netip",
			each(blocks, func(r cidr.Range) int { return len(must(r.AppendText(buffer))) }),
			each(d.prefixes, func(p netip.Prefix) int { return len(must(p.AppendText(buffer))) }),
		},
		{
			"Range.UnmarshalText", "netipx",
			each(texts, func(text []byte) (r cidr.Range) { check(r.UnmarshalText(text)); return r }),
			each(texts, func(text []byte) (r netipx.IPRange) { check(r.UnmarshalText(text)); return r }),
		},
		{"json.Marshal of 8 Ranges", "netip", each(chunks(blocks, 8), toJSON), each(chunks(d.prefixes, 8), toJSON)},
		{"json.Unmarshal of 8 Ranges", "netip", each(documents, fromJSON[cidr.Range]), each(documents, fromJSON[netip.Prefix])},
		{
			"DualStack.String", "netip", each(d.pairs, cidr.DualStack.String),
			each(lists, func(list []netip.Prefix) string { return list[0].String() + "," + list[1].String() }),
		},
		{
			"DualStack.Strings", "netip", each(d.pairs, cidr.DualStack.Strings),
			each(lists, func(list []netip.Prefix) []string { return []string{list[0].String(), list[1].String()} }),
		},
		{
			"DualStack.MarshalText", "netip",
			each(d.pairs, func(d cidr.DualStack) []byte { return must(d.MarshalText()) }),
			each(lists, func(list []netip.Prefix) []byte { return appendPair(make([]byte, 0, 48), list) }),
		},
	}
}

func toJSON[T any](list []T) []byte { return must(json.Marshal(list)) }

func fromJSON[T any](data []byte) (list []T) {
	check(json.Unmarshal(data, &list))
	return list
}
