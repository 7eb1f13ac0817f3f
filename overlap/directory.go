package overlap

import "math/bits"

// A directory guesses, in constant time, the position of the first range that
// reaches an address. It may guess too low but never too high, so it decides how
// fast a list is searched and never what is found.
//
// It cuts the addresses in use into equal cells, about one for each range. A
// cell in which many ranges end is cut again by a grid of its own.
type directory struct {
	root  hint
	grids []grid
}

// A hint is a position in the list or, if negative, ^i for grids[i].
type hint int32

// A grid has a hint for each 2^shift addresses from low to high, and a last one
// for all that is above.
type grid struct {
	low, high number
	shift     uint
	cells     []hint
}

const (
	// crowd is the most ranges that may end in a cell that is not cut again.
	crowd = 8
	// maxGridDepth bounds time and memory where clusters nest in clusters.
	maxGridDepth = 4
)

func newDirectory(sorted []bounds) directory {
	var d directory
	d.root = d.add(sorted, 0, maxGridDepth)
	return d
}

// add returns the hint for a run of ranges that begins at position start, with
// a range that ends above all those before it.
func (d *directory) add(run []bounds, start hint, depth int) hint {
	if len(run) <= crowd || depth == 0 {
		return start
	}
	g := grid{low: run[0].to}
	for _, r := range run {
		g.high = larger(g.high, r.to)
	}
	if g.low == g.high {
		return start // the first range covers the others
	}
	width := g.high.Sub(g.low)
	g.shift = uint(max(int(width.Len())-bits.Len(uint(len(run))), 0))
	g.cells = make([]hint, width.Rsh(g.shift).Lo+2)

	// Count each range in the cell that it, or one before it, reaches.
	cell := uint64(0)
	for _, r := range run {
		cell = max(cell, g.cell(r.to))
		g.cells[cell]++
	}
	next := start
	for i, count := range g.cells {
		g.cells[i] = next
		if count > crowd {
			g.cells[i] = d.add(run[next-start:][:count], next, depth-1)
		}
		next += count
	}
	d.grids = append(d.grids, g)
	return ^hint(len(d.grids) - 1)
}

func (d *directory) lookup(n number) int {
	h := d.root
	for h < 0 {
		g := &d.grids[^h]
		if g.high.Less(n) {
			return int(g.cells[len(g.cells)-1])
		}
		h = g.cells[g.cell(n)]
	}
	return int(h)
}

// cell returns the cell of n, which is not above high.
func (g *grid) cell(n number) uint64 {
	if n.Less(g.low) {
		return 0
	}
	return n.Sub(g.low).Rsh(g.shift).Lo
}
