package engine

import (
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// region returns the segments of fp as a Region. Only best fit and Usage need one.
func (fp *familyPool) region() *occupancy.Region {
	if fp.lazyRegion == nil {
		fp.lazyRegion = fp.occupied.NewRegion(fp.segmentIntervals(), fp.skip)
	}
	return fp.lazyRegion
}

// placesByFit reports whether req is served by the size of the free CIDRs, not by
// their position. NextFit would scatter blocks of mixed sizes until no large one fits.
func (fp *familyPool) placesByFit(req *Request) bool {
	return fp.strategy == BestFit || fp.strategy == Spread || fp.strategy == NextFit && req.setsLength(fp.family)
}

// fit returns the start of the free CIDR that suits the request best.
func (s *search) fit() candidate {
	fit := occupancy.Fit{Order: s.query.Order, Largest: s.strategy == Spread}
	var best ipnum.Block
	if s.req.Within == nil {
		best, _ = s.region().Fit(anywhere(), fit)
	}
	for _, within := range s.req.Within {
		if span := ipnum.Span(within); span.Family() == s.family {
			if free, ok := s.region().Fit(span.Interval(), fit); ok && (!best.IsValid() || fit.Prefers(free, best)) {
				best = free
			}
		}
	}
	if !best.IsValid() {
		// This finds nothing either, but marks the segments so that the pool is skipped next time.
		return s.first(0, len(s.segments), anywhere())
	}
	base := best.Base
	for fit.Order == 0 && s.skip.Has(base) {
		base = base.Next()
	}
	return candidate{base, noSegment, fit.Order, true}
}
