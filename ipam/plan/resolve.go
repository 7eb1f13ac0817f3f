package plan

import (
	"cmp"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
)

// Resolved returns c as every function of this package sees it, with all filled in that
// follows from its version or from another component: the installer's proxy mode and node
// masks, the CNI's name and default pools. A proxy config for Windows is in Windows.Proxy.
//
// Use it to read those values. Edit and store c itself: in the result they count as written.
func (c Cluster) Resolved() Cluster {
	r := resolve(c)
	if r.cniIsAssumed {
		r.CNI.Name, r.CNI.Manager = "", c.CNI.Manager
	}
	return r.Cluster
}

// resolved is a Cluster with its defaults, for which it is known, of the components
// that state a pod or service range, whose value takes precedence.
type resolved struct {
	Cluster

	// valid holds the networks that have a role and a range, in the order given.
	valid []Network
	// flagPods holds the ranges in the allocator's flag, even if it is off or a tolerant one runs.
	flagPods []Network
	// pods holds the ranges from which the allocator gives nodes their blocks,
	// primary family first, with Bits filled in. It is empty under CNI.
	pods []Network
	// cniPools holds the CNI's own pools, sorted, with Bits filled in.
	cniPools []Network
	// services holds the primary service ranges, primary family first. Additional
	// ServiceCIDR objects are not among them.
	services []Network
	// usesPodCIDRs says that pods get their addresses from their node's block.
	usesPodCIDRs bool
	// cniIsAssumed says that only the installer's default names the CNI, which is no ground for an error.
	cniIsAssumed bool
}

// resolve is the one place that decides what a Cluster's statements come to.
func resolve(c Cluster) *resolved {
	r := &resolved{Cluster: c}
	r.setNetworks(c.Networks)
	r.flagPods = inEffect(filter(r.withRole(RolePod), func(n Network) bool { return !n.isObject() }))

	r.placeGaps()
	r.placeWindowsProxy()
	r.defaultProxyMode()
	r.defaultMasks()
	r.overrideAdvertised()
	r.extendServiceCIDR()
	r.createPools()
	r.nameCNI()

	r.resolvePods()
	r.services = inEffect(r.withRole(RoleService))
	return r
}

func (r *resolved) setNetworks(networks []Network) {
	r.Networks, r.valid = networks, filter(networks, Network.isValid)
}

// resolvePods decides who assigns blocks, and whether pods get their addresses from those.
func (r *resolved) resolvePods() {
	all := r.withRole(RolePod)
	if r.Allocator == ControllerManager && slices.ContainsFunc(all, Network.isObject) {
		r.Allocator = Tolerant
	}
	pods := r.withBits(inEffect(all))
	if r.Allocator != CNI {
		r.pods = pods
	}
	r.usesPodCIDRs = r.CNI.IPAM == IPAMPodCIDRs || r.CNI.IPAM == "" && r.Allocator != CNI
	if r.CNI.IPAM == IPAMPodCIDRs || r.CNI.IPAM == IPAMExternal {
		return
	}
	pools := r.withBits(filter(all, Network.isCNIPool))
	if !r.usesPodCIDRs && !slices.ContainsFunc(pools, Network.isActive) {
		pools = append(pools, pods...) // They are the best guess at pools that are not known.
	}
	r.cniPools = sorted(pools)
}

// isAllocatorUnknown reports whether the pod range was given with no sign of what allocates from it.
func (r *resolved) isAllocatorUnknown() bool {
	return len(r.pods) > 0 && r.pods[0].row().AllocatorUnknown
}

// mayHaveFamily reports whether the allocator's flag has a range of family f, or is unknown.
func (r *resolved) mayHaveFamily(f cidr.Family) bool {
	return len(r.flagPods) == 0 || hasFamily(r.flagPods, f)
}

// lacksAllocator reports whether podCIDRs are in use though nothing assigns them,
// as between two steps of a handover.
func (r *resolved) lacksAllocator() bool {
	if r.Allocator != CNI || slices.ContainsFunc(r.valid, Network.isCNIPool) {
		return false
	}
	if r.CNI.IPAM != "" {
		return r.CNI.IPAM == IPAMPodCIDRs
	}
	setsFlag := func(n Network) bool { return n.row().Pods == component.Installer || n.row().Pods == component.Flag }
	return len(r.heldBlocks()) > 0 && slices.ContainsFunc(r.withRole(RolePod), setsFlag)
}

func (n Network) isValid() bool { return n.Range.IsValid() && n.Role.rank() >= 0 }

func (n Network) isActive() bool { return !n.Draining }

// row returns what the component table says of n's component.
func (n Network) row() *component.Row { return component.Of(n.Component) }

func (n Network) statement() component.Statement {
	return component.Statement{Row: n.row(), Range: n.Range, Service: n.Role == RoleService, Default: n.Default, Name: n.Name}
}

