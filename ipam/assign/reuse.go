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
	halvesIn map[string][]*entry
}

type half struct {
	offer
	entry *entry
}

// reuse serves req with spares, wholly if it can, or else in one of two families.
func (p *proposal) reuse(req ipam.Request) (ipam.Allocation, bool) {
	if p.spares == nil {
		oldest := cmp.Or(p.record.entries[pending].first, p.record.entries[cooling].first)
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
		all.searches[key] = &search{next: all.used, halvesIn: map[string][]*entry{}}
	}
	return all.searches[key]
}

// nextSpare returns the next spare that s has not seen, or nil.
func (p *proposal) nextSpare(s *search) *entry {
	all := p.spares
	if s.next == len(all.read) {
		e := all.unread
		if e == nil {
			return nil
		}
		all.read, all.unread = append(all.read, e), e.next
		if e.next == nil && e.state == pending {
			all.unread = p.record.entries[cooling].first
		}
	}
	s.next++
	return all.read[s.next-1]
}

// reuseWhole stops at the first spare that completes a result. Blocks that become
// pending later cannot change which that is, so a retry gets the same result.
func (p *proposal) reuseWhole(req ipam.Request, s *search) (ipam.Allocation, bool) {
	for e := p.nextSpare(s); e != nil; e = p.nextSpare(s) {
		if !p.isAvailable(e) {
			continue
		}
		for _, o := range p.pools.offers(req, e.block) {
			if len(o.families) == 1 {
				return p.result(o, p.regrant(o, e)), true
			}
			waiting := s.halvesIn[o.pool]
			for len(waiting) > 0 && !p.isAvailable(waiting[0]) {
				waiting = waiting[1:]
			}
			if len(waiting) > 0 && waiting[0].block.Family != e.block.Family {
				s.halvesIn[o.pool] = waiting[1:]
				return p.result(o, p.regrant(o, waiting[0]), p.regrant(o, e)), true
			}
			s.halves, s.halvesIn[o.pool] = append(s.halves, half{o, e}), append(waiting, e)
		}
	}
	return ipam.Allocation{}, false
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
		if added, err := p.allocate(req); err == nil {
			return p.result(h.offer, p.regrant(h.offer, h.entry), blockIn(&added)), true
		}
	}
	return ipam.Allocation{}, false
}

// isAvailable reports whether the spare e overlaps nothing but other spares.
func (p *proposal) isAvailable(e *entry) bool {
	onlySpare := func(id slotID) bool {
		s := &p.ledger.slots[id]
		own := s.entryOf(p.record)
		return s.firstRival(p.record, "") == nil && own.state != held && !p.granted[own]
	}
	if !p.ledger.nested[e.slot] {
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
	return ipam.Allocation{Owner: p.record.owner, CIDRs: cidr.DualStack(pair), Pool: o.pool, Status: ipam.Active}
}
