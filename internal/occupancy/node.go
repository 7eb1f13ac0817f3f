package occupancy

import (
	"math/bits"
	"slices"

	"example.com/cidrplan/internal/ipnum"
)

// A node divides an aligned block of addresses into at most 64 equal slots.
// A slot may be both held and have a child: that is a block inside a block.
type node struct {
	base   ipnum.Uint128
	held   uint64 // the slots that blocks of this level cover
	parent *node
	branch *branch // nil in a plain leaf, which keeps that to 48 bytes
	order  uint8   // of the whole node
	shift  uint8   // the order of one slot
	slots  uint8   // 64, or fewer at the top and bottom levels
	slot   uint8   // its place in parent
	snug   bool    // it is as large as that slot
	rank   rank    // of the best free block in the node
}

// A branch is what only inner nodes and shared slots need.
type branch struct {
	parted uint64      // the slots with a child, which may be smaller than its slot
	open   uint64      // those of them whose rank is not full
	kids   []*node     // one for each bit of parted
	extra  *[64]uint32 // for each slot, its holders beyond the first; nil if never shared
	ranks  [64]rank    // of the best free block in each parted slot
	next   *branch     // in a spare branch, the next spare one
}

// slotOf returns the slot in which addr lies, if it lies in n.
func (n *node) slotOf(addr ipnum.Uint128) (slot uint, inside bool) {
	x := addr.Xor(n.base).Rsh(uint(n.shift))
	return uint(x.Lo % 64), x.Hi == 0 && x.Lo < uint64(n.slots)
}

// addrOf returns the first address of a slot.
func (n *node) addrOf(slot uint) ipnum.Uint128 {
	return n.base.Or(ipnum.From64(uint64(slot)).Lsh(uint(n.shift)))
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

// free returns the slots in which nothing at all is taken.
func (n *node) free() uint64 {
	used := n.held
	if n.branch != nil {
		used |= n.branch.parted
	}
	return lowBits(uint(n.slots)) &^ used
}

func (n *node) kidCount() int {
	if n.branch == nil {
		return 0
	}
	return len(n.branch.kids)
}

// kid returns the child in a slot, or nil.
func (n *node) kid(slot uint) *node {
	b := n.branch
	if b == nil || b.parted&bit(slot) == 0 {
		return nil
	}
	return b.kids[b.position(slot)]
}

func (b *branch) position(slot uint) int { return bits.OnesCount64(b.parted & (bit(slot) - 1)) }

// attach makes kid the child in a slot, in place of any other.
func (n *node) attach(slot uint, kid *node) {
	b := n.branch
	if b.parted&bit(slot) == 0 {
		b.kids = slices.Insert(b.kids, b.position(slot), kid)
		b.parted |= bit(slot)
	} else {
		b.kids[b.position(slot)] = kid
	}
	kid.parent, kid.slot, kid.snug = n, uint8(slot), kid.order == n.shift
	kid.reportRank()
}

func (n *node) detach(slot uint) {
	b := n.branch
	b.kids = slices.Delete(b.kids, b.position(slot), b.position(slot)+1)
	b.parted &^= bit(slot)
	b.open &^= bit(slot)
}

// share counts one more holder of slots that are held already.
func (n *node) share(slots uint64) {
	b := n.branch
	if b.extra == nil {
		b.extra = new([64]uint32)
	}
	for ; slots != 0; slots &= slots - 1 {
		b.extra[bits.TrailingZeros64(slots)]++
	}
}

// unshare counts one holder fewer of slots, and returns those left with none.
func (n *node) unshare(slots uint64) (vacated uint64) {
	if n.branch == nil || n.branch.extra == nil {
		return slots
	}
	for ; slots != 0; slots &= slots - 1 {
		if extra := &n.branch.extra[bits.TrailingZeros64(slots)]; *extra > 0 {
			*extra--
		} else {
			vacated |= slots & -slots
		}
	}
	return vacated
}
