package overlap

import (
	"fmt"
	"iter"
	"math"
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Index is a fixed set of entries, laid out flat for the fastest queries.
//
// An Index is immutable, and so is safe for concurrent use. To change one, build
// another and swap it in, as the example does. The zero value and a nil *Index
// are empty.
type Index[V any] struct {
	parts [2]indexPart[V] // by family
}

// indexPart holds the entries of one family.
type indexPart[V any] struct {
	// cover has the same addresses as entries, in fewer ranges if many of
	// them touch. It answers the queries that ask only yes or no.
	cover   list
	entries list
	values  []V // in the order of entries
}

// NewIndex returns an index of the entries, which may be in any order, or none.
// It neither changes nor keeps the slice. If a range is invalid, the error wraps
// [cidr.ErrInvalid] and gives the entry's position.
func NewIndex[V any](entries []Entry[V]) (*Index[V], error) {
	if len(entries) > math.MaxInt32 {
		return nil, fmt.Errorf("overlap: %d entries are more than the %d that an Index holds: %w; split them",
			len(entries), math.MaxInt32, cidr.ErrInvalid)
	}
	orders, err := sortEntries(entries)
	if err != nil {
		return nil, err
	}
	x := new(Index[V])
	for i, order := range orders {
		if len(order) > 0 {
			x.parts[i].fill(entries, order)
		}
	}
	return x, nil
}

func (p *indexPart[V]) fill(entries []Entry[V], order []sortKey) {
	ranges := make([]bounds, len(order), len(order)+1) // and the list's sentinel
	values := make([]V, len(order))
	for i, key := range order {
		e := &entries[key.position()]
		ranges[i], _ = boundsOf(e.Range)
		values[i] = e.Value
	}
	p.entries, p.values = newList(ranges), values
	p.cover = p.entries.merged()
}

// part returns the entries of family f, or nil if there are none.
func (x *Index[V]) part(f ipnum.Family) *indexPart[V] {
	if x == nil || f == 0 || x.parts[f.Index()].values == nil {
		return nil
	}
	return &x.parts[f.Index()]
}

// Len returns the number of entries.
func (x *Index[V]) Len() int {
	if x == nil {
		return 0
	}
	return len(x.parts[0].values) + len(x.parts[1].values)
}

// Contains reports whether a lies in any entry.
func (x *Index[V]) Contains(a netip.Addr) bool {
	n, f := ipnum.FromAddr(a)
	return x.overlaps(bounds{n, n}, f)
}

// Overlaps reports whether any entry shares an address with r.
func (x *Index[V]) Overlaps(r cidr.Range) bool { return x.overlaps(boundsOf(r)) }

// OverlapsPrefix reports whether any entry shares an address with p.
func (x *Index[V]) OverlapsPrefix(p netip.Prefix) bool {
	b := ipnum.BlockOf(p)
	return x.overlaps(bounds{b.Base, b.Last()}, b.Family)
}

func (x *Index[V]) overlaps(q bounds, f ipnum.Family) bool {
	p := x.part(f)
	return p != nil && p.cover.overlaps(q)
}

// Search yields, in order, the entries that share an address with r.
func (x *Index[V]) Search(r cidr.Range) iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		q, f := boundsOf(r)
		x.search(q, f, yield)
	}
}

// All yields every entry, in order.
func (x *Index[V]) All() iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		_ = x.search(everything(), ipnum.V4, yield) && x.search(everything(), ipnum.V6, yield)
	}
}

// search reports whether yield wants more.
func (x *Index[V]) search(q bounds, f ipnum.Family, yield func(Entry[V]) bool) bool {
	p := x.part(f)
	if p == nil {
		return true
	}
	l := &p.entries
	for i := l.first(q.from); l.startsBy(i, q.to); i++ {
		if l.ranges[i].to.Less(q.from) {
			if i = l.next(i, q.from); !l.startsBy(i, q.to) {
				break
			}
		}
		if !yield(p.entry(i, f)) {
			return false
		}
	}
	return true
}

// Conflicts yields every pair of entries that overlap, once, ordered by A and
// then by B. It takes O(n + pairs) time.
func (x *Index[V]) Conflicts() iter.Seq[Conflict[V]] {
	return func(yield func(Conflict[V]) bool) {
		_ = x.conflicts(ipnum.V4, yield) && x.conflicts(ipnum.V6, yield)
	}
}

// conflicts reports whether yield wants more.
func (x *Index[V]) conflicts(f ipnum.Family, yield func(Conflict[V]) bool) bool {
	p := x.part(f)
	if p == nil {
		return true
	}
	for a := range p.values {
		// No later entry starts before a, so those that start by its end overlap it.
		for b := a + 1; p.entries.startsBy(b, p.entries.ranges[a].to); b++ {
			if !yield(conflictOf(p.entry(a, f), p.entry(b, f))) {
				return false
			}
		}
	}
	return true
}

func (p *indexPart[V]) entry(i int, f ipnum.Family) Entry[V] {
	return Entry[V]{p.entries.ranges[i].rangeIn(f), p.values[i]}
}
