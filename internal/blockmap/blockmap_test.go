package blockmap

import (
	"maps"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

func interval(from, to int) ipnum.Interval {
	return ipnum.Interval{From: ipnum.From64(uint64(from)), To: ipnum.From64(uint64(to))}
}

// The tests' slots have four addresses.
const (
	testOrder = 2
	slotSize  = 1 << testOrder
	pageSize  = pageSlots * slotSize
)

// intervals generates ranges in the first page, near its ends and those of its words.
func intervals() *rapid.Generator[ipnum.Interval] {
	return rapid.Custom(func(t *rapid.T) ipnum.Interval {
		word := rapid.SampledFrom([]int{0, 1, 2, PageWords}).Draw(t, "word")
		from := min(max(word*wordSlots*slotSize+rapid.IntRange(-20, 20).Draw(t, "offset"), 0), pageSize-1)
		length := rapid.OneOf(rapid.IntRange(0, 8), rapid.IntRange(0, 600)).Draw(t, "length")
		return interval(from, min(from+length, pageSize-1))
	})
}

func TestMarkAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := New(testOrder)
		page := m.AddPage(ipnum.Uint128{})
		ranges := rapid.SliceOfN(intervals(), 0, 6).Draw(t, "ranges")
		for _, r := range ranges {
			page.Mark(r)
		}
		for _, q := range rapid.SliceOfN(intervals(), 30, 30).Draw(t, "queries") {
			if found, sure := m.Overlaps(q); sure {
				require.Equal(t, slices.ContainsFunc(ranges, q.Overlaps), found, "%v", q)
			}
			slot := m.SlotAround(q.From)
			covered := slices.ContainsFunc(ranges, func(r ipnum.Interval) bool { return r.Covers(slot) })
			want := [2]bool{covered, covered || !slices.ContainsFunc(ranges, slot.Overlaps)}
			require.Equal(t, want, pair(m.Overlaps(slot)), "%v", slot)
			require.Equal(t, want, pair(m.OverlapsPrefix(netip.PrefixFrom(ipnum.V4.Addr(q.From), 32-testOrder))))
			require.Equal(t, want, pair(m.OverlapsPrefix(netip.PrefixFrom(ipnum.V6.Addr(q.From), 128))))
		}
	})
}

func pair(found, sure bool) [2]bool { return [2]bool{found, sure} }

func TestQueriesThatTheMapCannotAnswer(t *testing.T) {
	m := New(32)
	page := m.AddPage(ipnum.Mapped().Base)
	page.Mark(page.Bounds())
	assert.Equal(t, pair(true, true), pair(m.OverlapsPrefix(netip.MustParsePrefix("::fffe:0:0/96"))))
	for _, p := range []netip.Prefix{
		{},
		netip.MustParsePrefix("::ffff:0:0/96"),
		netip.MustParsePrefix("::/32"),
		netip.MustParsePrefix("fd00::/96"),
	} {
		assert.Equal(t, pair(false, false), pair(m.OverlapsPrefix(p)), p)
	}
	assert.Equal(t, pair(false, false), pair(m.Overlaps(interval(0, 0))))
	assert.Equal(t, pair(false, false), pair(New(8).OverlapsPrefix(netip.MustParsePrefix("10.0.0.0/23"))))
}

func TestSetAndClearAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := New(testOrder)
		page := m.AddPage(ipnum.Uint128{})
		set := map[int]bool{}
		for _, r := range rapid.SliceOfN(intervals(), 0, 60).Draw(t, "toggles") {
			found, slot := m.SlotOf(m.SlotAround(r.To))
			require.Same(t, page, found)
			require.Equal(t, m.SlotAround(r.To), page.SlotBounds(slot))
			if set[slot] {
				page.Clear(slot)
				delete(set, slot)
			} else {
				page.Set(slot)
				set[slot] = true
			}
		}
		var got []int
		ranks := map[uint]int{}
		for slot := page.Next(0); slot >= 0; slot = page.Next(slot + 1) {
			word, rank, isSet := page.Rank(slot)
			require.True(t, isSet)
			require.Equal(t, ranks[word], rank)
			ranks[word]++
			got = append(got, slot)
		}
		require.Equal(t, slices.Sorted(maps.Keys(set)), got)
		require.Equal(t, len(set), page.Len())
	})
}

