package plan

import (
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// privateSpace lists where new ranges go, best first. The top of 10.0.0.0/8 leads
// because the networks that a plan does not mention tend to start at its bottom.
var privateSpace = []cidr.Range{
	cidr.MustParseRange("10.192.0.0/10"),
	cidr.MustParseRange("10.0.0.0/8"),
	cidr.MustParseRange("172.16.0.0/12"),
	cidr.MustParseRange("100.64.0.0/10"),
	cidr.MustParseRange("192.168.0.0/16"),
	cidr.MustParseRange("fd00:10::/32"),
	cidr.MustParseRange("fd00::/8"),
}

// fitLowest places a block of each length in within, which has one family, and
// outside avoid: the largest first, each at the lowest free address. Unlike
// cidr.Fit's best fit, that keeps to the start of a space, as privateSpace needs.
func fitLowest(within, avoid []cidr.Range, lengths ...int) ([]netip.Prefix, bool) {
	free := cidr.Subtract(within, append(slices.Clip(avoid), cidr.Range(ipnum.Mapped().Span())))
	placed := make([]netip.Prefix, len(lengths))
	for _, length := range slices.Compact(slices.Sorted(slices.Values(lengths))) {
		for i := range lengths {
			if lengths[i] != length {
				continue
			}
			if placed[i] = lowestBlock(free, length); !placed[i].IsValid() {
				return nil, false
			}
			free = cidr.Subtract(free, []cidr.Range{cidr.RangeOfPrefix(placed[i])})
		}
	}
	return placed, true
}

// lowestBlock returns the first block of that length in free, or the zero Prefix.
func lowestBlock(free []cidr.Range, length int) netip.Prefix {
	for _, r := range free {
		if width := r.Family().BitLen(); length >= 0 && length <= width {
			if room := cidr.Range(ipnum.Span(r).Align(uint(width - length))); room.IsValid() {
				return netip.PrefixFrom(room.From(), length)
			}
		}
	}
	return netip.Prefix{}
}

// fitPrivate places blocks of those lengths in one of the private spaces of family f.
func fitPrivate(f cidr.Family, avoid []cidr.Range, lengths ...int) ([]netip.Prefix, bool) {
	spaces := rangesOfFamily(privateSpace, f)
	for _, space := range spaces {
		if placed, ok := fitLowest([]cidr.Range{space}, avoid, lengths...); ok {
			return placed, true
		}
	}
	return fitLowest(spaces, avoid, lengths...)
}

// A freeSpace suggests ranges that nothing in a cluster uses. A search takes
// linear time, so there is only one for each role and size.
type freeSpace struct {
	*resolved
	subnets   []cidr.Range // that nodes are on
	taken     []cidr.Range // everything else, and what has been suggested
	suggested map[spaceRequest]cidr.Range
}

type spaceRequest struct {
	role   Role
	family cidr.Family
	length int
}

func (s *freeSpace) load() {
	s.suggested = make(map[spaceRequest]cidr.Range)
	s.taken = slices.Concat(s.heldBlocks(), s.heldCNIBlocks(), s.nodeAddresses())
	for _, n := range s.valid {
		if n.Role == RoleNode && !isAddress(n.Range) {
			s.subnets = append(s.subnets, n.Range)
		} else {
			s.taken = append(s.taken, n.Range)
		}
	}
	s.subnets, s.taken = cidr.Merge(s.subnets...), cidr.Merge(s.taken...)
}

// find returns a free range with that prefix length for the role, or the zero Range.
func (s *freeSpace) find(role Role, f cidr.Family, length int) cidr.Range {
	if s.suggested == nil {
		s.load()
	}
	request := spaceRequest{role, f, length}
	r, known := s.suggested[request]
	if !known {
		if role == RoleLoadBalancer || role == RoleVIP {
			r = s.besideNodes(f, length)
		} else if placed, ok := fitPrivate(f, slices.Concat(s.taken, s.subnets, s.refused(role)), length); ok {
			r = cidr.RangeOfPrefix(placed[0])
		}
		if s.suggested[request] = r; r.IsValid() {
			s.taken = append(s.taken, r)
		}
	}
	return r
}

// refused returns the private space that the installer does not take for the role.
func (s *freeSpace) refused(role Role) []cidr.Range {
	for _, n := range s.valid {
		if allowed := serviceSpace(n); role == RoleService && allowed != nil {
			return cidr.Subtract(rangesOfFamily(privateSpace, cidr.IPv4), allowed)
		}
	}
	return nil
}

// besideNodes finds room in a node subnet, where clients can reach it. It keeps
// off the subnet's ends and its second address, which is usually the router's.
func (s *freeSpace) besideNodes(f cidr.Family, length int) cidr.Range {
	var within []cidr.Range
	for _, subnet := range s.subnets {
		if r := cidr.RangeFrom(subnet.From().Next().Next(), subnet.To().Prev()); r.IsValid() && r.Family() == f {
			within = append(within, r)
		}
	}
	placed, ok := fitLowest(within, s.taken, length)
	if !ok {
		return cidr.Range{}
	}
	return cidr.RangeOfPrefix(placed[0])
}

// suchAs returns ", such as" and a free range to take n's place, or "" if there
// is none.
func (s *freeSpace) suchAs(n Network) string { return suchAs(s.like(n)) }

// near returns a free pod range of that length, as close to r as possible, or the zero Range.
func (s *freeSpace) near(r cidr.Range, length int) cidr.Range {
	if s.suggested == nil {
		s.load()
	}
	avoid := slices.Concat(s.taken, s.subnets)
	for around := widen(r, min(prefixBits(r), length)-1); around.IsValid(); around = widen(around, prefixBits(around)-1) {
		if placed, ok := fitLowest([]cidr.Range{around}, avoid, length); ok {
			return cidr.RangeOfPrefix(placed[0])
		}
	}
	return s.find(RolePod, r.Family(), length)
}

// widen returns the CIDR of that length around r. It returns the zero Range unless
// that is private, as r may be the only public space that its user owns.
func widen(r cidr.Range, length int) cidr.Range {
	if wider := prefixAround(r.From(), length); wider.Covers(r) && isPrivate(wider) {
		return wider
	}
	return cidr.Range{}
}

// prefixAround returns the CIDR of that length that contains a, or the zero Range.
func prefixAround(a netip.Addr, length int) cidr.Range {
	return cidr.RangeOfPrefix(netip.PrefixFrom(a, length).Masked())
}

func isPrivate(r cidr.Range) bool {
	return slices.ContainsFunc(privateSpace, func(space cidr.Range) bool { return space.Covers(r) })
}

// like returns a free range to take n's place, or the zero Range. For a pod range
// too large to place, it tries smaller ones.
func (s *freeSpace) like(n Network) cidr.Range {
	f, length := n.Range.Family(), prefixBits(n.Range)
	longest := length
	if n.Role == RolePod {
		longest = max(length, byFamily(f, 16, 48))
	}
	for ; length <= longest; length++ {
		if r := s.find(n.Role, f, length); r.IsValid() {
			return r
		}
	}
	return cidr.Range{}
}

// suchAsSized is like suchAs, for a range with that prefix length.
func (s *freeSpace) suchAsSized(role Role, f cidr.Family, length int) string {
	return suchAs(s.find(role, f, length))
}

func suchAs(r cidr.Range) string {
	if r.IsValid() {
		return ", such as " + rangeText(r)
	}
	return ""
}

// machines returns the addresses of nodes, and the VIPs.
func (s *freeSpace) machines() addressSet {
	stated := filter(s.valid, func(n Network) bool { return n.Role == RoleVIP || n.Role == RoleNode && isAddress(n.Range) })
	return newAddressSet(append(rangesOf(stated), s.nodeAddresses()...))
}

// nodeAddresses returns the valid addresses of all nodes.
func (c Cluster) nodeAddresses() []cidr.Range {
	var addresses []cidr.Range
	for i := range c.Nodes {
		for _, a := range c.Nodes[i].Addresses {
			if r := rangeOfAddr(a); r.IsValid() {
				addresses = append(addresses, r)
			}
		}
	}
	return addresses
}
