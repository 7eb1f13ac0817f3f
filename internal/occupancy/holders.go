package occupancy

import (
	"iter"
	"math/bits"
	"slices"

	"example.com/cidrplan/internal/ipnum"
)

// Holder identifies who holds a block. The caller chooses the numbers.
type Holder uint32

// NoHolder takes a block without appearing in any result.
const NoHolder Holder = 0

// A holderIndex maps addresses to holders, through a holderList on each node.
// It is optional, because most programs never ask and it slows every write.
type holderIndex struct {
	less func(a, b Holder) bool
	// shared has the holders of each block that has several, under the first.
	shared   map[Holder]*sharers
	position map[Holder]int // in its sharers
}

// A holderList has the first holder of each distinct block in one node. Blocks
// are numbered as in a binary heap, so those of one size are in address order:
//
//	key  1            64 slots
//	keys 2, 3         32 slots each
//	…
//	keys 64 to 127    one slot each
//
// A removed block keeps its place, with NoHolder, so that churn moves nothing.
type holderList struct {
	keys    ipnum.Uint128 // a bit for each block
	holders []Holder      // one for each bit of keys
	small   [2]Holder     // backs holders at first, which saves isolated blocks a cache miss
}

// key returns the number of the block of this order that contains slot.
func (n *node) key(slot, order uint) uint { return (64 + slot) >> ((order - uint(n.shift)) % 8) }

func (l *holderList) reset() {
	if l != nil {
		l.keys, l.holders = ipnum.Uint128{}, l.holders[:0]
	}
}

// position counts the blocks whose key is below key.
func (l *holderList) position(key uint) int {
	below := l.keys.And(ipnum.Ones(key))
	return bits.OnesCount64(below.Hi) + bits.OnesCount64(below.Lo)
}

// overlapping yields the first holder of each block that overlaps the slots
// from first to last.
func (l *holderList) overlapping(first, last uint) iter.Seq[Holder] {
	return func(yield func(Holder) bool) {
		if l == nil {
			return
		}
		for from, to := 64+first, 64+last; from > 0; from, to = from/2, to/2 {
			for _, holder := range l.holders[l.position(from):l.position(to+1)] {
				if holder != NoHolder && !yield(holder) {
					return
				}
			}
			if l.keys.Lo == 0 {
				return // every block is one slot
			}
		}
	}
}

func (x *holderIndex) add(n *node, key uint, holder Holder) {
	n.invalidateFirst()
	if n.holders == nil {
		n.holders = new(holderList)
		n.holders.holders = n.holders.small[:0]
	}
	l, keyBit := n.holders, ipnum.From64(1).Lsh(key)
	i := l.position(key)
	switch {
	case l.keys.And(keyBit).IsZero():
		l.keys, l.holders = l.keys.Or(keyBit), slices.Insert(l.holders, i, holder)
	case l.holders[i] == NoHolder:
		l.holders[i] = holder
	default:
		l.holders[i] = x.join(l.holders[i], holder)
	}
}

func (x *holderIndex) remove(n *node, key uint, holder Holder) {
	n.invalidateFirst()
	first := &n.holders.holders[n.holders.position(key)]
	if group := x.shared[*first]; group != nil {
		*first = x.leave(group, holder)
	} else {
		*first = NoHolder
	}
}

// earlier returns the holder that sorts first. NoHolder sorts last.
func (x *holderIndex) earlier(a, b Holder) Holder {
	if a == NoHolder || b != NoHolder && x.less(b, a) {
		return b
	}
	return a
}

func (n *node) invalidateFirst() {
	for ; n != nil && n.firstValid; n = n.parent {
		n.firstValid = false
	}
}

// Indexed reports whether [Map.IndexHolders] has been called.
func (m *Map) Indexed() bool { return m.index != nil }

// IndexHolders enables [Map.Holders] and [Map.FirstHolder]. The sequence must
// yield every holder in m with its block; Add and Remove keep the index up to
// date afterward. The order that less gives to holders must not change while
// they are in m.
func (m *Map) IndexHolders(all iter.Seq2[Holder, ipnum.Block], less func(a, b Holder) bool) {
	m.index = &holderIndex{less: less, shared: map[Holder]*sharers{}, position: map[Holder]int{}}
	for holder, b := range all {
		n, slot := m.nodeFor(b.Base, uint(b.Order))
		m.index.add(n, n.key(slot, uint(b.Order)), holder)
	}
}

// Holders calls visit for each holder whose block overlaps within, in no
// particular order.
func (m *Map) Holders(within ipnum.Interval, visit func(Holder)) {
	m.index.visit(m.root, within, visit)
}

func (x *holderIndex) visit(n *node, within ipnum.Interval, visit func(Holder)) {
	if !n.interval().Overlaps(within) {
		return
	}
	first, last := n.slotsIn(within)
	for holder := range n.holders.overlapping(first, last) {
		if group := x.shared[holder]; group == nil {
			visit(holder)
		} else {
			for _, sharer := range group.holders {
				visit(sharer)
			}
		}
	}
	for _, child := range n.childrenIn(first, last) {
		x.visit(child, within, visit)
	}
}

// FirstHolder returns the least of the holders that [Map.Holders] would visit,
// or NoHolder. Its amortized cost does not depend on how many there are.
func (m *Map) FirstHolder(within ipnum.Interval) Holder { return m.index.first(m.root, within) }

func (x *holderIndex) first(n *node, within ipnum.Interval) Holder {
	if !n.interval().Overlaps(within) {
		return NoHolder
	}
	whole := within.Covers(n.interval())
	if whole && n.firstValid {
		return n.first
	}
	best := NoHolder
	first, last := n.slotsIn(within)
	for holder := range n.holders.overlapping(first, last) {
		best = x.earlier(best, holder)
	}
	for _, child := range n.childrenIn(first, last) {
		best = x.earlier(best, x.first(child, within))
	}
	if whole {
		n.first, n.firstValid = best, true
	}
	return best
}
