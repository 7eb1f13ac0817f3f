// Package installer reads the config of the tools that create clusters.
package installer

import (
	"cmp"
	"strconv"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// Readers makes the readers of this package, those with the most distinct formats first.
var Readers = []func(*reader.Context) reader.Reader{
	newKubeadm, newKind, newClusterAPI, newTalos, newK3s,
}

// defaultMasks states the node masks that an installer passes unless it is given others.
func defaultMasks(r *reader.Context, at tree.Node, installer plan.Component) {
	for _, f := range field.Families {
		r.Set(statement.InstallerMask(f), at.WithText(strconv.Itoa(component.Of(installer).NodeMask.Of(f))), statement.Default)
	}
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
