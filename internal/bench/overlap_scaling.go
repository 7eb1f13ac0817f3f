package main

import (
	"iter"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/overlap"
)

// scalingRows show that cost follows the results and not the size. One entry
// that covers all the others is what turns a sorted array's search linear.
func scalingRows() (rows []row) {
	for _, n := range []int{1_000, 100_000, 1_000_000} {
		for _, covered := range []bool{false, true} {
			name := thousands(n) + " disjoint"
			if covered {
				name += " under 0.0.0.0/0"
			}
			rows = append(rows,
				row{"Search by size, ns per query", name, func() []contender { return searchers(n, covered) }},
				row{"Conflicts by size, ns per entry", name, func() []contender { return conflictListers(n, covered) }},
			)
		}
	}
	return rows
}

// disjointBlocks returns both structures, filled with n IPv4 node blocks.
func disjointBlocks(n int, covered bool) (*overlap.Index[int], *overlap.Tree[int], dataSet) {
	d := newDataSet(blocksIPv4, n, queryCount)
	entries := convert(d.entries, entryOf)
	if covered {
		entries = append(entries, entryOf(cidr.MustParseRange("0.0.0.0/0")))
	}
	return must(overlap.NewIndex(entries)), treeOf(entries), d
}

func searchers(n int, covered bool) []contender {
	x, t, d := disjointBlocks(n, covered)
	queries := convert(d.queries, cidr.RangeOfPrefix)
	return []contender{
		{name: "Index", sample: func() float64 { return warmNsPerOp(len(queries), func() { searchIndex(x, queries) }) }},
		{name: "Tree", sample: func() float64 { return warmNsPerOp(len(queries), func() { searchTree(t, queries) }) }},
	}
}

func conflictListers(n int, covered bool) []contender {
	x, t, _ := disjointBlocks(n, covered)
	return []contender{
		{name: "Index", sample: func() float64 { return warmNsPerOp(n, func() { count(x.Conflicts()) }) }},
		{name: "Tree", sample: func() float64 { return warmNsPerOp(n, func() { count(t.Conflicts()) }) }},
	}
}

func count[T any](seq iter.Seq[T]) (n int) {
	for range seq {
		n++
	}
	return n
}
