package assign

import "time"

// A timer says how long the entry with the same ID cools, and under which key.
type timer struct {
	until          time.Time
	shareKey       string
	earlier, later entryID // among all timers
	previous       entryID // in its owner's list, so that it can leave from the middle
}

// timers is a ring in order of expiry. Timer 0, which has no entry, joins its ends.
type timers struct {
	table[timer]
	// latest is where the last timer went. The next belongs right after it unless
	// the caller's clock has stepped, so starting there keeps insertion O(1).
	latest entryID
}

// first returns the timer that expires first, or 0.
func (ts *timers) first() entryID {
	if ts.chunks == nil {
		return 0
	}
	return ts.at(0).later
}

func (ts *timers) insert(id entryID) {
	t, at := ts.at(id), ts.latest
	for at != 0 && t.until.Before(ts.at(at).until) {
		at = ts.at(at).earlier
	}
	next := ts.at(at).later
	for next != 0 && !t.until.Before(ts.at(next).until) {
		at, next = next, ts.at(next).later
	}
	t.earlier, t.later = at, next
	ts.at(at).later, ts.at(next).earlier, ts.latest = id, id, id
}

func (ts *timers) remove(id entryID) {
	t := ts.at(id)
	ts.at(t.earlier).later, ts.at(t.later).earlier = t.later, t.earlier
	if ts.latest == id {
		ts.latest = t.earlier
	}
	*t = timer{}
}

// cool appends an entry that is in no list to the cooling list of r.
func (x *index) cool(r record, id entryID, until time.Time, shareKey string) {
	list, t := &r.Value.entries[cooling], x.timers.ensure(id)
	t.until, t.shareKey, t.previous = until, shareKey, list.last
	x.timers.insert(id)
	x.push(list, id)
	x.timers.at(x.first(*list)).previous = id
	x.setState(id, cooling)
}

// stopTimer takes an entry out of the cooling list of r.
func (x *index) stopTimer(r record, id entryID) {
	previous, next := x.timers.at(id).previous, x.entries.at(id).next
	x.entries.at(previous).next, x.timers.at(next).previous = next, previous
	if list := &r.Value.entries[cooling]; next == id {
		list.last = 0
	} else if list.last == id {
		list.last = previous
	}
	x.timers.remove(id)
}

// end ends a held or pending entry that is in no list, and was taken under shareKey.
func (t *Tracker) end(r record, id entryID, shareKey string) {
	if t.opts.ReuseDelay == 0 {
		t.free(id)
		return
	}
	t.uncount(t.entries.at(id))
	t.cool(r, id, t.now.Add(t.opts.ReuseDelay), shareKey)
}

// resume makes a cooling entry held or pending again.
func (x *index) resume(r record, id entryID, s state) {
	x.stopTimer(r, id)
	x.push(&r.Value.entries[s], id)
	x.setState(id, s)
}

// expire frees the blocks that have cooled.
func (t *Tracker) expire() {
	for id := t.timers.first(); id != 0 && !t.now.Before(t.timers.at(id).until); id = t.timers.first() {
		r := t.recordOf(t.entries.at(id))
		t.stopTimer(r, id)
		t.free(id)
		t.dropIfEmpty(r)
	}
}
