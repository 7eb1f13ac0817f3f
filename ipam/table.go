package ipam

import (
	"hash/maphash"

	"example.com/cidrplan/internal/ipnum"
)

// A holder is an owner and what it holds. One with no owner is unused.
type holder struct {
	owner string
	cidrs ipnum.Pair
	pool  poolID
	hash  uint32 // of owner; in an unused holder, the holderID of the next unused one
}

// A holderID is one more than a holder's position in its table; 0 is none.
type holderID uint32

// chunkLen makes a chunk fill the runtime's 8 KiB size class.
const chunkLen = 170

// A table finds holders by owner. It stands in for a Go map, which would take
// most of the allocator's time: here an owner is hashed once a call, holders
// never move, and the index is small enough to stay in the cache. The seed is
// random, against names made to collide; no result depends on it.
type table struct {
	index index
	seed  maphash.Seed
	// chunks are slices because the nil check on a pointer to an array would
	// read the array, and so miss the cache once more.
	chunks [][]holder
	count  int
	issued holderID // how many holders the chunks have given out
	free   holderID
}

// init prepares an empty table for up to capacity calls of push.
func (t *table) init(capacity int) {
	t.seed, t.index = maphash.MakeSeed(), newIndex(capacity)
}

func (t *table) hash(owner string) uint32 { return uint32(maphash.String(t.seed, owner)) }

func (t *table) holder(id holderID) *holder { return &t.chunks[(id-1)/chunkLen][(id-1)%chunkLen] }

// find returns the owner's holder, or nil, and a cursor for remove or insert.
func (t *table) find(owner string) (*holder, cursor) { return t.lookup(owner, t.hash(owner)) }

func (t *table) lookup(owner string, hash uint32) (*holder, cursor) {
	c := t.index.start(hash)
	for range t.index.groups {
		// Reading the IDs before they are needed lets the two cache misses overlap.
		g, ids := t.index.groups[c.group], t.index.ids[c.group]
		for matches := g.matching(c.hash); matches != 0; matches &= matches - 1 {
			c.slot = firstSlot(matches)
			if h := t.holder(ids[c.slot]); h.hash == c.hash && h.owner == owner {
				return h, c
			}
		}
		if !g.overflowed() {
			break
		}
		c.group = t.index.after(c.group)
	}
	return nil, c
}

// insert adds the owner that find did not find. It holds nothing yet.
func (t *table) insert(c cursor, owner string) *holder {
	if t.count == t.index.capacity() {
		t.grow()
	}
	id := t.free
	if id == 0 {
		id = t.issue()
	} else {
		t.free = holderID(t.holder(id).hash)
	}
	h := t.holder(id)
	h.owner, h.hash = owner, c.hash
	t.index.add(c.hash, id)
	t.count++
	return h
}

func (t *table) issue() holderID {
	if int(t.issued) == len(t.chunks)*chunkLen {
		t.chunks = append(t.chunks, make([]holder, chunkLen))
	}
	t.issued++
	return t.issued
}

// push adds a holder to a new table, which cannot be used until indexPushed.
func (t *table) push(owner string, cidrs ipnum.Pair, pool poolID) {
	h := t.holder(t.issue())
	h.owner, h.cidrs, h.pool, h.hash = owner, cidrs, pool, t.hash(owner)
	t.count++
}

// indexPushed indexes the pushed holders, or returns one whose owner is
// repeated. In a short loop of its own, the cache misses overlap.
func (t *table) indexPushed() (repeated *holder) {
	for id := holderID(1); id <= t.issued; id++ {
		h := t.holder(id)
		if earlier, _ := t.lookup(h.owner, h.hash); earlier != nil {
			return h
		}
		t.index.add(h.hash, id)
	}
	return nil
}

// grow enlarges a full index. No holder is unused then.
func (t *table) grow() {
	t.index = newIndex(2 * t.count)
	for id := holderID(1); id <= t.issued; id++ {
		t.index.add(t.holder(id).hash, id)
	}
}

// remove drops the holder that find found.
func (t *table) remove(c cursor) {
	id := t.index.remove(c)
	*t.holder(id) = holder{hash: uint32(t.free)}
	t.free = id
	t.count--
}

// all yields the holders in no useful order. The one yielded may be removed.
func (t *table) all(yield func(*holder) bool) {
	for _, chunk := range t.chunks {
		for i := range chunk {
			if chunk[i].owner != "" && !yield(&chunk[i]) {
				return
			}
		}
	}
}
