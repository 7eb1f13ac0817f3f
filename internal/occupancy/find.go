package occupancy

import (
	"math/bits"

	"example.com/cidrplan/internal/ipnum"
)

// Query describes the free block to look for.
type Query struct {
	Order     uint8
	Downward  bool // the last such block, not the first
	SkipEdges bool // skip addresses that end in 0x00 or 0xff; Order must be 0
}

// FreeAfter returns the first free block that follows the one of this order at
// base, if that one is at the cursor and the answer is in its node or a nearby
// one. It is a fast path for blocks that take one slot; when it fails,
// [Map.Find] has the answer.
func (m *Map) FreeAfter(base ipnum.Uint128, order uint8) (ipnum.Uint128, bool) {
	n := m.cursor
	slot, inside := n.slotOf(base)
	if !inside || order != n.shift {
		return ipnum.Uint128{}, false
	}
	free := n.free() & slotsAfter(slot)
	if free == 0 {
		m.UpdateRanks()
		if n = n.nextWithFreeSlot(); n == nil {
			return ipnum.Uint128{}, false
		}
		m.cursor, free = n, n.free()
	}
	return n.addrOf(uint(bits.TrailingZeros64(free))), true
}

func slotsAfter(slot uint) uint64 { return ^uint64(1) << (slot % 64) }

// nextWithFreeSlot returns the next node of the level of n that has any room,
// if that is a whole slot and no node on the way is missing. Otherwise it
// returns nil.
func (n *node) nextWithFreeSlot() *node {
	shift := n.shift
	var room uint64
	for ; room == 0; n = n.parent {
		if !n.fillsSlot {
			return nil
		}
		room = n.parent.anyRoom() & slotsAfter(uint(n.slot))
	}
	for {
		if n = n.child(uint(bits.TrailingZeros64(room))); n == nil || !n.fillsSlot || n.rank < rankOf(uint(shift)) {
			return nil
		}
		if n.shift == shift {
			return n
		}
		room = n.anyRoom()
	}
}

// anyRoom returns the slots in which any address is free.
func (n *node) anyRoom() uint64 {
	if n.branch == nil {
		return n.free()
	}
	return n.free() | n.branch.hasRoom&^n.held
}

// Find returns the base of the first or last free aligned block that lies
// entirely in within.
func (m *Map) Find(within ipnum.Interval, q Query) (ipnum.Uint128, bool) {
	m.UpdateRanks()
	host := ipnum.Ones(uint(q.Order))
	// at is the leading address of the block to try next: its first, or its
	// last on the way down.
	at, ok := within.From, true
	if q.Downward {
		at = within.To
	}
	if at != q.leading(at, host) {
		at, ok = q.past(at, host, within)
	}
	for n := m.cursor; ok; {
		var slot uint
		var result outcome
		n, slot, result = n.enclosing(at, uint(q.Order)).walk(at, q)
		if result == exhausted {
			at, ok = q.past(n.base, ipnum.Ones(uint(n.order)), within)
			continue
		}
		if result == further {
			at = q.leading(n.addrOf(slot), ipnum.Ones(uint(n.shift)))
		}
		// A child here is smaller than its slot, and may lie beside the
		// block, around it or inside it.
		child := n.child(slot)
		blocked := child != nil && at.Xor(child.base).Len() <= uint(max(q.Order, child.order))
		switch {
		case blocked && q.Order < child.order:
			n = child
		case blocked || q.SkipEdges && isEdge(at.Lo):
			at, ok = q.past(at, host, within)
		default:
			m.cursor = n
			base := at.AndNot(host)
			return base, within.Covers(ipnum.Interval{From: base, To: base.Or(host)})
		}
	}
	return ipnum.Uint128{}, false
}

// An outcome says where a walk ended.
type outcome uint8

const (
	here      outcome = iota // in a slot that holds the address it began at
	further                  // in a slot beyond that address
	exhausted                // in a node with no room from that address on
)

// walk goes from at, which lies in n, to the nearest slot with room for q. It
// moves up and down by slot numbers alone, which is cheap, and so stops at
// a child that does not fill its slot.
func (n *node) walk(at ipnum.Uint128, q Query) (*node, uint, outcome) {
	result := here
	start, _ := n.slotOf(at)
	for ahead := q.fromSlot(start); ; {
		room := n.room(ahead, q)
		if room == 0 {
			if !n.fillsSlot {
				return n, 0, exhausted
			}
			n, ahead, result = n.parent, q.fromSlot(uint(n.slot))&^bit(uint(n.slot)), further
			continue
		}
		slot := q.nearest(room)
		if slot != start {
			result = further
		}
		child := n.child(slot)
		if child == nil || !child.fillsSlot {
			return n, slot, result
		}
		if n, ahead = child, ^uint64(0); result == here {
			start, _ = n.slotOf(at)
			ahead = q.fromSlot(start)
		}
	}
}

// room returns some of the slots ahead, of which the nearest is the first that
// starts a free block for q or has one in it; none if there is no such slot.
func (n *node) room(ahead uint64, q Query) uint64 {
	free := n.free()
	b := n.branch
	if q.Order >= n.shift || b == nil {
		for log := range int(q.Order) - int(n.shift) {
			free = doubleRuns(free, log)
		}
		return free & ahead
	}
	need := rankOf(uint(q.Order))
	if q.Order == 0 && !q.SkipEdges {
		need = edgesOnly
	}
	candidates := n.anyRoom() & ahead
	for candidates != 0 {
		slot := q.nearest(candidates)
		if free&bit(slot) != 0 || b.ranks[slot] >= need {
			break
		}
		candidates &^= bit(slot)
	}
	return candidates
}

// fromSlot returns slot and those that the search meets after it.
func (q Query) fromSlot(slot uint) uint64 {
	if q.Downward {
		return lowBits(slot + 1)
	}
	return -bit(slot)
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
// that has these host bits, unless that block reaches the end of within.
func (q Query) past(addr, host ipnum.Uint128, within ipnum.Interval) (ipnum.Uint128, bool) {
	if q.Downward {
		first := addr.AndNot(host)
		return first.Prev(), within.From.Less(first)
	}
	last := addr.Or(host)
	return last.Next(), last.Less(within.To)
}
