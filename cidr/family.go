package cidr

import (
	"net/netip"
	"strconv"

	"example.com/cidrplan/internal/ipnum"
)

// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString

// Family is an IP address family. The zero value means none.
type Family uint16 // not a byte, since Kubernetes writes any slice of bytes as base64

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
