package cidr

import (
	"math/big"
	"net/netip"
	"strings"

	"go4.org/netipx"

	"example.com/cidrplan/internal/ipnum"
)

// Range is an inclusive run of addresses of one family. It need not be a
// prefix: 192.0.2.5-192.0.2.9 is a Range.
//
// A Range is immutable and comparable, so it can be a map key. The zero value is
// the only invalid Range. It has no addresses: it overlaps nothing, covers
// nothing and is covered by nothing.
type Range ipnum.Span

// RangeOfPrefix returns the addresses of p. It is invalid if p is.
func RangeOfPrefix(p netip.Prefix) Range { return Range(ipnum.BlockOf(p).Span()) }

// RangeFrom returns the addresses from from to to, both included. It is
// invalid if either is, or if they are reversed or of different families.
func RangeFrom(from, to netip.Addr) Range {
	first, family := ipnum.FromAddr(from)
	last, other := ipnum.FromAddr(to)
	if family != other {
		return Range{}
	}
	return Range(ipnum.NewSpan(family, first, last))
}

func (r Range) span() ipnum.Span { return ipnum.Span(r) }

// IsValid reports whether r is not the zero Range.
func (r Range) IsValid() bool { return r.span().IsValid() }

// Family returns the family of r, or zero if r is invalid.
func (r Range) Family() Family { return Family(r.span().Family()) }

// From returns the first address of r, or the zero Addr if r is invalid.
func (r Range) From() netip.Addr { return r.span().Family().Addr(r.span().From()) }

// To returns the last address of r, or the zero Addr if r is invalid.
func (r Range) To() netip.Addr { return r.span().Family().Addr(r.span().To()) }

// Size returns the number of addresses in r, as a new value.
func (r Range) Size() *big.Int {
	if !r.IsValid() {
		return new(big.Int)
	}
	n := r.span().To().Sub(r.span().From()).Big()
	return n.Add(n, big.NewInt(1))
}

// Compare returns -1, 0 or +1 as r sorts before, with or after o: the zero
// Range first, then IPv4, then IPv6; within a family by first address, then
// the larger first. A range thus comes before those that it covers.
func (r Range) Compare(o Range) int { return r.span().Compare(o.span()) }

// Contains reports whether a lies in r.
func (r Range) Contains(a netip.Addr) bool {
	n, family := ipnum.FromAddr(a)
	return r.IsValid() && family == r.span().Family() && r.span().Interval().Contains(n)
}

// Covers reports whether o is valid and lies entirely in r.
func (r Range) Covers(o Range) bool { return r.span().Covers(o.span()) }

// Overlaps reports whether r and o share an address.
func (r Range) Overlaps(o Range) bool { return r.span().Overlaps(o.span()) }

// Intersect returns the addresses that r and o share, if there are any.
func (r Range) Intersect(o Range) (Range, bool) {
	shared := r.span().Intersect(o.span())
	return Range(shared), shared.IsValid()
}

// Prefix returns r as a prefix, if it is exactly one.
func (r Range) Prefix() (netip.Prefix, bool) {
	b, ok := r.span().Block()
	return b.Prefix(), ok
}

// Prefixes returns the fewest prefixes that make up r, in order.
func (r Range) Prefixes() []netip.Prefix { return r.IPRange().Prefixes() }

// IPRange returns r for use with netipx. [RangeFrom] converts back.
func (r Range) IPRange() netipx.IPRange { return netipx.IPRangeFrom(r.From(), r.To()) }

// String returns r as a CIDR if it is one, which includes a single address, and
// otherwise as "from-to". The zero Range gives "invalid Range".
func (r Range) String() string {
	if !r.IsValid() {
		return "invalid Range"
	}
	if p, ok := r.Prefix(); ok {
		return p.String()
	}
	return r.From().String() + "-" + r.To().String()
}

// MarshalText returns the same text as [Range.String], except that the zero
// Range is empty.
func (r Range) MarshalText() ([]byte, error) {
	if !r.IsValid() {
		return []byte{}, nil
	}
	return []byte(r.String()), nil
}

// UnmarshalText reads text as [ParseRange] does, except that blank text gives
// the zero Range. On error r is unchanged.
func (r *Range) UnmarshalText(text []byte) error {
	if strings.TrimSpace(string(text)) == "" {
		*r = Range{}
		return nil
	}
	parsed, err := ParseRange(string(text))
	if err != nil {
		return err
	}
	*r = parsed
	return nil
}
