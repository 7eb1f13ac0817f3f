package occupancy

import "math/bits"

// A rank says how good the best free block in some part of the space is. A
// part can serve every request whose rank is no higher than its own.
type rank uint8

const (
	full rank = iota
	// edgesOnly is for a part whose free addresses all end in 0x00 or 0xff.
	// Without it, a search that skips those would visit every full /24.
	edgesOnly
	oneAddress // and each doubling of the block is one rank more
)

func rankOf(order uint) rank { return oneAddress + rank(order) }

// runStarts[i] has a bit at each multiple of 2^(i+1).
var runStarts = [stride]uint64{
	0x5555555555555555, 0x1111111111111111, 0x0101010101010101,
	0x0001000100010001, 0x0000000100000001, 0x0000000000000001,
}

// doubleRuns takes the starts of aligned free runs of 2^log slots, and returns
// the starts of those twice as long.
func doubleRuns(starts uint64, log uint) uint64 {
	return starts & (starts >> (1 << log % 64)) & runStarts[log]
}

// bestRank works out the rank of n from its slots.
func (n *node) bestRank() rank {
	free := n.free()
	if free == 0 {
		return n.bestKidRank()
	}
	// A free slot beats whatever a child can offer.
	log := uint(0)
	for starts := free; log < stride; log++ {
		if starts = doubleRuns(starts, log); starts == 0 {
			break
		}
	}
	if n.shift == 0 && log == 0 && free&^n.edges() == 0 {
		return edgesOnly
	}
	return rankOf(uint(n.shift) + log)
}

func (n *node) bestKidRank() rank {
	best := full
	if b := n.branch; b != nil {
		for open := b.open &^ n.held; open != 0; open &= open - 1 {
			best = max(best, b.ranks[bits.TrailingZeros64(open)%64])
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

// rerank brings the ranks of n and its ancestors up to date after a change in n.
func (n *node) rerank() {
	for ; n.parent != nil; n = n.parent {
		best := n.bestRank()
		if best == n.rank {
			return
		}
		n.rank = best
		n.reportRank()
	}
}

// reportRank tells the parent of n the rank of the slot that n is in.
func (n *node) reportRank() {
	best := n.rank
	if n.order < n.parent.shift {
		best = rankOf(uint(n.parent.shift) - 1) // the half of the slot that n is not in
	}
	b, slot := n.parent.branch, n.slot%64
	b.ranks[slot] = best
	b.open &^= 1 << slot
	if best != full {
		b.open |= 1 << slot
	}
}
