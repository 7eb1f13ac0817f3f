package engine

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// PoolFor returns the pool that cidrs belong to, or NoPool. It prefers the
// holder's current pool and the one that the caller hinted at; either may be NoPool.
func (s *Space) PoolFor(cidrs ipnum.Pair, current, hinted PoolID) PoolID {
	if (s.reservedIndex != nil || cidrs.Has(ipnum.V6)) && (s.reserves(cidrs.First()) || s.reserves(cidrs.Second())) {
		return NoPool
	}
	if len(s.pools) == 1 && s.pools[0].covers(cidrs) { // the usual case
		return 0
	}
	var best *pool
	for _, id := range [...]PoolID{current, hinted} {
		if id != NoPool && s.pools[id].covers(cidrs) && (best == nil || s.pools[id].winsTie(best)) {
			best = &s.pools[id]
		}
	}
	if best != nil {
		return best.id
	}
	for i := range s.groups {
		if p := s.groups[i].nextCovering(cidrs, 0); p != nil && (best == nil || p.suitsBetter(best, cidrs)) {
			best = p
		}
	}
	if best == nil {
		return NoPool
	}
	return best.id
}

// PoolOf is PoolFor for one block, and no hint.
func (s *Space) PoolOf(b ipnum.Block, current PoolID) PoolID {
	if len(s.pools) == 1 && !s.reserves(b) { // the usual case
		if fp := s.pools[0].byFamily[b.Family.Index()]; fp != nil && fp.covers(b) {
			return 0
		}
	}
	return s.PoolFor(ipnum.Pair{}.With(b), current, NoPool)
}

// suitsBetter reports whether cidrs belong to p rather than other. Both cover them.
func (p *pool) suitsBetter(other *pool, cidrs ipnum.Pair) bool {
	if matches := p.hasBlockSizes(cidrs); matches != other.hasBlockSizes(cidrs) {
		return matches
	}
	return p.winsTie(other)
}

// winsTie prefers a pool that is not draining, then the first in the config.
func (p *pool) winsTie(other *pool) bool {
	if p.status != other.status {
		return p.status == Active
	}
	return p.id < other.id
}

// hasBlockSizes reports whether the blocks are of the sizes that p hands out.
func (p *pool) hasBlockSizes(cidrs ipnum.Pair) bool {
	for b := range cidrs.All {
		if b.Order != p.byFamily[b.Family.Index()].order {
			return false
		}
	}
	return true
}

// reserves reports whether any part of b is reserved.
func (s *Space) reserves(b ipnum.Block) bool {
	return b.Family == ipnum.V6 && b.Interval().Overlaps(ipnum.Mapped().Interval()) ||
		s.reservedIndex != nil && b.IsValid() && s.reservedIndex.Overlaps(cidr.Range(b.Span()))
}
