package assign

import (
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/ipam/internal/engine"
)

// A Tracker has a record for each object, and an entry for each of its blocks.
// They refer to each other by number, so neither costs an allocation, and the
// bitmap of free space knows an entry by the same number:
//
//	record (40 bytes)            entries (32 bytes each)
//	uid-1, version 7   held:     10.0.0.0/24 -> fd00::/64
//	                   pending:  10.0.5.0/24
//	                   cooling:

// A record is what a Tracker knows of one object.
type record = ownertable.Ref[objectState]

type objectState struct {
	version     uint64
	entries     [3]entryList // by state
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
type table[T any] struct{ chunks []*[chunkLen]T }

const chunkLen = 256

func (t *table[T]) at(id entryID) *T { return &t.chunks[id/chunkLen][id%chunkLen] }

// ensure is like at, for an element that may not exist yet.
func (t *table[T]) ensure(id entryID) *T {
	for len(t.chunks) <= int(id/chunkLen) {
		t.chunks = append(t.chunks, new([chunkLen]T))
	}
	return t.at(id)
}

// An entryList is a ring of entries, oldest first. The last one's next is the first.
type entryList struct{ last entryID }

func (x *index) push(l *entryList, id entryID) {
	e := x.entries.at(id)
	if e.next = id; l.last != 0 {
		last := x.entries.at(l.last)
		e.next, last.next = last.next, id
	}
	l.last = id
}

// first returns the oldest entry of l, or 0.
func (x *index) first(l entryList) entryID {
	if l.last == 0 {
		return 0
	}
	return x.entries.at(l.last).next
}

// after returns the entry that follows id in l, or 0.
func (x *index) after(l entryList, id entryID) entryID {
	if id == l.last {
		return 0
	}
	return x.entries.at(id).next
}

// isEmpty reports whether the object has no entry and no share key.
func (o *objectState) isEmpty() bool {
	return o.entries[held].last|o.entries[pending].last|o.entries[cooling].last == 0 && !o.hasShareKey
}

// inUse returns the lists of the held and the pending entries.
func (o *objectState) inUse() []entryList { return o.entries[:cooling] }
