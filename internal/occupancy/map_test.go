package occupancy_test

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/internal/occupancy"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// machine checks a Map against a list of blocks, over the whole address space.
type machine struct {
	family  cidr.Family
	m       *occupancy.Map
	blocks  []heldBlock
	serial  occupancy.Holder
	regions []region
}

type heldBlock struct {
	ipnum.Block
	holder occupancy.Holder
}

// scrambled orders holders by neither number nor age.
func scrambled(a, b occupancy.Holder) bool { return a*0x9e3779b1 < b*0x9e3779b1 }

func TestMapAgainstList(t *testing.T) {
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		for levelOffset := range uint(occupancy.Stride) {
			t.Run(fmt.Sprint(f, "/", levelOffset), rapid.MakeCheck(func(t *rapid.T) {
				t.Repeat(rapid.StateMachineActions(&machine{family: f, m: occupancy.New(ipnum.Family(f), levelOffset)}))
			}))
		}
	}
}

func (s *machine) add(b ipnum.Block) {
	s.serial++
	holder := s.serial
	if holder%5 == 0 {
		holder = occupancy.NoHolder
	}
	s.m.Add(b.Base, uint(b.Order), holder)
	s.blocks = append(s.blocks, heldBlock{b, holder})
}

// Share adds holders to a block, or to one slightly larger.
func (s *machine) Share(t *rapid.T) {
	if len(s.blocks) == 0 {
		t.Skip("no block")
	}
	b := rapid.SampledFrom(s.blocks).Draw(t, "block").Block
	b.Order = min(b.Order+rapid.Uint8Range(0, 2).Draw(t, "growth"), uint8(s.family.BitLen()))
	b.Base = b.Base.Floor(uint(b.Order))
	for range rapid.IntRange(1, 6).Draw(t, "count") {
		s.add(b)
	}
}

// Holders builds the index on first use, so it is tested both when built from
// existing blocks and when kept up to date.
func (s *machine) Holders(t *rapid.T) {
	if !s.m.Indexed() {
		s.m.IndexHolders(func(yield func(occupancy.Holder, ipnum.Block) bool) {
			for _, b := range s.blocks {
				if b.holder != occupancy.NoHolder && !yield(b.holder, b.Block) {
					return
				}
			}
		}, scrambled)
	}
	s.checkHolders(t, ipnum.Span(iptest.Range(s.family).Draw(t, "within")).Interval())
	for _, b := range s.blocks[:min(len(s.blocks), 10)] {
		s.checkHolders(t, b.Interval())
	}
}

func (s *machine) checkHolders(t *rapid.T, within ipnum.Interval) {
	var want, got []occupancy.Holder
	first := occupancy.NoHolder
	for _, b := range s.blocks {
		if b.holder != occupancy.NoHolder && b.Interval().Overlaps(within) {
			want = append(want, b.holder)
			if first == occupancy.NoHolder || scrambled(b.holder, first) {
				first = b.holder
			}
		}
	}
	s.m.Holders(within, func(h occupancy.Holder) { got = append(got, h) })
	slices.Sort(got)
	require.Equal(t, want, got)
	require.Equal(t, first, s.m.FirstHolder(within))
}

func (s *machine) Add(t *rapid.T) { s.add(ipnum.BlockOf(iptest.Prefix(s.family).Draw(t, "block"))) }

// AddRange takes all of a range, which fills nodes and leaves uneven ends.
func (s *machine) AddRange(t *rapid.T) {
	prefixes := iptest.Range(s.family).Draw(t, "range").Prefixes()
	for _, p := range prefixes[:min(len(prefixes), 14)] {
		s.add(ipnum.BlockOf(p))
	}
}

func (s *machine) Remove(t *rapid.T) {
	for range min(len(s.blocks), rapid.IntRange(1, 8).Draw(t, "count")) {
		i := rapid.IntRange(0, len(s.blocks)-1).Draw(t, "index")
		s.m.Remove(s.blocks[i].Base, uint(s.blocks[i].Order), s.blocks[i].holder)
		s.blocks = slices.Delete(s.blocks, i, i+1)
	}
}

