package occupancy

import (
	"slices"
	"sort"

	"example.com/cidrplan/internal/ipnum"
)

// A Region is a fixed set of ranges in a Map. It finds the best fit among all of
// them in amortized O(log n) time, however many there are.
//
// It divides the ranges into CIDRs, its pieces, and keeps a binary tree over
// those. Each node of the tree caches the sizes that are free below it.
type Region struct {
	m      *Map
	skip   Skip
	pieces []ipnum.Block // sorted and disjoint
	tree   []regionNode  // in preorder
	seen   uint64        // how many of the Map's changes the tree reflects
}

type regionNode struct {
	free  orders
	known bool
}

// A subtree is the node of a Region's tree at index at, over the pieces [lo, hi).
type subtree struct{ at, lo, hi int }

func (t subtree) isLeaf() bool { return t.hi-t.lo == 1 }

func (t subtree) halves() [2]subtree {
	mid := (t.lo + t.hi) / 2
	return [2]subtree{{t.at + 1, t.lo, mid}, {t.at + 2*(mid-t.lo), mid, t.hi}}
}

// NewRegion returns a Region of ranges, which may overlap or touch: a free CIDR
// lies within one of them. All 2^128 addresses must never be free.
func (m *Map) NewRegion(ranges []ipnum.Interval, skip Skip) *Region {
	var all []ipnum.Block
	for _, r := range ranges {
		all = slices.AppendSeq(all, r.In(m.family).Blocks)
	}
	slices.SortFunc(all, func(a, b ipnum.Block) int { return a.Span().Compare(b.Span()) })
	pieces := all[:0]
	for _, b := range all {
		if len(pieces) == 0 || pieces[len(pieces)-1].Last().Less(b.Base) {
			pieces = append(pieces, b)
		}
	}
	m.changes.limit = max(m.changes.limit, len(pieces)-1) // one piece is as quick to read again
	return &Region{m: m, skip: skip, pieces: pieces, tree: make([]regionNode, 2*len(pieces))}
}

// Pieces returns the largest CIDRs that lie within one range each, in order. The
// caller must not change them.
func (r *Region) Pieces() []ipnum.Block { return r.pieces }

// Contains reports whether addr lies in r.
func (r *Region) Contains(addr ipnum.Uint128) bool {
	i := sort.Search(len(r.pieces), func(i int) bool { return !r.pieces[i].Last().Less(addr) })
	return i < len(r.pieces) && !addr.Less(r.pieces[i].Base)
}

// Fit returns the free CIDR that f chooses in the part of r that lies in within.
// A skipped address alone is no free CIDR.
func (r *Region) Fit(within ipnum.Interval, f Fit) (free ipnum.Block, ok bool) {
	if len(r.pieces) == 0 {
		return ipnum.Block{}, false
	}
	r.m.beginSummaries()
	t := subtree{hi: len(r.pieces)}
	r.catchUp(t)
	order, ok := f.pick(r.ordersIn(t, within))
	if !ok {
		return ipnum.Block{}, false
	}
	for !t.isLeaf() {
		if halves := t.halves(); r.ordersIn(halves[0], within).has(order) {
			t = halves[0]
		} else {
			t = halves[1]
		}
	}
	return r.m.firstIn(r.hull(t).Intersect(within), order, &r.skip)
}

func (r *Region) hull(t subtree) ipnum.Interval {
	return ipnum.Interval{From: r.pieces[t.lo].Base, To: r.pieces[t.hi-1].Last()}
}

func (r *Region) ordersIn(t subtree, within ipnum.Interval) (free orders) {
	hull := r.hull(t)
	whole := within.Covers(hull)
	switch {
	case whole && r.tree[t.at].known:
		return r.tree[t.at].free
	case !within.Overlaps(hull):
		return orders{}
	case t.isLeaf():
		free = r.m.ordersIn(hull.Intersect(within), &r.skip)
	default:
		for _, half := range t.halves() {
			free = free.union(r.ordersIn(half, within))
		}
	}
	if whole {
		r.tree[t.at] = regionNode{free, true}
	}
	return free
}

// catchUp outdates the nodes over what changed since the last search. Regions
// pull the changes, so that a write costs the same however many there are.
func (r *Region) catchUp(root subtree) {
	log := &r.m.changes
	if missed := log.count - r.seen; missed > uint64(min(len(log.recent), len(r.pieces))) {
		clear(r.tree)
	} else {
		for _, changed := range log.recent[len(log.recent)-int(missed):] {
			r.outdate(root, changed)
		}
	}
	r.seen = log.count
}

func (r *Region) outdate(t subtree, changed ipnum.Interval) {
	if !r.hull(t).Overlaps(changed) {
		return
	}
	if r.tree[t.at].known = false; !t.isLeaf() {
		for _, half := range t.halves() {
			r.outdate(half, changed)
		}
	}
}

// A changeLog has the blocks that were last added to or removed from a Map.
type changeLog struct {
	recent []ipnum.Interval
	count  uint64 // of all changes
	limit  int    // how many of them recent has at least
}

func (l *changeLog) add(changed ipnum.Interval) {
	if l.count++; l.limit == 0 {
		return
	}
	if len(l.recent) >= 2*l.limit {
		l.recent = append(l.recent[:0], l.recent[l.limit:]...)
	}
	l.recent = append(l.recent, changed)
}
