package cidr

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// A reading is what a text most likely means, and the worst thing wrong with
// it. Strict and lenient parsers share it, so a strict parser suggests exactly
// what a lenient one would return.
type reading struct {
	meant  Range // invalid if there is no good guess
	grade  grade
	reason string
}

type grade uint8

const (
	clean     grade = iota
	ambiguous       // Kubernetes accepts it, but programs disagree on its meaning
	wrong
)

// note records a fault, unless one as bad is known already.
func (r *reading) note(g grade, reason string) {
	if g > r.grade {
		r.grade, r.reason = g, reason
	}
}

func readRange(s string) reading {
	var r reading
	switch from, to, dashed := strings.Cut(s, "-"); {
	case dashed && !strings.ContainsAny(from, "%/"): // after those, a dash is part of a zone or length
		r.readEnds(strings.TrimSpace(from), strings.TrimSpace(to))
	case strings.Contains(s, "/"):
		r.readCIDR(strings.TrimSpace(s))
	default:
		a := r.addr(strings.TrimSpace(s))
		r.meant = RangeFrom(a, a)
	}
	return r
}

func readPrefix(s string) reading {
	r := readRange(s)
	if strings.Contains(s, "/") || !r.meant.IsValid() {
		return r
	}
	if !strings.Contains(s, "-") {
		r.note(wrong, "the prefix length is missing")
		return r
	}
	r.note(wrong, "this is a range; write a CIDR, as address/length")
	if _, ok := r.meant.Prefix(); !ok {
		r.meant = Range{}
	}
	return r
}

func (r *reading) readCIDR(s string) {
	addrText, lengthText, _ := strings.Cut(s, "/")
	if strings.TrimSpace(addrText) != addrText || strings.TrimSpace(lengthText) != lengthText {
		r.note(wrong, "there is space beside the slash")
	}
	a := r.addr(strings.TrimSpace(addrText))
	if !a.IsValid() {
		return
	}
	p := netip.PrefixFrom(a, r.length(strings.TrimSpace(lengthText), a))
	if !p.IsValid() {
		return
	}
	if a.Is4In6() && p.Bits() < 96 {
		r.note(wrong, "an IPv4-mapped address with a length below 96 is of neither family; write plain IPv4")
		p = netip.PrefixFrom(a.Unmap(), p.Bits())
	}
	if p != p.Masked() {
		r.note(ambiguous, "the address has bits set beyond the prefix length")
	}
	r.meant = RangeOfPrefix(p)
}

func (r *reading) readEnds(fromText, toText string) {
	if strings.Contains(fromText+toText, "/") {
		r.note(wrong, "a range has no prefix length; write first-last or address/length")
		return
	}
	if dot := strings.LastIndexByte(fromText, '.'); dot >= 0 && isDecimal(toText) {
		r.note(wrong, "the last address must be written in full")
		toText = fromText[:dot+1] + toText
	}
	from, to := r.addr(fromText).Unmap(), r.addr(toText).Unmap()
	if from.BitLen() != to.BitLen() {
		r.note(wrong, "the ends are of two families; write one range for each")
	} else if to.Less(from) {
		r.note(wrong, "the first address is above the last")
		from, to = to, from
	}
	r.meant = RangeFrom(from, to)
}

// addr reads one address and leaves it mapped, since a prefix length after it
// counts the mapped bits. It returns the zero Addr if s is none.
func (r *reading) addr(s string) netip.Addr {
	s, _, zoned := strings.Cut(s, "%")
	a, err := netip.ParseAddr(s)
	if err != nil {
		if a, err = netip.ParseAddr(trimLeadingZeros(s)); err != nil {
			r.note(wrong, "not an IP address; write one like 192.0.2.0 or 2001:db8::")
			return netip.Addr{}
		}
		r.note(ambiguous, "leading zeros are decimal to Kubernetes but octal to other programs")
	}
	if zoned {
		r.note(wrong, "a zone has meaning on one host only")
	}
	if a.Is4In6() {
		r.note(ambiguous, "an IPv4-mapped address is IPv4 to some programs and IPv6 to others")
	}
	return a
}

// length reads the prefix length that follows a, or returns -1.
func (r *reading) length(s string, a netip.Addr) int {
	if mask, err := netip.ParseAddr(s); err == nil && mask.BitLen() == a.BitLen() {
		if ones, bits := net.IPMask(mask.AsSlice()).Size(); bits != 0 {
			r.note(wrong, "a netmask stands where the prefix length belongs")
			return ones
		}
	}
	n, err := strconv.Atoi(s)
	if err != nil || !isDecimal(s) || n > a.BitLen() {
		r.note(wrong, "the prefix length must be a number from 0 to "+strconv.Itoa(a.BitLen()))
		return -1
	}
	if len(s) > 1 && s[0] == '0' {
		r.note(ambiguous, "the prefix length has a leading zero")
	}
	return n
}

func isDecimal(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// trimLeadingZeros removes the zeros that pad each field of an address.
func trimLeadingZeros(s string) string {
	isSeparator := func(c byte) bool { return c == '.' || c == ':' }
	trimmed := make([]byte, 0, len(s))
	for i := range len(s) {
		startsField := len(trimmed) == 0 || isSeparator(trimmed[len(trimmed)-1])
		endsField := i+1 == len(s) || isSeparator(s[i+1])
		if s[i] != '0' || !startsField || endsField {
			trimmed = append(trimmed, s[i])
		}
	}
	return string(trimmed)
}
