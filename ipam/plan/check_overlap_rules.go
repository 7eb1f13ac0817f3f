package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/overlap"
	"example.com/cidrplan/proxymode"
)

// A verdict is the effect of an overlap. The zero verdict means that it is harmless.
type verdict struct {
	severity Severity
	outcome  string
}

func (c class) isPool() bool { return c == strictPool || c == loosePool }

// mustNotOverlap reports whether areas of two classes, a not after b, must stay apart.
func mustNotOverlap(a, b class) bool {
	switch {
	case a <= serviceRange:
		return b >= serviceRange && a != b
	case a == nodeAddress:
		return b.isPool() || b == bridgeRange
	case a.isPool():
		return b != tentativeRange
	}
	return (a == nodeSubnet || a == vipAddress) && b == bridgeRange
}

// overlapRules gives the verdicts on one cluster's overlaps.
type overlapRules struct {
	*checker
	assigned   addressSet // where the allocator assigns blocks
	nextBlocks addressSet // of the CNI, which nodes are about to get
	serviceSet addressSet
	validated  map[Network]bool      // the pod ranges, with only Range and Component
	bitsOf     map[cidr.Range]int    // the block length of each live pod range
	blocksLeft map[cidr.Range]string // what skipping the service ranges leaves of it
}

func newOverlapRules(k *checker) *overlapRules {
	o := &overlapRules{
		checker:    k,
		assigned:   newAddressSet(rangesOf(k.pods)),
		nextBlocks: newAddressSet(append(k.nextCNIBlocks(cidr.IPv4), k.nextCNIBlocks(cidr.IPv6)...)),
		serviceSet: newAddressSet(rangesOf(k.withRole(RoleService))),
		validated:  make(map[Network]bool),
		bitsOf:     make(map[cidr.Range]int),
		blocksLeft: make(map[cidr.Range]string),
	}
	for _, n := range k.withRole(RolePod) {
		o.validated[Network{Range: n.Range, Component: n.Component}] = true
	}
	for _, n := range k.livePods() {
		o.bitsOf[n.Range] = max(o.bitsOf[n.Range], n.Bits)
	}
	return o
}

// verdict returns the effect of an overlap between areas whose classes must be disjoint.
func (o *overlapRules) verdict(a, b *area) verdict {
	switch {
	case b.class == tentativeRange:
		return verdict{SeverityWarning, "if that comes into use on a node, the node loses its route to these addresses"}
	case a.Role == RolePod:
		v := o.podVerdict(a, b)
		if b.Role == RoleService && a.class <= cniPool && a.Range.Covers(b.Range) && o.masqueradesBySource() {
			v.outcome += "; also, " + ipvsOutcome
		}
		return v
	case a.Role == RoleService:
		return verdict{SeverityError, "a Service can be given an address that is already in use, and will take its traffic"}
	case a.class == strictPool && b.class == strictPool && a.Component == b.Component:
		return verdict{SeverityError, "the load balancer refuses a pool that overlaps another, so its Services get no address"}
	case b.class == bridgeRange:
		return verdict{SeverityWarning, "a host that runs " + b.row().Title + " sends traffic for these addresses to its own bridge"}
	}
	return verdict{SeverityWarning, "the load balancer can give a Service an address that is already in use"}
}

func (o *overlapRules) podVerdict(pods, other *area) verdict {
	covers := pods.Range != other.Range && pods.Range.Covers(other.Range)
	shared, _ := pods.Range.Intersect(other.Range)
	switch {
	case slices.Contains(other.row().Validates.NoPodsIn, string(other.Role)) && o.validated[Network{Range: pods.Range, Component: other.Component}]:
		return verdict{SeverityError, other.row().Title + " refuses that"}
	case pods.class == unusedRange && pods.matchesTraffic() && other.Role == RoleService && o.masqueradesBySource():
		return verdict{SeverityWarning, ipvsOutcome}
	case pods.class == unusedRange && other.Role == RoleService && (pods.matchesTraffic() || o.isCover(pods.Network)):
		return verdict{} // a Service's address is translated before such a rule sees the packet
	case o.Allocator == CNI && other.Role == RoleService && o.isCover(pods.Network) && o.blocks.Len() > 0 && !o.inUse(shared):
		return verdict{} // the same, between two allocators, where it only stands in for the pod range
	case pods.class == unusedRange:
		return verdict{SeverityWarning, "pods get their addresses elsewhere, but rules made from this range treat that traffic as pod traffic"}
	case o.inUse(shared):
		return verdict{SeverityError, "nodes already hold blocks there, so pods get addresses that are in use and traffic is misrouted"}
	case pods.class == cniPool && o.nextBlocks.Overlaps(shared):
		return verdict{SeverityError, "the CNI hands out its lowest free blocks first, so a node gets a block there and traffic is misrouted"}
	case pods.class == cniPool && pods.Component == other.Component && other.Role == RoleLoadBalancer && pods.row().OnePoolKind:
		return verdict{SeverityError, pods.row().Title + " refuses a pool that overlaps another"}
	case pods.class == cniPool && covers:
		return verdict{SeverityWarning, "it works until the CNI hands out a block there, and then traffic is misrouted"}
	case pods.class == podRange && other.skipped:
		left := o.leftOf(pods.Range)
		if left == "" {
			return verdict{SeverityError, "the allocator skips the service range, which leaves 0 blocks, so no node gets one"}
		}
		if covers {
			return verdict{SeverityWarning, "the allocator skips the service range, which leaves " + left}
		}
	}
	return verdict{SeverityError, "pods can be given addresses that are in use, and traffic will be misrouted"}
}

