package assign

import "example.com/cidrplan/ipam/internal/engine"

// shrink gives memory back if most of it is for objects that are gone. Sync has just
// dropped this many records of deleted objects. If the one before dropped as many,
// objects come and go steadily, and their room would only have to grow again.
func (t *Tracker) shrink(dropped int) {
	const few = 256 // not worth a rebuild
	needed := t.records.Len() + min(dropped, t.lastDropped)
	t.lastDropped = dropped
	if int(t.entries.end()) > 2*t.entryCount+few || t.records.Peak() > 2*needed+few {
		t.space.Clear()
		t.rebuild(t.space, func(id engine.PoolID) engine.PoolID { return id })
	}
}

// rebuild moves everything to new tables, and to a space in which nothing is taken.
// The function renumber gives the IDs that the pools have there.
func (x *index) rebuild(space *engine.Space, renumber func(engine.PoolID) engine.PoolID) {
	old := *x
	x.init(space, old.records.Len())
	copyEntry := func(r record, e *entry, s state) entryID {
		id, copied := x.add(r, e.block(), s, space.PoolOf(e.block(), renumber(e.pool)))
		copied.flags |= e.flags & paired
		return id
	}
	for from := range old.records.All {
		_, at := x.records.Find(from.Owner)
		r := x.records.Insert(at, from.Owner)
		r.Value.version, r.Value.presence = from.Value.version, from.Value.presence
		x.setShareKey(r, old.shareKey(from))
	}
	// Only an entry in use can start to cool, so each is briefly its owner's one pending
	// entry. They go in order of time, in which each timer is placed in O(1).
	for id := old.timers.first(); id != 0; id = old.timers.at(id).later {
		e, timer := old.entries.at(id), old.timers.at(id)
		r, _ := x.records.Find(old.recordOf(e).Owner)
		x.cool(r, copyEntry(r, e, pending), timer.until, timer.shareKey)
		r.Value.inUse = entryList{}
	}
	for from := range old.records.All {
		r, _ := x.records.Find(from.Owner)
		for _, e := range old.each(from.Value.inUse) {
			copyEntry(r, e, e.state)
		}
		x.settle(r)
	}
}
