package kube

import (
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// networking reads ServiceCIDRs and ClusterCIDRs.
type networking struct{ *reader.Context }

func newNetworking(c *reader.Context) reader.Reader {
	r := networking{c}
	return reader.Reader{
		Kinds: []reader.Kind{
			reader.On(r.serviceCIDR, "ServiceCIDR", "", "networking.k8s.io"),
			reader.On(r.clusterCIDR, "ClusterCIDR", "", "networking.k8s.io", "networking.x-k8s.io"),
		},
	}
}

func (r networking) serviceCIDR(doc tree.Node) {
	name, cidrs := doc.Get("metadata", "name"), doc.Get("spec", "cidrs")
	s := field.Syntax{Component: plan.ServiceCIDR, Role: plan.RoleService, Rules: field.OnePerItem | field.OnePerFamily | field.NoHostBits | field.NoZeros | field.NoMapped | field.Canonical}
	r.CheckTypes(doc, field.Types{Decoder: field.APIServer, Lists: "spec.cidrs"})
	r.Require(cidrs)
	if name.Text() != component.Of(plan.ServiceCIDR).PrimaryName {
		r.AddObject("ServiceCIDR", name, r.Ranges(cidrs, s))
		return
	}
	networks := r.SetRanges(cidrs, statement.Config, s)
	for i := range networks {
		networks[i].Name = name.Text()
	}
}

func (r networking) clusterCIDR(doc tree.Node) {
	spec, s := doc.Get("spec"), field.Syntax{Component: plan.ClusterCIDR, Role: plan.RolePod}
	networks := append(r.Ranges(spec.Get("ipv4"), s.Only(cidr.IPv4)), r.Ranges(spec.Get("ipv6"), s.Only(cidr.IPv6))...)
	r.CheckTypes(spec, field.Types{Decoder: field.APIServer, Strings: "ipv4 ipv6", Numbers: "perNodeHostBits"})
	r.Require(spec.Get("ipv4"), spec.Get("ipv6"))
	at, minHostBits := spec.Get("perNodeHostBits"), component.Of(plan.ClusterCIDR).Blocks.MinHostBits
	hostBits, ok := r.Number(at)
	if !at.Exists() {
		r.Refused(at, "missing, and a ClusterCIDR must have it", "add it: 8 gives each node a /24 or a /120")
	}
	for i := 0; ok && i < len(networks); i++ {
		prefix, _ := networks[i].Range.Prefix()
		width := prefix.Addr().BitLen()
		if most := width - prefix.Bits(); hostBits < minHostBits || hostBits > most {
			r.Refused(at, fmt.Sprintf("it counts host bits, and must be at least %d and at most the %d of %s", minHostBits, most, prefix),
				"write the number of host bits, not a prefix length: 8 gives each node a /24 or a /120")
			continue
		}
		networks[i].Bits = width - hostBits
	}
	r.AddObject("ClusterCIDR", doc.Get("metadata", "name"), networks)
	r.SetAllocator(plan.Tolerant)
}
