package installer

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// A talosNode is what one machine's config says of its addresses.
type talosNode struct {
	file         string
	controlPlane bool
	addresses    map[cidr.Family]tree.Node // a static one of each family
	dynamic      bool                      // it has others, as from DHCP
}

func (r *talos) startNode(at tree.Node, controlPlane bool) {
	r.nodes = append(r.nodes, &talosNode{file: at.File, controlPlane: controlPlane, addresses: map[cidr.Family]tree.Node{}})
}

// nodeAt returns the machine that n is written for. A patch in a file of its own has none.
func (r *talos) nodeAt(n tree.Node) *talosNode {
	if last := len(r.nodes) - 1; last >= 0 && r.nodes[last].file == n.File {
		return r.nodes[last]
	}
	return &talosNode{addresses: map[cidr.Family]tree.Node{}}
}

// nodeFamilies states the family of each control-plane node that has addresses of only one.
func (r *talos) nodeFamilies() {
	for _, node := range r.nodes {
		for f, at := range node.addresses {
			if node.controlPlane && !node.dynamic && len(node.addresses) == 1 {
				r.NodeFamily(f, at)
			}
		}
	}
}

// validSubnets reads the filter for the node's addresses, whose order is theirs.
func (r *talos) validSubnets(list tree.Node) {
	if node := r.nodeAt(list); node.file != "" && !node.controlPlane {
		return
	}
	for item := range list.Items() {
		if subnet, err := cidr.ParseRangeLenient(item.Text()); err == nil { // "!" makes one an exclusion.
			r.NodeFamily(subnet.Family(), item)
			return
		}
	}
}

func (r *talos) interfaces(list tree.Node) {
	for link := range list.Items() {
		if link.Get("ignore").IsTrue() {
			continue
		}
		if link.Get("dhcp").IsTrue() {
			r.nodeAt(link).dynamic = true
		}
		r.linkAddresses(kept(link.Get("addresses")))
		r.linkAddresses(link.Get("cidr"))
		r.AddAddresses(link.Get("vip", "ip"), plan.Network{Role: plan.RoleVIP, Component: plan.Talos})
		r.interfaces(link.Get("vlans"))
	}
}

// linkAddresses reads "address/length" items, each of which gives a node's
// address and the subnet that it is on.
func (r *talos) linkAddresses(list tree.Node) {
	for item := range r.CheckSpelling(list).Items() {
		item = item.Get("address").Or(item)
		host, _, hasLength := strings.Cut(item.Text(), "/")
		switch addr, ok := field.ParseAddress(host); {
		case addr.IsLinkLocalUnicast(), addr.IsLoopback():
			continue // These are on no network that could collide.
		case ok:
			r.nodeAt(item).addresses[cidr.FamilyOf(addr)] = item
		default:
			r.nodeAt(item).dynamic = true
		}
		if !hasLength {
			r.NodeIP(item, plan.Talos)
			continue
		}
		if subnets := r.Ranges(item, field.Syntax{Component: plan.Talos, Role: plan.RoleNode, Rules: field.Gateway}); len(subnets) > 0 {
			r.NodeIP(item.WithText(host), plan.Talos)
			r.Add(subnets...)
		}
	}
}
