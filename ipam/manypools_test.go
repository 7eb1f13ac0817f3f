package ipam_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A blockList is consecutive /24s.
type blockList []cidr.DualStack

func (l blockList) span(first, last int) cidr.Range {
	return cidr.RangeFrom(l[first].Ranges()[0].From(), l[last].Ranges()[0].To())
}

// A poolBlock is a block that a pool may grant, by its index in a blockList.
type poolBlock struct {
	pool  string
	block int
}

// randomPools returns pools with 200 short ranges in all, which start among the
// first few blocks, and their blocks in the order in which they are tried.
func (l blockList) randomPools(random *rand.Rand, starts, rangesPerPool int) (cfg ipam.Config, order []poolBlock) {
	for i := range 200 / rangesPerPool {
		p := ipam.Pool{Name: strconv.Itoa(i), Order: []ipam.Order{ipam.Lowest, ipam.Highest}[random.IntN(2)]}
		from := len(order)
		for range rangesPerPool {
			first, size := random.IntN(starts), 1+random.IntN(3)
			p.Ranges = append(p.Ranges, l.span(first, first+size-1))
			for b := range size {
				order = append(order, poolBlock{p.Name, first + b})
			}
		}
		if p.Order == ipam.Highest {
			slices.Reverse(order[from:])
		}
		cfg.Pools = append(cfg.Pools, p)
	}
	return cfg, order
}

// This test keeps many small pools nearly full, so that searches skip ranges
// that are marked full and releases clear the marks. The pools range from mostly
// disjoint to mostly identical. Its model is the holder of each block.
func TestManyNearlyFullPools(t *testing.T) {
	blocks := make(blockList, 256)
	for i := range blocks {
		blocks[i] = cidrs(fmt.Sprintf("10.0.%d.0/24", i))
	}
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		starts := rapid.SampledFrom([]int{2, 10, 60, len(blocks) - 8}).Draw(t, "distinct starts")
		cfg, order := blocks.randomPools(random, starts, rapid.SampledFrom([]int{1, 2, 100}).Draw(t, "ranges per pool"))
		a, err := ipam.New(cfg)
		require.NoError(t, err)

		holders := make([]string, len(blocks))
		for step := range 500 {
			if step > 200 && random.IntN(2) == 0 {
				b := order[random.IntN(len(order))].block
				a.Release(holders[b])
				holders[b] = ""
				continue
			}
			req, first, last := ipam.Request{Owner: strconv.Itoa(step)}, 0, len(blocks)-1
			if random.IntN(4) == 0 {
				first = random.IntN(starts)
				last = first + random.IntN(8)
				req.Within = []cidr.Range{blocks.span(first, last)}
			}
			var want ipam.Allocation
			if i := slices.IndexFunc(order, func(c poolBlock) bool {
				return holders[c.block] == "" && first <= c.block && c.block <= last
			}); i >= 0 {
				want = ipam.Allocation{Owner: req.Owner, CIDRs: blocks[order[i].block], Pool: order[i].pool, Status: ipam.Active}
				holders[order[i].block] = req.Owner
			}
			if got, _ := a.Allocate(req); got != want { // require.Equal would take most of the time
				require.Equal(t, want, got)
			}
		}
	})
}

func TestOnePoolsSkipOptionDoesNotHideAnothersAddress(t *testing.T) {
	var cfg ipam.Config
	for i := range 32 {
		cfg.Pools = append(cfg.Pools, ipam.Pool{Name: strconv.Itoa(i), Ranges: ranges("10.0.0.0/31"), IPv4Bits: 32, SkipZeroAnd255: i < 16})
	}
	start(t, cfg, allocation("a", "10.0.0.1/32")).grants("b", "10.0.0.0/32")
}
