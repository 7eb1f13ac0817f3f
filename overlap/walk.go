package overlap

import "example.com/cidrplan/internal/ipnum"

// A group is the values of one range, as they were when it was read.
type group[V any] struct {
	key   bounds
	first V
	later []V
}

func (g *group[V]) len() int { return 1 + len(g.later) }

func (g *group[V]) value(i int) V {
	if i == 0 {
		return g.first
	}
	return g.later[i-1]
}

func (g *group[V]) entry(i int, f ipnum.Family) Entry[V] {
	return Entry[V]{g.key.rangeIn(f), g.value(i)}
}

// A walk visits a tree's ranges in order, and finds its place again if the tree
// changes on the way. A copy of a walk goes on by itself.
type walk[V any] struct {
	group[V]
	part    *treePart[V]
	at      cursor[V]
	changes uint64 // those of part when at was found
}

// start goes to the first range that overlaps q, and reports whether it exists.
func (w *walk[V]) start(q bounds) bool {
	return w.part != nil && w.moveTo(w.part.root.first(q))
}

// advance goes to the next range that overlaps q, and reports whether it exists.
func (w *walk[V]) advance(q bounds) bool {
	if w.changes == w.part.changes {
		if c, sure := (cursor[V]{w.at.leaf, w.at.i + 1}).scan(q); sure {
			return w.moveTo(c)
		}
	}
	return w.moveTo(w.part.root.after(w.key, q))
}

func (w *walk[V]) moveTo(c cursor[V]) bool {
	if c.leaf == nil {
		return false
	}
	w.at, w.changes = c, w.part.changes
	w.key, w.first = c.leaf.keys[c.i], c.leaf.items[c.i]
	w.later = w.part.laterValues(w.key)
	return true
}

// search reports whether yield wants more.
func (t *Tree[V]) search(q bounds, f ipnum.Family, yield func(Entry[V]) bool) bool {
	w := walk[V]{part: t.part(f)}
	for ok := w.start(q); ok; ok = w.advance(q) {
		for i := range w.len() {
			if !yield(w.entry(i, f)) {
				return false
			}
		}
	}
	return true
}

// conflicts reports whether yield wants more.
func (t *Tree[V]) conflicts(f ipnum.Family, yield func(Conflict[V]) bool) bool {
	w := walk[V]{part: t.part(f)}
	for ok := w.start(everything()); ok; ok = w.advance(everything()) {
		for i := range w.len() {
			if !w.pairs(i, f, yield) {
				return false
			}
		}
	}
	return true
}

// pairs yields the conflicts of value i of w's range with the entries after it,
// and reports whether yield wants more.
func (w *walk[V]) pairs(i int, f ipnum.Family, yield func(Conflict[V]) bool) bool {
	other := *w
	for j, ok := i+1, true; ok; j, ok = 0, other.advance(w.key) {
		for ; j < other.len(); j++ {
			if !yield(conflictOf(w.entry(i, f), other.entry(j, f))) {
				return false
			}
		}
	}
	return true
}
