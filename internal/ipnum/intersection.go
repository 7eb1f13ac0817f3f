package ipnum

// Intersection returns the numbers that b and o share. They must overlap.
func (b Interval) Intersection(o Interval) Interval {
	if b.From.Less(o.From) {
		b.From = o.From
	}
	if o.To.Less(b.To) {
		b.To = o.To
	}
	return b
}
