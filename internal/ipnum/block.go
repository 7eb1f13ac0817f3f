package ipnum

import "net/netip"

// Block is an aligned run of 2^Order addresses: a prefix without host bits.
// The zero value is no block.
type Block struct {
	Base   Uint128
	Order  uint8
	Family Family
}

// Mapped returns ::ffff:0:0/96, whose addresses most programs read as IPv4.
func Mapped() Block { return Block{Uint128{Lo: 0xffff << 32}, 32, V6} }

// BlockOf masks p and then unmaps it. An invalid prefix gives the zero Block.
func BlockOf(p netip.Prefix) Block {
	if !p.IsValid() {
		return Block{}
	}
	n, f := FromAddrVerbatim(p.Addr())
	order := f.Width() - uint(p.Bits())
	n = n.Floor(order)
	// Masking has cleared a bit of the mapped marker unless order <= 32.
	if n.Floor(32) == Mapped().Base {
		return Block{n.And(Ones(32)), uint8(order), V4}
	}
	return Block{n, uint8(order), f}
}

// IsValid reports whether b is a block.
func (b Block) IsValid() bool { return b.Family != 0 }

// Last returns the last address of b.
func (b Block) Last() Uint128 { return b.Base.Last(uint(b.Order)) }

// Interval returns the first and last address of b.
func (b Block) Interval() Interval { return Interval{b.Base, b.Last()} }

// Span returns the addresses of b.
func (b Block) Span() Span { return b.Interval().In(b.Family) }

// Bits returns the prefix length of b.
func (b Block) Bits() int { return int(b.Family.Width()) - int(b.Order) }

// Prefix returns b as a prefix; the zero Prefix for the zero Block.
func (b Block) Prefix() netip.Prefix {
	if !b.IsValid() {
		return netip.Prefix{}
	}
	return netip.PrefixFrom(b.Family.Addr(b.Base), b.Bits())
}
