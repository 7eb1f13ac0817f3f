package occupancy

import (
	"math/bits"

	"example.com/cidrplan/internal/ipnum"
)

// Query describes the free block to look for.
type Query struct {
	Order     uint8
	Downward  bool // the last such block, not the first
	SkipEdges bool // pass over addresses that end in 0x00 or 0xff; Order must be 0
}

// Find returns the base of the first or last free aligned block that lies
// wholly between from and to.
func (m *Map) Find(from, to ipnum.Uint128, q Query) (ipnum.Uint128, bool) {
	order := uint(q.Order)
	host := ipnum.Ones(order)
	// at is the leading address of the block to try next: its first, or its
	// last on the way down.
	at, ok := from, !to.Less(from)
	if q.Downward {
		at = to
	}
	if ok && at != q.leading(at, host) {
		at, ok = q.past(at, host, from, to)
	}
	for n := m.finger; ok; {
		slot, inside := n.slotOf(at)
		if n != m.root && (!inside || order >= uint(n.order)) {
			n = n.parent
			continue
		}
		next, found := n.nextRoom(slot, q)
		if !found {
			at, ok = q.past(at, ipnum.Ones(uint(n.order)), from, to)
			continue
		}
		if next != slot {
			at = q.leading(n.addrOf(next), ipnum.Ones(uint(n.shift)))
		}
		// A child that is smaller than its slot may lie beside the block,
		// around it or inside it.
		kid := n.kid(next)
		blocked := kid != nil && at.Xor(kid.base).Len() <= max(order, uint(kid.order))
		switch {
		case blocked && order < uint(kid.order):
			n = kid
		case blocked || q.SkipEdges && isEdge(at.Lo):
			at, ok = q.past(at, host, from, to)
		default:
			base := at.AndNot(host)
			return base, !base.Less(from) && !to.Less(base.Or(host))
		}
	}
	return ipnum.Uint128{}, false
}

// nextRoom returns the nearest slot, from slot on in the direction of q, that
// is part of a free block that suits q or has one in it.
func (n *node) nextRoom(slot uint, q Query) (uint, bool) {
	ahead := ^uint64(0) << (slot % 64)
	if q.Downward {
		ahead = lowBits(slot + 1)
	}
	room := n.free()
	if q.Order >= n.shift {
		for log := range uint(q.Order - n.shift) {
			room = doubleRuns(room, log)
		}
		return q.nearest(room & ahead), room&ahead != 0
	}
	b := n.branch
	if b == nil {
		return q.nearest(room & ahead), room&ahead != 0
	}
	need := rankOf(uint(q.Order))
	if q.Order == 0 && !q.SkipEdges {
		need = edgesOnly
	}
	for candidates := (room | b.open&^n.held) & ahead; candidates != 0; candidates &^= 1 << slot {
		if slot = q.nearest(candidates); room&(1<<slot) != 0 || b.ranks[slot] >= need {
			return slot, true
		}
	}
	return 0, false
}

// nearest returns the one of slots that the search meets first.
func (q Query) nearest(slots uint64) uint {
	if q.Downward {
		return uint(bits.Len64(slots)-1) % 64
	}
	return uint(bits.TrailingZeros64(slots)) % 64
}

// leading returns the address that the search meets first in the block around
// addr that has these host bits.
func (q Query) leading(addr, host ipnum.Uint128) ipnum.Uint128 {
	if q.Downward {
		return addr.Or(host)
	}
	return addr.AndNot(host)
}

// past returns the address that the search meets after the block around addr
// that has these host bits, unless that block reaches the search's end.
func (q Query) past(addr, host, from, to ipnum.Uint128) (ipnum.Uint128, bool) {
	if q.Downward {
		first := addr.AndNot(host)
		return first.Prev(), from.Less(first)
	}
	last := addr.Or(host)
	return last.Next(), last.Less(to)
}
