package overlap

import (
	"fmt"
	"iter"
	"math"
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Index is a fixed set of entries, laid out for the fastest queries.
//
// An Index is immutable, so it is safe for concurrent use. To change one, build
// another and swap it in, as the example does. The zero value and a nil *Index
// are empty.
type Index[V any] struct {
	cover cover
	v4    indexPart[V, ipv4Range]
	// At most one of these is in use: the first, if all IPv6 entries fit it.
	v6Subnets indexPart[V, subnetRange]
	v6        indexPart[V, fullRange]
}

// NewIndex returns an index of the entries, which may be in any order, or none.
// It neither changes nor keeps the slice, and takes at most O(n log n) time. If
// a range is invalid, the error wraps [cidr.ErrInvalid] and gives the entry's
// position.
func NewIndex[V any](entries []Entry[V]) (*Index[V], error) {
	if len(entries) > math.MaxInt32 {
		return nil, fmt.Errorf("overlap: %d entries exceed the limit of %d for an Index: %w; use several indexes",
			len(entries), math.MaxInt32, cidr.ErrInvalid)
	}
	orders, err := sortEntries(entries)
	if err != nil {
		return nil, err
	}
	x := new(Index[V])
	x.v4.fill(entries, orders[0])
	if allSubnets(entries, orders[1]) {
		x.v6Subnets.fill(entries, orders[1])
	} else {
		x.v6.fill(entries, orders[1])
	}
	x.cover.fill(&x.v4.entries, &x.v6Subnets.entries, &x.v6.entries)
	return x, nil
}

func allSubnets[V any](entries []Entry[V], order []sortKey) bool {
	if len(order) == 0 {
		return true
	}
	for i := range entries {
		if b, f := boundsOf(&entries[i].Range); f == ipnum.V6 && !isSubnets(b) {
			return false
		}
	}
	return true
}

// Len returns the number of entries.
func (x *Index[V]) Len() int {
	if x == nil {
		return 0
	}
	return len(x.v4.values) + len(x.v6Subnets.values) + len(x.v6.values)
}

// coverOrNil leaves the nil check to the cover. Inlined around a query, it would
// make the caller branch on the result.
func (x *Index[V]) coverOrNil() *cover {
	if x == nil {
		return nil
	}
	return &x.cover
}

// Contains reports whether a lies in any entry.
func (x *Index[V]) Contains(a netip.Addr) bool {
	return x.coverOrNil().contains(a)
}

// Overlaps reports whether any entry shares an address with r.
func (x *Index[V]) Overlaps(r cidr.Range) bool { return x.coverOrNil().overlaps(boundsOf(&r)) }

// OverlapsPrefix reports whether any entry shares an address with p.
func (x *Index[V]) OverlapsPrefix(p netip.Prefix) bool {
	return x.coverOrNil().overlapsPrefix(p)
}

// Search yields, in order, the entries that share an address with r.
func (x *Index[V]) Search(r cidr.Range) iter.Seq[Entry[V]] {
	q, f := boundsOf(&r)
	return func(yield func(Entry[V]) bool) { x.search(q, f, yield) }
}

// All yields every entry, in order.
func (x *Index[V]) All() iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		_ = x.search(everything(), ipnum.V4, yield) && x.search(everything(), ipnum.V6, yield)
	}
}

// search returns false if yield did.
func (x *Index[V]) search(q bounds, f ipnum.Family, yield func(Entry[V]) bool) bool {
	switch {
	case x == nil || f == 0:
		return true
	case f == ipnum.V4:
		return x.v4.search(q, f, yield)
	case x.v6.values == nil:
		return x.v6Subnets.search(q, f, yield)
	}
	return x.v6.search(q, f, yield)
}

// Conflicts yields every pair of entries that overlap, once, ordered by A and
// then by B. It takes O(n + pairs) time. Note that k entries that share an
// address make k(k-1)/2 pairs: break out of the loop once you have enough.
func (x *Index[V]) Conflicts() iter.Seq[Conflict[V]] {
	return func(yield func(Conflict[V]) bool) {
		_ = x != nil && x.v4.conflicts(ipnum.V4, yield) &&
			x.v6Subnets.conflicts(ipnum.V6, yield) && x.v6.conflicts(ipnum.V6, yield)
	}
}
