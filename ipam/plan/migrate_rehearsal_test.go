package plan_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// The ways in which pods get addresses.
const (
	otherCNI    = "another CNI on podCIDRs"
	flannel     = "Flannel"
	canal       = "Canal"
	builtIn     = "the installer's own"
	ciliumNodes = "Cilium on podCIDRs"
	calico      = "Calico"
	clusterPool = "Cilium's cluster-pool"
	multiPool   = "Cilium's multi-pool"
)

// The changes, each from oldIPv4 or from both old ranges.
const (
	moveNear      = "move nearby"
	moveFar       = "move far"
	widenRange    = "widen"
	narrowRange   = "narrow"
	smallerBlocks = "smaller blocks"
	largerBlocks  = "larger blocks"
	addFamily     = "add a family"
	dropFamily    = "drop a family"

	oldIPv4, oldIPv6 = "10.32.0.0/16", "fd00:32::/56"
)

var (
	allInstallers = []plan.Component{plan.Kubeadm, "", plan.K3s, plan.RKE2, plan.Talos, plan.TalosNetwork}
	allCNIs       = []string{otherCNI, flannel, canal, builtIn, ciliumNodes, calico, clusterPool, multiPool}
	allChanges    = []string{moveNear, moveFar, widenRange, narrowRange, smallerBlocks, largerBlocks, addFamily, dropFamily}
)

// A scenario is a healthy cluster and a change to it.
type scenario struct {
	installer       plan.Component
	cni, change     string
	dualStack       bool
	allocator       plan.Component // of a tolerant allocator's pools, if there is one
	proxy           string         // "read", "unread" or "disabled"
	dumped          bool           // the control plane's flags and the ServiceCIDR are read too
	nativeRouting   bool
	nodes, servers  int
	blocksBetween   int // the free blocks after each node's
	kubernetesMinor int
	noPodCIDRs      bool // kube-controller-manager does not allocate beside the CNI's pools
}

func drawScenario(t *rapid.T) scenario {
	s := scenario{
		installer: rapid.SampledFrom(allInstallers).Draw(t, "installer"),
		cni:       rapid.SampledFrom(allCNIs).Draw(t, "CNI"),
		change:    rapid.SampledFrom(allChanges).Draw(t, "change"),
		dualStack: rapid.Bool().Draw(t, "dual-stack"), dumped: rapid.Bool().Draw(t, "dumped"),
		proxy:     rapid.SampledFrom([]string{"read", "unread", "disabled"}).Draw(t, "kube-proxy"),
		allocator: rapid.SampledFrom([]plan.Component{"", "", "", plan.NodeIPAM}).Draw(t, "allocator"),
		nodes:     rapid.IntRange(1, 4).Draw(t, "nodes"), servers: rapid.IntRange(1, 3).Draw(t, "servers"),
		blocksBetween: rapid.SampledFrom([]int{0, 60}).Draw(t, "gaps"), kubernetesMinor: rapid.IntRange(31, 34).Draw(t, "version"),
		nativeRouting: rapid.Bool().Draw(t, "native routing"), noPodCIDRs: rapid.Bool().Draw(t, "no podCIDRs"),
	}
	return s.normalized()
}

// normalized drops the choices that do not apply.
func (s scenario) normalized() scenario {
	s.dualStack = (s.dualStack || s.change == dropFamily) && s.change != addFamily
	if s.cni == builtIn && (s.installer == "" || s.installer == plan.Kubeadm) {
		s.cni = flannel
	}
	s.nativeRouting = s.nativeRouting && strings.Contains(s.cni, "Cilium")
	if s.hasPools() {
		s.allocator = ""
	}
	return s
}

func (s scenario) hasPools() bool {
	return s.cni == calico || s.cni == clusterPool || s.cni == multiPool
}

// fits is the table in docs/planning.md.
func (s scenario) fits() bool {
	isCiliumPool := s.hasPools() && s.cni != calico
	switch s.change {
	case moveFar:
		return s.cni != flannel && s.cni != canal && s.cni != builtIn && !s.nativeRouting
	case narrowRange, smallerBlocks, largerBlocks:
		return !isCiliumPool
	case addFamily, dropFamily:
		return s.installer != plan.K3s && s.installer != plan.RKE2 && s.cni != canal && s.cni != calico && (s.change == addFamily || !isCiliumPool)
	}
	return true
}

