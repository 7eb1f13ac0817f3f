package overlap_test

import (
	"fmt"
	"testing"

	"example.com/cidrplan/cidr"
)

// These show how cost grows with size. internal/bench compares it with the peers.

// bySize runs bench on both structures, filled with disjoint blocks, and again
// with one range that covers them all.
func bySize(b *testing.B, bench func(b *testing.B, q querier, blocks []cidr.Range)) {
	for _, n := range []int{1_000, 1_000_000} {
		ranges := blocks(b, "16.0.0.0/4", 24, n)
		shuffle(ranges)
		for _, cover := range []string{"", "0.0.0.0/0"} {
			entries := append(entriesOf(ranges...), parseEntries(b, cover)...)
			name := fmt.Sprintf("n=%d/covered=%t", n, cover != "")
			b.Run(name+"/Index", func(b *testing.B) { bench(b, indexOf(b, entries), ranges) })
			b.Run(name+"/Tree", func(b *testing.B) { bench(b, treeOf(b, entries), ranges) })
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	bySize(b, func(b *testing.B, q querier, blocks []cidr.Range) {
		results := 0
		count := func(entry) bool { results++; return true }
		for i := 0; b.Loop(); i++ {
			q.Search(blocks[i%len(blocks)])(count)
		}
		b.ReportMetric(float64(results)/float64(b.N), "results/op")
	})
}

func BenchmarkConflicts(b *testing.B) {
	bySize(b, func(b *testing.B, q querier, _ []cidr.Range) {
		pairs := 0
		for b.Loop() {
			for range q.Conflicts() {
				pairs++
			}
		}
		b.ReportMetric(float64(pairs)/float64(b.N), "pairs/op")
	})
}
