package cidr

import (
	"strings"

	"example.com/cidrplan/internal/ipnum"
)

// The room for the text of any Range or DualStack, of most, and of an IPv4 Range.
const (
	maxTextLen   = 2*len("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff") + len("-")
	usualTextLen = 64
	ipv4TextLen  = 2*len("255.255.255.255") + len("-")
)

// newText returns a buffer that has room for the text of r, unless that is unusually long.
func (r *Range) newText() []byte {
	if _, f := r.bounds(); f == ipnum.V4 {
		return make([]byte, 0, ipv4TextLen)
	}
	return make([]byte, 0, usualTextLen)
}

func (r *Range) appendTo(text []byte) []byte {
	b, f := r.bounds()
	return appendRange(text, b, f)
}

func appendRange(text []byte, b ipnum.Interval, f ipnum.Family) []byte {
	if f == 0 {
		return text
	}
	text = appendAddr(text, b.From, f)
	if block := b.Block(f); block.IsValid() {
		return appendDecimal(append(text, '/'), uint8(block.Bits()))
	}
	return appendAddr(append(text, '-'), b.To, f)
}

// appendAddr writes IPv4 itself, which saves the conversion to a netip.Addr.
func appendAddr(text []byte, n ipnum.Uint128, f ipnum.Family) []byte {
	if f == ipnum.V6 {
		return f.Addr(n).AppendTo(text)
	}
	text = append(appendDecimal(text, uint8(n.Lo>>24)), '.')
	text = append(appendDecimal(text, uint8(n.Lo>>16)), '.')
	text = append(appendDecimal(text, uint8(n.Lo>>8)), '.')
	return appendDecimal(text, uint8(n.Lo))
}

func appendDecimal(text []byte, n uint8) []byte {
	switch {
	case n < 10:
		return append(text, '0'+n)
	case n < 100:
		return append(text, '0'+n/10, '0'+n%10)
	}
	return append(text, '0'+n/100, '0'+n/10%10, '0'+n%10)
}

// AppendText appends the text that [Range.MarshalText] returns.
func (r Range) AppendText(text []byte) ([]byte, error) {
	b, f := r.bounds() // through appendTo, this would be inlined and copy r
	return appendRange(text, b, f), nil
}

// MarshalText returns the same text as [Range.String], except that the zero
// Range is empty.
func (r Range) MarshalText() ([]byte, error) { return r.appendTo(r.newText()), nil }

// UnmarshalText reads text as [ParseRange] does, except that blank text gives
// the zero Range. On error r is unchanged.
func (r *Range) UnmarshalText(text []byte) error { return r.set(string(text)) }

func (r *Range) set(s string) error {
	if strings.TrimSpace(s) == "" {
		*r = Range{}
		return nil
	}
	return strict.readRange(r, s)
}

func (d DualStack) appendTo(text []byte) []byte {
	text = d.Primary().AppendTo(text)
	if second := ipnum.Pair(d).Second(); second.IsValid() {
		text = second.Prefix().AppendTo(append(text, ','))
	}
	return text
}

// AppendText appends the same text as [DualStack.String].
func (d DualStack) AppendText(text []byte) ([]byte, error) { return d.appendTo(text), nil }

// MarshalText returns the same text as [DualStack.String].
func (d DualStack) MarshalText() ([]byte, error) {
	return d.appendTo(make([]byte, 0, usualTextLen)), nil
}

// UnmarshalText reads text as [ParseDualStack] does. On error d is unchanged.
func (d *DualStack) UnmarshalText(text []byte) error { return d.set(string(text)) }

func (d *DualStack) set(s string) error {
	parsed, err := ParseDualStack(s)
	if err == nil {
		*d = parsed
	}
	return err
}

// MarshalText returns "IPv4" or "IPv6", or no text for the zero Family.
func (f Family) MarshalText() ([]byte, error) {
	switch f {
	case IPv4, IPv6:
		return []byte(f.String()), nil
	case 0:
		return []byte{}, nil
	}
	return nil, invalidf("%v is not a family; use IPv4 or IPv6", f)
}

// UnmarshalText reads "IPv4" or "IPv6" in any case. Blank text gives the zero
// Family. On error f is unchanged.
func (f *Family) UnmarshalText(text []byte) error { return f.set(string(text)) }

func (f *Family) set(s string) error {
	switch name := strings.TrimSpace(s); {
	case strings.EqualFold(name, "IPv4"):
		*f = IPv4
	case strings.EqualFold(name, "IPv6"):
		*f = IPv6
	case name == "":
		*f = 0
	default:
		// With a copy here, s can stay on the caller's stack.
		return &ParseError{Input: strings.Clone(s), Reason: "not a family; write IPv4 or IPv6"}
	}
	return nil
}
