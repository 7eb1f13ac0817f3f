package engine

import (
	"sort"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/rangelist"
)

// A poolGroup is the pools that have one groupKey. They are equally eligible for
// a request and equally suited to a holder, so only the first one that has the
// right addresses matters, and an index finds it. A config with thousands of
// pools has only a few groups.
type poolGroup struct {
	pools []*pool // in config order
	// These are by family index, and have a section for each pool.
	ranges, segments [2]*rangelist.List
}

type groupKey struct {
	families         [2]cidr.Family // the primary first
	orders           [2]uint8
	draining, manual bool
	skipEdges        bool
	// fewerIPv4 says which family runs out first. If pools that are out of
	// IPv4 alternated with pools that are out of IPv6, poolGroup.next would
	// visit each of them.
	fewerIPv4 bool
}

func (p *pool) groupKey() groupKey {
	key := groupKey{draining: p.status == Draining, manual: p.manual}
	copy(key.families[:], p.families)
	var blocks [2]ipnum.Uint128
	for _, f := range p.families {
		fp := p.family(f)
		i := fp.family.Index()
		key.orders[i], key.skipEdges = fp.order, key.skipEdges || fp.skip.Edges
		for _, s := range fp.segments {
			if whole := s.In(fp.family).Align(uint(fp.order)); whole.IsValid() {
				blocks[i] = blocks[i].Add(whole.To().Sub(whole.From()).Rsh(uint(fp.order)).Next())
			}
		}
	}
	key.fewerIPv4 = blocks[0].Less(blocks[1])
	return key
}

// groupPools puts each pool in a group, and gives it its part of the group's indexes.
func groupPools(pools []pool) (groups []poolGroup) {
	byKey := map[groupKey]int{}
	for i := range pools {
		key := pools[i].groupKey()
		at, ok := byKey[key]
		if !ok {
			at, byKey[key], groups = len(groups), len(groups), append(groups, poolGroup{})
		}
		groups[at].pools = append(groups[at].pools, &pools[i])
	}
	for i := range groups {
		for _, f := range groups[i].pools[0].families {
			groups[i].buildIndexes(f)
		}
	}
	return groups
}

func (g *poolGroup) buildIndexes(f cidr.Family) {
	ranges, segments := make([][]ipnum.Interval, len(g.pools)), make([][]ipnum.Interval, len(g.pools))
	for i, p := range g.pools {
		ranges[i], segments[i] = p.family(f).ranges, p.family(f).segmentIntervals()
	}
	at := ipnum.Family(f).Index()
	g.ranges[at], g.segments[at] = rangelist.New(ranges), rangelist.New(segments)
	for i, p := range g.pools {
		p.family(f).rangeIndex, p.family(f).segmentIndex = g.ranges[at].Section(i), g.segments[at].Section(i)
	}
}

// next returns the first pool, from g.pools[from] on, that matches in each of
// families, or nil. The function nextMatch returns the index of the first pool
// from i on that matches in one family, or len(g.pools).
func (g *poolGroup) next(from int, families []cidr.Family, nextMatch func(f cidr.Family, i int) int) *pool {
	for turn, agreed := 0, 0; from < len(g.pools); turn++ {
		if agreed == len(families) {
			return g.pools[from]
		}
		if i := nextMatch(families[turn%len(families)], from); i == from {
			agreed++
		} else {
			from, agreed = i, 1
		}
	}
	return nil
}

// position returns the index of the first pool whose ID is at least id.
func (g *poolGroup) position(id PoolID) int {
	if id == 0 {
		return 0
	}
	return sort.Search(len(g.pools), func(i int) bool { return g.pools[i].id >= id })
}

// nextCovering returns the first pool, from this ID on, that covers cidrs, or nil.
func (g *poolGroup) nextCovering(cidrs ipnum.Pair, from PoolID) *pool {
	start := g.position(from)
	if start < len(g.pools) && g.pools[start].covers(cidrs) {
		return g.pools[start]
	}
	families := make([]cidr.Family, 0, 2)
	for b := range cidrs.All {
		if g.ranges[b.Family.Index()] == nil {
			return nil
		}
		families = append(families, cidr.Family(b.Family))
	}
	return g.next(start+1, families, func(f cidr.Family, i int) int {
		q := rangelist.Covering(cidrs.Get(ipnum.Family(f)).Interval())
		return g.ranges[ipnum.Family(f).Index()].NextSection(i, &q)
	})
}

// nextWithRoom returns the first pool, from this ID on, that is not known to be
// full and that overlaps req.Within, or nil. The pools must be eligible.
func (g *poolGroup) nextWithRoom(req *Request, from PoolID) *pool {
	return g.next(g.position(from), g.pools[0].familiesFor(req), func(f cidr.Family, i int) int {
		fp := g.pools[0].family(f)
		segments := g.segments[fp.family.Index()]
		nextIn := func(bounds ipnum.Interval) int {
			q := rangelist.Overlapping(bounds, fp.orderFor(req))
			q.HasRoom = func(addrs ipnum.Interval) bool { return fp.hasRoom(addrs, bounds, fp.orderFor(req)) }
			return segments.NextSection(i, &q)
		}
		if req.Within == nil {
			return nextIn(anywhere())
		}
		first := len(g.pools)
		for _, within := range req.Within {
			if within.Family() == f {
				first = min(first, nextIn(ipnum.Span(within).Interval()))
			}
		}
		return first
	})
}
