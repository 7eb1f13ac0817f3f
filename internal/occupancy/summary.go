package occupancy

import (
	"math/bits"

	"example.com/cidrplan/internal/ipnum"
)

// A summary caches what is known of all the slots of an inner node. A change
// clears the summaries above it, and a question fills in those that it needs, so
// each costs O(log n) and a Map that is never asked pays nothing.
type summary struct {
	sizes    sizes
	hasSizes bool
	counts   []takenCount
}

// A takenCount is how many blocks of one kind are not free.
type takenCount struct {
	kind  Query
	count ipnum.Uint128
}

// summary returns the cache for p, or nil if it has none.
func (p part) summary() *summary {
	b := p.node.branch
	if b == nil || p.slots != p.node.allSlots() {
		return nil
	}
	if b.summary == nil {
		b.summary = new(summary)
	}
	return b.summary
}

// beginSummaries must precede each use of a summary.
func (m *Map) beginSummaries() {
	m.summarized = true
	m.UpdateRanks()
}

// noteChange outdates the summaries of a block that belongs in n.
func (m *Map) noteChange(n *node, base ipnum.Uint128, order uint) {
	for ; n != nil; n = n.parent {
		if n.branch != nil && n.branch.summary != nil {
			s := n.branch.summary
			s.hasSizes, s.counts = false, s.counts[:0]
		}
	}
	m.changes.add(ipnum.Interval{From: base, To: base.Last(order)})
}

// CountFree returns how many of the blocks that q describes are free in b. All
// 2^128 addresses count as 0.
func (m *Map) CountFree(b ipnum.Block, q Query) ipnum.Uint128 {
	m.beginSummaries()
	p, uncovered := m.locate(b.Base, uint(b.Order))
	if !uncovered || b.Order < q.Order {
		return ipnum.Uint128{}
	}
	q.Downward = false
	return q.blocksIn(p.base, p.order).Sub(p.countTaken(q))
}

// blocksIn returns how many blocks q describes in a block that is no smaller.
func (q Query) blocksIn(base ipnum.Uint128, order uint) ipnum.Uint128 {
	count := ipnum.From64(1).Lsh(order - uint(q.Order))
	switch {
	case !q.SkipEdges:
		return count
	case order >= 8:
		return count.Sub(ipnum.From64(2).Lsh(order - 8))
	case isEdge(base.Lo) || isEdge(base.Last(order).Lo):
		return count.Prev()
	}
	return count
}

// countTaken returns how many of the blocks that q describes in p are not free.
func (p part) countTaken(q Query) ipnum.Uint128 {
	switch {
	case p.node == nil || p.slots&^p.node.free() == 0:
		return ipnum.Uint128{}
	case q.Order > p.node.order:
		return ipnum.From64(1)
	}
	cache := p.summary()
	if cache == nil {
		return p.countTakenSlots(q)
	}
	for _, known := range cache.counts {
		if known.kind == q {
			return known.count
		}
	}
	count := p.countTakenSlots(q)
	cache.counts = append(cache.counts, takenCount{q, count})
	return count
}

func (p part) countTakenSlots(q Query) (count ipnum.Uint128) {
	n := p.node
	if q.Order >= n.shift {
		all, free := p.slots, p.slots&n.free()
		for log := range int(q.Order - n.shift) {
			all, free = doubleRuns(all, log), doubleRuns(free, log)
		}
		if q.SkipEdges {
			all &^= n.edges()
		}
		return ipnum.From64(uint64(bits.OnesCount64(all &^ free)))
	}
	partlyFree := p.partlyFree()
	for used := p.slots &^ n.free(); used != 0; used &= used - 1 {
		if slot := uint(bits.TrailingZeros64(used)); partlyFree&bit(slot) != 0 {
			count = count.Add(p.below(slot).countTaken(q))
		} else {
			count = count.Add(q.blocksIn(n.addrOf(slot), uint(n.shift)))
		}
	}
	return count
}
