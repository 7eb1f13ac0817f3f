package main

import (
	"runtime"
	"slices"
	"sync"
)

// mainSize is the number of entries at which every shape is measured.
const mainSize = 100_000

// overlapSuite measures one data set at a time, so that only its structures are
// on the heap.
func overlapSuite(yield func(row) bool) {
	for _, size := range []struct {
		entries int
		shapes  []shape
	}{
		{1_000, []shape{blocksIPv4, blocksIPv6, randomIPv4, randomIPv6}},
		{mainSize, shapes},
		{1_000_000, []shape{blocksIPv4, randomIPv4}},
	} {
		for _, s := range size.shapes {
			for _, r := range newComparison(s, size.entries).rows() {
				if !yield(r) {
					return
				}
			}
		}
	}
	for _, r := range scalingRows() {
		if !yield(r) {
			return
		}
	}
}

// A candidate is a structure on one data set, built when it is first needed.
type candidate struct {
	structure
	build func() func() store // makes new stores
	// shared returns the store that all queries use, and its bytes per entry.
	shared func() (store, float64)
}

// A comparison holds every structure on one data set.
type comparison struct {
	shape, name                   string
	size                          int
	data                          func() dataSet
	index, tree, cidranger, ipSet candidate
	barts                         []candidate
}

func newComparison(s shape, n int) *comparison {
	c := &comparison{shape: s.name, name: s.name + ", " + thousands(n), size: n}
	c.data = sync.OnceValue(func() dataSet { return newDataSet(s, n, queryCount) })
	c.index, c.tree = c.candidateFor(indexStructure), c.candidateFor(treeStructure)
	c.cidranger, c.ipSet = c.candidateFor(cidrangerStructure), c.candidateFor(ipSetStructure)
	for _, b := range bartStructures {
		c.barts = append(c.barts, c.candidateFor(b))
	}
	return c
}

func (c *comparison) candidateFor(s structure) candidate {
	build := sync.OnceValue(func() func() store { return s.prepare(c.data()) })
	return candidate{s, build, sync.OnceValues(func() (built store, bytes float64) {
		fill := build()
		bytes = bytesPer(c.size, func() *store { built = fill(); return &built })
		return built, bytes
	})}
}

func (e candidate) store() store {
	s, _ := e.shared()
	return s
}

// rows puts the work that allocates first, before the shared stores exist and
// give the collector more to scan.
func (c *comparison) rows() []row {
	tree := c.tree
	tree.name = "Tree"
	index := c.index
	index.name = "Index"
	rows := []row{
		c.row("NewIndex, ns per entry", c.building, c.index),
		c.row("Tree.Insert plus DeleteFunc, ns per pair", c.churning, c.tree),
		c.row("Index.Search, ns per query", c.searching, c.index),
		c.row("Tree.Search, ns per query", c.searching, c.tree),
		c.row("Index.OverlapsPrefix, ns per query", c.overlapping, c.index),
		c.row("Tree.OverlapsPrefix, ns per query", c.overlapping, c.tree),
		c.row("Memory, bytes per entry", c.memory, index, tree),
	}
	if c.size == mainSize && (c.shape == blocksIPv4.name || c.shape == randomIPv6.name) {
		// These two are so slow that more rows would add minutes and show nothing new.
		rows = append(rows,
			c.rowOf("Other libraries, ns per query", c.overlapping, tree, c.cidranger, c.ipSet),
			c.rowOf("Other libraries, bytes per entry", c.memory, tree, c.cidranger, c.ipSet),
		)
	}
	return rows
}

// row measures one kind of work on the candidates and on bart's types.
func (c *comparison) row(table string, work func(candidate) func() float64, candidates ...candidate) row {
	return c.rowOf(table, work, slices.Concat(candidates[:1], c.barts, candidates[1:])...)
}

func (c *comparison) rowOf(table string, work func(candidate) func() float64, candidates ...candidate) row {
	return row{table, c.name, func() (all []contender) {
		for _, e := range candidates {
			all = append(all, contender{e.name, e.variant, work(e)})
		}
		return all
	}}
}

func (c *comparison) building(e candidate) func() float64 {
	build := e.build()
	repeats := max(1, 100_000/c.size)
	return func() float64 {
		runtime.GC() // each pays for its own garbage only
		return nsPerOp(repeats*c.size, func() {
			for range repeats {
				build()
			}
		})
	}
}

func (c *comparison) memory(e candidate) func() float64 {
	_, bytes := e.shared() // it does not vary, so one sample serves every round
	return func() float64 { return bytes }
}

func (c *comparison) churning(e candidate) func() float64 {
	churn := e.store().churn
	return func() float64 { return warmNsPerOp(len(c.data().absent), func() { churn() }) }
}

func (c *comparison) searching(e candidate) func() float64 {
	search := e.store().search
	return func() float64 { return warmNsPerOp(queryCount, func() { search() }) }
}

func (c *comparison) overlapping(e candidate) func() float64 {
	overlaps, n := e.store().overlaps, queryCount
	// All the queries would be too slow for these two. Fewer can only favor them.
	switch e.name {
	case ipSetStructure.name:
		n = max(4, 1_000_000/c.size)
	case cidrangerStructure.name:
		n = queryCount / 4
	}
	return func() float64 { return warmNsPerOp(n, func() { overlaps(n) }) }
}
