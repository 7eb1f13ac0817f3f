// Package merge joins what the readers said into one [plan.Cluster]: of the files that
// give one setting, it keeps the value that counts. What follows from those values is
// for package plan to work out.
package merge

import (
	"cmp"
	"slices"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

type merger struct{ *statement.Set }

// Cluster returns the cluster that s describes. It uses s up.
func Cluster(s *statement.Set) plan.Cluster {
	r := merger{s}
	pods := r.ranges(plan.RolePod)
	r.ranges(plan.RoleService)
	r.allocator(pods)
	r.cni(pods)
	r.proxy()
	r.windows()
	r.version(statement.ClusterVersion, "version", &r.Cluster.Version)
	r.version(statement.EmulatedVersion, "version", &r.Cluster.Version)
	r.featureGates()
	r.running()
	r.saved()

	c := withDefaults(s.Cluster)
	c.DNS, c.Findings = distinct.Values(c.DNS), s.Findings()
	roles := []plan.Role{plan.RolePod, plan.RoleService, plan.RoleNode, plan.RoleLoadBalancer, plan.RoleVIP, plan.RoleReserved}
	slices.SortStableFunc(c.Networks, func(a, b plan.Network) int {
		return cmp.Or(slices.Index(roles, a.Role)-slices.Index(roles, b.Role), cmp.Compare(row(a).PodUse, row(b).PodUse))
	})
	slices.SortStableFunc(c.Nodes, func(a, b plan.Node) int { return cmp.Compare(a.Name, b.Name) })
	return c
}

// withDefaults writes in the defaults that hold in every release, for programs that read c's fields.
func withDefaults(c plan.Cluster) plan.Cluster {
	resolved := c.Resolved()
	c.Networks, c.DefaultPools = resolved.Networks, resolved.DefaultPools
	if component.Of(c.AllocatorFlags.Installer).NodeMask.Since.IsZero() {
		c.IPv4Bits, c.IPv6Bits = resolved.IPv4Bits, resolved.IPv6Bits
	}
	if resolved.Proxy != nil && component.Of(c.ProxyInstaller).ProxyMode.Since.IsZero() {
		c.Proxy = resolved.Proxy
	}
	return c
}

func row(n plan.Network) *component.Row { return component.Of(n.Component) }

// has reports whether any network of the cluster matches.
func (r merger) has(match func(plan.Network) bool) bool {
	return slices.ContainsFunc(r.Cluster.Networks, match)
}

func (r merger) version(s statement.Setting, path string, v *proxymode.Version) {
	if value := r.GetLoosely(s); value.Exists() {
		*v = field.ParseVersion(value.Text)
		r.Locate(path, value.At)
	}
}

func (r merger) featureGates() {
	for _, name := range component.ServiceGates {
		gate := r.GetLoosely(statement.APIServerGate(name))
		if !gate.Exists() {
			continue
		}
		if r.Cluster.FeatureGates == nil {
			r.Cluster.FeatureGates = map[string]bool{}
		}
		r.Cluster.FeatureGates[name] = gate.At.IsTrue()
	}
}
