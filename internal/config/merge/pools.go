package merge

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/ipam/plan"
)

// cniPools states the pools that CNIs create by themselves.
func (r merger) cniPools(cni statement.Plugin, pods statement.Value) {
	c := &r.Cluster
	for _, pool := range r.FallbackPools {
		exists := func(n plan.Network) bool { return n.Component == pool.Component && n.Range == pool.Range }
		if !r.hasPool(pool.Component, pool.Range.Family()) && !r.has(exists) {
			r.Add(pool)
		}
	}
	if component.Of(cni.Manager).Pods == component.Installer && cni.IPAM == plan.IPAMPools && component.Of(cni.Name).FollowsPods {
		for _, f := range field.Families { // The installer passes its ranges to the CNI that it bundles.
			pool := plan.Network{Role: plan.RolePod, Component: cni.Name, Default: true, Source: field.Source(cni.At)}
			c.DefaultPools = append(c.DefaultPools, plan.DefaultPool{Family: f, Pool: pool, FollowsPods: true})
		}
	}
	// What would be found in a range that is unknown, or was left out as a contradiction, is unknown too.
	leftOut := slices.ContainsFunc(r.Lists, func(l statement.Ranges) bool {
		return l.Role == plan.RolePod && component.Of(l.Component).BoundsPools && !r.has(func(n plan.Network) bool { return n.Role == l.Role && n.Component == l.Component })
	})
	c.CNI.Installing = c.CNI.Installing && !isUnknown(pods) && !leftOut
	var kept []plan.DefaultPool
	for _, pool := range c.DefaultPools {
		isSame := func(p plan.DefaultPool) bool {
			return p.Pool.Component == pool.Pool.Component && p.Family == pool.Family
		}
		if !pool.FollowsPods || !isUnknown(pods) && !slices.ContainsFunc(kept, isSame) {
			kept = append(kept, pool)
		}
	}
	c.DefaultPools = kept
}

// hasPool reports whether a CNI has a pod pool that takes new users, in family f
// or, if that is 0, in any.
func (r merger) hasPool(cni plan.Component, f cidr.Family) bool {
	return r.has(func(n plan.Network) bool {
		return n.Component == cni && n.Role == plan.RolePod && row(n).PodUse == component.OwnPool && !n.Draining && (f == 0 || n.Range.Family() == f)
	})
}
