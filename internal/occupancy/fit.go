package occupancy

import (
	"math/bits"
	"slices"

	"example.com/cidrplan/internal/ipnum"
)

// Fit chooses among the free CIDRs that have room for a block: the smallest, or
// the largest. Of equals it takes the lowest.
type Fit struct {
	Order   uint8
	Largest bool
}

// Prefers reports whether f chooses the free CIDR a over b.
func (f Fit) Prefers(a, b ipnum.Block) bool {
	if a.Order != b.Order {
		return a.Order > b.Order == f.Largest
	}
	return a.Base.Less(b.Base)
}

// pick returns the order that f chooses.
func (f Fit) pick(free orders) (order uint, ok bool) {
	fitting := ipnum.Uint128(free).AndNot(ipnum.Ones(uint(f.Order)))
	switch {
	case fitting.IsZero():
		return 0, false
	case f.Largest:
		return fitting.Len() - 1, true
	case fitting.Lo != 0:
		return uint(bits.TrailingZeros64(fitting.Lo)), true
	}
	return 64 + uint(bits.TrailingZeros64(fitting.Hi)), true
}

// Skip describes addresses that are never handed out singly. The zero value has none.
type Skip struct {
	Edges bool            // those that end in 0x00 or 0xff
	Addrs []ipnum.Uint128 // sorted
}

// Has reports whether addr is skipped.
func (s *Skip) Has(addr ipnum.Uint128) bool {
	if s.Edges && isEdge(addr.Lo) {
		return true
	}
	_, listed := slices.BinarySearchFunc(s.Addrs, addr, ipnum.Uint128.Compare)
	return listed
}

// BestFit returns the smallest free CIDR of within that has room for a block of
// this order, and the lowest of equals.
func (m *Map) BestFit(within ipnum.Interval, order uint8) (free ipnum.Block, ok bool) {
	return m.fit(within, Fit{Order: order})
}

// LargestFree returns the largest free CIDR of within, and the lowest of equals.
func (m *Map) LargestFree(within ipnum.Interval) (free ipnum.Block, ok bool) {
	return m.fit(within, Fit{Largest: true})
}

func (m *Map) fit(within ipnum.Interval, f Fit) (ipnum.Block, bool) {
	m.beginSummaries()
	if all := (ipnum.Block{Order: 128, Family: m.family}); within == all.Interval() && m.IsFree(all) {
		return all, true // the one order that a set of orders has no bit for
	}
	var none Skip
	order, ok := f.pick(m.ordersIn(within, &none))
	if !ok {
		return ipnum.Block{}, false
	}
	return m.firstIn(within, order, &none)
}

// ordersIn returns the orders of the free CIDRs of within that are not a skipped address.
func (m *Map) ordersIn(within ipnum.Interval, skip *Skip) (all orders) {
	for b := range within.In(m.family).Blocks {
		p, uncovered := m.locate(b.Base, uint(b.Order))
		if !uncovered {
			continue
		}
		free := p.sizes().usable(skip.Edges)
		if free.has(0) && len(skip.Addrs) > 0 {
			if _, ok := p.first(0, skip); !ok {
				free.Lo &^= 1
			}
		}
		all = all.union(free)
	}
	return all
}

// firstIn returns the lowest of those free CIDRs that has this order.
func (m *Map) firstIn(within ipnum.Interval, order uint, skip *Skip) (ipnum.Block, bool) {
	for b := range within.In(m.family).Blocks {
		if p, uncovered := m.locate(b.Base, uint(b.Order)); uncovered {
			if base, ok := p.first(order, skip); ok {
				return ipnum.Block{Base: base, Order: uint8(order), Family: m.family}, true
			}
		}
	}
	return ipnum.Block{}, false
}
