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
	v4 indexPart[V, ipv4Range]
	// At most one of these is in use: the first, if all IPv6 entries fit it.
	v6Subnets indexPart[V, subnetRange]
	v6        indexPart[V, fullRange]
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
	x.v4.fill(entries, orders[0])
	if allSubnets(entries, orders[1]) {
		x.v6Subnets.fill(entries, orders[1])
	} else {
		x.v6.fill(entries, orders[1])
	}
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

// Contains reports whether a lies in any entry.
func (x *Index[V]) Contains(a netip.Addr) bool {
	n, f := ipnum.FromAddr(a)
	return x.overlaps(bounds{From: n, To: n}, f)
}

// Overlaps reports whether any entry shares an address with r.
func (x *Index[V]) Overlaps(r cidr.Range) bool { return x.overlaps(boundsOf(&r)) }

// OverlapsPrefix reports whether any entry shares an address with p.
func (x *Index[V]) OverlapsPrefix(p netip.Prefix) bool {
	return x.overlaps(ipnum.PrefixBounds(p))
}

func (x *Index[V]) overlaps(q bounds, f ipnum.Family) (found bool) {
	switch {
	case x == nil || f == 0:
	case f == ipnum.V4:
		_, found = x.v4.cover.first(q)
	case x.v6.values == nil:
		_, found = x.v6Subnets.cover.first(q)
	default:
		_, found = x.v6.cover.first(q)
	}
	return found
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

// search reports whether yield wants more.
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
// then by B. It takes O(n + pairs) time.
func (x *Index[V]) Conflicts() iter.Seq[Conflict[V]] {
	return func(yield func(Conflict[V]) bool) {
		_ = x != nil && x.v4.conflicts(ipnum.V4, yield) &&
			x.v6Subnets.conflicts(ipnum.V6, yield) && x.v6.conflicts(ipnum.V6, yield)
	}
}
