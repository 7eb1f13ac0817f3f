package plan_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// take carries out a step that leads to after, command by command, and pauses between them.
func (l *liveCluster) take(step string, after plan.Cluster, m plan.Migration, pause func(string)) {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(strings.ToLower(firstSentence(step)), w) })
	}
	l.config = after
	if says("allocate-node-cidrs") {
		l.allocates = after.Allocator == plan.ControllerManager
	}
	if says("ipv6.enabled") {
		l.cniIPv6 = says("ipv6.enabled to true")
	}
	switch {
	case says("start nodeipam"):
		l.pools = m.PoolsFile
		pause("the pools are applied")
		l.nodeIPAM = "DaemonSet"
		pause("the DaemonSet has no pod")
		l.nodeIPAM = "Pod"
	case says("stop nodeipam"):
		l.nodeIPAM = ""
		pause("the DaemonSet is deleted")
		l.pools = ""
	case says("make the allocator"):
		l.pools = m.PoolsFile
	case says("draining pools"):
		l.pools = poolsFileOf(after)
	case says("servicecidr named"):
		l.replaceServiceCIDR(pause)
	case says("re-create ", "to new blocks"):
		l.moveMachines(after, m, pause)
	case says("kube-proxy's", "kube-proxy-arg", "cluster.proxy"):
		l.edit("kube-proxy")
		l.restart("kube-proxy", pause)
	case says("spec.ipv"):
		// Only the operator restarts, which is not in the dump.
	default:
		l.applyConfig(step, pause)
	}
}

// applyConfig carries an edit of the installer's or the CNI's config to the pods.
func (l *liveCluster) applyConfig(step string, pause func(string)) {
	for _, program := range []string{"kube-controller-manager", "kube-apiserver"} {
		l.restart(program, pause)
	}
	if services := l.stated(plan.RoleService); len(l.serviceCIDRs) > 0 && strings.Contains(services, ",") {
		l.serviceCIDRs["kubernetes"] = services
	}
	if !l.proxyHasConfigMap() {
		l.restart("kube-proxy", pause)
	}
	if config := l.renderCNI(); l.cniProgram() != "" && !maps.Equal(config, l.cniConfig) {
		if l.cni == builtIn {
			pause("the installer has not updated the CNI")
		}
		l.cniConfig = config
		l.edit(l.cniConfigMap())
		l.restart(l.cniProgram(), pause)
	} else if strings.Contains(step, "a second time") {
		l.restart(l.cniProgram(), pause)
	}
}

func (l *liveCluster) replaceServiceCIDR(pause func(string)) {
	if len(l.serviceCIDRs) == 0 { // The input did not show that the cluster is too old to have one.
		return
	}
	services := l.stated(plan.RoleService)
	l.serviceCIDRs["temporary"] = services
	pause("the temporary ServiceCIDR is created")
	delete(l.serviceCIDRs, "kubernetes")
	pause("the primary ServiceCIDR is deleted")
	l.serviceCIDRs["kubernetes"] = services
	pause("the primary ServiceCIDR is back")
	delete(l.serviceCIDRs, "temporary")
}

func (l *liveCluster) moveMachines(after plan.Cluster, m plan.Migration, pause func(string)) {
	for _, name := range m.Recreate {
		i := slices.IndexFunc(l.machines, func(n plan.Node) bool { return n.Name == name })
		n, moved := &l.machines[i], after.Nodes[i]
		switch {
		case !slices.Equal(n.CNIBlocks, moved.CNIBlocks):
			pause(name + " is drained")
			n.CNIBlocks = nil
			pause(name + " has no CiliumNode")
		case n.PodCIDRs != moved.PodCIDRs:
			pause(name + " is drained")
			n.PodCIDRs = cidr.DualStack{}
			if replica := l.nodeIPAM; n.ControlPlane && min(l.servers, l.nodes) == 1 && replica != "" {
				n.ControlPlane, l.nodeIPAM = false, "DaemonSet"
				pause(name + " is back without its role")
				n.ControlPlane, l.nodeIPAM = true, replica
			}
			pause(name + " is back without a block")
		}
		n.PodCIDRs, n.CNIBlocks = moved.PodCIDRs, moved.CNIBlocks
	}
}

var (
	sentenceEnd = regexp.MustCompile(`\. |\.$`)
	quotedPlace = regexp.MustCompile(` \((dump\.json|config\.yaml)[^)]*\)`)
	movesNodes  = regexp.MustCompile(`^(re-create (\d|node|control)|give a block|move (\d|each node)).*`)
)

func firstSentence(step string) string { return sentenceEnd.Split(step, 2)[0] }

// actions returns what a step asks for, in words that do not depend on the cluster's progress.
func actions(step string) []string {
	var all []string
	for clause := range strings.SplitSeq(quotedPlace.ReplaceAllString(firstSentence(step), ""), "; ") {
		clause = strings.ToLower(clause[:1]) + clause[1:]
		switch {
		case movesNodes.MatchString(clause):
			all = append(all, "move nodes")
		case strings.Contains(clause, "ServiceCIDR"):
			all = append(all, "replace the ServiceCIDR")
		case strings.Contains(clause, "native routing CIDR is still"):
			for _, r := range rangeInText.FindAllString(clause, -1) {
				all = append(all, fmt.Sprintf("set %sNativeRoutingCIDR to %s", familyKey(cidr.MustParseRange(r).Family()), r))
			}
		case !strings.HasSuffix(clause, "if it is set") || strings.Contains(clause, "ipv6.enabled"):
			all = append(all, clause)
		}
	}
	return all
}

