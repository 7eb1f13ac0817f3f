package ownertable

import "math/bits"

const (
	groupLen = 6
	// groupLoad is the most entries per group. Few groups overflow at that.
	groupLoad = 4
)

// An index maps hashes to IDs. A hash goes in its starting group, or the next
// with room.
type index []group

// A group is half a cache line, so a lookup or an insertion misses the cache once.
type group struct {
	tags tags
	ids  [groupLen]ID
}

// tags has a byte for each slot of a group: 0 if it is empty, otherwise the top bit
// and seven bits of a hash. The last byte counts the hashes that found the group
// full and moved on. Tombstones instead would need rebuilds under churn.
type tags uint64

const (
	slotLowBits  tags = 0x0000010101010101
	slotHighBits      = slotLowBits << 7
	oneOverflow  tags = 1 << 56
	// A count that reaches this stays there, which costs only time.
	manyOverflows = 0xff * oneOverflow
)

func tagOf(hash uint32) tags { return tags(uint8(hash) | 0x80) }

// matching returns the high bit of each slot that may hold hash. None is empty.
func (t tags) matching(hash uint32) tags {
	differences := t ^ tagOf(hash)*slotLowBits
	return (differences - slotLowBits) &^ differences & slotHighBits
}

func (t tags) overflowed() bool { return t >= oneOverflow }

func firstSlot(highBits tags) uint { return uint(bits.TrailingZeros64(uint64(highBits))) / 8 }

func newIndex(capacity int) index { return make(index, max(1, (capacity+groupLoad-1)/groupLoad)) }

func (x index) capacity() int { return len(x) * groupLoad }

// start returns the position of the starting group of hash.
func (x index) start(hash uint32) int { return int(uint64(hash) * uint64(len(x)) >> 32) }

func (x index) after(at int) int {
	if at++; at == len(x) {
		return 0
	}
	return at
}

// mayHave reports false for most hashes that x lacks, and for none that it has.
func (x index) mayHave(hash uint32) bool {
	t := x[x.start(hash)].tags
	return t.matching(hash) != 0 || t.overflowed()
}

// add stores id in an index that is below its capacity.
func (x index) add(hash uint32, id ID) {
	for at := x.start(hash); ; at = x.after(at) {
		g := &x[at]
		if empty := slotHighBits &^ g.tags; empty != 0 {
			slot := firstSlot(empty)
			g.tags |= tagOf(hash) << (8 * slot % 64)
			g.ids[slot] = id
			return
		}
		if g.tags < manyOverflows {
			g.tags += oneOverflow
		}
	}
}

// remove undoes the add that had the same arguments.
func (x index) remove(hash uint32, id ID) {
	for at := x.start(hash); ; at = x.after(at) {
		g := &x[at]
		for matches := g.tags.matching(hash); matches != 0; matches &= matches - 1 {
			if slot := firstSlot(matches); g.ids[slot] == id {
				g.tags &^= 0xff << (8 * slot % 64)
				g.ids[slot] = 0
				return
			}
		}
		if g.tags < manyOverflows {
			g.tags -= oneOverflow
		}
	}
}
