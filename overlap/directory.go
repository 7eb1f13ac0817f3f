package overlap

import (
	"math"
	"math/bits"
)

// A directory guesses, in constant time, the position of the first range that
// reaches an address. It may guess too low but never too high, so it decides how
// fast a list is searched and never what is found.
//
// It divides the addresses in use into equal cells, about one for each range. A
// cell in which many ranges end is subdivided by a grid of its own.
type directory struct {
	root  hint
	grids []grid
}

// A hint is a position in the list or, if negative, ^i for grids[i].
type hint int32

// A grid is indexed by one word of an address: the high word, unless its ranges all
// end in the same one.
type grid struct {
	byLowWord bool
	highWord  uint64 // the shared one, if byLowWord
	// cells has a hint for each 2^shift values of the word from base on. The
	// first also serves all that is below, and the last all that is above.
	cells []hint
	base  uint64
	shift uint
}

const (
	// maxCellRanges is the most ranges that may end in a cell that is not subdivided.
	maxCellRanges = 8
	// maxGridDepth limits time and memory where clusters nest in clusters.
	maxGridDepth = 5
)

func (d *directory) lookup(n number) int {
	h := d.root
	for h < 0 {
		g := &d.grids[^h]
		h = g.cells[g.cell(g.word(n))]
	}
	return int(h)
}

func (g *grid) word(n number) uint64 {
	switch {
	case !g.byLowWord:
		return n.Hi
	case n.Hi == g.highWord:
		return n.Lo
	case n.Hi < g.highWord:
		return 0
	}
	return math.MaxUint64
}

func (g *grid) cell(word uint64) uint64 {
	return min((max(word, g.base)-g.base)>>(g.shift&63), uint64(len(g.cells)-1))
}

// newGrid returns a grid with about n cells from low to high, and one beyond.
func newGrid(low, high number, n int) grid {
	g := grid{byLowWord: low.Hi == high.Hi, highWord: low.Hi}
	g.base = g.word(low)
	width := g.word(high) - g.base
	g.shift = uint(max(bits.Len64(width)-bits.Len(uint(n)), 0))
	g.cells = make([]hint, width>>g.shift+2)
	return g
}

// addGrid returns the hint for a run of ranges that begins at position start,
// with a range that ends above all those before it.
func addGrid[P packed](d *directory, run []P, start hint, depth int) hint {
	if len(run) <= maxCellRanges || depth == 0 {
		return start
	}
	low, high := endOf(&run[0]), highestEnd(run)
	if low == high {
		return start // the first range covers the others
	}
	g := newGrid(low, high, len(run))
	// Count each range in the farthest cell that it, or one before it, reaches.
	farthest := g.base
	for i := range run {
		farthest = max(farthest, g.word(endOf(&run[i])))
		g.cells[g.cell(farthest)]++
	}
	next := start
	for i, count := range g.cells {
		g.cells[i] = next
		if count > maxCellRanges {
			g.cells[i] = addGrid(d, run[next-start:][:count], next, depth-1)
		}
		next += count
	}
	d.grids = append(d.grids, g)
	return ^hint(len(d.grids) - 1)
}
