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

// In returns b as a Span of family f.
func (b Interval) In(f Family) Span { return Span{b, f} }
