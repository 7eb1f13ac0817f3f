package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
)

// flagRanges returns the allocator's ranges as --cluster-cidr holds them, or nil if
// they cannot be written so.
func (l *layout) flagRanges() []cidr.Range {
	var ranges []cidr.Range
	outer := outermost(l.pods)
	for _, f := range familiesOf(l.pods) {
		same := ofFamily(outer, f)
		if len(same) > 1 {
			return nil
		}
		ranges = append(ranges, same[0].Range)
	}
	return ranges
}

// stopsControllerManager reports whether kube-controller-manager, given those
// ranges, exits on meeting n. It matches blocks to ranges by position, not family.
func stopsControllerManager(n *Node, ranges []cidr.Range) bool {
	for i, block := range blocksOf(n.PodCIDRs) {
		if i >= len(ranges) || !ranges[i].Overlaps(block) {
			return true
		}
	}
	return false
}

func (k *checker) checkForeignNodes() {
	if len(k.pods) == 0 {
		return
	}
	ranges, inRange := k.flagRanges(), newAddressSet(rangesOf(k.pods))
	outside := func(n *Node) bool { return !inRange.coversAll(blocksOf(n.PodCIDRs)) }
	exits := k.Allocator == ControllerManager
	foreign := k.nodesWhere(func(n *Node) bool {
		if exits && ranges != nil {
			return stopsControllerManager(n, ranges)
		}
		return outside(n)
	})
	if len(foreign) == 0 {
		return
	}
	pods := filter(k.pods, func(n Network) bool { return ranges == nil || slices.Contains(ranges, n.Range) })
	f := Finding{
		Code: CodeNodeForeign, Severity: SeverityInfo, Range: foreign.firstBlock(),
		Sources: append(foreign.sources(), sourcesOf(pods)...),
		Message: fmt.Sprintf("podCIDRs is outside %s on %s: ", list(pods, describe), foreign.withBlocks()),
	}
	const exit = "kube-controller-manager exits when it next starts, and then no node gets a block"
	switch {
	case !exits:
		f.Message += "the allocator leaves that be"
		f.Fix = "to move such a node into the range, drain it, delete its Node and let it register again"
	case slices.ContainsFunc(foreign, outside):
		f.Severity, f.Message = SeverityError, f.Message+exit
		f.Fix = "restore the range that covers these blocks, or use a tolerant allocator while you re-create each such node"
	default:
		f.Severity = SeverityError
		f.Message = fmt.Sprintf("podCIDRs is not in the order of %s on %s: %s", list(pods, describe), foreign.withBlocks(), exit)
		f.Fix = fmt.Sprintf("put the %s range first, as the nodes have it, or re-create each such node", f.Range.Family())
	}
	k.report(f)
}

// checkNodeConflicts reports each run of blocks that share addresses. Prefixes
// nest or are apart, so a run is a block and those that follow inside it.
func (k *checker) checkNodeConflicts() {
	var (
		outer, shared cidr.Range
		run           nodeGroup
	)
	unused := !k.usesPodCIDRs && len(k.pods) > 0 // assigned by an allocator, and ignored by the CNI
	for e := range k.blocks.All() {
		if !outer.Overlaps(e.Range) {
			k.reportConflict(run, shared, unused)
			outer, run = e.Range, run[:0]
		}
		if run = append(run, e.Value); len(run) == 2 {
			shared = e.Range
		}
	}
	k.reportConflict(run, shared, unused)
}

func (k *checker) reportConflict(run nodeGroup, shared cidr.Range, unused bool) {
	if len(run) < 2 {
		return
	}
	run.sort()
	run = slices.CompactFunc(run, func(a, b *Node) bool { return a.Name == b.Name && a.Name != "" }) // one node, listed twice
	if len(run) < 2 {
		return
	}
	k.report(Finding{
		Code: CodeNodeConflict, Severity: errorIf(!unused), Range: shared, Sources: run.sources(),
		Message: fmt.Sprintf("%s, share pod addresses: %s", run.withBlocks(),
			pick(unused, "the CNI ignores podCIDRs, but whatever routes by them goes astray", "two pods can get one address, and traffic goes to the wrong node")),
		Fix: "keep one of them; drain each of the others, delete its Node and let it register again",
	})
}

