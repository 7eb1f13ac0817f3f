package cidr

import (
	"strconv"
	"strings"

	"example.com/cidrplan/internal/ipnum"
)

// The room for the text of any Range or DualStack, and of most.
const (
	maxTextLen   = 2*len("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff") + len("-")
	usualTextLen = 64
)

func (r *Range) appendTo(text []byte) []byte {
	b, f := r.bounds()
	if f == 0 {
		return text
	}
	text = f.Addr(b.From).AppendTo(text)
	if block := b.Block(f); block.IsValid() {
		return strconv.AppendInt(append(text, '/'), int64(block.Bits()), 10)
	}
	return f.Addr(b.To).AppendTo(append(text, '-'))
}

// AppendText appends the text that [Range.MarshalText] returns.
func (r Range) AppendText(text []byte) ([]byte, error) { return r.appendTo(text), nil }

// MarshalText returns the same text as [Range.String], except that the zero
// Range is empty.
func (r Range) MarshalText() ([]byte, error) { return r.appendTo(make([]byte, 0, usualTextLen)), nil }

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
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "ipv4":
		*f = IPv4
	case "ipv6":
		*f = IPv6
	case "":
		*f = 0
	default:
		return &ParseError{Input: s, Reason: "not a family; write IPv4 or IPv6"}
	}
	return nil
}
