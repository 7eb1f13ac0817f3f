package ownertable

import (
	"hash/maphash"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

func hashOf(seed maphash.Seed, owner string) uint32 { return uint32(maphash.Comparable(seed, owner)) }

// colliding returns count owners that start in one of these groups, and have one of
// four tags. Owners seldom collide by chance.
func colliding(table *Table[int], count int, groups ...int) (owners []string) {
	for n := 0; len(owners) < count; n++ {
		if hash := hashOf(table.seed, strconv.Itoa(n)); tagOf(hash)%32 == 0 && slices.Contains(groups, table.index.start(hash)) {
			owners = append(owners, strconv.Itoa(n))
		}
	}
	return owners
}

func TestTableAgainstMapWithCollidingHashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var owners Table[int]
		owners.Init(100) // growing would part the owners
		names := colliding(&owners, 100, rapid.SliceOfN(rapid.IntRange(0, len(owners.index)-1), 1, 6).Draw(t, "groups")...)
		present := map[string]Ref[int]{}
		toggle := func(name string) {
			found, at := owners.Find(name)
			require.Equal(t, present[name], found)
			if found.Entry != nil {
				require.Equal(t, name, owners.Get(found.ID).Owner)
				owners.Remove(at)
				delete(present, name)
			} else {
				present[name] = owners.Insert(at, name)
			}
			require.Len(t, present, owners.Len())
		}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 99), 100, 300).Draw(t, "owners") {
			toggle(names[n])
		}
		for entry := range owners.All {
			toggle(entry.Owner)
		}
		require.Empty(t, present)
		require.Equal(t, make(index, len(owners.index)), owners.index, "no overflow is left to slow searches")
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
	owners.Init(groupLen + 256)
	names := colliding(&owners, groupLen+256, 1)
	for _, name := range names {
		_, at := owners.Find(name)
		owners.Insert(at, name)
	}
	for _, name := range names {
		found, at := owners.Find(name)
		require.NotZero(t, found, name)
		owners.Remove(at)
	}
}

func TestALookupEndsWhenEveryGroupHasOverflowed(t *testing.T) {
	var owners Table[int]
	owners.Init(3 * groupLoad)
	for i := range owners.index {
		owners.index[i].tags = manyOverflows
	}
	found, _ := owners.Find("x")
	assert.Zero(t, found)
}

func TestARepeatIsFoundBeyondItsStartingGroup(t *testing.T) {
	var owners Table[int]
	owners.Init(100)
	var names []string
	for n, tags := 0, map[tags]bool{}; len(names) <= groupLen; n++ {
		if hash := hashOf(owners.seed, strconv.Itoa(n)); owners.index.start(hash) == 0 && !tags[tagOf(hash)] {
			names, tags[tagOf(hash)] = append(names, strconv.Itoa(n)), true
		}
	}
	for _, name := range append(names, names[groupLen]) {
		owners.Append(name)
	}
	assert.Equal(t, names[groupLen], owners.BuildIndex())
}

func TestAppendedEntriesAreFoundAcrossChunks(t *testing.T) {
	const count = 2*chunkLen + 1
	load := func(names int) *Table[int] {
		owners := new(Table[int])
		owners.Init(count)
		for n := range count {
			owners.Append(strconv.Itoa(n % names)).Value = n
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