// isCover reports whether n is only a CNI's network, which a migration widens over the Services if it must.
func (o *overlapRules) isCover(n Network) bool {
	bundles := coversNodes(Component(n.row().DefaultCNI)) && coversNodes(o.CNI.Name)
	return n.row().PodUse == component.CoversNodes || bundles || o.usesPodCIDRs && o.Allocator != ControllerManager && n.isSetting()
}

const ipvsOutcome = "kube-proxy in ipvs mode takes those Service addresses for pods' and stops masquerading, " +
	"which can cut workers off from the API server's Service"

// masqueradesBySource reports whether kube-proxy tells pod traffic by clusterCIDR, in ipvs
// mode. Only there does a node send from a Service's address, which it has on an interface.
func (c Cluster) masqueradesBySource() bool {
	return !c.ProxyDisabled && c.Proxy != nil && c.Proxy.Mode == proxymode.IPVS &&
		(c.Proxy.DetectLocalMode == "" || c.Proxy.DetectLocalMode == detectByClusterCIDR)
}

// inUse reports whether r touches a node's block from which pods get addresses.
func (o *overlapRules) inUse(r cidr.Range) bool {
	return o.cniBlocks.Overlaps(r) || o.blocks.Overlaps(r) && (o.usesPodCIDRs || !o.assigned.Overlaps(r))
}

// leftOf returns "240 of 256 blocks" for a pod range without the service ranges,
// or "" if none is left.
func (o *overlapRules) leftOf(pods cidr.Range) string {
	text, known := o.blocksLeft[pods]
	if known {
		return text
	}
	var services []cidr.Range
	for e := range o.serviceSet.Search(pods) {
		services = append(services, e.Range)
	}
	pool := []Network{{Range: pods, Bits: o.bitsOf[pods]}}
	if left := countBlocks(pool, services).blocks; left.Sign() > 0 {
		text = fmt.Sprintf("%d of %d blocks", left, countBlocks(pool, nil).blocks)
	}
	o.blocksLeft[pods] = text
	return text
}

// overlapFix returns the fix for an overlap, and the area that it changes: the
// one that is easier to move. others are all the areas that the wider one meets.
func (k *checker) overlapFix(a, b *area, others []*area) (string, *area) {
	move := func(x *area) string {
		return k.moveFix(x.Network, fmt.Sprintf("move the %s to free addresses", noun(x.Network)))
	}
	switch {
	case a.class == strayBlock:
		return "re-create each such node, so that it gets another block, or move the " + noun(b.Network), a
	case a.class == unusedRange && k.Allocator == ControllerManager && k.isLive(a.Network) && !a.restates() && !k.usesPodCIDRs:
		return stopAllocating + ", and then set it to the range that pods use", a
	case a.class == unusedRange:
		return "set it to the range that pods use", a
	case b.row().BridgeConfig != "":
		return k.moveFix(b.Network, fmt.Sprintf("give %s another range in %s", b.row().Title, b.row().BridgeConfig)), b
	case a.Role == RoleNode:
		return k.withoutFix("take the nodes' addresses out of the pool", b.Network, k.space.machines()), b
	case a.Role == RoleLoadBalancer:
		shared := []cidr.Range{b.Range}
		for _, o := range others {
			if o != a {
				shared = append(shared, o.Range)
			}
		}
		return k.withoutFix("take the shared addresses out of the pool", a.Network, newAddressSet(shared)), a
	case b.Role == RoleLoadBalancer, b.Role == RoleVIP:
		return k.moveFix(b.Network, fmt.Sprintf("move the %s to free addresses that clients can reach", noun(b.Network))) + "; or " + move(a), b
	}
	return move(a), a
}

// checkInstallersSubnets reports node subnets on a range that their installer keeps for itself.
func (k *checker) checkInstallersSubnets() {
	own := filter(k.networks, func(n Network) bool { return n.row().Validates.NoNodesInOwn != "" && !n.Tentative })
	var entries []overlap.Entry[Network]
	for _, n := range own {
		if n.Role == RoleReserved {
			entries = append(entries, overlap.Entry[Network]{Range: n.Range, Value: n})
		}
	}
	reserved := newIndex(entries)
	for _, n := range filter(own, func(n Network) bool { return n.Role == RoleNode }) {
		for kept := range reserved.Search(n.Range) {
			k.reportNetwork("overlap-node-reserved", n, fmt.Sprintf("overlaps %s: %s refuses that", describe(kept.Value), n.row().Title),
				n.row().Validates.NoNodesInOwn, kept.Value.Source)
			break
		}
	}
}
