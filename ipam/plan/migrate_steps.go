package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// The first versions of kube-proxy that can do without clusterCIDR.
var (
	nodeCIDRSince        = proxymode.Version{Major: 1, Minor: 18}
	interfacePrefixSince = proxymode.Version{Major: 1, Minor: 24}
)

// steps returns the steps that apply, in order.
func (m *migrator) steps() []Step {
	last := m.lastStep()
	orFinished := func(s Step) Step { // the end shows that a step which leaves no trace was taken
		s.Done = s.Done || last.Done
		return s
	}
	steps := []Step{orFinished(m.proxyStep()), m.serviceStep(), orFinished(m.cniStep()), m.allocatorStep(), orFinished(m.nodeStep()), last}
	return filter(steps, func(s Step) bool { return s.Text != "" })
}

func (m *migrator) targetText() string { return phrase.Commas(rangesOf(m.target)) }

// oldAndNew returns every address that a pod may have during the transition.
func (m *migrator) oldAndNew() []cidr.Range {
	ranges := rangesOf(m.target)
	if m.usesPodCIDRs {
		return append(ranges, m.heldBlocks()...)
	}
	return append(ranges, rangesOf(filter(m.cniPools, Network.isActive))...)
}

// cover returns the smallest range of each family that covers old and new, and a
// caution if those take in another network.
func (m *migrator) cover() (ranges []cidr.Range, caution string) {
	all := m.oldAndNew()
	for _, first := range distinct(all, cidr.Range.Family) {
		p, _ := cidr.Supernet(filter(all, func(r cidr.Range) bool { return r.Family() == first.Family() })...)
		ranges = append(ranges, cidr.RangeOfPrefix(p))
	}
	outsiders := filter(m.valid, func(n Network) bool { return n.Role != RolePod && n.Role != RoleService && !n.Tentative })
	set := newAddressSet(append(rangesOf(outsiders), m.nodeAddresses()...))
	if slices.ContainsFunc(ranges, set.Overlaps) {
		caution = " That takes in nodes or other networks, whose traffic would pass for pods': a target nearer to the old range avoids it."
	}
	return ranges, caution
}

// proxyStep comes first: while clusterCIDR names one range, pods of the other are
// masqueraded and cut off from some load-balancer addresses.
func (m *migrator) proxyStep() Step {
	if m.ProxyDisabled {
		return Step{}
	}
	version := cmp.Or(m.ProxyVersion, m.Version)
	has := func(since proxymode.Version) bool { return version.IsZero() || version.Compare(since) >= 0 }
	const why = ", and restart it, so that it takes pods of both ranges for local."
	var text string
	switch prefix := m.interfacePrefix(); {
	case m.usesPodCIDRs && has(nodeCIDRSince):
		text = "Set kube-proxy's detectLocalMode to NodeCIDR" + why
	case prefix != "" && has(interfacePrefixSince):
		text = fmt.Sprintf("Set kube-proxy's detectLocalMode to InterfaceNamePrefix and detectLocal.interfaceNamePrefix to %q%s", prefix, why)
	default:
		cover, caution := m.cover()
		text = "Set kube-proxy's clusterCIDR to " + phrase.Commas(cover) + why + caution
	}
	return Step{Text: text, Done: m.proxyIsReady()}
}

// interfacePrefix returns how the CNI names pods' interfaces, if that is known.
func (m *migrator) interfacePrefix() string {
	switch {
	case len(m.podsOf(Calico)) > 0:
		return "cali"
	case len(m.podsOf(Cilium)) > 0:
		return "lxc"
	}
	return ""
}

func (m *migrator) proxyIsReady() bool {
	if m.Proxy == nil {
		return false
	}
	switch m.Proxy.DetectLocalMode {
	case "", detectByClusterCIDR:
		local, err := cidr.ParseDualStackLenient(m.Proxy.ClusterCIDR)
		return err == nil && newAddressSet(local.Ranges()).coversAll(m.oldAndNew())
	case detectByNodeCIDR:
		return m.usesPodCIDRs
	}
	return true
}

func (m *migrator) serviceStep() Step {
	if added := m.addedService(); added.isValid() {
		return Step{Text: fmt.Sprintf("Give every node an %s address, and add an %[1]s service range, such as %s, after %s in --service-cluster-ip-range.",
			added.Range.Family(), added.Range, m.services[0].Range)}
	}
	if len(m.target) == 1 && len(familiesOf(m.services)) == 2 && m.target[0].Range.Family() == m.primaryFamily() {
		return Step{Text: fmt.Sprintf("Make every Service single-stack, and remove the %s range from --service-cluster-ip-range.", otherFamily(m.primaryFamily()))}
	}
	return Step{}
}

