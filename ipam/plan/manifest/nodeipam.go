package manifest

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// nodeIPAMContainer reads a controller that takes over from
// kube-controller-manager's node IPAM, and has its flags.
func (r *reader) nodeIPAMContainer(c container) {
	w := bootstrapWorkload(c)
	w.AssignsPodCIDRs = true
	r.addBootstrap(c, w)
	networks := r.ranges(c.flags[flagClusterCIDR], syntax{component: plan.NodeIPAM, role: plan.RolePod})
	r.add(r.sizedByFamily(networks, c.flags[flagMaskIPv4], c.flags[flagMaskIPv6])...)
	r.cluster.Allocator = plan.Tolerant
}

// nodeIPAMPools reads the pools file of that controller, an ipam.Config.
func (r *reader) nodeIPAMPools(doc tree.Node) bool {
	understood := false
	for pool := range doc.Get("pools").Items() {
		if !pool.Get("name").IsScalar() || pool.Get("ranges").Text() == "" {
			continue
		}
		understood = true
		networks := r.ranges(pool.Get("ranges"), syntax{component: plan.NodeIPAM, role: plan.RolePod, rules: spans | bareAddress | noHostBits | noZeros | noMapped})
		networks = r.sizedByFamily(networks, pool.Get("ipv4Bits"), pool.Get("ipv6Bits"))
		r.addObject("pool", pool.Get("name"), draining(networks, pool.Get("draining").IsTrue()))
	}
	if understood {
		r.cluster.Allocator = plan.Tolerant
	}
	return understood
}

// sizedByFamily gives each network its family's block length, or else the
// customary one: the controller does not share the cluster's.
func (r *reader) sizedByFamily(networks []plan.Network, ipv4, ipv6 tree.Node) []plan.Network {
	bits := map[cidr.Family]int{cidr.IPv4: r.prefixLength(ipv4, cidr.IPv4), cidr.IPv6: r.prefixLength(ipv6, cidr.IPv6)}
	for i, n := range networks {
		if networks[i].Bits = bits[n.Range.Family()]; networks[i].Bits == 0 {
			networks[i].Bits = defaultMask(n.Range.Family())
		}
	}
	return networks
}

func draining(networks []plan.Network, is bool) []plan.Network {
	for i := range networks {
		networks[i].Draining = is
	}
	return networks
}
