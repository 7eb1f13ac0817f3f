package hierarchy

import (
	"iter"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/ipam"
)

// Size describes the blocks to give a network. At least one length must be set.
type Size struct {
	// IPv4Bits and IPv6Bits are prefix lengths. Zero means no block of that family.
	IPv4Bits int `json:"ipv4Bits,omitempty" yaml:"ipv4Bits,omitempty"`
	IPv6Bits int `json:"ipv6Bits,omitempty" yaml:"ipv6Bits,omitempty"`
	// Order says where in the parent a new block goes. The zero value is
	// [ipam.BestFit], which keeps large blocks free. [ipam.Spread] leaves each
	// block room to grow. [ipam.Lowest] and [ipam.Highest] fill from one end.
	Order ipam.Order `json:"order,omitempty" yaml:"order,omitempty"`
}

// lengths returns the prefix length for each of families.
func (s Size) lengths() [len(families)]int { return [...]int{s.IPv4Bits, s.IPv6Bits} }

// checkSize checks that s describes blocks that n could be given.
func (n *network) checkSize(s Size) error {
	path := n.path
	if n.parent == nil {
		return invalidf("path", "the root has no parent to take a block from; name a network below it, or give it space with Import")
	}
	for i, bits := range s.lengths() {
		if f := cidr.Family(families[i]); bits < 0 || bits > f.BitLen() {
			return invalidf([...]string{"ipv4Bits", "ipv6Bits"}[i],
				"%s asks for a /%d, which %v does not have; give a length from 1 to %d", quote(path), bits, f, f.BitLen())
		}
	}
	if s.IPv4Bits == 0 && s.IPv6Bits == 0 {
		return invalidf("size", "%s asks for no block; set IPv4Bits, IPv6Bits or both", quote(path))
	}
	switch s.Order {
	case ipam.NextFit, ipam.BestFit, ipam.Spread, ipam.Lowest, ipam.Highest:
		return nil
	}
	return invalidf("order", "%s asks for %v; use BestFit, Spread, Lowest or Highest", quote(path), s.Order)
}

// openBlocks yields the blocks of n, of family f, in which a child may be placed.
func (n *network) openBlocks(f ipnum.Family) iter.Seq[*block] {
	return func(yield func(*block) bool) {
		for _, b := range n.blocks.all() {
			if b.Family != f {
				continue
			}
			if cover, _ := b.coverBelow(n); cover == nil && !yield(b) {
				return
			}
		}
	}
}

// findRoom returns the free space that how chooses for a child's block of this
// order, and the block of n that it lies in. That is nil if there is no room.
func (n *network) findRoom(f ipnum.Family, order uint8, how ipam.Order) (best ipnum.Block, in *block) {
	for b := range n.openBlocks(f) {
		if free, ok := b.findRoom(order, how); ok && (in == nil || isBetter(free, best, how)) {
			best, in = free, b
		}
	}
	return best, in
}

func (n *network) largestFree(f ipnum.Family) (ipnum.Block, bool) {
	largest, in := n.findRoom(f, 0, ipam.Spread)
	return largest, in != nil
}

// findRoom returns free space in b, at whose start a block of this order goes.
func (b *block) findRoom(order uint8, how ipam.Order) (free ipnum.Block, ok bool) {
	switch {
	case order > b.Order:
		return free, false
	case b.inside == nil && how == ipam.Highest:
		return ipnum.Block{Base: b.Last().Floor(uint(order)), Order: order, Family: b.Family}, true
	case b.inside == nil:
		return b.Block, true
	case how == ipam.Lowest || how == ipam.Highest:
		base, ok := b.inside.taken.Find(b.Interval(), occupancy.Query{Order: order, Downward: how == ipam.Highest})
		return ipnum.Block{Base: base, Order: order, Family: b.Family}, ok
	case how == ipam.Spread:
		free, ok = b.inside.taken.LargestFree(b.Interval())
		return free, ok && free.Order >= order
	}
	return b.inside.taken.BestFit(b.Interval(), order)
}

// isBetter compares the free space that was found in two blocks of one parent.
func isBetter(a, b ipnum.Block, how ipam.Order) bool {
	switch how {
	case ipam.Lowest:
		return a.Base.Less(b.Base)
	case ipam.Highest:
		return b.Base.Less(a.Base)
	default:
		return occupancy.Fit{Largest: how == ipam.Spread}.Prefers(a, b)
	}
}
