package overlap

import (
	"iter"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Tree is a set of entries that can change: a balanced interval tree.
//
// The zero value is empty and ready to use. A nil *Tree is empty too, but cannot
// be inserted into. A Tree must not be copied after first use. Like a map, it is
// safe for concurrent readers, but a call that changes it must run alone.
//
// The body of a loop over [Tree.Search], [Tree.All] or [Tree.Conflicts] may
// change the tree. The loop goes on in order from the range that it is at: it
// yields the entries inserted further on, and not those deleted there. It reads
// all the entries of one range when it reaches them (in Conflicts, once as A and
// anew as each A's B), and yields them even if they are deleted meanwhile.
type Tree[V any] struct {
	// roots has, by family, each range once, with its first value. Few ranges
	// have more, so those are kept in later and cost the leaves nothing.
	roots [2]root[V]
	// A loop may be reading a slice of later: append to it or replace it, but
	// never edit it.
	later   map[cidr.Range][]V
	len     int
	changes uint64 // tells a loop that its cursor may be stale
}

// A root is a *subtree, whichever way it packs its ranges.
type root[V any] interface {
	// fits must be true of a range before it is given to any other method,
	// except as the query q.
	fits(b bounds) bool
	find(b bounds) *V
	insert(b bounds, value V) bool
	remove(b bounds) bool
	first(q bounds) cursor[V]
	after(b, q bounds) cursor[V]
}

// rootOf returns nil if no range of family f was ever inserted.
func (t *Tree[V]) rootOf(f ipnum.Family) root[V] {
	if t == nil || f == 0 {
		return nil
	}
	return t.roots[f.Index()]
}

// Insert adds an entry, after any that have the same range, in amortized
// O(log n) time. If r is invalid, the error wraps [cidr.ErrInvalid].
func (t *Tree[V]) Insert(r cidr.Range, v V) error {
	b, f := boundsOf(&r)
	if f == 0 {
		return zeroRangeError("the range to insert")
	}
	root := &t.roots[f.Index()]
	if *root == nil || !(*root).fits(b) {
		*root = t.newRoot(b, f)
	}
	if !(*root).insert(b, v) {
		if t.later == nil {
			t.later = map[cidr.Range][]V{}
		}
		t.later[r] = append(t.later[r], v)
	}
	t.len++
	t.changes++
	return nil
}

// newRoot returns the most compact root that b fits, with the ranges that its
// family has so far. Those are moved at most once in the life of a tree.
func (t *Tree[V]) newRoot(b bounds, f ipnum.Family) root[V] {
	switch {
	case f == ipnum.V4:
		return new(subtree[V, ipv4Range])
	case isSubnets(b):
		return new(subtree[V, subnetRange])
	}
	full := new(subtree[V, fullRange])
	w := walk[V]{tree: t, family: f}
	for ok := w.start(everything()); ok; ok = w.advance(everything()) {
		full.insert(w.bounds, w.first)
	}
	return full
}

// DeleteFunc removes the entries that have exactly the range r and a value for
// which match is true, and returns how many those were. A nil match removes all
// that have the range. Otherwise it is called once for each, in order, before
// any is removed, and must not change the tree.
func (t *Tree[V]) DeleteFunc(r cidr.Range, match func(V) bool) int {
	b, f := boundsOf(&r)
	root := t.rootOf(f)
	if root == nil || !root.fits(b) {
		return 0
	}
	var buffer [1]V
	kept, later := buffer[:0], t.laterValues(b, f)
	if match != nil {
		first := root.find(b)
		if first == nil {
			return 0
		}
		if kept = (group[V]{*first, later}).appendUnmatched(kept, match); len(kept) > 0 {
			*first = kept[0]
		}
	}
	if len(kept) == 0 && !root.remove(b) {
		return 0
	}
	if len(kept) > 1 {
		t.later[r] = slices.Clone(kept[1:])
	} else if later != nil {
		delete(t.later, r)
	}
	deleted := 1 + len(later) - len(kept)
	t.len -= deleted
	t.changes++
	return deleted
}

func (t *Tree[V]) laterValues(b bounds, f ipnum.Family) []V {
	if len(t.later) == 0 {
		return nil
	}
	return t.later[cidr.Range(b.In(f))]
}

// Len returns the number of entries.
func (t *Tree[V]) Len() int {
	if t == nil {
		return 0
	}
	return t.len
}

// Contains reports whether a lies in any entry.
func (t *Tree[V]) Contains(a netip.Addr) bool {
	n, f := ipnum.FromAddr(a)
	return t.overlaps(bounds{From: n, To: n}, f)
}

// Overlaps reports whether any entry shares an address with r.
func (t *Tree[V]) Overlaps(r cidr.Range) bool { return t.overlaps(boundsOf(&r)) }

// OverlapsPrefix reports whether any entry shares an address with p.
func (t *Tree[V]) OverlapsPrefix(p netip.Prefix) bool {
	return t.overlaps(ipnum.PrefixBounds(p))
}

func (t *Tree[V]) overlaps(q bounds, f ipnum.Family) bool {
	root := t.rootOf(f)
	return root != nil && root.first(q).leaf != nil
}

// Search yields, in order, the entries that share an address with r.
func (t *Tree[V]) Search(r cidr.Range) iter.Seq[Entry[V]] {
	q, f := boundsOf(&r)
	return func(yield func(Entry[V]) bool) { t.search(q, f, yield) }
}

// All yields every entry, in order.
func (t *Tree[V]) All() iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		_ = t.search(everything(), ipnum.V4, yield) && t.search(everything(), ipnum.V6, yield)
	}
}

// Conflicts yields every pair of entries that overlap, once, ordered by A and
// then by B. It takes at most O(n log n + pairs) time.
func (t *Tree[V]) Conflicts() iter.Seq[Conflict[V]] {
	return func(yield func(Conflict[V]) bool) {
		_ = t.conflicts(ipnum.V4, yield) && t.conflicts(ipnum.V6, yield)
	}
}
