package installer

import (
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// network reads a Network object. The config's overrides the operator's, and both outlive the
// install-config. One with no address in it is the usual patch of some other setting.
func (r *openShift) network(doc tree.Node, k reader.GroupKind) bool {
	ranks := map[string]statement.Rank{"operator.openshift.io": statement.Patch, "config.openshift.io": statement.Running}
	rank, isOurs := ranks[k.Group]
	if !isOurs || k.Kind != "Network" {
		return false
	}
	spec := doc.Get("spec")
	pods, services := r.CheckSpelling(spec.Get("clusterNetwork")), spec.Get("serviceNetwork")
	s := field.Syntax{Component: plan.OpenShift, Rules: field.OnePerItem | field.NoZeros}
	if !pods.IsEmpty() {
		networks := r.clusterNetwork(pods, s.As(plan.RolePod), rank)
		if r.plugin(spec.Get("networkType").Or(spec.Get("defaultNetwork", "type"))) {
			r.ovnPods = networks
		}
	}
	r.SetRanges(services, rank, s.As(plan.RoleService))
	ovn := spec.Get("defaultNetwork", "ovnKubernetesConfig")
	subnets := r.Ranges(tree.Join(movedSubnets(ovn)...), s.As(plan.RoleReserved))
	if len(subnets) > 0 {
		r.ovn = ovn
	}
	r.Add(subnets...)
	return pods.Exists() || services.Exists() || len(subnets) > 0
}

// finish states OVN-Kubernetes' subnets for a cluster of which there are only Network objects.
// They are tentative, since one that is not among the files may move them.
func (r *openShift) finish() {
	if r.installs || len(r.ovnPods) == 0 {
		return
	}
	for _, n := range ovnDefaults(tree.Node{}, movedSubnets(r.ovn), r.ovnPods) {
		n.Tentative, n.Source = true, r.ovnPods[0].Source
		r.Add(n)
	}
}

// movedSubnets returns the fields that set OVN-Kubernetes' subnets, in the order of their defaults in the table.
func movedSubnets(config tree.Node) (fields []tree.Node) {
	for _, v := range []string{"v4", "v6"} {
		own := config.Get("ip" + v)
		fields = append(fields, own.Get("internalJoinSubnet").Or(config.Get(v+"InternalSubnet")), own.Get("internalTransitSwitchSubnet"),
			config.Get("gatewayConfig", "ip"+v, "internalMasqueradeSubnet"))
	}
	return fields
}

// ovnDefaults returns the subnets that OVN-Kubernetes keeps for itself in each family of the pods, unless they are moved.
func ovnDefaults(at tree.Node, moved []tree.Node, pods []plan.Network) (subnets []plan.Network) {
	for i, n := range openShiftSyntax(plan.RoleReserved).Defaults(at, component.Of(plan.OpenShift).DefaultReserved...) {
		isMoved := i < len(moved) && moved[i].Exists()
		if !isMoved && (len(pods) == 0 || field.HasFamily(pods, n.Range.Family())) {
			subnets = append(subnets, n)
		}
	}
	return subnets
}
