package ipnum

import (
	"encoding/binary"
	"net/netip"
)

// A Span is too large for the compiler to keep in registers, and copying one
// that was just written stalls the CPU. Searches that take a few nanoseconds use
// the functions here, which make no copy.

// Bounds returns the interval and the family of s.
func (s *Span) Bounds() (Interval, Family) { return s.interval.V, s.family.V }

// SetBounds sets s to b.In(f).
func (s *Span) SetBounds(b Interval, f Family) { s.interval.V, s.family.V = b, f }

// PrefixBounds returns the Bounds of BlockOf(p).Span().
func PrefixBounds(p netip.Prefix) (Interval, Family) {
	a := p.Addr()
	if a.Is4() && p.IsValid() {
		n, host := number4(a), uint64(1<<32-1)>>(p.Bits()&63)
		return Interval{Uint128{Lo: n &^ host}, Uint128{Lo: n | host}}, V4
	}
	if p.IsValid() && !a.Is4In6() {
		b := a.AsSlice()
		n, host := Uint128{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}, Ones(uint(128-p.Bits()))
		return Interval{n.AndNot(host), n.Or(host)}, V6
	}
	block := BlockOf(p)
	return block.Interval(), block.Family
}
