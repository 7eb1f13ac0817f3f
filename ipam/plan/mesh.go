package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/overlap"
)

const codeMeshOverlap = "mesh-overlap"

// CheckMesh returns the overlaps between clusters that are routed to each other,
// worst first, or nil. The map's keys are the clusters' names. Every finding has
// the code "mesh-overlap"; call [Check] for what is wrong within each cluster.
//
// It is an error if one cluster's pods overlap another's pods, nodes, VIPs or
// load-balancer pools. If a service range is involved, it is a warning: Cilium's
// Cluster Mesh allows equal service ranges, and Submariner does not. Clusters may
// share a node subnet. It is an error if a load-balancer pool shares an address with
// another cluster's pool or node, and a warning if a VIP is another's VIP or in its pool,
// since one balancer may serve both. A range that pods do not use, such as an installer's when
// the CNI has its own pools, is not compared.
//
// Findings are grouped as Check's are. Equal ranges are compared once, so the
// time is O(n log n) even if every cluster has the same defaults.
func CheckMesh(clusters map[string]Cluster) []Finding {
	areas := meshAreas(clusters)
	var entries []overlap.Entry[*meshArea]
	for _, a := range areas {
		if a.isExclusive() {
			entries = append(entries, overlap.Entry[*meshArea]{Range: a.Range, Value: a})
		}
	}
	exclusive, groups := newIndex(entries), make(map[meshGroup][]*meshArea)
	for _, b := range areas {
		for e := range exclusive.Search(b.Range) {
			wide, narrow := e.Value, b
			if narrow.order < wide.order { // Of nested ranges, the wider sorts first.
				if b.isExclusive() {
					continue // The search for the other finds this pair.
				}
				wide, narrow = narrow, wide
			}
			if wide.spansClustersWith(narrow) && wide.collidesWith(narrow) {
				group := meshGroup{wide, narrow.Role}
				groups[group] = append(groups[group], narrow)
			}
		}
	}
	k := newChecker(Cluster{})
	for _, group := range slices.SortedFunc(maps.Keys(groups), meshGroup.compare) {
		k.report(group.finding(groups[group]))
	}
	return k.result()
}

// A meshArea is a range with a role, and the clusters that use it so.
type meshArea struct {
	Network           // as the first of the clusters states it
	clusters []string // sorted
	sources  []Source // one for each cluster
	order    int      // its position among all areas, which are sorted
}

// isVirtual reports whether Kubernetes hands out a's addresses.
func (a *meshArea) isVirtual() bool { return a.Role == RolePod || a.Role == RoleService }

// isExclusive reports whether a's addresses are for its cluster alone, as a node subnet's are not.
func (a *meshArea) isExclusive() bool { return a.Role != RoleNode }

// collidesWith reports whether it matters that a and b overlap.
func (a *meshArea) collidesWith(b *meshArea) bool {
	if a.Role == RoleNode {
		a, b = b, a
	}
	if a.isVirtual() || b.isVirtual() {
		return true
	}
	return a.isActive() && b.isActive() && (b.Role != RoleNode || a.Role == RoleLoadBalancer && isAddress(b.Range))
}

// spansClustersWith reports whether a and b are used by two different clusters.
func (a *meshArea) spansClustersWith(b *meshArea) bool {
	return len(a.clusters) > 1 || len(b.clusters) > 1 || a.clusters[0] != b.clusters[0]
}

func (a *meshArea) owners() string {
	if len(a.clusters) == 1 {
		return "cluster " + strconv.Quote(a.clusters[0])
	}
	return "clusters " + phrase.List(a.clusters, strconv.Quote)
}

func (a *meshArea) String() string {
	n := a.Network
	if len(a.clusters) > 1 { // The others may have it from elsewhere.
		n = Network{Role: a.Role, Range: a.Range}
	}
	return describe(n) + " of " + a.owners()
}

