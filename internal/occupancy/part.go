package occupancy

import "example.com/cidrplan/internal/ipnum"

// A part is an aligned block, and where in the Map its contents are. It has one
// of three shapes:
//
//	[ . . . . . . . . ]    free: node is nil
//	[ # . v . ] . # . .    some slots of node
//	[ . . [node] . . . ]   all slots of a smaller node, and free space around it
type part struct {
	base  ipnum.Uint128
	order uint
	node  *node
	slots uint64
}

// locate returns the block of this order at base as a part. It returns false if
// a block of a higher level covers it.
func (m *Map) locate(base ipnum.Uint128, order uint) (part, bool) {
	for n := m.cursor.enclosing(base, order); ; {
		slot, _ := n.slotOf(base)
		if order >= uint(n.shift) {
			return part{base, order, n, n.run(slot, order)}, true
		}
		if n.held&bit(slot) != 0 {
			return part{}, false
		}
		child := n.child(slot)
		if child == nil || base.Xor(child.base).Len() > max(order, uint(child.order)) {
			return part{base: base, order: order}, true
		}
		if order >= uint(child.order) {
			return part{base, order, child, child.allSlots()}, true
		}
		n = child
	}
}

// partlyFree returns the slots of p that have both free and taken addresses. The
// ranks must be up to date.
func (p part) partlyFree() uint64 {
	if p.node.branch == nil {
		return 0
	}
	return p.slots & p.node.branch.hasRoom &^ p.node.held
}

// below returns a slot of p that has a child, as a part.
func (p part) below(slot uint) part {
	child := p.node.child(slot)
	return part{child.base.Floor(uint(p.node.shift)), uint(p.node.shift), child, child.allSlots()}
}

// IsFree reports whether no address of b is taken.
func (m *Map) IsFree(b ipnum.Block) bool {
	p, uncovered := m.locate(b.Base, uint(b.Order))
	return uncovered && (p.node == nil || p.slots&^p.node.free() == 0)
}

// IsOverlapped reports whether any other block overlaps b, which is in m.
func (m *Map) IsOverlapped(b ipnum.Block) bool {
	p, uncovered := m.locate(b.Base, uint(b.Order))
	return !uncovered || p.node.branch != nil && (p.node.branch.hasChild&p.slots != 0 || p.node.isShared(p.slots))
}
