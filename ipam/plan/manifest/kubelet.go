package manifest

import (
	"net/netip"
	"slices"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// Kubelets may differ from node to node, so their settings never contradict.

func (r *reader) kubeletConfig(doc tree.Node) {
	r.dns(doc.Get("clusterDNS"))
	r.maxPods(doc.Get("maxPods"))
}

func (r *reader) kubeletFlags(f flags, installer plan.Component) {
	r.dns(f["cluster-dns"])
	r.maxPods(f["max-pods"])
	r.nodeIP(f["node-ip"], installer)
}

func (r *reader) nodeIP(n tree.Node, installer plan.Component) {
	r.addAddresses(n, plan.Network{Role: plan.RoleNode, Component: installer})
}

func (r *reader) dns(n tree.Node) {
	for _, a := range r.addresses(n) {
		if len(r.cluster.DNS) == 0 {
			r.locate("dns", a.at)
		}
		r.cluster.DNS = append(r.cluster.DNS, a.Addr)
	}
}

// maxPods keeps the largest, since all nodes get blocks of one size.
func (r *reader) maxPods(n tree.Node) {
	if pods, _ := r.number(n); pods > r.cluster.PodsPerNode {
		r.cluster.PodsPerNode = pods
		r.locate("podsPerNode", n)
	}
}

// distinct returns the first of each address.
func distinct(addrs []netip.Addr) []netip.Addr {
	seen := map[netip.Addr]bool{}
	return slices.DeleteFunc(addrs, func(a netip.Addr) bool {
		repeated := seen[a]
		seen[a] = true
		return repeated
	})
}
