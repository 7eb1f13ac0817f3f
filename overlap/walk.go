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

// A walk visits the ranges of one family of a tree in order, and finds its place
// again if the tree changes on the way. A copy of a walk goes on by itself.
type walk[V any] struct {
	tree   *Tree[V]
	family ipnum.Family

	bounds bounds // the range that it is at
	group[V]
	at      cursor[V]
	changes uint64 // those of the tree when at was found
}

// start goes to the first range that overlaps q, and reports whether it exists.
func (w *walk[V]) start(q bounds) bool {
	root := w.tree.rootOf(w.family)
	return root != nil && w.moveTo(root.first(q))
}

// advance goes to the next range that overlaps q, and reports whether it exists.
func (w *walk[V]) advance(q bounds) bool {
	if w.changes == w.tree.changes {
		if i, sure := w.at.leaf.scan(w.at.i+1, q); sure {
			return i >= 0 && w.moveTo(cursor[V]{w.at.leaf, i})
		}
	}
	return w.moveTo(w.tree.rootOf(w.family).after(w.bounds, q))
}

func (w *walk[V]) moveTo(c cursor[V]) bool {
	if c.leaf == nil {
		return false
	}
	w.at, w.changes = c, w.tree.changes
	w.bounds, w.first = c.leaf.at(c.i)
	w.later = w.tree.laterValues(w.bounds, w.family)
	return true
}

// search reports whether yield wants more.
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

// conflicts reports whether yield wants more.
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

// pairs yields the conflicts of value i of w's range with the entries after it,
// and reports whether yield wants more.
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
