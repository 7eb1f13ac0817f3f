package assign_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

var podPool = ipam.Pool{Name: "pods", Ranges: ranges("10.0.0.0/8")}

// eachSize runs a benchmark on a Tracker in which every object holds one /24.
func eachSize(b *testing.B, run func(b *testing.B, f *fixture, objects []assign.Object)) {
	for _, n := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			f, objects := newFixture(b, 0, podPool), nodesWithBlocks(n)
			f.sync(objects...)
			b.ReportAllocs()
			run(b, f, objects)
		})
	}
}

// BenchmarkMove proposes a new block for an object, and observes the write.
func BenchmarkMove(b *testing.B) {
	eachSize(b, func(b *testing.B, f *fixture, objects []assign.Object) {
		for i := 0; b.Loop(); i++ {
			o := &objects[i%len(objects)]
			granted, err := f.Propose(*o, anyBlock)
			if err != nil {
				b.Fatal(err)
			}
			o.Version, o.Blocks[0] = o.Version+1, granted[0].CIDRs.Primary()
			_ = f.Observe(*o)
		}
	})
}

// BenchmarkObserveSameBlocks is the most common event: a status update.
func BenchmarkObserveSameBlocks(b *testing.B) {
	eachSize(b, func(b *testing.B, f *fixture, objects []assign.Object) {
		for i := 0; b.Loop(); i++ {
			o := &objects[i%len(objects)]
			o.Version++
			_ = f.Observe(*o)
		}
	})
}

func BenchmarkForgetAndObserve(b *testing.B) {
	eachSize(b, func(b *testing.B, f *fixture, objects []assign.Object) {
		for i := 0; b.Loop(); i++ {
			o := &objects[i%len(objects)]
			f.Forget(o.Owner)
			o.Version++
			_ = f.Observe(*o)
		}
	})
}

func BenchmarkHolders(b *testing.B) {
	eachSize(b, func(b *testing.B, f *fixture, objects []assign.Object) {
		for i := 0; b.Loop(); i++ {
			f.Holders(cidr.RangeOfPrefix(objects[i%len(objects)].Blocks[0]))
		}
	})
}

func BenchmarkSync(b *testing.B) {
	eachSize(b, func(b *testing.B, f *fixture, objects []assign.Object) {
		for b.Loop() {
			_, err := f.Sync(listing(objects...))
			require.NoError(b, err)
		}
	})
}

// eachNewTracker is like eachSize, but times load on a new Tracker, per object.
func eachNewTracker(b *testing.B, load func(f *fixture, objects []assign.Object)) {
	eachSize(b, func(b *testing.B, _ *fixture, objects []assign.Object) {
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(objects), func(i, j int) { // a list is in no order of address
			objects[i].Blocks[0], objects[j].Blocks[0] = objects[j].Blocks[0], objects[i].Blocks[0]
		})
		for b.Loop() {
			load(newFixture(b, 0, podPool), objects)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(objects)), "ns/object")
	})
}

func BenchmarkFill(b *testing.B) {
	eachNewTracker(b, func(f *fixture, objects []assign.Object) {
		for _, o := range objects {
			must(f.Propose(assign.Object{Owner: o.Owner}, anyBlock))
		}
	})
}

func BenchmarkFirstSync(b *testing.B) {
	eachNewTracker(b, func(f *fixture, objects []assign.Object) { f.sync(objects...) })
}
