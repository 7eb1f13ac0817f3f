package assign

import (
	"slices"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// overlaps has what only entries that overlap need: shared addresses, and conflicts.
type overlaps struct {
	shared map[ipnum.Block]*sharers // the blocks that have several entries
	// nested has the blocks that have overlapped a larger or smaller one. The others
	// need no search for conflicts.
	nested map[ipnum.Block]bool
	// nestedHolders caches firstNestedHolders, until a nested block changes.
	nestedHolders map[ipnum.Block][2]*member
}

// sharers has the entries for one block. Only those that are held make a conflict.
type sharers struct{ held, other memberSet }

func (s *sharers) add(m member, st state) {
	if st == held {
		s.held.add(m)
	} else {
		s.other.add(m)
	}
}

func (s *sharers) remove(owner string) {
	s.held.remove(owner)
	s.other.remove(owner)
}

func (x *index) member(id entryID) member {
	e := x.entries.at(id)
	r := x.recordOf(e)
	if e.state == cooling {
		return member{id, r.Owner, x.timers.at(id).shareKey}
	}
	return member{id, r.Owner, x.shareKey(r)}
}

// sharersOf returns the entries for the block of e, if there are several.
func (x *index) sharersOf(e *entry) *sharers {
	if x.overlaps == nil {
		return nil
	}
	return x.overlaps.shared[e.block()]
}

// overlapping returns one entry for each distinct block that overlaps span. The
// first call for a family that finds any indexes its entries by address.
func (x *index) overlapping(span ipnum.Span) (ids []entryID) {
	m := x.space.Map(span.Family())
	if b, ok := span.Block(); ok && m.IsFree(b) {
		return nil
	}
	if !m.Indexed() {
		m.IndexHolders(func(yield func(occupancy.Holder, ipnum.Block) bool) {
			for id := range x.entries.end() {
				if e := x.entries.at(id); e.is(inBitmap) && e.family == span.Family() && !yield(occupancy.Holder(id), e.block()) {
					return
				}
			}
		}, func(a, b occupancy.Holder) bool { return a < b })
	}
	m.Holders(span.Interval(), func(id occupancy.Holder) { ids = append(ids, entryID(id)) })
	return ids
}

// entryOf returns the entry of r for the same block as id, or 0.
func (x *index) entryOf(r record, id entryID) entryID {
	e := x.entries.at(id)
	if s := x.sharersOf(e); s != nil {
		return max(s.held.entryOf(r.Owner), s.other.entryOf(r.Owner))
	}
	if e.owner == r.ID {
		return id
	}
	return 0
}

func (x *index) findByAddress(r record, b ipnum.Block) entryID {
	// A block equal to b also covers its first address, and fewer others do.
	for _, id := range x.overlapping(ipnum.Block{Base: b.Base, Family: b.Family}.Span()) {
		if x.entries.at(id).block() == b {
			return x.entryOf(r, id)
		}
	}
	return 0
}

// occupyOverlapped takes the block of a new entry, which is not free.
func (x *index) occupyOverlapped(id entryID) {
	e := x.entries.at(id)
	b, s := e.block(), x.sharersOf(e)
	if s == nil {
		others := x.overlapping(b.Span())
		if len(others) > 0 && x.overlaps == nil {
			x.overlaps = &overlaps{shared: map[ipnum.Block]*sharers{}, nested: map[ipnum.Block]bool{}}
		}
		equal := slices.IndexFunc(others, func(other entryID) bool { return x.entries.at(other).block() == b })
		if equal < 0 {
			for _, other := range others {
				x.overlaps.nested[x.entries.at(other).block()], x.overlaps.nested[b] = true, true
				x.overlaps.nestedHolders = nil
			}
			x.addToBitmap(id)
			return
		}
		s = new(sharers)
		s.add(x.member(others[equal]), x.entries.at(others[equal]).state)
		x.overlaps.shared[b] = s
	}
	x.updateOverlaps(id)
}

func (x *index) addToBitmap(id entryID) {
	e := x.entries.at(id)
	x.space.Map(e.family).Add(e.base, uint(e.order), occupancy.Holder(id))
	e.flags |= inBitmap
}

// updateOverlaps records the state and the share key that an entry has now.
func (x *index) updateOverlaps(id entryID) {
	e := x.entries.at(id)
	x.overlaps.changed(e.block())
	if s := x.sharersOf(e); s != nil {
		m := x.member(id)
		s.remove(m.owner)
		s.add(m, e.state)
	}
}

// leaveOverlaps forgets an entry, and reports whether another keeps its block taken.
func (x *index) leaveOverlaps(id entryID) (stillTaken bool) {
	e := x.entries.at(id)
	b, s := e.block(), x.sharersOf(e)
	x.overlaps.changed(b)
	if s == nil {
		delete(x.overlaps.nested, b)
		return false
	}
	s.remove(x.recordOf(e).Owner)
	if e.is(inBitmap) {
		x.space.Release(b, occupancy.Holder(id))
		x.addToBitmap(firstByOwner(s.held.firstRival("", ""), s.other.firstRival("", "")).entry)
	}
	if s.held.len()+s.other.len() == 1 {
		delete(x.overlaps.shared, b)
	}
	return true
}

func (o *overlaps) changed(b ipnum.Block) {
	if o.nestedHolders != nil && o.nested[b] {
		o.nestedHolders = nil
	}
}

// firstRival returns the first entry by owner, of those for the same block as id,
// that is not self's and does not share with shareKey; or nil.
func (x *index) firstRival(id entryID, self, shareKey string, heldOnly bool) *member {
	e := x.entries.at(id)
	switch s := x.sharersOf(e); {
	case s != nil && heldOnly:
		return s.held.firstRival(self, shareKey)
	case s != nil:
		return firstByOwner(s.held.firstRival(self, shareKey), s.other.firstRival(self, shareKey))
	case heldOnly && e.state != held:
		return nil
	}
	if m := x.member(id); m.owner != self && (shareKey == "" || m.shareKey != shareKey) {
		return &member{id, m.owner, m.shareKey}
	}
	return nil
}

// conflict returns the first other owner, by name, that holds a part of an entry's
// block and does not share it; or "".
func (x *index) conflict(id entryID) string {
	self, b := x.member(id), x.entries.at(id).block()
	rival := x.firstRival(id, self.owner, self.shareKey, true)
	if x.overlaps.nested[b] {
		for _, holder := range x.firstNestedHolders(b) {
			if holder != nil && holder.owner != self.owner {
				rival = firstByOwner(rival, holder)
			}
		}
	}
	if rival == nil {
		return ""
	}
	return rival.owner
}

// firstNestedHolders returns the first two owners, by name, that hold a block inside
// or around b. At most one of them is the owner that asks.
func (x *index) firstNestedHolders(b ipnum.Block) [2]*member {
	holders, ok := x.overlaps.nestedHolders[b]
	if ok {
		return holders
	}
	others := x.overlapping(b.Span())
	firstBut := func(skipped string) (first *member) {
		for _, id := range others {
			if x.entries.at(id).block() != b {
				first = firstByOwner(first, x.firstRival(id, skipped, "", true))
			}
		}
		return first
	}
	if holders[0] = firstBut(""); holders[0] != nil {
		holders[1] = firstBut(holders[0].owner)
	}
	if x.overlaps.nestedHolders == nil {
		x.overlaps.nestedHolders = map[ipnum.Block][2]*member{}
	}
	x.overlaps.nestedHolders[b] = holders
	return holders
}
