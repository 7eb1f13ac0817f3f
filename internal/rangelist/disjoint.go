package rangelist

import (
	"slices"
	"sort"

	"example.com/cidrplan/internal/ipnum"
)

// byAddress is the ranges of a List in address order, if none overlap. Then a
// query for one block needs one binary search, not several on each level.
type byAddress []positionedRange

type positionedRange struct {
	ipnum.Interval
	position int
}

// sortIfDisjoint returns nil if two of the ranges overlap.
func sortIfDisjoint(ranges []ipnum.Interval) byAddress {
	sorted := make(byAddress, len(ranges))
	for i, r := range ranges {
		sorted[i] = positionedRange{r, i}
	}
	slices.SortFunc(sorted, func(a, b positionedRange) int { return a.From.Compare(b.From) })
	for i := 1; i < len(sorted); i++ {
		if sorted[i-1].Overlaps(sorted[i].Interval) {
			return nil
		}
	}
	return sorted
}

// narrow returns the part of the positions [from, to) in which q may select a
// range. That is at most one position, unless q's addresses match several ranges.
func (s byAddress) narrow(from, to int, q *Query) (int, int) {
	i := sort.Search(len(s), func(i int) bool { return !s[i].To.Less(q.minTo) })
	switch {
	case i == len(s):
		return to, to
	case i+1 < len(s) && !q.maxFrom.Less(s[i+1].From):
		return from, to
	}
	return max(from, s[i].position), min(to, s[i].position+1)
}
