package ipnum

// Pair is at most one block a family, in order: the form behind
// cidr.DualStack. The zero value is empty. It takes 24 bytes because an
// allocator keeps one for every holder.
type Pair struct {
	base6  Uint128
	base4  uint32
	layout pairLayout
}

// pairLayout is apart from Pair because the compiler keeps only structs of up
// to four fields in registers.
type pairLayout struct {
	order4, order6 uint8
	first, second  Family
}

// With returns p followed by b, a valid block of a family that p lacks.
func (p Pair) With(b Block) Pair {
	if b.Family == V4 {
		p.base4, p.layout.order4 = uint32(b.Base.Lo), b.Order
	} else {
		p.base6, p.layout.order6 = b.Base, b.Order
	}
	if p.layout.first == 0 {
		p.layout.first = b.Family
	} else {
		p.layout.second = b.Family
	}
	return p
}

// IsZero reports whether p is empty.
func (p Pair) IsZero() bool { return p.layout.first == 0 }

// Has reports whether p has a block of family f.
func (p Pair) Has(f Family) bool {
	return f != 0 && (f == p.layout.first || f == p.layout.second)
}

// First returns the primary block, or the zero Block.
func (p Pair) First() Block { return p.block(p.layout.first) }

// Get returns the block of family f, or the zero Block.
func (p Pair) Get(f Family) Block {
	if !p.Has(f) {
		return Block{}
	}
	return p.block(f)
}

// All yields the blocks of p in order.
func (p Pair) All(yield func(Block) bool) {
	for f, next := p.layout.first, p.layout.second; f != 0; f, next = next, 0 {
		if !yield(p.block(f)) {
			return
		}
	}
}

func (p Pair) block(f Family) Block {
	switch f {
	case V4:
		return Block{Uint128{Lo: uint64(p.base4)}, p.layout.order4, V4}
	case V6:
		return Block{p.base6, p.layout.order6, V6}
	}
	return Block{}
}
