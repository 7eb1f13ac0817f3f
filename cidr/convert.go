package cidr

import (
	"net"
	"net/netip"

	"example.com/cidrplan/internal/ipnum"
)

// PrefixOfAddr returns the /32 or /128 that holds only a. It is invalid if a is.
func PrefixOfAddr(a netip.Addr) netip.Prefix {
	a = a.Unmap()
	return netip.PrefixFrom(a, a.BitLen())
}

// PrefixOfIPNet returns the network of n, without host bits. An IPv4 address
// and its mask may each have 4 or 16 bytes. It fails with [ErrInvalid] if n is
// nil, or if its mask is not that of a prefix of its address's family.
func PrefixOfIPNet(n *net.IPNet) (netip.Prefix, error) {
	if n == nil {
		return netip.Prefix{}, invalidf("the IPNet is nil; give one such as net.ParseCIDR returns")
	}
	a, ok := netip.AddrFromSlice(n.IP)
	if !ok {
		return netip.Prefix{}, invalidf("the IPNet's address has %d bytes; give one of 4 or 16", len(n.IP))
	}
	a = a.Unmap()
	ones, width := n.Mask.Size()
	if a.Is4() && width == 128 {
		ones, width = ones-96, 32
	}
	if width != a.BitLen() || ones < 0 {
		return netip.Prefix{}, invalidf("%v is not a prefix mask for %v; make one with net.CIDRMask(length, %d)", n.Mask, a, a.BitLen())
	}
	return ipnum.BlockOf(netip.PrefixFrom(a, ones)).Prefix(), nil
}
