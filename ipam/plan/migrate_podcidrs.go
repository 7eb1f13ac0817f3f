package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// nodeIPAMSince is the first Kubernetes with all the APIs that examples/nodeipam needs.
var nodeIPAMSince = proxymode.Version{Major: 1, Minor: 19}

// movePodCIDRs is the procedure for every CNI that takes pods' addresses from
// podCIDRs. Whatever filters by the pod range is widened, the allocator gets the
// target, nodes are re-created, and the rest is narrowed again.
func (m *migrator) movePodCIDRs() {
	pods := m.podsDuringMove()
	m.prepareFamilies()
	m.widenProxy(pods, m.direct)
	narrowRouting := m.widenNativeRouting(pods)
	m.widenCNI(pods)
	if m.direct {
		mayBeHandingBack := m.origin == nil && !m.Running[KubeControllerManager]
		change := installerChange{pods: rangesOf(m.target), services: m.keptServices(), others: m.serveTarget(m.stopped || mayBeHandingBack)}
		if m.addsFamilyAtOnce() {
			change.services = m.grownServices()
		}
		m.changeInstaller(change)
	} else {
		m.stopControllerManager(pods)
		m.startPools()
	}
	m.shrinkServiceCIDR()
	m.recreateNodes()
	m.narrowCNI()
	if m.bundlesNetwork() && len(m.addedFamilies()) > 0 { // The installer's range is what turns the family on.
		m.changeInstaller(installerChange{pods: rangesOf(m.target), services: m.grownServices(), others: m.masksToValidate()})
	}
	m.restartForFamily()
	narrowRouting()
	m.narrowProxy()
	m.moveCloudRoutes()
	if m.direct {
		m.changeInstaller(installerChange{services: m.grownServices()})
	} else {
		m.finishHandover()
	}
}

// podsDuringMove returns the ranges in which pods are, or can be before the move is over.
func (m *migrator) podsDuringMove() []cidr.Range {
	old := m.current()
	if len(m.Nodes) > 0 { // their blocks show what is left of the ranges that serve no new node
		old = filter(old, func(n Network) bool { return n.isActive() && !m.stopped })
	}
	return m.inTargetFamilies(slices.Concat(rangesOf(m.target), rangesOf(old), m.heldBlocks()))
}

// controllerManagerCanServe reports whether kube-controller-manager can serve the
// target beside the old blocks. It exits on a block that is outside. And when a
// node is deleted, it frees every block of its own size that the node's touched,
// even if another node holds a part.
func (m *migrator) controllerManagerCanServe() bool {
	if m.addsFamilyAtOnce() && (len(m.moving) > 0 || len(m.Nodes) == 0) {
		return false
	}
	if len(m.Nodes) == 0 { // they may hold any block
		return len(m.current()) > 0 && m.fitsFlag(m.current())
	}
	for i := range m.Nodes {
		var blocks []Network
		for _, r := range m.Nodes[i].PodCIDRs.Ranges() {
			blocks = append(blocks, Network{Range: r, Bits: prefixBits(r)})
		}
		if m.Nodes[i].Unreadable || !m.fitsFlag(blocks) {
			return false
		}
	}
	return !shareAddresses(m.heldBlocks())
}

// addsFamilyAtOnce reports whether a family is added that, in the installer's pod
// range, must reach the CNI or Services too. The nodes must then have it first.
func (m *migrator) addsFamilyAtOnce() bool {
	return len(m.addedFamilies()) > 0 && (m.bundlesNetwork() || component.Of(m.installer).Validates.SameFamilies)
}

// fitsFlag reports whether each range lies in the target's range at the same
// position, with blocks no smaller than the target's.
func (m *migrator) fitsFlag(ranges []Network) bool {
	for i, n := range ranges {
		if i >= len(m.target) || !m.target[i].Range.Covers(n.Range) || n.Bits > m.target[i].Bits {
			return false
		}
	}
	return true
}

