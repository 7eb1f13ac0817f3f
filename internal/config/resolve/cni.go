package resolve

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
func (r resolver) cni(pods statement.Value) {
	cni := r.plugin()
	r.detectCloud(&cni)
	if cni.Name != "" {
		r.Cluster.CNI = cni.Plugin
		r.Locate("cni", cni.At)
	}
	r.cniNodes()
	r.cniPools(cni, pods)
	r.checkNeededFamilies(pods)
	r.checkIPv4Only(cni, pods)
}

// detectCloud applies the defaults that a CNI's operator has on the installer's cloud.
func (r resolver) detectCloud(cni *statement.Plugin) {
	clouds := r.matching(func(n plan.Network) bool { return row(n).OperatorPods != "" })
	switch {
	case len(clouds) == 0:
	case r.Get(statement.CloudPicksIPAM).Exists():
		cni.IPAM, r.DefaultPools = plan.IPAMExternal, nil
	case r.Get(statement.CloudPicksPool).Exists():
		for i, pool := range r.DefaultPools {
			if pool.Default {
				r.DefaultPools[i].Range = cidr.MustParseRange(row(clouds[0]).OperatorPods)
			}
		}
	}
}

// plugin returns the CNI that gives pods their addresses. It returns none if
// there are two, as in a migration: their pools then decide.
func (r resolver) plugin() statement.Plugin {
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
		case order(lead, p) == 0, r.hasPool(p.Name, 0):
			return statement.Plugin{}
		}
	}
	return lead
}

// cniNodes adds the CNI's blocks to the nodes. Of a node that only the CNI
// lists, podCIDRs are unknown.
func (r resolver) cniNodes() {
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
