package overlap_test

import (
	"iter"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/overlap"
)

func TestMain(m *testing.M) { iptest.Main(m) }

type (
	entry    = overlap.Entry[int]
	conflict = overlap.Conflict[int]
)

// querier is what Tree and Index have in common.
type querier interface {
	Len() int
	Contains(netip.Addr) bool
	Overlaps(cidr.Range) bool
	OverlapsPrefix(netip.Prefix) bool
	Search(cidr.Range) iter.Seq[entry]
	All() iter.Seq[entry]
	Conflicts() iter.Seq[conflict]
}

// model answers by brute force. Its entries are in order.
type model []entry

func modelOf(entries []entry) model {
	return slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int { return a.Range.Compare(b.Range) })
}

func (m model) search(r cidr.Range) (found []entry) {
	for _, e := range m {
		if e.Range.Overlaps(r) {
			found = append(found, e)
		}
	}
	return found
}

// conflicts stops at limit, since there may be very many.
func (m model) conflicts(limit int) (found []conflict) {
	for i, a := range m {
		for _, b := range m[i+1:] {
			if !a.Range.Overlaps(b.Range) {
				continue
			}
			shared, _ := a.Range.Intersect(b.Range)
			if found = append(found, conflict{A: a, B: b, Shared: shared}); len(found) == limit {
				return found
			}
		}
	}
	return found
}

// take returns the first n values of seq, and breaks out of it there.
func take[T any](seq iter.Seq[T], n int) (values []T) {
	for v := range seq {
		if values = append(values, v); len(values) == n {
			break
		}
	}
	return values
}

// requireSame avoids the cost of reflection for long, equal slices.
func requireSame[T comparable](t require.TestingT, want, got []T, msgAndArgs ...any) {
	if !slices.Equal(want, got) {
		require.Equal(t, want, got, msgAndArgs...)
	}
}

func (m model) checkListings(t require.TestingT, q querier) {
	const limit = 3000
	require.Equal(t, len(m), q.Len())
	requireSame(t, m, slices.Collect(q.All()), "All")
	requireSame(t, m.conflicts(limit), take(q.Conflicts(), limit), "Conflicts")
}

// checkQuery runs every kind of query for r.
func (m model) checkQuery(t require.TestingT, q querier, r cidr.Range) {
	want := m.search(r)
	requireSame(t, want, slices.Collect(q.Search(r)), "Search(%v)", r)
	require.Equal(t, len(want) > 0, q.Overlaps(r), "Overlaps(%v)", r)
	for _, a := range []netip.Addr{r.From(), r.To()} {
		contains := m.search(cidr.RangeFrom(a, a)) != nil
		require.Equal(t, contains, q.Contains(a), "Contains(%v)", a)
	}
	if p, err := cidr.Supernet(r); err == nil {
		require.Equal(t, m.search(cidr.RangeOfPrefix(p)) != nil, q.OverlapsPrefix(p), "OverlapsPrefix(%v)", p)
	}
}

// entriesOf numbers the ranges in the order given.
func entriesOf(ranges ...cidr.Range) []entry {
	entries := make([]entry, len(ranges))
	for i, r := range ranges {
		entries[i] = entry{Range: r, Value: i}
	}
	return entries
}

func parseEntries(t require.TestingT, list string) []entry {
	ranges, err := cidr.ParseRanges(list)
	require.NoError(t, err)
	return entriesOf(ranges...)
}

func treeOf(t require.TestingT, entries []entry) *overlap.Tree[int] {
	tree := new(overlap.Tree[int])
	for _, e := range entries {
		require.NoError(t, tree.Insert(e.Range, e.Value))
	}
	return tree
}

func indexOf(t require.TestingT, entries []entry) *overlap.Index[int] {
	index, err := overlap.NewIndex(entries)
	require.NoError(t, err)
	return index
}

// onBoth runs test on an Index and on a Tree of the entries.
func onBoth(t *testing.T, entries []entry, test func(*testing.T, querier)) {
	t.Run("Index", func(t *testing.T) { test(t, indexOf(t, entries)) })
	t.Run("Tree", func(t *testing.T) { test(t, treeOf(t, entries)) })
}
