package cidr

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math/big"
	"net/netip"

	"go4.org/netipx"

	"example.com/cidrplan/internal/ipnum"
)

// +kubebuilder:validation:Type=string

// Range is an inclusive run of addresses of one family. It need not be a
// prefix: 192.0.2.5-192.0.2.9 is a Range.
//
// A Range is immutable and comparable, so it can be a map key. The zero value is
// the only invalid Range. It has no addresses: it overlaps nothing, covers
// nothing and is covered by nothing.
type Range ipnum.Span

// RangeOfPrefix returns the addresses of p. It is invalid if p is.
func RangeOfPrefix(p netip.Prefix) (r Range) {
	r.setBounds(ipnum.PrefixBounds(p))
	return r
}

// RangeFrom returns the addresses from from to to, both included. It is
// invalid if either is, or if they are reversed or of different families.
func RangeFrom(from, to netip.Addr) (r Range) {
	r.setEnds(from, to)
	return r
}

// A Range is too large for registers, and copying one that was just written
// stalls the CPU for longer than most methods take. So they use it in place.

func (r *Range) bounds() (ipnum.Interval, ipnum.Family) { return (*ipnum.Span)(r).Bounds() }

func (r *Range) setBounds(b ipnum.Interval, f ipnum.Family) { (*ipnum.Span)(r).SetBounds(b, f) }

// setEnds leaves r as it is, and reports false, if from and to make no range.
func (r *Range) setEnds(from, to netip.Addr) bool {
	first, f := ipnum.FromAddr(from)
	last, other := ipnum.FromAddr(to)
	if f != other || f == 0 || last.Less(first) {
		return false
	}
	r.setBounds(ipnum.Interval{From: first, To: last}, f)
	return true
}

// IsValid reports whether r is not the zero Range.
func (r Range) IsValid() bool {
	_, f := r.bounds()
	return f != 0
}

// IsZero reports whether r is the zero Range, which omitzero leaves out.
func (r Range) IsZero() bool {
	_, f := r.bounds()
	return f == 0
}

// Equal reports whether r == o. It is for packages such as go-cmp.
func (r Range) Equal(o Range) bool { return r == o }

// Family returns the family of r, or zero if r is invalid.
func (r Range) Family() Family {
	_, f := r.bounds()
	return Family(f)
}

// From returns the first address of r, or the zero Addr if r is invalid.
func (r Range) From() netip.Addr {
	b, f := r.bounds()
	return f.Addr(b.From)
}

// To returns the last address of r, or the zero Addr if r is invalid.
func (r Range) To() netip.Addr {
	b, f := r.bounds()
	return f.Addr(b.To)
}

// Size returns the number of addresses in r, as a new value.
func (r Range) Size() *big.Int {
	b, f := r.bounds()
	if f == 0 {
		return new(big.Int)
	}
	if size := b.To.Sub(b.From).Next(); !size.IsZero() {
		return size.Big()
	}
	return new(big.Int).Lsh(big.NewInt(1), 128)
}

// Compare returns -1, 0 or +1 as r sorts before, with or after o: the zero
// Range first, then IPv4, then IPv6; within a family by first address, then
// the larger first. A range thus comes before those that it covers.
func (r Range) Compare(o Range) int {
	a, f := r.bounds()
	b, other := o.bounds()
	if f != other {
		return cmp.Compare(f, other)
	}
	return a.Compare(b)
}

// Contains reports whether a lies in r.
func (r Range) Contains(a netip.Addr) bool { return r.contains(a) }

func (r *Range) contains(a netip.Addr) bool {
	b, f := r.bounds()
	if a.Is4() { // as most are, without the cost of a call
		bytes := a.As4()
		n := uint64(binary.BigEndian.Uint32(bytes[:]))
		return f == ipnum.V4 && n-b.From.Lo <= b.To.Lo-b.From.Lo
	}
	n, other := ipnum.FromAddr(a)
	return f == other && f != 0 && !b.To.Sub(b.From).Less(n.Sub(b.From))
}

// Covers reports whether o is valid and lies entirely in r.
func (r Range) Covers(o Range) bool { return r.covers(&o) }

func (r *Range) covers(o *Range) bool {
	a, f := r.bounds()
	b, other := o.bounds()
	return f == other && f != 0 && a.Covers(b)
}

// Overlaps reports whether r and o share an address.
func (r Range) Overlaps(o Range) bool { return r.overlaps(&o) }

func (r *Range) overlaps(o *Range) bool {
	a, f := r.bounds()
	b, other := o.bounds()
	return f == other && f != 0 && a.Overlaps(b)
}

// Intersect returns the addresses that r and o share, if there are any.
func (r Range) Intersect(o Range) (shared Range, ok bool) {
	if ok = r.overlaps(&o); ok {
		a, f := r.bounds()
		b, _ := o.bounds()
		shared.setBounds(a.Intersect(b), f)
	}
	return shared, ok
}

// Prefix returns r as a prefix, if it is exactly one.
func (r Range) Prefix() (netip.Prefix, bool) {
	b, f := r.bounds()
	block := b.Block(f)
	return block.Prefix(), block.IsValid()
}

// Prefixes returns the fewest prefixes that make up r, in order. It is never nil.
func (r Range) Prefixes() []netip.Prefix {
	b, f := r.bounds()
	if f == 0 {
		return []netip.Prefix{}
	}
	if block := b.Block(f); block.IsValid() {
		return []netip.Prefix{block.Prefix()}
	}
	found := make([]netip.Prefix, 0, 16) // on the stack, so that most results are allocated once
	for block := range ipnum.Span(r).Blocks {
		found = append(found, block.Prefix())
	}
	return append(make([]netip.Prefix, 0, len(found)), found...)
}

// Addrs yields the addresses of r, in order. They are computed on demand, so
// there may be any number.
func (r Range) Addrs() iter.Seq[netip.Addr] {
	first, last := r.From(), r.To()
	return func(yield func(netip.Addr) bool) {
		for a := first; a.IsValid() && yield(a) && a != last; {
			a = a.Next()
		}
	}
}

// Offset returns the position of a in r, counted from 0. It reports false if a
// is not in r, or if its position does not fit in a uint64.
func (r Range) Offset(a netip.Addr) (uint64, bool) {
	n, family := ipnum.FromAddr(a)
	b, own := r.bounds()
	offset := n.Sub(b.From)
	if family != own || family == 0 || !b.Contains(n) || offset.Hi != 0 {
		return 0, false
	}
	return offset.Lo, true
}

// IPRange returns r for use with netipx. [RangeFrom] converts back.
func (r Range) IPRange() netipx.IPRange { return netipx.IPRangeFrom(r.From(), r.To()) }

// String returns r as a CIDR if it is one, which includes a single address, and
// otherwise as "from-to". The zero Range gives "invalid Range".
func (r Range) String() string {
	if _, f := r.bounds(); f == 0 {
		return "invalid Range"
	}
	return string(r.appendTo(make([]byte, 0, maxTextLen)))
}