func (m *migrator) cniStep() Step {
	if !m.usesPodCIDRs {
		return Step{
			Text: fmt.Sprintf("Add %s to the CNI's own pools, and disable the others: it ignores podCIDRs.", m.targetText()),
			Done: sameRanges(filter(m.cniPools, Network.isActive), m.target),
		}
	}
	flannel := m.podsOf(Flannel)
	if len(flannel) == 0 {
		return Step{Text: fmt.Sprintf("If the CNI, a firewall or a route names the pod range, make it accept %s as well.", m.targetText())}
	}
	cover, caution := m.cover()
	var settings []string
	for _, r := range cover {
		settings = append(settings, fmt.Sprintf("%s to %s", flannel[0].row().PodKeys.Of(r.Family()), r))
	}
	return Step{
		Text: fmt.Sprintf("Set Flannel's %s, to cover old and new blocks, and restart it.%s", phrase.And(settings), caution),
		Done: newAddressSet(rangesOf(flannel)).coversAll(m.oldAndNew()),
	}
}

func sameRanges(a, b []Network) bool {
	return slices.Equal(cidr.Merge(rangesOf(a)...), cidr.Merge(rangesOf(b)...))
}

// allocatorIsReady reports whether new nodes get the blocks of the target.
func (m *migrator) allocatorIsReady() bool {
	active := filter(m.pods, Network.isActive)
	return sameRanges(active, m.target) && !slices.ContainsFunc(active, m.isReplaced) && active[0].Range.Family() == m.target[0].Range.Family()
}

// controllerManagerCopes reports whether kube-controller-manager can serve the
// target beside the old blocks. It exits on one that is outside, and when it frees
// a block smaller than its mask, it frees the neighbours too.
func (m *migrator) controllerManagerCopes() bool {
	ranges := rangesOf(m.target)
	for i := range m.Nodes {
		if stopsControllerManager(&m.Nodes[i], ranges) {
			return false
		}
		for j, block := range m.Nodes[i].PodCIDRs.Prefixes() {
			if block.Bits() > m.target[j].Bits {
				return false
			}
		}
	}
	return true
}

func (m *migrator) allocatorStep() Step {
	switch {
	case m.Allocator == CNI:
		return Step{}
	case m.Allocator != ControllerManager:
		return Step{
			Text: fmt.Sprintf("Give the allocator the transition's pools: %s for new nodes, with the old ranges draining.", m.targetText()),
			Done: m.allocatorIsReady(),
		}
	case m.controllerManagerCopes():
		return Step{Text: "Restart kube-controller-manager with " + m.controllerManagerFlags() + ", and without --node-cidr-mask-size.", Done: m.allocatorIsReady()}
	}
	blocks := phrase.List(m.target, func(n Network) string { return fmt.Sprintf("/%d blocks of %s", n.Bits, n.Range) })
	return Step{Text: fmt.Sprintf("Restart kube-controller-manager with --allocate-node-cidrs=false, since it cannot serve %s beside the old ones. "+
		"Then start a tolerant allocator with the transition's pools, on the host network and with a direct address for the API server.", blocks)}
}

func (m *migrator) controllerManagerFlags() string {
	flags := "--cluster-cidr=" + m.targetText()
	for _, t := range m.target {
		flags += fmt.Sprintf(" --node-cidr-mask-size-%s=%d", strings.ToLower(t.Range.Family().String()), t.Bits)
	}
	return flags
}

func (m *migrator) nodeStep() Step {
	left := m.result.Recreate
	switch {
	case len(left) > 0:
		return Step{Text: fmt.Sprintf("Re-create %d of %s, one at a time (%s): drain it, delete its Node, clear the CNI's state on it and let it register again.",
			len(left), phrase.Count(len(m.Nodes), "node"), phrase.List(left, strconv.Quote))}
	case !m.usesPodCIDRs:
		return Step{Text: "Restart the pods that have old addresses, node by node."}
	}
	return Step{Text: "Re-create the nodes whose blocks do not match: none is left.", Done: true}
}

func (m *migrator) lastStep() Step {
	return Step{
		Text: fmt.Sprintf("Remove the old pools, and write %s wherever the pod range is stated: the installer's config, kube-proxy's clusterCIDR and the CNI's.", m.targetText()),
		Done: len(m.result.Recreate) == 0 && sameRanges(m.withRole(RolePod), m.target) &&
			(len(m.pods) == 0 || m.allocatorIsReady() && !slices.ContainsFunc(m.pods, m.isReplaced)),
	}
}

// podsOf returns the pod ranges that component c states, sorted.
func (r *resolved) podsOf(c Component) []Network {
	return sorted(filter(r.valid, func(n Network) bool { return n.Role == RolePod && n.Component == c }))
}
