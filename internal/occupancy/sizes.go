package occupancy

import (
	"math/bits"

	"example.com/cidrplan/internal/ipnum"
)

// A free CIDR is a free aligned block that is not half of a larger one. With
// these slots there are three, of 1, 2 and 4 slots:
//
//	[ # . . . . . . . ]
//	    - --- -------

// orders is a set of block orders: bit n stands for order n.
type orders ipnum.Uint128

func only(order uint) orders { return orders(ipnum.From64(1).Lsh(order)) }

func (o orders) union(other orders) orders { return orders{Hi: o.Hi | other.Hi, Lo: o.Lo | other.Lo} }

func (o orders) has(order uint) bool { return ipnum.Uint128(o).Rsh(order).Lo&1 != 0 }

// sizes says which free CIDRs a part has.
type sizes struct {
	orders orders // order 0 only for an address that is not an edge
	edge   bool   // one is a single address that ends in 0x00 or 0xff
}

func (s sizes) usable(skipEdges bool) orders {
	if s.edge && !skipEdges {
		s.orders.Lo |= 1
	}
	return s.orders
}

// cidrStarts returns the first slot of each free CIDR of 2^log slots. It takes the
// starts of all aligned free runs of that length, and also returns those of twice it.
func cidrStarts(runs uint64, log int) (starts, doubled uint64) {
	if log < stride {
		doubled = doubleRuns(runs, log)
	}
	return runs &^ (doubled | doubled<<(uint(1)<<log%64)), doubled
}

// sizes returns the free CIDRs of p, as if all around it were taken.
func (p part) sizes() sizes {
	if p.node == nil {
		if p.order == 0 && isEdge(p.base.Lo) {
			return sizes{edge: true}
		}
		return sizes{orders: only(p.order)}
	}
	var s sizes
	if cache := p.summary(); cache == nil {
		s = p.sizesInSlots()
	} else {
		if !cache.hasSizes {
			cache.sizes, cache.hasSizes = p.sizesInSlots(), true
		}
		s = cache.sizes
	}
	// The space around a smaller node has one free CIDR of each order between.
	s.orders = s.orders.union(orders(ipnum.Ones(p.order).AndNot(ipnum.Ones(uint(p.node.order)))))
	return s
}

func (p part) sizesInSlots() (s sizes) {
	n := p.node
	var logs, starts uint64
	for log, runs := 0, p.slots&n.free(); runs != 0; log++ {
		if starts, runs = cidrStarts(runs, log); log == 0 && n.shift == 0 {
			s.edge, starts = starts&n.edges() != 0, starts&^n.edges()
		}
		if starts != 0 {
			logs |= 1 << log
		}
	}
	s.orders = orders(ipnum.From64(logs).Lsh(uint(n.shift)))
	for slots := p.partlyFree(); slots != 0; slots &= slots - 1 {
		below := p.below(uint(bits.TrailingZeros64(slots))).sizes()
		s.orders, s.edge = s.orders.union(below.orders), s.edge || below.edge
	}
	return s
}

// first returns the lowest free CIDR of this order in p that is not a skipped address.
func (p part) first(order uint, skip *Skip) (ipnum.Uint128, bool) {
	n := p.node
	switch {
	case n == nil:
		return p.base, order == p.order && (order > 0 || !skip.Has(p.base))
	case order >= uint(n.order) && order < p.order:
		return n.base.Floor(order).Xor(ipnum.Uint128(only(order))), true
	case order >= uint(n.shift):
		starts, runs := uint64(0), p.slots&n.free()
		for log := range min(int(order-uint(n.shift)), stride+1) + 1 {
			starts, runs = cidrStarts(runs, log)
		}
		for ; starts != 0; starts &= starts - 1 {
			if base := n.addrOf(uint(bits.TrailingZeros64(starts))); order > 0 || !skip.Has(base) {
				return base, true
			}
		}
		return ipnum.Uint128{}, false
	}
	for slots := p.partlyFree(); slots != 0; slots &= slots - 1 {
		if below := p.below(uint(bits.TrailingZeros64(slots))); below.sizes().usable(skip.Edges).has(order) {
			if base, ok := below.first(order, skip); ok {
				return base, true
			}
		}
	}
	return ipnum.Uint128{}, false
}
