package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/overlap"
)

// Check returns what is wrong with c, worst first, or nil. It includes the
// problems that [proxymode.Check] finds, and c.Findings.
//
// Findings of one kind are grouped: a message names a few members and counts the
// rest, and after ten findings of one code and severity, one more counts the
// omitted ones. The time taken is O(n log n) in nodes and networks, however many
// of them overlap. Their order does not change the findings, except as it sets the
// primary family and the order in which a CNI's pools are used.
func Check(c Cluster) []Finding {
	k := newChecker(c)
	k.fitting = make(map[Target]string)
	return k.check()
}

// checkWithoutMigrations is Check for Migrate, which Check calls to try the migrations that its fixes name.
func checkWithoutMigrations(c Cluster) []Finding { return newChecker(c).check() }

func (k *checker) check() []Finding {
	k.checkValues()
	k.checkSpelling()
	k.checkOverrides()
	k.checkSpecialRanges()
	k.checkOverlaps()
	k.checkPoolOverlaps()
	k.checkInstallersSubnets()
	k.checkRangeLists()
	k.checkAllocatorFlags()
	k.checkMasks()
	k.checkServiceSizes()
	k.checkServicePlaces()
	k.checkNodeConflicts()
	k.checkProxies()
	k.checkNodeCIDRDetection()
	k.checkExternalIPs()
	k.checkWindowsNetwork()
	k.checkWindowsFamily()
	k.checkBootstrap()

	// These judge a range by what it lacks, which may be in a part that was not read.
	allPods, allServices := !k.isPartlyRead(RolePod), !k.isPartlyRead(RoleService)
	if allPods {
		k.checkCNIFamilies()
		k.checkCapacity()
		k.checkForeignNodes()
		k.checkNodeFamilies()
		k.checkCNIBlocks()
		k.checkCoverage()
		k.checkCloudRoutes()
		k.checkOperatorPools()
	}
	if allServices {
		k.checkDNS()
	}
	if allPods && allServices {
		k.checkFamilies()
	}
	return k.result()
}

// maxOfKind is how many findings of one code and severity are given in full.
const maxOfKind = 10

type findingKind struct {
	code     string
	severity Severity
}

// A checker gathers the findings of one call of Check. Each check goes through
// its subjects in sorted order, so that the same findings are left out of a long
// run whatever the order of the input.
type checker struct {
	*resolved
	networks   []Network             // the valid ones, sorted
	blocks     *overlap.Index[*Node] // every node's podCIDRs
	cniBlocks  *overlap.Index[*Node] // every node's blocks of the CNI's pools
	space      *freeSpace            // for suggestions
	skipped    []cidr.Range          // by the allocator; nil until skippedBy needs it
	refused    map[Source]bool       // places at which the reader found an error; only report uses it
	statesPods map[Component]bool    // the components that have a pod range
	fitting    map[Target]string     // the flags with which each target fits, or ""; nil if none is to be tried
	counts     map[findingKind]int
	findings   []Finding
}

func newChecker(c Cluster) *checker {
	r := resolve(c)
	r.pods, r.services = sortedInFamily(r.pods), sortedInFamily(r.services)
	k := &checker{
		resolved:   r,
		networks:   sorted(r.valid),
		space:      &freeSpace{resolved: r},
		refused:    make(map[Source]bool),
		statesPods: make(map[Component]bool),
		counts:     make(map[findingKind]int),
	}
	k.blocks = indexNodes(c.Nodes, func(n *Node) []cidr.Range { return n.PodCIDRs.Ranges() })
	k.cniBlocks = indexNodes(c.Nodes, r.cniBlocksOf)
	for _, n := range r.withRole(RolePod) {
		k.statesPods[n.Component] = true
	}
	for _, f := range c.Findings {
		for _, s := range f.Sources {
			if f.Severity == SeverityError && s != (Source{}) {
				k.refused[s] = true
			}
		}
	}
	return k
}

func indexNodes(nodes []Node, blocksOf func(*Node) []cidr.Range) *overlap.Index[*Node] {
	var entries []overlap.Entry[*Node]
	for i := range nodes {
		for _, block := range blocksOf(&nodes[i]) {
			entries = append(entries, overlap.Entry[*Node]{Range: block, Value: &nodes[i]})
		}
	}
	return newIndex(entries)
}

// report adds f, without its unknown and repeated sources. A value that the
// reader has already refused is not reported twice.
func (k *checker) report(f Finding) {
	if (f.Code == CodeNonCanonical || f.Code == CodeRefusedValue) && slices.ContainsFunc(f.Sources, func(s Source) bool { return k.refused[s] }) {
		return
	}
	kind := findingKind{f.Code, f.Severity}
	if k.counts[kind]++; k.counts[kind] > maxOfKind {
		return
	}
	f.Sources = knownSources(f.Sources...)
	k.findings = append(k.findings, f)
}

// isShown reports whether one more finding of that kind would be given in full. If
// not, a fix that takes a search can be skipped.
func (k *checker) isShown(code string, severity Severity) bool {
	return k.counts[findingKind{code, severity}] < maxOfKind
}

// reportNetwork adds an error about n. The problem continues its description.
func (k *checker) reportNetwork(code string, n Network, problem, fix string, also ...Source) {
	k.report(Finding{
		Code: code, Severity: SeverityError, Range: n.Range,
		Message: describe(n) + " " + problem, Fix: fix,
		Sources: append([]Source{n.Source}, also...),
	})
}

func (k *checker) result() []Finding {
	findings := k.findings
	for _, f := range k.Findings {
		f.Sources = slices.Clone(f.Sources)
		findings = append(findings, f)
	}
	for kind, n := range k.counts {
		if n > maxOfKind {
			findings = append(findings, Finding{
				Code: kind.code, Severity: kind.severity,
				Message: fmt.Sprintf("%s of this kind, left out for brevity", phrase.Count(n-maxOfKind, "more finding")),
				Fix:     "fix those shown, and check again",
			})
		}
	}
	slices.SortFunc(findings, compareFindings)
	return findings
}

func errorIf(fails bool) Severity {
	if fails {
		return SeverityError
	}
	return SeverityWarning
}
