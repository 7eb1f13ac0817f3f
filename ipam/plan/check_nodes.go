package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/overlap"
)

// flagRanges returns the allocator's ranges as --cluster-cidr holds them, or nil if
// they cannot be written so.
func (r *resolved) flagRanges() []cidr.Range {
	var ranges []cidr.Range
	outer := outermost(r.pods)
	for _, f := range familiesOf(r.pods) {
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
	for i, block := range n.PodCIDRs.Ranges() {
		if i >= len(ranges) || !ranges[i].Overlaps(block) {
			return true
		}
	}
	return false
}

// fromNodeSubnet reports whether the allocator may take such a block from the node's own subnet.
func (r *resolved) fromNodeSubnet(block cidr.Range) bool {
	return r.Allocator == Cloud && block.Family() == cidr.IPv6 && !block.From().IsPrivate()
}

func (k *checker) checkForeignNodes() {
	if len(k.pods) == 0 {
		return
	}
	ranges, inRange := k.flagRanges(), newAddressSet(rangesOf(k.pods))
	outside := func(n *Node) bool {
		return !inRange.coversAll(slices.DeleteFunc(n.PodCIDRs.Ranges(), k.fromNodeSubnet))
	}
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
		Message: fmt.Sprintf("podCIDRs is outside %s on %s: ", phrase.List(pods, describe), foreign.withBlocks()),
	}
	program := component.Of(KubeControllerManager)
	if row := k.pods[0].row(); row.Pods == component.Flag {
		program = row
	}
	exit := program.Title + " exits when it next starts, and then no node gets a block"
	switch {
	case !exits:
		f.Message += "the allocator tolerates that"
		f.Fix = "to move such a node into the range, drain it, delete its Node and let it register again"
	case slices.ContainsFunc(foreign, outside):
		f.Severity, f.Message = SeverityError, f.Message+exit
		f.Fix = "restore the range that covers these blocks, or use a tolerant allocator while you re-create each such node"
	default:
		f.Severity = SeverityError
		f.Message = fmt.Sprintf("podCIDRs is not in the order of %s on %s: %s", phrase.List(pods, describe), foreign.withBlocks(), exit)
		f.Fix = fmt.Sprintf("put the %s range first, as the nodes have it, or re-create each such node", f.Range.Family())
	}
	k.report(f)
}

const sharedAddressOutcome = "two pods can get the same address, and traffic goes to the wrong node"

func (k *checker) checkNodeConflicts() {
	unused := !k.usesPodCIDRs && len(k.pods) > 0 // assigned by an allocator, and ignored by the CNI
	outcome := sharedAddressOutcome
	if unused {
		outcome = "the CNI ignores podCIDRs, but anything that routes by them misroutes traffic"
	}
	eachConflict(k.blocks, func(nodes nodeGroup, shared cidr.Range) {
		k.report(Finding{
			Code: CodeNodeConflict, Severity: errorIf(!unused), Range: shared, Sources: nodes.sources(),
			Message: fmt.Sprintf("%s, share pod addresses: %s", nodes.withBlocks(), outcome),
			Fix:     "keep one of them; drain each of the others, delete its Node and let it register again",
		})
	})
}

// eachConflict calls visit for each run of blocks that share addresses. Prefixes
// are nested or disjoint, so a run is a block and those that follow inside it.
func eachConflict(blocks *overlap.Index[*Node], visit func(nodes nodeGroup, shared cidr.Range)) {
	var (
		outer, shared cidr.Range
		run           nodeGroup
	)
	endRun := func() {
		if len(run) < 2 {
			return
		}
		run.sort()
		sameNode := func(a, b *Node) bool { return a == b || a.Name == b.Name && a.Name != "" }
		if run = slices.CompactFunc(run, sameNode); len(run) > 1 {
			visit(run, shared)
		}
	}
	for e := range blocks.All() {
		if !outer.Overlaps(e.Range) {
			endRun()
			outer, run = e.Range, run[:0]
		}
		if run = append(run, e.Value); len(run) == 2 {
			shared = e.Range
		}
	}
	endRun()
}

// nodesLacking returns the nodes that have podCIDRs, but none of family f.
func (c Cluster) nodesLacking(f cidr.Family) nodeGroup {
	return c.nodesWhere(func(n *Node) bool {
		_, has := n.PodCIDRs.Get(f)
		return !has && !n.PodCIDRs.IsZero() && !n.Unreadable
	})
}

func (k *checker) checkNodeFamilies() {
	pools := poolsOf(filter(k.pods, Network.isActive))
	if !k.usesPodCIDRs || len(pools) == 0 || slices.ContainsFunc(pools, func(p pool) bool { return len(familiesOf(p)) < 2 }) {
		return
	}
	// Without a network of its own, such a CNI is one that the installer gives the pod range.
	cni := toolOf(k.CNI.Name)
	bundled := coversNodes(k.CNI.Name) && !k.cniIsAssumed && len(k.podsUsedAs(component.CoversNodes)) == 0 && k.CNI.Manager != ""
	given := filter(k.withRole(RolePod), func(n Network) bool { return n.row().Pods == component.Installer })
	exits := bundled && len(familiesOf(given)) != 1 // a tolerant allocator may have a family that the installer lacks
	for _, f := range bothFamilies {
		outcome := fmt.Sprintf("pods there get no %s address", f)
		if exits {
			outcome = cni.Title + " exits there, and no pod starts"
		}
		if lacking := k.nodesLacking(f); len(lacking) > 0 {
			k.report(Finding{
				Code: CodeNodeMissingFamily, Severity: errorIf(exits), Range: lacking.firstBlock(), Sources: lacking.sources(),
				Message: fmt.Sprintf("the cluster is dual-stack, but there is no %s block on %s: %s", f, lacking.withBlocks(), outcome),
				Fix:     "podCIDRs cannot be extended: drain each such node, delete its Node and let it register again",
			})
		}
	}
}
