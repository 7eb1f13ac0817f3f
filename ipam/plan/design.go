package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
)

// Needs is what a new cluster has to hold. Only Nodes is required.
type Needs struct {
	Nodes       int `json:"nodes"`                 // at most 65,536
	PodsPerNode int `json:"podsPerNode,omitempty"` // zero means 110, as for the kubelet
	Services    int `json:"services,omitempty"`    // zero means 4,000; at most 1,048,574

	// Families lists the cluster's families, the primary one first. If it is empty,
	// they are those of Within, or else IPv4 alone.
	Families []cidr.Family `json:"families,omitempty"`
	// Within is the space to use; nil means private space. A list that is empty but
	// not nil has no room. Otherwise a family that it lacks gets private addresses.
	Within []cidr.Range `json:"within,omitzero"`
	// Avoid is space that is in use: the nodes' network, a VPN, another cluster.
	Avoid []cidr.Range `json:"avoid,omitempty"`
}

const (
	defaultPodsPerNode = 110
	defaultServices    = 4000
	maxPodsPerNode     = 1 << 20
)

// Suggested sizes keep to kubeadm's limits, which are the strictest.
var (
	strictest   = component.Of(Kubeadm).Validates
	minHostBits = strictest.MinHostBits
	maxNodes    = 1 << strictest.MaxMaskGap
	maxServices = 1<<strictest.MaxServiceHostBits - 2
)

// Design returns a Cluster that meets n, in which [Check] finds nothing, and whose
// sizes kubeadm, k3s and the control plane accept. It has the smallest pod and
// service range for each family, their node masks, the DNS addresses, and n.Avoid
// as reserved networks.
//
// An IPv4 block has twice the addresses that a node's pods need, which delays their
// reuse, and an IPv6 block is a /64. If that does not fit, blocks shrink as far as
// the pods allow. The error wraps [ErrInvalid] or [ErrNoRoom].
func Design(n Needs) (Cluster, error) {
	if err := n.validate(); err != nil {
		return Cluster{}, err
	}
	if n.Within != nil && len(n.Within) == 0 {
		return Cluster{}, fmt.Errorf("%w: the space to use is an empty list; give a range, or leave the list out to use private space", ErrNoRoom)
	}
	n.PodsPerNode, n.Services = cmp.Or(n.PodsPerNode, defaultPodsPerNode), cmp.Or(n.Services, defaultServices)
	c := Cluster{ExpectedNodes: n.Nodes, PodsPerNode: n.PodsPerNode}
	var services []Network
	for _, f := range n.families() {
		placed, mask, err := n.place(f)
		if err != nil {
			return Cluster{}, err
		}
		*byFamily(f, &c.IPv4Bits, &c.IPv6Bits) = mask
		c.Networks = append(c.Networks, Network{Role: RolePod, Range: cidr.RangeOfPrefix(placed[0])})
		services = append(services, Network{Role: RoleService, Range: cidr.RangeOfPrefix(placed[1])})
	}
	for _, s := range services {
		dns, _ := dnsAddress(s.Range) // no service range is too small for it
		c.Networks, c.DNS = append(c.Networks, s), append(c.DNS, dns)
	}
	for _, r := range n.Avoid {
		c.Networks = append(c.Networks, Network{Role: RoleReserved, Range: r})
	}
	return c, nil
}

func (n Needs) validate() error {
	for _, limit := range []struct {
		name               string
		value, least, most int
	}{
		{"nodes", n.Nodes, 1, maxNodes},
		{"pods per node", n.PodsPerNode, 0, maxPodsPerNode},
		{"services", n.Services, 0, maxServices},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return fmt.Errorf("%w: %d %s; ask for 1 to %d", ErrInvalid, limit.value, limit.name, limit.most)
		}
	}
	for i, f := range n.Families {
		if !slices.Contains(bothFamilies, f) || slices.Contains(n.Families[:i], f) {
			return fmt.Errorf("%w: families %v; name IPv4, IPv6 or both, each once", ErrInvalid, n.Families)
		}
	}
	if slices.Contains(n.Within, cidr.Range{}) || slices.Contains(n.Avoid, cidr.Range{}) {
		return fmt.Errorf("%w: an empty range in the space to use or avoid; remove it", ErrInvalid)
	}
	return nil
}

func (n Needs) families() []cidr.Family {
	if len(n.Families) > 0 {
		return n.Families
	}
	if len(n.Within) == 0 {
		return []cidr.Family{cidr.IPv4}
	}
	var families []cidr.Family
	for _, r := range distinct.By(n.Within, cidr.Range.Family) {
		families = append(families, r.Family())
	}
	return families
}

// mappedSpace runs past ::ffff:0:0/96 on both sides, since a Range that lay within
// would be read as IPv4.
var mappedSpace = cidr.RangeOfPrefix(netip.MustParsePrefix("::/64"))

// place returns the pod and the service range of family f, and the node mask.
func (n Needs) place(f cidr.Family) (placed []netip.Prefix, mask int, err error) {
	width, nodeBits := f.BitLen(), bitsFor(uint64(n.Nodes))
	services := width - max(bitsFor(uint64(n.Services)+2), minHostBits)
	tightest := width - max(bitsFor(uint64(n.PodsPerNode+keptInBlock(f))), minHostBits)
	roomy := min(tightest, byFamily(f, width-bitsFor(2*uint64(n.PodsPerNode)), defaultBits(f)))

	within := rangesOfFamily(n.Within, f)
	avoid := append(slices.Clone(n.Avoid), mappedSpace)
	for _, s := range specialSpaces {
		avoid = append(avoid, s.space)
	}
	for mask = roomy; mask <= tightest; mask++ {
		if len(within) > 0 {
			if placed, ok := fitLowest(within, avoid, mask-nodeBits, services); ok {
				return placed, mask, nil
			}
		} else if placed, ok := fitPrivate(f, avoid, mask-nodeBits, services); ok {
			return placed, mask, nil
		}
	}
	space := cmp.Or(phrase.List(within, cidr.Range.String), fmt.Sprintf("the private %s space", f))
	need := "more than all addresses"
	if tightest > nodeBits {
		need = fmt.Sprintf("a free /%d", tightest-nodeBits)
	}
	return nil, 0, fmt.Errorf("%w in %s: %s of %s need %s, and the services a /%d beside it; give more space, avoid less or ask for less",
		ErrNoRoom, space, phrase.Count(n.Nodes, "node"), phrase.Count(n.PodsPerNode, "pod"), need, services)
}
