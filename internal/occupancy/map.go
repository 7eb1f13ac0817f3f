// Package occupancy records which addresses of one family are taken, finds free
// aligned blocks of any size among them, and finds who holds the taken ones.
//
// # Levels
//
// A [Map] is a sparse 64-ary bitmap. Each node divides a prefix into at most 64
// equal slots, and a block is a run of bits in the one node whose slots suit its
// size. With levels aligned for /24s, the blocks 10.0.0.0/24, 10.0.2.0/23 and
// 10.0.64.0/19 are stored like this:
//
//	0.0.0.0/0      /6 slots    [ . . v . . . … ]
//	                                 |
//	10.0.0.0/12    /18 slots   [ v v . . . . … ]      # taken
//	                             | |                  . free
//	                             | +-----------+      v has a child
//	                             |             |
//	10.0.0.0/18    /24 slots   [ # . # # . … ] |
//	10.0.64.0/18   /24 slots                 [ # # … # . . … . ]  32 slots taken
//
// Below the root, a node exists only if it holds a block or has two children. So
// 8.0.0.0/6 is left out above, and there are fewer than two nodes per block.
//
// # Search
//
// Each node stores a rank for each child: the size of the largest free block
// under it. A search starts where the last one ended, climbs until a later slot
// is free or has a high enough rank, and descends there. Looking for a /24:
//
//	parent's ranks   [ /25   full   /25   /23 … ]
//	                    ^                  |
//	                    | 1. climb         | 2. skip two children, descend
//	                    |                  v
//	leaves           [ no /24 left ]    [ # # . . # … ]   3. take the first 0 bit
//
// So every operation visits a few nodes per level, however fragmented the
// address space is.
//
// # Best fit and counts
//
// An inner node can also cache which sizes of free CIDR lie below it, and how many
// blocks are taken there. Best fit reads the sizes at the top, picks one, and
// descends to the first free CIDR that has it.
package occupancy

import "example.com/cidrplan/internal/ipnum"

// stride is the number of address bits that one node resolves.
const stride = 6

// Map is a multiset of blocks. Blocks may overlap, and an address is taken
// until the last block that contains it is removed. A Map must come from [New].
// Searches change it too, so every call needs exclusive access.
type Map struct {
	root *node
	// cursor is where the last Add or Find ended, and where the next operation
	// starts. No block in one of its ancestors covers it.
	cursor *node
	index  *holderIndex // nil until IndexHolders
	// Pruned nodes and branches are reused, so that churn allocates nothing.
	spareNodes    *node   // linked by parent
	spareBranches *branch // linked by next

	changes     changeLog
	summarized  bool // a summary has been asked for, so changes must be noted
	stale       staleness
	family      ipnum.Family
	levelOffset uint // slots have order 0, or levelOffset plus a multiple of stride
}

// New returns an empty Map whose levels are aligned so that a block of the usual
// order takes one bit. Blocks of other orders work as well, a little less densely.
func New(family ipnum.Family, usualOrder uint) *Map {
	m := &Map{stale: everyNode, family: family, levelOffset: usualOrder % stride}
	m.root = m.newNode(ipnum.Uint128{}, family.Width())
	m.cursor = m.root
	return m
}

// Add takes the block of this order at base, whether or not it is free. A holder
// has at most one block in a Map, and NoHolder any number.
func (m *Map) Add(base ipnum.Uint128, order uint, holder Holder) {
	if m.AddIfFree(base, order, holder) {
		return
	}
	n, slot := m.nodeFor(base, order)
	if twice := n.held & n.run(slot, order); twice != 0 {
		m.ensureBranch(n)
		n.share(twice)
	}
	if m.summarized {
		m.noteChange(n, base, order)
	}
	n.held |= n.run(slot, order)
	n.rerank()
	if m.index != nil && holder != NoHolder {
		m.index.add(n, n.key(slot, order), holder)
	}
}

// AddIfFree is like [Map.Add], but takes only a block that is free.
func (m *Map) AddIfFree(base ipnum.Uint128, order uint, holder Holder) bool {
	n := m.cursor
	slot, inside := n.slotOf(base)
	run := bit(slot)
	if !inside || order != uint(n.shift) {
		n, slot = m.nodeFor(base, order)
		run = n.run(slot, order)
	}
	if m.summarized {
		m.noteChange(n, base, order)
	}
	if n != m.cursor || run&n.used() != 0 {
		m.prune(n).rerank() // nodeFor may have made it
		return false
	}
	n.held |= run
	m.stale = max(m.stale, cursorOnly)
	if m.index != nil && holder != NoHolder {
		m.index.add(n, n.key(slot, order), holder)
	}
	return true
}

