package ipam

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// A lane is one family of a pool, and chooses its next block.
type lane struct {
	ranges    []cidr.Range
	ends      []ipnum.Uint128 // what SkipEnds keeps back, sorted
	place     place           // of the last block granted
	family    ipnum.Family
	order     uint8 // of a block
	direction Order
	skipEdges bool
}

// A place is a block in one of a lane's ranges. The zero value is none.
type place struct {
	base       ipnum.Uint128
	rangeIndex int32
	size       placeSize
}

type placeSize struct {
	order uint8
	valid bool
}

// init completes a lane that has its ranges.
func (l *lane) init(cfg *Pool) {
	l.family = ipnum.Family(l.ranges[0].Family())
	l.order = blockOrder(l.family, cfg.IPv4Bits, cfg.IPv6Bits, defaultOrders[l.family.Index()])
	l.direction = cfg.Order
	l.skipEdges = cfg.SkipZeroAnd255 && l.family == ipnum.V4
	for _, r := range l.ranges {
		if b, ok := ipnum.Span(r).Block(); cfg.SkipEnds && ok && b.Order >= 2 {
			l.ends = append(l.ends, b.Base, b.Last())
		}
	}
	slices.SortFunc(l.ends, ipnum.Uint128.Compare)
}

// resume takes over the place of the lane that l replaces, if it still lies in
// a range: in the same one for choice, since ranges may overlap.
func (l *lane) resume(old *lane) {
	if !old.place.size.valid {
		return
	}
	i := slices.Index(l.ranges, old.ranges[old.place.rangeIndex])
	if i < 0 {
		i = slices.IndexFunc(l.ranges, func(r cidr.Range) bool { return ipnum.Span(r).Contains(old.place.base) })
	}
	if i >= 0 {
		l.place = old.place
		l.place.rangeIndex = int32(i)
	}
}

// next returns the block that the lane would grant req, or no place.
func (l *lane) next(record *occupancy.Map, req *Request) place {
	order := blockOrder(l.family, req.IPv4Bits, req.IPv6Bits, l.order)
	q := occupancy.Query{Order: order, Downward: l.direction == Highest, SkipEdges: l.skipEdges && order == 0}
	size := placeSize{order, true}

	start := 0
	if l.direction == NextFit && l.place.size.valid {
		last, to := l.place.base.Last(uint(l.place.size.order)), ipnum.Span(l.ranges[l.place.rangeIndex]).To()
		if last.Less(to) {
			if base, ok := l.search(record, req, last.Next(), to, q); ok {
				return place{base, l.place.rangeIndex, size}
			}
		}
		start = int(l.place.rangeIndex) + 1
	}
	for turn := range l.ranges {
		i := start + turn
		if q.Downward {
			i = len(l.ranges) - 1 - turn
		} else if i >= len(l.ranges) {
			i -= len(l.ranges)
		}
		r := ipnum.Span(l.ranges[i])
		if base, ok := l.search(record, req, r.From(), r.To(), q); ok {
			return place{base, int32(i), size}
		}
	}
	return place{}
}

// search returns the first or last block between from and to that req may have.
func (l *lane) search(record *occupancy.Map, req *Request, from, to ipnum.Uint128, q occupancy.Query) (ipnum.Uint128, bool) {
	if len(req.Within) == 0 && len(l.ends) == 0 {
		return record.Find(from, to, q)
	}
	span := ipnum.NewSpan(l.family, from, to)
	if !req.narrows(l.family) {
		return l.searchPastEnds(record, span, q)
	}
	var best ipnum.Uint128
	found := false
	for _, within := range req.Within {
		base, ok := l.searchPastEnds(record, span.Intersect(ipnum.Span(within)), q)
		if ok && (!found || base.Less(best) != q.Downward) {
			best, found = base, true
		}
	}
	return best, found
}

// searchPastEnds returns the first or last block in span that SkipEnds allows.
func (l *lane) searchPastEnds(record *occupancy.Map, span ipnum.Span, q occupancy.Query) (ipnum.Uint128, bool) {
	for span.IsValid() {
		base, ok := record.Find(span.From(), span.To(), q)
		if _, isEnd := slices.BinarySearchFunc(l.ends, base, ipnum.Uint128.Compare); !ok || !isEnd || q.Order > 0 {
			return base, ok
		}
		if q.Downward {
			span = span.Before(base)
		} else {
			span = span.After(base)
		}
	}
	return ipnum.Uint128{}, false
}
