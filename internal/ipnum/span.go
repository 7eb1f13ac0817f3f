package ipnum

import "cmp"

// Span is an inclusive range of addresses of one family: the form behind
// cidr.Range. The zero value is the only invalid Span, and overlaps nothing.
type Span struct {
	from, to Uint128 // from <= to
	family   Family
}

// NewSpan returns the addresses from from to to, or the zero Span if they are
// reversed or f is no family.
func NewSpan(f Family, from, to Uint128) Span {
	if f == 0 || to.Less(from) {
		return Span{}
	}
	return Span{from, to, f}
}

// IsValid reports whether s holds any address.
func (s Span) IsValid() bool { return s.family != 0 }

// Family returns the family of s.
func (s Span) Family() Family { return s.family }

// From returns the first address of s.
func (s Span) From() Uint128 { return s.from }

// To returns the last address of s.
func (s Span) To() Uint128 { return s.to }

// Compare orders spans by family, then by first address, then the larger first.
func (s Span) Compare(o Span) int {
	if s.family != o.family {
		return cmp.Compare(s.family, o.family)
	}
	if s.from != o.from {
		return s.from.Compare(o.from)
	}
	return o.to.Compare(s.to)
}

// Contains reports whether n, an address of the family of s, lies in s.
func (s Span) Contains(n Uint128) bool { return !n.Less(s.from) && !s.to.Less(n) }

// Covers reports whether o is valid and lies wholly in s.
func (s Span) Covers(o Span) bool {
	return s.family == o.family && s.family != 0 && !o.from.Less(s.from) && !s.to.Less(o.to)
}

// Overlaps reports whether s and o share an address.
func (s Span) Overlaps(o Span) bool {
	return s.family == o.family && s.family != 0 && !o.to.Less(s.from) && !s.to.Less(o.from)
}

// Intersect returns the addresses that s and o share, or the zero Span.
func (s Span) Intersect(o Span) Span {
	if !s.Overlaps(o) {
		return Span{}
	}
	if s.from.Less(o.from) {
		s.from = o.from
	}
	if o.to.Less(s.to) {
		s.to = o.to
	}
	return s
}

// Hull returns the smallest block that covers s.
func (s Span) Hull() Block {
	order := s.from.Xor(s.to).Len()
	return Block{s.from.Floor(order), uint8(order), s.family}
}

// Block returns s as a block, if it is exactly one.
func (s Span) Block() (Block, bool) {
	if hull := s.Hull(); s.IsValid() && hull.Span() == s {
		return hull, true
	}
	return Block{}, false
}

// Align returns the part of s that whole blocks of this order fill, or the
// zero Span if s holds no such block.
func (s Span) Align(order uint) Span {
	host := Ones(order)
	from := s.from.Add(host).AndNot(host)
	if from.Less(s.from) || s.to.Less(from.Or(host)) {
		return Span{}
	}
	return NewSpan(s.family, from, s.to.Sub(host).Or(host))
}

// After returns the part of s above n, an address no lower than its first, or
// the zero Span if there is none.
func (s Span) After(n Uint128) Span {
	if !n.Less(s.to) {
		return Span{}
	}
	return Span{n.Next(), s.to, s.family}
}

// Before returns the part of s below n, an address no higher than its last, or
// the zero Span if there is none.
func (s Span) Before(n Uint128) Span {
	if !s.from.Less(n) {
		return Span{}
	}
	return Span{s.from, n.Prev(), s.family}
}
