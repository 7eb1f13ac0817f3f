package plan

import (
	"cmp"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/ipam"
)

// A Target is the pod network that a cluster should have. A zero field keeps the
// cluster's current value.
type Target struct {
	// Pods is the whole new pod range. To add a family, give the old range too.
	Pods cidr.DualStack `json:"pods,omitzero"`
	// IPv4Bits and IPv6Bits are the new prefix lengths of a block: the node mask, or
	// the block size of a CNI that has its own pools. If one is set, blocks of
	// another size are replaced.
	IPv4Bits int `json:"ipv4Bits,omitempty"`
	IPv6Bits int `json:"ipv6Bits,omitempty"`
	// Unused says that pods need no host in these ranges, so that the steps may borrow
	// them: for a setting that must cover old and new pods with one CIDR, or for a
	// temporary pool. Without it, they take only the old range, Pods and the Services'.
	Unused cidr.DualStack `json:"unused,omitzero"`
}

// A Migration is a plan for changing a cluster's pod network to a [Target].
type Migration struct {
	// Fits reports that the target has no errors, that a safe procedure is known for
	// the cluster's CNI and installer, and that a simulation of it succeeded. If it
	// is false, Findings has an error that says why, and there are no Steps.
	Fits bool `json:"fits"`
	// Findings are about the target and the steps, worst first.
	Findings []Finding `json:"findings,omitempty"`

	// Each node is named in one of these. Those in Stay keep their blocks. Those in
	// Recreate get new ones, in that order, by having their Node deleted or, under
	// Cilium's own pools, their CiliumNode. Those in Waiting have no block yet.
	Stay     []string `json:"stay,omitempty"`
	Recreate []string `json:"recreate,omitempty"`
	Waiting  []string `json:"waiting,omitempty"`

	// Config configures the allocator during the migration: the pool "target", then
	// the old ranges as draining pools. Load it with [Cluster.Allocations].
	Config ipam.Config `json:"config"`
	// PoolsFile is Config as examples/nodeipam reads it, with the nodeSelectors of the running file.
	PoolsFile string `json:"poolsFile,omitempty"`
	// UsesConfig reports that a step that is not done gives Config to an allocator.
	UsesConfig bool `json:"usesConfig,omitempty"`
	// Steps are in the order in which to take them.
	Steps []Step `json:"steps,omitempty"`
}

// A Step is one thing to do in a [Migration].
type Step struct {
	Text string `json:"text"` // with commands between backquotes
	Done bool   `json:"done"` // the Cluster shows that it has been taken
	// Unconfirmed marks a step that is not Done only because the Cluster does not show
	// that its edit took effect. Text says what would show it: see [Cluster.Running].
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Migrate plans the move of a live cluster to another pod range, a wider one, a new
// block size or a second IP family, by the procedure of its CNI and installer.
// Called again with the cluster as it has become, it shows what is left to do. Steps
// that have never been run on such a cluster come with a [CodeMigrationUntested] warning.
//
// A target that does not fit is not an error: see [Migration.Fits]. The error wraps
// [ErrInvalid], for a target that makes no sense or nodes without distinct names.
func Migrate(c Cluster, to Target) (Migration, error) {
	m, err := planMigration(c, to)
	if err != nil {
		return Migration{}, err
	}
	if m.refusal != "" {
		if m.remedy == "" {
			m.remedy = m.alternative(c)
		}
		aboutTarget := filter(m.result.Findings, func(f Finding) bool { return f.Code != CodeMigrationRisk })
		m.result.Findings = slices.Insert(aboutTarget, 0, Finding{
			Code: CodeMigrationUnsupported, Severity: SeverityError, Range: m.target[0].Range,
			Message: m.refusal, Fix: m.remedy,
		})
	}
	return m.result, nil
}

// A migrator works out one Migration. A procedure adds steps, each of which is
// applied to a copy of the cluster, so that the next is written for the state that
// it will meet.
type migrator struct {
	*resolved
	to     Target
	target []Network // the new pod ranges, with Bits
	origin []Network // the old ones, if the cluster still shows them
	moving nodeGroup // the nodes whose podCIDRs must change

	installer Component // "" if there is none
	settings  *component.Reconfiguration
	cni       *component.CNIProcedure // never nil
	stopped   bool                    // the CNI needs podCIDRs, and nothing assigns them
	direct    bool                    // kube-controller-manager serves the target, with no stand-in

	input, state    Cluster // before all steps, and after those added so far
	steps           []step
	refusal, remedy string // why no procedure applies, and what to do if not to choose another target
	doubts          []doubt
	needsUnused     []cidr.Range // if set, the migration fits with these as Target.Unused
	result          Migration
}

func planMigration(c Cluster, to Target) (*migrator, error) {
	m := newMigrator(c, to)
	if err := cmp.Or(m.resolveTarget(), m.checkNames()); err != nil {
		return nil, err
	}
	m.origin = m.findOrigin()
	m.sortNodes()
	m.direct = m.Allocator == ControllerManager && m.controllerManagerCanServe()
	m.result.Config = m.transition()
	m.result.Findings = m.checkTarget()
	m.keepPoolsFile()
	if !hasError(m.result.Findings) && m.checkSupport() {
		if m.usesPodCIDRs {
			m.movePodCIDRs()
		} else {
			m.movePools()
		}
		m.checkStates()
		m.needsUnused = m.refuseDoubts()
	}
	if m.result.Fits = m.refusal == "" && !hasError(m.result.Findings); m.result.Fits {
		m.publishSteps()
		m.warnIfUntested()
	}
	slices.SortStableFunc(m.result.Findings, compareFindings)
	return m, nil
}

func hasError(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == SeverityError })
}

func newMigrator(c Cluster, to Target) *migrator {
	r := resolve(withoutUnappliedPools(c))
	r.Findings, r.DefaultPools = nil, nil // On a live cluster the pools exist, and follow nothing.
	c = r.Cluster
	m := &migrator{resolved: r, to: to, input: c, state: c, installer: r.installer()}
	m.settings, m.cni = component.Of(m.installer).Reconfigure, cmp.Or(component.Of(c.CNI.Name).Procedure, &component.CNIProcedure{})
	if m.stopped = m.lacksAllocator(); m.stopped {
		c.Allocator = ControllerManager
		m.resolved = resolve(c)
	}
	return m
}

// withoutUnappliedPools leaves out a migration's own pools file while
// kube-controller-manager assigns the blocks, and no nodeipam is there to read it.
func withoutUnappliedPools(c Cluster) Cluster {
	if c.controllerManagerIPAMIsOn() && !c.hasAllocatorWorkload() && slices.ContainsFunc(c.Networks, isTargetPool) {
		c.Allocator, c.ControllerManagerIPAM = ControllerManager, nil
		c.Networks = filter(c.Networks, func(n Network) bool { return n.Component != NodeIPAM })
	}
	return c
}
