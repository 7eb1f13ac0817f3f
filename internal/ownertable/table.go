// Package ownertable is a hash table from an owner's key to what it holds.
//
// A Go map would take most of an allocator's time. Here an owner is hashed once
// per call, entries never move, and the index is small enough to stay in the cache:
//
//	hash ─> tags     [ tag tag  0  tag … overflows ]   one word for 6 slots
//	        ids      [  3   9   -   1  … ]             read where a tag matches
//	                    |
//	        chunks   [ entry 1, entry 2, entry 3, … ] [ … ]
//
// The hash seed is random, against names chosen to collide. No result depends on it.
package ownertable

import (
	"hash/maphash"
	"slices"
)

// Entry is an owner and its value.
type Entry[V any] struct {
	Owner string // must not be changed; empty only in an unused entry
	Value V
}

// ID identifies an entry until it is removed. IDs start at 1.
type ID uint32

// Ref is an entry and its ID. The zero value refers to none.
type Ref[V any] struct {
	*Entry[V]
	ID ID
}

// Cursor is what a search learned of an owner. It is valid until the table next changes.
type Cursor struct {
	hash uint32
	id   ID
}

// chunkLen makes a chunk of 32- or 48-byte entries, with the runtime's header, fill
// a size class. Dividing by 63 would take twice the instructions.
const chunkLen = 62

// minGrownCapacity saves a small table several rounds of growth.
const minGrownCapacity = 128

// Table finds entries by owner, which is never empty. Call [Table.Init] first.
type Table[V any] struct {
	index index
	seed  maphash.Seed
	// chunks are slices because the nil check on a pointer to an array would
	// read the array, and so miss the cache once more.
	chunks [][]Entry[V]
	issued ID   // the highest ID that has been used
	free   []ID // the unused entries up to issued
	// hashes caches the hashes of the first entries, for grow. Remove cuts it
	// short, since updating it would cost churn a cache miss.
	hashes []uint32
}

// Init empties the table, and makes room for this many entries.
func (t *Table[V]) Init(capacity int) {
	*t = Table[V]{seed: maphash.MakeSeed(), index: newIndex(capacity), hashes: make([]uint32, 0, capacity)}
	if capacity > 0 {
		count := capacity/chunkLen + 1
		t.chunks = slices.AppendSeq(make([][]Entry[V], 0, count), slices.Chunk(make([]Entry[V], count*chunkLen), chunkLen))
	}
}

// Peak returns the most entries that the table has had, for which it keeps memory.
func (t *Table[V]) Peak() int { return int(t.issued) }

// Len returns the number of entries.
func (t *Table[V]) Len() int { return int(t.issued) - len(t.free) }

// Get returns the entry with this ID.
func (t *Table[V]) Get(id ID) *Entry[V] { return &t.chunks[id/chunkLen][id%chunkLen] }

// Find returns the owner's entry, if it has one, and a cursor for
// [Table.Remove] or [Table.Insert].
func (t *Table[V]) Find(owner string) (Ref[V], Cursor) {
	hash := uint32(maphash.Comparable(t.seed, owner))
	for at := t.index.start(hash); ; {
		g := &t.index[at]
		for matches := g.tags.matching(hash); matches != 0; matches &= matches - 1 {
			id := g.ids[firstSlot(matches)]
			if e := t.Get(id); e.Owner == owner {
				return Ref[V]{e, id}, Cursor{hash, id}
			}
		}
		if at = t.index.after(at); !g.tags.overflowed() || at == t.index.start(hash) {
			return Ref[V]{}, Cursor{hash: hash}
		}
	}
}

// Insert adds an entry with the zero value, for the owner that Find did not find.
func (t *Table[V]) Insert(c Cursor, owner string) Ref[V] {
	var id ID
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
	} else {
		if int(t.issued) == t.index.capacity() {
			t.grow()
		}
		id = t.newID(c.hash)
	}
	e := t.Get(id)
	e.Owner = owner
	t.index.add(c.hash, id)
	return Ref[V]{e, id}
}

func (t *Table[V]) newID(hash uint32) ID {
	if len(t.hashes) == int(t.issued) {
		t.hashes = append(t.hashes, hash)
	}
	if t.issued++; int(t.issued) >= len(t.chunks)*chunkLen {
		t.chunks = append(t.chunks, make([]Entry[V], chunkLen))
	}
	return t.issued
}

// Append loads an entry into a new table that has room for it. No other method but Get
// may be called until [Table.BuildIndex].
func (t *Table[V]) Append(owner string) Ref[V] {
	t.hashes = t.hashes[:t.issued+1]
	t.hashes[t.issued] = uint32(maphash.Comparable(t.seed, owner))
	t.issued++
	e := t.Get(t.issued)
	e.Owner = owner
	return Ref[V]{e, t.issued}
}

// BuildIndex indexes the appended entries, or returns an owner that is repeated.
// It is apart from Append because in a short loop the cache misses overlap.
func (t *Table[V]) BuildIndex() (repeated string) {
	for i, hash := range t.hashes {
		if t.index.mayHave(hash) {
			if earlier, _ := t.Find(t.Get(ID(i + 1)).Owner); earlier.Entry != nil {
				return earlier.Owner
			}
		}
		t.index.add(hash, ID(i+1))
	}
	return ""
}

// grow enlarges a full index. No entry is unused then.
func (t *Table[V]) grow() {
	t.index = newIndex(max(2*t.Len(), minGrownCapacity))
	t.hashes = append(make([]uint32, 0, t.index.capacity()), t.hashes...)
	for id := ID(1); id <= t.issued; id++ {
		if int(id) > len(t.hashes) {
			t.hashes = append(t.hashes, uint32(maphash.Comparable(t.seed, t.Get(id).Owner)))
		}
		t.index.add(t.hashes[id-1], id)
	}
}

// Remove deletes the entry that Find found.
func (t *Table[V]) Remove(c Cursor) {
	t.index.remove(c.hash, c.id)
	*t.Get(c.id) = Entry[V]{}
	t.free = append(t.free, c.id)
	t.hashes = t.hashes[:min(len(t.hashes), int(c.id-1))]
}

// All yields the entries in order of ID. The one yielded may be removed.
func (t *Table[V]) All(yield func(Ref[V]) bool) {
	for c, chunk := range t.chunks {
		for i := range chunk {
			if chunk[i].Owner != "" && !yield(Ref[V]{&chunk[i], ID(c*chunkLen + i)}) {
				return
			}
		}
	}
}
