package occupancy

import "math/bits"

// A rank encodes the size of the largest free block in some part of the address
// space. A part can serve every request whose rank is no higher than its own.
type rank uint8

const (
	full rank = iota
	// edgesOnly is for a part whose free addresses all end in 0x00 or 0xff.
	// Without it, a search that skips those would visit every full /24.
	edgesOnly
	oneAddress // and each doubling of the block is one rank more
)

func rankOf(order uint) rank { return oneAddress + rank(order) }

// runStarts[log] has a bit at each multiple of 2^log.
var runStarts = [stride + 1]uint64{
	0xffffffffffffffff, 0x5555555555555555, 0x1111111111111111, 0x0101010101010101,
	0x0001000100010001, 0x0000000100000001, 0x0000000000000001,
}

// doubleRuns takes the starts of aligned free runs of 2^log slots, and returns
// the starts of those twice as long.
func doubleRuns(starts uint64, log int) uint64 {
	return starts & (starts >> (uint(1) << log % 64)) & runStarts[log+1]
}

// longestRun returns the logarithm of the longest aligned run in free, which
// is not 0. It is unrolled so that each shift is a constant.
func longestRun(free uint64) uint {
	if free = doubleRuns(free, 0); free == 0 {
		return 0
	}
	if free = doubleRuns(free, 1); free == 0 {
		return 1
	}
	if free = doubleRuns(free, 2); free == 0 {
		return 2
	}
	if free = doubleRuns(free, 3); free == 0 {
		return 3
	}
	if free = doubleRuns(free, 4); free == 0 {
		return 4
	}
	return 5 + uint(doubleRuns(free, 5))
}

// bestRank computes the rank of n from its slots.
func (n *node) bestRank() rank {
	free := n.free()
	if free == 0 {
		return n.bestChildRank()
	}
	// A free slot beats whatever a child can offer.
	order := uint(n.shift) + longestRun(free)
	if order == 0 && free&^n.edges() == 0 {
		return edgesOnly
	}
	return rankOf(order)
}

func (n *node) bestChildRank() rank {
	best := full
	if b := n.branch; b != nil {
		for hasRoom := b.hasRoom &^ n.held; hasRoom != 0; hasRoom &= hasRoom - 1 {
			best = max(best, b.ranks[bits.TrailingZeros64(hasRoom)%64])
		}
	}
	return best
}

// edges returns the slots of a bottom node whose address ends in 0x00 or 0xff.
func (n *node) edges() (slots uint64) {
	if isEdge(n.base.Lo) {
		slots = 1
	}
	if last := uint64(n.slots - 1); isEdge(n.base.Lo + last) {
		slots |= 1 << last
	}
	return slots
}

func isEdge(addr uint64) bool { return uint8(addr+1) < 2 }

// A staleness says which ranks are out of date. Only searches read them, so
// updates can wait while a Map is first loaded, or while one node fills.
type staleness uint8

const (
	none staleness = iota
	cursorOnly
	everyNode
)

// UpdateRanks brings the ranks up to date. Find does that itself; calling it after
// loading a new Map only moves the work forward.
func (m *Map) UpdateRanks() {
	switch m.stale {
	case cursorOnly:
		m.cursor.rerank()
	case everyNode:
		m.root.rerankAll()
	}
	m.stale = none
}

// rerankAll computes the ranks of all nodes below n.
func (n *node) rerankAll() {
	for i := range n.childCount() {
		child := n.branch.children[i]
		child.rerankAll()
		child.rank = child.bestRank()
		child.reportRank()
	}
}

// rerank brings the ranks of n and its ancestors up to date after a change in n.
func (n *node) rerank() {
	for best := n.bestRank(); best != n.rank && n.parent != nil; n = n.parent {
		was := n.rank
		n.rank = best
		n.reportRank()
		if !n.fillsSlot || n.parent.held&bit(uint(n.slot)) != 0 || max(was, best) < n.parent.rank {
			return // n did not set its parent's rank, and does not now
		}
		if best < was {
			best = n.parent.bestRank()
		}
	}
}

// reportRank tells the parent of n the rank of the slot that n is in.
func (n *node) reportRank() {
	best := n.rank
	if !n.fillsSlot {
		best = rankOf(uint(n.parent.shift) - 1) // the half of the slot that n is not in
	}
	b, slot := n.parent.branch, uint(n.slot%64)
	b.ranks[slot] = best
	b.hasRoom &^= bit(slot)
	if best != full {
		b.hasRoom |= bit(slot)
	}
}
