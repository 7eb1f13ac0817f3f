package ipam

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Real hashes seldom collide, so these tests choose them.

func TestTableAgainstMapWithCollidingHashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hashes := rapid.SliceOfN(rapid.Uint32(), 1, 6).Draw(t, "hashes")
		var owners table
		owners.init(0)
		present := map[int]bool{}
		toggle := func(n int) {
			h, at := owners.lookup(strconv.Itoa(n), hashes[n%len(hashes)])
			require.Equal(t, present[n], h != nil)
			if present[n] {
				require.Equal(t, strconv.Itoa(n), h.owner)
				owners.remove(at)
				delete(present, n)
			} else {
				owners.insert(at, strconv.Itoa(n))
				present[n] = true
			}
			require.Len(t, present, owners.count)
		}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 99), 100, 300).Draw(t, "owners") {
			toggle(n)
		}
		for n := range 100 {
			if present[n] {
				toggle(n)
			}
		}
		require.Equal(t, make([]group, len(owners.index.groups)), owners.index.groups, "no overflow is left to slow searches")
	})
}

func TestOverflowCountDoesNotWrap(t *testing.T) {
	var owners table
	owners.init(0)
	for n := range groupLen + 256 {
		_, at := owners.lookup(strconv.Itoa(n), 1)
		owners.insert(at, strconv.Itoa(n))
	}
	for n := range groupLen + 256 {
		h, at := owners.lookup(strconv.Itoa(n), 1)
		require.NotNil(t, h, n)
		owners.remove(at)
	}
}

func TestSyncLeavesNoJournalToGrow(t *testing.T) {
	var a Allocator
	_, err := a.Sync(func() ([]Allocation, error) { return nil, nil })
	require.NoError(t, err)
	a.Release("gone")
	assert.Empty(t, a.journal)
}
