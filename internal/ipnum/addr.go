package ipnum

import (
	"encoding/binary"
	"net/netip"
)

// Family is an address family, numbered as cidr.Family is. Zero means none.
type Family uint8

// The two families.
const (
	V4 Family = 4
	V6 Family = 6
)

// Width returns the number of bits in an address of f, which must be V4 or V6.
func (f Family) Width() uint {
	if f == V4 {
		return 32
	}
	return 128
}

// Index returns 0 for V4 and 1 for V6, for arrays with one element per family.
func (f Family) Index() int { return int(f>>1) & 1 }

// Addr returns the address of family f with the number n.
func (f Family) Addr(n Uint128) netip.Addr {
	switch f {
	case V4:
		return addr4(n)
	case V6:
		return addr6(n)
	}
	return netip.Addr{}
}

func addr4(n Uint128) netip.Addr {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], uint32(n.Lo))
	return netip.AddrFrom4(b)
}

func addr6(n Uint128) netip.Addr {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:8], n.Hi)
	binary.BigEndian.PutUint64(b[8:], n.Lo)
	return netip.AddrFrom16(b)
}

// number4 returns the number of an IPv4 or IPv4-mapped address.
func number4(a netip.Addr) uint64 {
	b := a.As4()
	return uint64(binary.BigEndian.Uint32(b[:]))
}

// FromAddr returns the number and family of a, reading an IPv4-mapped address
// as IPv4 and ignoring a zone. The zero Addr has no family.
func FromAddr(a netip.Addr) (Uint128, Family) {
	if a.Is4() || a.Is4In6() {
		return Uint128{Lo: number4(a)}, V4
	}
	if !a.IsValid() {
		return Uint128{}, 0
	}
	b := a.AsSlice() // As16 returns a copy, which stalls the CPU
	return Uint128{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}, V6
}

// FromAddrVerbatim is like FromAddr but leaves a mapped address in IPv6, as
// arithmetic on IPv6 ranges that pass through the mapped space needs.
func FromAddrVerbatim(a netip.Addr) (Uint128, Family) {
	n, f := FromAddr(a)
	if a.Is4In6() {
		return n.Or(Mapped().Base), V6
	}
	return n, f
}
