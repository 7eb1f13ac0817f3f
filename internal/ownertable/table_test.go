package ownertable

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// Real hashes seldom collide, so this test chooses them.
func TestTableAgainstMapWithCollidingHashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hashes := rapid.SliceOfN(rapid.Uint32(), 1, 6).Draw(t, "hashes")
		var owners Table[int]
		owners.Init(100) // growing would use the real hashes
		present := map[int]Ref[int]{}
		toggle := func(n int) {
			found, at := owners.lookup(strconv.Itoa(n), hashes[n%len(hashes)])
			require.Equal(t, present[n], found)
			if found.Entry != nil {
				require.Equal(t, strconv.Itoa(n), owners.Get(found.ID).Owner)
				owners.Remove(at)
				delete(present, n)
			} else {
				present[n] = owners.Insert(at, strconv.Itoa(n))
			}
			require.Len(t, present, owners.Len())
		}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 99), 100, 300).Draw(t, "owners") {
			toggle(n)
		}
		for entry := range owners.All {
			n, err := strconv.Atoi(entry.Owner)
			require.NoError(t, err)
			toggle(n)
		}
		require.Empty(t, present)
		require.Equal(t, make([]group, len(owners.index.groups)), owners.index.groups, "no overflow is left to slow searches")
	})
}

func TestGrowthAfterRemovals(t *testing.T) {
	var owners Table[int]
	owners.Init(0)
	const count = 5 * minGrownCapacity
	for n := range count {
		_, at := owners.Find(strconv.Itoa(n))
		owners.Insert(at, strconv.Itoa(n)).Value = n
		if n%3 == 2 { // the next owner reuses an old entry
			_, at = owners.Find(strconv.Itoa(n / 3))
			owners.Remove(at)
		}
	}
	for n := range count {
		found, _ := owners.Find(strconv.Itoa(n))
		require.Equal(t, n >= count/3, found.Entry != nil && found.Value == n, n)
	}
}

func TestOverflowCountDoesNotWrap(t *testing.T) {
	var owners Table[int]
	owners.Init(0)
	for n := range groupLen + 256 {
		_, at := owners.lookup(strconv.Itoa(n), 1)
		owners.Insert(at, strconv.Itoa(n))
	}
	for n := range groupLen + 256 {
		found, at := owners.lookup(strconv.Itoa(n), 1)
		require.NotZero(t, found, n)
		owners.Remove(at)
	}
}

func TestAppendedEntriesAreFoundAcrossChunks(t *testing.T) {
	const count = 2*chunkLen + 1
	load := func(names int) *Table[int] {
		owners := new(Table[int])
		owners.Init(count)
		for n := range count {
			*owners.Append(strconv.Itoa(n % names)) = n
		}
		return owners
	}
	owners := load(count)
	require.Empty(t, owners.BuildIndex())
	n := 0
	for entry := range owners.All {
		found, _ := owners.Find(strconv.Itoa(n))
		require.Equal(t, entry, found)
		require.Equal(t, n, found.Value)
		n++
	}
	assert.Equal(t, count, n)
	assert.Equal(t, "0", load(count-1).BuildIndex())
}