func (s scenario) podRanges(ipv4, ipv6 string) string {
	if s.dualStack {
		return ipv4 + "," + ipv6
	}
	return ipv4
}

// target says that the ranges which the steps have to borrow are unused.
func (s scenario) target() plan.Target {
	to := s.bareTarget()
	to.Unused = cidr.MustParseDualStack("10.0.0.0/8")
	return to
}

func (s scenario) bareTarget() plan.Target {
	switch s.change {
	case moveNear:
		return target(s.podRanges("10.50.0.0/16", "fd00:32:0:100::/56"))
	case moveFar:
		return target(s.podRanges("172.20.0.0/16", oldIPv6))
	case widenRange:
		return target(s.podRanges("10.32.0.0/14", "fd00:32::/52"))
	case narrowRange:
		return target(s.podRanges("10.32.0.0/18", oldIPv6))
	case smallerBlocks:
		return plan.Target{Pods: target(s.podRanges(oldIPv4, oldIPv6)).Pods, IPv4Bits: 27}
	case largerBlocks:
		return plan.Target{Pods: target(s.podRanges(oldIPv4, oldIPv6)).Pods, IPv4Bits: 23}
	case addFamily:
		if s.hasPools() && s.cni != calico {
			return plan.Target{Pods: target(oldIPv4 + "," + oldIPv6).Pods, IPv6Bits: 64}
		}
		return target(oldIPv4 + "," + oldIPv6)
	}
	return target(oldIPv4)
}

func (s scenario) cluster() plan.Cluster {
	podRanges, serviceRanges := s.podRanges(oldIPv4, oldIPv6), s.podRanges("10.43.0.0/16", "fd00:43::/112")
	c := plan.Cluster{Version: v1(s.kubernetesMinor), ProxyDisabled: s.proxy == "disabled", CNI: s.plugin()}
	state := func(role plan.Role, by plan.Component, text string, options ...option) {
		for _, r := range strings.Split(text, ",") {
			c.Networks = append(c.Networks, network(role, r, append(options, by)))
		}
	}
	state(plan.RolePod, s.installer, podRanges)
	state(plan.RoleService, s.installer, serviceRanges)
	if s.dumped {
		state(plan.RolePod, plan.KubeControllerManager, podRanges)
		state(plan.RoleService, plan.KubeAPIServer, serviceRanges)
		if s.kubernetesMinor >= 33 {
			state(plan.RoleService, plan.ServiceCIDR, serviceRanges, "kubernetes")
		}
	}
	if s.proxy == "read" {
		c.Proxy = &proxyConfig{Mode: proxymode.IPTables, ClusterCIDR: podRanges}
		state(plan.RolePod, plan.KubeProxy, podRanges)
	}
	if s.allocator != "" {
		c.Allocator = plan.Tolerant
		state(plan.RolePod, s.allocator, podRanges, "default")
	}
	if s.nativeRouting {
		c.CNI.NativeRouting = cidr.MustParseDualStack(podRanges)
	}
	switch s.cni {
	case flannel, canal:
		state(plan.RolePod, plan.Flannel, podRanges)
	case calico:
		state(plan.RolePod, plan.Calico, podRanges, "default")
	case clusterPool, multiPool:
		state(plan.RolePod, plan.Cilium, podRanges, func(n *plan.Network) {
			n.Bits = map[cidr.Family]int{cidr.IPv4: 24, cidr.IPv6: 64}[n.Range.Family()]
			if n.OnDemand = s.cni == multiPool; n.OnDemand {
				n.Name = "default"
			}
		})
	}
	if s.hasPools() && s.noPodCIDRs {
		c.Allocator = plan.CNI
	}
	for i := range s.nodes {
		slot := i * (s.blocksBetween + 1)
		n := node(fmt.Sprint("n", i), s.podRanges(fmt.Sprintf("10.32.%d.0/24", slot), fmt.Sprintf("fd00:32:0:%x::/64", slot)), fmt.Sprint("192.0.2.", i+1))
		if n.ControlPlane = i < s.servers; s.cni == clusterPool || s.cni == multiPool {
			n.CNIBlocks = n.PodCIDRs.Prefixes()
		}
		if c.Allocator == plan.CNI {
			n.PodCIDRs = cidr.DualStack{}
		}
		c.Nodes = append(c.Nodes, n)
	}
	return c
}

