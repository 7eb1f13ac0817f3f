package kube

import (
	"cmp"
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// newServices reads the addresses that Services have. Those outside the service range
// matter to a check only in ipvs mode, so one that is a placeholder is not reported.
func newServices(c *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Signs: "externalIPs"},
		Object: func(doc tree.Node, k reader.GroupKind) (understood bool) {
			if k != (reader.GroupKind{Kind: "Service"}) {
				return false
			}
			spec := doc.Get("spec")
			name := cmp.Or(doc.Get("metadata", "namespace").Text(), "default") + "/" + doc.Get("metadata", "name").Text()
			add := func(list tree.Node, role plan.Role, isExternal bool) {
				for at := range list.Items() {
					addr, ok := field.ParseAddress(at.Text())
					if !ok || !c.Keep(field.PerRange) {
						continue
					}
					if understood = true; isExternal {
						c.AddExternalIP(plan.ExternalIP{Service: name, Addr: addr, Source: field.Source(at)})
					} else {
						c.Hold(name, plan.Network{Role: role, Range: cidr.RangeOfPrefix(netip.PrefixFrom(addr, addr.BitLen())), Source: field.Source(at)})
					}
				}
			}
			add(spec.Get("clusterIPs").Or(spec.Get("clusterIP")), plan.RoleService, false)
			add(spec.Get("loadBalancerIP"), plan.RoleLoadBalancer, false)
			add(c.CheckSpelling(spec.Get("externalIPs")), plan.RoleLoadBalancer, true)
			for ingress := range doc.Get("status", "loadBalancer", "ingress").Items() {
				add(ingress.Get("ip"), plan.RoleLoadBalancer, ingress.Get("ipMode").Text() != "Proxy") // kube-proxy leaves those to the load balancer.
			}
			if understood {
				c.CheckTypes(spec, field.Types{Decoder: field.APIServer, Lists: "externalIPs"})
			}
			misspelled, key := spec.Get("externalIPs").Misspelled()
			return understood || misspelled.Exists() && key == "externalIPs"
		},
	}
}