func (s *machine) gaps(within cidr.Range) []cidr.Range {
	taken := make([]cidr.Range, len(s.blocks))
	for i, b := range s.blocks {
		taken[i] = cidr.Range(b.Span())
	}
	return cidr.Subtract([]cidr.Range{within}, taken)
}

// find returns the block that q asks for, or nil, by arithmetic on the gaps.
func (s *machine) find(within cidr.Range, q occupancy.Query) *big.Int {
	gaps := s.gaps(within)
	size := new(big.Int).Lsh(big.NewInt(1), uint(q.Order))
	step := big.NewInt(1)
	if q.Downward {
		slices.Reverse(gaps)
		step.Neg(step)
	}
	for _, gap := range gaps {
		from, end := ipnum.Span(gap).From().Big(), ipnum.Span(gap).To().Big()
		end.Add(end, big.NewInt(1))
		base := new(big.Int).Add(from, size)
		base.Sub(base, big.NewInt(1))
		if q.Downward {
			base.Sub(end, size)
		}
		base.Div(base, size).Mul(base, size)
		for q.SkipEdges && new(big.Int).Mod(base, big.NewInt(256)).Int64()%255 == 0 {
			base.Add(base, step)
		}
		if base.Cmp(from) >= 0 && new(big.Int).Add(base, size).Cmp(end) <= 0 {
			return base
		}
	}
	return nil
}

// Take finds a few blocks in turn and takes them, as an allocator does.
func (s *machine) Take(t *rapid.T) {
	within := iptest.Range(s.family).Draw(t, "within")
	q := occupancy.Query{Order: rapid.Uint8Range(0, uint8(s.family.BitLen())).Draw(t, "order"), Downward: rapid.Bool().Draw(t, "down")}
	q.SkipEdges = q.Order == 0 && rapid.Bool().Draw(t, "skip edges")
	for range rapid.IntRange(1, 5).Draw(t, "count") {
		want := s.find(within, q)
		got, ok := s.m.Find(ipnum.Span(within).Interval(), q)
		require.Equal(t, want != nil, ok)
		if ok {
			require.Equal(t, want.String(), got.Big().String())
			s.add(ipnum.Block{Base: got, Order: q.Order, Family: ipnum.Family(s.family)})
		}
	}
}

// FreeAfter may always say no, but what it offers must be what Find would.
func (s *machine) FreeAfter(t *rapid.T) {
	if len(s.blocks) == 0 {
		t.Skip("no block")
	}
	b := s.blocks[len(s.blocks)-1-rapid.IntRange(0, len(s.blocks)-1).Draw(t, "age")]
	if base, ok := s.m.FreeAfter(b.Base, b.Order); ok {
		rest := ipnum.Block{Order: uint8(b.Family.Width()), Family: b.Family}.Span().After(b.Last())
		require.Equal(t, s.find(cidr.Range(rest), occupancy.Query{Order: b.Order}).String(), base.Big().String())
	}
}

func (s *machine) Gaps(t *rapid.T) {
	within := iptest.Range(s.family).Draw(t, "within")
	got := []cidr.Range{}
	s.m.Gaps(ipnum.Span(within), func(gap ipnum.Span) { got = append(got, cidr.Range(gap)) })
	require.Equal(t, s.gaps(within), got)
}

// UpdateRanks is a step of its own, so that other steps also meet stale ranks.
func (s *machine) UpdateRanks(t *rapid.T) {
	s.m.UpdateRanks()
	require.LessOrEqual(t, s.m.CheckNodes(t), 1+2*len(s.blocks), "memory follows the blocks")
}

func (s *machine) Check(t *rapid.T) {
	if s.m.Indexed() {
		s.checkHolders(t, ipnum.Interval{To: ipnum.Ones(uint(s.family.BitLen()))})
	}
	s.m.CheckStructure(t)
}
