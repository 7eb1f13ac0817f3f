package ipnum

// Pair is at most one block per family, in order: the representation of
// cidr.DualStack. The zero value is empty.
//
// It is packed into three words, because an allocator keeps one for every
// holder. For example, 10.1.2.0/24,fd00::/64 is
//
//	base6   0xfd00000000000000_0000000000000000
//	rest    0x06_04_40_08_0a010200
//	          |  |  |  |  |
//	          |  |  |  |  the IPv4 base, 10.1.2.0
//	          |  |  |  the IPv4 order, 32-24
//	          |  |  the IPv6 order, 128-64
//	          |  the first family
//	          the second family
//
// The fields of a missing block are zero, so equal Pairs compare equal with ==.
type Pair struct {
	base6
	rest
}

// These are read-only fields: see the package's documentation.
type (
	base6 struct{ V Uint128 }
	rest  struct{ V uint64 }
)

const (
	order4Shift = 32 + 8*iota
	order6Shift
	firstShift
	secondShift
)

// With returns p followed by b, a valid block of a family that p lacks.
func (p Pair) With(b Block) Pair {
	family := uint64(b.Family) << firstShift
	if p.rest.V != 0 {
		family <<= secondShift - firstShift
	}
	if b.Family == V4 {
		return Pair{p.base6, rest{p.rest.V | family | uint64(b.Order)<<order4Shift | b.Base.Lo}}
	}
	return Pair{base6{b.Base}, rest{p.rest.V | family | uint64(b.Order)<<order6Shift}}
}

// IsZero reports whether p is empty.
func (p Pair) IsZero() bool { return p.rest.V == 0 }

// Has reports whether p has a block of family f.
func (p Pair) Has(f Family) bool {
	return f != 0 && (f == Family(p.rest.V>>firstShift) || f == Family(p.rest.V>>secondShift))
}

// First returns the primary block, or the zero Block.
func (p Pair) First() Block { return p.block(Family(p.rest.V >> firstShift)) }

// Second returns the block that is not primary, or the zero Block.
func (p Pair) Second() Block {
	if f := Family(p.rest.V >> secondShift); f != 0 {
		return p.block(f)
	}
	return Block{}
}

// Get returns the block of family f, or the zero Block.
func (p Pair) Get(f Family) Block {
	if !p.Has(f) {
		return Block{}
	}
	return p.block(f)
}

// All yields the blocks of p in order.
func (p Pair) All(yield func(Block) bool) {
	for families := p.rest.V >> firstShift; families != 0; families >>= secondShift - firstShift {
		if !yield(p.block(Family(families))) {
			return
		}
	}
}

// block requires that p has family f, or that both are zero.
func (p Pair) block(f Family) Block {
	if f == V4 {
		return Block{Uint128{Lo: uint64(uint32(p.rest.V))}, uint8(p.rest.V >> order4Shift), V4}
	}
	return Block{p.base6.V, uint8(p.rest.V >> order6Shift), f}
}
