package assign

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam/internal/engine"
)

// reusable has the pending and then the cooling entries of an object, oldest first,
// as one proposal goes through them. They are read only as far as is needed, and
// equal Wants share one search, so n Wants and n entries cost O(n).
type reusable struct {
	read     []entryID
	unread   entryID            // the next to read
	granted  int                // read[:granted] are results
	searches map[string]*search // by request
}

// A search looks for entries that serve one request.
type search struct {
	next int // into reusable.read
	// unpaired has the entries that lack their other family, oldest first, and
	// unpairedIn the same by pool. Those of one pool are of one family, or they
	// would have been paired.
	unpaired   []candidate
	unpairedIn map[engine.PoolID][]candidate
}

// A candidate is an entry, and a pool that could give it.
type candidate struct {
	entry    entryID
	pool     engine.PoolID
	position int // rises from the oldest entry to the newest
}

// reuse serves req with the object's pending and cooling entries: wholly if it can,
// or else in one of two families.
func (p *proposal) reuse(req *engine.Request) (grant, bool) {
	if p.reusable == nil {
		p.reusable = &reusable{unread: cmp.Or(p.firstIn(p.record, pending), p.firstIn(p.record, cooling)), searches: map[string]*search{}}
	}
	s := p.searchFor(req)
	if g, ok := p.reuseWhole(req, s); ok {
		return g, true
	}
	return p.reuseOneFamily(req, s)
}

func (p *proposal) searchFor(req *engine.Request) *search {
	all := p.reusable
	key := requestKey(req)
	if all.searches[key] == nil {
		for all.granted < len(all.read) && p.entries.at(all.read[all.granted]).is(marked) {
			all.granted++
		}
		all.searches[key] = &search{next: all.granted, unpairedIn: map[engine.PoolID][]candidate{}}
	}
	return all.searches[key]
}

// requestKey is equal for equal requests. It copies the lists, or every Want's
// would escape to the heap.
func requestKey(req *engine.Request) string {
	return fmt.Sprintf("%q %v %v %d %d %t %t %t", slices.Clone(req.Pools), slices.Clone(req.Families), slices.Clone(req.Within),
		req.IPv4Bits, req.IPv6Bits, req.Pools == nil, req.Families == nil, req.Within == nil)
}

// nextFor returns the next entry that s has not seen, or 0.
func (p *proposal) nextFor(s *search) entryID {
	all := p.reusable
	if s.next == len(all.read) {
		if all.unread == 0 {
			return 0
		}
		p.readOne()
	}
	s.next++
	return all.read[s.next-1]
}

func (p *proposal) readOne() {
	all, id := p.reusable, p.reusable.unread
	all.read, all.unread = append(all.read, id), p.following(id)
	if all.unread == 0 && p.entries.at(id).state == pending {
		all.unread = p.firstIn(p.record, cooling)
	}
}

// following returns the entry after id in its list, or 0.
func (p *proposal) following(id entryID) entryID {
	if e := p.entries.at(id); id != p.listOf(p.record, e.state).last {
		return e.next
	}
	return 0
}

// reuseWhole stops at the first entry that completes a result. Blocks that become
// pending later cannot change which that is, so a retry gets the same result.
func (p *proposal) reuseWhole(req *engine.Request, s *search) (grant, bool) {
	for id := p.nextFor(s); id != 0; id = p.nextFor(s) {
		pools := p.poolsFor(req, id)
		// Pairs come first, or a single-stack pool over the same range would make a
		// retry lose a family.
		if c, ok := p.oldestOfOtherFamily(s, id, pools); ok {
			return p.result(req, c.pool, c.entry, id), true
		}
		if c, ok := p.grantedWith(req, id, pools); ok {
			return p.result(req, c.pool, id, c.entry), true
		}
		for _, pool := range pools {
			if len(p.space.Families(pool, req)) == 1 {
				p.entries.at(id).flags &^= paired
				return p.result(req, pool, id), true
			}
		}
		for _, pool := range pools {
			c := candidate{id, pool, s.next}
			s.unpaired, s.unpairedIn[pool] = append(s.unpaired, c), append(s.unpairedIn[pool], c)
		}
	}
	return grant{}, false
}

