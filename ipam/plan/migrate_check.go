package plan

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

const newCluster = "create a new cluster with the target, and move the workloads to it"

// checkTarget returns what Check will say of the pod range when the steps are done.
func (m *migrator) checkTarget() []Finding {
	primary := m.primaryFamily() // it cannot change on a live cluster
	after := Cluster{
		Version: m.Version, Allocator: m.Allocator, ExpectedNodes: m.nodeCount(), PodsPerNode: m.PodsPerNode,
		Networks: append(filter(m.valid, func(n Network) bool {
			return n.Role != RolePod && (n.Role != RoleService || n.Range.Family() == primary || m.hasFamily(n.Range.Family()))
		}), m.target...),
	}
	for _, r := range m.addedService() {
		after.Networks = append(after.Networks, Network{Role: RoleService, Name: m.services[0].Name, Component: m.services[0].Component, Range: r})
	}
	// With no Nodes, the fixes are those for a range that is not in use yet.
	for _, n := range m.Nodes {
		for _, a := range n.Addresses {
			after.Networks = append(after.Networks, Network{Role: RoleNode, Name: n.Name, Range: rangeOfAddr(a), Source: n.Source})
		}
	}
	target := newAddressSet(rangesOf(m.target))
	return filter(checkWithoutMigrations(after), func(f Finding) bool {
		aboutPods := strings.HasPrefix(f.Code, "overlap-pod-") ||
			slices.Contains([]string{CodeNodeMask, CodePodCapacity, CodeFamilyMismatch, CodeSpecialRange}, f.Code)
		return aboutPods && target.Overlaps(f.Range)
	})
}

// checkSupport reports whether the table has a procedure for this cluster and
// target, and refuses the migration if not.
func (m *migrator) checkSupport() bool {
	installer, cni := component.Of(m.installer).Title, component.Of(m.CNI.Name)
	before := familiesOf(m.current())
	drops := slices.ContainsFunc(before, func(f cidr.Family) bool { return !m.hasFamily(f) })
	changesFamilies := drops || len(m.addedFamilies()) > 0
	switch primary := m.primaryFamily(); {
	case m.settings == nil:
		m.refuse("no procedure is known for changing the pod range of a running %s cluster", installer)
		m.remedy = "follow the installer's own guide, or " + newCluster
	case m.CNI.IPAM == IPAMExternal, !m.usesPodCIDRs && m.cni.Pools == component.NoChange:
		m.refuse("pods do not get their addresses from podCIDRs, and no procedure is known for this CNI")
		m.remedy = "add the CNI's config if it is Calico or Cilium; otherwise follow the CNI's own guide, or " + newCluster
	case !m.usesPodCIDRs && (len(m.cniPools) == 0 || len(filter(m.cniPools, Network.isCNIPool)) < len(m.cniPools)),
		m.cni.CoversNodes && !m.bundlesNetwork() && len(m.podsUsedAs(component.CoversNodes)) == 0:
		m.refuse("the steps depend on the ranges of %s, which are not in the input", cni.Title)
		m.remedy = "add its config and its pools, if it has any"
	case !m.usesPodCIDRs && slices.ContainsFunc(m.cniPools, func(n Network) bool { return n.Component != m.CNI.Name }):
		m.refuse("the input has the pools of more than one CNI")
		m.remedy = "leave out the one that does not run"
	case m.hasCloudAllocator():
		m.refuse("a cloud controller assigns podCIDRs, and no procedure is known for changing its ranges")
		m.remedy = "follow the cloud controller's own guide, or " + newCluster
	case primary != 0 && !m.hasFamily(primary):
		m.refuse("the target has no %s range, and a running cluster cannot lose its primary family", primary)
	case changesFamilies && m.settings.FixedFamilies:
		m.refuse("%s does not support adding or removing an IP family on a running cluster", installer)
	case changesFamilies && cni.Procedure != nil && (m.cni.Family.IPv6 == "" || drops && !m.usesPodCIDRs):
		m.refuse("no procedure is known for adding or removing that IP family under %s on a running cluster", m.cniTitle())
	case slices.ContainsFunc(m.moving, func(n *Node) bool { return n.OS == proxymode.Windows }):
		m.refuse("no procedure is known for giving a Windows node a new block")
	case m.usesPodCIDRs && m.Allocator == Tolerant:
		m.checkBlockSizes()
	}
	if m.stopped {
		m.warn("nothing in the input assigns podCIDRs, and the steps start an allocator: two at once give nodes the same block",
			"if another controller assigns them, add its manifest and plan again", m.source("allocator"))
	}
	return m.refusal == ""
}

// hasCloudAllocator reports whether the node IPAM that runs is not
// kube-controller-manager's, though it may take the same flags.
func (m *migrator) hasCloudAllocator() bool {
	if m.Allocator != ControllerManager {
		return m.Allocator != Tolerant && m.Allocator != CNI
	}
	return slices.ContainsFunc(m.Bootstrap, func(w Workload) bool { return w.AssignsPodCIDRs }) ||
		slices.ContainsFunc(m.pods, func(n Network) bool { return n.row().Pods == component.Flag && n.Component != KubeControllerManager })
}

func (m *migrator) checkBlockSizes() {
	row := component.Of(m.poolOwner())
	first, last := m.target[0], m.target[len(m.target)-1]
	mask := last.Range.Family().BitLen() - first.Range.Family().BitLen() + first.Bits
	if row.OneBlockSize && last.Bits != mask {
		m.refuse("%s gives blocks of the same size in both families", row.Title)
		m.remedy = fmt.Sprintf("use an %s node mask of /%d", last.Range.Family(), mask)
	}
}

// checkStates refuses the migration if a step brings a new kind of error. Nodes that
// wait are left out, and so is a shortage: they are served as others move.
func (m *migrator) checkStates() {
	if m.refusal != "" || hasError(m.result.Findings) {
		return
	}
	known := map[string]bool{CodePodCapacity: true}
	for _, f := range checkWithoutMigrations(m.input) {
		known[f.Code] = known[f.Code] || f.Severity == SeverityError
	}
	for _, s := range m.steps {
		if s.Done || s.Unconfirmed || s.unverifiable {
			continue
		}
		after := s.after
		if m.usesPodCIDRs {
			after.Nodes = filter(after.Nodes, func(n Node) bool { return !n.isWaiting() })
		}
		findings := checkWithoutMigrations(after)
		if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Severity == SeverityError && !known[f.Code] }); i >= 0 {
			m.refuse("the steps would lead to a state in which %s", findings[i].Message)
			return
		}
	}
}

// reportShortage reports that a simulation on a real allocator failed.
func (m *migrator) reportShortage(err error) {
	m.result.Findings = append(m.result.Findings, Finding{
		Code: CodePodCapacity, Severity: SeverityError, Range: m.target[0].Range,
		Message: fmt.Sprintf("%s cannot serve the cluster: %v", phrase.List(m.target, describe), err),
		Fix:     "choose a wider range, or one apart from the blocks that are in use",
	})
}
