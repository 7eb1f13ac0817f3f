package cidr

import (
	"slices"

	"example.com/cidrplan/internal/ipnum"
)

// Merge returns the addresses of the ranges as the fewest ranges, sorted:
// those that overlap or touch are joined. Invalid ranges are skipped. The
// result is never nil.
func Merge(ranges ...Range) []Range { return Subtract(ranges, nil) }

// Subtract returns the addresses that are in from but not in remove, in the
// form that [Merge] gives.
func Subtract(from, remove []Range) []Range {
	families := [...]ipnum.Family{ipnum.V4, ipnum.V6}
	var left [len(families)][]ipnum.Interval
	for i, f := range families {
		if left[i] = merged(from, f); len(left[i]) > 0 {
			left[i] = without(left[i], merged(remove, f))
		}
	}
	rest := make([]Range, 0, len(left[0])+len(left[1]))
	for i, f := range families {
		for j := range left[i] {
			rest = append(rest, Range{})
			rest[len(rest)-1].setBounds(left[i][j], f)
		}
	}
	return rest
}

// merged returns the addresses of family f in ranges, sorted and apart.
func merged(ranges []Range, f ipnum.Family) []ipnum.Interval {
	var sorted []ipnum.Interval
	for i := range ranges {
		if b, family := ranges[i].bounds(); family == f {
			if sorted == nil {
				sorted = make([]ipnum.Interval, 0, len(ranges)-i)
			}
			sorted = append(sorted, b)
		}
	}
	slices.SortFunc(sorted, func(a, b ipnum.Interval) int { return a.From.Compare(b.From) })
	apart := sorted[:min(1, len(sorted))]
	for _, next := range sorted {
		if last := &apart[len(apart)-1]; last.To.Less(next.From) && last.To.Next() != next.From {
			apart = append(apart, next)
		} else if last.To.Less(next.To) {
			last.To = next.To
		}
	}
	return apart
}

// without returns what is left of from around the holes. Both are sorted and apart.
func without(from, holes []ipnum.Interval) []ipnum.Interval {
	if len(holes) == 0 {
		return from
	}
	left := make([]ipnum.Interval, 0, len(from)+len(holes))
next:
	for _, b := range from {
		for ; len(holes) > 0 && !b.To.Less(holes[0].From); holes = holes[1:] {
			hole := holes[0]
			if b.From.Less(hole.From) {
				left = append(left, ipnum.Interval{From: b.From, To: hole.From.Prev()})
			}
			if !hole.To.Less(b.To) {
				continue next // the hole may reach into the next interval too
			}
			if !hole.To.Less(b.From) {
				b.From = hole.To.Next()
			}
		}
		left = append(left, b)
	}
	return left
}
