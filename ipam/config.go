package ipam

import "example.com/cidrplan/cidr"

// Config says what an [Allocator] may hand out. The zero value is valid and
// has no pools. The allocator keeps its own copy. Its JSON is a stable format,
// in which an unknown or repeated key is an error. YAML has the same keys.
type Config struct {
	// Pools are tried in this order. They may overlap.
	Pools []Pool `json:"pools" yaml:"pools"`
	// Reserved is never handed out: service ranges, VIPs, node addresses.
	// The range ::ffff:0:0/96 is never handed out either, since most programs would
	// read it as IPv4.
	Reserved []cidr.Range `json:"reserved,omitempty" yaml:"reserved,omitempty"`
}

// Pool is a named set of ranges, divided into blocks of one size per IP family.
// Only Name and Ranges are required.
type Pool struct {
	// Name is unique in a Config.
	Name string `json:"name" yaml:"name"`
	// Ranges are where blocks come from, and a block lies within one of them.
	// NextFit and Lowest use them in this order. The first one's family is
	// primary. With ranges of both families, an owner gets a block of each.
	Ranges []cidr.Range `json:"ranges" yaml:"ranges"`
	// IPv4Bits is the prefix length of an IPv4 block. 0 means 24, and 32 gives
	// single addresses.
	IPv4Bits int `json:"ipv4Bits,omitempty" yaml:"ipv4Bits,omitempty"`
	// IPv6Bits is the prefix length of an IPv6 block. 0 means 64, and 128
	// gives single addresses. If both lengths are 0 and SkipEnds or
	// SkipZeroAnd255 is set, they are 32 and 128.
	IPv6Bits int `json:"ipv6Bits,omitempty" yaml:"ipv6Bits,omitempty"`
	// Draining makes the pool keep its holders but take no new ones.
	Draining bool `json:"draining,omitempty" yaml:"draining,omitempty"`
	// Manual makes the pool serve only requests that name it.
	Manual bool `json:"manual,omitempty" yaml:"manual,omitempty"`
	// Order says which free block is handed out next.
	Order Order `json:"order,omitempty" yaml:"order,omitempty"`
	// SkipEnds skips the first and last address of each range that is exactly
	// a CIDR of four or more addresses. Other ranges, such as
	// 10.0.0.0-10.0.0.9, keep both ends; use Exclude for those. It applies to
	// single-address blocks only.
	SkipEnds bool `json:"skipEnds,omitempty" yaml:"skipEnds,omitempty"`
	// SkipZeroAnd255 skips IPv4 addresses that end in .0 or .255. It
	// applies to single-address blocks only.
	SkipZeroAnd255 bool `json:"skipZeroAnd255,omitempty" yaml:"skipZeroAnd255,omitempty"`
	// Exclude lists addresses that this pool never gives, such as a gateway, not
	// even to [Allocator.Claim]. Its [Usage] leaves out every block that overlaps
	// them. Unlike with Config.Reserved, their holders stay [Active], and another
	// pool may hand them out: add a Manual one for addresses that are given only
	// on request. SkipEnds is not affected.
	Exclude []cidr.Range `json:"exclude,omitempty" yaml:"exclude,omitempty"`
}
