package ipam

import (
	"math/big"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Usage says how full one family of a pool is, in blocks of the pool's size.
// The numbers belong to the caller, and are nil only in the zero value. It is
// safe for concurrent readers.
type Usage struct {
	Pool   string      `json:"pool"`
	Family cidr.Family `json:"family"`
	// Capacity counts the pool's blocks, less those reserved, excluded or
	// skipped.
	Capacity *big.Int `json:"capacity"`
	// Free counts those of which no one, in whatever pool, holds any part.
	Free *big.Int `json:"free"`
	// Owners counts the pool's own holders that have a block of this family,
	// also in its excluded ranges. [Foreign] holders belong to no pool and are
	// not counted, so Capacity minus Free need not equal Owners.
	Owners int `json:"owners"`
}

// Usage returns a row for each pool and family, in config order with the
// primary family first. It looks at every holder.
func (a *Allocator) Usage() []Usage {
	a.lock()
	defer a.mu.Unlock()
	owners := make([][2]int, len(a.layout.pools))
	for h := range a.holders.all {
		for b := range h.cidrs.All {
			if h.pool != noPool {
				owners[h.pool][b.Family.Index()]++
			}
		}
	}
	var rows []Usage
	for i := range a.layout.pools {
		p := &a.layout.pools[i]
		for _, f := range p.families {
			l := p.lane(f)
			var capacity, free ipnum.Uint128 // below 2^128, as the mapped space is reserved
			for _, usable := range a.layout.usable(l) {
				capacity = capacity.Add(l.count(ipnum.Span(usable)))
				l.record.Gaps(ipnum.Span(usable), func(gap ipnum.Span) {
					free = free.Add(l.count(gap))
				})
			}
			rows = append(rows, Usage{p.Name, f, capacity.Big(), free.Big(), owners[i][l.family.Index()]})
		}
	}
	return rows
}

// Free returns the addresses in a pool's ranges that are not held, reserved or
// excluded, in the form that [cidr.Merge] gives. It returns nil if there are
// none, or if the pool does not exist. Block sizes, SkipEnds and SkipZeroAnd255
// play no part, so a free range may be too small for a block.
func (a *Allocator) Free(pool string) []cidr.Range {
	a.lock()
	defer a.mu.Unlock()
	id := a.layout.named(pool)
	if id == noPool {
		return nil
	}
	var free []cidr.Range
	p := &a.layout.pools[id]
	for _, r := range cidr.Subtract(p.Ranges, p.Exclude) {
		p.lane(r.Family()).record.Gaps(ipnum.Span(r), func(gap ipnum.Span) { free = append(free, cidr.Range(gap)) })
	}
	return free
}

// usable returns the addresses of a lane's blocks, each once, less those that
// are reserved or that SkipEnds keeps back.
func (l *layout) usable(in *lane) []cidr.Range {
	// Aligning before merging leaves out blocks that straddle two ranges.
	var blocks, keptBack []cidr.Range
	for _, r := range in.spans() {
		blocks = append(blocks, cidr.Range(ipnum.Span(r).Align(uint(in.order))))
		keptBack = append(keptBack, l.reservations(r)...)
	}
	keptBack = append(keptBack, in.excluded...)
	if in.order == 0 {
		for _, end := range in.ends {
			keptBack = append(keptBack, cidr.Range(ipnum.NewSpan(in.family, end, end)))
		}
	}
	return cidr.Subtract(blocks, keptBack)
}

// count returns how many of the lane's blocks lie wholly in span.
func (l *lane) count(span ipnum.Span) ipnum.Uint128 {
	if span = span.Align(uint(l.order)); !span.IsValid() {
		return ipnum.Uint128{}
	}
	count := span.To().Sub(span.From()).Rsh(uint(l.order)).Next()
	if l.skipEdges && l.order == 0 {
		edgesBelow := func(addr uint64) uint64 { return (addr+255)/256 + addr/256 }
		count.Lo -= edgesBelow(span.To().Lo+1) - edgesBelow(span.From().Lo)
	}
	return count
}
