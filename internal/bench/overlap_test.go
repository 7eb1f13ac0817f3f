package main

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/overlap"
)

func TestOverlapContendersAgree(t *testing.T) {
	const entries, queries = 1000, 2000
	structures := slices.Concat(bartStructures, []structure{indexStructure, treeStructure, cidrangerStructure, ipSetStructure})
	for _, shape := range shapes {
		d := newDataSet(shape, entries, queries)
		split := convert(d.prefixes, cidr.RangeOfPrefix)
		for _, s := range structures {
			t.Run(shape.name+"/"+s.name+s.variant, func(t *testing.T) {
				held := split
				if s.name == ours {
					held = d.entries
				}
				hits, lengths := bruteForce(convert(held, entryOf), d.queries)
				assert.Equal(t, queries/2, hits[queries])
				store := s.prepare(d)()
				if store.churn != nil {
					assert.Equal(t, 2*len(held)+len(d.absent), store.churn())
				}
				for n := 0; n <= queries; n += queries / 8 {
					assert.Equal(t, hits[n], store.overlaps(n))
				}
				if store.search != nil {
					assert.Equal(t, lengths, store.search())
				}
			})
		}
	}
}

// bruteForce returns the hits among the first n queries, for each n, and the sum
// of the lengths of all the entries that each query overlaps.
func bruteForce(entries []overlap.Entry[int], queries []netip.Prefix) (hits []int, lengths int) {
	hits = []int{0}
	for i, q := range convert(queries, cidr.RangeOfPrefix) {
		hits = append(hits, hits[i])
		for _, e := range entries {
			if e.Range.Overlaps(q) {
				hits[i+1] = hits[i] + 1
				lengths += e.Value
			}
		}
	}
	return hits, lengths
}

func TestQueriesAreDistinctEvenOnASmallPlan(t *testing.T) {
	for _, shape := range shapes {
		seen := map[netip.Prefix]bool{}
		for _, q := range newDataSet(shape, 1000, queryCount).queries {
			seen[q] = true
		}
		assert.Len(t, seen, queryCount, shape.name)
	}
}

func TestMixedSetsHaveOnePercentOfOddEntries(t *testing.T) {
	const entries = 20_000
	for _, shape := range shapes {
		if !shape.mixed {
			continue
		}
		byLength := map[int]int{}
		for _, e := range convert(newDataSet(shape, entries, 0).entries, entryOf) {
			byLength[e.Value]++
		}
		assert.Equal(t, entries/200, byLength[-1], "%s: ranges that are not prefixes", shape.name)
		assert.InDelta(t, entries*99/100, max(byLength[24], byLength[64]), entries/500, "%s: node blocks", shape.name)
	}
}
