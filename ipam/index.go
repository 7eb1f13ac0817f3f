package ipam

import "math/bits"

const (
	groupLen = 7
	// groupLoad is the most holders for each group. Few groups overflow at that.
	groupLoad = 4
)

// An index maps hashes to holders. A hash goes in its home group, or the next
// with room. The groups are apart from the IDs, so that looking for a new owner
// reads two bytes a holder.
type index struct {
	groups []group
	ids    [][groupLen]holderID
}

// A group has a byte for each of its slots: 0 if it is vacant, else the top bit
// and seven bits of a hash. The last byte counts the hashes that found the group
// full and went on. Tombstones in its place would need rebuilds under churn.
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

// A cursor is a hash and, once it is found, its place. That is good until the
// index next grows.
type cursor struct{ hash, group, slot uint32 }

func newIndex(capacity int) index {
	n := max(1, (capacity+groupLoad-1)/groupLoad)
	return index{make([]group, n), make([][groupLen]holderID, n)}
}

func (x *index) capacity() int { return len(x.groups) * groupLoad }

// start returns a cursor at the home group of hash.
func (x *index) start(hash uint32) cursor {
	return cursor{hash: hash, group: uint32(uint64(hash) * uint64(len(x.groups)) >> 32)}
}

func (x *index) after(at uint32) uint32 {
	if at++; int(at) == len(x.groups) {
		return 0
	}
	return at
}

// add stores id in an index that is below its capacity.
func (x *index) add(hash uint32, id holderID) {
	for at := x.start(hash).group; ; at = x.after(at) {
		g := &x.groups[at]
		if vacant := slotHighBits &^ *g; vacant != 0 {
			slot := firstSlot(vacant)
			*g |= tagOf(hash) << (8 * slot % 64)
			x.ids[at][slot] = id
			return
		}
		if *g < manyOverflows {
			*g += oneOverflow
		}
	}
}

// remove vacates the place of c, and returns the ID that was there.
func (x *index) remove(c cursor) holderID {
	for at := x.start(c.hash).group; at != c.group; at = x.after(at) {
		if x.groups[at] < manyOverflows {
			x.groups[at] -= oneOverflow
		}
	}
	x.groups[c.group] &^= 0xff << (8 * c.slot % 64)
	return x.ids[c.group][c.slot]
}
