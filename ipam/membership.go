package ipam

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// poolFor returns the pool that cidrs belong to, or noPool. It prefers the
// holder's current pool and the one that the caller hinted at; either may be noPool.
func (s *poolSet) poolFor(cidrs ipnum.Pair, current, hinted poolID) poolID {
	if (s.reserved != nil || cidrs.Has(ipnum.V6)) && s.reservesAny(cidrs) {
		return noPool
	}
	if len(s.pools) == 1 && s.pools[0].covers(cidrs) { // the usual case
		return 0
	}
	var best *pool
	for _, id := range [...]poolID{current, hinted} {
		if id != noPool && s.pools[id].covers(cidrs) && (best == nil || s.pools[id].winsTie(best)) {
			best = &s.pools[id]
		}
	}
	if best != nil {
		return best.id
	}
	for i := range s.groups {
		if p := s.groups[i].firstCovering(cidrs); p != nil && (best == nil || p.suitsBetter(best, cidrs)) {
			best = p
		}
	}
	if best == nil {
		return noPool
	}
	return best.id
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
	if p.Draining != other.Draining {
		return other.Draining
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

// reservesAny reports whether any part of the blocks is reserved.
func (s *poolSet) reservesAny(cidrs ipnum.Pair) bool {
	for b := range cidrs.All {
		if b.Family == ipnum.V6 && b.Interval().Overlaps(ipnum.Mapped().Interval()) ||
			s.reserved != nil && s.reserved.Overlaps(cidr.Range(b.Span())) {
			return true
		}
	}
	return false
}
