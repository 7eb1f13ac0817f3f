package main

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/overlap"
)

// A store is a structure filled with a data set's entries. Each function holds
// its whole loop, so that every contender is called directly, as a user would
// call it, and returns a count that the tests compare. It is nil if the
// structure cannot do that work.
type store struct {
	// overlaps counts the first n queries that overlap an entry.
	overlaps func(n int) int
	// search lists the entries that overlap each query, and sums their lengths.
	search func() int
	// churn inserts the absent prefixes, deletes them again, and sums the
	// sizes after each half.
	churn func() int
}

// A structure is one type of one library.
type structure struct {
	name, variant string
	// prepare converts the data to the library's own types, which is not
	// timed, and returns the function that fills a store with it.
	prepare func(d dataSet) (build func() store)
}

var (
	indexStructure     = structure{ours, "", prepareIndex}
	treeStructure      = structure{ours, "", prepareTree}
	cidrangerStructure = structure{"cidranger", "", prepareCidranger}
	ipSetStructure     = structure{"IPSet", "", prepareIPSet}
	bartStructures     = []structure{
		{"bart", "Lite", prepareLite},
		{"bart", "Table", prepareTable},
		{"bart", "Fast", prepareFast},
	}
)

func convert[S, T any](in []S, to func(S) T) []T {
	out := make([]T, len(in))
	for i, v := range in {
		out[i] = to(v)
	}
	return out
}

// entryOf keeps the prefix length as the value, as the peers' stores do. It is
// -1 for a range that is not a prefix.
func entryOf(r cidr.Range) overlap.Entry[int] {
	p, _ := r.Prefix()
	return overlap.Entry[int]{Range: r, Value: p.Bits()}
}

func prepareIndex(d dataSet) func() store {
	entries, queries := convert(d.entries, entryOf), convert(d.queries, cidr.RangeOfPrefix)
	return func() store {
		x := must(overlap.NewIndex(entries))
		return store{
			overlaps: func(n int) (hits int) {
				for _, q := range d.queries[:n] {
					if x.OverlapsPrefix(q) {
						hits++
					}
				}
				return hits
			},
			search: func() int { return searchIndex(x, queries) },
		}
	}
}

func searchIndex(x *overlap.Index[int], queries []cidr.Range) (sum int) {
	for _, q := range queries {
		for e := range x.Search(q) {
			sum += e.Value
		}
	}
	return sum
}

func prepareTree(d dataSet) func() store {
	entries, absent := convert(d.entries, entryOf), convert(convert(d.absent, cidr.RangeOfPrefix), entryOf)
	queries := convert(d.queries, cidr.RangeOfPrefix)
	return func() store {
		t := treeOf(entries)
		return store{
			overlaps: func(n int) (hits int) {
				for _, q := range d.queries[:n] {
					if t.OverlapsPrefix(q) {
						hits++
					}
				}
				return hits
			},
			search: func() int { return searchTree(t, queries) },
			churn: func() (sum int) {
				for _, e := range absent {
					check(t.Insert(e.Range, e.Value))
				}
				sum = t.Len()
				for _, e := range absent {
					t.DeleteFunc(e.Range, nil)
				}
				return sum + t.Len()
			},
		}
	}
}

func treeOf(entries []overlap.Entry[int]) *overlap.Tree[int] {
	t := new(overlap.Tree[int])
	for _, e := range entries {
		check(t.Insert(e.Range, e.Value))
	}
	return t
}

func searchTree(t *overlap.Tree[int], queries []cidr.Range) (sum int) {
	for _, q := range queries {
		for e := range t.Search(q) {
			sum += e.Value
		}
	}
	return sum
}
