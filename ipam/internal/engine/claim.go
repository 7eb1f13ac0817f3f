package engine

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// The functions here say what the pools allow for given blocks, whoever holds them.

// ClaimFrom returns the pool from which req may claim cidrs.
func (s *Space) ClaimFrom(req *Request, cidrs ipnum.Pair) (PoolID, *Error) {
	for b := range cidrs.All {
		if err := s.CheckUnreserved(req.Owner, "claim", b); err != nil {
			return NoPool, err
		}
	}
	if req.allowsAll(cidrs) {
		if p := s.firstCovering(req, cidrs, func(p *pool) bool { return p.withheld(cidrs) == "" }); p != nil {
			return p.id, nil
		}
	}
	return NoPool, s.errNoPool(req, func(p *pool) string {
		switch {
		case !req.allowsAll(cidrs):
			return "does not cover " + cidr.DualStack(cidrs).String() + " within the request's ranges"
		case !p.covers(cidrs):
			return "does not cover " + cidr.DualStack(cidrs).String()
		}
		return p.withheld(cidrs) + " (a manual pool over it gives it on request)"
	})
}

// CheckUnreserved fails if a part of b, which owner wants to claim or keep, is reserved.
func (s *Space) CheckUnreserved(owner, verb string, b ipnum.Block) *Error {
	if !s.reserves(b) {
		return nil
	}
	first := cidr.Range(ipnum.Mapped().Span())
	for entry := range s.reservedIndex.Search(cidr.Range(b.Span())) {
		first = entry.Range
		break
	}
	return Errorf(ErrConflict, "%q cannot %s %v: %v is reserved; choose another block", owner, verb, b.Prefix(), first).inFamily(cidr.Family(b.Family))
}

// Offers returns the pools that could give b to req if it were free, in the
// order in which req tries them.
func (s *Space) Offers(req *Request, b ipnum.Block) (ids []PoolID) {
	if s.reserves(b) || !req.allows(b) {
		return nil
	}
	alone := ipnum.Pair{}.With(b)
	s.firstCovering(req, alone, func(p *pool) bool {
		if p.gives(req, alone) {
			ids = append(ids, p.id)
		}
		return false
	})
	return ids
}

// Families returns the families that a pool gives req, in order. The caller must
// not change them.
func (s *Space) Families(id PoolID, req *Request) []cidr.Family { return s.pools[id].familiesFor(req) }

// IsActiveIn reports whether b would be Active in a pool that is eligible for req.
func (s *Space) IsActiveIn(req *Request, b ipnum.Block) bool {
	return !s.reserves(b) && s.firstCovering(req, ipnum.Pair{}.With(b), func(*pool) bool { return true }) != nil
}

// WhyNotGrow says why a pool cannot give the addresses by which grown is larger
// than b, or returns "".
func (s *Space) WhyNotGrow(id PoolID, b, grown ipnum.Block) string {
	if id == NoPool {
		return "its blocks are in no pool"
	}
	p := &s.pools[id]
	switch fp := p.byFamily[b.Family.Index()]; {
	case !fp.covers(grown):
		return fmt.Sprintf("no range of pool %q covers that", p.name)
	case fp.excludes(grown.Span().Before(b.Base)) || fp.excludes(grown.Span().After(b.Last())):
		return fmt.Sprintf("pool %q excludes a part of that", p.name)
	}
	return ""
}

// Mismatch says how held, which belongs to a pool or to NoPool, differs from what req
// asks for, or returns "". A claim of held chooses its own lengths and families.
func (s *Space) Mismatch(req *Request, held ipnum.Pair, id PoolID, claimed bool) string {
	for b := range held.All {
		if !claimed && b.Order != blockOrder(b.Family, req.IPv4Bits, req.IPv6Bits, b.Order) {
			return "another prefix length"
		}
	}
	couldGive := func(name string) bool {
		switch p := s.named(name); {
		case p == nil:
			return false
		case p.id == id:
			return true
		case claimed:
			return p.covers(held) && p.withheld(held) == ""
		default:
			return p.covers(held) && p.gives(req, held) && (held.Second().IsValid() || len(p.familiesFor(req)) == 1)
		}
	}
	switch {
	case req.familyMismatch(held) != 0:
		return "other families"
	case !req.allowsAll(held):
		return "blocks within other ranges"
	case req.Pools != nil && !slices.ContainsFunc(req.Pools, couldGive):
		return "blocks of another pool"
	}
	return ""
}

// firstCovering returns the first pool that is eligible for req, covers cidrs and
// is accepted, or nil.
func (s *Space) firstCovering(req *Request, cidrs ipnum.Pair, accept func(*pool) bool) *pool {
	for _, name := range req.Pools {
		if p := s.named(name); p.eligible(req) && p.covers(cidrs) && accept(p) {
			return p
		}
	}
	for from := PoolID(0); req.Pools == nil && int(from) < len(s.pools); {
		p := s.firstEligible(req, func(g *poolGroup) *pool { return g.nextCovering(cidrs, from) })
		if p == nil || accept(p) {
			return p
		}
		from = p.id + 1
	}
	return nil
}
