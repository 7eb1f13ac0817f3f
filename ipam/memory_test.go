package ipam_test

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

func names(count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = "node-" + strconv.Itoa(i)
	}
	return all
}

func TestSteadyUseAllocatesNothing(t *testing.T) {
	owners := names(200)
	for name, c := range map[string]struct {
		pool    ipam.Pool
		req     ipam.Request
		indexed bool
	}{
		"indexed holders": {pool: ipam.Pool{Ranges: ranges("10.0.0.0/14")}, indexed: true},
		"full ranges":     {pool: ipam.Pool{Ranges: ranges("10.0.0.0/18 10.1.0.0/18 10.2.0.0/16"), Exclude: ranges("10.0.7.0"), Order: ipam.Lowest}},
		"IPv4":            {pool: ipam.Pool{Ranges: ranges("10.0.0.0/14")}},
		"dual-stack":      {pool: ipam.Pool{Ranges: ranges("fd00::/8 10.0.0.0/16")}},
		"addresses":       {pool: ipam.Pool{Ranges: ranges("10.0.0.0/23"), IPv4Bits: 32, SkipEnds: true, SkipZeroAnd255: true, Order: ipam.Highest}},
		"best fit":        {pool: ipam.Pool{Ranges: ranges("10.0.0.0/18 10.1.0.0-10.1.200.255"), Order: ipam.BestFit}},
		"restricted request": {
			pool: ipam.Pool{Ranges: ranges("fd00::/8 10.0.0.0/8")},
			req:  ipam.Request{Pools: []string{"none", "p"}, Families: []cidr.Family{cidr.IPv4}, IPv4Bits: 26, Within: ranges("10.9.0.0/16")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.pool.Name = "p"
			f := start(t, pools(c.pool))
			if c.indexed {
				f.Holders(c.pool.Ranges[0])
			}
			served := 0
			turnover := func() {
				for range 25 {
					for _, owner := range owners {
						c.req.Owner = owner
						f.Release(owner)
						_, err := f.Allocate(c.req)
						if _, held := f.Lookup(owner); held && err == nil {
							served++
						}
					}
				}
			}
			turnover()
			// The result is rounded down, so each run is 5,000 of each call.
			assert.Zero(t, testing.AllocsPerRun(5, turnover))
			assert.Equal(t, 7*25*len(owners), served)
		})
	}
}

// retained returns the bytes of heap that build's result keeps alive.
func retained[T any](build func() T) int {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := live()
	built := build()
	defer runtime.KeepAlive(built)
	defer runtime.KeepAlive(build)
	return live() - before
}

func TestEmptyPoolOfAnySizeIsSmall(t *testing.T) {
	cfg := pools(ipam.Pool{Name: "p", Ranges: ranges("::/0 0.0.0.0/0"), IPv4Bits: 32, IPv6Bits: 128})
	size := retained(func() (many [100]fixture) {
		for i := range many {
			many[i] = start(t, cfg)
		}
		return many
	})
	assert.InDelta(t, 4<<10, size/100, 4<<10)
}

// These shapes make the bitmap's leaves turn into inner nodes and back.
func TestMixedAndSharedBlocksLeaveNothingBehind(t *testing.T) {
	for _, blocks := range [][2]string{{"10.0.0.0/24", "10.0.1.0/26"}, {"10.0.0.0/24", "10.0.0.0/24"}, {"10.0.1.1/32", "10.0.0.0/9"}} {
		f, first, second := start(t, pools(lowest("p", "10.0.0.0/8"))), cidrs(blocks[0]), cidrs(blocks[1])
		assert.Zero(t, testing.AllocsPerRun(1, func() {
			for range 100 {
				_, _ = f.Occupy("a", first)
				_, _ = f.Occupy("b", second)
				f.Release("a")
				f.Release("b")
			}
		}), blocks)
		f.free("65536/65536")
	}
}

func TestBytesPerHolder(t *testing.T) {
	owners := names(1<<15 + 1) // the owner index has just grown, and is at its emptiest
	for _, text := range []string{"10.0.0.0/8", "2001:db8::/32"} {
		size := retained(func() fixture {
			f := start(t, pools(lowest("p", text)))
			for _, owner := range owners {
				_, err := f.Allocate(ipam.Request{Owner: owner})
				require.NoError(t, err)
			}
			return f
		})
		assert.InDelta(t, 64, size/len(owners), 64, text)
	}
}
