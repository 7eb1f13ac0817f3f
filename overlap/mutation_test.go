package overlap_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/overlap"
)

// nextGroup returns the entries of the first range after r that overlaps query.
func (m model) nextGroup(r, query cidr.Range) []entry {
	_, after := m.bounds(r)
	for _, e := range m[after:] {
		if e.Range.Overlaps(query) {
			from, to := m.bounds(e.Range)
			return slices.Clone(m[from:to])
		}
	}
	return nil
}

// checkSearch compares a search with the model, and calls change for each result.
func (s *treeMachine) checkSearch(t *rapid.T, query cidr.Range, change func(at cidr.Range)) {
	var at cidr.Range
	var group []entry
	for e := range s.tree.Search(query) {
		if len(group) == 0 {
			group = s.model.nextGroup(at, query)
		}
		require.NotEmpty(t, group, "%v is one too many", e)
		requireSame(t, group[:1], []entry{e})
		at, group = e.Range, group[1:]
		change(at)
	}
	require.Empty(t, group)
	require.Empty(t, s.model.nextGroup(at, query))
}

func TestChangingATreeDuringSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s treeMachine
		ranges := append(clusters(100).Draw(t, "cluster"), cidr.MustParseRange("fd00::/64"))
		s.insert(t, ranges...)
		query := cidr.MustParseRange(map[cidr.Family]string{cidr.IPv4: "0.0.0.0/0", cidr.IPv6: "::/0"}[ranges[0].Family()])
		if rapid.Bool().Draw(t, "narrow") {
			query = queries(s.model).Draw(t, "query")
		}
		s.checkSearch(t, query, func(at cidr.Range) {
			switch rapid.IntRange(0, 5).Draw(t, "change") {
			case 0:
				s.delete(t, at, matchers().Draw(t, "match"))
			case 1:
				s.delete(t, rapid.SampledFrom(ranges).Draw(t, "range"), nil)
			case 2:
				s.insert(t, at)
			case 3:
				if r := queries(s.model).Draw(t, "range"); r.IsValid() {
					s.insert(t, r)
				}
			}
		})
	})
}

func TestEmptyingATreeDuringAll(t *testing.T) {
	entries := entriesOf(append(blocks(t, "10.0.0.0/8", 24, 1000), blocks(t, "fd00::/48", 64, 1000)...)...)
	tree := treeOf(t, entries)
	var seen []entry
	for e := range tree.All() {
		seen = append(seen, e)
		tree.DeleteFunc(e.Range, nil)
	}
	requireSame(t, entries, seen)
	assert.Zero(t, tree.Len())
}

func TestResolvingConflictsWhileListingThem(t *testing.T) {
	entries := parseEntries(t, "10.0.0.0/8 10.1.0.0/16 10.1.1.0/24 10.2.0.0/16 11.0.0.0/8 11.0.0.1")
	tree := treeOf(t, entries)
	var pairs [][2]int
	for c := range tree.Conflicts() {
		pairs = append(pairs, [2]int{c.A.Value, c.B.Value})
		tree.DeleteFunc(c.B.Range, nil)
	}
	assert.Equal(t, [][2]int{{0, 1}, {0, 2}, {0, 3}, {4, 5}}, pairs)
	assert.Equal(t, []entry{entries[0], entries[4]}, slices.Collect(tree.All()))
}

// The first IPv6 range that is not whole /64s moves the others to new nodes.
func TestALoopSurvivesRepacking(t *testing.T) {
	entries := parseEntries(t, "fd00::/64 fd00:1::/64 fd00:1::/64 fd00:2::/64 fd00:1::1")
	tree := treeOf(t, entries[:4])
	var seen []entry
	for e := range tree.All() {
		if seen = append(seen, e); len(seen) == 1 {
			require.NoError(t, tree.Insert(entries[4].Range, entries[4].Value))
		}
	}
	assert.Equal(t, []entry(modelOf(entries)), seen)
}

func TestALoopReadsTheEntriesOfOneRangeTogether(t *testing.T) {
	r := cidr.MustParseRange("10.0.0.0/24")
	entries := entriesOf(r, r, r, r)
	tree := treeOf(t, entries)
	var seen []entry
	for e := range tree.Search(r) {
		seen = append(seen, e)
		assert.Equal(t, 1, tree.DeleteFunc(r, func(v int) bool { return v == e.Value }))
	}
	assert.Equal(t, entries, seen)
	assert.Zero(t, tree.Len())
}

func TestMatchMayChangeTheTree(t *testing.T) {
	low, middle, high := cidr.MustParseRange("10.0.1.0/24"), cidr.MustParseRange("10.0.2.0/24"), cidr.MustParseRange("10.0.3.0/24")
	var tree overlap.Tree[string]
	for _, e := range []overlap.Entry[string]{{Range: low, Value: "child"}, {Range: middle, Value: "parent"}, {Range: middle, Value: "other"}, {Range: high, Value: "unrelated"}} {
		require.NoError(t, tree.Insert(e.Range, e.Value))
	}
	assert.Equal(t, 1, tree.DeleteFunc(middle, func(v string) bool {
		return v == "parent" && tree.DeleteFunc(low, nil) == 1
	}))
	assert.Equal(t, []overlap.Entry[string]{{Range: middle, Value: "other"}, {Range: high, Value: "unrelated"}}, slices.Collect(tree.All()))
	assert.Equal(t, 2, tree.Len())
}

func TestWhatMatchInsertsIsKept(t *testing.T) {
	r := cidr.MustParseRange("10.0.1.0/24")
	for _, values := range [][]string{{"old"}, {"old", "b"}, {"a", "old", "b"}} {
		var tree overlap.Tree[string]
		var want []overlap.Entry[string]
		for _, v := range values {
			require.NoError(t, tree.Insert(r, v))
			if v != "old" {
				want = append(want, overlap.Entry[string]{Range: r, Value: v})
			}
		}
		assert.Equal(t, 1, tree.DeleteFunc(r, func(v string) bool { return v == "old" && tree.Insert(r, "new") == nil }))
		assert.Equal(t, append(want, overlap.Entry[string]{Range: r, Value: "new"}), slices.Collect(tree.All()))
		assert.Equal(t, len(values), tree.Len())
	}
}

func TestInsertIntoANilTreeIsAnError(t *testing.T) {
	var tree *overlap.Tree[int]
	require.ErrorIs(t, tree.Insert(cidr.MustParseRange("10.0.0.0/8"), 1), cidr.ErrInvalid)
}
