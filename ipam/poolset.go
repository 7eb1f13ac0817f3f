package ipam

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/rangelist"
	"example.com/cidrplan/overlap"
)

// A poolSet is a valid Config, indexed for the allocator.
type poolSet struct {
	config   Config
	pools    []pool
	byName   map[string]poolID
	groups   []poolGroup
	segments [2][]*rangelist.List     // of every group, by family index
	reserved *overlap.Index[struct{}] // nil if config.Reserved is empty
}

// newPoolSet validates and copies cfg.
func newPoolSet(cfg Config) (poolSet, error) {
	cfg = cfg.clone()
	s := poolSet{config: cfg, pools: make([]pool, len(cfg.Pools)), byName: make(map[string]poolID, len(cfg.Pools))}
	for i := range cfg.Pools {
		if err := s.addPool(poolID(i)); err != nil {
			err.Pool = cfg.Pools[i].Name
			return poolSet{}, err
		}
	}
	if err := validateRanges("reserved", cfg.Reserved); err != nil {
		return poolSet{}, err
	}
	s.groups = groupPools(s.pools)
	for _, g := range s.groups {
		for i, list := range g.segments {
			if list != nil {
				s.segments[i] = append(s.segments[i], list)
			}
		}
	}
	if len(cfg.Reserved) > 0 {
		entries := make([]overlap.Entry[struct{}], len(cfg.Reserved))
		for i, r := range cfg.Reserved {
			entries[i].Range = r
		}
		s.reserved, _ = overlap.NewIndex(entries) // fails only on an invalid range
	}
	return s, nil
}

func (s *poolSet) addPool(id poolID) *Error {
	name := s.config.Pools[id].Name
	if name == "" {
		return invalidf("name", "is empty in pool %d of %d; give each pool a name", id+1, len(s.pools))
	}
	if _, taken := s.byName[name]; taken {
		return invalidf("name", "is used twice; give each pool a unique name")
	}
	s.byName[name] = id
	return s.pools[id].init(id, &s.config.Pools[id])
}

// idOf returns the ID of the pool with this name, or noPool.
func (s *poolSet) idOf(name string) poolID {
	if name != "" {
		if id, ok := s.byName[name]; ok {
			return id
		}
	}
	return noPool
}

// named returns the pool with this name, or nil.
func (s *poolSet) named(name string) *pool {
	if id := s.idOf(name); id != noPool {
		return &s.pools[id]
	}
	return nil
}

// choose returns the first eligible pool that has room for req, and the blocks
// that it would grant.
func (s *poolSet) choose(req *Request) (*pool, ipnum.Pair, *Error) {
	if err := req.validate(); err != nil {
		return nil, ipnum.Pair{}, err
	}
	for _, name := range req.Pools {
		if p := s.named(name); p.eligible(req) {
			if cidrs := p.offer(req); !cidrs.IsZero() {
				return p, cidrs, nil
			}
		}
	}
	if len(req.Pools) == 0 && len(s.pools) > 0 {
		// The first pool usually has room, and then no index is needed.
		p := &s.pools[0]
		if !p.eligible(req) {
			p = s.nextWithRoom(req, 1)
		}
		for ; p != nil; p = s.nextWithRoom(req, p.id+1) {
			if cidrs := p.offer(req); !cidrs.IsZero() {
				return p, cidrs, nil
			}
		}
	}
	return nil, ipnum.Pair{}, s.errNoOffer(req)
}

// nextWithRoom returns the first eligible pool, from this ID on, that may have
// room for req, or nil.
func (s *poolSet) nextWithRoom(req *Request, from poolID) *pool {
	return s.firstEligible(req, func(g *poolGroup) *pool { return g.nextWithRoom(req, from) })
}

// firstCovering returns the first eligible pool that covers cidrs, or nil.
func (s *poolSet) firstCovering(req *Request, cidrs ipnum.Pair) *pool {
	if len(req.Pools) == 0 {
		return s.firstEligible(req, func(g *poolGroup) *pool { return g.firstCovering(cidrs) })
	}
	for _, name := range req.Pools {
		if p := s.named(name); p.eligible(req) && p.covers(cidrs) {
			return p
		}
	}
	return nil
}

// firstEligible calls pick for each group that is eligible for req, which names
// no pools, and returns the result that comes first in the config.
func (s *poolSet) firstEligible(req *Request, pick func(*poolGroup) *pool) (first *pool) {
	for i := range s.groups {
		if g := &s.groups[i]; g.pools[0].eligible(req) {
			if p := pick(g); p != nil && (first == nil || p.id < first.id) {
				first = p
			}
		}
	}
	return first
}

// allReserved returns every reserved range, the IPv4-mapped one included.
func (s *poolSet) allReserved() []cidr.Range {
	return append(slices.Clip(s.config.Reserved), cidr.Range(ipnum.Mapped().Span()))
}

// firstReserved returns the first reserved range that overlaps b. There must be one.
func (s *poolSet) firstReserved(b ipnum.Block) cidr.Range {
	for entry := range s.reserved.Search(cidr.Range(b.Span())) {
		return entry.Range
	}
	return cidr.Range(ipnum.Mapped().Span())
}

// newMaps returns a map for each family in which only the reserved addresses are taken.
func (s *poolSet) newMaps() [2]*occupancy.Map {
	orders := defaultOrders
	for _, p := range slices.Backward(s.pools) {
		for i, fp := range p.byFamily {
			if fp != nil && !p.Draining {
				orders[i] = fp.order
			}
		}
	}
	maps := [2]*occupancy.Map{occupancy.New(ipnum.V4, uint(orders[0])), occupancy.New(ipnum.V6, uint(orders[1]))}
	for _, r := range cidr.Merge(s.allReserved()...) {
		for _, p := range r.Prefixes() {
			base, f := ipnum.FromAddrVerbatim(p.Addr())
			maps[f.Index()].Add(base, f.Width()-uint(p.Bits()), occupancy.NoHolder)
		}
	}
	return maps
}

// describe sets out to what h holds, as callers see it. It does not return
// the value, since copying a struct that was just written stalls the CPU.
func (s *poolSet) describe(h *holder, out *Allocation) {
	out.Owner, out.CIDRs, out.Pool, out.Status = h.Owner, cidr.DualStack(h.Value.cidrs), "", Foreign
	if h.Value.pool != noPool {
		out.Pool, out.Status = s.pools[h.Value.pool].Name, s.pools[h.Value.pool].status
	}
}

// appendDescribed appends what h holds to list.
func (s *poolSet) appendDescribed(list []Allocation, h *holder) []Allocation {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list)) // append alone grows a long list by only a quarter
	}
	list = append(list, Allocation{})
	s.describe(h, &list[len(list)-1])
	return list
}
