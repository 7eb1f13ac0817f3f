// Package cidr parses, compares and divides IP prefixes, address ranges and
// dual-stack pairs.
//
//	services, err := cidr.ParseDualStack("10.96.0.0/12,fd00:10:96::/112")
//	if err != nil {
//		return err // says what is wrong, and what was likely meant
//	}
//	dns, err := cidr.Host(services.Primary(), 10) // 10.96.0.10
//
// # Two kinds of parser
//
// The plain parsers are for configuration. They trim white space and take hex
// digits in either case, but reject anything ambiguous: host bits,
// leading zeros, IPv4-mapped IPv6 and zones.
//
// The lenient parsers are for stored Kubernetes objects, in which the API
// server accepts all of those except zones. They read them as Kubernetes does:
// zeros are decimal, host bits are masked, and a mapped address is IPv4.
//
// # Values from net/netip
//
// A [netip.Prefix] keeps its host bits, and ::ffff:192.0.2.0/120 does not
// overlap 192.0.2.0/24. So every function here masks, then unmaps, the values
// that it is given, and ignores their zones. An IPv6 range may pass through
// ::ffff:0:0/96, as ::/0 does, but one that starts or ends there may not
// survive a round trip through text or netip values.
//
// No function changes its arguments. All functions, and all methods except
// UnmarshalText, are safe for concurrent use.
package cidr
