package ipam_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// These benchmarks time the allocator alone. The module in internal/bench
// compares it with Kubernetes' allocator.

// A fullPool is a pool of /24s, and an owner for each block in random order.
type fullPool struct {
	cfg  ipam.Config
	held []ipam.Allocation
}

// atEachSize runs a benchmark on full pools of 256, 8,192 and 65,536 blocks.
func atEachSize(b *testing.B, run func(b *testing.B, p fullPool)) {
	for _, log := range []int{8, 13, 16} {
		b.Run(fmt.Sprintf("blocks=%d", 1<<log), func(b *testing.B) {
			space := netip.PrefixFrom(netip.MustParseAddr("10.0.0.0"), 24-log)
			p := fullPool{cfg: pools(ipam.Pool{Name: "pods", Ranges: []cidr.Range{cidr.RangeOfPrefix(space)}})}
			for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(1 << log) {
				p.held = append(p.held, allocation(fmt.Sprintf("%036d", i), fmt.Sprintf("10.%d.%d.0/24", at/256, at%256)))
			}
			b.ReportAllocs()
			run(b, p)
		})
	}
}

func (p fullPool) start(b *testing.B, held []ipam.Allocation) *ipam.Allocator {
	a, err := ipam.New(p.cfg, held...)
	require.NoError(b, err)
	return a
}

func (p fullPool) reportPerOwner(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(len(p.held)), "ns/owner")
}

func BenchmarkFill(b *testing.B) {
	atEachSize(b, func(b *testing.B, p fullPool) {
		for b.Loop() {
			a := p.start(b, nil)
			for i := range p.held {
				if _, err := a.Allocate(ipam.Request{Owner: p.held[i].Owner}); err != nil {
					b.Fatal(err)
				}
			}
		}
		p.reportPerOwner(b)
	})
}

func BenchmarkRestart(b *testing.B) {
	atEachSize(b, func(b *testing.B, p fullPool) {
		for b.Loop() {
			p.start(b, p.held)
		}
		p.reportPerOwner(b)
	})
}

// One block in 256 is free.
func BenchmarkReleaseAndAllocate(b *testing.B) {
	atEachSize(b, func(b *testing.B, p fullPool) {
		held := p.held[len(p.held)/256:]
		a, random := p.start(b, held), rand.New(rand.NewPCG(3, 4))
		for b.Loop() {
			owner := held[random.IntN(len(held))].Owner
			a.Release(owner)
			if _, err := a.Allocate(ipam.Request{Owner: owner}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkHolders(b *testing.B) {
	atEachSize(b, func(b *testing.B, p fullPool) {
		a := p.start(b, p.held)
		for i := 0; b.Loop(); i++ {
			if len(a.Holders(cidr.RangeOfPrefix(p.held[i%len(p.held)].CIDRs.Primary()))) != 1 {
				b.Fatal("the block has no holder")
			}
		}
	})
}

// Half of the blocks are free, at random.
func BenchmarkUsage(b *testing.B) {
	atEachSize(b, func(b *testing.B, p fullPool) {
		a := p.start(b, p.held[:len(p.held)/2])
		for b.Loop() {
			a.Usage()
		}
	})
}
