package overlap_test

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
)

// These tests cover the bitmaps that both structures keep for dense blocks of one size.

const pageSlots = 4096

// A pool draws blocks of one size from a run of slots, and other ranges among them.
type pool struct {
	family ipnum.Family
	base   ipnum.Uint128
	order  uint
	slots  int
	rng    *rand.Rand
}

// pools generates pools that often cross a page boundary or an end of the space.
func pools() *rapid.Generator[pool] {
	return rapid.Custom(func(t *rapid.T) pool {
		p := pool{rng: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		p.base, p.family = ipnum.FromAddr(iptest.Addr(iptest.Family().Draw(t, "family")).Draw(t, "base"))
		orders := []uint{0, 1, 8, 8, 19, 20, 22}
		if p.family == ipnum.V6 {
			orders = []uint{0, 6, 16, 32, 52, 56, 63, 64, 64, 72, 115, 116, 118}
		}
		p.order = orders[p.rng.IntN(len(orders))]
		p.slots = []int{200, 1000, 2 * pageSlots}[p.rng.IntN(3)]
		p.base = []ipnum.Uint128{{}, p.base.Floor(p.order + 12)}[p.rng.IntN(2)]
		p.base = p.base.Sub(ipnum.From64(uint64(p.rng.IntN(3) * p.slots / 2)).Lsh(p.order))
		return p
	})
}

// start returns the first address of a slot, which may be negative.
func (p pool) start(slot int) ipnum.Uint128 {
	signExtended := ipnum.Uint128{Hi: uint64(int64(slot) >> 63), Lo: uint64(int64(slot))}
	return p.base.Add(signExtended.Lsh(p.order))
}

// slot favors the edges of the pool, and its middle, where a page may end.
func (p pool) slot() int {
	if p.rng.IntN(10) == 0 {
		return (p.rng.IntN(3)*p.slots/2 + p.rng.IntN(4) - 2 + p.slots) % p.slots
	}
	return p.rng.IntN(p.slots)
}

func (p pool) block() cidr.Range {
	from := p.start(p.slot())
	return rangeOf(p.family, from, from.Last(p.order))
}

// odd returns a prefix of any length, or a range whose length is near that of a
// slot, a word or a page.
func (p pool) odd() cidr.Range {
	for {
		slot := p.slot()
		length := []int{1, 1, 2, 15, 64, 65, pageSlots - 1, pageSlots, pageSlots + 1}[p.rng.IntN(9)]
		slot -= p.rng.IntN(2) * length
		from, to := p.nudge(p.start(slot)), p.nudge(p.start(slot+length).Prev())
		if p.rng.IntN(3) == 0 {
			order := min(max(p.order+uint(p.rng.IntN(19)), 4)-4, p.family.Width())
			from, to = from.Floor(order), from.Last(order)
		}
		if r := rangeOf(p.family, from, to); r.IsValid() {
			return r
		}
	}
}

func (p pool) nudge(a ipnum.Uint128) ipnum.Uint128 {
	return []ipnum.Uint128{a, a, a.Prev(), a.Next()}[p.rng.IntN(4)]
}

func (p pool) query() cidr.Range {
	if p.rng.IntN(2) == 0 {
		return p.odd()
	}
	return p.block()
}

func times(n int, draw func() cidr.Range) []cidr.Range {
	ranges := make([]cidr.Range, n)
	for i := range ranges {
		ranges[i] = draw()
	}
	return ranges
}

func TestIndexOfBlocksAgreesWithModel(t *testing.T) {
	var sure, unsure int
	rapid.Check(t, func(t *rapid.T) {
		var ranges, queries []cidr.Range
		for _, p := range rapid.SliceOfN(pools(), 1, 2).Draw(t, "pools") {
			ranges = slices.Concat(ranges, times(60+p.rng.IntN(300), p.block), times(p.rng.IntN(3)*p.rng.IntN(10), p.odd))
			queries = append(queries, times(60, p.query)...)
		}
		entries := entriesOf(ranges...)
		index, m := indexOf(t, entries), modelOf(entries)
		for _, r := range queries {
			m.checkQuery(t, index, r)
			if index.IsSure(r) {
				sure++
			} else {
				unsure++
			}
		}
	})
	assert.Greater(t, min(sure, unsure), (sure+unsure)/10, "queries with and without the bitmap")
}

// blockMachine is a treeMachine that fills and drains pools.
type blockMachine struct {
	treeMachine
	pools []pool
}

func newBlockMachine(t *rapid.T) *blockMachine {
	s := &blockMachine{pools: rapid.SliceOfN(pools(), 1, 2).Draw(t, "pools")}
	s.insert(t, times(s.pools[0].rng.IntN(4), s.pools[0].odd)...)
	s.insert(t, times(200, s.pools[0].block)...)
	return s
}

// change makes one random change, large or small.
func (s *blockMachine) change(t *rapid.T) {
	p := s.pools[rapid.IntRange(0, len(s.pools)-1).Draw(t, "pool")]
	match := matchers().Draw(t, "match")
	switch n := []int{1, 10, 150}[p.rng.IntN(3)]; p.rng.IntN(7) {
	case 0, 1:
		s.insert(t, times(n, p.block)...)
	case 2:
		s.insert(t, times(1+n/10, p.odd)...)
	case 3:
		s.delete(t, p.query(), match)
	case 4:
		for _, e := range s.held(t, n) {
			s.delete(t, e.Range, match)
		}
	case 5:
		s.deleteWhere(t, func(cidr.Range) bool { return p.rng.IntN(200) < n })
	case 6:
		s.deleteWhere(t, func(r cidr.Range) bool { return r.Size().Cmp(p.block().Size()) != 0 && p.rng.IntN(2) == 0 })
	}
}

func (s *blockMachine) deleteWhere(t *rapid.T, selected func(cidr.Range) bool) {
	for _, e := range slices.Clone(s.model) {
		if selected(e.Range) {
			s.delete(t, e.Range, nil)
		}
	}
}

func TestTreeOfBlocksAgreesWithModel(t *testing.T) {
	moves := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := newBlockMachine(t)
		for range 20 {
			_, before := s.tree.BlockStats()
			s.change(t)
			s.check(t)
			for _, p := range s.pools {
				for _, r := range times(4, p.query) {
					s.model.checkQuery(t, &s.tree, r)
				}
			}
			_, after := s.tree.BlockStats()
			moves[describeMove(before, after)]++
		}
		s.model.checkListings(t, &s.tree)
	})
	for _, move := range []string{"store created", "store dropped", "page added", "page dropped"} {
		assert.Greater(t, moves[move], 5, move)
	}
}

