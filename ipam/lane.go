package ipam

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// A lane is one family of a pool, and chooses its next block.
type lane struct {
	record    *occupancy.Map
	ranges    []ipnum.Interval
	ends      []ipnum.Uint128 // what SkipEnds keeps back, sorted
	excluded  []cidr.Range    // merged
	last      place           // the last block granted
	family    ipnum.Family
	order     uint8 // of a block
	direction Order
	skipEdges bool
	// sequential means that the first free block after the last one is next.
	sequential bool
}

// A place is a block in one of a lane's ranges. The zero value is none.
type place struct {
	base       ipnum.Uint128
	rangeIndex int32
	order      uint8
	valid      bool
}

func newLane(cfg *Pool, f ipnum.Family) (l lane) {
	l.family = f
	l.order = blockOrder(f, cfg.IPv4Bits, cfg.IPv6Bits, defaultOrders[f.Index()])
	l.direction = cfg.Order
	l.skipEdges = cfg.SkipZeroAnd255 && f == ipnum.V4
	for _, r := range cfg.Ranges {
		if r.Family() != cidr.Family(f) {
			continue
		}
		l.ranges = append(l.ranges, ipnum.Span(r).Interval())
		if b, ok := ipnum.Span(r).Block(); cfg.SkipEnds && ok && b.Order >= 2 {
			l.ends = append(l.ends, b.Base, b.Last())
		}
	}
	slices.SortFunc(l.ends, ipnum.Uint128.Compare)
	l.excluded = slices.DeleteFunc(cidr.Merge(cfg.Exclude...), func(r cidr.Range) bool { return r.Family() != cidr.Family(f) })
	l.sequential = l.direction == NextFit && len(l.excluded) == 0 && (l.order > 0 || len(l.ends) == 0 && !l.skipEdges)
	return l
}

// spans returns the ranges with their family.
func (l *lane) spans() []cidr.Range {
	spans := make([]cidr.Range, len(l.ranges))
	for i, r := range l.ranges {
		spans[i] = cidr.Range(r.In(l.family))
	}
	return spans
}

// covers reports whether b lies within one range.
func (l *lane) covers(b ipnum.Block) bool {
	addrs := b.Interval()
	for _, r := range l.ranges {
		if r.Covers(addrs) {
			return true
		}
	}
	return false
}

// resume takes over the place of the lane that l replaces, if it still lies in
// a range: in the same one for choice, since ranges may overlap.
func (l *lane) resume(old *lane) {
	if !old.last.valid {
		return
	}
	i := slices.Index(l.ranges, old.ranges[old.last.rangeIndex])
	if i < 0 {
		i = slices.IndexFunc(l.ranges, func(r ipnum.Interval) bool { return r.Contains(old.last.base) })
	}
	if i >= 0 {
		l.last = old.last
		l.last.rangeIndex = int32(i)
	}
}

// next returns the block that the lane would grant req, or no place.
func (l *lane) next(req *Request) place {
	if l.sequential && l.last.valid && l.last.order == l.order && req.isPlain() {
		if base, ok := l.record.FreeAfter(l.last.base, l.order); ok &&
			!l.ranges[l.last.rangeIndex].To.Less(base.Last(uint(l.order))) {
			return place{base, l.last.rangeIndex, l.order, true}
		}
	}
	return l.seek(req)
}

// seek is next without its short cut.
func (l *lane) seek(req *Request) place {
	order := blockOrder(l.family, req.IPv4Bits, req.IPv6Bits, l.order)
	q := occupancy.Query{Order: order, Downward: l.direction == Highest, SkipEdges: l.skipEdges && order == 0}

	start := 0
	if l.direction == NextFit && l.last.valid {
		rest := l.ranges[l.last.rangeIndex]
		if end := l.last.base.Last(uint(l.last.order)); end.Less(rest.To) {
			rest.From = end.Next()
			if base, ok := l.search(req, rest, q); ok {
				return place{base, l.last.rangeIndex, order, true}
			}
		}
		start = int(l.last.rangeIndex) + 1
	}
	for turn := range l.ranges {
		i := start + turn
		if q.Downward {
			i = len(l.ranges) - 1 - turn
		} else if i >= len(l.ranges) {
			i -= len(l.ranges)
		}
		if base, ok := l.search(req, l.ranges[i], q); ok {
			return place{base, int32(i), order, true}
		}
	}
	return place{}
}

// search returns the first or last block in bounds that req may have.
func (l *lane) search(req *Request, bounds ipnum.Interval, q occupancy.Query) (ipnum.Uint128, bool) {
	if len(req.Within) == 0 && len(l.ends) == 0 && len(l.excluded) == 0 {
		return l.record.Find(bounds, q)
	}
	span := bounds.In(l.family)
	if !req.narrows(l.family) {
		return l.searchPastEnds(span, q)
	}
	var best ipnum.Uint128
	found := false
	for _, within := range req.Within {
		base, ok := l.searchPastEnds(span.Intersect(ipnum.Span(within)), q)
		if ok && (!found || base.Less(best) != q.Downward) {
			best, found = base, true
		}
	}
	return best, found
}

// searchPastEnds returns the first or last block in span that SkipEnds and
// Exclude allow.
func (l *lane) searchPastEnds(span ipnum.Span, q occupancy.Query) (ipnum.Uint128, bool) {
	for span.IsValid() {
		base, ok := l.record.Find(span.Interval(), q)
		if !ok {
			break
		}
		skipped := ipnum.Block{Base: base, Order: q.Order, Family: l.family}.Span()
		if i := slices.IndexFunc(l.excluded, cidr.Range(skipped).Overlaps); i >= 0 {
			skipped = ipnum.Span(l.excluded[i])
		} else if _, isEnd := slices.BinarySearchFunc(l.ends, base, ipnum.Uint128.Compare); !isEnd || q.Order > 0 {
			return base, true
		}
		if q.Downward {
			span = span.Before(skipped.From())
		} else {
			span = span.After(skipped.To())
		}
	}
	return ipnum.Uint128{}, false
}
