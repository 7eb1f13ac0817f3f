package engine

import "example.com/cidrplan/internal/ipnum"

// Next returns the first eligible pool that has room for req, which is valid, and
// the blocks that it grants. NextFit continues after them, but the caller takes them.
func (s *Space) Next(req *Request) (PoolID, ipnum.Pair, *Error) {
	if fp := s.plain; fp != nil && req.usesDefaults() && (req.Pools == nil || len(req.Pools) > 0 && req.Pools[0] == s.pools[0].name) {
		if c := fp.next(req); c.valid { // the usual case
			fp.advance(c)
			return 0, ipnum.Pair{}.With(fp.block(c)), nil
		}
	}
	return s.choose(req, true)
}

// Peek returns what Next would, and changes nothing.
func (s *Space) Peek(req *Request) (PoolID, ipnum.Pair, *Error) { return s.choose(req, false) }

func (s *Space) choose(req *Request, advance bool) (PoolID, ipnum.Pair, *Error) {
	for _, name := range req.Pools {
		if p := s.named(name); p.eligible(req) {
			if cidrs := p.offer(req, advance); !cidrs.IsZero() {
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
			if cidrs := p.offer(req, advance); !cidrs.IsZero() {
				return p.id, cidrs, nil
			}
		}
	}
	return NoPool, ipnum.Pair{}, s.errNoOffer(req)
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
