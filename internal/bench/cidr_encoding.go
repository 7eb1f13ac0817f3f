package main

import (
	"database/sql/driver"
	"encoding/json"
	"net/netip"
	"strings"

	"go4.org/netipx"
	netutils "k8s.io/utils/net"

	"example.com/cidrplan/cidr"
)

// encodingTwins times the methods that encoders and database/sql call. netip's types
// lack most of them, so a twin is what a program would write around its text methods.
func (d values) encodingTwins() []twin {
	blocks, lists := convert(d.prefixes, cidr.RangeOfPrefix), convert(d.pairs, cidr.DualStack.Prefixes)
	texts, pairTexts := convert(d.prefixes, netip.Prefix.String), convert(d.pairs, cidr.DualStack.String)
	columns, pairColumns := convert(texts, toColumn), convert(pairTexts, toColumn)
	documents, pairDocuments := convert(texts, quoted), convert(pairTexts, quoted)
	pairBytes := convert(pairTexts, func(s string) []byte { return []byte(s) })
	buffer := make([]byte, 0, 100)
	return []twin{
		{
			"Range.MarshalJSON", "netip",
			each(blocks, func(r cidr.Range) []byte { return must(r.MarshalJSON()) }),
			each(d.prefixes, func(p netip.Prefix) []byte { return append(p.AppendTo(append(make([]byte, 0, 48), '"')), '"') }),
		},
		{
			"Range.UnmarshalJSON", "netip",
			each(documents, func(data []byte) (r cidr.Range) { check(r.UnmarshalJSON(data)); return r }),
			each(documents, func(data []byte) (p netip.Prefix) { check(json.Unmarshal(data, &p)); return p }),
		},
		{
			"Range.UnmarshalYAML", "netip",
			each(convert(texts, yamlScalar), func(unmarshal func(any) error) (r cidr.Range) { check(r.UnmarshalYAML(unmarshal)); return r }),
			each(convert(texts, yamlScalar), func(unmarshal func(any) error) netip.Prefix { return must(netip.ParsePrefix(readScalar(unmarshal))) }),
		},
		{
			"Range.Value", "netip",
			each(blocks, func(r cidr.Range) driver.Value { return must(r.Value()) }),
			each(d.prefixes, func(p netip.Prefix) driver.Value { return p.String() }),
		},
		{
			"Range.Scan", "netipx",
			each(columns, func(column any) (r cidr.Range) { check(r.Scan(column)); return r }),
			each(columns, func(column any) netipx.IPRange { return netipx.RangeOfPrefix(must(netip.ParsePrefix(column.(string)))) }),
		},
		{
			"DualStack.AppendText", "netip",
			each(d.pairs, func(d cidr.DualStack) int { return len(must(d.AppendText(buffer))) }),
			each(lists, func(list []netip.Prefix) int { return len(appendPair(buffer, list)) }),
		},
		{
			"DualStack.UnmarshalText", "netip",
			each(pairBytes, func(text []byte) (d cidr.DualStack) { check(d.UnmarshalText(text)); return d }),
			each(pairBytes, func(text []byte) [2]netip.Prefix { return parsePair(string(text)) }),
		},
		{
			"DualStack.MarshalJSON", "netip",
			each(d.pairs, func(d cidr.DualStack) []byte { return must(d.MarshalJSON()) }),
			each(lists, func(list []netip.Prefix) []byte {
				return append(appendPair(append(make([]byte, 0, 48), '"'), list), '"')
			}),
		},
		{
			"DualStack.UnmarshalJSON", "netip",
			each(pairDocuments, func(data []byte) (d cidr.DualStack) { check(d.UnmarshalJSON(data)); return d }),
			each(pairDocuments, func(data []byte) [2]netip.Prefix {
				var s string
				check(json.Unmarshal(data, &s))
				return parsePair(s)
			}),
		},
		{
			"DualStack.UnmarshalYAML", "netip",
			each(convert(pairTexts, yamlScalar), func(unmarshal func(any) error) (d cidr.DualStack) { check(d.UnmarshalYAML(unmarshal)); return d }),
			each(convert(pairTexts, yamlScalar), func(unmarshal func(any) error) [2]netip.Prefix { return parsePair(readScalar(unmarshal)) }),
		},
		{
			"DualStack.Value", "netip",
			each(d.pairs, func(d cidr.DualStack) driver.Value { return must(d.Value()) }),
			each(lists, func(list []netip.Prefix) driver.Value { return string(appendPair(make([]byte, 0, 100), list)) }),
		},
		{
			"DualStack.Scan", "netip",
			each(pairColumns, func(column any) (d cidr.DualStack) { check(d.Scan(column)); return d }),
			each(pairColumns, func(column any) [2]netip.Prefix { return parsePair(column.(string)) }),
		},
	}
}

// familyTwins compares Family with the string type that Kubernetes has for it.
func (d values) familyTwins() []twin {
	families := convert(d.addrs, cidr.FamilyOf)
	names := convert(families, cidr.Family.String)
	texts, documents := convert(names, func(s string) []byte { return []byte(s) }), convert(names, quoted)
	theirs := convert(d.addrs, func(a netip.Addr) netutils.IPFamily { return netutils.IPFamilyOf(a.AsSlice()) })
	name := func(f netutils.IPFamily) string {
		if f == netutils.IPv4 {
			return "IPv4"
		}
		return "IPv6"
	}
	return []twin{
		{"Family.BitLen", "netip", each(families, cidr.Family.BitLen), each(d.addrs, netip.Addr.BitLen)},
		{"Family.String", "k8s.io/utils", each(families, cidr.Family.String), each(theirs, name)},
		{
			"Family.MarshalText", "a string",
			each(families, func(f cidr.Family) []byte { return must(f.MarshalText()) }),
			each(names, func(s string) []byte { return []byte(s) }),
		},
		{
			"Family.UnmarshalText", "a string",
			each(texts, func(text []byte) (f cidr.Family) { check(f.UnmarshalText(text)); return f }),
			each(texts, func(text []byte) string { return string(text) }),
		},
		{
			"Family.MarshalJSON", "a string",
			each(families, func(f cidr.Family) []byte { return must(f.MarshalJSON()) }),
			each(names, func(s string) []byte { return must(json.Marshal(s)) }),
		},
		{
			"Family.UnmarshalJSON", "a string",
			each(documents, func(data []byte) (f cidr.Family) { check(f.UnmarshalJSON(data)); return f }),
			each(documents, func(data []byte) (s string) { check(json.Unmarshal(data, &s)); return s }),
		},
	}
}

func toColumn(s string) any { return s }

func quoted(s string) []byte { return must(json.Marshal(s)) }

// yamlScalar returns what a YAML decoder passes to UnmarshalYAML for the string s.
func yamlScalar(s string) func(any) error {
	return func(into any) error {
		*into.(*string) = s
		return nil
	}
}

func readScalar(unmarshal func(any) error) (s string) {
	check(unmarshal(&s))
	return s
}

func appendPair(text []byte, list []netip.Prefix) []byte {
	return list[1].AppendTo(append(list[0].AppendTo(text), ','))
}

func parsePair(s string) [2]netip.Prefix {
	primary, second, _ := strings.Cut(s, ",")
	return [2]netip.Prefix{must(netip.ParsePrefix(primary)), must(netip.ParsePrefix(second))}
}
