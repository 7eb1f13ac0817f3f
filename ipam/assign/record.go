package assign

import (
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/ownertable"
)

// A record is what a Tracker knows of one object.
type record = ownertable.Entry[objectState]

type objectState struct {
	shareKey string
	version  uint64
	entries  [3]entryList // by state
	// epoch is the Tracker's epoch when version was recorded, or the object
	// was deleted.
	epoch    uint32
	presence presence
	listed   bool // set only while Sync reads its list: the list has the object
}

// A presence says what a record's version means.
type presence uint8

const (
	unknown presence = iota // nothing; the record is new, or is kept for its cooling blocks
	live                    // it is the newest seen
	deleted                 // it and all before it are stale
)

// An entry is one block that is taken for one owner. An owner has at most one
// entry for a block.
type entry struct {
	block      ipnum.Block
	record     *record
	prev, next *entry // in the record's list for its state
	timer      *timer // nil unless it is cooling
	slot       slotID
	state      state
	paired     bool // it was allocated together with the entry that follows it
	keep       bool // set only while a new version is read: that version has the block
}

type state uint8

const (
	held state = iota
	pending
	cooling
)

// shareKey returns the key under which the block is taken.
func (e *entry) shareKey() string {
	if e.timer != nil {
		return e.timer.shareKey
	}
	return e.record.Value.shareKey
}

// sharesWith reports whether an owner with this key may have an equal block.
func (e *entry) sharesWith(shareKey string) bool { return shareKey != "" && e.shareKey() == shareKey }

// firstByOwner returns the entry whose owner sorts first. Either may be nil.
func firstByOwner(a, b *entry) *entry {
	if a == nil || b != nil && b.record.Owner < a.record.Owner {
		return b
	}
	return a
}

// An entryList is a doubly linked list, oldest first. The first entry's prev is
// the last entry, whose next is nil.
type entryList struct{ first *entry }

func (l *entryList) push(e *entry) {
	e.next = nil
	if l.first == nil {
		l.first, e.prev = e, e
		return
	}
	last := l.first.prev
	last.next, e.prev, l.first.prev = e, last, e
}

func (l *entryList) remove(e *entry) {
	if e.next == nil {
		l.first.prev = e.prev
	} else {
		e.next.prev = e.prev
	}
	if e == l.first {
		l.first = e.next
	} else {
		e.prev.next = e.next
	}
}

// inUse yields the held entries, then the pending ones. The one yielded may end.
func (o *objectState) inUse(yield func(*entry) bool) {
	for _, list := range o.entries[:cooling] {
		for e := list.first; e != nil; {
			next := e.next
			if !yield(e) {
				return
			}
			e = next
		}
	}
}
