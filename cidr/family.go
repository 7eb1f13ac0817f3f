package cidr

import (
	"net/netip"
	"strconv"
	"strings"

	"example.com/cidrplan/internal/ipnum"
)

// Family is an IP address family. The zero value means none.
type Family uint8

// The two families.
const (
	IPv4 Family = 4
	IPv6 Family = 6
)

// FamilyOf returns the family of a. An IPv4-mapped address is IPv4, and the
// zero Addr has no family.
func FamilyOf(a netip.Addr) Family {
	_, f := ipnum.FromAddr(a)
	return Family(f)
}

// BitLen returns the number of bits in an address: 32 for IPv4, 128 for IPv6,
// and 0 for anything else.
func (f Family) BitLen() int {
	if f != IPv4 && f != IPv6 {
		return 0
	}
	return int(ipnum.Family(f).Width())
}

// String returns "IPv4" or "IPv6", as Kubernetes writes them, or "none" for
// the zero Family.
func (f Family) String() string {
	switch f {
	case IPv4:
		return "IPv4"
	case IPv6:
		return "IPv6"
	case 0:
		return "none"
	}
	return "Family(" + strconv.Itoa(int(f)) + ")"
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
func (f *Family) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "ipv4":
		*f = IPv4
	case "ipv6":
		*f = IPv6
	case "":
		*f = 0
	default:
		return &ParseError{Input: string(text), Reason: "not a family; write IPv4 or IPv6"}
	}
	return nil
}
