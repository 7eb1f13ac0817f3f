package resolve

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/ipam/plan"
)

// cniPools adds the pools that CNIs create by themselves.
func (r resolver) cniPools(cni statement.Plugin, pods statement.Value) {
	for _, pool := range r.FamilyPools {
		if f := pool.Range.Family(); field.HasFamily(pods.Networks, f) || len(pods.Networks) == 0 && f == cidr.IPv4 {
			r.Add(pool)
		}
	}
	// A CNI reads the installer's own config, even where a flag overrides that.
	visible := r.matching(func(n plan.Network) bool { return n.Role == plan.RolePod && row(n).BoundsPools })
	known := (!pods.Exists() || pods.Text != "") && r.checkOperatorPools(visible)
	switch {
	case component.Of(cni.Manager).Pods == component.Installer && cni.IPAM == plan.IPAMPools:
		visible = pods.Networks // The installer passes them to the CNI that it bundles.
		for _, f := range field.Families {
			r.DefaultPools = append(r.DefaultPools, statement.DefaultPool{
				Network: field.Syntax{Component: cni.Name, Role: plan.RolePod}.Network(cni.At, cidr.Range{}), Family: f,
			})
		}
	case len(visible) == 0 && len(pods.Networks) > 0 && row(pods.Networks[0]).SharesPodRange:
		visible = pods.Networks
	}
	for _, pool := range r.DefaultPools {
		if row(pool.Network).FollowsPods && (pool.Default || !pool.Range.IsValid()) {
			if !known {
				continue
			}
			pool.Range, pool.Default = r.followPods(pool, visible), true
		}
		exists := func(n plan.Network) bool { return n.Component == pool.Component && n.Range == pool.Range }
		if pool.Range.IsValid() && !r.hasPool(pool.Component, pool.Family) && !r.has(exists) {
			r.Add(pool.Network)
		}
	}
}

// hasPool reports whether a CNI has a pod pool that takes new users, in family f
// or, if that is 0, in any.
func (r resolver) hasPool(cni plan.Component, f cidr.Family) bool {
	return r.has(func(n plan.Network) bool {
		return n.Component == cni && n.Role == plan.RolePod && row(n).PodUse == component.OwnPool && !n.Draining && (f == 0 || n.Range.Family() == f)
	})
}

// followPods returns the range of a default pool, which is invalid if there is none.
func (r resolver) followPods(pool statement.DefaultPool, pods []plan.Network) cidr.Range {
	switch i := slices.IndexFunc(pods, func(n plan.Network) bool { return n.Range.Family() == pool.Family }); {
	case i >= 0:
		return pods[i].Range
	case pool.AvoidsHosts && pool.Range.IsValid():
		return r.freeOfHosts(pool.Range, cidr.MustParseRange(row(pool.Network).SparePods))
	case len(pods) > 0:
		return cidr.Range{}
	}
	return pool.Range
}

// freeOfHosts returns preferred, unless a host is in it and a part of spare of
// the same size has none.
func (r resolver) freeOfHosts(preferred, spare cidr.Range) cidr.Range {
	hasHost := func(pool cidr.Range) bool {
		return r.has(func(n plan.Network) bool {
			return (n.Role == plan.RoleNode || n.Role == plan.RoleVIP) && n.Range.Overlaps(pool)
		}) ||
			slices.ContainsFunc(r.Cluster.Nodes, func(n plan.Node) bool { return slices.ContainsFunc(n.Addresses, pool.Contains) })
	}
	if !hasHost(preferred) {
		return preferred
	}
	size, _ := preferred.Prefix()
	space, _ := spare.Prefix()
	parts, _ := cidr.Subnets(space, size.Bits()) // Both are CIDRs from the table.
	for part := range parts {
		if pool := cidr.RangeOfPrefix(part); !hasHost(pool) {
			return pool
		}
	}
	return preferred
}

// checkOperatorPools reports pools outside the pod range that their operator
// finds. It returns false if the operator needs a range and finds none.
func (r resolver) checkOperatorPools(pods []plan.Network) bool {
	bounds := func(list statement.Ranges) bool { return component.Of(list.Component).BoundsPools }
	i := slices.IndexFunc(r.Lists, bounds)
	overridden := len(pods) == 0 && slices.ContainsFunc(r.Lists, func(list statement.Ranges) bool { return bounds(list) && list.Role == plan.RolePod })
	if i < 0 || overridden || len(r.OperatorPools) == 0 {
		return true
	}
	installer, operator := component.Of(r.Lists[i].Component).Validates.By, component.Of(r.OperatorPools[0].Component).Title+"'s operator"
	if len(pods) == 0 {
		r.Report(plan.SeverityError, plan.CodePodRangeMismatch,
			fmt.Sprintf("%s has no podSubnet, so %s creates no pool, and no pod starts", installer, operator),
			"set networking.podSubnet to a range that covers the pools", field.Source(r.Lists[i].At), field.Source(r.OperatorPools[0].At))
		return false
	}
	for _, list := range r.OperatorPools {
		for _, pool := range list.Networks {
			if slices.ContainsFunc(pods, func(n plan.Network) bool { return n.Range.Covers(pool.Range) }) {
				continue
			}
			severity, fix := plan.SeverityError, "use a pool within "+field.RangesText(pods)
			if pool.Role != plan.RolePod { // It is outside by design, and fine in a cluster that already runs.
				severity, fix = plan.SeverityWarning, "add this pool only after the pod pools exist"
			}
			r.Report(severity, plan.CodePodRangeMismatch,
				fmt.Sprintf("%s: outside %s's pod range %s, so %s creates no pool in a new cluster", field.Describe(list.At), installer, field.RangesText(pods), operator),
				fix, pool.Source, pods[0].Source)
		}
	}
	return true
}
