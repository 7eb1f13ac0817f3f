package manifest

import (
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

func (r *reader) serviceCIDR(doc tree.Node) {
	name, cidrs := doc.Get("metadata", "name"), doc.Get("spec", "cidrs")
	s := syntax{component: plan.ServiceCIDR, role: plan.RoleService, rules: onePerItem | onePerFamily | noHostBits | noZeros | noMapped | canonical}
	if name.Text() != "kubernetes" {
		r.addObject("ServiceCIDR", name, r.ranges(cidrs, s))
		return
	}
	networks := r.claimRanges(primaryServices, cidrs, stated, s)
	for i := range networks {
		networks[i].Name = name.Text()
	}
}

// minHostBits is the least that a ClusterCIDR may give a node.
const minHostBits = 4

func (r *reader) clusterCIDR(doc tree.Node) {
	spec, s := doc.Get("spec"), syntax{component: plan.ClusterCIDR, role: plan.RolePod}
	networks := append(r.ranges(spec.Get("ipv4"), s.only(cidr.IPv4)), r.ranges(spec.Get("ipv6"), s.only(cidr.IPv6))...)
	field := spec.Get("perNodeHostBits")
	hostBits, ok := r.number(field)
	if !field.Exists() {
		r.refused(field, "missing, and a ClusterCIDR must have it", "add it: 8 gives each node a /24 or a /120")
	}
	for i := 0; ok && i < len(networks); i++ {
		prefix, _ := networks[i].Range.Prefix()
		width := prefix.Addr().BitLen()
		if most := width - prefix.Bits(); hostBits < minHostBits || hostBits > most {
			r.refused(field, fmt.Sprintf("it counts host bits, and must be at least %d and at most the %d of %s", minHostBits, most, prefix),
				"write the number of host bits, not a prefix length: 8 gives each node a /24 or a /120")
			continue
		}
		networks[i].Bits = width - hostBits
	}
	r.addObject("ClusterCIDR", doc.Get("metadata", "name"), networks)
	r.cluster.Allocator = plan.Tolerant
}
