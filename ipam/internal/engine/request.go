package engine

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// usesDefaults reports whether r leaves the choice of blocks entirely to the pool.
func (r *Request) usesDefaults() bool {
	return r.Families == nil && r.Within == nil && r.IPv4Bits|r.IPv6Bits == 0
}

// Validate fails with ErrInvalid if r is malformed.
func (r *Request) Validate() *Error {
	if r.Owner != "" && r.usesDefaults() {
		return nil
	}
	return r.validateFields()
}

func (r *Request) validateFields() *Error {
	if r.Owner == "" {
		return ErrorNoOwner()
	}
	for i, f := range r.Families {
		if f.BitLen() == 0 || slices.Contains(r.Families[:i], f) {
			return Invalidf("families", "cannot be %v; give IPv4, IPv6 or both, each once", r.Families)
		}
	}
	if err := validateRanges("within", r.Within); err != nil {
		return err
	}
	return validateBits(r.IPv4Bits, r.IPv6Bits)
}

// ValidateClaim fails with ErrInvalid if r is malformed, or contradicts cidrs.
func (r *Request) ValidateClaim(cidrs ipnum.Pair) *Error {
	if err := r.Validate(); err != nil {
		return err
	}
	if cidrs.IsZero() {
		return Invalidf("cidrs", "is empty; name the blocks for %q, or call Allocate", r.Owner)
	}
	if f := r.familyMismatch(cidrs); f != 0 && len(r.Families) > 0 {
		return Invalidf("families", "is %v but the claim is for %v; name a block of each family, or leave it nil",
			r.Families, cidr.DualStack(cidrs)).inFamily(f)
	}
	return nil
}

// familyMismatch returns a family that only one of Families and cidrs has, or 0.
func (r *Request) familyMismatch(cidrs ipnum.Pair) cidr.Family {
	for _, f := range [...]cidr.Family{cidr.IPv4, cidr.IPv6} {
		if r.Families != nil && slices.Contains(r.Families, f) != cidrs.Has(ipnum.Family(f)) {
			return f
		}
	}
	return 0
}

// emptyList names a list of r that is empty but not nil, and so allows nothing.
func (r *Request) emptyList() string {
	switch {
	case r.Pools != nil && len(r.Pools) == 0:
		return "pools"
	case r.Families != nil && len(r.Families) == 0:
		return "families"
	case r.Within != nil && len(r.Within) == 0:
		return "within"
	}
	return ""
}

// allows reports whether Within lets the request have b.
func (r *Request) allows(b ipnum.Block) bool {
	return r.Within == nil || slices.ContainsFunc(r.Within, func(w cidr.Range) bool { return w.Covers(cidr.Range(b.Span())) })
}

func (r *Request) allowsAll(cidrs ipnum.Pair) bool {
	return r.Within == nil || r.allows(cidrs.First()) && (!cidrs.Second().IsValid() || r.allows(cidrs.Second()))
}

// setsLength reports whether r gives its own prefix length for family f.
func (r *Request) setsLength(f ipnum.Family) bool {
	return f == ipnum.V4 && r.IPv4Bits != 0 || f == ipnum.V6 && r.IPv6Bits != 0
}

// blockOrder returns the order of the blocks of family f that these lengths
// ask for, or fallback if that family's is 0.
func blockOrder(f ipnum.Family, ipv4Bits, ipv6Bits int, fallback uint8) uint8 {
	if bits := [2]int{ipv4Bits, ipv6Bits}[f.Index()]; bits != 0 {
		return uint8(int(f.Width()) - bits)
	}
	return fallback
}
