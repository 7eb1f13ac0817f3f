package ipam

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// defaultOrders are a /24 and a /64, as in Kubernetes.
var defaultOrders = [2]uint8{32 - 24, 128 - 64}

// A pool is a valid Pool, split by family.
type pool struct {
	*Pool
	id       poolID
	status   Status        // of its holders
	families []cidr.Family // the primary first
	lanes    [2]lane       // by family index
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
		if p.has(ipnum.Family(f)) {
			continue
		}
		p.families = append(p.families, f)
		l := p.lane(f)
		*l = newLane(cfg, ipnum.Family(f))
		if reason := misfit(l.spans(), l.order); reason != "" {
			return invalidf("ranges", "%s; widen a range, or set a longer %s",
				reason, bitsFields[l.family.Index()]).inFamily(f)
		}
	}
	return nil
}

func (p *pool) lane(f cidr.Family) *lane { return &p.lanes[ipnum.Family(f).Index()] }

func (p *pool) has(f ipnum.Family) bool { return len(p.lanes[f.Index()].ranges) > 0 }

// familiesFor returns the families that p would grant req.
func (p *pool) familiesFor(req *Request) []cidr.Family {
	if len(req.Families) > 0 {
		return req.Families
	}
	return p.families
}

// refusal says why p may not serve req, or returns "" if it may. A nil pool is
// one that req names in vain.
func (p *pool) refusal(req *Request) string {
	switch {
	case p == nil:
		return "does not exist"
	case p.Draining:
		return "is draining"
	case p.Manual && len(req.Pools) == 0:
		return "is manual"
	}
	for _, f := range req.Families {
		if !p.has(ipnum.Family(f)) {
			return [2]string{"has no IPv4 range", "has no IPv6 range"}[ipnum.Family(f).Index()]
		}
	}
	return ""
}

// An offer is the blocks that a pool would grant next.
type offer struct {
	pool   *pool
	cidrs  ipnum.Pair
	places [2]place // by family index
}

// offer sets o to a free block of each family, or reports that one has none.
func (p *pool) offer(req *Request, o *offer) bool {
	*o = offer{pool: p}
	for _, f := range p.familiesFor(req) {
		l := p.lane(f)
		next := l.next(req)
		if !next.valid {
			return false
		}
		o.places[l.family.Index()] = next
		o.cidrs = o.cidrs.With(ipnum.Block{Base: next.base, Order: next.order, Family: l.family})
	}
	return true
}

// advance moves the pool's NextFit positions to the offered blocks.
func (o *offer) advance() {
	for i := range o.places {
		if o.places[i].valid {
			o.pool.lanes[i].last = o.places[i]
		}
	}
}

// covers reports whether each of the blocks lies within one range of p.
func (p *pool) covers(cidrs ipnum.Pair) bool {
	first, second := cidrs.First(), cidrs.Second()
	return p.lanes[first.Family.Index()].covers(first) && (!second.IsValid() || p.lanes[second.Family.Index()].covers(second))
}