func shareAddresses(blocks []cidr.Range) bool {
	return sizeOf(cidr.Merge(blocks...)).Cmp(sizeOf(blocks)) != 0
}

// serveTarget returns the edits, beside the range, that make kube-controller-manager
// serve the target.
func (m *migrator) serveTarget(turnOn bool) []edit {
	if turnOn {
		return append(m.setMasks(), m.setAllocation(true))
	}
	return m.setMasks()
}

// stopControllerManager turns its node IPAM off if it is on, and gives the
// installer the range that it needs while nodes move.
func (m *migrator) stopControllerManager(pods []cidr.Range) {
	has := m.installerRanges()
	change, why := installerChange{services: m.keptServices()}, []string(nil)
	if m.bundlesNetwork() {
		covers := m.coverNodes(fmt.Sprintf("%s, which is the built-in Flannel's network,", m.settings.PodKey), pods, has)
		change.pods = filter(covers, func(r cidr.Range) bool {
			return len(has) == 0 || slices.ContainsFunc(has, func(h cidr.Range) bool { return h.Family() == r.Family() })
		})
		if !m.isOriginal(change.pods) {
			why = append(why, "The built-in Flannel takes its network from that range, and exits on a node whose block is outside.")
		}
	} else if len(m.droppedFamilies()) > 0 {
		change.pods = m.inTargetFamilies(rangesOf(inEffect(m.statements())))
	}
	if m.standsIn() || m.controllerManagerIPAMIsOn() {
		change.others = []edit{m.setAllocation(false)}
		why = append(why, "kube-controller-manager cannot serve the new blocks beside the old ones.")
	}
	if change.pods != nil {
		change.others = append(change.others, m.removeMasks()...)
	}
	m.changeInstaller(change, why...)
}

// poolOwner returns the component whose pools the tolerant allocator has.
func (m *migrator) poolOwner() Component {
	if len(m.pods) > 0 && m.Allocator == Tolerant && (m.pods[0].isObject() || m.pods[0].Component == "") {
		return m.pods[0].Component
	}
	return NodeIPAM
}

func (m *migrator) isPool(n Network) bool {
	return n.Role == RolePod && n.isValid() && (n.isObject() || n.Component == m.poolOwner())
}

// startPools has a tolerant allocator serve the target, with the old ranges draining.
func (m *migrator) startPools() {
	pools := m.transitionRanges()
	for i := range pools {
		pools[i].Component, pools[i].Default, pools[i].Source = m.poolOwner(), false, Source{}
		pools[i].Name = cmp.Or(pools[i].Name, oldPool)
	}
	blocks := phrase.List(m.target, func(n Network) string { return fmt.Sprintf("/%d blocks of %s", n.Bits, n.Range) })
	text := fmt.Sprintf("make the allocator%s give new nodes %s, and none of the old ranges", at(sourcesOf(filter(m.pods, m.isPool))...), blocks)
	how := component.Of(m.poolOwner()).SetPools
	switch {
	case m.isStopping():
		return
	case m.Allocator == ControllerManager && !atLeast(m.Version, nodeIPAMSince):
		m.refuse("kube-controller-manager cannot serve the new blocks beside the old ones, and nodeipam can stand in for it "+
			"only after an upgrade from Kubernetes %s to %s or later", m.Version, nodeIPAMSince)
	case m.standsIn() || m.nodeIPAMIsDown():
		text = "when no kube-controller-manager assigns blocks any more, start nodeipam, to give new nodes " + blocks
		how = component.StartNodeIPAM
		if _, shown := m.Running[NodeIPAM]; m.nodeIPAMIsDown() && !shown {
			how += " The input has its pools, but not its pods: if it runs already, add the output of " + component.Dump + "."
		}
	case len(m.pods) > 0 && !m.isPool(m.pods[0]):
		how = component.Of("").SetPools
	}
	how = strings.ReplaceAll(how, "HOSTBITS", strconv.Itoa(m.target[0].Range.Family().BitLen()-m.target[0].Bits))
	start := edit{text: text, apply: func(c *Cluster) bool {
		if r := resolve(*c); m.servesTarget(r) && !r.nodeIPAMIsDown() {
			return false
		}
		if m.poolOwner() == NodeIPAM {
			c.Running = maps.Collect(maps.All(c.Running))
			c.Running[NodeIPAM] = true
		}
		c.Allocator, c.Networks = Tolerant, append(filter(c.Networks, func(n Network) bool { return !m.isPool(n) }), pools...)
		return true
	}}
	if m.poolOwner() == NodeIPAM {
		start.restarts = NodeIPAM
	}
	m.add([]edit{start}, how).usesConfig = !component.Of(m.poolOwner()).OneBlockSize
}

