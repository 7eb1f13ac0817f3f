package blockmap

import (
	"slices"

	"example.com/cidrplan/internal/ipnum"
)

// A Sample is one of about every SampleRate ranges of a set, sorted by first
// address. It is enough to decide whether the set suits a Map, and where, so a
// set that does not pays almost nothing.
type Sample []ipnum.Interval

const (
	// SampleRate is the number of ranges that each one in a Sample stands for.
	SampleRate = 24
	// minPerPage is the fewest of a Sample that a page needs. The 50 to 70
	// ranges that they stand for are enough to pay for its memory.
	minPerPage = 3
)

// Orders returns the order of the most common block size. smallest is the order
// of blocks that are a little smaller and common too, if any, or else the same.
// ok is false if a Map would miss too many ranges to be worth the extra step.
func (s Sample) Orders() (common, smallest uint, ok bool) {
	var counts [128 + 1]int
	for _, r := range s {
		if order := r.From.Xor(r.To).Len(); r == blockAround(r.From, order) {
			counts[order]++
		}
	}
	most := slices.Max(counts[:])
	if !s.isLargeShare(most) {
		return 0, 0, false
	}
	common = uint(slices.Index(counts[:], most))
	smallest = max(common, 4) - 4
	for 4*counts[smallest] < most {
		smallest++
	}
	_, inPages := s.densePages(common)
	return common, smallest, s.isLargeShare(inPages)
}

func (s Sample) isLargeShare(n int) bool { return n > 0 && 3*n >= len(s) }

// DensePages returns the addresses of each page that is worth having in a Map
// with slots of this order.
func (s Sample) DensePages(order uint) []ipnum.Interval {
	pages, _ := s.densePages(order)
	return pages
}

func (s Sample) densePages(order uint) (pages []ipnum.Interval, inPages int) {
	for len(s) > 0 {
		page, n := blockAround(s[0].From, order+pageOrder), 1
		for n < len(s) && page.Contains(s[n].From) {
			n++
		}
		if n >= minPerPage {
			pages, inPages = append(pages, page), inPages+n
		}
		s = s[n:]
	}
	return pages, inPages
}
