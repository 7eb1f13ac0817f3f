package ipnum

import "cmp"

// Span is an inclusive range of addresses of one family: the representation of
// cidr.Range. The zero value is the only invalid Span, and overlaps nothing.
type Span struct {
	interval
	family
}

// These are read-only fields: see the package's documentation.
type (
	interval struct{ V Interval }
	family   struct{ V Family }
)

// NewSpan returns the addresses from from to to, or the zero Span if they are
// reversed or f is zero.
func NewSpan(f Family, from, to Uint128) Span {
	if f == 0 || to.Less(from) {
		return Span{}
	}
	return Interval{from, to}.In(f)
}

// IsValid reports whether s holds any address.
func (s Span) IsValid() bool { return s.family.V != 0 }

// Family returns the family of s.
func (s Span) Family() Family { return s.family.V }

// Interval returns s without its family.
func (s Span) Interval() Interval { return s.interval.V }

// From returns the first address of s.
func (s Span) From() Uint128 { return s.interval.V.From }

// To returns the last address of s.
func (s Span) To() Uint128 { return s.interval.V.To }

// Compare orders spans by family, then by first address, then the larger first.
func (s Span) Compare(o Span) int {
	if s.family.V != o.family.V {
		return cmp.Compare(s.family.V, o.family.V)
	}
	return s.interval.V.Compare(o.interval.V)
}

// Covers reports whether o is valid and lies entirely in s.
func (s Span) Covers(o Span) bool {
	return s.family.V == o.family.V && s.family.V != 0 && s.interval.V.Covers(o.interval.V)
}

// Overlaps reports whether s and o share an address.
func (s Span) Overlaps(o Span) bool {
	return s.family.V == o.family.V && s.family.V != 0 && s.interval.V.Overlaps(o.interval.V)
}

// Intersect returns the addresses that s and o share, or the zero Span.
func (s Span) Intersect(o Span) Span {
	if !s.Overlaps(o) {
		return Span{}
	}
	return s.interval.V.Intersect(o.interval.V).In(s.family.V)
}

// Hull returns the smallest block that covers s.
func (s Span) Hull() Block {
	order := s.interval.V.From.Xor(s.interval.V.To).Len()
	return Block{s.interval.V.From.Floor(order), uint8(order), s.family.V}
}

// Block returns s as a block, if it is exactly one.
func (s Span) Block() (Block, bool) {
	b := s.interval.V.Block(s.family.V)
	return b, b.IsValid()
}

// Align returns the part of s that whole blocks of this order fill, or the
// zero Span if s holds no such block.
func (s Span) Align(order uint) Span {
	host := Ones(order)
	from := s.interval.V.From.Add(host).AndNot(host)
	if from.Less(s.interval.V.From) || s.interval.V.To.Less(from.Or(host)) {
		return Span{}
	}
	return NewSpan(s.family.V, from, s.interval.V.To.Sub(host).Or(host))
}

// LargestOrder returns the order of the largest block in s, which must be valid.
func (s Span) LargestOrder() uint {
	order := s.interval.V.To.Sub(s.interval.V.From).Len()
	for !s.Align(order).IsValid() { // at most twice
		order--
	}
	return order
}

// After returns the part of s above n, an address no lower than its first, or
// the zero Span if there is none.
func (s Span) After(n Uint128) Span {
	if !n.Less(s.interval.V.To) {
		return Span{}
	}
	return Interval{n.Next(), s.interval.V.To}.In(s.family.V)
}

// Before returns the part of s below n, an address no higher than its last, or
// the zero Span if there is none.
func (s Span) Before(n Uint128) Span {
	if !s.interval.V.From.Less(n) {
		return Span{}
	}
	return Interval{s.interval.V.From, n.Prev()}.In(s.family.V)
}

// Blocks yields the fewest blocks that make up s, in order.
func (s Span) Blocks(yield func(Block) bool) {
	for rest, f := s.Bounds(); f != 0; {
		aligned := rest.From.Prev().AndNot(rest.From).Len()
		fits := rest.To.Sub(rest.From).Next().Len() - 1 // a size of 2^128 wraps to 0, and this to the highest uint
		b := Block{rest.From, uint8(min(aligned, fits)), f}
		if !yield(b) || b.Last() == rest.To {
			return
		}
		rest.From = b.Last().Next()
	}
}
