package assign

import "example.com/cidrplan/internal/ipnum"

// Observe records what is written in o. Call it for every add and update event.
// Events may come late, twice or out of order: a version that is not newer than
// the last one seen is ignored. A newer one replaces the object's blocks and
// share key, and ends its pending blocks.
//
// The blocks are already in use, so they are never refused. They may be outside
// every pool, reserved, or another owner's too; [Tracker.Blocks] reports that.
// Invalid and repeated prefixes are skipped, host bits are cleared, and an
// IPv4-mapped prefix counts as IPv4. Observe fails, with [ipam.ErrInvalid], only
// if o.Owner is empty.
func (t *Tracker) Observe(o Object) error {
	if o.Owner == "" {
		return errNoOwner()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	t.observe(&o)
	return nil
}

// observe returns the record of o's owner, which may be of a newer version.
func (t *Tracker) observe(o *Object) *record {
	found, at := t.records.Find(o.Owner)
	if found.Entry == nil {
		found = t.records.Insert(at, o.Owner)
	}
	r := found.Entry
	if r.Value.presence == unknown || o.Version > r.Value.version {
		r.Value.version, r.Value.presence, r.Value.epoch = o.Version, live, t.epoch
		t.replaceBlocks(r, o)
	}
	return r
}

// replaceBlocks makes r hold exactly o's blocks under o's key, with none pending.
func (t *Tracker) replaceBlocks(r *record, o *Object) {
	oldKey := r.Value.shareKey
	if o.ShareKey != oldKey {
		t.ledger.rekey(r, o.ShareKey)
	}
	// Most versions repeat the last one's blocks, in order, and need no lookup.
	expected := r.Value.entries[held].first
	for _, p := range o.Blocks {
		b := ipnum.BlockOf(p)
		if !b.IsValid() {
			continue
		}
		e := expected
		if e == nil || e.block != b {
			e = t.hold(r, b)
		}
		e.keep, expected = true, e.next
	}
	t.sweep(r, oldKey)
}

func (t *Tracker) hold(r *record, b ipnum.Block) *entry {
	if oldest := r.Value.entries[pending].first; oldest != nil && oldest.block == b {
		return t.take(r, b, oldest.slot, held)
	}
	return t.take(r, b, t.ledger.slotFor(b), held)
}

// sweep ends the entries of r that are not marked to keep, and clears the marks.
// They were taken under shareKey.
func (t *Tracker) sweep(r *record, shareKey string) {
	for e := range r.Value.inUse {
		if !e.keep {
			t.end(e, shareKey)
		}
		e.keep = false
	}
}

// Forget ends the held and pending blocks of a deleted object, and returns them
// as they were. Call it when the object is gone, not while it is terminating. It
// does no harm if the owner is unknown.
//
// So that a late event cannot bring the object back, the versions seen so far
// count as stale until the next [Tracker.Sync] that starts after the call.
func (t *Tracker) Forget(owner string) (released []Block) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	if t.forgotten != nil {
		t.forgotten[owner] = true
	}
	found, _ := t.records.Find(owner)
	if found.Entry == nil || found.Value.presence == unknown {
		return nil
	}
	released = t.appendInUse(nil, found.Entry)
	t.forget(found.Entry)
	return sortBlocks(released)
}

func (t *Tracker) forget(r *record) {
	t.sweep(r, r.Value.shareKey)
	r.Value.presence, r.Value.epoch = deleted, t.epoch
}

// dropIfEmpty drops r if it has nothing left to tell.
func (t *Tracker) dropIfEmpty(r *record) {
	if r.Value.presence == unknown && r.Value.entries[cooling].first == nil {
		_, at := t.records.Find(r.Owner)
		t.records.Remove(at)
	}
}

// take puts b, whose slot is id, in state s for r, unless r holds it.
func (t *Tracker) take(r *record, b ipnum.Block, id slotID, s state) *entry {
	e := t.ledger.slots.at(id).entryOf(r)
	switch {
	case e == nil:
		e = &entry{block: b, record: r, slot: id}
	case e.state == s || e.state == held:
		return e
	default:
		t.ledger.unlink(e)
		t.stopTimer(e)
	}
	e.state = s
	t.ledger.link(e)
	return e
}
