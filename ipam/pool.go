package ipam

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// defaultOrders are a /24 and a /64, as in Kubernetes.
var defaultOrders = [2]uint8{32 - 24, 128 - 64}

// A poolID is an index into poolSet.pools, or noPool.
type poolID int32

const noPool poolID = -1

// A pool is a valid Pool, split by family.
type pool struct {
	*Pool
	id       poolID
	status   Status         // of its holders
	families []cidr.Family  // the primary first
	byFamily [2]*familyPool // nil for a family that it lacks
	owners   [2]int         // how many of its holders have a block, by family index
}

func (p *pool) init(id poolID, cfg *Pool) *Error {
	if err := cfg.validate(); err != nil {
		return err
	}
	*p = pool{Pool: cfg, id: id, status: Active}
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
			return invalidf("ranges", "%s; widen a range, or set a longer %s",
				tooSmall(fp.order, len(fp.ranges), fp.rangeAt), bitsFields[fp.family.Index()]).inFamily(f)
		}
		p.families, p.byFamily[fp.family.Index()] = append(p.families, f), fp
	}
	return nil
}

func (p *pool) family(f cidr.Family) *familyPool { return p.byFamily[ipnum.Family(f).Index()] }

// familiesFor returns the families that p would grant req.
func (p *pool) familiesFor(req *Request) []cidr.Family {
	if len(req.Families) > 0 {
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
	case p.Draining:
		return "is draining"
	case p.Manual && len(req.Pools) == 0:
		return "is manual"
	}
	for _, f := range req.Families {
		if p.family(f) == nil {
			return [2]string{"has no IPv4 range", "has no IPv6 range"}[ipnum.Family(f).Index()]
		}
	}
	return ""
}

// offer returns the free block of each family that p would grant req, or the
// zero Pair if one family has none.
func (p *pool) offer(req *Request) (cidrs ipnum.Pair) {
	for _, f := range p.familiesFor(req) {
		fp := p.family(f)
		c := fp.next(req)
		if !c.valid {
			return ipnum.Pair{}
		}
		fp.offeredSegment = c.segment
		cidrs = cidrs.With(ipnum.Block{Base: c.base, Order: c.order, Family: fp.family})
	}
	return cidrs
}

// advance moves the NextFit positions to the blocks that offer just returned.
func (p *pool) advance(offered ipnum.Pair) {
	for b := range offered.All {
		fp := p.byFamily[b.Family.Index()]
		last := &fp.last
		last.base, last.order, last.valid = b.Base, b.Order, true
		last.segment, last.inRange = fp.offeredSegment, fp.segments[fp.offeredSegment].inRange
	}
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
