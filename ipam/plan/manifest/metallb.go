package manifest

import (
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

func (r *reader) metalLBPool(doc tree.Node) {
	r.metalLBAddresses(doc.Get("metadata", "name"), doc.Get("spec"))
}

// metalLBConfig reads the config of releases before 0.13.
func (r *reader) metalLBConfig(config tree.Node) bool {
	pools := config.Get("address-pools")
	for pool := range pools.Items() {
		r.metalLBAddresses(pool.Get("name"), pool)
	}
	return pools.Exists()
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
