package engine

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// room is how much of a familyPool is free.
type room struct{ blocks, addresses ipnum.Uint128 }

// CountOwners adds delta to the Owners of a pool's Usage. It ignores NoPool.
func (s *Space) CountOwners(id PoolID, f ipnum.Family, delta int) {
	if id != NoPool {
		s.pools[id].owners[f.Index()] += delta
	}
}

// Usage yields a row for each pool and family.
func (s *Space) Usage(yield func(Usage) bool) {
	if !s.measured {
		s.measure()
	}
	for i := range s.pools {
		p := &s.pools[i]
		for _, f := range p.families {
			fp := p.family(f)
			free := fp.roomIn(fp.occupied)
			largest, _ := fp.region().Fit(anywhere(), occupancy.Fit{Largest: true})
			if !yield(Usage{
				Pool: p.name, Family: f, Owners: p.owners[fp.family.Index()],
				Capacity: fp.capacity.blocks.Big(), Free: free.blocks.Big(),
				Addresses: fp.capacity.addresses.Big(), FreeAddresses: free.addresses.Big(), LargestFree: largest.Prefix(),
			}) {
				return
			}
		}
	}
}

// measure finds each pool's capacity: its room while nothing is taken.
func (s *Space) measure() {
	empty := s.newMaps()
	for i := range s.pools {
		for at, fp := range s.pools[i].byFamily {
			if fp != nil {
				fp.capacity = fp.roomIn(empty[at])
			}
		}
	}
	s.measured = true
}

func (fp *familyPool) roomIn(m *occupancy.Map) (r room) {
	for _, piece := range fp.region().Pieces() {
		r.blocks = r.blocks.Add(m.CountFree(piece, fp.queryFor(fp.order)))
		r.addresses = r.addresses.Add(m.CountFree(piece, occupancy.Query{}))
	}
	if fp.order > 0 {
		return r
	}
	for _, end := range fp.skip.Addrs {
		if fp.region().Contains(end) {
			r.blocks = r.blocks.Sub(m.CountFree(ipnum.Block{Base: end, Family: fp.family}, fp.queryFor(0)))
		}
	}
	return r
}

// Free returns the addresses of a pool that are not taken, reserved or excluded.
func (s *Space) Free(id PoolID) []cidr.Range {
	free := []cidr.Range{}
	if id == NoPool {
		return free
	}
	var all []cidr.Range
	for _, f := range s.pools[id].families {
		for _, part := range s.pools[id].family(f).segments {
			all = append(all, cidr.Range(part.In(ipnum.Family(f))))
		}
	}
	for _, r := range cidr.Merge(all...) {
		span := ipnum.Span(r)
		s.Map(span.Family()).Gaps(span, func(gap ipnum.Span) { free = append(free, cidr.Range(gap)) })
	}
	return free
}