func (s scenario) plugin() plan.Plugin {
	switch s.cni {
	case builtIn:
		return plan.Plugin{Name: map[bool]plan.Component{true: plan.Canal, false: plan.Flannel}[s.installer == plan.RKE2], IPAM: plan.IPAMPodCIDRs, Manager: s.installer}
	case flannel:
		return plan.Plugin{Name: plan.Flannel, IPAM: plan.IPAMPodCIDRs}
	case canal:
		return plan.Plugin{Name: plan.Canal, IPAM: plan.IPAMPodCIDRs}
	case ciliumNodes:
		return plan.Plugin{Name: plan.Cilium, IPAM: plan.IPAMPodCIDRs}
	case calico:
		return plan.Plugin{Name: plan.Calico, IPAM: plan.IPAMPools}
	case clusterPool, multiPool:
		return plan.Plugin{Name: plan.Cilium, IPAM: plan.IPAMPools}
	}
	if s.installer == "" {
		return plan.Plugin{IPAM: plan.IPAMPodCIDRs}
	}
	return plan.Plugin{Name: "kindnet"}
}

func podsOf(c plan.Cluster, by plan.Component) []plan.Network {
	return slices.DeleteFunc(slices.Clone(c.Networks), func(n plan.Network) bool { return n.Role != plan.RolePod || n.Component != by })
}

func covers(outer []cidr.Range, p netip.Prefix) bool {
	return slices.ContainsFunc(outer, func(r cidr.Range) bool { return r.Covers(cidr.RangeOfPrefix(p)) })
}

// requireHealthy holds a state to Check, and to the rules that Check cannot see.
func (s scenario) requireHealthy(t *rapid.T, c plan.Cluster, when string) {
	if s.cni == builtIn { // its network is the installer's range
		c.Networks = slices.Clone(c.Networks)
		for _, n := range podsOf(c, s.installer) {
			c.Networks = append(c.Networks, pods(n.Range.String(), plan.Flannel))
		}
	}
	findings := plan.Check(c)
	require.Empty(t, errorsOf(findings), when)
	// While no allocator runs, Check knows no pod range but the installer's. And no Service has a family that is dropped.
	if (s.hasPools() || c.Allocator != plan.CNI) && s.change != dropFamily {
		require.NotContains(t, summary(findings), "warning "+proxymode.CodeLocalDetection, when)
	}
	for _, n := range c.Nodes {
		for _, network := range podsOf(c, plan.Flannel) {
			_, has := n.PodCIDRs.Get(network.Range.Family())
			require.True(t, has || n.PodCIDRs.IsZero(), "%s: Flannel exits on %s, which lacks a family", when, n.Name)
			require.NotZero(t, network.Range.From().AsSlice()[0], "%s: Flannel's network is unset or public", when)
		}
		if s.nativeRouting && s.change != addFamily && s.change != dropFamily {
			for _, p := range s.blocksOf(n) {
				require.True(t, covers(c.CNI.NativeRouting.Ranges(), p), "%s: traffic to %s is masqueraded", when, p)
			}
		}
	}
	if own := podsOf(c, plan.Calico); s.cni == calico {
		require.True(t, slices.ContainsFunc(own, func(n plan.Network) bool { return !n.Draining && n.Range.Family() == cidr.IPv4 }), "%s: no pool serves", when)
	}
	own := append(podsOf(c, plan.Calico), podsOf(c, plan.Cilium)...)
	for i, a := range own {
		require.False(t, slices.ContainsFunc(own[:i], func(b plan.Network) bool { return a.Range.Overlaps(b.Range) }), "%s: pools overlap", when)
	}
}

