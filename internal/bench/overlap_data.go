package main

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/gaissmai/bart"

	"example.com/cidrplan/cidr"
)

// queryCount is the number of distinct queries in a data set: too many for a
// branch predictor to learn.
const queryCount = 1 << 16

// A shape is a kind of address plan.
type shape struct {
	name string
	// source returns a function that draws prefixes for a plan of n entries.
	source func(rng *rand.Rand, n int) func() netip.Prefix
}

var denseIPv4 = shape{"dense IPv4", nodeBlocks(24, "32.0.0.0/3")}

var shapes = []shape{
	{"random IPv4", scattered("0.0.0.0/0", 20, 28)},
	{"random IPv6", scattered("2000::/3", 32, 64)},
	denseIPv4,
	{"dense IPv6", nodeBlocks(64, "2001:db8::/40", "fd00:10:200::/40")},
	// The only one that needs all 128 bits, which doubles the size of a range.
	{"long IPv6", scattered("2001:db8::/64", 96, 128)},
}

// scattered draws prefixes from anywhere in space, of each length equally often.
func scattered(space string, minBits, maxBits int) func(*rand.Rand, int) func() netip.Prefix {
	within := netip.MustParsePrefix(space)
	return func(rng *rand.Rand, _ int) func() netip.Prefix {
		return func() netip.Prefix {
			return netip.PrefixFrom(randomAddr(rng, within), minBits+rng.IntN(maxBits-minBits+1)).Masked()
		}
	}
}

// nodeBlocks draws from the first blocks of the pools: so few that n entries
// take seven in eight, as in a cluster where nodes have come and gone.
func nodeBlocks(bits int, pools ...string) func(*rand.Rand, int) func() netip.Prefix {
	return func(rng *rand.Rand, n int) func() netip.Prefix {
		var blocks []netip.Prefix
		for _, pool := range pools {
			within := netip.MustParsePrefix(pool)
			for i := range uint64(n * 8 / 7 / len(pools)) {
				blocks = append(blocks, must(cidr.Subnet(within, bits, i)))
			}
		}
		return func() netip.Prefix { return blocks[rng.IntN(len(blocks))] }
	}
}

func randomAddr(rng *rand.Rand, within netip.Prefix) netip.Addr {
	noise := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, rng.Uint64()), rng.Uint64())
	bytes := within.Addr().AsSlice()
	for i := range bytes {
		bytes[i] |= noise[i] & (0xff >> max(within.Bits()-8*i, 0))
	}
	addr, _ := netip.AddrFromSlice(bytes)
	return addr
}

// A dataSet is the same for every contender and on every run.
type dataSet struct {
	entries []netip.Prefix // distinct, since a trie holds a prefix once; in random order
	queries []netip.Prefix // distinct and shuffled; half overlap an entry
	absent  []netip.Prefix // drawn as the entries were, but not among them
}

func newDataSet(s shape, n, queries int) dataSet {
	rng := rand.New(rand.NewPCG(1, uint64(n)))
	draw := s.source(rng, n)
	drawn := distinct(n+min(n/8, queries), draw)
	d := dataSet{entries: drawn[:n], absent: drawn[n:]}

	var held bart.Lite
	for _, p := range d.entries {
		held.Insert(p)
	}
	asked := map[netip.Prefix]bool{}
	for len(d.queries) < queries {
		hit := len(d.queries)%2 == 0
		q := draw()
		addr := randomAddr(rng, q)
		if hit {
			addr = randomAddr(rng, d.entries[rng.IntN(n)])
		}
		// A small plan has too few queries of its entries' lengths.
		q = netip.PrefixFrom(addr, q.Bits()).Masked()
		for asked[q] && !q.IsSingleIP() {
			q = netip.PrefixFrom(addr, q.Bits()+1).Masked()
		}
		if !asked[q] && held.OverlapsPrefix(q) == hit {
			asked[q] = true
			d.queries = append(d.queries, q)
		}
	}
	rng.Shuffle(queries, func(i, j int) { d.queries[i], d.queries[j] = d.queries[j], d.queries[i] })
	return d
}

func distinct(n int, draw func() netip.Prefix) []netip.Prefix {
	seen := make(map[netip.Prefix]bool, n)
	var all []netip.Prefix
	for len(all) < n {
		if p := draw(); !seen[p] {
			seen[p] = true
			all = append(all, p)
		}
	}
	return slices.Clip(all)
}

// must unwraps the result of a call whose input is fixed and valid.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
