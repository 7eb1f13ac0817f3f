package ownertable

import "math/bits"

const (
	groupLen = 7
	// groupLoad is the most entries per group. Few groups overflow at that.
	groupLoad = 4
)

// An index maps hashes to IDs. A hash goes in its starting group, or the next
// with room. The groups are stored apart from the IDs, so that lookups of new
// owners touch only two bytes per entry.
type index struct {
	groups []group
	ids    [][groupLen]ID
}

// A group has a byte for each of its slots: 0 if it is empty, otherwise the top bit
// and seven bits of a hash. The last byte counts the hashes that found the group
// full and moved on. Tombstones instead would need rebuilds under churn.
type group uint64

const (
	slotLowBits  group = 0x0001010101010101
	slotHighBits       = slotLowBits << 7
	oneOverflow  group = 1 << (8 * groupLen)
	// A count that reaches this stays there, which costs only time.
	manyOverflows = 0xff * oneOverflow
)

func tagOf(hash uint32) group { return group(uint8(hash) | 0x80) }

// matching returns the high bit of each slot that may hold hash.
func (g group) matching(hash uint32) group {
	differences := g ^ tagOf(hash)*slotLowBits
	return (differences - slotLowBits) &^ differences & slotHighBits
}

func (g group) overflowed() bool { return g >= oneOverflow }

func firstSlot(highBits group) uint32 { return uint32(bits.TrailingZeros64(uint64(highBits)) / 8) }

// Cursor is a hash and, if it was found, its position. It is valid until the
// table next changes.
type Cursor struct{ hash, group, slot uint32 }

func newIndex(capacity int) index {
	n := max(1, (capacity+groupLoad-1)/groupLoad)
	return index{make([]group, n), make([][groupLen]ID, n)}
}

func (x *index) capacity() int { return len(x.groups) * groupLoad }

// start returns a cursor at the starting group of hash.
func (x *index) start(hash uint32) Cursor {
	return Cursor{hash: hash, group: uint32(uint64(hash) * uint64(len(x.groups)) >> 32)}
}

func (x *index) after(at uint32) uint32 {
	if at++; int(at) == len(x.groups) {
		return 0
	}
	return at
}

// add stores id in an index that is below its capacity.
func (x *index) add(hash uint32, id ID) {
	for at := x.start(hash).group; ; at = x.after(at) {
		g := &x.groups[at]
		if empty := slotHighBits &^ *g; empty != 0 {
			slot := firstSlot(empty)
			*g |= tagOf(hash) << (8 * slot % 64)
			x.ids[at][slot] = id
			return
		}
		if *g < manyOverflows {
			*g += oneOverflow
		}
	}
}

// remove empties the slot of c, and returns the ID that was there.
func (x *index) remove(c Cursor) ID {
	for at := x.start(c.hash).group; at != c.group; at = x.after(at) {
		if x.groups[at] < manyOverflows {
			x.groups[at] -= oneOverflow
		}
	}
	x.groups[c.group] &^= 0xff << (8 * c.slot % 64)
	return x.ids[c.group][c.slot]
}