func (k *checker) checkNodeFamilies() {
	pools := poolsOf(filter(k.pods, Network.isActive))
	if !k.usesPodCIDRs || len(pools) == 0 || slices.ContainsFunc(pools, func(p pool) bool { return len(familiesOf(p)) < 2 }) {
		return
	}
	for _, f := range bothFamilies {
		lacking := k.nodesWhere(func(n *Node) bool {
			_, has := n.PodCIDRs.Get(f)
			return !has && !n.PodCIDRs.IsZero() && !n.Unreadable
		})
		if len(lacking) > 0 {
			k.report(Finding{
				Code: CodeNodeMissingFamily, Severity: SeverityWarning, Range: lacking.firstBlock(), Sources: lacking.sources(),
				Message: fmt.Sprintf("the cluster is dual-stack, but there is no %s block on %s: pods there get no %[1]s address", f, lacking.withBlocks()),
				Fix:     "podCIDRs cannot be extended: drain each such node, delete its Node and let it register again",
			})
		}
	}
}

// checkFlannel sees that Flannel's network covers the blocks that nodes have or will get.
func (k *checker) checkFlannel() {
	flannel := k.podsOf(Flannel)
	if len(flannel) > 0 && k.Allocator == CNI && len(k.heldBlocks()) == 0 && !slices.ContainsFunc(k.valid, Network.isCNIPool) {
		k.report(Finding{
			Code: CodePodRangeMismatch, Severity: SeverityWarning, Range: flannel[0].Range, Sources: sourcesOf(flannel),
			Message: describe(flannel[0]) + " needs podCIDRs, but nothing here assigns them: Flannel exits on a node that has none",
			Fix: fmt.Sprintf("give kube-controller-manager --allocate-node-cidrs and the pod range %s, as kubeadm's podSubnet does",
				list(firstOfEachFamily(flannel), func(n Network) string { return n.Range.String() })),
		})
	}
	served := familiesOf(flannel)
	for _, network := range firstOfEachFamily(flannel) {
		f := network.Range.Family()
		inFlannel := newAddressSet(rangesOf(ofFamily(flannel, f)))
		stranded := k.nodesWhere(func(n *Node) bool {
			block, has := n.PodCIDRs.Get(f)
			return !n.PodCIDRs.IsZero() && pick(has, !inFlannel.covers(cidr.RangeOfPrefix(block)), len(served) == 1)
		})
		pods := filter(k.pods, Network.isActive)
		if same := ofFamily(pods, f); len(same) > 0 || len(served) > 1 {
			pods = same
		}
		uncovered := sorted(filter(pods, func(n Network) bool { return !inFlannel.covers(n.Range) }))
		k.reportFlannel(network, stranded, uncovered)
	}
}

func (k *checker) reportFlannel(network Network, stranded nodeGroup, uncovered []Network) {
	f := Finding{Code: CodePodRangeMismatch, Severity: SeverityError, Range: network.Range, Sources: []Source{network.Source}}
	switch {
	case len(stranded) > 0:
		f.Message = fmt.Sprintf("%s does not cover the podCIDRs of %s: Flannel exits there, and no pod starts", describe(network), stranded.withBlocks())
		f.Sources = append(f.Sources, stranded.sources()...)
	case len(uncovered) > 0:
		// If they overlap, it works until a node gets a block from the rest.
		f.Severity = errorIf(slices.ContainsFunc(uncovered, func(n Network) bool { return !n.Range.Overlaps(network.Range) }))
		f.Message = fmt.Sprintf("%s does not cover %s: Flannel exits on each node whose block is outside, and no pod starts there",
			describe(network), list(uncovered, describe))
	default:
		return
	}
	f.Sources = append(f.Sources, sourcesOf(uncovered)...)
	family := network.Range.Family()
	needed := filter(append(rangesOf(k.pods), k.heldBlocks()...), func(r cidr.Range) bool { return r.Family() == family })
	f.Fix = fmt.Sprintf("give Flannel an %s network that covers the pod range, and turn %s off", otherFamily(family), family)
	if cover, err := cidr.Supernet(needed...); err == nil {
		f.Fix = fmt.Sprintf("set Flannel's %s to %s, or to a wider range", flannelKey(family), cover)
	}
	k.report(f)
}

func flannelKey(f cidr.Family) string { return byFamily(f, "Network", "IPv6Network") }
