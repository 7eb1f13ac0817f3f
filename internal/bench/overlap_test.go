package main

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOverlapContendersAgree(t *testing.T) {
	const entries, queries = 1000, 2000
	structures := slices.Concat(bartStructures, []structure{indexStructure, treeStructure, cidrangerStructure, ipSetStructure})
	for _, shape := range shapes {
		d := newDataSet(shape, entries, queries)
		hits, lengths := bruteForce(d)
		assert.Equal(t, queries/2, hits[queries], shape.name)
		for _, s := range structures {
			t.Run(shape.name+"/"+s.name+s.variant, func(t *testing.T) {
				store := s.prepare(d)()
				if store.churn != nil {
					assert.Equal(t, 2*entries+len(d.absent), store.churn())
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
func bruteForce(d dataSet) (hits []int, lengths int) {
	hits = []int{0}
	for i, q := range d.queries {
		hits = append(hits, hits[i])
		for _, e := range d.entries {
			if e.Overlaps(q) {
				hits[i+1] = hits[i] + 1
				lengths += e.Bits()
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