func TestSlotOfTakesOnlyWholeSlots(t *testing.T) {
	m := New(testOrder)
	m.AddPage(ipnum.Uint128{})
	for _, r := range []ipnum.Interval{interval(0, 2), interval(1, 2), interval(1, 4), interval(0, 7), interval(pageSize, pageSize+3)} {
		page, _ := m.SlotOf(r)
		assert.Nil(t, page, r)
	}
}

func TestCountTouchesGroupsWhileAnyRangeIsThere(t *testing.T) {
	m := New(testOrder)
	m.AddPage(ipnum.Uint128{})
	m.AddPage(ipnum.From64(pageSize))
	unsure := func() (groups []int) {
		for group := range 2 * pageSlots / groupSlots {
			last := (group+1)*groupSlots*slotSize - 1
			if _, sure := m.Overlaps(interval(last, last)); !sure {
				groups = append(groups, group)
			}
		}
		return groups
	}
	across, inside := interval(pageSize-65, pageSize), interval(pageSize-9, pageSize-9)
	m.Count(across, 1)
	m.Count(inside, 1)
	assert.Equal(t, []int{254, 255, 256}, unsure())
	m.Count(across, -1)
	assert.Equal(t, []int{255}, unsure())
	m.Count(inside, -1)
	assert.Empty(t, unsure())
	assert.False(t, m.IsLarge(interval(1, pageSize)))
	assert.True(t, m.IsLarge(interval(0, pageSize)))
}

func TestPagesAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, pages := New(0), map[ipnum.Uint128]*Page{}
		for _, addr := range rapid.SliceOfN(iptest.Addr(6), 0, 100).Draw(t, "toggles") {
			a, _ := ipnum.FromAddr(addr)
			first := m.PageAround(a).From
			require.Same(t, pages[first], m.Page(a))
			if pages[first] == nil {
				pages[first] = m.AddPage(a)
			} else {
				m.RemovePage(pages[first])
				pages[first] = nil
			}
		}
		for first, page := range pages {
			require.Same(t, page, m.Page(first))
		}
	})
}

func TestCollidingPagesAreLeftOut(t *testing.T) {
	m := New(0)
	var added []*Page
	for id, tried := uint64(0), 0; tried < 3*maxProbes; id++ {
		if ipnum.From64(id).Hash(10) != 0 {
			continue
		}
		tried++
		if page := m.AddPage(ipnum.From64(id * pageSlots)); page != nil {
			added = append(added, page)
		}
	}
	require.Len(t, added, maxProbes)
	m.RemovePage(added[0])
	for _, page := range added[1:] {
		assert.Same(t, page, m.Page(page.Bounds().From))
	}
}

// run returns n blocks of size addresses, every step addresses from first on.
func run(first, size, step, n int) (s Sample) {
	for i := range n {
		s = append(s, interval(first+i*step, first+i*step+size-1))
	}
	return s
}

func TestSampleOrders(t *testing.T) {
	type orders struct {
		common, smallest uint
		ok               bool
	}
	for name, tc := range map[string]struct {
		sample Sample
		want   orders
	}{
		"empty":                 {nil, orders{}},
		"one size":              {run(0, 256, 256, 3), orders{8, 8, true}},
		"too few":               {run(0, 256, 256, 2), orders{8, 8, false}},
		"scattered":             {run(0, 1, pageSlots, 50), orders{}},
		"not aligned":           {run(1, 256, 256, 50), orders{}},
		"smaller ones are rare": {append(run(0, 64, 64, 2), run(1<<20, 256, 256, 9)...), orders{8, 8, true}},
		"smaller ones":          {append(run(0, 64, 64, 3), run(1<<20, 256, 256, 9)...), orders{8, 6, true}},
		"much smaller ones":     {append(run(0, 1, 1, 8), run(1<<20, 256, 256, 9)...), orders{8, 8, true}},
	} {
		var got orders
		got.common, got.smallest, got.ok = tc.sample.Orders()
		assert.Equal(t, tc.want, got, name)
	}
}

func TestSampleDensePages(t *testing.T) {
	sample := slices.Concat(run(0, 1, 1, 3), run(pageSlots, 1, 1, 2), run(3*pageSlots-3, 1, 1, 4))
	assert.Equal(t, []ipnum.Interval{interval(0, pageSlots-1), interval(2*pageSlots, 3*pageSlots-1)}, sample.DensePages(0))
}
