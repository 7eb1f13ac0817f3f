package assign

import (
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/internal/engine"
)

// Observe records what is written in o. Call it for every add and update event.
// Events may come late, twice or out of order: a version older than the last
// one seen is ignored. A newer one replaces the object's blocks and share key,
// and ends its pending blocks.
//
// The blocks are already in use, so they are never refused. They may be outside
// every pool, reserved, or another owner's too; [Tracker.Blocks] reports that.
// Repeated prefixes count once, host bits are cleared, and an IPv4-mapped prefix
// is IPv4.
//
// Observe fails with [ipam.ErrInvalid] if o.Owner is empty. It also does if a prefix
// is invalid, and then records the others. And it does if o has the known version
// but other blocks or another key, which means that Version does not rise with every
// write. Until a newer version, the blocks of both then stay taken, and an object
// whose key changed shares with no one.
func (t *Tracker) Observe(o Object) error {
	if o.Owner == "" {
		return errNoOwner()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	if _, err := t.observe(&o); err != nil {
		return err
	}
	return nil
}

// observe returns the record of o's owner, which may be of a newer version.
func (t *Tracker) observe(o *Object) (record, *ipam.Error) {
	// A record that was dropped since has no owner, or another, and so does not match.
	r := t.recent
	if r.Entry == nil || r.Owner != o.Owner {
		var at ownertable.Cursor
		if r, at = t.records.Find(o.Owner); r.Entry == nil {
			r = t.records.Insert(at, o.Owner)
		}
		t.recent = r
	}
	switch known := &r.Value; {
	case known.presence == unknown || o.Version > known.version:
		return r, t.replace(r, o)
	case o.Version < known.version || known.presence == deleted:
	case known.presence == live && t.hasOnly(r, held, o):
		return r, nil
	default:
		if t.merge(r, o); known.presence == ambiguous {
			return r, errAmbiguous(o)
		}
	}
	return r, checkBlocks(o)
}

func checkBlocks(o *Object) *ipam.Error {
	for i, p := range o.Blocks {
		if !ipnum.BlockOf(p).IsValid() {
			return errInvalidBlock(o, i)
		}
	}
	return nil
}

// replace makes r hold exactly o's blocks under o's key, with none pending.
func (t *Tracker) replace(r record, o *Object) *ipam.Error {
	if t.journal != nil {
		t.journal.recordVersion(r)
	}
	known := &r.Value
	known.version, known.presence = o.Version, live
	if o.ShareKey == "" && t.isBare(r) {
		if len(o.Blocks) == 0 || t.holdFirst(r, o.Blocks) {
			return nil
		}
	} else if t.confirm(r, o) {
		return nil
	}
	oldKey := t.shareKey(r)
	if o.ShareKey != oldKey {
		t.setShareKey(r, o.ShareKey)
	}
	t.hold(r, o)
	t.endUnmarked(r, oldKey)
	t.settle(r)
	return checkBlocks(o)
}

// hasOnly reports whether o has the key of r and, in their order, the blocks of r
// whose state is at most upTo.
func (x *index) hasOnly(r record, upTo state, o *Object) bool {
	matched := 0
	for _, e := range x.each(r.Value.inUse) {
		if e.state > upTo {
			break
		}
		if matched == len(o.Blocks) || ipnum.BlockOf(o.Blocks[matched]) != e.block() {
			return false
		}
		matched++
	}
	return matched == len(o.Blocks) && o.ShareKey == x.shareKey(r)
}

// merge adds o's blocks to a record of the same version, which becomes ambiguous
// if the two differ.
func (t *Tracker) merge(r record, o *Object) {
	gained, lacks := t.holdAlso(r, o)
	if o.ShareKey != t.shareKey(r) {
		t.setShareKey(r, "")
	} else if !gained && !lacks {
		return
	}
	r.Value.presence = ambiguous
}

// holdAlso makes r hold o's blocks, and ends none. It reports whether r did not hold
// one of them, and whether o lacks one that r held.
func (x *index) holdAlso(r record, o *Object) (gained, lacks bool) {
	gained = x.hold(r, o)
	for _, e := range x.each(r.Value.inUse) {
		lacks = lacks || e.state == held && !e.is(marked)
	}
	x.settle(r)
	return gained, lacks
}

// hold makes r hold each of o's blocks, and marks their entries. It reports whether
// any was not held.
func (x *index) hold(r record, o *Object) (gained bool) {
	for _, p := range o.Blocks {
		b := ipnum.BlockOf(p)
		if !b.IsValid() {
			continue
		}
		id := x.find(r, b)
		if id == 0 {
			id, _ = x.add(r, b, held, x.space.PoolOf(b, engine.NoPool))
			gained = true
		}
		e := x.entries.at(id)
		if gained = gained || e.state != held; e.state == cooling {
			x.resume(r, id, held)
		}
		e.flags |= marked
	}
	x.holdMarked(r)
	return gained
}

// holdMarked makes the marked pending entries of r its newest held ones, and puts
// the other pending ones last again.
func (x *index) holdMarked(r record) {
	var sorted, written, proposed entryList
	for id, e := range x.each(r.Value.inUse) {
		switch {
		case e.state == held:
			x.push(&sorted, id, e)
		case e.is(marked):
			x.push(&written, id, e)
			x.setState(id, e, held)
		default:
			x.push(&proposed, id, e)
		}
	}
	for _, list := range [...]entryList{written, proposed} {
		for id, e := range x.each(list) {
			x.push(&sorted, id, e)
		}
	}
	r.Value.inUse = sorted
}

// Forget ends the held and pending blocks of a deleted object, and returns them
// as they were. Call it when the object is gone, not while it is terminating. It
// does no harm if the owner is unknown.
//
// So that a late event cannot bring the object back, the versions seen so far
// count as stale until the next [Tracker.Sync] that starts after the call.
func (t *Tracker) Forget(owner string) (released []Block) {
	// This is small enough to inline, so the result can stay on the caller's stack.
	return t.forgetOwner(make([]Block, 0, 2), owner)
}

func (t *Tracker) forgetOwner(released []Block, owner string) []Block {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	if t.journal != nil {
		t.journal.forgotten[owner] = true
	}
	r, _ := t.records.Find(owner)
	if r.Entry == nil || r.Value.presence == unknown {
		return nil
	}
	if t.opts.ReuseDelay == 0 && t.forgetSole(r, &released[:1][0]) {
		return released[:1]
	}
	released = t.appendBlocks(released, r, r.Value.inUse)
	t.forget(r)
	return sortBlocks(released)
}

func (t *Tracker) forget(r record) {
	shareKey := t.shareKey(r)
	t.endUnmarked(r, shareKey)
	if r.Value.presence = deleted; shareKey != "" {
		t.setShareKey(r, "")
	}
}
