package occupancy

import (
	"math/bits"
	"slices"

	"example.com/cidrplan/internal/ipnum"
)

// A node divides an aligned block of addresses into at most 64 equal slots.
// A slot may be both held and have a child: that is a block inside a block.
type node struct {
	base    ipnum.Uint128
	held    uint64 // the slots that blocks of this level cover
	parent  *node
	branch  *branch     // nil in a plain leaf, which then fits in a cache line
	holders *holderList // nil unless the Map is indexed

	order     uint8 // of the whole node
	shift     uint8 // the order of one slot
	slots     uint8 // 64, or fewer at the top and bottom levels
	slot      uint8 // its position in parent
	fillsSlot bool  // it is as large as that slot: no level is skipped
	rank      rank  // of the largest free block in the node

	// first caches the first holder in and below the node. If it is out of
	// date, so is every ancestor's.
	firstValid bool
	first      Holder
}

// A branch holds what only inner nodes and shared slots need.
type branch struct {
	hasChild uint64      // the slots with a child, which may be smaller than its slot
	hasRoom  uint64      // those of them whose rank is not full
	children []*node     // one for each bit of hasChild
	extra    *[64]uint32 // for each slot, its blocks beyond the first; nil if never shared
	ranks    [64]rank    // of the largest free block in each slot with a child
	summary  *summary    // nil until one is asked for
	next     *branch     // in a spare branch, the next spare one
}

// slotOf returns the slot in which addr lies, if it lies in n.
func (n *node) slotOf(addr ipnum.Uint128) (slot uint, inside bool) {
	x := addr.Xor(n.base).Rsh(uint(n.shift))
	return uint(x.Lo % 64), x.Hi == 0 && x.Lo < uint64(n.slots)
}

// slotAround is slotOf for an address that is known to lie in n.
func (n *node) slotAround(addr ipnum.Uint128) uint {
	return uint(addr.Rsh(uint(n.shift)).Lo) & uint(n.slots-1)
}

// addrOf returns the first address of a slot.
func (n *node) addrOf(slot uint) ipnum.Uint128 {
	return n.base.Or(ipnum.From64(uint64(slot)).Lsh(uint(n.shift)))
}

// interval returns the addresses of n.
func (n *node) interval() ipnum.Interval {
	return ipnum.Interval{From: n.base, To: n.base.Last(uint(n.order))}
}

// slotsIn returns the first and last slot that overlap within, which overlaps n.
func (n *node) slotsIn(within ipnum.Interval) (first, last uint) {
	shared := within.Intersect(n.interval())
	first, _ = n.slotOf(shared.From)
	last, _ = n.slotOf(shared.To)
	return first, last
}

// enclosing returns the nearest of n and its ancestors that encloses a block.
func (n *node) enclosing(base ipnum.Uint128, order uint) *node {
	// An ancestor shares the leading bits of n, so one comparison serves for all.
	least := max(order+1, base.Xor(n.base).Len())
	for uint(n.order) < least && n.parent != nil {
		n = n.parent
	}
	return n
}

// encloses reports whether a block belongs in n or below it.
func (n *node) encloses(base ipnum.Uint128, order uint) bool {
	return order < uint(n.order) && base.Xor(n.base).Len() <= uint(n.order)
}

// run returns the slots that a block of this order fills, from slot on.
func (n *node) run(slot, order uint) uint64 {
	return lowBits(1<<((order-uint(n.shift))%8)) << (slot % 64)
}

func bit(slot uint) uint64 { return 1 << (slot % 64) }

// lowBits returns a word whose low count bits are set; count is 1 to 64.
func lowBits(count uint) uint64 { return ^uint64(0) >> ((64 - count) % 64) }

func (n *node) allSlots() uint64 { return lowBits(uint(n.slots)) }

// used returns the slots in which anything is taken.
func (n *node) used() uint64 {
	if n.branch == nil {
		return n.held
	}
	return n.held | n.branch.hasChild
}

// free returns the other slots.
func (n *node) free() uint64 { return n.allSlots() &^ n.used() }

func (n *node) childCount() int {
	if n.branch == nil {
		return 0
	}
	return len(n.branch.children)
}

// child returns the child in a slot, or nil.
func (n *node) child(slot uint) *node {
	b := n.branch
	if b == nil || b.hasChild&bit(slot) == 0 {
		return nil
	}
	return b.children[b.position(slot)]
}

// childrenIn returns the children in the slots from first to last.
func (n *node) childrenIn(first, last uint) []*node {
	b := n.branch
	if b == nil {
		return nil
	}
	return b.children[b.position(first):bits.OnesCount64(b.hasChild&lowBits(last+1))]
}

func (b *branch) position(slot uint) int { return bits.OnesCount64(b.hasChild & (bit(slot) - 1)) }

// attach makes child the child in a slot, in place of any other.
func (n *node) attach(slot uint, child *node) {
	b := n.branch
	if b.hasChild&bit(slot) == 0 {
		b.children = slices.Insert(b.children, b.position(slot), child)
		b.hasChild |= bit(slot)
	} else {
		b.children[b.position(slot)] = child
	}
	child.parent, child.slot, child.fillsSlot = n, uint8(slot), child.order == n.shift
	child.reportRank()
}

func (n *node) detach(slot uint) {
	b := n.branch
	b.children = slices.Delete(b.children, b.position(slot), b.position(slot)+1)
	b.hasChild &^= bit(slot)
	b.hasRoom &^= bit(slot)
}

// share counts one more block in slots that are already held.
func (n *node) share(slots uint64) {
	b := n.branch
	if b.extra == nil {
		b.extra = new([64]uint32)
	}
	for ; slots != 0; slots &= slots - 1 {
		b.extra[bits.TrailingZeros64(slots)]++
	}
}

// isShared reports whether one of slots has several blocks.
func (n *node) isShared(slots uint64) bool {
	for ; slots != 0 && n.branch.extra != nil; slots &= slots - 1 {
		if n.branch.extra[bits.TrailingZeros64(slots)] > 0 {
			return true
		}
	}
	return false
}

// unshare counts one block fewer in slots, and returns those left with none.
func (n *node) unshare(slots uint64) (freed uint64) {
	if n.branch == nil || n.branch.extra == nil {
		return slots
	}
	for ; slots != 0; slots &= slots - 1 {
		if extra := &n.branch.extra[bits.TrailingZeros64(slots)]; *extra > 0 {
			*extra--
		} else {
			freed |= slots & -slots
		}
	}
	return freed
}
