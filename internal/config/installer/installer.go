// Package installer reads the config of the tools that create clusters.
package installer

import (
	"cmp"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// Readers makes the readers of this package, those with the most distinct formats first.
var Readers = []func(*reader.Context) reader.Reader{
	newSavedPlan, newKubeadm, newKind, newClusterAPI, newTalos, newK3s, newK0s, newKops, newOpenShift, newEksctl, newAnsible,
}

// passesMasks states that an installer passes node masks, its own unless it is given others.
func passesMasks(r *reader.Context, at tree.Node, installer plan.Component) {
	r.Set(statement.MaskInstaller, at.WithText(string(installer)), statement.Default)
}

// bundleCNI states the CNI that an installer deploys on its own pod range: the one
// that is named, or else its default.
func bundleCNI(r *reader.Context, at tree.Node, installer plan.Component, name string) {
	cni := plan.Plugin{Name: plan.Component(cmp.Or(name, component.Of(installer).DefaultCNI)), IPAM: plan.IPAMPodCIDRs, Manager: installer}
	switch {
	case field.IsPlaceholder(name):
		return
	case name == noCNI, name == "custom":
		cni = plan.Plugin{Name: "custom"}
	case component.Of(cni.Name).FollowsPods:
		cni.IPAM = plan.IPAMPools
	}
	r.RunsCNI(at, statement.Default, cni)
}

const noCNI = "none"

// rangesByFamily states the pod or service ranges of an installer that has a field
// for each family, in the given order. An empty field means the default.
func rangesByFamily(r *reader.Context, s field.Syntax, fields map[cidr.Family]tree.Node, order ...cidr.Family) []plan.Network {
	var networks []plan.Network
	at, rank := fields[order[0]], statement.Default
	for _, f := range order {
		if r.CheckSpelling(fields[f]).IsEmpty() {
			networks = append(networks, s.ComponentDefaults(fields[f], f)...)
			continue
		}
		if len(order) > 1 {
			s = s.Only(f)
		}
		at, rank, networks = fields[f], statement.Config, append(networks, r.Ranges(fields[f], s)...)
	}
	r.PutRanges(statement.NewRanges(at.WithText(field.RangesText(networks)), rank, s, networks))
	return networks
}

// hostAddress records the address at which an installer reaches a machine, unless
// it is a name, a template or a forwarded port.
func hostAddress(r *reader.Context, n tree.Node) {
	if address, ok := field.ParseAddress(n.Text()); ok && !address.IsLoopback() {
		r.NodeIP(n, "")
	}
}