// moveNodes takes the nodes that a step changes through it one at a time. Each
// gets its block from the allocator that the cluster has then, not from the plan.
func (s scenario) moveNodes(t *rapid.T, c, after plan.Cluster, m plan.Migration) {
	c.Nodes = slices.Clone(c.Nodes)
	for _, name := range m.Recreate {
		i := slices.IndexFunc(c.Nodes, func(n plan.Node) bool { return n.Name == name })
		switch n := &c.Nodes[i]; {
		case !slices.Equal(n.CNIBlocks, after.Nodes[i].CNIBlocks):
			lists := podsOf(c, plan.Cilium)
			first := lists[slices.IndexFunc(lists, func(n plan.Network) bool { return n.Range.Family() == cidr.IPv4 })].Range
			require.True(t, covers([]cidr.Range{first}, after.Nodes[i].CNIBlocks[0]), "Cilium serves from the first range")
			n.CNIBlocks = after.Nodes[i].CNIBlocks
		case n.PodCIDRs != after.Nodes[i].PodCIDRs:
			require.NotEqual(t, plan.CNI, c.Allocator, "nothing assigns blocks")
			if c.Allocator == plan.ControllerManager {
				require.LessOrEqual(t, n.PodCIDRs.Primary().Bits(), c.IPAMConfig().Pools[0].IPv4Bits, "kube-controller-manager frees its neighbors")
			}
			n.PodCIDRs = cidr.DualStack{}
			s.requireHealthy(t, c, name+" waits")
			a, err := ipam.New(c.IPAMConfig(), c.Allocations()...)
			require.NoError(t, err)
			got, err := a.Allocate(ipam.Request{Owner: name})
			require.NoError(t, err)
			n.PodCIDRs = got.CIDRs
			s.requireBlocksOnTarget(t, *n)
		}
		s.requireHealthy(t, c, name+" has moved")
	}
}

var rangeInText = regexp.MustCompile(`[0-9a-f.:]+/\d+`)

// follow takes the steps from c, and returns the state after each.
func (s scenario) follow(t *rapid.T, c plan.Cluster) []plan.Cluster {
	m, states, err := plan.Rehearse(c, s.target())
	require.NoError(t, err)
	require.True(t, m.Fits, "%v", m.Findings)
	for i, after := range states {
		step := m.Steps[i]
		if step.Done || step.Unconfirmed {
			require.Equal(t, c, after, "a step whose edit is there changes nothing: %s", step.Text)
			continue
		}
		s.moveNodes(t, c, after, m)
		s.requireHealthy(t, after, step.Text)
		handover := []plan.Allocator{c.Allocator, after.Allocator}
		require.False(t, slices.Contains(handover, plan.Tolerant) && slices.Contains(handover, plan.ControllerManager), "one allocator stops before the other starts")
		for _, n := range after.Networks {
			if isNew := !slices.ContainsFunc(c.Networks, func(old plan.Network) bool { return old.Range == n.Range }); isNew && !n.Draining {
				require.Contains(t, rangeInText.FindAllString(step.Text, -1), n.Range.String(), "the text has the edit's value")
			}
		}
		c = after
	}
	s.requireOnTarget(t, c)
	return states
}

// blocksOf returns the blocks from which n's pods get addresses, as far as a Node shows them.
func (s scenario) blocksOf(n plan.Node) []netip.Prefix {
	if s.hasPools() {
		return n.CNIBlocks
	}
	return n.PodCIDRs.Prefixes()
}

func (s scenario) requireBlocksOnTarget(t *rapid.T, n plan.Node) {
	to, blocks := s.target(), s.blocksOf(n)
	for _, p := range blocks {
		require.True(t, covers(to.Pods.Ranges(), p), "%s has %s", n.Name, p)
	}
	if !s.hasPools() {
		require.Len(t, blocks, len(to.Pods.Ranges()))
		require.True(t, to.IPv4Bits == 0 || to.IPv4Bits == blocks[0].Bits())
	}
}

