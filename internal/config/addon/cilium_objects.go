package addon

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// podPools adds the CiliumPodIPPools, and those that the operator creates
// because there is none of their name.
func (r *cilium) podPools() {
	exists := map[string]bool{}
	for _, doc := range r.poolObjects {
		exists[doc.Get("metadata", "name").Text()] = true
		r.CheckTypes(doc, field.Types{Decoder: field.APIServer, Lists: "spec.*.cidrs", Numbers: "spec.*.maskSize"})
		r.podPool(doc.Get("metadata", "name"), doc.Get("spec"))
	}
	for _, name := range slices.Sorted(maps.Keys(r.autoPools)) {
		if pool := r.autoPools[name]; !exists[name] {
			r.podPool(pool[0].WithText(name), pool...)
		}
	}
}

// podPool reads a pool from the parts of its spec. Later parts override earlier ones.
func (r *cilium) podPool(name tree.Node, parts ...tree.Node) {
	var networks []plan.Network
	for _, f := range field.Families {
		var cidrs, mask tree.Node
		for _, spec := range parts {
			cidrs, mask = spec.Get(familyKey(f), "cidrs").Or(cidrs), spec.Get(familyKey(f), "maskSize").Or(mask)
		}
		networks = append(networks, r.Sized(r.Ranges(cidrs, ciliumSyntax.Only(f)), mask)...)
	}
	for i := range networks {
		networks[i].OnDemand = true
	}
	r.AddObject("CiliumPodIPPool", name, refuseRepeats(r.Parser, networks))
}

// autoPoolAttribute matches one in "a=ipv4-cidrs:10.0.0.0/16,10.1.0.0/16;ipv4-mask-size:24,b=ipv6-cidrs:…",
// with the name of its pool if it is the first.
var autoPoolAttribute = regexp.MustCompile(`(?:([^=,;]+)=)?(ipv[46])-(cidrs|mask-size):([^;,]+(?:,[^;,=]+/\d+)*)`)

// autoPoolFlag reads autoCreateCiliumPodIPPools as the chart renders it.
func (r *cilium) autoPoolFlag(flag tree.Node) {
	var name string
	for _, m := range autoPoolAttribute.FindAllStringSubmatch(flag.Text(), -1) {
		name = cmp.Or(m[1], name)
		r.autoPools[name] = append(r.autoPools[name], flag.WithText(m[4]).Under(m[2], strings.Replace(m[3], "-size", "Size", 1)))
	}
}

// node reads a CiliumNode. In a cloud's IPAM mode its podCIDRs are a placeholder
// that the agent makes up from the node's address.
func (r *cilium) node(doc tree.Node) {
	spec := doc.Get("spec")
	if spec.Get("ipam", "pool").IsMap() && !spec.Get("ipam", "pool").HasOnly() {
		return
	}
	node := plan.Node{Name: doc.Get("metadata", "name").Text(), Source: field.Source(doc.Get("metadata", "name"))}
	lists := []tree.Node{spec.Get("ipam", "podCIDRs")}
	for pool := range spec.Get("ipam", "pools", "allocated").Items() {
		lists = append(lists, pool.Get("cidrs"))
	}
	for _, list := range lists {
		for _, n := range r.Ranges(list, ciliumSyntax) {
			block, _ := n.Range.Prefix()
			node.CNIBlocks, node.Source = append(node.CNIBlocks, block), n.Source
		}
	}
	node.Addresses = r.NodeAddresses(spec.Get("addresses"), "ip")
	r.nodes = append(r.nodes, node)
	r.seen = r.seen.Or(doc.Get("metadata", "name"))
}

func (r *cilium) balancerPool(doc tree.Node) {
	spec, s := doc.Get("spec"), ciliumSyntax.As(plan.RoleLoadBalancer)
	r.CheckTypes(spec, field.Types{Decoder: field.APIServer, Lists: "blocks cidrs", Mappings: "blocks[] cidrs[]", Bools: "disabled"})
	r.Require(r.CheckSpelling(spec.Get("cidrs").Or(spec.Get("blocks"))))
	var networks []plan.Network
	for block := range tree.Join(spec.Get("blocks"), spec.Get("cidrs")).Items() {
		start, stop := r.CheckSpelling(block.Get("start")), r.CheckSpelling(block.Get("stop"))
		r.CheckSpelling(block.Get("cidr"))
		switch {
		case !block.IsMap():
			networks = append(networks, r.Ranges(block, s)...)
		case !block.Get("cidr").IsEmpty():
			networks = append(networks, r.Ranges(block.Get("cidr"), s)...)
		case r.Usable(start):
			span := start.WithText(start.Text() + "-" + cmp.Or(stop.Text(), start.Text()))
			networks = append(networks, r.Ranges(span, s.With(field.Spans))...)
		}
	}
	r.AddObject("CiliumLoadBalancerIPPool", doc.Get("metadata", "name"), field.Draining(refuseRepeats(r.Parser, networks), spec.Get("disabled").IsTrue()))
}
