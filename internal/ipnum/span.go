package ipnum

import "cmp"

// Span is an inclusive range of addresses of one family: the representation of
// cidr.Range. The zero value is the only invalid Span, and overlaps nothing.
type Span struct {
	interval Interval
	family   Family
}

// NewSpan returns the addresses from from to to, or the zero Span if they are
// reversed or f is zero.
func NewSpan(f Family, from, to Uint128) Span {
	if f == 0 || to.Less(from) {
		return Span{}
	}
	return Interval{from, to}.In(f)
}

// IsValid reports whether s holds any address.
func (s Span) IsValid() bool { return s.family != 0 }

// Family returns the family of s.
func (s Span) Family() Family { return s.family }

// Interval returns s without its family.
func (s Span) Interval() Interval { return s.interval }

// From returns the first address of s.
func (s Span) From() Uint128 { return s.interval.From }

// To returns the last address of s.
func (s Span) To() Uint128 { return s.interval.To }

// Compare orders spans by family, then by first address, then the larger first.
func (s Span) Compare(o Span) int {
	if s.family != o.family {
		return cmp.Compare(s.family, o.family)
	}
	if s.interval.From != o.interval.From {
		return s.interval.From.Compare(o.interval.From)
	}
	return o.interval.To.Compare(s.interval.To)
}

// Covers reports whether o is valid and lies entirely in s.
func (s Span) Covers(o Span) bool {
	return s.family == o.family && s.family != 0 && s.interval.Covers(o.interval)
}

// Overlaps reports whether s and o share an address.
func (s Span) Overlaps(o Span) bool {
	return s.family == o.family && s.family != 0 && s.interval.Overlaps(o.interval)
}

// Intersect returns the addresses that s and o share, or the zero Span.
func (s Span) Intersect(o Span) Span {
	if !s.Overlaps(o) {
		return Span{}
	}
	return s.interval.Intersect(o.interval).In(s.family)
}

// Hull returns the smallest block that covers s.
func (s Span) Hull() Block {
	order := s.interval.From.Xor(s.interval.To).Len()
	return Block{s.interval.From.Floor(order), uint8(order), s.family}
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
	from := s.interval.From.Add(host).AndNot(host)
	if from.Less(s.interval.From) || s.interval.To.Less(from.Or(host)) {
		return Span{}
	}
	return NewSpan(s.family, from, s.interval.To.Sub(host).Or(host))
}

// LargestOrder returns the order of the largest block in s, which must be valid.
func (s Span) LargestOrder() uint {
	order := s.interval.To.Sub(s.interval.From).Len()
	for !s.Align(order).IsValid() { // at most twice
		order--
	}
	return order
}

// After returns the part of s above n, an address no lower than its first, or
// the zero Span if there is none.
func (s Span) After(n Uint128) Span {
	if !n.Less(s.interval.To) {
		return Span{}
	}
	return Interval{n.Next(), s.interval.To}.In(s.family)
}

// Before returns the part of s below n, an address no higher than its last, or
// the zero Span if there is none.
func (s Span) Before(n Uint128) Span {
	if !s.interval.From.Less(n) {
		return Span{}
	}
	return Interval{s.interval.From, n.Prev()}.In(s.family)
}
