package overlap_test

import (
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/overlap"
)

// bounds returns the positions between which the entries with range r lie.
func (m model) bounds(r cidr.Range) (from, to int) {
	from, _ = slices.BinarySearchFunc(m, r, func(e entry, r cidr.Range) int { return e.Range.Compare(r) })
	for to = from; to < len(m) && m[to].Range == r; {
		to++
	}
	return from, to
}

// treeMachine does everything to a Tree and to the model.
type treeMachine struct {
	tree     overlap.Tree[int]
	model    model
	inserted int
}

func (s *treeMachine) insert(t *rapid.T, ranges ...cidr.Range) {
	for _, r := range ranges {
		s.inserted++
		require.NoError(t, s.tree.Insert(r, s.inserted))
		_, at := s.model.bounds(r)
		s.model = slices.Insert(s.model, at, entry{Range: r, Value: s.inserted})
	}
}

func (s *treeMachine) delete(t *rapid.T, r cidr.Range, match func(int) bool) {
	from, to := s.model.bounds(r)
	kept := slices.DeleteFunc(s.model[from:to], func(e entry) bool { return match == nil || match(e.Value) })
	s.model = slices.Delete(s.model, from+len(kept), to)
	require.Equal(t, to-from-len(kept), s.tree.DeleteFunc(r, match), "DeleteFunc(%v)", r)
}

func matchers() *rapid.Generator[func(int) bool] {
	return rapid.SampledFrom([]func(int) bool{
		nil,
		func(v int) bool { return v%2 == 0 },
		func(v int) bool { return v%5 != 0 },
		func(int) bool { return true },
		func(int) bool { return false },
	})
}

// held draws a run of the entries.
func (s *treeMachine) held(t *rapid.T, most int) []entry {
	rest := s.model[len(s.model)*rapid.IntRange(0, 9).Draw(t, "tenths")/10:]
	return slices.Clone(rest[:min(len(rest), most)])
}

func (s *treeMachine) check(t *rapid.T) {
	require.NoError(t, s.tree.CheckShape())
	require.Equal(t, len(s.model), s.tree.Len())
	s.model.checkQuery(t, &s.tree, queries(s.model).Draw(t, "query"))
}

func TestTreeAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s treeMachine
		t.Repeat(map[string]func(*rapid.T){
			"":            s.check,
			"insert":      func(t *rapid.T) { s.insert(t, iptest.AnyRange().Draw(t, "range")) },
			"insert many": func(t *rapid.T) { s.insert(t, clusters(120).Draw(t, "cluster")...) },
			"insert again": func(t *rapid.T) {
				for _, e := range s.held(t, 3) {
					s.insert(t, e.Range)
				}
			},
			"delete any": func(t *rapid.T) { s.delete(t, queries(s.model).Draw(t, "range"), matchers().Draw(t, "match")) },
			"delete held": func(t *rapid.T) {
				match := matchers().Draw(t, "match")
				for _, e := range s.held(t, rapid.SampledFrom([]int{1, 20, 100}).Draw(t, "most")) {
					s.delete(t, e.Range, match)
				}
			},
		})
		s.model.checkListings(t, &s.tree)
	})
}

func TestInsertRejectsAnInvalidRange(t *testing.T) {
	var tree overlap.Tree[int]
	require.ErrorIs(t, tree.Insert(cidr.Range{}, 1), cidr.ErrInvalid)
	assert.Zero(t, tree.Len())
}

func TestDeleteFuncTakesOnlyTheExactRange(t *testing.T) {
	tree := treeOf(t, parseEntries(t, "0.0.0.0 10.0.0.0/24 fd00::/64"))
	for _, e := range append(parseEntries(t, "10.0.0.0/25 10.0.0.0/23 ::a00:0/120 fd00::/65 fd00::1"), entry{}) {
		assert.Zero(t, tree.DeleteFunc(e.Range, nil), e.Range)
	}
	assert.Equal(t, 3, tree.Len())
}

func TestDeleteFuncCallsMatchOnceInOrderBeforeRemoving(t *testing.T) {
	r := cidr.MustParseRange("10.0.0.0/24")
	entries := entriesOf(r, r, r, r)
	tree := treeOf(t, entries)
	var asked []int
	assert.Equal(t, 2, tree.DeleteFunc(r, func(v int) bool {
		asked = append(asked, v)
		assert.Equal(t, entries, slices.Collect(tree.All()))
		return v%2 == 0
	}))
	assert.Equal(t, []int{0, 1, 2, 3}, asked)
	assert.Equal(t, []entry{entries[1], entries[3]}, slices.Collect(tree.All()))
}

func TestTreeStaysBalanced(t *testing.T) {
	const n = 20_000
	orders := map[string]func([]entry){
		"ascending":  func([]entry) {},
		"descending": slices.Reverse[[]entry],
		"shuffled":   shuffle[entry],
	}
	var sorted []entry
	for _, block := range blocks(t, "10.0.0.0/8", 24, n) { // not prefixes, so all stay in the B+ tree
		sorted = append(sorted, entry{Range: cidr.RangeFrom(block.From().Next(), block.To())})
	}
	for name, reorder := range orders {
		t.Run(name, func(t *testing.T) {
			entries := slices.Clone(sorted)
			reorder(entries)
			tree := treeOf(t, entries)
			assert.LessOrEqual(t, tree.Height(), 4) // log16(n), rounded up
			for i, e := range entries {
				if i%4999 == 0 {
					require.NoError(t, tree.CheckShape())
					requireSame(t, modelOf(entries[i:]), slices.Collect(tree.All()))
				}
				require.Equal(t, 1, tree.DeleteFunc(e.Range, nil))
			}
			assert.Zero(t, tree.Height())
		})
	}
}

func TestTreeReleasesDeletedValues(t *testing.T) {
	// The sizes leave the values in the B+ tree, in a dropped page, and in a page.
	for _, n := range []int{40, 140, 1000} {
		var tree overlap.Tree[*[64]byte]
		var values []weak.Pointer[[64]byte]
		ranges := blocks(t, "10.0.0.0/8", 24, n)
		for _, r := range append(ranges, ranges...) {
			v := new([64]byte)
			values = append(values, weak.Make(v))
			require.NoError(t, tree.Insert(r, v))
		}
		for i, r := range ranges {
			if i%10 != 0 {
				tree.DeleteFunc(r, nil)
			}
		}
		runtime.GC()
		for i, v := range values {
			assert.Equal(t, i%10 == 0, v.Value() != nil, "value %d of %d", i, n)
		}
		runtime.KeepAlive(&tree)
	}
}