func (l *liveCluster) read(t require.TestingT) plan.Cluster {
	c, err := manifest.Read(l.files()...)
	require.NoError(t, err)
	return c
}

// requireStepsStay plans again while the first of the steps that are left is under way.
func (l *liveCluster) requireStepsStay(t require.TestingT, first plan.Migration, left []plan.Step, when string) {
	c := l.read(t)
	m, err := plan.Migrate(c, l.target())
	require.NoError(t, err, when)
	require.True(t, m.Fits, "%s: %v", when, m.Findings)
	var open, planned []string
	for _, step := range first.Steps {
		planned = append(planned, rangeInText.FindAllString(step.Text, -1)...)
	}
	for _, step := range m.Steps {
		when += fmt.Sprintf("\n%t %s", step.Done, firstSentence(step.Text))
	}
	for _, step := range m.Steps {
		if !step.Done {
			open = append(open, actions(step.Text)...)
		}
		if !step.Done && !step.Unconfirmed {
			require.Subset(t, append(planned, l.target().Pods.Strings()...), rangeInText.FindAllString(firstSentence(step.Text), -1), "a new value, %s", when)
		}
	}
	isOpen := func(action string) bool { return slices.Contains(open, action) }
	for i, step := range left {
		switch wanted := actions(step.Text); {
		case step.Done || step.Unconfirmed:
		case i == 0:
			require.True(t, slices.ContainsFunc(wanted, isOpen), "the step is lost: %s", when)
		default:
			require.Subset(t, open, wanted, "a later step is lost: %s", when)
		}
	}
	l.requireCheckAgrees(t, c, when)
}

// undoing matches the fixes that would take back a step.
var undoing = regexp.MustCompile("^(restore|give kube-controller-manager|turn IPv6 off|set it to the range)|cidrplan migrate")

// requireCheckAgrees requires that Check finds nothing in a step's own work to undo.
func (l *liveCluster) requireCheckAgrees(t require.TestingT, c plan.Cluster, when string) {
	waits := slices.ContainsFunc(c.Nodes, func(n plan.Node) bool { return n.PodCIDRs.IsZero() })
	for _, f := range plan.Check(c) {
		require.NotRegexp(t, undoing, f.Fix, "%s\n%s", when, f)
		require.NotRegexp(t, "^overlap-", f.Code, "%s\n%s", when, f)
		if f.Severity == plan.SeverityError && (f.Code != plan.CodePodRangeMismatch || !waits) {
			require.Equal(t, "contradiction", f.Code, "%s\n%s", when, f) // between two nodes' flags
		}
		if l.change == dropFamily && f.Code == plan.CodeFamilyMismatch {
			require.Contains(t, f.Fix, "being dropped", "%s\n%s", when, f)
		}
		if strings.HasPrefix(f.Fix, "set clusterCIDR") || strings.HasPrefix(f.Fix, "set Flannel's") {
			require.Subset(t, l.target().Pods.Strings(), rangeInText.FindAllString(strings.ReplaceAll(f.Fix, ",", " "), -1), "%s\n%s", when, f)
		}
	}
}

// replanThroughout follows the first plan. With reprint, it takes the pools file from a later one.
func (s scenario) replanThroughout(t require.TestingT, dump string, reprint bool) {
	l := s.start(dump)
	m, states, err := plan.Rehearse(l.read(t), s.target())
	require.NoError(t, err)
	require.Equal(t, s.fits(), m.Fits, "%v", m.Findings)
	if !m.Fits {
		return
	}
	for i, step := range m.Steps {
		pause := func(state string) {
			l.requireStepsStay(t, m, m.Steps[i:], fmt.Sprintf("in step %d, %.70q, when %s", i+1, step.Text, state))
		}
		pause("it has not begun")
		if reprint { // It then has the ranges as the steps so far have left them.
			fresh, err := plan.Migrate(l.read(t), s.target())
			require.NoError(t, err)
			m.PoolsFile = fresh.PoolsFile
		}
		l.take(step.Text, states[i], m, pause)
	}
	l.requireStepsStay(t, m, nil, "at the end")
	end, err := plan.Migrate(l.read(t), s.target())
	require.NoError(t, err)
	for _, step := range end.Steps {
		require.True(t, step.Done || step.Unconfirmed && (dump != fullDump || s.installer == plan.K3s), "at the end: %s", step.Text)
	}
}

// A plan is made again from a dump of every state between the commands of every step.
func TestPlanningAgainLosesNoStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.Custom(drawScenario).Filter(func(s scenario) bool { return s.installer != plan.TalosNetwork }).Draw(t, "scenario")
		s.replanThroughout(t, rapid.SampledFrom([]string{fullDump, podsDump, configDump}).Draw(t, "dump"), rapid.Bool().Draw(t, "reprint"))
	})
}

func TestPlanningAgainUnderKubeadmAndFlannel(t *testing.T) {
	for _, change := range allChanges {
		for _, reprint := range []bool{false, true} {
			s := scenario{installer: plan.Kubeadm, cni: flannel, change: change, dumped: reprint, nodes: 3, servers: 2, kubernetesMinor: 34}
			s.normalized().replanThroughout(t, fullDump, reprint)
		}
	}
}