// isStopping reports whether nodeipam has done its work as a stand-in, and may be gone but for its pools.
func (m *migrator) isStopping() bool {
	return m.Allocator == Tolerant && !m.Running[NodeIPAM] && m.servesTarget(m.resolved) && m.handsBack() &&
		len(m.Nodes) > 0 && len(m.result.Stay) == len(m.Nodes)
}

// servesTarget reports whether a tolerant allocator gives out the target's blocks,
// and no others. An earlier step's edit of the installer's range does not show that.
func (m *migrator) servesTarget(r *resolved) bool {
	isTarget := func(n, t Network) bool {
		return n.Range == t.Range && n.Bits == t.Bits && (m.isPool(n) || slices.Equal(r.pods, m.pods))
	}
	return r.Allocator == Tolerant && slices.EqualFunc(filter(r.pods, Network.isActive), m.target, isTarget)
}

// standsIn reports whether the blocks are kube-controller-manager's to assign, so
// that nodeipam runs only for the migration. Halfway, the names of its pools show that.
func (m *migrator) standsIn() bool {
	isOld := func(n Network) bool { return n.Component == NodeIPAM && n.Name == oldPool && n.Draining }
	return m.Allocator == ControllerManager ||
		slices.ContainsFunc(m.pods, isTargetPool) && slices.ContainsFunc(m.pods, isOld) &&
			(m.installer != "" || m.ControllerManagerIPAM != nil || len(m.statements()) > 0)
}

// handsBack reports whether kube-controller-manager can take over once the nodes have moved.
func (m *migrator) handsBack() bool {
	for i := range m.state.Nodes {
		for j, block := range m.state.Nodes[i].PodCIDRs.Prefixes() {
			if j >= len(m.target) || block.Bits() > m.target[j].Bits {
				return false
			}
		}
	}
	return m.standsIn()
}

// finishHandover leaves one allocator running, and the target in the installer's config.
func (m *migrator) finishHandover() {
	change := installerChange{services: m.grownServices()}
	if len(m.statements()) > 0 || m.standsIn() {
		change.pods = rangesOf(m.target)
	}
	if m.handsBack() {
		m.stopNodeIPAM()
		change.others = m.serveTarget(true)
		m.changeInstaller(change)
		return
	}
	if change.pods != nil {
		change.others = m.masksToValidate()
	}
	m.changeInstaller(change)
	// A ClusterCIDR that is being deleted stays while nodes have its blocks.
	isOld := func(n Network) bool { return m.isPool(n) && n.Draining && (m.isReplaced(n) || !n.row().OneBlockSize) }
	if slices.ContainsFunc(m.state.Networks, isOld) {
		m.add([]edit{setNetworks("remove the allocator's draining pools", isOld, nil)})
	}
}

func (m *migrator) stopNodeIPAM() {
	stop := edit{text: "stop nodeipam", apply: func(c *Cluster) bool {
		c.Allocator, c.Networks = CNI, filter(c.Networks, func(n Network) bool { return !m.isPool(n) })
		c.Bootstrap = filter(c.Bootstrap, func(w Workload) bool { return !w.AssignsPodCIDRs })
		return true
	}}
	m.add([]edit{stop}, component.StopNodeIPAM)
}
