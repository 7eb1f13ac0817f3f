package kube

import (
	"cmp"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// newServices reads the addresses that Services have outside the service range.
// They matter only in ipvs mode, so one that is a placeholder is not reported.
func newServices(c *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Signs: "externalIPs"},
		Object: func(doc tree.Node, k reader.GroupKind) (understood bool) {
			if k != (reader.GroupKind{Kind: "Service"}) {
				return false
			}
			add := func(at tree.Node) {
				if addr, ok := field.ParseAddress(at.Text()); ok && c.Keep(field.PerRange) {
					name := cmp.Or(doc.Get("metadata", "namespace").Text(), "default") + "/" + doc.Get("metadata", "name").Text()
					c.AddExternalIP(plan.ExternalIP{Service: name, Addr: addr, Source: field.Source(at)})
					understood = true
				}
			}
			for ip := range c.CheckSpelling(doc.Get("spec", "externalIPs")).Items() {
				add(ip)
			}
			for ingress := range doc.Get("status", "loadBalancer", "ingress").Items() {
				if ingress.Get("ipMode").Text() != "Proxy" { // kube-proxy leaves those to the load balancer.
					add(ingress.Get("ip"))
				}
			}
			misspelled, key := doc.Get("spec", "externalIPs").Misspelled()
			return understood || misspelled.Exists() && key == "externalIPs"
		},
	}
}
