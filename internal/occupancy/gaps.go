package occupancy

import (
	"math/bits"

	"example.com/cidrplan/internal/ipnum"
)

// Gaps calls visit for each maximal run of free addresses in within, in order.
// It takes time in proportion to the nodes there that are not full.
func (m *Map) Gaps(within ipnum.Span, visit func(ipnum.Span)) {
	m.UpdateRanks()
	rest := within
	m.visitTaken(m.root, within, func(taken ipnum.Span) {
		if gap := rest.Before(taken.From()); gap.IsValid() {
			visit(gap)
		}
		rest = within.After(taken.To())
	})
	if rest.IsValid() {
		visit(rest)
	}
}

// visitTaken calls visit for each run of full slots that overlaps within, in
// order, leaving out those that lie in another.
func (m *Map) visitTaken(n *node, within ipnum.Span, visit func(ipnum.Span)) {
	fullSlots := n.allSlots() &^ n.anyRoom()
	for used := n.allSlots() &^ n.free(); used != 0; {
		slot := uint(bits.TrailingZeros64(used))
		fullRun := uint(bits.TrailingZeros64(^(fullSlots >> slot)))
		count := max(fullRun, 1)
		used &^= lowBits(count) << slot

		span := ipnum.NewSpan(m.family, n.addrOf(slot), n.addrOf(slot+count-1).Last(uint(n.shift)))
		switch {
		case !span.Overlaps(within):
		case fullRun > 0:
			visit(span)
		default:
			m.visitTaken(n.child(slot), within, visit)
		}
	}
}