// oldestOfOtherFamily returns the oldest unpaired entry that one of pools could give with id.
func (p *proposal) oldestOfOtherFamily(s *search, id entryID, pools []engine.PoolID) (oldest candidate, ok bool) {
	for _, pool := range pools {
		waiting := s.unpairedIn[pool]
		for len(waiting) > 0 && !p.isAvailable(waiting[0].entry) {
			waiting = waiting[1:]
			s.unpairedIn[pool] = waiting
		}
		if len(waiting) > 0 && p.entries.at(waiting[0].entry).family != p.entries.at(id).family && (!ok || waiting[0].position < oldest.position) {
			oldest, ok = waiting[0], true
		}
	}
	return oldest, ok
}

// grantedWith returns the entry that was granted together with id, if one of
// pools could still give both.
func (p *proposal) grantedWith(req *engine.Request, id entryID, pools []engine.PoolID) (candidate, bool) {
	e, next := p.entries.at(id), p.following(id)
	if !e.is(paired) || next == 0 || p.entries.at(next).family == e.family {
		return candidate{}, false
	}
	for _, pool := range p.poolsFor(req, next) {
		if slices.Contains(pools, pool) {
			return candidate{entry: next, pool: pool}, true
		}
	}
	return candidate{}, false
}

// reuseOneFamily completes the oldest entry whose pool has room in the other family.
func (p *proposal) reuseOneFamily(req *engine.Request, s *search) (grant, bool) {
	for len(s.unpaired) > 0 {
		c := s.unpaired[0]
		s.unpaired = s.unpaired[1:] // no room comes free during a proposal, so one try is enough
		if !p.isAvailable(c.entry) {
			continue
		}
		other := *req
		name, _ := p.space.Describe(c.pool)
		other.Pools, other.Families = []string{name}, []cidr.Family{cidr.IPv4 + cidr.IPv6 - cidr.Family(p.entries.at(c.entry).family)}
		if _, added, err := p.space.Next(&other); err == nil {
			p.take(c.entry, c.pool)
			return p.result(req, c.pool, c.entry, p.grantNew(added.First(), c.pool)), true
		}
	}
	return grant{}, false
}

// poolsFor returns the pools that could give an entry to req.
func (p *proposal) poolsFor(req *engine.Request, id entryID) []engine.PoolID {
	if !p.isAvailable(id) {
		return nil
	}
	return p.space.Offers(req, p.entries.at(id).block())
}

// isAvailable reports whether an entry overlaps nothing but the object's own pending
// and cooling entries, and none that this proposal has granted.
func (p *proposal) isAvailable(id entryID) bool {
	same := []entryID{id}
	if b := p.entries.at(id).block(); p.overlaps != nil && p.overlaps.nested[b] {
		same = p.overlapping(b.Span())
	}
	return !slices.ContainsFunc(same, func(id entryID) bool {
		e := p.entries.at(id)
		return p.sharersOf(e) != nil || e.owner != p.record.ID || e.state == held || e.is(marked)
	})
}

// take is regrant for an entry that may not have been read yet.
func (p *proposal) take(id entryID, pool engine.PoolID) {
	if id == p.reusable.unread {
		p.readOne() // before it changes lists, or the entries after it would be missed
	}
	p.regrant(id, pool)
}

// result grants entries, one of each family that the pool gives req.
func (p *proposal) result(req *engine.Request, pool engine.PoolID, ids ...entryID) grant {
	var blocks [2]ipnum.Block
	for _, id := range ids {
		p.take(id, pool)
		e := p.entries.at(id)
		blocks[e.family.Index()] = e.block()
	}
	if len(ids) == 2 && p.following(ids[0]) == ids[1] {
		p.entries.at(ids[0]).flags |= paired
	}
	g := grant{pool: pool}
	for _, f := range p.space.Families(pool, req) {
		g.cidrs = g.cidrs.With(blocks[ipnum.Family(f).Index()])
	}
	return g
}
