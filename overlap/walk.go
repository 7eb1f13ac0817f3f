package overlap

import "example.com/cidrplan/internal/ipnum"

// A group is the values of one range, as they were when it was read.
type group[V any] struct {
	first V
	later []V
}

func (g group[V]) appendUnmatched(kept []V, match func(V) bool) []V {
	for i := range g.len() {
		if v := g.value(i); !match(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

func (g group[V]) len() int { return 1 + len(g.later) }

func (g group[V]) value(i int) V {
	if i == 0 {
		return g.first
	}
	return g.later[i-1]
}

// A walk visits the ranges of one family of a tree in order, merging those of
// the root with those of the block store. It finds its place again if the tree
// changes on the way. A copy of a walk continues independently.
type walk[V any] struct {
	tree   *Tree[V]
	family ipnum.Family

	bounds bounds // the range that it is at
	group[V]
	// One cursor is at bounds, and the other at the next range of its kind.
	inRoot, inBlocks cursor[V]
	atBlock          bool
	changes          uint64 // those of the tree when the cursors were found
}

// start goes to the first range that overlaps q, and reports whether it exists.
func (w *walk[V]) start(q bounds) bool {
	part := w.tree.part(w.family)
	if part == nil || part.root == nil {
		return false
	}
	w.inRoot, w.changes = part.root.first(q), w.tree.changes
	if part.blocks != nil {
		w.inBlocks = part.blocks.first(q)
	}
	return w.read(q)
}

// advance goes to the next range that overlaps q, and reports whether it exists.
// q is the previous query, or the range that the walk was at when it was copied.
func (w *walk[V]) advance(q bounds) bool {
	part := &w.tree.parts[w.family.Index()]
	switch {
	case w.changes != w.tree.changes:
		w.inRoot, w.inBlocks, w.changes = part.root.after(w.bounds, q), cursor[V]{}, w.tree.changes
		if part.blocks != nil {
			w.inBlocks = part.blocks.after(w.bounds, q)
		}
	case w.atBlock:
		if !w.inBlocks.step(q) {
			w.inBlocks = part.blocks.after(w.bounds, q)
		}
	case !w.inRoot.step(q):
		w.inRoot = part.root.after(w.bounds, q)
	}
	return w.read(q)
}

// read goes to the earlier of the two cursors, and reports whether that is at a
// range that overlaps q. It may not be if q is narrower than the previous query.
func (w *walk[V]) read(q bounds) bool {
	if w.inRoot.leaf == nil && w.inBlocks.leaf == nil {
		return false
	}
	w.atBlock = false
	if w.inRoot.leaf != nil {
		w.bounds, w.first = w.inRoot.leaf.at(w.inRoot.i)
	}
	if w.inBlocks.leaf != nil {
		if b, v := w.inBlocks.leaf.at(w.inBlocks.i); w.inRoot.leaf == nil || isBefore(b, w.bounds) {
			w.bounds, w.first, w.atBlock = b, v, true
		}
	}
	w.later = w.tree.laterValues(w.bounds, w.family)
	return !q.To.Less(w.bounds.From)
}

// search returns false if yield did.
func (t *Tree[V]) search(q bounds, f ipnum.Family, yield func(Entry[V]) bool) bool {
	var e Entry[V]
	w := walk[V]{tree: t, family: f}
	for ok := w.start(q); ok; ok = w.advance(q) {
		for i := range w.len() {
			if e.set(w.bounds, f, w.value(i)); !yield(e) {
				return false
			}
		}
	}
	return true
}

// conflicts returns false if yield did.
func (t *Tree[V]) conflicts(f ipnum.Family, yield func(Conflict[V]) bool) bool {
	w := walk[V]{tree: t, family: f}
	for ok := w.start(everything()); ok; ok = w.advance(everything()) {
		for i := range w.len() {
			if !w.pairs(i, yield) {
				return false
			}
		}
	}
	return true
}

// pairs yields the conflicts of value i of w's range with the entries after it.
// It returns false if yield did.
func (w *walk[V]) pairs(i int, yield func(Conflict[V]) bool) bool {
	var c Conflict[V]
	c.A.set(w.bounds, w.family, w.value(i))
	other := *w
	for j, ok := i+1, true; ok; j, ok = 0, other.advance(w.bounds) {
		for ; j < other.len(); j++ {
			if c.setB(other.bounds, other.value(j)); !yield(c) {
				return false
			}
		}
	}
	return true
}
