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
// Every function here unmaps and masks the values that it is given, and
// ignores their zones. An address that came from a net.IP is often IPv4-mapped,
// so ::ffff:192.0.2.0/24 and ::ffff:192.0.2.0/120 are both 192.0.2.0/24. A
// mapped address with a length from 33 to 95 is invalid.
//
// An IPv6 range may pass through ::ffff:0:0/96, as ::/0 does, but one that
// starts or ends there may not survive a round trip through text or netip values.
//
// # Lists of ranges
//
// A []Range that this package returns without an error is never nil. Where a
// list restricts a choice, nil means anywhere and an empty list means nowhere,
// so space that has run out stays a restriction.
//
// # In your own types
//
// A [Range], [DualStack] or [Family] is a string in JSON, in YAML and in a
// Kubernetes custom resource, where controller-gen, the unstructured converter
// and Semantic.DeepEqual need no setup. That converter writes a Family field as 4
// or 6, so its schema allows those too. Range and DualStack also work with
// database/sql. To leave out an empty one, tag it omitzero for JSON and
// omitempty for yaml.v3.
//
// No function changes its arguments. All functions, and all methods except Scan
// and those that unmarshal, are safe for concurrent use.
package cidr