func describeMove(pagesBefore, pagesAfter int) string {
	switch {
	case pagesBefore == pagesAfter:
		return "none"
	case pagesBefore == 0:
		return "store created"
	case pagesAfter == 0:
		return "store dropped"
	case pagesBefore < pagesAfter:
		return "page added"
	}
	return "page dropped"
}

func TestChangingATreeOfBlocksDuringSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newBlockMachine(t)
		p := s.pools[0]
		query := []cidr.Range{p.odd(), rangeOf(p.family, ipnum.Uint128{}, ipnum.Ones(128))}[p.rng.IntN(2)]
		changes := 0
		s.checkSearch(t, query, func(at cidr.Range) {
			switch p.rng.IntN(20) {
			case 0:
				if changes++; changes < 10 {
					s.change(t)
				}
			case 1, 2:
				s.delete(t, at, nil)
			case 3:
				s.insert(t, p.query())
			}
		})
		s.check(t)
	})
}

// Deleting each B must leave the entries that overlap no earlier one that is left.
func TestResolvingConflictsAmongBlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := pools().Draw(t, "pool")
		ranges := append(times(300, p.block), times(4, p.odd)...)
		slices.SortFunc(ranges, cidr.Range.Compare)
		entries := entriesOf(slices.Compact(ranges)...)
		var kept []entry
		for _, e := range entries {
			if model(kept).search(e.Range) == nil {
				kept = append(kept, e)
			}
		}
		tree, pairs := treeOf(t, entries), 0
		for c := range tree.Conflicts() {
			pairs += tree.DeleteFunc(c.B.Range, nil)
			require.True(t, c.A.Range.Overlaps(c.B.Range))
		}
		requireSame(t, kept, slices.Collect(tree.All()))
		require.Equal(t, len(entries)-len(kept), pairs)
	})
}

func TestNetipValuesAmongBlocks(t *testing.T) {
	// The IPv6 blocks lie around the IPv4-mapped addresses.
	var ranges []cidr.Range
	for i := range uint64(300) {
		from := ipnum.From64((0xffff - i) << 32)
		ranges = append(ranges, rangeOf(ipnum.V6, from, from.Last(32)))
	}
	onBoth(t, entriesOf(append(ranges, blocks(t, "0.0.0.0/8", 24, 300)...)...), func(t *testing.T, q querier) {
		for prefix, want := range map[string]bool{
			"0.0.7.9/24":         true,
			"0.2.0.0/24":         false,
			"0.3.0.0/14":         true,
			"::ffff:0.0.7.0/120": true,
			"::ffff:0.2.0.0/120": false,
			"::ffff:0.0.7.0/24":  true,
			"::ffff:0.2.0.0/24":  false,
			"::ffff:0.0.7.0/64":  false,
			"::fffe:0.2.0.0/120": true,
			"::f000:0:0/96":      false,
		} {
			assert.Equal(t, want, q.OverlapsPrefix(netip.MustParsePrefix(prefix)), prefix)
		}
		assert.False(t, q.OverlapsPrefix(netip.PrefixFrom(netip.IPv4Unspecified(), 33)))
		assert.False(t, q.OverlapsPrefix(netip.Prefix{}))
		assert.False(t, q.Overlaps(cidr.Range{}))
		assert.False(t, q.Contains(netip.Addr{}))
	})
}

