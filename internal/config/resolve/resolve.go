// Package resolve turns all that the readers said into one cluster: which value
// takes precedence, and which defaults apply. It knows Kubernetes' own programs,
// and asks the component table about every other tool.
package resolve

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

type resolver struct{ *statement.Set }

// Cluster returns the cluster that s describes. It uses s up.
func Cluster(s *statement.Set) plan.Cluster {
	r := resolver{s}
	pods := r.ranges(plan.RolePod)
	r.checkNodeFamily(r.ranges(plan.RoleService).Networks)
	r.advertiseAddress()
	r.allocator(pods)
	r.cni(pods)
	r.cloudControllers(r.proxy())
	r.windows()
	r.version(statement.ClusterVersion, "version", &r.Cluster.Version)
	r.version(statement.EmulatedVersion, "version", &r.Cluster.Version)
	r.running()
	r.saved()

	c := s.Cluster
	c.DNS, c.Findings = distinct.Values(c.DNS), s.Findings()
	roles := []plan.Role{plan.RolePod, plan.RoleService, plan.RoleNode, plan.RoleLoadBalancer, plan.RoleVIP, plan.RoleReserved}
	slices.SortStableFunc(c.Networks, func(a, b plan.Network) int {
		return cmp.Or(slices.Index(roles, a.Role)-slices.Index(roles, b.Role), cmp.Compare(row(a).PodUse, row(b).PodUse))
	})
	slices.SortStableFunc(c.Nodes, func(a, b plan.Node) int { return cmp.Compare(a.Name, b.Name) })
	return c
}

func row(n plan.Network) *component.Row { return component.Of(n.Component) }

// has reports whether any network of the cluster matches.
func (r resolver) has(match func(plan.Network) bool) bool {
	return slices.ContainsFunc(r.Cluster.Networks, match)
}

// matching returns the networks of the cluster that match.
func (r resolver) matching(match func(plan.Network) bool) []plan.Network {
	return slices.DeleteFunc(slices.Clone(r.Cluster.Networks), func(n plan.Network) bool { return !match(n) })
}

func (r resolver) version(s statement.Setting, path string, v *proxymode.Version) {
	if value := r.GetLoosely(s); value.Exists() {
		*v = field.ParseVersion(value.Text)
		r.Locate(path, value.At)
	}
}
