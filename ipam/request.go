package ipam

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Request asks for blocks. Only Owner is required: with that alone, the first
// pool with room gives a block of each of its IP families.
type Request struct {
	// Owner is the key of the holder. It must be stable and never reused: a
	// UID, not a name. To be stored as JSON it must be valid UTF-8. An owner
	// holds one block per IP family and cannot add to it. For more blocks, or
	// for a second family later, use [example.com/cidrplan/ipam/assign].
	Owner string
	// Pools, if not empty, are the only pools to try, in this order. Unknown
	// names are skipped. Empty means any pool that is not manual, so if you
	// match pools by labels, handle the case of no match before you ask.
	Pools []string
	// Families, if not empty, are exactly the families to grant, in this
	// order. A pool that lacks one is not eligible.
	Families []cidr.Family
	// IPv4Bits and IPv6Bits, if not 0, replace the pool's prefix lengths.
	IPv4Bits, IPv6Bits int
	// Within restricts each family for which it has a range: the block must lie
	// in one of those ranges, such as a node's own /64, as well as in a pool.
	// The other family is granted as usual, unless Families leaves it out.
	Within []cidr.Range
}

// usesDefaults reports whether r leaves the choice of blocks entirely to the pool.
func (r *Request) usesDefaults() bool {
	return len(r.Families)|len(r.Within)|r.IPv4Bits|r.IPv6Bits == 0
}

func (r *Request) validate() *Error {
	if r.Owner == "" {
		return errNoOwner()
	}
	if r.usesDefaults() {
		return nil
	}
	for i, f := range r.Families {
		if f.BitLen() == 0 || slices.Contains(r.Families[:i], f) {
			return invalidf("families", "cannot be %v; give IPv4, IPv6 or both, each once", r.Families)
		}
	}
	if err := validateRanges("within", r.Within); err != nil {
		return err
	}
	return validateBits(r.IPv4Bits, r.IPv6Bits)
}

// restricts reports whether Within has a range of family f.
func (r *Request) restricts(f ipnum.Family) bool {
	return slices.ContainsFunc(r.Within, func(w cidr.Range) bool { return w.Family() == cidr.Family(f) })
}

// allows reports whether Within lets the request have b.
func (r *Request) allows(b ipnum.Block) bool {
	return !r.restricts(b.Family) || slices.ContainsFunc(r.Within, func(w cidr.Range) bool { return w.Covers(cidr.Range(b.Span())) })
}

// blockOrder returns the order of the blocks of family f that these lengths
// ask for, or fallback if that family's is 0.
func blockOrder(f ipnum.Family, ipv4Bits, ipv6Bits int, fallback uint8) uint8 {
	if bits := [2]int{ipv4Bits, ipv6Bits}[f.Index()]; bits != 0 {
		return uint8(int(f.Width()) - bits)
	}
	return fallback
}
