package resolve

import (
	"fmt"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// checkNeededFamilies reports a CNI that waits for a podCIDR which never comes. It
// only warns, since an annotation on each node can stand in for the podCIDR.
func (r resolver) checkNeededFamilies(pods statement.Value) {
	for _, f := range field.Families {
		at, needed := r.NeededFamilies[f]
		if !needed {
			continue
		}
		waits := fmt.Sprintf("%s: the CNI waits for an %s podCIDR on each node, but ", field.Describe(at), f)
		pooled := r.has(func(n plan.Network) bool {
			return row(n).Pods == component.Object && n.Role == plan.RolePod && !n.Draining && n.Range.Family() == f
		})
		if len(pods.Networks) > 0 && !field.HasFamily(pods.Networks, f) && !pooled {
			r.Report(plan.SeverityWarning, plan.CodeFamilyMismatch, waits+"the pod range "+pods.Text+" has none",
				fmt.Sprintf("turn %s off in the CNI, or add an %[1]s pod range", f), field.Source(at), pods.Networks[0].Source)
			continue
		}
		var lacking []plan.Node
		for _, n := range r.Cluster.Nodes {
			if _, has := n.PodCIDRs.Get(f); !has && !n.PodCIDRs.IsZero() && !n.Unreadable {
				lacking = append(lacking, n)
			}
		}
		if len(lacking) > 0 {
			names := phrase.List(lacking, func(n plan.Node) string { return phrase.Quote(n.Name) })
			r.Report(plan.SeverityWarning, plan.CodeNodeMissingFamily, waits+"there is none on "+names+": no new pod starts there",
				fmt.Sprintf("turn %s off in the CNI until each such node is drained, deleted and registered again", f), field.Source(at), lacking[0].Source)
		}
	}
}

// checkIPv4Only reports a CNI that leaves IPv6 off in a dual-stack cluster.
func (r resolver) checkIPv4Only(cni statement.Plugin, pods statement.Value) {
	for _, off := range r.IPv4Only {
		if row := component.Of(cni.Name); row.Tool == string(off.CNI) && field.IsDualStack(pods.Networks) {
			r.Report(plan.SeverityWarning, plan.CodeFamilyMismatch,
				"the pod range "+pods.Text+" is dual-stack, but IPv6 is off in "+row.Title+": pods get no IPv6 address",
				"to keep IPv6, "+off.Fix+"; if it is being dropped, take it out of the pod range instead", field.Source(off.At), pods.Networks[0].Source)
		}
	}
}

// checkNodeFamily warns of a control-plane node whose API server would advertise an
// address that is not of the first service range's family.
func (r resolver) checkNodeFamily(services []plan.Network) {
	for _, f := range field.Families {
		if at := r.Get(statement.NodeFamily(f)).At; at.Exists() && len(services) > 0 && services[0].Range.Family() != f {
			want := services[0].Range.Family()
			r.Report(plan.SeverityWarning, plan.CodeFamilyMismatch,
				fmt.Sprintf("%s: the node's first address is %s, but the first service range is %s: on a control-plane node kube-apiserver "+
					"will not start, unless the node gets an %[3]s address that these files do not show", field.Describe(at), f, want),
				fmt.Sprintf("put the %s range first in the pod and service ranges, or make the node's first address %s", f, want),
				field.Source(at), services[0].Source)
		}
	}
}
