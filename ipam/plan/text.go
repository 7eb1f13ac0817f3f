package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
)

// describe names n for a message: `pod range 10.244.0.0/16 (kubeadm networking.podSubnet)`.
func describe(n Network) string {
	text := noun(n)
	if n.Name != "" {
		text += " " + strconv.Quote(n.Name)
	}
	text += " " + rangeText(n.Range)
	return text + origin(n)
}

// origin returns " (kubeadm networking.podSubnet)", as far as that is known of n.
func origin(n Network) string {
	field := phrase.Printable(n.Source.Field)
	if n.Default {
		field = "default"
	}
	text := strings.TrimSpace(phrase.Printable(string(n.Component)) + " " + field)
	if text == "" || n.Component == nodeObject {
		return ""
	}
	return " (" + text + ")"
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

// knownSources returns the sources that are not zero, each once.
func knownSources(sources ...Source) []Source {
	return distinct.Values(filter(sources, func(s Source) bool { return s != Source{} }))
}

// sourcesOf returns the places of the networks that a message names.
func sourcesOf(networks []Network) []Source {
	var sources []Source
	for _, n := range phrase.Named(networks) {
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
	return phrase.Count(len(g), "node") + ", " + phrase.List(g, member)
}

func (g nodeGroup) sources() []Source {
	var sources []Source
	for _, n := range phrase.Named(g) {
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
