package engine

import (
	"sort"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/rangelist"
)

// A candidate is a free block in one of a familyPool's segments. The zero value
// is none.
type candidate struct {
	base    ipnum.Uint128
	segment int32
	order   uint8
	valid   bool
}

func (fp *familyPool) block(c candidate) ipnum.Block {
	return ipnum.Block{Base: c.base, Order: c.order, Family: fp.family}
}

// advance makes NextFit continue after c, unless that was placed by fit.
func (fp *familyPool) advance(c candidate) {
	if c.segment != noSegment {
		fp.last = c
	}
}

// next returns the block that fp would grant req.
func (fp *familyPool) next(req *Request) candidate {
	if last := &fp.last; fp.sequential && last.segment != noSegment && last.valid && last.order == fp.order &&
		req.Within == nil && !req.setsLength(fp.family) {
		if base, ok := fp.occupied.FreeAfter(last.base, fp.order); ok &&
			!fp.segments[last.segment].To.Less(base.Last(uint(fp.order))) {
			return candidate{base, last.segment, fp.order, true}
		}
	}
	return fp.nextSlow(req)
}

// nextSlow is next without its fast path.
func (fp *familyPool) nextSlow(req *Request) candidate {
	s := search{fp, req, fp.queryFor(fp.orderFor(req))}
	if fp.placesByFit(req) {
		return s.fit()
	}
	if fp.strategy != NextFit || !fp.last.valid {
		return s.first(0, len(fp.segments), anywhere())
	}
	// Try what follows the last block, then the later segments, then wrap around.
	end := fp.last.base.Last(uint(fp.last.order))
	current, later := int(fp.last.segment), int(fp.last.segment)+1
	if current == noSegment {
		current, later = fp.segmentsOfRange(fp.resumedIn), fp.segmentsOfRange(fp.resumedIn+1)
	}
	if rest := anywhere(); end != rest.To {
		rest.From = end.Next()
		if c := s.first(current, later, rest); c.valid {
			return c
		}
	}
	if later < len(fp.segments) {
		if c := s.first(later, len(fp.segments), anywhere()); c.valid {
			return c
		}
	}
	return s.first(0, later, anywhere())
}

func (fp *familyPool) queryFor(order uint8) occupancy.Query {
	return occupancy.Query{Order: order, Downward: fp.strategy == Highest, SkipEdges: fp.skip.Edges && order == 0}
}

// hasRoom reports whether a block of this order is free in both addrs and
// bounds, not counting SkipEnds.
func (fp *familyPool) hasRoom(addrs, bounds ipnum.Interval, order uint8) bool {
	if !addrs.Overlaps(bounds) {
		return false
	}
	_, ok := fp.occupied.Find(addrs.Intersect(bounds), fp.queryFor(order))
	return ok
}

// segmentsOfRange returns the index of the first segment that is in range i or
// a later one. It does not apply to Highest, whose segments are reversed.
func (fp *familyPool) segmentsOfRange(i int32) int {
	return sort.Search(len(fp.segments), func(s int) bool { return fp.segments[s].inRange >= i })
}

// anywhere returns an interval that covers both families.
func anywhere() ipnum.Interval { return ipnum.Interval{To: ipnum.Ones(128)} }

// A search looks for one request's block in one familyPool.
type search struct {
	*familyPool
	req   *Request
	query occupancy.Query
}

// first returns the first block in bounds that the request allows, in the
// segments [from, to).
func (s *search) first(from, to int, bounds ipnum.Interval) (best candidate) {
	if s.req.Within == nil {
		return s.firstInBounds(from, to, bounds)
	}
	for _, within := range s.req.Within {
		allowed := bounds.In(s.family).Intersect(ipnum.Span(within))
		if !allowed.IsValid() {
			continue
		}
		c := s.firstInBounds(from, to, allowed.Interval())
		if c.valid && (!best.valid || c.segment < best.segment || c.base.Less(best.base) != s.query.Downward) {
			best, to = c, int(c.segment)+1
		}
	}
	return best
}

// firstInBounds is first without Request.Within.
func (s *search) firstInBounds(from, to int, bounds ipnum.Interval) candidate {
	if to-from == 1 { // the usual case needs no index
		return s.inSegment(from, bounds)
	}
	q := rangelist.Overlapping(bounds, s.query.Order)
	q.HasRoom = func(addrs ipnum.Interval) bool { return s.hasRoom(addrs, bounds, s.query.Order) }
	for i := s.segmentIndex.Next(from, to, &q); i < to; i = s.segmentIndex.Next(i+1, to, &q) {
		if c := s.inSegment(i, bounds); c.valid {
			return c
		}
	}
	return candidate{}
}

// inSegment returns the first block in bounds in segment i. It marks a segment
// that it finds full, so that later searches skip it until a release there.
func (s *search) inSegment(i int, bounds ipnum.Interval) candidate {
	addrs := s.segments[i].Interval
	if !addrs.Overlaps(bounds) {
		return candidate{}
	}
	if base, ok := s.find(addrs.Intersect(bounds)); ok {
		return candidate{base, int32(i), s.query.Order, true}
	}
	// No larger block is free either, even if single addresses were skipped:
	// every aligned pair has an address that is not.
	if bounds.Covers(addrs) {
		s.segmentIndex.MarkFull(i, s.query.Order)
	}
	return candidate{}
}

// find returns the first free block in addrs that SkipEnds allows.
func (s *search) find(addrs ipnum.Interval) (ipnum.Uint128, bool) {
	if s.query.Order > 0 || len(s.skip.Addrs) == 0 {
		return s.occupied.Find(addrs, s.query)
	}
	for span := addrs.In(s.family); span.IsValid(); {
		base, ok := s.occupied.Find(span.Interval(), s.query)
		if !ok || !s.skip.Has(base) {
			return base, ok
		}
		if s.query.Downward {
			span = span.Before(base)
		} else {
			span = span.After(base)
		}
	}
	return ipnum.Uint128{}, false
}
