package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan/internal/component"
)

// checkCoverage checks that the network of a CNI like Flannel, which uses podCIDRs,
// covers the blocks that nodes have or will get.
func (k *checker) checkCoverage() {
	networks := k.podsUsedAs(component.CoversNodes)
	if len(networks) > 0 && k.Allocator == CNI && len(k.heldBlocks()) == 0 && !slices.ContainsFunc(k.valid, Network.isCNIPool) {
		k.report(Finding{
			Code: CodePodRangeMismatch, Severity: SeverityWarning, Range: networks[0].Range, Sources: sourcesOf(networks),
			Message: fmt.Sprintf("%s needs podCIDRs, but nothing here assigns them: %s exits on a node that has none", describe(networks[0]), networks[0].row().Title),
			Fix: fmt.Sprintf("give kube-controller-manager --allocate-node-cidrs and the pod range %s, as kubeadm's podSubnet does",
				phrase.Commas(rangesOf(firstOfEachFamily(networks)))),
		})
	}
	singleStack := len(familiesOf(networks)) == 1
	for _, network := range firstOfEachFamily(networks) {
		f := network.Range.Family()
		covered := newAddressSet(rangesOf(ofFamily(networks, f)))
		stranded := k.nodesWhere(func(n *Node) bool {
			if block, ok := n.PodCIDRs.Get(f); ok {
				return !covered.covers(cidr.RangeOfPrefix(block))
			}
			return singleStack && !n.PodCIDRs.IsZero()
		})
		pods := filter(k.pods, Network.isActive)
		if same := ofFamily(pods, f); len(same) > 0 || !singleStack {
			pods = same
		}
		k.reportUncovered(network, stranded, sorted(filter(pods, func(n Network) bool { return !covered.covers(n.Range) })))
	}
}

func (k *checker) reportUncovered(network Network, stranded nodeGroup, uncovered []Network) {
	cni, family := network.row(), network.Range.Family()
	f := Finding{Code: CodePodRangeMismatch, Severity: SeverityError, Range: network.Range}
	switch {
	case len(stranded) > 0:
		f.Message = fmt.Sprintf("%s does not cover the podCIDRs of %s: %s exits there, and no pod starts", describe(network), stranded.withBlocks(), cni.Title)
	case len(uncovered) > 0:
		// If they overlap, it works until a node gets a block from the rest.
		f.Severity = errorIf(slices.ContainsFunc(uncovered, func(n Network) bool { return !n.Range.Overlaps(network.Range) }))
		f.Message = fmt.Sprintf("%s does not cover %s: %s exits on each node whose block is outside, and no pod starts there",
			describe(network), phrase.List(uncovered, describe), cni.Title)
	default:
		return
	}
	f.Sources = slices.Concat([]Source{network.Source}, stranded.sources(), sourcesOf(uncovered))
	needed := filter(append(rangesOf(k.pods), k.heldBlocks()...), func(r cidr.Range) bool { return r.Family() == family })
	f.Fix = fmt.Sprintf("give %s an %s network that covers the pod range, and turn %s off", cni.Title, otherFamily(family), family)
	if cover, err := cidr.Supernet(needed...); err == nil {
		f.Fix = fmt.Sprintf("set %s's %s to %s, or to a wider range", cni.Title, cni.PodKeys.Of(family), cover)
	}
	k.report(f)
}
