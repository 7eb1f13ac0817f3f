package occupancy

import (
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/ipnum"
)

// The tests that use package cidr are outside this package, which cidr imports.
// They see its structure through these.

const Stride = stride

func (m *Map) CheckNodes(t require.TestingT) int { return checkNode(t, m.root) }

func (m *Map) CheckStructure(t require.TestingT) {
	if m.Indexed() {
		sharerCount := 0
		for _, group := range m.index.shared {
			sharerCount += group.Len()
		}
		require.Len(t, m.index.position, sharerCount, "no position outlives its group")
	}
	if m.stale == none {
		checkNode(t, m.root)
	}
	for n := m.cursor; n != m.root; n = n.parent {
		require.Same(t, n, n.parent.child(uint(n.slot)), "the cursor is in the tree")
		require.Zero(t, n.parent.held&(1<<n.slot), "no block covers the cursor")
	}
	require.LessOrEqual(t, len(m.changes.recent), 2*m.changes.limit, "the change log is bounded")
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
