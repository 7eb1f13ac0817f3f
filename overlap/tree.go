package overlap

import (
	"fmt"
	"iter"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Tree is a set of entries that can change: a balanced interval tree.
//
// The zero value is empty and ready to use. A nil *Tree is also empty, but
// cannot be inserted into. A Tree must not be copied after first use. Like a
// map, it is safe for concurrent reads, but not for a write concurrent with any
// other call.
//
// The body of a loop over [Tree.Search], [Tree.All] or [Tree.Conflicts] may
// change the tree. The loop continues in order from its current range: it yields
// entries that are inserted after that range, and skips those deleted there. It
// reads all the entries of one range on reaching it (in Conflicts, once as A and
// again as each A's B), and yields them even if they are deleted in the meantime.
type Tree[V any] struct {
	// parts has each range once, with its first value. Few ranges have more
	// values, so those are kept in later and cost the others nothing.
	parts [2]treePart[V] // by family
	// A loop may be reading a slice of later: append to it or replace it, but
	// never edit it.
	later   map[cidr.Range][]V
	len     int
	changes uint64 // tells a loop that its cursor may be stale
}

// part returns nil if t is nil or f is not a valid family.
func (t *Tree[V]) part(f ipnum.Family) *treePart[V] {
	if t == nil || f == 0 {
		return nil
	}
	return &t.parts[f.Index()]
}

// Insert adds an entry, after any that have the same range, in amortized
// O(log n) time. If r is invalid or t is nil, the error wraps [cidr.ErrInvalid].
func (t *Tree[V]) Insert(r cidr.Range, v V) error {
	b, f := boundsOf(&r)
	if f == 0 {
		return zeroRangeError("the range to insert")
	}
	if t == nil {
		return fmt.Errorf("overlap: the Tree is nil: %w; make one with new", cidr.ErrInvalid)
	}
	if !t.parts[f.Index()].insert(b, f, v) {
		if t.later == nil {
			t.later = map[cidr.Range][]V{}
		}
		t.later[r] = append(t.later[r], v)
	}
	t.len++
	t.changes++
	return nil
}

// DeleteFunc removes the entries that have exactly the range r and a value for
// which match returns true, and returns how many it removed. A nil match removes
// all entries with that range, in amortized O(log n) time.
//
// Otherwise match is called once for each entry with that range, in order and
// before any is removed, so removing k such entries one at a time takes O(k²)
// calls. match may insert entries, for which it is not called, and may delete
// those of other ranges.
func (t *Tree[V]) DeleteFunc(r cidr.Range, match func(V) bool) int {
	b, f := boundsOf(&r)
	part := t.part(f)
	if part == nil {
		return 0
	}
	var buffer [1]V
	kept, later := buffer[:0], t.laterValues(b, f)
	if match != nil {
		first := part.find(b)
		if first == nil {
			return 0
		}
		changes := t.changes
		if kept = (group[V]{*first, later}).appendUnmatched(kept, match); t.changes != changes {
			now := t.laterValues(b, f)
			inserted := now[min(len(later), len(now)):]
			t.replace(r, append(kept, inserted...)) // since first may now be another entry's place
			return 1 + len(later) - len(kept)
		}
		if len(kept) > 0 {
			*first = kept[0]
		}
	}
	if len(kept) == 0 && !part.remove(b) {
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

func (t *Tree[V]) replace(r cidr.Range, values []V) {
	t.DeleteFunc(r, nil)
	for _, v := range values {
		_ = t.Insert(r, v) // r is valid, since the tree had it
	}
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
	return t.part(f).overlaps(bounds{From: n, To: n})
}

// Overlaps reports whether any entry shares an address with r.
func (t *Tree[V]) Overlaps(r cidr.Range) bool {
	q, f := boundsOf(&r)
	return t.part(f).overlaps(q)
}

// OverlapsPrefix reports whether any entry shares an address with p.
func (t *Tree[V]) OverlapsPrefix(p netip.Prefix) bool {
	if t == nil {
		return false
	}
	if s := t.parts[familyIndex(p)].blocks; s != nil && s.large.isEmpty() {
		if found, sure := s.bitmap.OverlapsPrefix(p); sure {
			return found
		}
	}
	q, f := ipnum.PrefixBounds(p)
	return t.part(f).overlaps(q)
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
// then by B. It takes at most O(n log n + pairs) time. Note that k entries that
// share an address make k(k-1)/2 pairs: break out of the loop once you have enough.
func (t *Tree[V]) Conflicts() iter.Seq[Conflict[V]] {
	return func(yield func(Conflict[V]) bool) {
		_ = t.conflicts(ipnum.V4, yield) && t.conflicts(ipnum.V6, yield)
	}
}
