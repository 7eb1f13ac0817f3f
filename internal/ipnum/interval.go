package ipnum

// Interval is an inclusive range of numbers, with From <= To: a Span without its
// family. Unlike a Span it fits in registers, so hot paths use it.
type Interval struct{ From, To Uint128 }

// Contains reports whether n lies in b.
func (b Interval) Contains(n Uint128) bool { return !n.Less(b.From) && !b.To.Less(n) }

// Covers reports whether o lies entirely in b.
func (b Interval) Covers(o Interval) bool { return !o.From.Less(b.From) && !b.To.Less(o.To) }

// Overlaps reports whether b and o share a number.
func (b Interval) Overlaps(o Interval) bool { return !o.To.Less(b.From) && !b.To.Less(o.From) }

// Intersect returns the numbers that b and o share. They must overlap.
func (b Interval) Intersect(o Interval) Interval {
	if b.From.Less(o.From) {
		b.From = o.From
	}
	if o.To.Less(b.To) {
		b.To = o.To
	}
	return b
}

// Compare orders intervals by first number, then the larger first.
func (b Interval) Compare(o Interval) int {
	if b.From != o.From {
		return b.From.Compare(o.From)
	}
	return o.To.Compare(b.To)
}

// Block returns b as a block of family f, or the zero Block if it is not exactly one.
func (b Interval) Block(f Family) Block {
	host := b.From.Xor(b.To)
	if f == 0 || !host.And(host.Next().Or(b.From)).IsZero() {
		return Block{}
	}
	return Block{b.From, uint8(host.Len()), f}
}

// In returns b as a Span of family f.
func (b Interval) In(f Family) Span { return Span{interval{b}, family{f}} }
