package assign

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
)

// spares are the pending and then the cooling entries of an object, oldest first,
// as one proposal goes through them. They are read only as far as is needed, and
// equal Wants share one search, so n Wants and n spares cost O(n).
type spares struct {
	read     []*entry
	unread   *entry             // the next to read
	used     int                // read[:used] are results
	searches map[string]*search // by request
}

// A search looks for spares that serve one request.
type search struct {
	next int // into spares.read
	// halves has the spares that lack their other family, oldest first, and
	// halvesIn the same by pool. Those of one pool are of one family, or they
	// would have been paired.
	halves   []half
	halvesIn map[string][]half
}

// A half is a spare that a pool could give together with a block of the other family.
type half struct {
	offer
	entry    *entry
	position int // rises from the oldest spare to the newest
}

// reuse serves req with spares, wholly if it can, or else in one of two families.
func (p *proposal) reuse(req ipam.Request) (ipam.Allocation, bool) {
	if p.spares == nil {
		oldest := cmp.Or(p.record.Value.entries[pending].first, p.record.Value.entries[cooling].first)
		if oldest == nil {
			return ipam.Allocation{}, false
		}
		p.spares = &spares{unread: oldest, searches: map[string]*search{}}
	}
	if _, err := p.pools.empty.Peek(req); err != nil {
		return ipam.Allocation{}, false
	}
	s := p.searchFor(req)
	if got, ok := p.reuseWhole(req, s); ok {
		return got, true
	}
	return p.reuseHalf(req, s)
}

func (p *proposal) searchFor(req ipam.Request) *search {
	all := p.spares
	key := fmt.Sprintf("%q %v %d %d %v", req.Pools, req.Families, req.IPv4Bits, req.IPv6Bits, req.Within)
	if all.searches[key] == nil {
		for all.used < len(all.read) && p.granted[all.read[all.used]] {
			all.used++
		}
		all.searches[key] = &search{next: all.used, halvesIn: map[string][]half{}}
	}
	return all.searches[key]
}

// next returns the next spare that s has not seen, or nil.
func (all *spares) next(s *search) *entry {
	if s.next == len(all.read) {
		if all.unread == nil {
			return nil
		}
		all.readOne()
	}
	s.next++
	return all.read[s.next-1]
}

func (all *spares) readOne() {
	e := all.unread
	all.read, all.unread = append(all.read, e), e.next
	if e.next == nil && e.state == pending {
		all.unread = e.record.Value.entries[cooling].first
	}
}

// reuseWhole stops at the first spare that completes a result. Blocks that become
// pending later cannot change which that is, so a retry gets the same result.
func (p *proposal) reuseWhole(req ipam.Request, s *search) (ipam.Allocation, bool) {
	for e := p.spares.next(s); e != nil; e = p.spares.next(s) {
		offers := p.offersFor(req, e)
		// Pairs come first, or a single-stack pool over the same range would make a
		// retry lose a family.
		if h, ok := p.oldestOtherHalf(s, e, offers); ok {
			return p.result(h.offer, p.regrant(h.offer, h.entry), p.regrant(h.offer, e)), true
		}
		if h, ok := p.pairedHalf(req, e, offers); ok {
			return p.result(h.offer, p.regrant(h.offer, e), p.regrant(h.offer, h.entry)), true
		}
		if i := slices.IndexFunc(offers, offer.isSingleStack); i >= 0 {
			e.paired = false
			return p.result(offers[i], p.regrant(offers[i], e)), true
		}
		for _, o := range offers {
			h := half{o, e, s.next}
			s.halves, s.halvesIn[o.pool] = append(s.halves, h), append(s.halvesIn[o.pool], h)
		}
	}
	return ipam.Allocation{}, false
}

// oldestOtherHalf returns the oldest half in s that one of e's pools could give with e.
func (p *proposal) oldestOtherHalf(s *search, e *entry, offers []offer) (oldest half, ok bool) {
	for _, o := range offers {
		waiting := s.halvesIn[o.pool]
		for len(waiting) > 0 && !p.isAvailable(waiting[0].entry) {
			waiting = waiting[1:]
			s.halvesIn[o.pool] = waiting
		}
		if len(waiting) > 0 && waiting[0].entry.block.Family != e.block.Family && (!ok || waiting[0].position < oldest.position) {
			oldest, ok = waiting[0], true
		}
	}
	return oldest, ok
}

// pairedHalf returns the spare that was allocated with e, if one of e's pools
// could still give both.
func (p *proposal) pairedHalf(req ipam.Request, e *entry, offers []offer) (half, bool) {
	if !e.paired || e.next == nil || e.next.block.Family == e.block.Family {
		return half{}, false
	}
	for _, o := range p.offersFor(req, e.next) {
		if slices.ContainsFunc(offers, func(own offer) bool { return own.pool == o.pool }) {
			return half{offer: o, entry: e.next}, true
		}
	}
	return half{}, false
}

// reuseHalf completes the oldest spare whose pool has room in the other family.
func (p *proposal) reuseHalf(req ipam.Request, s *search) (ipam.Allocation, bool) {
	for len(s.halves) > 0 {
		h := s.halves[0]
		s.halves = s.halves[1:] // no room comes free during a proposal, so one try is enough
		if !p.isAvailable(h.entry) {
			continue
		}
		other := 1 - slices.Index(h.families, cidr.Family(h.entry.block.Family))
		req.Pools, req.Families = []string{h.pool}, h.families[other:other+1]
		if added, ids, err := p.ledger.allocate(req); err == nil {
			return p.result(h.offer, p.regrant(h.offer, h.entry), p.grant(blockIn(&added), ids[0]).block), true
		}
	}
	return ipam.Allocation{}, false
}

// offersFor returns the pools that could give the spare e to req.
func (p *proposal) offersFor(req ipam.Request, e *entry) []offer {
	if !p.isAvailable(e) {
		return nil
	}
	return p.pools.offers(req, e.block)
}

// isAvailable reports whether the spare e overlaps nothing but other spares.
func (p *proposal) isAvailable(e *entry) bool {
	onlySpare := func(id slotID) bool {
		s := p.ledger.slots.at(id)
		own := s.entryOf(p.record)
		return s.firstRival(p.record, "") == nil && own.state != held && !p.granted[own]
	}
	if !p.ledger.slots.nested[e.slot] {
		return onlySpare(e.slot)
	}
	for _, a := range p.ledger.overlapping(e.block) {
		if !onlySpare(slotOfKey(a.Owner)) {
			return false
		}
	}
	return true
}

// regrant makes the spare e a result, from o's pool.
func (p *proposal) regrant(o offer, e *entry) ipnum.Block {
	if e == p.spares.unread {
		p.spares.readOne() // before it changes lists, or skipped spares would be read again
	}
	p.grant(e.block, e.slot)
	p.ledger.prefer(o.pool, e.slot, e.block)
	return e.block
}

// result returns blocks, one of each of o's families, as an Allocation.
func (p *proposal) result(o offer, blocks ...ipnum.Block) ipam.Allocation {
	if cidr.Family(blocks[0].Family) != o.families[0] {
		slices.Reverse(blocks)
	}
	var pair ipnum.Pair
	for _, b := range blocks {
		pair = pair.With(b)
	}
	return ipam.Allocation{Owner: p.record.Owner, CIDRs: cidr.DualStack(pair), Pool: o.pool, Status: ipam.Active}
}
