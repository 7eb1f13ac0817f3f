package ipam

import (
	"math/big"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Usage says how full one IP family of a pool is, in blocks of the pool's size.
// The caller owns the numbers, which [Allocator.Usage] never leaves nil.
type Usage struct {
	Pool   string      `json:"pool"`
	Family cidr.Family `json:"family"`
	// Capacity counts the pool's blocks, except those that are skipped or
	// that overlap a reserved or excluded range.
	Capacity *big.Int `json:"capacity"`
	// Free counts those of which no one, in any pool, holds any part.
	Free *big.Int `json:"free"`
	// Owners counts the pool's own holders that have a block of this family,
	// even in an excluded range. [Foreign] holders belong to no pool and are
	// left out, so Capacity minus Free need not equal Owners.
	Owners int `json:"owners"`
}

// Usage returns a row for each pool and family, in config order with the
// primary family first. Its cost grows with the size of the config and the
// number of separate free ranges.
func (a *Allocator) Usage() []Usage {
	a.lock()
	defer a.mu.Unlock()
	usable := map[*familyPool][]cidr.Range{}
	byKind := map[blockKind][]cidr.Range{}
	for _, p := range a.pools.pools {
		for _, f := range p.families {
			fp := p.family(f)
			usable[fp] = fp.usable()
			byKind[fp.blockKind()] = append(byKind[fp.blockKind()], usable[fp]...)
		}
	}
	unreserved, free := map[blockKind]*blockCounter{}, map[blockKind]*blockCounter{}
	for kind, ranges := range byKind {
		unreserved[kind], free[kind] = a.blockCounters(kind, ranges)
	}
	var rows []Usage
	for _, p := range a.pools.pools {
		for _, f := range p.families {
			fp := p.family(f)
			kind, ranges := fp.blockKind(), usable[fp]
			rows = append(rows, Usage{p.Name, f, unreserved[kind].countIn(ranges).Big(), free[kind].countIn(ranges).Big(), p.owners[fp.family.Index()]})
		}
	}
	return rows
}

// blockCounters returns counters for the parts of ranges that are not reserved,
// and that are free.
func (a *Allocator) blockCounters(kind blockKind, ranges []cidr.Range) (unreserved, free *blockCounter) {
	unreserved, free = &blockCounter{kind: kind}, &blockCounter{kind: kind}
	for _, r := range cidr.Subtract(ranges, a.pools.allReserved()) {
		unreserved.add(ipnum.Span(r))
		a.occupied[kind.family.Index()].Gaps(ipnum.Span(r), free.add)
	}
	return unreserved, free
}

// usable returns the addresses of the blocks that Exclude and SkipEnds allow, merged.
func (fp *familyPool) usable() []cidr.Range {
	// Aligning before merging leaves out blocks that straddle two ranges.
	var blocks, skipped []cidr.Range
	for _, s := range fp.segments {
		blocks = append(blocks, cidr.Range(s.In(fp.family).Align(uint(fp.order))))
	}
	if fp.order == 0 {
		for _, end := range fp.skippedEnds {
			skipped = append(skipped, cidr.Range(ipnum.NewSpan(fp.family, end, end)))
		}
	}
	return cidr.Subtract(blocks, skipped)
}

// Free returns the addresses in a pool's ranges that are not held, reserved or
// excluded, in the form that [cidr.Merge] gives. It returns nil if
// the pool does not exist. It ignores block sizes, SkipEnds and
// SkipZeroAnd255, so a free range may be too small for a block.
//
// Its cost grows with the pool's ranges and the size of the result.
func (a *Allocator) Free(pool string) []cidr.Range {
	a.lock()
	defer a.mu.Unlock()
	p := a.pools.named(pool)
	if p == nil {
		return nil
	}
	free := []cidr.Range{}
	for _, r := range cidr.Subtract(p.Ranges, p.Exclude) {
		p.family(r.Family()).occupied.Gaps(ipnum.Span(r), func(gap ipnum.Span) { free = append(free, cidr.Range(gap)) })
	}
	return free
}
