package ipam

import (
	"slices"

	"example.com/cidrplan/cidr"
)

// Config says what an [Allocator] may hand out. The zero value is valid and
// has no pools. The allocator keeps its own copy. Its JSON is a stable format.
type Config struct {
	// Pools are tried in this order. They may overlap.
	Pools []Pool `json:"pools"`
	// Reserved is never handed out: service ranges, VIPs, node addresses.
	// The range ::ffff:0:0/96 is never handed out either, since most programs would
	// read it as IPv4.
	Reserved []cidr.Range `json:"reserved,omitempty"`
}

// Pool is a named set of ranges, divided into blocks of one size per IP family.
// Only Name and Ranges are required.
type Pool struct {
	// Name is unique in a Config.
	Name string `json:"name"`
	// Ranges are used in this order, and a block lies within one of them.
	// The first one's family is primary. With ranges of both families, an
	// owner gets a block of each.
	Ranges []cidr.Range `json:"ranges"`
	// IPv4Bits is the prefix length of an IPv4 block. 0 means 24, and 32 gives
	// single addresses.
	IPv4Bits int `json:"ipv4Bits,omitempty"`
	// IPv6Bits is the prefix length of an IPv6 block. 0 means 64, and 128
	// gives single addresses.
	IPv6Bits int `json:"ipv6Bits,omitempty"`
	// Draining makes the pool keep its holders but take no new ones.
	Draining bool `json:"draining,omitempty"`
	// Manual makes the pool serve only requests that name it.
	Manual bool `json:"manual,omitempty"`
	// Order says which free block is handed out next. Use [Lowest] if
	// requests ask for different sizes.
	Order Order `json:"order,omitempty"`
	// SkipEnds skips the first and last address of each range that is exactly
	// a CIDR of four or more addresses. Other ranges, such as
	// 10.0.0.0-10.0.0.9, keep both ends; use Exclude for those. It applies to
	// single-address blocks only.
	SkipEnds bool `json:"skipEnds,omitempty"`
	// SkipZeroAnd255 skips IPv4 addresses that end in .0 or .255. It
	// applies to single-address blocks only.
	SkipZeroAnd255 bool `json:"skipZeroAnd255,omitempty"`
	// Exclude lists addresses that this pool never picks, such as a gateway.
	// Its [Usage] leaves out every block that overlaps them. Unlike with
	// Config.Reserved, another pool may hand them out, [Allocator.Claim] may
	// take them, and their holders stay [Active]. SkipEnds is not affected.
	Exclude []cidr.Range `json:"exclude,omitempty"`
}

func (c Config) clone() Config {
	c.Pools = slices.Clone(c.Pools)
	for i := range c.Pools {
		c.Pools[i].Ranges = slices.Clone(c.Pools[i].Ranges)
		c.Pools[i].Exclude = slices.Clone(c.Pools[i].Exclude)
	}
	c.Reserved = slices.Clone(c.Reserved)
	return c
}

// Order says which of a pool's free blocks is handed out next. The zero value
// is NextFit. As text it is "nextFit", "lowest" or "highest".
type Order uint8

const (
	// NextFit continues after the last block granted and wraps around, as
	// Kubernetes does. That delays the reuse of a released block. With mixed
	// block sizes it scatters small blocks over the whole pool, until large
	// requests fail although most addresses are free.
	NextFit Order = iota
	// Lowest takes the first free block. It keeps large blocks free, and so
	// suits mixed block sizes.
	Lowest
	// Highest takes the last free block, from the top of the last range.
	Highest
)

var orderNames = enum[Order]{typeName: "Order", field: "order", names: []string{"nextFit", "lowest", "highest"}}

// String returns the text of o.
func (o Order) String() string { return orderNames.string(o) }

// MarshalText returns the text of o.
func (o Order) MarshalText() ([]byte, error) { return orderNames.marshal(o) }

// UnmarshalText parses an order, ignoring case. Empty text gives NextFit.
func (o *Order) UnmarshalText(text []byte) error { return orderNames.unmarshal(o, text) }
