package occupancy

import (
	"math/bits"

	"example.com/cidrplan/internal/ipnum"
)

// Gaps calls visit for each longest run of free addresses in within, in order.
func (m *Map) Gaps(within ipnum.Span, visit func(ipnum.Span)) {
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

// visitTaken calls visit for each run of held slots that overlaps within, in
// order, leaving out those that lie in another.
func (m *Map) visitTaken(n *node, within ipnum.Span, visit func(ipnum.Span)) {
	for used := lowBits(uint(n.slots)) &^ n.free(); used != 0; {
		slot := uint(bits.TrailingZeros64(used))
		held := uint(bits.TrailingZeros64(^(n.held >> slot)))
		count := max(held, 1)
		used &^= lowBits(count) << slot

		span := ipnum.NewSpan(m.family, n.addrOf(slot), n.addrOf(slot+count-1).Last(uint(n.shift)))
		switch {
		case !span.Overlaps(within):
		case held > 0:
			visit(span)
		default:
			m.visitTaken(n.kid(slot), within, visit)
		}
	}
}
