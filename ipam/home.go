package ipam

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// A holding is some blocks, and the pools that are favoured as their home.
type holding struct {
	cidrs           ipnum.Pair
	current, hinted poolID
}

// home returns the pool that h belongs to, or noPool.
func (l *layout) home(h holding) poolID {
	if (l.reserved != nil || h.cidrs.Has(ipnum.V6)) && l.reservesAny(h.cidrs) {
		return noPool
	}
	if l.byRange != nil {
		return l.searchHome(h)
	}
	best := noPool
	for i := range l.pools {
		if p := &l.pools[i]; p.covers(h.cidrs) && (best == noPool || p.outranks(&l.pools[best], h)) {
			best = p.id
		}
	}
	return best
}

// searchHome is the scan in home, for many pools: it tries only those near h.
func (l *layout) searchHome(h holding) poolID {
	best := noPool
	for entry := range l.byRange.Search(cidr.Range(h.cidrs.First().Span())) {
		if p := &l.pools[entry.Value]; p.covers(h.cidrs) && (best == noPool || p.outranks(&l.pools[best], h)) {
			best = p.id
		}
	}
	return best
}

// reservesAny reports whether any part of the blocks is reserved.
func (l *layout) reservesAny(cidrs ipnum.Pair) bool {
	for b := range cidrs.All {
		if b.Family == ipnum.V6 && b.Interval().Overlaps(ipnum.Mapped().Interval()) ||
			l.reserved != nil && l.reserved.Overlaps(cidr.Range(b.Span())) {
			return true
		}
	}
	return false
}

// outranks reports whether p is a better home for h than other. Both cover it.
func (p *pool) outranks(other *pool, h holding) bool {
	own, theirs := p.fitness(h), other.fitness(h)
	return own > theirs || own == theirs && p.id < other.id
}

// fitness is highest for a favoured pool, then for one of the holding's block
// size. Ties go to a pool that is not draining.
func (p *pool) fitness(h holding) (score int) {
	if p.id == h.current || p.id == h.hinted {
		score = 4
	} else if p.sizedFor(h.cidrs) {
		score = 2
	}
	if !p.Draining {
		score++
	}
	return score
}

// sizedFor reports whether the blocks are of the sizes that p hands out.
func (p *pool) sizedFor(cidrs ipnum.Pair) bool {
	for b := range cidrs.All {
		if b.Order != p.lanes[b.Family.Index()].order {
			return false
		}
	}
	return true
}
