package plan

import (
	"cmp"
	"slices"

	"example.com/cidrplan/cidr"
)

// A layout is a Cluster with its statements resolved: of the components that
// state a pod or service range, it knows whose word takes effect.
type layout struct {
	Cluster

	// valid holds the networks that have a role and a range, in the order given.
	valid []Network
	// pods holds the ranges from which the allocator gives nodes their blocks,
	// primary family first, with Bits filled in. It is empty under CNI.
	pods []Network
	// cniPools holds the CNI's own pools, sorted, with Bits filled in.
	cniPools []Network
	// services holds the API server's own ranges, primary family first. Further
	// ServiceCIDR objects are not among them.
	services []Network
	// usesPodCIDRs says that pods get their addresses from their node's block.
	usesPodCIDRs bool
}

func newLayout(c Cluster) *layout {
	l := &layout{Cluster: c, valid: filter(c.Networks, Network.isValid)}
	pods := l.withRole(RolePod)
	if l.Allocator == ControllerManager && slices.ContainsFunc(pods, Network.isTolerantPool) {
		l.Allocator = Tolerant
	}
	l.pods = l.withBits(inEffect(pods, podPrecedence))
	l.cniPools = l.withBits(filter(pods, Network.isCNIPool))
	if l.Allocator == CNI {
		if len(l.cniPools) == 0 {
			l.cniPools = l.pods
		}
		l.pods = nil
	}
	l.cniPools = sorted(l.cniPools)
	l.usesPodCIDRs = l.Allocator != CNI && !slices.ContainsFunc(l.cniPools, Network.isActive)
	l.services = inEffect(l.withRole(RoleService), servicePrecedence)
	return l
}

// roles lists the roles in the order in which an overlap's code names them.
var roles = []Role{RolePod, RoleService, RoleNode, RoleLoadBalancer, RoleVIP, RoleReserved}

func (r Role) rank() int { return slices.Index(roles, r) }

func (n Network) isValid() bool { return n.Range.IsValid() && n.Role.rank() >= 0 }

func (n Network) isActive() bool { return !n.Draining }

func (n Network) isCNIPool() bool { return n.Component == Calico || n.Component == Cilium }

func (n Network) isTolerantPool() bool { return n.Component == ClusterCIDR || n.Component == NodeIPAM }

// restates reports whether n only repeats a pod range that is set elsewhere.
func (n Network) restates() bool { return n.Component == KubeProxy || n.Component == Flannel }

// usesKubeadm reports whether c hands its ranges to kubeadm, whose rules then apply.
func (c Component) usesKubeadm() bool { return c == Kubeadm || c == Kind || c == ClusterAPI }

func (c Component) isK3s() bool { return c == K3s || c == RKE2 }

// noPrecedence marks a statement that never takes effect.
const noPrecedence = -1

// podPrecedence ranks a statement of the allocator's range. The lowest wins.
func podPrecedence(n Network) int {
	switch {
	case n.isCNIPool(), n.restates():
		return noPrecedence
	case n.isTolerantPool():
		return 0
	case n.Default:
		return 3
	case n.Component == KubeControllerManager:
		return 1
	}
	return 2
}

// servicePrecedence ranks a statement of the API server's range. The lowest wins.
func servicePrecedence(n Network) int {
	switch {
	case n.isCNIPool(), n.restates(), n.isTolerantPool(), n.Component == ServiceCIDR && n.Name != "kubernetes":
		return noPrecedence
	case n.Default:
		return 4
	case n.Component == KubeAPIServer:
		return 0
	case n.Component == ServiceCIDR:
		return 2
	case n.Component == KubeControllerManager:
		return 3
	}
	return 1
}

// inEffect returns the networks of the component that has precedence, each once.
// Ties go by the component's name, so that the order of files does not matter.
func inEffect(networks []Network, precedence func(Network) int) []Network {
	networks = filter(networks, func(n Network) bool { return precedence(n) != noPrecedence })
	if len(networks) == 0 {
		return nil
	}
	lead := slices.MinFunc(networks, func(a, b Network) int {
		return cmp.Or(cmp.Compare(precedence(a), precedence(b)), cmp.Compare(a.Component, b.Component))
	})
	networks = filter(networks, func(n Network) bool {
		return n.Component == lead.Component || n.isTolerantPool() && lead.isTolerantPool()
	})
	return withoutRepeats(networks)
}

// withoutRepeats keeps one of the networks that differ only in how and where they
// were written. It takes the first one's place and the least one's source.
func withoutRepeats(networks []Network) []Network {
	var kept []Network
	place := make(map[Network]int)
	for _, n := range networks {
		key := n
		key.Source, key.Written, key.Default = Source{}, "", false
		if i, seen := place[key]; !seen {
			place[key] = len(kept)
			kept = append(kept, n)
		} else if compareNetworks(&n, &kept[i]) < 0 {
			kept[i] = n
		}
	}
	return kept
}

func (l *layout) withRole(r Role) []Network {
	return filter(l.valid, func(n Network) bool { return n.Role == r })
}

// podsOf returns the pod ranges that component c states, sorted.
func (l *layout) podsOf(c Component) []Network {
	return sorted(filter(l.valid, func(n Network) bool { return n.Role == RolePod && n.Component == c }))
}

// nodeBits returns the cluster's node mask for family f.
func (c Cluster) nodeBits(f cidr.Family) int {
	return cmp.Or(byFamily(f, c.IPv4Bits, c.IPv6Bits), defaultBits(f))
}

// withBits fills in the block length of each of the pod ranges.
func (l *layout) withBits(pods []Network) []Network {
	for i, n := range pods {
		f := n.Range.Family()
		switch n.Component {
		case Calico:
			pods[i].Bits = cmp.Or(n.Bits, byFamily(f, 26, 122))
		case Cilium:
			pods[i].Bits = cmp.Or(n.Bits, byFamily(f, 24, 120))
		default:
			pods[i].Bits = cmp.Or(n.Bits, l.nodeBits(f))
		}
	}
	return pods
}

// livePods returns the ranges from which pods get addresses. If only restatements
// of them are known, those stand in.
func (l *layout) livePods() []Network {
	switch {
	case !l.usesPodCIDRs:
		return l.cniPools
	case len(l.pods) > 0:
		return l.pods
	}
	restated := l.podsOf(Flannel)
	if len(restated) == 0 {
		restated = l.podsOf(KubeProxy)
	}
	return l.withBits(restated)
}

// nodeCount returns how many nodes there are or will be.
func (c Cluster) nodeCount() int { return max(c.ExpectedNodes, len(c.Nodes)) }

func (n Node) isWaiting() bool { return n.PodCIDRs.IsZero() && !n.Unreadable }

// heldBlocks returns the blocks of all nodes.
func (c Cluster) heldBlocks() []cidr.Range {
	blocks := make([]cidr.Range, 0, len(c.Nodes))
	for i := range c.Nodes {
		blocks = append(blocks, blocksOf(c.Nodes[i].PodCIDRs)...)
	}
	return blocks
}
