package assign

import (
	"time"

	"example.com/cidrplan/internal/ownertable"
)

// A timer says how long the entry with the same ID cools, and under which key.
type timer struct {
	until          time.Time
	shareKey       string
	earlier, later entryID // among all timers
	previous       entryID // in its owner's list, so that it can leave from the middle
}

// timers is a ring in order of expiry. Timer 0, which has no entry, joins its ends.
type timers struct {
	table[entryID, timer]
	byOwner table[ownertable.ID, entryList] // the cooling entries of each record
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
	list, t := x.timers.byOwner.ensure(r.ID), x.timers.ensure(id)
	e := x.entries.at(id)
	t.until, t.shareKey, t.previous = until, shareKey, list.last
	x.timers.insert(id)
	x.push(list, id, e)
	x.timers.at(e.next).previous = id
	x.setState(id, e, cooling)
}

// stopTimer takes an entry out of the cooling list of r.
func (x *index) stopTimer(r record, id entryID) {
	previous, next := x.timers.at(id).previous, x.entries.at(id).next
	x.entries.at(previous).next, x.timers.at(next).previous = next, previous
	if list := x.timers.byOwner.at(r.ID); next == id {
		list.last = 0
	} else if list.last == id {
		list.last = previous
	}
	x.timers.remove(id)
}

// endUnmarked ends the held and pending entries of r that are not marked. They were
// taken under shareKey.
func (t *Tracker) endUnmarked(r record, shareKey string) {
	list := r.Value.inUse
	r.Value.inUse = entryList{}
	for id, e := range t.each(list) {
		switch {
		case e.is(marked):
			t.push(&r.Value.inUse, id, e)
		case t.opts.ReuseDelay == 0:
			t.free(id, e)
		default:
			t.uncount(e)
			t.cool(r, id, t.now.Add(t.opts.ReuseDelay), shareKey)
		}
	}
}

// resume makes a cooling entry held or pending again.
func (x *index) resume(r record, id entryID, s state) {
	x.stopTimer(r, id)
	e := x.entries.at(id)
	x.push(&r.Value.inUse, id, e)
	x.setState(id, e, s)
}

// expire frees the blocks that have cooled.
func (t *Tracker) expire() {
	for id := t.timers.first(); id != 0 && !t.now.Before(t.timers.at(id).until); id = t.timers.first() {
		e := t.entries.at(id)
		r := t.recordOf(e)
		t.stopTimer(r, id)
		t.free(id, e)
		t.dropIfEmpty(r)
	}
}
