package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/overlap"
)

// nodeObject is the component of the networks that represent a Node's own blocks
// and addresses in the overlap check.
const nodeObject Component = "\x00node"

// An area is a range with a role, however many components state it.
type area struct {
	Network // the statement that a finding names
	class   class
	// skipped says that the allocator keeps nodes' blocks off this service range.
	skipped bool
	order   int // its place among all areas, which are sorted
}

type areaKey struct {
	role  Role
	span  cidr.Range
	class class
	pool  poolKey
}

// A poolKey tells load-balancer pools apart, since equal ones collide. A pool that
// has a name is the same pool wherever it is written.
type poolKey struct {
	name      string
	component Component
	position  int // of a pool with no name
}

// A class holds the areas that the overlap rules treat alike.
type class int

// The classes, in the order of their roles.
const (
	podRange    class = iota // cut into blocks, from which pods get addresses
	cniPool                  // the CNI's own
	strayBlock               // a node's block outside both
	unusedRange              // stated as a pod range, though pods get addresses elsewhere
	serviceRange
	nodeAddress
	nodeSubnet
	strictPool // a load balancer's that must not overlap another
	loosePool
	vipAddress
	bridgeRange // on each host, as Docker's is
	tentativeRange
	reservedRange
	classCount
	ignored
)

// classify returns the class of n, given the pod ranges that are in use.
func (k *checker) classify(n Network, live map[cidr.Range]bool) class {
	switch pod := n.Role == RolePod; {
	case pod && n.Component == nodeObject:
		return strayBlock
	case pod && n.Draining:
		return ignored // only its blocks matter, and Calico marks outside networks this way
	case pod && !live[n.Range]:
		return unusedRange
	case pod && k.usesPodCIDRs:
		return podRange
	case pod:
		return cniPool
	case n.Role == RoleService:
		return serviceRange
	case n.Role == RoleNode && isAddress(n.Range):
		return nodeAddress
	case n.Role == RoleNode:
		return nodeSubnet
	case n.Role == RoleLoadBalancer && (n.Draining && !n.row().DisabledPoolsCollide || n.row().PoolsMayOverlap):
		return loosePool
	case n.Role == RoleLoadBalancer:
		return strictPool
	case n.Role == RoleVIP:
		return vipAddress
	case n.Tentative:
		return tentativeRange
	case n.row().BridgeConfig != "":
		return bridgeRange
	}
	return reservedRange
}

// areas returns the areas of the cluster by class, each class in an index.
func (k *checker) areas() (byClass [classCount]*overlap.Index[*area]) {
	livePods := filter(k.livePods(), Network.isActive)
	live := make(map[cidr.Range]bool)
	for _, n := range livePods {
		live[n.Range] = true
	}
	var entries [classCount][]overlap.Entry[*area]
	networks := sorted(slices.Concat(k.networks, k.nodesAtRisk(livePods)))
	areas := make(map[areaKey]*area, len(networks))
	for i, n := range networks {
		key := areaKey{role: n.Role, span: n.Range, class: k.classify(n, live)}
		if key.class == ignored {
			continue
		}
		if n.Role == RoleLoadBalancer {
			key.pool = poolKey{name: n.Name, component: n.Component}
			if n.Name == "" {
				key.pool.position = i
			}
		}
		a := areas[key]
		if a == nil {
			a = &area{Network: n, class: key.class, order: i}
			areas[key] = a
			entries[a.class] = append(entries[a.class], overlap.Entry[*area]{Range: n.Range, Value: a})
		}
		if a.class == cniPool && n.isCNIPool() && !n.Default && !a.isCNIPool() {
			a.Network = n // The pool is what to change, not a copy of its range.
		}
		a.skipped = a.skipped || n.Role == RoleService && k.allocatorSkips(n)
	}
	for c := range entries {
		byClass[c] = newIndex(entries[c])
	}
	return byClass
}

// allocatorSkips reports whether the allocator knows of the service range n.
// kube-controller-manager knows only the one in its flag, which an installer sets.
func (k *checker) allocatorSkips(n Network) bool {
	switch {
	case k.isAllocatorUnknown():
		return false
	case k.Allocator != ControllerManager:
		return true
	case n.precedence() == component.None:
		return false
	case n.row().ServicesIfPods && !k.statesPods[n.Component]:
		return false
	case len(k.pods) > 0 && k.pods[0].row().Pods == component.Flag:
		return n.row().Services < component.Flag
	}
	return true
}

