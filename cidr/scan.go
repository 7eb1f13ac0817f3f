package cidr

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// A scanResult is what some text most likely means, and its most severe problem.
// Strict and lenient parsers share it, so a strict parser suggests exactly what a
// lenient one would return.
type scanResult struct {
	value    Range // invalid if there is no good guess
	severity severity
	reason   string
}

type severity uint8

const (
	valid     severity = iota
	ambiguous          // Kubernetes accepts it, but programs disagree on its meaning
	malformed
)

const notAnAddress = "not an IP address; write one like 192.0.2.0 or 2001:db8::"

// report records a problem, unless one as severe is already known.
func (r *scanResult) report(s severity, reason string) {
	if s > r.severity {
		r.severity, r.reason = s, reason
	}
}

func scanRange(s string) scanResult {
	var r scanResult
	switch from, to, separator := cutEnds(s); {
	case separator == "-":
		r.scanEnds(strings.TrimSpace(from), strings.TrimSpace(to))
	case separator != "":
		if r.scanEnds(strings.TrimSpace(from), strings.TrimSpace(to)); !r.value.IsValid() {
			return scanResult{severity: malformed, reason: notAnAddress} // such as 10..0.0/8
		}
		r.report(malformed, "the first and last address must be joined by a hyphen")
	case strings.Contains(s, "/"):
		r.scanCIDR(strings.TrimSpace(s))
	default:
		a := r.addr(strings.TrimSpace(s))
		r.value = RangeFrom(a, a)
	}
	return r
}

// cutEnds cuts s at a hyphen, or at what people and editors write for one.
func cutEnds(s string) (from, to, separator string) {
	for _, separator := range [...]string{"-", "...", "..", "–", "—"} {
		// After a % or a /, it is part of a zone or a length.
		if from, to, found := strings.Cut(s, separator); found && !strings.ContainsAny(from, "%/") {
			return from, to, separator
		}
	}
	return "", "", ""
}

func scanPrefix(s string) scanResult {
	r := scanRange(s)
	if strings.Contains(s, "/") || !r.value.IsValid() {
		return r
	}
	if _, _, separator := cutEnds(s); separator == "" {
		r.report(malformed, "the prefix length is missing")
		return r
	}
	r.report(malformed, "this is a range; write a CIDR, as address/length")
	if _, ok := r.value.Prefix(); !ok {
		r.value = Range{}
	}
	return r
}

func (r *scanResult) scanCIDR(s string) {
	addrText, lengthText, _ := strings.Cut(s, "/")
	if strings.TrimSpace(addrText) != addrText || strings.TrimSpace(lengthText) != lengthText {
		r.report(malformed, "there is a space next to the slash")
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
		r.report(malformed, "an IPv4-mapped address with a length below 96 is neither IPv4 nor IPv6; write plain IPv4")
		p = netip.PrefixFrom(a.Unmap(), p.Bits())
	}
	if p != p.Masked() {
		r.report(ambiguous, "the address has bits set beyond the prefix length")
	}
	r.value = RangeOfPrefix(p)
}

func (r *scanResult) scanEnds(fromText, toText string) {
	if strings.Contains(fromText+toText, "/") {
		r.report(malformed, "a range has no prefix length; write first-last or address/length")
		return
	}
	if dot := strings.LastIndexByte(fromText, '.'); dot >= 0 && isDecimal(toText) {
		r.report(malformed, "the last address must be written in full")
		toText = fromText[:dot+1] + toText
	}
	from, to := r.addr(fromText).Unmap(), r.addr(toText).Unmap()
	if from.BitLen() != to.BitLen() {
		r.report(malformed, "the range mixes two families; write one range for each")
	} else if to.Less(from) {
		r.report(malformed, "the first address is above the last")
		from, to = to, from
	}
	r.value = RangeFrom(from, to)
}

// addr reads one address and leaves it mapped, since a prefix length after it
// counts the mapped bits. It returns the zero Addr if s is not an address.
func (r *scanResult) addr(s string) netip.Addr {
	s, _, zoned := strings.Cut(s, "%")
	a, err := netip.ParseAddr(s)
	if err != nil {
		if a, err = netip.ParseAddr(trimLeadingZeros(s)); err != nil {
			r.report(malformed, notAnAddress)
			return netip.Addr{}
		}
		r.report(ambiguous, "leading zeros are decimal to Kubernetes but octal to other programs")
	}
	if zoned {
		r.report(malformed, "a zone has meaning on one host only")
	}
	if a.Is4In6() {
		r.report(ambiguous, "an IPv4-mapped address is IPv4 to some programs and IPv6 to others")
	}
	return a
}

// length reads the prefix length that follows a, or returns -1.
func (r *scanResult) length(s string, a netip.Addr) int {
	if mask, err := netip.ParseAddr(s); err == nil && mask.BitLen() == a.BitLen() {
		if ones, bits := net.IPMask(mask.AsSlice()).Size(); bits != 0 {
			r.report(malformed, "a netmask is given instead of a prefix length")
			return ones
		}
	}
	n, err := strconv.Atoi(s)
	if err != nil || !isDecimal(s) || n > a.BitLen() {
		r.report(malformed, "the prefix length must be a number from 0 to "+strconv.Itoa(a.BitLen()))
		return -1
	}
	if len(s) > 1 && s[0] == '0' {
		r.report(ambiguous, "the prefix length has a leading zero")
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
