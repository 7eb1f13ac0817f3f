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
	// mixed makes 1% of the entries odd: half are prefixes of other lengths,
	// and half are ranges that are not prefixes.
	mixed bool
}

var (
	randomIPv4 = shape{name: "random IPv4", source: scattered("0.0.0.0/0", 20, 28)}
	randomIPv6 = shape{name: "random IPv6", source: scattered("2000::/3", 32, 64)}
	blocksIPv4 = shape{name: "38% dense IPv4", source: ipv4Blocks(0.38)}
	blocksIPv6 = shape{name: "38% dense IPv6", source: ipv6Blocks(0.38)}
)

var shapes = []shape{
	{name: "10% dense IPv4", source: ipv4Blocks(0.10)},
	{name: "10% dense IPv6", source: ipv6Blocks(0.10)},
	blocksIPv4,
	blocksIPv6,
	{name: "87% dense IPv4", source: ipv4Blocks(0.875)},
	{name: "87% dense IPv6", source: ipv6Blocks(0.875)},
	{name: "mixed IPv4", source: blocksIPv4.source, mixed: true},
	{name: "mixed IPv6", source: blocksIPv6.source, mixed: true},
	randomIPv4,
	randomIPv6,
	// These need all 128 bits, which doubles the size of a range.
	{name: "long IPv6", source: scattered("2001:db8::/64", 96, 128)},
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

func ipv4Blocks(full float64) func(*rand.Rand, int) func() netip.Prefix {
	return nodeBlocks(full, 24, "64.0.0.0/2")
}

func ipv6Blocks(full float64) func(*rand.Rand, int) func() netip.Prefix {
	return nodeBlocks(full, 64, "2001:db8::/40", "fd00:10:200::/40")
}

// nodeBlocks draws from the first blocks of the pools: so many that n entries
// fill the given fraction, as in a cluster where nodes have come and gone.
func nodeBlocks(full float64, bits int, pools ...string) func(*rand.Rand, int) func() netip.Prefix {
	within := convert(pools, netip.MustParsePrefix)
	return func(rng *rand.Rand, n int) func() netip.Prefix {
		perPool := uint64(float64(n) / full / float64(len(pools)))
		return func() netip.Prefix {
			return must(cidr.Subnet(within[rng.IntN(len(within))], bits, rng.Uint64N(perPool)))
		}
	}
}

// withOtherSizes makes one draw in 200 up to 256 times larger or 16 times smaller.
func withOtherSizes(rng *rand.Rand, draw func() netip.Prefix) func() netip.Prefix {
	changes := []int{-8, -6, -4, -3, -2, -1, 1, 2, 3, 4}
	return func() netip.Prefix {
		p := draw()
		if rng.IntN(200) > 0 {
			return p
		}
		return netip.PrefixFrom(randomAddr(rng, p), p.Bits()+changes[rng.IntN(len(changes))]).Masked()
	}
}

// rangeNear returns a range that is not a prefix, within the eight blocks around
// block. It is made of sixteenths of a block, so a trie needs few prefixes for it.
func rangeNear(rng *rand.Rand, block netip.Prefix) cidr.Range {
	around := netip.PrefixFrom(block.Addr(), block.Bits()-3).Masked()
	part := func() cidr.Range {
		return cidr.RangeOfPrefix(netip.PrefixFrom(randomAddr(rng, around), block.Bits()+4))
	}
	for {
		if r := cidr.RangeFrom(part().From(), part().To()); len(r.Prefixes()) > 1 {
			return r
		}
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
	entries []cidr.Range // in random order
	// prefixes is entries as the peers need them: distinct, and with each range
	// that is not a prefix split into prefixes.
	prefixes []netip.Prefix
	queries  []netip.Prefix // distinct and shuffled; half overlap an entry
	absent   []netip.Prefix // drawn as the entries were, but not among the prefixes
}

func newDataSet(s shape, n, queries int) dataSet {
	rng := rand.New(rand.NewPCG(1, uint64(n)))
	block := s.source(rng, n)
	draw := block
	if s.mixed {
		draw = withOtherSizes(rng, block)
	}
	var d dataSet
	seen := make(prefixSet, n)
	for len(d.entries) < n {
		if s.mixed && len(d.entries)%200 == 0 {
			r := rangeNear(rng, block())
			d.entries, d.prefixes = append(d.entries, r), append(d.prefixes, slices.DeleteFunc(r.Prefixes(), seen.repeats)...)
		} else if p := draw(); !seen.repeats(p) {
			d.entries, d.prefixes = append(d.entries, cidr.RangeOfPrefix(p)), append(d.prefixes, p)
		}
	}
	for len(d.absent) < min(n/8, queries) {
		if p := draw(); !seen.repeats(p) {
			d.absent = append(d.absent, p)
		}
	}
	d.queries = drawQueries(rng, draw, d.prefixes, queries)
	return d
}

type prefixSet map[netip.Prefix]bool

// repeats adds p to the set, and reports whether it was there already.
func (s prefixSet) repeats(p netip.Prefix) bool {
	seen := s[p]
	s[p] = true
	return seen
}

func drawQueries(rng *rand.Rand, draw func() netip.Prefix, entries []netip.Prefix, n int) (queries []netip.Prefix) {
	var held bart.Lite
	for _, p := range entries {
		held.Insert(p)
	}
	asked := prefixSet{}
	for len(queries) < n {
		hit := len(queries)%2 == 0
		q := draw()
		addr := randomAddr(rng, q)
		if hit {
			addr = randomAddr(rng, entries[rng.IntN(len(entries))])
		}
		// A small plan has too few queries of its entries' lengths.
		q = netip.PrefixFrom(addr, q.Bits()).Masked()
		for asked[q] && !q.IsSingleIP() {
			q = netip.PrefixFrom(addr, q.Bits()+1).Masked()
		}
		if held.OverlapsPrefix(q) == hit && !asked.repeats(q) {
			queries = append(queries, q)
		}
	}
	rng.Shuffle(n, func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
	return queries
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
