package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
)

// maxNamed is how many members of a group a message names.
const maxNamed = 3

// describe names n for a message: `pod range 10.244.0.0/16 (kubeadm networking.podSubnet)`.
func describe(n Network) string {
	text := noun(n)
	if n.Name != "" {
		text += " " + strconv.Quote(n.Name)
	}
	text += " " + rangeText(n.Range)
	origin := printable(string(n.Component))
	switch {
	case n.Component == nodeObject:
		return text
	case n.Default:
		origin += " default"
	default:
		origin += " " + printable(n.Source.Field)
	}
	if origin = strings.TrimSpace(origin); origin != "" {
		text += " (" + origin + ")"
	}
	return text
}

func noun(n Network) string {
	switch {
	case n.Component == nodeObject && n.Role == RolePod:
		return "block of node"
	case n.Component == nodeObject:
		return "address of node"
	case n.Advertised:
		return "advertise address"
	case n.Role == RoleNode && isAddress(n.Range):
		return "node address"
	case n.Role == RoleNode:
		return "node subnet"
	case n.Role == RoleLoadBalancer:
		return "load-balancer pool"
	case n.Role == RoleVIP:
		return "VIP"
	}
	return string(n.Role) + " range"
}

// rangeText writes a single address without its length.
func rangeText(r cidr.Range) string {
	if isAddress(r) {
		return r.From().String()
	}
	return r.String()
}

// named returns the members of a group that its message names.
func named[T any](members []T) []T { return members[:min(len(members), maxNamed)] }

// list writes the first few members of a group, and counts the rest.
func list[T any](members []T, text func(T) string) string {
	var parts []string
	for _, m := range named(members) {
		parts = append(parts, text(m))
	}
	if rest := len(members) - len(parts); rest > 0 {
		parts = append(parts, fmt.Sprintf("%d more", rest))
	}
	return joinAnd(parts)
}

func joinAnd(parts []string) string {
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}

// count writes "1 node" or "2 nodes".
func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return strconv.Itoa(n) + " " + thing + "s"
}

// commaList writes ranges as a flag takes them.
func commaList(ranges []cidr.Range) string {
	parts := make([]string, len(ranges))
	for i, r := range ranges {
		parts[i] = r.String()
	}
	return strings.Join(parts, ",")
}

// sourcesOf returns the places of the networks that a message names.
func sourcesOf(networks []Network) []Source {
	var sources []Source
	for _, n := range named(networks) {
		sources = append(sources, n.Source)
	}
	return sources
}

// A nodeGroup holds the nodes that one finding is about.
type nodeGroup []*Node

// sort orders g by name, so that the order of the input does not show.
func (g nodeGroup) sort() {
	slices.SortFunc(g, func(a, b *Node) int {
		if c := cmp.Compare(a.Name, b.Name); c != 0 {
			return c
		}
		if c := compareSources(a.Source, b.Source); c != 0 {
			return c
		}
		return cmp.Or(cmp.Compare(a.PodCIDRs.String(), b.PodCIDRs.String()), cmp.Compare(a.Written, b.Written))
	})
}

// names writes `node "a"` or `2 nodes, "a" and "b"`.
func (g nodeGroup) names() string {
	return g.text(func(n *Node) string { return strconv.Quote(n.Name) })
}

// withBlocks is like names, with each node's podCIDRs.
func (g nodeGroup) withBlocks() string {
	return g.text(func(n *Node) string { return fmt.Sprintf("%q (%s)", n.Name, n.PodCIDRs) })
}

func (g nodeGroup) text(member func(*Node) string) string {
	if len(g) == 1 {
		return "node " + member(g[0])
	}
	return count(len(g), "node") + ", " + list(g, member)
}

func (g nodeGroup) sources() []Source {
	var sources []Source
	for _, n := range named(g) {
		sources = append(sources, n.Source)
	}
	return sources
}

// firstBlock returns the first node's primary block.
func (g nodeGroup) firstBlock() cidr.Range { return cidr.RangeOfPrefix(g[0].PodCIDRs.Primary()) }

// nodesWhere returns the nodes that match, sorted.
func (c Cluster) nodesWhere(match func(*Node) bool) nodeGroup {
	var g nodeGroup
	for i := range c.Nodes {
		if match(&c.Nodes[i]) {
			g = append(g, &c.Nodes[i])
		}
	}
	g.sort()
	return g
}

// source returns the place of the value at a JSON path, or else of its nearest parent.
func (c Cluster) source(path string) Source {
	for {
		if s, ok := c.Sources[path]; ok {
			return s
		}
		dot := strings.LastIndexByte(path, '.')
		if dot < 0 {
			return Source{}
		}
		path = path[:dot]
	}
}

// maskSource returns the place of the cluster's node mask for family f.
func (c Cluster) maskSource(f cidr.Family) Source {
	return c.source(byFamily(f, "ipv4Bits", "ipv6Bits"))
}
