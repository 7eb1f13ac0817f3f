package assign

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/overlap"
)

// A poolSet says what a config allows, whatever is taken. It leaves the rules to
// an allocator in which nothing is held.
type poolSet struct {
	empty   *ipam.Allocator
	pools   []ipam.Pool
	byRange *overlap.Index[int] // of indexes into pools
}

func newPoolSet(cfg ipam.Config) (*poolSet, error) {
	empty, err := ipam.New(cfg)
	if err != nil {
		return nil, err
	}
	s := &poolSet{empty: empty, pools: empty.Config().Pools}
	var ranges []overlap.Entry[int]
	for i, p := range s.pools {
		for _, r := range p.Ranges {
			ranges = append(ranges, overlap.Entry[int]{Range: r, Value: i})
		}
	}
	s.byRange, err = overlap.NewIndex(ranges)
	return s, err
}

// claim returns what Claim would if nothing were taken.
func (s *poolSet) claim(req ipam.Request, cidrs cidr.DualStack) (ipam.Allocation, error) {
	defer s.empty.Release(req.Owner)
	return s.empty.Claim(req, cidrs)
}

// describe returns cidrs with the pool and status that they have together.
func (s *poolSet) describe(owner string, cidrs cidr.DualStack) (ipam.Allocation, error) {
	defer s.empty.Release(owner)
	return s.empty.Occupy(owner, cidrs)
}

// An offer is a pool that could give a block.
type offer struct {
	pool     string
	families []cidr.Family // all that the pool would give the request, in order
}

func (o offer) isSingleStack() bool { return len(o.families) == 1 }

// offers returns the pools that could give b to req if it were free, in the
// order in which req tries them.
func (s *poolSet) offers(req ipam.Request, b ipnum.Block) (offers []offer) {
	r := cidr.Range(b.Span())
	if !isWithin(r, req.Within) {
		return nil
	}
	for _, i := range s.candidates(req.Pools, r) {
		// With the other family's limits left out, only b can make this fail.
		req.Pools, req.Within = []string{s.pools[i].Name}, []cidr.Range{r}
		got, err := s.empty.Peek(req)
		if pair := ipnum.Pair(got.CIDRs); err == nil && pair.Get(b.Family) == b {
			o := offer{pool: got.Pool}
			for block := range pair.All {
				o.families = append(o.families, cidr.Family(block.Family))
			}
			offers = append(offers, o)
		}
	}
	return offers
}

// candidates returns the pools that overlap r, of those that a request with
// these names tries, in the order in which it does.
func (s *poolSet) candidates(names []string, r cidr.Range) (indexes []int) {
	rank := func(i int) int {
		if len(names) > 0 {
			return slices.Index(names, s.pools[i].Name)
		}
		if s.pools[i].Manual {
			return -1
		}
		return i
	}
	for found := range s.byRange.Search(r) {
		if rank(found.Value) >= 0 {
			indexes = append(indexes, found.Value)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int { return rank(a) - rank(b) })
	return slices.Compact(indexes)
}

// isWithin reports whether a request with these Within ranges may have r.
func isWithin(r cidr.Range, within []cidr.Range) bool {
	narrowed := false
	for _, w := range within {
		if w.Covers(r) {
			return true
		}
		narrowed = narrowed || w.Family() == r.Family()
	}
	return !narrowed
}