func (n Network) precedence() component.Precedence { return n.statement().Precedence() }

// isObject reports whether n is a tolerant allocator's pool or the primary ServiceCIDR.
func (n Network) isObject() bool { return n.precedence() == component.Object }

func (n Network) isCNIPool() bool { return n.row().PodUse == component.OwnPool }

// restates reports whether n only repeats a pod range that is set elsewhere.
func (n Network) restates() bool {
	return n.row().PodUse == component.CoversNodes || n.matchesTraffic()
}

func (n Network) matchesTraffic() bool { return n.row().PodUse == component.MatchesTraffic }

// inEffect returns the networks of the component that takes precedence, each once.
func inEffect(networks []Network) []Network {
	networks = filter(networks, func(n Network) bool { return n.precedence() != component.None })
	if len(networks) == 0 {
		return nil
	}
	compare := func(a, b Network) int { return component.Compare(a.statement(), b.statement()) }
	lead, leaders := slices.MinFunc(networks, compare), make(map[Component]bool)
	for _, n := range networks {
		if compare(n, lead) == 0 || n.isObject() { // all objects are in use together
			leaders[n.Component] = true
		}
	}
	return withoutRepeats(filter(networks, func(n Network) bool { return leaders[n.Component] }))
}

// withoutRepeats keeps one of the networks that differ only in how and where they
// were written. It takes the first one's position and the least one's source.
func withoutRepeats(networks []Network) []Network {
	var kept []Network
	position := make(map[Network]int)
	for _, n := range networks {
		key := n
		key.Source, key.Written, key.Default = Source{}, "", false
		if i, seen := position[key]; !seen {
			position[key] = len(kept)
			kept = append(kept, n)
		} else if compareNetworks(&n, &kept[i]) < 0 {
			kept[i] = n
		}
	}
	return kept
}

func (r *resolved) withRole(role Role) []Network {
	return filter(r.valid, func(n Network) bool { return n.Role == role })
}

// podsUsedAs returns the pod ranges that their components put to that use, sorted.
func (r *resolved) podsUsedAs(use component.PodUse) []Network {
	return sorted(filter(r.valid, func(n Network) bool { return n.Role == RolePod && n.row().PodUse == use }))
}

// nodeBits returns the cluster's node mask for family f.
func (c Cluster) nodeBits(f cidr.Family) int {
	return cmp.Or(byFamily(f, c.IPv4Bits, c.IPv6Bits), defaultBits(f))
}

// withBits fills in the block length of each of the pod ranges.
func (r *resolved) withBits(pods []Network) []Network {
	for i, n := range pods {
		f := n.Range.Family()
		if n.row().Validates.IgnoresMaskFlags && r.hasMaskFlag(f) {
			n.Bits = 0 // The flag overrides the installer's own setting.
		}
		pods[i].Bits = cmp.Or(n.Bits, n.row().DefaultBits.Of(f), r.nodeBits(f))
	}
	return pods
}

// livePods returns the ranges from which pods get addresses. If only restatements
// of them are known, those stand in.
func (r *resolved) livePods() []Network {
	switch {
	case !r.usesPodCIDRs:
		return r.cniPools
	case len(r.pods) > 0:
		return r.pods
	}
	restated := r.podsUsedAs(component.CoversNodes)
	if len(restated) == 0 {
		restated = r.podsUsedAs(component.MatchesTraffic)
	}
	if len(restated) == 0 { // An allocator that is not known may use the range.
		restated = slices.Clone(r.flagPods)
	}
	return r.withBits(restated)
}

// liveServices returns the ranges from which Services get addresses. In a family
// that the primary ranges lack, every statement counts.
func (r *resolved) liveServices() []Network {
	families := familiesOf(r.services)
	return slices.Concat(r.services, filter(r.withRole(RoleService), func(n Network) bool {
		return n.row().Services == component.Object || !slices.Contains(families, n.Range.Family())
	}))
}

// flagServices returns the ranges in kube-apiserver's flag. It validates them even
// if a ServiceCIDR takes precedence.
func (r *resolved) flagServices() []Network {
	return sortedInFamily(inEffect(filter(r.withRole(RoleService), func(n Network) bool { return !n.isObject() })))
}

// nodeCount returns how many nodes there are or will be.
func (c Cluster) nodeCount() int { return max(c.ExpectedNodes, len(c.Nodes)) }

func (n Node) isWaiting() bool { return n.PodCIDRs.IsZero() && !n.Unreadable }

// heldBlocks returns the blocks of all nodes.
func (c Cluster) heldBlocks() []cidr.Range {
	blocks := make([]cidr.Range, 0, len(c.Nodes))
	for i := range c.Nodes {
		blocks = append(blocks, c.Nodes[i].PodCIDRs.Ranges()...)
	}
	return blocks
}
