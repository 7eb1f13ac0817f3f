// Package occupancy records which addresses of one family are taken, and finds
// free aligned blocks of any size among them.
//
// It is a sparse 64-ary bitmap. Each node divides its part of the space into
// slots, and a block is a run of bits in the one node whose slots suit its
// size. Nodes exist only where a block ends or two paths part, so there are
// fewer than two for each block. Each node knows the largest free block under
// each child, so a search enters a child only to succeed, or at its start.
// Every operation thus visits a few nodes a level, however fragmented the
// space is.
package occupancy

import "example.com/cidrplan/internal/ipnum"

// stride is the number of address bits that one node resolves.
const stride = 6

// Map is a multiset of blocks. Blocks may overlap, and an address is taken
// until the last block that holds it is removed. A Map must come from [New],
// and is not safe for concurrent use.
type Map struct {
	root *node
	// finger is where the last Add or Find ended, and where the next operation
	// starts. No block held further up covers it.
	finger *node
	// What is pruned is kept for reuse, so that churn allocates nothing.
	spareNodes    *node   // linked by parent
	spareBranches *branch // linked by next

	stale  staleness
	family ipnum.Family
	phase  uint // slots have order 0, or phase plus a multiple of stride
}

// New returns an empty Map whose levels are laid so that a block of the usual
// order takes one bit. Blocks of other orders work as well, a little less densely.
func New(family ipnum.Family, usualOrder uint) *Map {
	m := &Map{stale: everyNode, family: family, phase: usualOrder % stride}
	m.root = m.newNode(ipnum.Uint128{}, family.Width())
	m.finger = m.root
	return m
}

// Add takes the block of this order at base, whether or not it is free.
func (m *Map) Add(base ipnum.Uint128, order uint) {
	n := m.finger
	slot, inside := n.slotOf(base)
	if !inside || order != uint(n.shift) {
		n, slot = m.reach(base, order)
	}
	run := n.run(slot, order)
	if twice := n.held & run; twice != 0 {
		m.ensureBranch(n)
		n.share(twice)
	}
	n.held |= run
	if n == m.finger {
		m.stale = max(m.stale, fingerOnly)
	} else {
		n.rerank()
	}
}

// Remove undoes one Add of the same block.
func (m *Map) Remove(base ipnum.Uint128, order uint) {
	finger := m.finger
	n, slot := m.reach(base, order)
	m.finger = finger // the next search most likely goes on from there
	n.held &^= n.unshare(n.run(slot, order))
	if n.held == 0 {
		n = m.prune(n)
	}
	n.rerank()
}

// reach returns the node in which a block belongs, making it if need be, and
// the block's first slot there. It moves the finger.
func (m *Map) reach(base ipnum.Uint128, order uint) (*node, uint) {
	if m.stale == fingerOnly {
		m.Settle()
	}
	n := m.finger.enclosing(base, order)
	for finger, covered := n, uint64(0); ; {
		if covered == 0 {
			finger = n
		}
		slot := uint(base.Rsh(uint(n.shift)).Lo) & uint(n.slots-1)
		if order >= uint(n.shift) {
			m.finger = finger
			return n, slot
		}
		covered |= n.held & bit(slot)
		kid := n.kid(slot)
		if kid == nil || !kid.snug && !kid.encloses(base, order) {
			kid = m.graft(n, slot, kid, base, order)
		}
		n = kid
	}
}

// graft gives a slot of parent the smallest child that encloses both a block
// and the slot's present child, if it has one.
func (m *Map) graft(parent *node, slot uint, present *node, base ipnum.Uint128, order uint) *node {
	if present != nil {
		order = max(order+1, base.Xor(present.base).Len()) - 1
	}
	n := m.newNode(base, order)
	if present != nil {
		m.ensureBranch(n)
		below, _ := n.slotOf(present.base)
		n.attach(below, present)
	}
	n.rank = n.bestRank()
	m.ensureBranch(parent)
	parent.attach(slot, n)
	parent.rerank()
	return n
}

// prune drops n and its ancestors while they neither hold a block nor join two
// paths, and returns the first that stays.
func (m *Map) prune(n *node) *node {
	for n.held == 0 && n != m.root && n.kidCount() < 2 {
		parent := n.parent
		if n.kidCount() == 1 {
			only := n.branch.kids[0]
			n.detach(uint(only.slot))
			parent.attach(uint(n.slot), only)
		} else {
			parent.detach(uint(n.slot))
		}
		if m.finger == n {
			m.finger = parent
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
	shift, top := uint(0), m.phase
	if order >= m.phase {
		shift = order - (order-m.phase)%stride
		top = min(shift+stride, m.family.Width())
	}
	n := m.spareNodes
	if n == nil {
		n = new(node)
	}
	m.spareNodes = n.parent
	*n = node{base: base.Floor(top), shift: uint8(shift), order: uint8(top)}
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
