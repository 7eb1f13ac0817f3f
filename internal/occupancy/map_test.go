package occupancy

import (
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// machine checks a Map against a list of blocks, over the whole address space.
type machine struct {
	family cidr.Family
	m      *Map
	blocks []heldBlock
	serial Holder
}

type heldBlock struct {
	ipnum.Block
	holder Holder
}

// scrambled orders holders by neither number nor age.
func scrambled(a, b Holder) bool { return a*0x9e3779b1 < b*0x9e3779b1 }

func TestMapAgainstList(t *testing.T) {
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		for levelOffset := range uint(stride) {
			t.Run(fmt.Sprint(f, "/", levelOffset), rapid.MakeCheck(func(t *rapid.T) {
				t.Repeat(rapid.StateMachineActions(&machine{family: f, m: New(ipnum.Family(f), levelOffset)}))
			}))
		}
	}
}

func (s *machine) add(b ipnum.Block) {
	s.serial++
	holder := s.serial
	if holder%5 == 0 {
		holder = NoHolder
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
		s.m.IndexHolders(func(yield func(Holder, ipnum.Block) bool) {
			for _, b := range s.blocks {
				if b.holder != NoHolder && !yield(b.holder, b.Block) {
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
	var want, got []Holder
	first := NoHolder
	for _, b := range s.blocks {
		if b.holder != NoHolder && b.Interval().Overlaps(within) {
			want = append(want, b.holder)
			if first == NoHolder || scrambled(b.holder, first) {
				first = b.holder
			}
		}
	}
	s.m.Holders(within, func(h Holder) { got = append(got, h) })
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
func (s *machine) find(within cidr.Range, q Query) *big.Int {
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
	q := Query{Order: rapid.Uint8Range(0, uint8(s.family.BitLen())).Draw(t, "order"), Downward: rapid.Bool().Draw(t, "down")}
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
		require.Equal(t, s.find(cidr.Range(rest), Query{Order: b.Order}).String(), base.Big().String())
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
	require.LessOrEqual(t, checkNode(t, s.m.root), 1+2*len(s.blocks), "memory follows the blocks")
}

func (s *machine) Check(t *rapid.T) {
	if s.m.Indexed() {
		s.checkHolders(t, s.m.root.interval())
		sharerCount := 0
		for _, group := range s.m.index.shared {
			sharerCount += group.Len()
		}
		require.Len(t, s.m.index.position, sharerCount, "no position outlives its group")
	}
	if s.m.stale == none {
		checkNode(t, s.m.root)
	}
	for n := s.m.cursor; n != s.m.root; n = n.parent {
		require.Same(t, n, n.parent.child(uint(n.slot)), "the cursor is in the tree")
		require.Zero(t, n.parent.held&(1<<n.slot), "no block covers the cursor")
	}
}

// checkNode checks what keeps searches logarithmic and memory small, which no
// result shows, and returns the number of nodes.
func checkNode(t require.TestingT, n *node) int {
	if n.parent != nil && (n.rank != n.bestRank() || n.held == 0 && n.childCount() < 2) {
		require.Fail(t, "a node has a stale rank, or is not needed", "%+v", n)
	}
	count := 1
	for i := range n.childCount() {
		child := n.branch.children[i]
		want := child.rank
		if child.order < n.shift {
			want = rankOf(uint(n.shift - 1))
		}
		if child.parent != n || n.branch.ranks[child.slot] != want || (n.branch.hasRoom>>child.slot&1 == 1) != (want != full) {
			require.Fail(t, "a parent has the wrong rank for its child", "%+v", child)
		}
		count += checkNode(t, child)
	}
	if n.branch != nil && (bits.OnesCount64(n.branch.hasChild) != n.childCount() || n.branch.hasRoom&^n.branch.hasChild != 0) {
		require.Fail(t, "a branch miscounts its children", "%+v", n.branch)
	}
	return count
}

// A rank that is too high gives right answers, slowly: the search enters nodes
// that have no room. So these check the rank of the node that spans all that is taken.
func TestRanksKeepSearchesOutOfUselessNodes(t *testing.T) {
	tests := map[string]struct {
		order uint
		taken func(i uint64) bool
		want  rank
	}{
		"all":               {8, func(uint64) bool { return true }, full},
		"every second /25":  {7, func(i uint64) bool { return i%2 == 0 }, rankOf(7)},
		"unaligned pairs":   {7, func(i uint64) bool { return i%4 == 0 || i%4 == 3 }, rankOf(7)},
		"all but one pair":  {7, func(i uint64) bool { return i/2 != 1000 }, rankOf(8)},
		"all but .0, .255":  {0, func(i uint64) bool { return i%256%255 != 0 }, edgesOnly},
		"all but .0 and .1": {0, func(i uint64) bool { return i%256 > 1 }, rankOf(1)},
		"all but .64":       {0, func(i uint64) bool { return i%256 != 64 }, oneAddress},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			m := New(ipnum.V4, tt.order)
			for i := range uint64(1 << (2 * stride)) {
				if tt.taken(i) {
					m.Add(ipnum.From64(i<<tt.order), tt.order, NoHolder)
				}
			}
			m.UpdateRanks()
			checkNode(t, m.root)
			top := m.root.child(0)
			require.Equal(t, tt.want, top.rank)
			for q, need := range map[Query]rank{{}: edgesOnly, {SkipEdges: true}: oneAddress, {Order: uint8(tt.order + 1)}: rankOf(tt.order + 1)} {
				require.Equal(t, tt.want >= need, top.room(^uint64(0), q) != 0, "%+v", q)
			}
		})
	}
}

// The machine's maps are too sparse for FreeAfter to leave a node, so this one
// starts from three full levels and punches holes of all kinds.
func TestFreeAfterAgreesWithFindInDenseMaps(t *testing.T) {
	const order, slots = 6, 3 << (2 * stride)
	everything := ipnum.Interval{To: ipnum.Ones(32)}
	at := func(i int) ipnum.Uint128 { return ipnum.From64(uint64(i) << order) }
	leftItsNode := 0
	rapid.Check(t, func(t *rapid.T) {
		m := New(ipnum.V4, order)
		holes := map[int]bool{}
		for range rapid.IntRange(1, 12).Draw(t, "holes") {
			start := rapid.IntRange(0, slots/64-1).Draw(t, "leaf")*64 + rapid.IntRange(0, 63).Draw(t, "slot")
			for i := range rapid.SampledFrom([]int{1, 1, 1, 2, 130}).Draw(t, "length") {
				holes[start+i] = true
			}
			// A smaller block spoils the hole, or a larger one hides it.
			if spoiler := rapid.SampledFrom([]uint{order, order, order - 1, order + stride}).Draw(t, "spoiler"); spoiler != order {
				m.Add(at(start).Floor(spoiler), spoiler, NoHolder)
			}
		}
		for i := range slots {
			if !holes[i] {
				m.Add(at(i), order, NoHolder)
			}
		}
		for last := at(0); last.Less(at(slots)); m.Add(last, order, NoHolder) {
			m.nodeFor(last, order)
			got, ok := m.FreeAfter(last, order)
			everything.From = last.Last(order).Next()
			want, _ := m.Find(everything, Query{Order: order})
			require.True(t, !ok || got == want, "after %v: got %v, want %v", last, got, want)
			if ok && got.Xor(last).Len() > order+stride {
				leftItsNode++
			}
			last = want
		}
	})
	require.Positive(t, leftItsNode)
}

func TestFreeAfterMeetsANodeOfLargerBlocks(t *testing.T) {
	m := New(ipnum.V4, 0)
	m.Add(ipnum.From64(1<<12), stride, NoHolder)
	for addr := range uint64(1 << 12) {
		m.Add(ipnum.From64(addr), 0, NoHolder)
	}
	_, ok := m.FreeAfter(ipnum.From64(1<<12-1), 0)
	require.False(t, ok, "the next room is in a slot that has no node")
}
