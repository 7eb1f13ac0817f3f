package occupancy_test

import (
	"cmp"
	"math/big"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/internal/occupancy"
)

// A region is a Region, and what it was made from.
type region struct {
	*occupancy.Region
	ranges []cidr.Range
	skip   occupancy.Skip
}

// cidrsOf splits ranges with netipx.
func cidrsOf(ranges ...cidr.Range) (blocks []ipnum.Block) {
	for _, r := range ranges {
		for _, p := range r.IPRange().Prefixes() {
			base, f := ipnum.FromAddrVerbatim(p.Addr())
			blocks = append(blocks, ipnum.Block{Base: base, Order: uint8(p.Addr().BitLen() - p.Bits()), Family: f})
		}
	}
	return blocks
}

func choose(free []ipnum.Block, f occupancy.Fit) ipnum.Block {
	free = slices.DeleteFunc(free, func(b ipnum.Block) bool { return b.Order < f.Order })
	if len(free) == 0 {
		return ipnum.Block{}
	}
	return slices.MinFunc(free, func(a, b ipnum.Block) int {
		if f.Largest {
			a.Order, b.Order = b.Order, a.Order
		}
		return cmp.Or(cmp.Compare(a.Order, b.Order), a.Base.Compare(b.Base))
	})
}

func (s *machine) order(t *rapid.T) uint8 {
	return rapid.Uint8Range(0, uint8(s.family.BitLen())).Draw(t, "order")
}

// span draws a range, often one around a block that is taken.
func (s *machine) span(t *rapid.T) cidr.Range {
	if len(s.blocks) == 0 || rapid.Bool().Draw(t, "anywhere") {
		return iptest.Range(s.family).Draw(t, "range")
	}
	return cidr.Range(s.blockNearby(t).Span())
}

func (s *machine) blockNearby(t *rapid.T) ipnum.Block {
	if len(s.blocks) == 0 {
		t.Skip("no block")
	}
	b := rapid.SampledFrom(s.blocks).Draw(t, "near").Block
	b.Order = uint8(min(max(int(b.Order)+rapid.IntRange(-3, 20).Draw(t, "growth"), 0), s.family.BitLen()))
	b.Base = b.Base.Floor(uint(b.Order))
	return b
}

func (s *machine) BestFit(t *rapid.T) {
	within, order := s.span(t), s.order(t)
	for range rapid.IntRange(1, 5).Draw(t, "count") {
		largest, ok := s.m.LargestFree(ipnum.Span(within).Interval())
		require.Equal(t, choose(cidrsOf(s.gaps(within)...), occupancy.Fit{Largest: true}), largest)
		require.Equal(t, largest.IsValid(), ok)

		got, ok := s.m.BestFit(ipnum.Span(within).Interval(), order)
		require.Equal(t, choose(cidrsOf(s.gaps(within)...), occupancy.Fit{Order: order}), got)
		require.Equal(t, got.IsValid(), ok)
		if got.Order = order; ok {
			s.add(got)
		}
	}
}

func (s *machine) NewRegion(t *rapid.T) {
	r := region{skip: occupancy.Skip{Edges: rapid.Bool().Draw(t, "skips edges")}}
	var intervals []ipnum.Interval
	for range rapid.IntRange(0, 4).Draw(t, "ranges") {
		span := ipnum.Span(s.span(t))
		if span.Hull().Order == 128 {
			continue
		}
		r.ranges, intervals = append(r.ranges, cidr.Range(span)), append(intervals, span.Interval())
		if rapid.Bool().Draw(t, "skips ends") {
			r.skip.Addrs = append(r.skip.Addrs, span.From(), span.To())
		}
	}
	slices.SortFunc(r.skip.Addrs, ipnum.Uint128.Compare)
	r.Region = s.m.NewRegion(intervals, r.skip)
	s.regions = append(s.regions, r)
}