// meshAreas returns the areas of all clusters, sorted.
func meshAreas(clusters map[string]Cluster) []*meshArea {
	type key struct {
		Role
		cidr.Range
	}
	byKey := make(map[key]*meshArea)
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		for _, n := range sorted(resolve(clusters[name]).routed()) {
			a := byKey[key{n.Role, n.Range}]
			if a == nil {
				a = &meshArea{Network: n}
				byKey[key{n.Role, n.Range}] = a
			}
			if len(a.clusters) == 0 || a.clusters[len(a.clusters)-1] != name {
				a.clusters, a.sources = append(a.clusters, name), append(a.sources, n.Source)
			}
		}
	}
	areas := slices.SortedFunc(maps.Values(byKey), func(a, b *meshArea) int {
		return cmp.Or(a.Range.Compare(b.Range), cmp.Compare(a.Role.rank(), b.Role.rank()))
	})
	for i, a := range areas {
		a.order = i
	}
	return areas
}

// routed returns the networks that are in use in the cluster.
func (r *resolved) routed() []Network {
	pods := filter(r.livePods(), Network.isActive)
	networks := slices.Concat(pods, r.liveServices(), r.withRole(RoleNode), r.withRole(RoleLoadBalancer), r.withRole(RoleVIP))
	inRange := newAddressSet(rangesOf(pods))
	for i := range r.Nodes {
		n := &r.Nodes[i]
		for _, a := range n.Addresses {
			networks = append(networks, n.asNetwork(RoleNode, rangeOfAddr(a)))
		}
		for _, block := range n.PodCIDRs.Ranges() {
			if r.usesPodCIDRs && !inRange.covers(block) {
				networks = append(networks, n.asNetwork(RolePod, block))
			}
		}
	}
	return filter(networks, Network.isValid)
}

// A meshGroup gathers into one finding the areas of a role that overlap one area.
type meshGroup struct {
	wide   *meshArea
	others Role
}

func (g meshGroup) compare(h meshGroup) int {
	return cmp.Or(cmp.Compare(g.wide.order, h.wide.order), cmp.Compare(g.others.rank(), h.others.rank()))
}

// finding describes the group. Its areas include g.wide if clusters share that.
func (g meshGroup) finding(areas []*meshArea) Finding {
	f := Finding{Code: codeMeshOverlap, Severity: SeverityWarning, Sources: slices.Clone(phrase.Named(g.wide.sources))}
	f.Range, _ = g.wide.Range.Intersect(areas[0].Range)

	var parts []string
	if areas[0] == g.wide {
		parts, areas = append(parts, "is shared"), areas[1:]
	}
	if len(areas) > 0 {
		parts = append(parts, "overlaps "+phrase.List(areas, (*meshArea).String))
	}
	for _, a := range phrase.Named(areas) {
		f.Sources = append(f.Sources, a.sources[0])
	}

	var outcome string
	switch {
	case g.wide.Role == RoleService && g.others == RoleService:
		outcome = "Cilium's Cluster Mesh allows that, but Submariner and other meshes that route to Services do not"
		f.Fix = "give each cluster its own service range, if the mesh routes to Services"
	case g.wide.Role == RoleService || g.others == RoleService:
		outcome = "a Service that is given one of these addresses takes the traffic meant for the other cluster"
		f.Fix = "move one of them to addresses that no cluster in the mesh uses"
	case g.wide.isVirtual() || g.others == RolePod:
		f.Severity, outcome = SeverityError, "pods can be given addresses that another cluster uses, and traffic between the clusters is misrouted"
		f.Fix = "move one of them to addresses that no cluster in the mesh uses"
	case g.wide.Role == RoleVIP || g.others == RoleVIP:
		outcome = "both clusters answer for the address, unless one balancer is meant to serve them"
		f.Fix = "give each cluster an address of its own"
	default:
		f.Severity, outcome = SeverityError, "a Service can be given an address that another cluster answers for, and clients reach the wrong one"
		f.Fix = "give each cluster's pools addresses of their own"
	}
	f.Message = fmt.Sprintf("%s %s: %s", g.wide, phrase.And(parts), outcome)
	return f
}
