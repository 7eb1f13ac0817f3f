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

func TestIndexAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries := entriesOf(plans(500).Draw(t, "plan")...)
		index, m := indexOf(t, entries), modelOf(entries)
		m.checkListings(t, index)
		for _, r := range rapid.SliceOfN(queries(m), 40, 40).Draw(t, "queries") {
			m.checkQuery(t, index, r)
		}
	})
}

func TestNewIndexRejectsAnInvalidRange(t *testing.T) {
	index, err := overlap.NewIndex(entriesOf(cidr.MustParseRange("10.0.0.0/8"), cidr.Range{}))
	require.ErrorIs(t, err, cidr.ErrInvalid)
	require.ErrorContains(t, err, "entries[1].Range")
	assert.Nil(t, index)
}

func TestNewIndexDoesNotChangeOrKeepItsInput(t *testing.T) {
	entries := parseEntries(t, "fd00::/8 10.2.0.0/16 10.1.0.0/16")
	given := slices.Clone(entries)
	index := indexOf(t, given)
	assert.Equal(t, entries, given)
	clear(given)
	modelOf(entries).checkListings(t, index)
}

// The sort must keep the order of insertion in long runs of equal ranges too.
func TestNewIndexSortsLargeInput(t *testing.T) {
	ranges := slices.Concat(
		blocks(t, "10.0.0.0/8", 24, 10_000), blocks(t, "10.0.0.0/8", 20, 100),
		blocks(t, "2001:db8::/32", 64, 10_000), blocks(t, "fd00::/64", 128, 10_000),
		slices.Repeat(blocks(t, "fd00::/64", 127, 3), 100),
	)
	shuffle(ranges)
	entries := entriesOf(ranges...)
	requireSame(t, modelOf(entries), slices.Collect(indexOf(t, entries).All()))
}