// Remove undoes the Add that had the same arguments.
func (m *Map) Remove(base ipnum.Uint128, order uint, holder Holder) {
	if m.stale == cursorOnly {
		m.UpdateRanks()
	}
	// The cursor stays, since the next search most likely continues from there.
	n := m.cursor.enclosing(base, order)
	slot := n.slotAround(base)
	for ; order < uint(n.shift); slot = n.slotAround(base) {
		n = n.branch.children[n.branch.position(slot)]
	}
	if m.summarized {
		m.noteChange(n, base, order)
	}
	if m.index != nil && holder != NoHolder {
		m.index.remove(n, n.key(slot, order), holder)
	}
	n.held &^= n.unshare(n.run(slot, order))
	if n.held == 0 {
		n = m.prune(n)
	}
	n.rerank()
}

// nodeFor returns the node in which a block belongs, creating it if necessary, and
// the block's first slot there. It moves the cursor.
func (m *Map) nodeFor(base ipnum.Uint128, order uint) (*node, uint) {
	if m.stale == cursorOnly {
		m.UpdateRanks()
	}
	n := m.cursor.enclosing(base, order)
	for cursor, covered := n, uint64(0); ; {
		if covered == 0 {
			cursor = n
		}
		slot := n.slotAround(base)
		if order >= uint(n.shift) {
			m.cursor = cursor
			return n, slot
		}
		covered |= n.held & bit(slot)
		child := n.child(slot)
		if child == nil || !child.fillsSlot && !child.encloses(base, order) {
			child = m.insertChild(n, slot, child, base, order)
		}
		n = child
	}
}

// insertChild gives a slot of parent the smallest child that encloses both a block
// and the slot's existing child, if it has one.
func (m *Map) insertChild(parent *node, slot uint, existing *node, base ipnum.Uint128, order uint) *node {
	if existing != nil {
		order = max(order+1, base.Xor(existing.base).Len()) - 1
	}
	n := m.newNode(base, order)
	if existing != nil {
		m.ensureBranch(n)
		below, _ := n.slotOf(existing.base)
		n.attach(below, existing)
	}
	n.rank = n.bestRank()
	m.ensureBranch(parent)
	parent.attach(slot, n)
	parent.rerank()
	parent.invalidateFirst()
	return n
}

// prune drops n and its ancestors while they neither hold a block nor join two
// paths, and returns the first that stays.
func (m *Map) prune(n *node) *node {
	for n.held == 0 && n != m.root && n.childCount() < 2 {
		parent := n.parent
		if n.childCount() == 1 {
			only := n.branch.children[0]
			n.detach(uint(only.slot))
			parent.attach(uint(n.slot), only)
		} else {
			parent.detach(uint(n.slot))
		}
		if m.cursor == n {
			m.cursor = parent
		}
		if n.branch != nil {
			n.branch.next, m.spareBranches = m.spareBranches, n.branch
		}
		n.parent, m.spareNodes = m.spareNodes, n
		n = parent
	}
	return n
}

// newNode returns an empty node of the level in which a block of this order at
// base belongs.
func (m *Map) newNode(base ipnum.Uint128, order uint) *node {
	shift, top := uint(0), m.levelOffset
	if order >= m.levelOffset {
		shift = order - (order-m.levelOffset)%stride
		top = min(shift+stride, m.family.Width())
	}
	n := m.spareNodes
	if n == nil {
		n = new(node)
	}
	m.spareNodes = n.parent
	n.holders.reset() // a spare node's list is reused with it
	*n = node{base: base.Floor(top), shift: uint8(shift), order: uint8(top), holders: n.holders}
	n.slots = 1 << (top - shift)
	return n
}

// ensureBranch lets n have children and shared slots.
func (m *Map) ensureBranch(n *node) {
	if n.branch != nil {
		return
	}
	if m.spareBranches == nil {
		m.spareBranches = new(branch)
	}
	n.branch, m.spareBranches = m.spareBranches, m.spareBranches.next
}
