package engine

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// PoolFor returns the pool that cidrs belong to, or NoPool. It prefers the
// holder's current pool and the one that the caller hinted at; either may be NoPool.
func (s *Space) PoolFor(cidrs ipnum.Pair, current, hinted PoolID) PoolID {
	if s.isHome(cidrs.First()) && (!cidrs.Second().IsValid() || s.isHome(cidrs.Second())) {
		return 0
	}
	if s.reserves(cidrs.First()) || s.reserves(cidrs.Second()) {
		return NoPool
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
	if s.isHome(b) {
		return 0
	}
	return s.PoolFor(ipnum.Pair{}.With(b), current, NoPool)
}

// isHome reports whether b lies where only the first pool can have it, as most do.
func (s *Space) isHome(b ipnum.Block) bool {
	home, f := s.home[b.Family.Index()].Bounds()
	return f != 0 && f == b.Family && home.Covers(b.Interval())
}

// findHome returns the first pool's first range of family f, if no other pool and
// nothing reserved overlaps it.
func (s *Space) findHome(f cidr.Family) ipnum.Span {
	home := s.pools[0].family(f).rangeAt(0)
	for i := 1; i < len(s.pools); i++ {
		if fp := s.pools[i].family(f); fp != nil && slices.ContainsFunc(fp.ranges, ipnum.Span(home).Interval().Overlaps) {
			return ipnum.Span{}
		}
	}
	if slices.ContainsFunc(s.reserved, home.Overlaps) {
		return ipnum.Span{}
	}
	return ipnum.Span(home)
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
