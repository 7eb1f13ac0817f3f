// Package engine has the rules of pools, and the free space that they hand out.
// ipam.Allocator and assign.Tracker each add a table of owners to it.
//
// Each IP family has one bitmap of its whole address space, which has every taken
// and reserved block, and only what is free there is offered. A pool only says where
// to look, with what block size and in what order.
package engine

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/rangelist"
	"example.com/cidrplan/overlap"
)

// A Space is one config and what is taken under it. Searches change it too, so
// every call needs exclusive access.
type Space struct {
	occupied [2]*occupancy.Map // by family index
	pools    []pool
	plain    *familyPool   // the first pool, if it has one family and serves any request
	home     [2]ipnum.Span // by family index; see findHome
	byName   map[string]PoolID
	groups   []poolGroup
	segments [2][]*rangelist.List // of every group, by family index

	reserved      []cidr.Range             // merged, with the IPv4-mapped range
	reservedIndex *overlap.Index[struct{}] // of those in the config; nil if it has none
	measured      bool                     // each pool knows its capacity
}

// New validates a config, and returns a Space in which nothing is taken. It keeps
// no reference to the slices. The function convert turns an ipam.Pool, which this
// package cannot import, into its namesake.
func New[P any, O ~uint8](pools []P, reserved []cidr.Range, convert func(P) Pool[O]) (*Space, *Error) {
	s := &Space{pools: make([]pool, len(pools)), byName: make(map[string]PoolID, len(pools))}
	for i := range pools {
		p := convert(pools[i])
		cfg := Pool[Order]{p.Name, p.Ranges, p.IPv4Bits, p.IPv6Bits, p.Draining, p.Manual, Order(p.Order), p.SkipEnds, p.SkipZeroAnd255, p.Exclude}
		if err := s.addPool(PoolID(i), &cfg); err != nil {
			err.Pool = p.Name
			return nil, err
		}
	}
	if err := s.reserve(reserved); err != nil {
		return nil, err
	}
	if len(s.pools) > 0 {
		first := &s.pools[0]
		for _, f := range first.families {
			s.home[ipnum.Family(f).Index()] = s.findHome(f)
		}
		if len(first.families) == 1 && first.eligible(new(Request)) {
			s.plain = first.family(first.families[0])
		}
	}
	s.groups = groupPools(s.pools)
	for _, g := range s.groups {
		for i, list := range g.segments {
			if list != nil {
				s.segments[i] = append(s.segments[i], list)
			}
		}
	}
	s.Clear()
	return s, nil
}

// Empty returns a Space that has no pools.
func Empty() *Space {
	s, _ := New[struct{}, Order](nil, nil, nil) // the zero config is valid
	return s
}

func (s *Space) addPool(id PoolID, cfg *Pool[Order]) *Error {
	if cfg.Name == "" {
		return Invalidf("name", "is empty in pool %d of %d; give each pool a name", id+1, len(s.pools))
	}
	if _, taken := s.byName[cfg.Name]; taken {
		return Invalidf("name", "is used twice; give each pool a unique name")
	}
	s.byName[cfg.Name] = id
	return s.pools[id].init(id, cfg)
}

func (s *Space) reserve(ranges []cidr.Range) *Error {
	if err := validateRanges("reserved", ranges); err != nil {
		return err
	}
	s.reserved = []cidr.Range{cidr.Range(ipnum.Mapped().Span())}
	if len(ranges) > 0 {
		entries := make([]overlap.Entry[struct{}], len(ranges))
		for i, r := range ranges {
			entries[i].Range = r
		}
		s.reservedIndex, _ = overlap.NewIndex(entries) // fails only on an invalid range
		s.reserved = cidr.Merge(append(s.reserved, ranges...)...)
	}
	return nil
}

// Clear frees every block, and the memory that it took.
func (s *Space) Clear() {
	s.occupied = s.newMaps()
	for i := range s.pools {
		p := &s.pools[i]
		p.owners = [2]int{}
		for _, f := range p.families {
			p.family(f).occupied, p.family(f).lazyRegion = s.Map(ipnum.Family(f)), nil
		}
	}
	for _, list := range slices.Concat(s.segments[0], s.segments[1]) {
		list.ClearFull(anywhere())
	}
}

// newMaps returns a map for each family in which only the reserved addresses are taken.
func (s *Space) newMaps() [2]*occupancy.Map {
	orders := defaultOrders
	for _, p := range slices.Backward(s.pools) {
		for i, fp := range p.byFamily {
			if fp != nil && p.status == Active {
				orders[i] = fp.order
			}
		}
	}
	maps := [2]*occupancy.Map{occupancy.New(ipnum.V4, uint(orders[0])), occupancy.New(ipnum.V6, uint(orders[1]))}
	for _, r := range s.reserved {
		for b := range ipnum.Span(r).Blocks {
			maps[b.Family.Index()].Add(b.Base, uint(b.Order), occupancy.NoHolder)
		}
	}
	return maps
}

// Resume takes over the NextFit positions of the Space that s replaces. It returns
// a function from the IDs of old's pools to those of their namesakes in s.
func (s *Space) Resume(old *Space) func(PoolID) PoolID {
	ids := make([]PoolID, len(old.pools))
	for i, p := range old.pools {
		if ids[i] = s.PoolNamed(p.name); ids[i] == NoPool {
			continue
		}
		for _, f := range p.families {
			if fp := s.pools[ids[i]].family(f); fp != nil {
				fp.resume(p.family(f))
			}
		}
	}
	return func(id PoolID) PoolID {
		if id == NoPool {
			return NoPool
		}
		return ids[id]
	}
}

// Map returns the bitmap of a family. Blocks may be added to it, but only
// [Space.Release] may remove one.
func (s *Space) Map(f ipnum.Family) *occupancy.Map { return s.occupied[f.Index()] }

// UpdateRanks ends the loading of blocks, with the work that the first search would do.
func (s *Space) UpdateRanks() {
	for _, m := range s.occupied {
		m.UpdateRanks()
	}
}

// Release removes a block from its bitmap.
func (s *Space) Release(b ipnum.Block, holder occupancy.Holder) {
	s.Map(b.Family).Remove(b.Base, uint(b.Order), holder)
	for _, segments := range s.segments[b.Family.Index()] {
		if segments.HasFull() {
			segments.ClearFull(b.Interval())
		}
	}
}

// PoolCount returns the number of pools.
func (s *Space) PoolCount() int { return len(s.pools) }

// PoolNamed returns the ID of the pool with this name, or NoPool.
func (s *Space) PoolNamed(name string) PoolID {
	switch {
	case name == "":
		return NoPool
	case len(s.pools) > 0 && s.pools[0].name == name: // the usual case
		return 0
	}
	if id, ok := s.byName[name]; ok {
		return id
	}
	return NoPool
}

// named returns the pool with this name, or nil.
func (s *Space) named(name string) *pool {
	if id := s.PoolNamed(name); id != NoPool {
		return &s.pools[id]
	}
	return nil
}

// Describe returns the name of a pool, and the status of its holders.
func (s *Space) Describe(id PoolID) (string, Status) {
	if id == NoPool {
		return "", Foreign
	}
	return s.pools[id].name, s.pools[id].status
}
