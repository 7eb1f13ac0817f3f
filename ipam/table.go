package ipam

import (
	"hash/maphash"
	"math/bits"

	"example.com/cidrplan/internal/ipnum"
)

// A holder is an owner and what it holds. One with no owner is unused.
type holder struct {
	owner    string
	cidrs    ipnum.Pair
	pool     poolID
	nextFree holderID // in an unused holder, the next unused one
}

// A holderID is one more than a holder's position in its table; 0 is none.
type holderID uint32

// chunkLen makes a chunk fill the runtime's 8 KiB size class.
const chunkLen = 170

// A table finds holders by owner. It stands in for a Go map, which would take
// most of the allocator's time: here an owner is hashed once a call, holders
// never move, and growing the index reads nothing but the index.
//
// The index is open-addressed, probed linearly and at most half full. The seed
// is random, against names made to collide; no result depends on it.
type table struct {
	index  []entry // its length is a power of two
	shift  uint8   // a hash's home is hash >> shift
	seed   maphash.Seed
	chunks []*[chunkLen]holder
	count  int
	issued holderID // how many holders the chunks have given out
	free   holderID
}

// An entry has a hash in its high half and a holderID in its low. 0 is vacant.
type entry uint64

func (e entry) hash() uint32 { return uint32(e >> 32) }
func (e entry) id() holderID { return holderID(e) }

// A cursor is where an owner is in the index, or would go. It is good until
// the table next changes.
type cursor struct{ hash, at uint32 }

func (t *table) init(capacity int) {
	t.seed = maphash.MakeSeed()
	t.resize(max(capacity, 4))
}

func (t *table) holder(id holderID) *holder { return &t.chunks[(id-1)/chunkLen][(id-1)%chunkLen] }

func (t *table) home(hash uint32) uint32 { return hash >> (t.shift % 32) }

// find returns the owner's holder, or nil, and its cursor either way.
func (t *table) find(owner string) (*holder, cursor) {
	hash := uint32(maphash.String(t.seed, owner))
	mask := uint32(len(t.index) - 1)
	for at := t.home(hash); ; at = (at + 1) & mask {
		e := t.index[at]
		if e == 0 {
			return nil, cursor{hash, at}
		}
		if e.hash() == hash {
			if h := t.holder(e.id()); h.owner == owner {
				return h, cursor{hash, at}
			}
		}
	}
}

// insert adds the owner that find did not find at c. It holds nothing yet.
func (t *table) insert(c cursor, owner string) *holder {
	id := t.free
	if id == 0 {
		if int(t.issued) == len(t.chunks)*chunkLen {
			t.chunks = append(t.chunks, new([chunkLen]holder))
		}
		t.issued++
		id = t.issued
	}
	h := t.holder(id)
	t.free = h.nextFree
	h.owner = owner
	t.index[c.at] = entry(c.hash)<<32 | entry(id)
	if t.count++; t.count > len(t.index)/2 {
		t.resize(t.count)
	}
	return h
}

// remove drops the holder that find found at c.
func (t *table) remove(c cursor) {
	id := t.index[c.at].id()
	*t.holder(id) = holder{nextFree: t.free}
	t.free = id
	t.count--

	// Close the gap by moving later entries back. Tombstones would force a
	// rebuild, and so an allocation, under steady churn.
	mask := uint32(len(t.index) - 1)
	gap := c.at
	for at := (gap + 1) & mask; t.index[at] != 0; at = (at + 1) & mask {
		if e := t.index[at]; (at-t.home(e.hash()))&mask >= (at-gap)&mask {
			t.index[gap], gap = e, at
		}
	}
	t.index[gap] = 0
}

// resize rebuilds the index with room for capacity holders.
func (t *table) resize(capacity int) {
	old := t.index
	log := bits.Len(uint(2*capacity - 1))
	t.index, t.shift = make([]entry, 1<<log), uint8(32-log)
	mask := uint32(len(t.index) - 1)
	for _, e := range old {
		if e == 0 {
			continue
		}
		at := t.home(e.hash())
		for t.index[at] != 0 {
			at = (at + 1) & mask
		}
		t.index[at] = e
	}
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
