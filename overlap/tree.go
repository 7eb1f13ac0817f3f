package overlap

import (
	"iter"
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Tree is a set of entries that can change: a balanced interval tree.
//
// The zero value is empty and ready to use. A nil *Tree is empty to queries. A
// Tree must not be copied after first use. Like a map, it is safe for concurrent
// readers, but a call that changes it must not run beside any other.
//
// The body of a loop over [Tree.Search], [Tree.All] or [Tree.Conflicts] may
// change the tree. The loop goes on in order, from the range that it was at: it
// yields entries inserted further on, and not those deleted there. The entries
// of one range are read together, so changing the range that the loop is at (in
// Conflicts, those of A and B) does not change what it yields for that range.
type Tree[V any] struct {
	parts [2]treePart[V] // by family
}

// treePart holds the entries of one family.
type treePart[V any] struct {
	// root has each range once, with its first value. Few ranges have more, so
	// those are kept in later and cost the leaves nothing. A loop may be
	// reading a slice of later: append to it or replace it, but never edit it.
	root  subtree[V]
	later map[bounds][]V
	len   int
	// changes tells a loop that its cursor may be stale.
	changes uint64
}

// Insert adds an entry, after any that have the same range, in O(log n) time.
// If r is invalid, the error wraps [cidr.ErrInvalid].
func (t *Tree[V]) Insert(r cidr.Range, v V) error {
	key, f := boundsOf(r)
	if f == 0 {
		return zeroRangeError("the range to insert")
	}
	p := &t.parts[f.Index()]
	if !p.root.add(key, v) {
		if p.later == nil {
			p.later = map[bounds][]V{}
		}
		p.later[key] = append(p.later[key], v)
	}
	p.len++
	p.changes++
	return nil
}

// DeleteFunc removes the entries that have exactly the range r and a value for
// which match is true, and returns how many those were. A nil match removes all
// that have the range. Otherwise it is called once for each, in order, before
// any is removed, and must not change the tree.
func (t *Tree[V]) DeleteFunc(r cidr.Range, match func(V) bool) int {
	key, f := boundsOf(r)
	p := t.part(f)
	if p == nil {
		return 0
	}
	var deleted int
	if match == nil {
		deleted = p.deleteAll(key)
	} else {
		deleted = p.deleteSome(key, match)
	}
	p.len -= deleted
	p.changes++
	return deleted
}

func (p *treePart[V]) deleteAll(key bounds) int {
	if !p.root.drop(key) {
		return 0
	}
	later := p.laterValues(key)
	if later != nil {
		delete(p.later, key)
	}
	return 1 + len(later)
}

func (p *treePart[V]) deleteSome(key bounds, match func(V) bool) int {
	first := p.root.find(key)
	if first == nil {
		return 0
	}
	g := group[V]{key, *first, p.laterValues(key)}
	kept := make([]V, 0, 1)
	for i := range g.len() {
		if v := g.value(i); !match(v) {
			kept = append(kept, v)
		}
	}
	switch len(kept) {
	case 0:
		return p.deleteAll(key)
	case 1:
		delete(p.later, key)
	default:
		p.later[key] = append([]V(nil), kept[1:]...)
	}
	*first = kept[0]
	return g.len() - len(kept)
}

func (p *treePart[V]) laterValues(key bounds) []V {
	if len(p.later) == 0 {
		return nil // without the cost of a call
	}
	return p.later[key]
}

// part returns the entries of family f, or nil if there can be none.
func (t *Tree[V]) part(f ipnum.Family) *treePart[V] {
	if t == nil || f == 0 {
		return nil
	}
	return &t.parts[f.Index()]
}

// Len returns the number of entries.
func (t *Tree[V]) Len() int {
	if t == nil {
		return 0
	}
	return t.parts[0].len + t.parts[1].len
}

// Contains reports whether a lies in any entry.
func (t *Tree[V]) Contains(a netip.Addr) bool {
	n, f := ipnum.FromAddr(a)
	return t.overlaps(bounds{n, n}, f)
}

// Overlaps reports whether any entry shares an address with r.
func (t *Tree[V]) Overlaps(r cidr.Range) bool { return t.overlaps(boundsOf(r)) }

// OverlapsPrefix reports whether any entry shares an address with p.
func (t *Tree[V]) OverlapsPrefix(p netip.Prefix) bool {
	b := ipnum.BlockOf(p)
	return t.overlaps(bounds{b.Base, b.Last()}, b.Family)
}

func (t *Tree[V]) overlaps(q bounds, f ipnum.Family) bool {
	p := t.part(f)
	return p != nil && p.root.first(q).leaf != nil
}

// Search yields, in order, the entries that share an address with r.
func (t *Tree[V]) Search(r cidr.Range) iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		q, f := boundsOf(r)
		t.search(q, f, yield)
	}
}

// All yields every entry, in order.
func (t *Tree[V]) All() iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		_ = t.search(everything(), ipnum.V4, yield) && t.search(everything(), ipnum.V6, yield)
	}
}

// Conflicts yields every pair of entries that overlap, once, ordered by A and
// then by B. It takes O(n log n + pairs) time.
func (t *Tree[V]) Conflicts() iter.Seq[Conflict[V]] {
	return func(yield func(Conflict[V]) bool) {
		_ = t.conflicts(ipnum.V4, yield) && t.conflicts(ipnum.V6, yield)
	}
}