// sureShare returns the share of the ranges for which a bitmap has the answer.
func sureShare(q querier, ranges []cidr.Range) float64 {
	sure := 0
	for _, r := range ranges {
		if q.(interface{ IsSure(cidr.Range) bool }).IsSure(r) {
			sure++
		}
	}
	return float64(sure) / float64(len(ranges))
}

func TestOddEntriesLeaveTheBitmapOn(t *testing.T) {
	for _, tc := range []struct {
		pool string
		bits int
		odd  string
	}{
		{"10.0.0.0/8", 24, "10.0.0.7 10.0.9.5-10.0.11.9 10.1.0.0/20 192.168.0.0/16 64.0.0.0/2"},
		{"10.0.0.0/8", 26, "0.0.0.0/0"},
		{"fd00::/48", 64, "fd00::7 fd00:0:0:9::5-fd00:0:0:b::9 fd00:0:0:100::/60 fd00:1::/108 2000::/3"},
		{"fd00::/64", 122, "fd00::/48"},
	} {
		for _, percentFull := range []int{10, 38, 87} {
			slots := blocks(t, tc.pool, tc.bits, 2*pageSlots)
			shuffle(slots)
			entries := append(parseEntries(t, tc.odd), entriesOf(slots[:len(slots)*percentFull/100]...)...)
			onBoth(t, entries, func(t *testing.T, q querier) {
				assert.Greater(t, sureShare(q, slots), 0.99, "%s, %d%% full", tc.pool, percentFull)
			})
		}
	}
}

func TestIndexBitmapServesTwoBlockSizes(t *testing.T) {
	ranges := append(blocks(t, "10.0.0.0/8", 24, 3000), blocks(t, "172.16.0.0/12", 26, 2000)...)
	assert.Greater(t, sureShare(indexOf(t, entriesOf(ranges...)), ranges), 0.99)
}

func TestScatteredRangesGetNoBitmap(t *testing.T) {
	var ranges []cidr.Range
	for _, r := range blocks(t, "0.0.0.0/0", 12, 4096) {
		ranges = append(ranges, cidr.RangeOfPrefix(netip.PrefixFrom(r.From(), 24)))
	}
	onBoth(t, entriesOf(ranges...), func(t *testing.T, q querier) { assert.Zero(t, sureShare(q, ranges)) })
}

// Nodes are replaced one by one, at ever higher addresses and then with another
// block size. The bitmap must follow them, and give up the pages that they left.
func TestTreeBitmapFollowsTheBlocks(t *testing.T) {
	const nodes = 1000
	all := append(blocks(t, "10.0.0.0/8", 24, 5*pageSlots), blocks(t, "172.16.0.0/12", 26, nodes)...)
	tree := treeOf(t, entriesOf(all[:nodes]...))
	for i := nodes; i < len(all); i++ {
		require.NoError(t, tree.Insert(all[i], i))
		require.Equal(t, 1, tree.DeleteFunc(all[i-nodes], nil))
		if i == 4*pageSlots+nodes/2 || i == len(all)-1 {
			inStore, pages := tree.BlockStats()
			assert.Equal(t, nodes, inStore)
			assert.LessOrEqual(t, pages, 2)
			require.NoError(t, tree.CheckShape())
		}
	}
}

func TestTreeBitmapSwitchesSizeWhenTheOldBlocksGo(t *testing.T) {
	old, current := blocks(t, "10.0.0.0/8", 24, 1000), blocks(t, "172.16.0.0/12", 26, 1000)
	tree := treeOf(t, entriesOf(slices.Concat(old, current)...))
	for _, r := range old {
		tree.DeleteFunc(r, nil)
	}
	assert.Greater(t, sureShare(tree, current), 0.99)
}

func TestTreeOfBlocksReleasesMemory(t *testing.T) {
	ranges := blocks(t, "10.0.0.0/8", 24, pageSlots)
	tree := treeOf(t, entriesOf(ranges...))
	for i, r := range ranges {
		if i%32 != 0 {
			tree.DeleteFunc(r, nil)
		}
	}
	inStore, _ := tree.BlockStats()
	require.Equal(t, tree.Len(), inStore)
	assert.Less(t, tree.BlockCapacity(), pageSlots/3)
}

func TestChurnOfBlocksAllocatesNothing(t *testing.T) {
	ranges := blocks(t, "10.0.0.0/8", 24, 1000)
	tree := treeOf(t, entriesOf(ranges...))
	assert.Zero(t, testing.AllocsPerRun(3, func() {
		for _, r := range ranges {
			tree.DeleteFunc(r, nil)
			_ = tree.Insert(r, 0) // Len below shows that it worked
		}
	}))
	assert.Equal(t, len(ranges), tree.Len())
}
