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

// BlockOf unmaps and masks p. An invalid prefix gives the zero Block.
//
// The length after a mapped address counts either the IPv4 bits, as it does
// when the address came from a net.IP, or all 128. One that can be neither is invalid:
//
//	::ffff:10.1.0.0/16   10.1.0.0/16
//	::ffff:10.1.0.0/112  10.1.0.0/16
//	::ffff:10.1.0.0/64   the zero Block
func BlockOf(p netip.Prefix) Block {
	if p.Addr().Is4() && p.IsValid() { // as most are, without 128-bit arithmetic
		order := uint8(32 - p.Bits())
		return Block{From64(number4(p.Addr()) >> (order % 64) << (order % 64)), order, V4}
	}
	n, f := FromAddr(p.Addr())
	bits := p.Bits()
	if f == V4 && bits > 32 {
		bits -= 96
	}
	if bits < 0 { // as it is for every invalid prefix
		return Block{}
	}
	order := f.Width() - uint(bits)
	return Block{n.Floor(order), uint8(order), f}
}

// WhyInvalid ends a sentence about a prefix for which [BlockOf] gives the zero Block.
func WhyInvalid(p netip.Prefix) string {
	if p.IsValid() {
		return "is " + p.String() + ", which is neither IPv4 nor IPv6; give a mapped address a length of at most 32 or at least 96"
	}
	return "is not valid; give one such as 192.0.2.0/24"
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
	switch b.Family {
	case V4:
		return netip.PrefixFrom(addr4(b.Base), 32-int(b.Order))
	case V6:
		return netip.PrefixFrom(addr6(b.Base), 128-int(b.Order))
	}
	return netip.Prefix{}
}
