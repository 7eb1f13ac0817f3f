package overlap

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A poor hint or cover changes no answer, only the speed, so they are tested here.

func listOf(ranges []bounds) list[fullRange] {
	sorted := make([]fullRange, len(ranges))
	for i, b := range ranges {
		pack(&sorted[i], b)
	}
	return newList(sorted)
}

func TestHintsAreCloseInDistantClusters(t *testing.T) {
	var ranges []bounds
	for _, hi := range []uint64{1 << 61, 1<<61 + 1<<20, 1 << 63} {
		for i := range uint64(1000) {
			ranges = append(ranges, bounds{From: number{Hi: hi, Lo: 3 * i}, To: number{Hi: hi, Lo: 3*i + 1}})
		}
		for i := range uint64(1000) {
			ranges = append(ranges, bounds{From: number{Hi: hi + 1 + i}, To: number{Hi: hi + 1 + i, Lo: 9}})
		}
	}
	l := listOf(ranges)
	for i, b := range ranges {
		short := i - l.hints.lookup(b.To)
		require.True(t, 0 <= short && short <= maxCellRanges, "the hint for range %d is %d short", i, short)
	}
	cells := 0
	for _, g := range l.hints.grids {
		cells += len(g.cells)
	}
	assert.Less(t, cells, 2*maxGridDepth*len(ranges))
}

func TestMergedJoinsAdjacentRanges(t *testing.T) {
	span := func(from, to uint64) bounds { return bounds{From: number{Lo: from}, To: number{Lo: to}} }
	l := listOf([]bounds{span(0, 9), span(2, 3), span(10, 11), span(13, 20), span(15, 30), span(31, 31)})
	assert.Equal(t, listOf([]bounds{span(0, 11), span(13, 31)}), l.merged())
}

// A search must pass over whole groups without reading them, at every level, or
// it would be linear behind a huge range. So it cannot see a decoy planted there.
func TestNextSkipsGroupsThatEndTooSoon(t *testing.T) {
	ranges := make([]bounds, 4000)
	for i := range ranges {
		n := number{Lo: uint64(i)}
		ranges[i] = bounds{From: n, To: n}
	}
	l := listOf(ranges)
	pack(&l.ranges[len(ranges)/2], everything())
	for _, ends := range l.maxEnds[:len(l.maxEnds)-1] {
		ends[len(ends)/2] = highest()
	}
	i, found := l.next(0, ranges[len(ranges)-1])
	assert.True(t, found)
	assert.Equal(t, len(ranges)-1, i)
}
