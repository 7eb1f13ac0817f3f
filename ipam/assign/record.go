package assign

import (
	"iter"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/ipam/internal/engine"
)

// A Tracker has a record for each object, and an entry for each of its blocks.
// They refer to each other by number, so neither costs an allocation, and the
// bitmap of free space knows an entry by the same number:
//
//	record (32 bytes)      entries (32 bytes each)
//	uid-1, version 7  ->   10.0.0.0/24 held -> fd00::/64 held -> 10.0.5.0/24 pending
//
// An object's cooling entries are in a list of their own, with the timers.

// A record is what a Tracker knows of one object.
type record = ownertable.Ref[objectState]

type objectState struct {
	version     uint64
	inUse       entryList // the held entries, then the pending ones
	presence    presence
	hasShareKey bool // few objects do, so the keys are in a map
	listed      bool // set only while Sync reads its list: the list has the object
}

// A presence says what a record's version means.
type presence uint8

const (
	unknown   presence = iota // nothing; the record is new, or is kept for its cooling blocks
	live                      // it is the newest seen
	ambiguous                 // it is the newest seen, and was seen with different contents
	deleted                   // it and all before it are stale
)

// An entryID identifies an entry until it is freed. 0 is none.
type entryID uint32

// An entry is one block that is taken for one owner. An owner has at most one
// entry for a block.
type entry struct {
	base   ipnum.Uint128
	owner  ownertable.ID
	next   entryID // in its entryList, or among the unused entries
	pool   engine.PoolID
	order  uint8
	family ipnum.Family // 0 in an unused entry
	state  state
	flags  flags
}

type state uint8

const (
	held state = iota
	pending
	cooling
)

type flags uint8

const (
	inBitmap flags = 1 << iota // it stands for its block there; of equal blocks, one does
	counted                    // it stands for its owner in its pool's Usage
	paired                     // it was granted together with the entry that follows it
	marked                     // during one call: the object has it, or a Want was given it
)

func (e *entry) block() ipnum.Block {
	return ipnum.Block{Base: e.base, Order: e.order, Family: e.family}
}

func (e *entry) is(f flags) bool { return e.flags&f != 0 }

// A table is an array that grows in chunks, so that its elements never move.
type table[ID ~uint32, T any] struct{ chunks []*[chunkLen]T }

const chunkLen = 64

func (t *table[ID, T]) at(id ID) *T { return &t.chunks[id/chunkLen][id%chunkLen] }

// end returns the first ID that has no element.
func (t *table[ID, T]) end() ID { return ID(len(t.chunks) * chunkLen) }

// ensure is like at, for an element that may not exist yet.
func (t *table[ID, T]) ensure(id ID) *T {
	for id >= t.end() {
		t.chunks = append(t.chunks, new([chunkLen]T))
	}
	return t.at(id)
}

// An entryList is a ring of entries, oldest first. The last one's next is the first.
type entryList struct{ last entryID }

func (x *index) push(l *entryList, id entryID, e *entry) {
	if e.next = id; l.last != 0 {
		last := x.entries.at(l.last)
		e.next, last.next = last.next, id
	}
	l.last = id
}

// each yields the entries of l, oldest first. The one yielded may be freed, or pushed
// to another list.
func (x *index) each(l entryList) iter.Seq2[entryID, *entry] {
	return func(yield func(entryID, *entry) bool) {
		if l.last == 0 {
			return
		}
		for next := x.entries.at(l.last).next; ; {
			id, e := next, x.entries.at(next)
			if next = e.next; !yield(id, e) || id == l.last {
				return
			}
		}
	}
}

// firstIn returns the oldest entry of r in state s, or 0.
func (x *index) firstIn(r record, s state) entryID {
	for id, e := range x.each(x.listOf(r, s)) {
		if e.state == s {
			return id
		}
	}
	return 0
}

// listOf returns the list that has the entries of r in state s.
func (x *index) listOf(r record, s state) entryList {
	switch {
	case s != cooling:
		return r.Value.inUse
	case r.ID < x.timers.byOwner.end():
		return *x.timers.byOwner.at(r.ID)
	}
	return entryList{}
}

// lastPending returns the newest pending entry of r, or nil.
func (x *index) lastPending(r record) *entry {
	if last := r.Value.inUse.last; last != 0 {
		if e := x.entries.at(last); e.state == pending {
			return e
		}
	}
	return nil
}
