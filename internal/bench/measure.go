package main

import (
	"iter"
	"runtime"
	"slices"
	"time"
)

// ours names the contender that the others are compared with.
const ours = "cidrplan"

// A suite yields its rows in the order in which they are measured.
type suite = iter.Seq[row]

// A row is one piece of work, done by several contenders.
type row struct {
	table string // the title of its table, with the unit
	name  string
	// contenders builds what the work needs. It is not called for a row that
	// is filtered out. Every other column is compared with the first.
	contenders func() []contender
}

// A contender is one way to do a row's work.
type contender struct {
	name string // its column
	// variant tells apart contenders of one name, such as a peer's types.
	// Only the best of them is printed.
	variant string
	// sample does the work once and returns its cost: lower is better.
	sample func() float64
}

// A score is the median cost of the best variant of one name.
type score struct {
	name, variant string
	cost          float64
}

type result struct {
	table, name string
	scores      []score
}

// measure samples the contenders in turn, so that a burst of noise affects all
// of them equally.
func measure(r row, rounds int) result {
	contenders := r.contenders()
	runtime.GC() // the setup's garbage is not charged to a contender
	samples := make([][]float64, len(contenders))
	for range rounds {
		for i, c := range contenders {
			samples[i] = append(samples[i], c.sample())
		}
	}
	var scores []score
	for i, c := range contenders {
		s := score{c.name, c.variant, median(samples[i])}
		switch at := column(scores, c.name); {
		case at < 0:
			scores = append(scores, s)
		case s.cost < scores[at].cost:
			scores[at] = s
		}
	}
	return result{r.table, r.name, scores}
}

// column returns the position of the score of that name, or -1.
func column(scores []score, name string) int {
	return slices.IndexFunc(scores, func(s score) bool { return s.name == name })
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return (samples[(len(samples)-1)/2] + samples[len(samples)/2]) / 2
}

// nsPerOp times one call of work, which does ops operations.
func nsPerOp(ops int, work func()) float64 {
	start := time.Now()
	work()
	return float64(time.Since(start)) / float64(ops)
}

// warmNsPerOp is nsPerOp for work that can be repeated. An untimed call refills
// the caches that the previous contender emptied, and short work is repeated
// until the clock's own cost is lost in it.
func warmNsPerOp(ops int, work func()) float64 {
	const atLeast = 3 * time.Millisecond
	repeats := 1 + int(float64(atLeast)/max(nsPerOp(1, work), 100))
	return nsPerOp(ops*repeats, func() {
		for range repeats {
			work()
		}
	})
}

// bytesPer returns the heap that build's result keeps alive, divided by n.
func bytesPer[T any](n int, build func() T) float64 {
	before := liveHeap()
	built := build()
	after := liveHeap()
	runtime.KeepAlive(built)
	runtime.KeepAlive(build) // what it captured was counted before
	return (after - before) / float64(n)
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go in the second cycle
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
