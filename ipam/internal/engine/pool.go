package engine

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// defaultOrders are a /24 and a /64, as in Kubernetes.
var defaultOrders = [2]uint8{32 - 24, 128 - 64}

// A PoolID is the position of a pool in its config, or NoPool.
type PoolID int32

// NoPool is the pool of foreign blocks.
const NoPool PoolID = -1

// A pool is a valid Pool, split by family.
type pool struct {
	name     string
	id       PoolID
	status   Status // of its holders
	manual   bool
	families []cidr.Family  // the primary first
	byFamily [2]*familyPool // nil for a family that it lacks
	owners   [2]int         // how many of its holders have a block, by family index
}

func (p *pool) init(id PoolID, cfg *Pool[Order]) *Error {
	if err := validatePool(cfg); err != nil {
		return err
	}
	*p = pool{name: cfg.Name, id: id, status: Active, manual: cfg.Manual}
	if cfg.Draining {
		p.status = Draining
	}
	for _, r := range cfg.Ranges {
		f := r.Family()
		if p.family(f) != nil {
			continue
		}
		fp := newFamilyPool(cfg, ipnum.Family(f))
		if fp.order > fp.largestOrder {
			return Invalidf("ranges", "%s; widen a range, or set a longer %s",
				tooSmall(fp.order, len(fp.ranges), fp.rangeAt), bitsFields[fp.family.Index()]).inFamily(f)
		}
		p.families, p.byFamily[fp.family.Index()] = append(p.families, f), fp
	}
	return nil
}

func (p *pool) family(f cidr.Family) *familyPool { return p.byFamily[ipnum.Family(f).Index()] }

// familiesFor returns the families that p would grant req.
func (p *pool) familiesFor(req *Request) []cidr.Family {
	if req.Families != nil {
		return req.Families
	}
	return p.families
}

func (p *pool) eligible(req *Request) bool { return p.whyIneligible(req) == "" }

// whyIneligible says why p may not serve req, or returns "" if it may. A nil
// pool is a requested pool that does not exist.
func (p *pool) whyIneligible(req *Request) string {
	switch {
	case p == nil:
		return "does not exist"
	case p.status == Draining:
		return "is draining"
	case p.manual && req.Pools == nil:
		return "is manual"
	case req.emptyList() != "":
		return "is ruled out"
	}
	for _, f := range req.Families {
		if p.family(f) == nil {
			return [2]string{"has no IPv4 range", "has no IPv6 range"}[ipnum.Family(f).Index()]
		}
	}
	return ""
}

// offer returns the free block of each family that p would grant req, or the
// zero Pair if one family has none. With advance, NextFit continues after them.
func (p *pool) offer(req *Request, advance bool) (cidrs ipnum.Pair) {
	families := p.familiesFor(req)
	var found [2]candidate
	for i, f := range families {
		if found[i] = p.family(f).next(req); !found[i].valid {
			return ipnum.Pair{}
		}
	}
	for i, f := range families {
		if cidrs = cidrs.With(p.family(f).block(found[i])); advance {
			p.family(f).advance(found[i])
		}
	}
	return cidrs
}

// covers reports whether each of the blocks lies within one range of p.
func (p *pool) covers(cidrs ipnum.Pair) bool {
	for b := range cidrs.All {
		if fp := p.byFamily[b.Family.Index()]; fp == nil || !fp.covers(b) {
			return false
		}
	}
	return true
}

// withheld says why p never gives the blocks although it covers them, or returns "".
func (p *pool) withheld(cidrs ipnum.Pair) string {
	for b := range cidrs.All {
		switch fp := p.byFamily[b.Family.Index()]; {
		case fp.excludes(b.Span()):
			return "excludes an address of " + b.Prefix().String()
		case b.Order == 0 && fp.skip.Has(b.Base):
			return "skips " + b.Prefix().String()
		}
	}
	return ""
}

// gives reports whether each of the blocks, which p covers, is one that it could give req.
func (p *pool) gives(req *Request, cidrs ipnum.Pair) bool {
	for b := range cidrs.All {
		if !slices.Contains(p.familiesFor(req), cidr.Family(b.Family)) || p.byFamily[b.Family.Index()].orderFor(req) != b.Order {
			return false
		}
	}
	return p.withheld(cidrs) == ""
}