func (s scenario) requireOnTarget(t *rapid.T, c plan.Cluster) {
	to := s.target()
	stated := make(map[plan.Component][]cidr.Range)
	for _, n := range c.Networks {
		if n.Role == plan.RolePod {
			require.False(t, n.Draining)
			stated[n.Component] = append(stated[n.Component], n.Range)
		}
	}
	for by, have := range stated {
		require.Equal(t, fmt.Sprint(cidr.Merge(to.Pods.Ranges()...)), fmt.Sprint(cidr.Merge(have...)), "the range of %q", by)
	}
	require.Len(t, c.Capacity(), len(to.Pods.Ranges()), "Services have the target's families")
	if !s.hasPools() {
		require.Equal(t, s.cluster().Allocator == plan.Tolerant && c.Allocator == plan.Tolerant, len(podsOf(c, plan.NodeIPAM)) > 0)
		require.NotEqual(t, plan.CNI, c.Allocator)
	}
	for _, n := range c.Nodes {
		s.requireBlocksOnTarget(t, n)
	}
	if own := podsOf(c, plan.Calico); to.IPv4Bits != 0 && len(own) > 0 {
		require.True(t, slices.ContainsFunc(own, func(n plan.Network) bool { return n.Bits == to.IPv4Bits }))
	}
	end, err := plan.Migrate(c, to)
	require.NoError(t, err)
	require.True(t, end.Fits, "%v", end.Findings)
	require.Empty(t, end.Recreate)
	for _, step := range end.Steps {
		require.True(t, step.Done || step.Unconfirmed, step.Text)
	}
}

var suggestedTarget = regexp.MustCompile(`such as ([^ ;]+)( with the present block size)?`)

func TestEveryPlanSurvivesRehearsal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { drawScenario(t).rehearse(t) })
}

func (s scenario) rehearse(t *rapid.T) {
	c, to := s.cluster(), s.target()
	s.requireHealthy(t, c, "at the start")
	m, err := plan.Migrate(c, to)
	require.NoError(t, err)
	require.Equal(t, s.fits(), m.Fits, "%v", m.Findings)
	if !m.Fits {
		require.Equal(t, plan.CodeMigrationUnsupported, m.Findings[0].Code, m.Findings[0])
		require.Empty(t, m.Steps)
		advice := suggestedTarget.FindStringSubmatch(m.Findings[0].Fix)
		require.NotNil(t, advice, m.Findings[0].Fix)
		if to.Pods, to.Unused = cidr.MustParseDualStack(advice[1]), (cidr.DualStack{}); advice[2] != "" {
			to = plan.Target{Pods: to.Pods}
		}
		m, err = plan.Migrate(c, to)
		require.NoError(t, err)
		require.True(t, m.Fits, "the suggested target: %v", m.Findings)
		return
	}
	states := s.follow(t, c)
	if s.nativeRouting && s.change != dropFamily {
		require.ElementsMatch(t, to.Pods.Strings(), states[len(states)-1].CNI.NativeRouting.Strings())
	}
	// Users plan again as they go, and follow the new plan.
	i := rapid.IntRange(0, len(states)-1).Draw(t, "halfway")
	again := s.follow(t, states[i])
	require.LessOrEqual(t, countChanges(states[i], again), countChanges(states[i], states[i:]), "no step is taken twice")
}

func countChanges(c plan.Cluster, states []plan.Cluster) (n int) {
	for _, after := range states {
		if !reflect.DeepEqual(c, after) {
			c, n = after, n+1
		}
	}
	return n
}

func TestWhichMigrationsFit(t *testing.T) {
	for _, installer := range allInstallers {
		for _, cni := range allCNIs {
			for _, change := range allChanges {
				s := scenario{installer: installer, cni: cni, change: change, proxy: "read", nodes: 1, kubernetesMinor: 34}.normalized()
				m, err := plan.Migrate(s.cluster(), s.target())
				require.NoError(t, err)
				assert.Equal(t, s.fits(), m.Fits, "%+v: %v", s, m.Findings)
			}
		}
	}
}

func TestSourcesAreOnlyQuoted(t *testing.T) {
	quotes := regexp.MustCompile(` \((f\.yaml:\d+|, | and |\d+ more)+\)`)
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t)
		c := s.cluster()
		plain, err := plan.Migrate(c, s.target())
		require.NoError(t, err)
		for i := range c.Networks {
			c.Networks[i].Source = plan.Source{File: "f.yaml", Line: i + 1, Field: rapid.SampledFrom([]string{"", "spec.cidr", "ipPools[0].cidr"}).Draw(t, "field")}
		}
		sourced, err := plan.Migrate(c, s.target())
		require.NoError(t, err)
		for i, step := range sourced.Steps {
			sourced.Steps[i].Text = quotes.ReplaceAllString(step.Text, "")
		}
		assert.Equal(t, summary(plain.Findings), summary(sourced.Findings))
		assert.Equal(t, plain.Steps, sourced.Steps)
	})
}
