package engine

import (
	"slices"
	"sort"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/rangelist"
)

// A familyPool is the part of a pool that belongs to one IP family.
type familyPool struct {
	occupied *occupancy.Map // shared by all pools
	// last is the block after which NextFit continues. After Reconfigure, which may
	// have excluded it, it has no segment, and resumedIn is its range.
	last      candidate
	resumedIn int32

	ranges       []ipnum.Interval
	rangeIndex   rangelist.Section
	segments     []segment // in search order
	segmentIndex rangelist.Section
	excluded     []ipnum.Interval // merged
	skip         occupancy.Skip
	lazyRegion   *occupancy.Region // nil until region is called
	capacity     room              // zero until Space.measure

	family       ipnum.Family
	order        uint8 // of a block, unless the request says otherwise
	largestOrder uint8 // of a block that fits in one of the ranges
	strategy     Order
	// sequential means that the first free block after the last one is next.
	sequential bool
}

// A segment is a maximal part of one range that has no excluded address.
type segment struct {
	ipnum.Interval
	inRange int32 // an index into familyPool.ranges
}

const noSegment = -1

func newFamilyPool(cfg *Pool[Order], f ipnum.Family) *familyPool {
	order := defaultOrders[f.Index()]
	if (cfg.SkipEnds || cfg.SkipZeroAnd255) && cfg.IPv4Bits == 0 && cfg.IPv6Bits == 0 {
		order = 0 // only single addresses are ever skipped
	}
	fp := &familyPool{
		family:   f,
		order:    blockOrder(f, cfg.IPv4Bits, cfg.IPv6Bits, order),
		strategy: cfg.Order,
		skip:     occupancy.Skip{Edges: cfg.SkipZeroAnd255 && f == ipnum.V4},
	}
	for _, r := range cidr.Merge(cfg.Exclude...) {
		if span := ipnum.Span(r); span.Family() == f {
			fp.excluded = append(fp.excluded, span.Interval())
		}
	}
	for _, r := range cfg.Ranges {
		if span := ipnum.Span(r); span.Family() == f {
			fp.addRange(span)
			if b, ok := span.Block(); cfg.SkipEnds && ok && b.Order >= 2 {
				fp.skip.Addrs = append(fp.skip.Addrs, b.Base, b.Last())
			}
		}
	}
	if fp.strategy == Highest {
		slices.Reverse(fp.segments)
	}
	slices.SortFunc(fp.skip.Addrs, ipnum.Uint128.Compare)
	fp.skip.Addrs = slices.Compact(fp.skip.Addrs)
	fp.sequential = fp.strategy == NextFit && (fp.order > 0 || len(fp.skip.Addrs) == 0 && !fp.skip.Edges)
	return fp
}

// addRange appends a range and its segments.
func (fp *familyPool) addRange(span ipnum.Span) {
	index := int32(len(fp.ranges))
	fp.ranges = append(fp.ranges, span.Interval())
	fp.largestOrder = max(fp.largestOrder, uint8(span.LargestOrder()))

	for _, r := range fp.excludedFrom(span.From()) {
		hole := span.Intersect(r.In(fp.family))
		if !hole.IsValid() {
			break
		}
		if before := span.Before(hole.From()); before.IsValid() {
			fp.segments = append(fp.segments, segment{before.Interval(), index})
		}
		span = span.After(hole.To())
	}
	if span.IsValid() {
		fp.segments = append(fp.segments, segment{span.Interval(), index})
	}
}

// excludedFrom returns the excluded ranges that end at or after addr.
func (fp *familyPool) excludedFrom(addr ipnum.Uint128) []ipnum.Interval {
	return fp.excluded[sort.Search(len(fp.excluded), func(i int) bool { return !fp.excluded[i].To.Less(addr) }):]
}

// excludes reports whether any address of span is excluded.
func (fp *familyPool) excludes(span ipnum.Span) bool {
	rest := fp.excludedFrom(span.From())
	return len(rest) > 0 && span.Overlaps(rest[0].In(fp.family))
}

// rangeAt returns range i with its family.
func (fp *familyPool) rangeAt(i int) cidr.Range { return cidr.Range(fp.ranges[i].In(fp.family)) }

// segmentIntervals returns the addresses of each segment.
func (fp *familyPool) segmentIntervals() []ipnum.Interval {
	intervals := make([]ipnum.Interval, len(fp.segments))
	for i, s := range fp.segments {
		intervals[i] = s.Interval
	}
	return intervals
}

// covers reports whether b lies within one range.
func (fp *familyPool) covers(b ipnum.Block) bool {
	if len(fp.ranges) == 1 {
		return fp.ranges[0].Covers(b.Interval())
	}
	q := rangelist.Covering(b.Interval())
	return fp.rangeIndex.Next(0, len(fp.ranges), &q) < len(fp.ranges)
}

// orderFor returns the order of the block that req asks for.
func (fp *familyPool) orderFor(req *Request) uint8 {
	return blockOrder(fp.family, req.IPv4Bits, req.IPv6Bits, fp.order)
}

// resume takes over the position of the familyPool that fp replaces, if it still
// lies in a range: preferably the same one, since ranges may overlap.
func (fp *familyPool) resume(old *familyPool) {
	if !old.last.valid {
		return
	}
	inRange := old.resumedIn
	if old.last.segment != noSegment {
		inRange = old.segments[old.last.segment].inRange
	}
	i := slices.Index(fp.ranges, old.ranges[inRange])
	if i < 0 {
		i = slices.IndexFunc(fp.ranges, func(r ipnum.Interval) bool { return r.Contains(old.last.base) })
	}
	if i >= 0 {
		fp.last, fp.resumedIn = candidate{old.last.base, noSegment, old.last.order, true}, int32(i)
	}
}
