package engine

import "example.com/cidrplan/internal/ipnum"

// Choose returns the first eligible pool that has room for req, which is valid, and
// the blocks that it would grant. It takes nothing.
func (s *Space) Choose(req *Request) (PoolID, ipnum.Pair, *Error) {
	if fp := s.plain; fp != nil && req.usesDefaults() && (req.Pools == nil || len(req.Pools) > 0 && req.Pools[0] == s.pools[0].name) {
		if c := fp.next(req); c.valid { // the usual case
			fp.offeredSegment = c.segment
			return 0, ipnum.Pair{}.With(ipnum.Block{Base: c.base, Order: c.order, Family: fp.family}), nil
		}
	}
	for _, name := range req.Pools {
		if p := s.named(name); p.eligible(req) {
			if cidrs := p.offer(req); !cidrs.IsZero() {
				return p.id, cidrs, nil
			}
		}
	}
	if req.Pools == nil && len(s.pools) > 0 {
		// The first pool usually has room, and then no index is needed.
		p := &s.pools[0]
		if !p.eligible(req) {
			p = s.nextWithRoom(req, 1)
		}
		for ; p != nil; p = s.nextWithRoom(req, p.id+1) {
			if cidrs := p.offer(req); !cidrs.IsZero() {
				return p.id, cidrs, nil
			}
		}
	}
	return NoPool, ipnum.Pair{}, s.errNoOffer(req)
}

// Advance moves the NextFit positions of a pool to the blocks that Choose just returned.
func (s *Space) Advance(id PoolID, chosen ipnum.Pair) {
	for b := range chosen.All {
		if fp := s.pools[id].byFamily[b.Family.Index()]; fp.offeredSegment != noSegment {
			last := &fp.last
			last.base, last.order, last.valid = b.Base, b.Order, true
			last.segment, last.inRange = fp.offeredSegment, fp.segments[fp.offeredSegment].inRange
		}
	}
}

// nextWithRoom returns the first eligible pool, from this ID on, that may have
// room for req, or nil.
func (s *Space) nextWithRoom(req *Request, from PoolID) *pool {
	return s.firstEligible(req, func(g *poolGroup) *pool { return g.nextWithRoom(req, from) })
}

// firstEligible calls pick for each group that is eligible for req, which names
// no pools, and returns the result that comes first in the config.
func (s *Space) firstEligible(req *Request, pick func(*poolGroup) *pool) (first *pool) {
	for i := range s.groups {
		if g := &s.groups[i]; g.pools[0].eligible(req) {
			if p := pick(g); p != nil && (first == nil || p.id < first.id) {
				first = p
			}
		}
	}
	return first
}
