package rangelist

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// A modelRange is a range and the orders for which it has been marked full.
type modelRange struct {
	ipnum.Interval
	full []uint8
}

// machine checks a List against a scan of its sections.
type machine struct {
	list  *List
	model [][]modelRange
}

var (
	orders    = rapid.Uint8Range(0, 3)
	intervals = rapid.Custom(func(t *rapid.T) ipnum.Interval {
		from := ipnum.From64(rapid.Uint64Range(0, 300).Draw(t, "from")).Lsh(60)
		return ipnum.Interval{From: from, To: from.Add(ipnum.From64(rapid.Uint64Range(0, 40).Draw(t, "size")).Lsh(60))}
	})
)

func TestListAgainstScan(t *testing.T) {
	deepest := 0
	rapid.Check(t, func(t *rapid.T) {
		least := rapid.SampledFrom([]int{1, 4, 30}).Draw(t, "least")
		sections := rapid.SliceOfN(rapid.SliceOfN(intervals, 0, 20), least, 40).Draw(t, "sections")
		if rapid.Bool().Draw(t, "disjoint") {
			makeDisjoint(t, sections)
		}
		m := &machine{list: New(sections), model: make([][]modelRange, len(sections))}
		for i, section := range sections {
			for _, r := range section {
				m.model[i] = append(m.model[i], modelRange{Interval: r})
			}
		}
		deepest = max(deepest, len(m.list.levels))
		t.Repeat(rapid.StateMachineActions(m))
	})
	require.GreaterOrEqual(t, deepest, 3)
}

// makeDisjoint gives each range a place of its own, in random order.
func makeDisjoint(t *rapid.T, sections [][]ipnum.Interval) {
	starts := make([]uint64, len(slices.Concat(sections...)))
	for i := range starts {
		starts[i] = 3 * uint64(i)
	}
	starts = rapid.Permutation(starts).Draw(t, "starts")
	for _, section := range sections {
		for i := range section {
			from, to := starts[0], starts[0]+starts[0]%2+1
			section[i], starts = ipnum.Interval{From: ipnum.From64(from).Lsh(60), To: ipnum.From64(to).Lsh(60)}, starts[1:]
		}
	}
}

// MarkFull marks a run of sections, so that whole nodes become full.
func (m *machine) MarkFull(t *rapid.T) {
	from := rapid.IntRange(0, len(m.model)-1).Draw(t, "from")
	to, order := rapid.IntRange(from, len(m.model)-1).Draw(t, "to"), orders.Draw(t, "order")
	for s := from; s <= to; s++ {
		for i := range m.model[s] {
			m.list.Section(s).MarkFull(i, order)
			m.model[s][i].full = append(m.model[s][i].full, order)
		}
	}
}

func (m *machine) ClearFull(t *rapid.T) {
	freed := intervals.Draw(t, "freed")
	m.list.ClearFull(freed)
	for _, section := range m.model {
		for i := range section {
			if section[i].Overlaps(freed) {
				section[i].full = nil
			}
		}
	}
}

func (m *machine) Search(t *rapid.T) {
	addrs, order := intervals.Draw(t, "addrs"), orders.Draw(t, "order")
	q, relation := Overlapping(addrs, order), ipnum.Interval.Overlaps
	if rapid.Bool().Draw(t, "covering") {
		q, relation, order = Covering(addrs), ipnum.Interval.Covers, 0
	}
	selected := func(r modelRange) bool {
		return relation(r.Interval, addrs) && (r.full == nil || order < slices.Min(r.full))
	}
	wantSection := len(m.model)
	for s, section := range slices.Backward(m.model) {
		want := len(section)
		for from, r := range slices.Backward(section) {
			if selected(r) {
				want, wantSection = from, s
			}
			require.Equal(t, want, m.list.Section(s).Next(from, len(section), &q))
		}
		require.Equal(t, wantSection, m.list.NextSection(s, &q))
	}
}

// SearchWithRoom may skip a range that has no room, but no other.
func (m *machine) SearchWithRoom(t *rapid.T) {
	free := intervals.Draw(t, "free")
	q := Overlapping(ipnum.Interval{To: ipnum.Ones(128)}, 0)
	q.HasRoom = free.Overlaps
	for s := range m.model {
		for _, r := range slices.Concat(m.model[s:m.list.NextSection(s, &q)]...) {
			require.True(t, !r.Overlaps(free) || slices.Contains(r.full, 0), "%v was skipped", r)
		}
	}
}

// Check verifies that the summaries are exact. One that is too generous would
// give right answers slowly.
func (m *machine) Check(t *rapid.T) {
	anyFull := slices.ContainsFunc(slices.Concat(m.model...), func(r modelRange) bool { return r.full != nil })
	require.Equal(t, anyFull, m.list.HasFull())
	for level, nodes := range m.list.levels[1:] {
		for i, children := range slices.Collect(slices.Chunk(m.list.levels[level], fanout)) {
			var want node
			for _, child := range children {
				want.limit, want.marked = max(want.limit, child.limit), want.marked || child.marked
			}
			require.Equal(t, want, node{limit: nodes[i].limit, marked: nodes[i].marked})
		}
	}
}

func TestOverlappingFullRangesAreSkippedTogether(t *testing.T) {
	sections := make([][]ipnum.Interval, 4096)
	for i := range sections {
		sections[i] = []ipnum.Interval{{From: ipnum.From64(uint64(i)), To: ipnum.From64(uint64(i + 100))}}
	}
	probes := 0
	q := Overlapping(ipnum.Interval{To: ipnum.Ones(128)}, 0)
	q.HasRoom = func(ipnum.Interval) bool { probes++; return false }
	require.Equal(t, len(sections), New(sections).NextSection(fanout, &q))
	require.Less(t, probes, 3*fanout)
}
