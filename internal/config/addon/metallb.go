package addon

import (
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// metalLB reads MetalLB's objects, its older ConfigMap, and charts that make pools.
type metalLB struct{ *reader.Context }

func newMetalLB(c *reader.Context) reader.Reader {
	r := metalLB{c}
	return reader.Reader{
		Marks: reader.Marks{Keys: "address-pools", Signs: "ipAddressPools+addresses"},
		Kinds: []reader.Kind{
			reader.On(r.object, "IPAddressPool AddressPool", "metallb.io"),
			reader.On(r.Layer2, "L2Advertisement", "metallb.io"),
		},
		Entry: func(_, key, text string) (string, bool) {
			return "", key == "config" && strings.Contains(text, "address-pools:")
		},
		Values: func(values tree.Node, _ reader.Chart) bool { return r.config(values) }, Charts: []string{"metallb"},
	}
}

func (r metalLB) object(doc tree.Node) {
	spec := doc.Get("spec")
	r.CheckTypes(doc, field.Types{Decoder: field.APIServer, Lists: "spec.addresses"})
	r.pool(doc.Get("metadata", "name"), spec)
	r.Require(spec.Get("addresses"), spec.Get("cidr"))
}

// config reads the config of releases before 0.13, and the values of
// charts that make pools.
func (r metalLB) config(config tree.Node) bool {
	if inline := config.Get("configInline"); inline.IsScalar() && strings.Contains(inline.Text(), "address-pools:") {
		r.Embedded(inline, func(doc tree.Node) { r.config(doc) })
		return true
	}
	pools := config.Get("address-pools")
	understood := pools.Exists()
	for pool := range pools.Items() {
		r.pool(pool.Get("name"), pool)
	}
	for pool := range config.Get("ipAddressPools").Items() {
		if pool.Get("addresses").Exists() { // An advertisement only names pools under this key.
			r.pool(pool.Get("name"), pool)
			understood = true
		}
	}
	return understood
}

func (r metalLB) pool(name, pool tree.Node) {
	s := field.Syntax{Component: plan.MetalLB, Role: plan.RoleLoadBalancer, Rules: field.OnePerItem | field.Spans | field.NoZeros}
	r.AddObject("MetalLB pool", name, refuseRepeats(r.Parser, r.Ranges(pool.Get("addresses").Or(pool.Get("cidr")), s)))
	if protocol := pool.Get("protocol"); protocol.Text() == "layer2" {
		r.Layer2(protocol)
	}
}
