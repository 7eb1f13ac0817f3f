package manifest

import (
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

func (r *reader) metalLBPool(doc tree.Node) {
	r.metalLBAddresses(doc.Get("metadata", "name"), doc.Get("spec"))
}

// metalLBConfig reads the config of releases before 0.13, and the values of
// charts that make pools.
func (r *reader) metalLBConfig(config tree.Node) bool {
	if inline := config.Get("configInline"); inline.IsScalar() && strings.Contains(inline.Text(), "address-pools:") {
		r.embedded(inline, func(doc tree.Node) { r.metalLBConfig(doc) })
		return true
	}
	pools := config.Get("address-pools")
	understood := pools.Exists()
	for pool := range pools.Items() {
		r.metalLBAddresses(pool.Get("name"), pool)
	}
	for pool := range config.Get("ipAddressPools").Items() {
		if pool.Get("addresses").Exists() { // An advertisement only names pools under this key.
			r.metalLBAddresses(pool.Get("name"), pool)
			understood = true
		}
	}
	return understood
}

func (r *reader) metalLBAddresses(name, pool tree.Node) {
	s := syntax{component: plan.MetalLB, role: plan.RoleLoadBalancer, rules: onePerItem | spans | noZeros}
	r.checkKeys(pool, "addresses")
	r.addObject("MetalLB pool", name, r.ranges(pool.Get("addresses").Or(pool.Get("cidr")), s))
	if protocol := pool.Get("protocol"); protocol.Text() == "layer2" {
		r.layer2(protocol)
	}
}

// layer2 records that what is written at n makes a load balancer answer ARP.
func (r *reader) layer2(n tree.Node) {
	if !r.cluster.Layer2 {
		r.cluster.Layer2 = true
		r.locate("layer2", n)
	}
}
