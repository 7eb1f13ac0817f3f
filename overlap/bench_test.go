package overlap_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"example.com/cidrplan/cidr"
)

// These benchmarks show how the time per entry grows with ten times the entries.
// internal/bench compares it with other libraries.

// layouts rearrange node blocks in the ways that are hard for an interval tree
// or for a bitmap.
var layouts = []struct {
	name    string
	arrange func(blocks []cidr.Range) []cidr.Range
}{
	{"blocks", func(blocks []cidr.Range) []cidr.Range { return blocks }},
	{"covered", func(blocks []cidr.Range) []cidr.Range { return append(blocks, cidr.MustParseRange("0.0.0.0/0")) }},
	{"ranges", rewrite(1, func(block, _ cidr.Range) cidr.Range { return cidr.RangeFrom(block.From().Next(), block.To()) })},
	{"nested", rewrite(3, func(block, last cidr.Range) cidr.Range { return cidr.RangeFrom(block.From(), last.To()) })},
	{"equal", rewrite(1, func(_, last cidr.Range) cidr.Range { return last })},
}

// rewrite returns a function that changes one in every so many blocks.
func rewrite(every int, change func(block, last cidr.Range) cidr.Range) func([]cidr.Range) []cidr.Range {
	return func(blocks []cidr.Range) []cidr.Range {
		last := blocks[len(blocks)-1]
		for i := 0; i < len(blocks); i += every {
			blocks[i] = change(blocks[i], last)
		}
		return blocks
	}
}

// bySize times a job that does something once for each entry. setUp returns the job.
func bySize(b *testing.B, setUp func(entries []entry) (job func())) {
	for _, layout := range layouts {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/n=%d", layout.name, n), func(b *testing.B) {
				ranges := layout.arrange(blocks(b, "16.0.0.0/4", 24, n))
				shuffle(ranges)
				job := setUp(entriesOf(ranges...))
				for b.Loop() {
					job()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(n), "ns/entry")
			})
		}
	}
}

// onBothBySize is bySize for a job that reads an Index or a Tree.
func onBothBySize(b *testing.B, job func(q querier, entries []entry)) {
	b.Run("Index", func(b *testing.B) {
		bySize(b, func(entries []entry) func() {
			index := indexOf(b, entries)
			return func() { job(index, entries) }
		})
	})
	b.Run("Tree", func(b *testing.B) {
		bySize(b, func(entries []entry) func() {
			tree := treeOf(b, entries)
			return func() { job(tree, entries) }
		})
	})
}

func benchmarkQuery(b *testing.B, query func(querier, cidr.Range)) {
	onBothBySize(b, func(q querier, entries []entry) {
		for _, e := range entries {
			query(q, e.Range)
		}
	})
}

func BenchmarkNewIndex(b *testing.B) {
	bySize(b, func(entries []entry) func() { return func() { indexOf(b, entries) } })
}

func BenchmarkInsertAndDeleteFunc(b *testing.B) {
	bySize(b, func(entries []entry) func() {
		return func() {
			tree := treeOf(b, entries)
			for _, e := range slices.Backward(entries) {
				tree.DeleteFunc(e.Range, nil)
			}
		}
	})
}

func BenchmarkContains(b *testing.B) {
	benchmarkQuery(b, func(q querier, r cidr.Range) { q.Contains(r.To()) })
}

func BenchmarkOverlaps(b *testing.B) {
	benchmarkQuery(b, func(q querier, r cidr.Range) { q.Overlaps(r) })
}

func BenchmarkOverlapsPrefix(b *testing.B) {
	benchmarkQuery(b, func(q querier, r cidr.Range) { q.OverlapsPrefix(netip.PrefixFrom(r.From(), 24)) })
}

// BenchmarkSearch takes up to three results, since some layouts have n for each query.
func BenchmarkSearch(b *testing.B) {
	var left int
	countDown := func(entry) bool { left--; return left > 0 }
	benchmarkQuery(b, func(q querier, r cidr.Range) {
		left = 3
		q.Search(r)(countDown)
	})
}

func BenchmarkAll(b *testing.B) {
	onBothBySize(b, func(q querier, _ []entry) { q.All()(func(entry) bool { return true }) })
}

// BenchmarkConflicts takes up to n pairs, since some layouts have about n².
func BenchmarkConflicts(b *testing.B) {
	onBothBySize(b, func(q querier, _ []entry) {
		left := q.Len()
		q.Conflicts()(func(conflict) bool { left--; return left > 0 })
	})
}
