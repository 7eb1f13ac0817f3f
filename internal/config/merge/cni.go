package merge

import (
	"cmp"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan"
)

// cni works out which CNI runs, and what pools and blocks it has.
func (r merger) cni(pods statement.Value) {
	cni := r.plugin()
	r.detectCloud(&cni)
	if r.Cluster.CNI = cni.Plugin; cni.At.Exists() {
		r.Locate("cni", cni.At)
	}
	r.cniNodes()
	r.cniPools(cni, pods)
}

// detectCloud applies the defaults that a CNI's operator has on the installer's cloud.
func (r merger) detectCloud(cni *statement.Plugin) {
	i := slices.IndexFunc(r.Cluster.Networks, func(n plan.Network) bool { return row(n).OperatorPods != "" })
	switch {
	case i < 0:
	case r.Get(statement.CloudPicksIPAM).Exists():
		cni.IPAM, r.Cluster.DefaultPools = plan.IPAMExternal, nil
	case r.Get(statement.CloudPicksPool).Exists():
		for j, pool := range r.Cluster.DefaultPools {
			if pool.Family == cidr.IPv4 {
				r.Cluster.DefaultPools[j].Pool.Range = cidr.MustParseRange(row(r.Cluster.Networks[i]).OperatorPods)
			}
		}
	}
}

// plugin returns the CNI that gives pods their addresses. If there are two, as in a
// migration, it has no name, and unless they agree on IPAM their pools decide.
func (r merger) plugin() statement.Plugin {
	if len(r.Plugins) == 0 {
		return statement.Plugin{}
	}
	unknown := func(p statement.Plugin) int { return -min(len(p.IPAM), 1) }
	order := func(a, b statement.Plugin) int { return cmp.Or(cmp.Compare(b.Rank, a.Rank), unknown(a)-unknown(b)) }
	slices.SortStableFunc(r.Plugins, order)
	lead := r.Plugins[0]
	for _, p := range r.Plugins[1:] {
		switch tool := component.Of(p.Name).Tool; {
		case p.Name == lead.Name, tool == string(lead.Name), component.Of(lead.Name).Tool == string(p.Name):
			if tool == string(lead.Name) {
				lead.Name = p.Name // such as Canal, which includes Flannel
			}
			lead.IPAM, lead.Manager = cmp.Or(lead.IPAM, p.IPAM), cmp.Or(lead.Manager, p.Manager)
			lead.IPv4, lead.IPv6, lead.Installing = cmp.Or(lead.IPv4, p.IPv4), cmp.Or(lead.IPv6, p.IPv6), lead.Installing || p.Installing
		case order(lead, p) != 0 && !r.hasPool(p.Name, 0):
		case slices.ContainsFunc(r.Plugins, func(p statement.Plugin) bool { return p.Rank == lead.Rank && p.IPAM != lead.IPAM }), p.IPAM != lead.IPAM:
			return statement.Plugin{}
		default:
			return statement.Plugin{Plugin: plan.Plugin{IPAM: lead.IPAM}, At: lead.At}
		}
	}
	return lead
}

// cniNodes adds the CNI's blocks to the nodes. Of a node that only the CNI
// lists, podCIDRs are unknown.
func (r merger) cniNodes() {
	if len(r.CNINodes) == 0 {
		return
	}
	position := map[string]int{}
	for i, n := range r.Cluster.Nodes {
		position[n.Name] = i
	}
	for _, n := range r.CNINodes {
		i, ok := position[n.Name]
		if !ok {
			n.Unreadable, position[n.Name] = true, len(r.Cluster.Nodes)
			r.Cluster.Nodes = append(r.Cluster.Nodes, n)
			continue
		}
		node := &r.Cluster.Nodes[i]
		node.CNIBlocks = distinct.Values(append(node.CNIBlocks, n.CNIBlocks...))
		if len(node.Addresses) == 0 {
			node.Addresses = n.Addresses
		}
		if node.PodCIDRs.IsZero() && len(n.CNIBlocks) > 0 {
			node.Source = n.Source
		}
	}
}
