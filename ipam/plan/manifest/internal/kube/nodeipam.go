package kube

import (
	"cmp"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// nodeIPAM reads a controller that takes over from kube-controller-manager's node IPAM.
type nodeIPAM struct{ *reader.Context }

func newNodeIPAM(c *reader.Context) reader.Reader {
	r := nodeIPAM{c}
	return reader.Reader{
		Container: reader.OnContainer(r.container, "nodeipam", "node-ipam-controller"),
		Keys:      r.pools, InConfigMap: true,
	}
}

// container reads its flags, which are kube-controller-manager's.
func (r nodeIPAM) container(c reader.Container) {
	w := bootstrapWorkload(c)
	w.AssignsPodCIDRs = true
	if !c.IsPatch() {
		r.AddBootstrap(w)
	}
	networks := r.Ranges(c.Flags[statement.FlagClusterCIDR], field.Syntax{Component: plan.NodeIPAM, Role: plan.RolePod})
	r.Add(r.sizedByFamily(networks, c.Flags[statement.FlagMaskIPv4], c.Flags[statement.FlagMaskIPv6])...)
	r.SetAllocator(plan.Tolerant)
}

// pools reads the pools file of that controller, an ipam.Config.
func (r nodeIPAM) pools(doc tree.Node) bool {
	understood := false
	for pool := range doc.Get("pools").Items() {
		if !pool.Get("name").IsScalar() || pool.Get("ranges").Text() == "" {
			continue
		}
		understood = true
		networks := r.Ranges(pool.Get("ranges"), field.Syntax{Component: plan.NodeIPAM, Role: plan.RolePod, Rules: field.Spans | field.BareAddress | field.NoHostBits | field.NoZeros | field.NoMapped})
		networks = r.sizedByFamily(networks, pool.Get("ipv4Bits"), pool.Get("ipv6Bits"))
		r.AddObject("pool", pool.Get("name"), field.Draining(networks, pool.Get("draining").IsTrue()))
	}
	if understood {
		r.SetAllocator(plan.Tolerant)
	}
	return understood
}

// sizedByFamily gives each network its family's block length, or else the
// usual default: the controller does not share the cluster's.
func (r nodeIPAM) sizedByFamily(networks []plan.Network, ipv4, ipv6 tree.Node) []plan.Network {
	bits := map[cidr.Family]int{cidr.IPv4: r.PrefixLength(ipv4, cidr.IPv4), cidr.IPv6: r.PrefixLength(ipv6, cidr.IPv6)}
	for i, n := range networks {
		networks[i].Bits = cmp.Or(bits[n.Range.Family()], component.NodeMask.Of(n.Range.Family()))
	}
	return networks
}