// nodesAtRisk returns, as networks, those blocks and addresses of nodes that may
// be part of an overlap. A healthy cluster has none, however large it is.
func (k *checker) nodesAtRisk(livePods []Network) []Network {
	var risks []Network
	notForNodes := newAddressSet(rangesOf(filter(k.networks, func(n Network) bool {
		return n.Role != RoleNode && n.Role != RoleVIP && !n.Tentative && (n.Role != RoleReserved || n.row().BridgeConfig != "")
	})))
	for i := range k.Nodes {
		for _, a := range k.Nodes[i].Addresses {
			if r := rangeOfAddr(a); notForNodes.Overlaps(r) || k.blocks.Overlaps(r) || k.cniBlocks.Overlaps(r) {
				risks = append(risks, k.Nodes[i].asNetwork(RoleNode, r))
			}
		}
	}
	others := filter(k.networks, func(n Network) bool {
		return n.Role != RolePod && (n.Role != RoleNode || isAddress(n.Range) || !k.fromNodeSubnet(n.Range))
	})
	notForPods, inRange := newAddressSet(rangesOf(slices.Concat(others, risks))), newAddressSet(rangesOf(livePods))
	addStrays := func(blocks *overlap.Index[*Node]) {
		for e := range blocks.All() {
			if notForPods.Overlaps(e.Range) && !inRange.covers(e.Range) {
				risks = append(risks, e.Value.asNetwork(RolePod, e.Range))
			}
		}
	}
	addStrays(k.cniBlocks)
	if k.usesPodCIDRs {
		addStrays(k.blocks)
	}
	return risks
}

// asNetwork returns a block or an address of n as a network.
func (n *Node) asNetwork(role Role, r cidr.Range) Network {
	return Network{Role: role, Name: n.Name, Range: r, Component: nodeObject, Source: n.Source}
}

// maxPartners is how many areas of one class each area is compared with. Every
// area still takes part, and thousands that all overlap yield no square of pairs.
const maxPartners = 8

// eachPair calls visit, once or twice, with pairs of areas that overlap, one from
// each index. The first is of the earlier class, or else sorts first.
func eachPair(as, bs *overlap.Index[*area], visit func(a, b *area)) {
	search := func(from, in *overlap.Index[*area]) {
		for x := range from.All() {
			partners := 0
			for y := range in.Search(x.Range) {
				switch a, b := x.Value, y.Value; cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.order, b.order)) {
				case -1:
					visit(a, b)
				case +1:
					visit(b, a)
				}
				if partners++; partners == maxPartners {
					break
				}
			}
		}
	}
	if as.Len() == 0 || bs.Len() == 0 {
		return
	}
	search(as, bs)
	if as != bs {
		search(bs, as)
	}
}

// An overlapKey gathers into one finding the areas of a class that meet one wider
// area with the same outcome.
type overlapKey struct {
	wide    *area
	others  class
	verdict verdict
}

func (k *checker) checkOverlaps() {
	areas := k.areas()
	rules := newOverlapRules(k)
	groups := make(map[overlapKey][]*area)
	gather := func(a, b *area) {
		v := rules.verdict(a, b)
		if v.severity == "" {
			return
		}
		wide, narrow := a, b
		if b.Range != a.Range && b.Range.Covers(a.Range) {
			wide, narrow = b, a
		}
		key := overlapKey{wide, narrow.class, v}
		groups[key] = append(groups[key], narrow)
	}
	for a := range classCount {
		for b := a; b < classCount; b++ {
			if mustNotOverlap(a, b) {
				eachPair(areas[a], areas[b], gather)
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(groups), compareOverlapKeys) {
		k.reportOverlap(key, groups[key])
	}
}

func compareOverlapKeys(a, b overlapKey) int {
	return cmp.Or(cmp.Compare(a.wide.order, b.wide.order), cmp.Compare(a.others, b.others),
		cmp.Compare(a.verdict.severity, b.verdict.severity), cmp.Compare(a.verdict.outcome, b.verdict.outcome))
}

func (k *checker) reportOverlap(key overlapKey, others []*area) {
	slices.SortFunc(others, func(a, b *area) int { return cmp.Compare(a.order, b.order) })
	others = slices.Compact(others)
	a, b := key.wide, others[0]
	if a.class > b.class {
		a, b = b, a
	}
	shared, _ := a.Range.Intersect(b.Range)
	code := fmt.Sprintf("overlap-%s-%s", a.Role, b.Role)
	fix, toChange := "", a
	if k.isShown(code, key.verdict.severity) {
		fix, toChange = k.overlapFix(a, b, others)
	}
	sources := []Source{toChange.Source, key.wide.Source}
	for _, o := range phrase.Named(others) {
		sources = append(sources, o.Source)
	}
	k.report(Finding{
		Code: code, Severity: key.verdict.severity,
		Message: fmt.Sprintf("%s overlaps %s: %s", describe(key.wide.Network),
			phrase.List(others, func(o *area) string { return describe(o.Network) }), key.verdict.outcome),
		Fix: fix, Range: shared, Sources: sources,
	})
}
