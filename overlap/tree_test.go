package overlap_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/overlap"
)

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
		at, _ := slices.BinarySearchFunc(s.model, r, func(e entry, r cidr.Range) int { return 2*e.Range.Compare(r) - 1 })
		s.model = slices.Insert(s.model, at, entry{Range: r, Value: s.inserted})
	}
}

func (s *treeMachine) delete(t *rapid.T, r cidr.Range, match func(int) bool) {
	before := len(s.model)
	s.model = slices.DeleteFunc(s.model, func(e entry) bool { return e.Range == r && (match == nil || match(e.Value)) })
	require.Equal(t, before-len(s.model), s.tree.DeleteFunc(r, match), "DeleteFunc(%v)", r)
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

func TestInsertRefusesAnInvalidRange(t *testing.T) {
	var tree overlap.Tree[int]
	require.ErrorIs(t, tree.Insert(cidr.Range{}, 1), cidr.ErrInvalid)
	assert.Zero(t, tree.Len())
}