func (s *machine) FitInRegion(t *rapid.T) {
	if len(s.regions) == 0 {
		t.Skip("no region")
	}
	r := rapid.SampledFrom(s.regions).Draw(t, "region")
	within := cidr.Range(ipnum.Interval{To: ipnum.Ones(uint(s.family.BitLen()))}.In(ipnum.Family(s.family)))
	if rapid.Bool().Draw(t, "restricted") {
		within = s.span(t)
	}
	f := occupancy.Fit{Order: s.order(t) * rapid.Uint8Range(0, 1).Draw(t, "not single"), Largest: rapid.Bool().Draw(t, "largest")}
	for range rapid.IntRange(1, 5).Draw(t, "count") {
		var all []ipnum.Block
		for _, in := range r.ranges {
			shared, _ := in.Intersect(within)
			all = append(all, cidrsOf(s.gaps(shared)...)...)
		}
		free := slices.DeleteFunc(slices.Clone(all), func(b ipnum.Block) bool {
			last := uint8(b.Base.Lo)
			return b.Order == 0 && (slices.Contains(r.skip.Addrs, b.Base) || r.skip.Edges && (last == 0 || last == 255)) ||
				slices.ContainsFunc(all, func(other ipnum.Block) bool { return other != b && other.Span().Covers(b.Span()) })
		})
		got, ok := r.Fit(ipnum.Span(within).Interval(), f)
		require.Equal(t, choose(free, f), got)
		require.Equal(t, got.IsValid(), ok)
		if got.Order = f.Order; ok {
			require.True(t, r.Contains(got.Base))
			s.add(got)
		}
	}
	probe := s.span(t).From()
	number, _ := ipnum.FromAddrVerbatim(probe)
	require.Equal(t, slices.ContainsFunc(r.ranges, func(in cidr.Range) bool { return in.IPRange().Contains(probe) }), r.Contains(number))
}

func (s *machine) CountFree(t *rapid.T) {
	b := s.blockNearby(t)
	q := occupancy.Query{Order: s.order(t) / rapid.Uint8Range(1, 40).Draw(t, "divisor")}
	q.SkipEdges = q.Order == 0 && rapid.Bool().Draw(t, "skip edges")
	want := new(big.Int)
	for _, free := range cidrsOf(s.gaps(cidr.Range(b.Span()))...) {
		if free.Order >= q.Order {
			want.Add(want, new(big.Int).Lsh(big.NewInt(1), uint(free.Order-q.Order)))
		}
		if q.SkipEdges && free.Order >= 8 {
			want.Sub(want, new(big.Int).Lsh(big.NewInt(2), uint(free.Order-8)))
		}
		for i := uint64(0); q.SkipEdges && free.Order < 8 && i < 1<<free.Order; i++ {
			if (free.Base.Lo+i)%256%255 == 0 {
				want.Sub(want, big.NewInt(1))
			}
		}
	}
	require.Equal(t, want.String(), s.m.CountFree(b, q).Big().String())
}

func (s *machine) overlapping(b ipnum.Block) (count int) {
	for _, other := range s.blocks {
		if other.Span().Overlaps(b.Span()) {
			count++
		}
	}
	return count
}

func (s *machine) AddIfFree(t *rapid.T) {
	b := s.blockNearby(t)
	if rapid.Bool().Draw(t, "beside it") && int(b.Order) < s.family.BitLen() {
		b.Base = b.Base.Xor(ipnum.From64(1).Lsh(uint(b.Order)))
	}
	free := s.overlapping(b) == 0
	require.Equal(t, free, s.m.IsFree(b))
	s.serial++
	require.Equal(t, free, s.m.AddIfFree(b.Base, uint(b.Order), s.serial))
	if free {
		s.blocks = append(s.blocks, heldBlock{b, s.serial})
	}
}

func (s *machine) IsOverlapped(t *rapid.T) {
	for _, b := range s.blocks {
		require.Equal(t, s.overlapping(b.Block) > 1, s.m.IsOverlapped(b.Block), "%v", b.Prefix())
	}
}

func TestBestFitInAllOfIPv6(t *testing.T) {
	m, all := occupancy.New(ipnum.V6, 64), ipnum.BlockOf(netip.MustParsePrefix("::/0"))
	got, _ := m.BestFit(all.Interval(), 128)
	require.Equal(t, all, got)
	m.Add(ipnum.Uint128{}, 0, occupancy.NoHolder)
	got, _ = m.LargestFree(all.Interval())
	require.Equal(t, "8000::/1", got.Prefix().String())
}
