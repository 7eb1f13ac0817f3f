package main

import (
	"runtime"
	"slices"
	"sync"
)

// overlapSuite measures one data set at a time, so that only its structures are
// on the heap.
func overlapSuite(yield func(row) bool) {
	for _, n := range []int{1_000, 100_000, 1_000_000} {
		for _, s := range shapes {
			for _, r := range newArena(s, n).rows() {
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

// An entrant is a structure on one data set, built when it is first needed.
type entrant struct {
	structure
	build func() func() store // makes new stores
	// shared returns the store that all queries use, and its bytes an entry.
	shared func() (store, float64)
}

// An arena holds every structure on one data set.
type arena struct {
	name                          string
	size                          int
	data                          func() dataSet
	index, tree, cidranger, ipSet entrant
	barts                         []entrant
}

func newArena(s shape, n int) *arena {
	a := &arena{name: s.name + ", " + thousands(n), size: n}
	a.data = sync.OnceValue(func() dataSet { return newDataSet(s, n, queryCount) })
	a.index, a.tree = a.enter(indexStructure), a.enter(treeStructure)
	a.cidranger, a.ipSet = a.enter(cidrangerStructure), a.enter(ipSetStructure)
	for _, b := range bartStructures {
		a.barts = append(a.barts, a.enter(b))
	}
	return a
}

func (a *arena) enter(s structure) entrant {
	build := sync.OnceValue(func() func() store { return s.prepare(a.data()) })
	return entrant{s, build, sync.OnceValues(func() (built store, bytes float64) {
		fill := build()
		bytes = bytesPer(a.size, func() *store { built = fill(); return &built })
		return built, bytes
	})}
}

func (e entrant) store() store {
	s, _ := e.shared()
	return s
}

// rows puts the work that allocates first, before the shared stores exist and
// give the collector more to scan.
func (a *arena) rows() []row {
	tree := a.tree
	tree.name = "Tree"
	index := a.index
	index.name = "Index"
	return []row{
		a.row("NewIndex, ns an entry", a.building, a.index),
		a.row("Tree.Insert plus DeleteFunc, ns a pair", a.churning, a.tree),
		a.row("Index.Search, ns a query", a.searching, a.index),
		a.row("Tree.Search, ns a query", a.searching, a.tree),
		a.row("Index.OverlapsPrefix, ns a query", a.overlapping, a.index, a.ipSet),
		a.row("Tree.OverlapsPrefix, ns a query", a.overlapping, a.tree, a.cidranger),
		a.row("Memory, bytes an entry", a.memory, index, tree, a.cidranger, a.ipSet),
	}
}

// row sets the entrants, and bart's types, to one piece of work.
func (a *arena) row(table string, work func(entrant) func() float64, entrants ...entrant) row {
	return row{table, a.name, func() (all []contender) {
		for _, e := range slices.Concat(entrants[:1], a.barts, entrants[1:]) {
			all = append(all, contender{e.name, e.variant, work(e)})
		}
		return all
	}}
}

func (a *arena) building(e entrant) func() float64 {
	build := e.build()
	repeats := max(1, 100_000/a.size)
	return func() float64 {
		runtime.GC() // each pays for its own garbage only
		return nsPerOp(repeats*a.size, func() {
			for range repeats {
				build()
			}
		})
	}
}

func (a *arena) memory(e entrant) func() float64 {
	_, bytes := e.shared() // it does not vary, so one sample serves every round
	return func() float64 { return bytes }
}

func (a *arena) churning(e entrant) func() float64 {
	churn := e.store().churn
	return func() float64 { return warmNsPerOp(len(a.data().absent), func() { churn() }) }
}

func (a *arena) searching(e entrant) func() float64 {
	search := e.store().search
	return func() float64 { return warmNsPerOp(queryCount, func() { search() }) }
}

func (a *arena) overlapping(e entrant) func() float64 {
	overlaps, n := e.store().overlaps, queryCount
	// All the queries would be too slow for these two. Fewer can only flatter them.
	switch e.name {
	case ipSetStructure.name:
		n = max(4, 1_000_000/a.size)
	case cidrangerStructure.name:
		n = queryCount / 4
	}
	return func() float64 { return warmNsPerOp(n, func() { overlaps(n) }) }
}
