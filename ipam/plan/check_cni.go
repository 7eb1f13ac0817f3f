package plan

import (
	"cmp"
	"fmt"
	"math/big"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
)

// checkPoolOverlaps reports pod pools of one CNI that share addresses.
func (k *checker) checkPoolOverlaps() {
	widest := make(map[Component]Network) // of the pools seen so far, the one that ends last
	for _, n := range k.podsUsedAs(component.OwnPool) {
		outer, seen := widest[n.Component]
		samePool := outer.Range == n.Range && (outer.Name == n.Name || outer.Name == "" || n.Name == "")
		if shared, ok := outer.Range.Intersect(n.Range); ok && !samePool {
			k.reportPoolOverlap(outer, n, shared)
		}
		if !seen || outer.Range.To().Less(n.Range.To()) || samePool && outer.Name == "" {
			widest[n.Component] = n
		}
	}
}

func (k *checker) reportPoolOverlap(outer, inner Network, shared cidr.Range) {
	outcome := outer.row().Title + " refuses a pool that overlaps another"
	if outer.OnDemand && outer.Name != inner.Name {
		outcome = "each pool hands out these addresses, so two pods can get the same one"
	}
	left := wholeBlocks(cidr.Subtract([]cidr.Range{outer.Range}, []cidr.Range{inner.Range}), k.withBits([]Network{outer})[0].Bits)
	k.report(Finding{
		Code: "overlap-pod-pod", Severity: errorIf(outer.isActive() && inner.isActive()), Range: shared,
		Message: fmt.Sprintf("%s overlaps %s: %s", describe(outer), describe(inner), outcome),
		Fix:     "keep the pool that is in use, and take its addresses out of the other" + leaving(outer.Range, left),
		Sources: []Source{outer.Source, inner.Source},
	})
}

// cniBlocksOf returns the blocks of the CNI's pools that n holds. A CNI that uses
// podCIDRs only copies them, and those copies are left out.
func (r *resolved) cniBlocksOf(n *Node) []cidr.Range {
	if r.CNI.IPAM == IPAMPodCIDRs || r.CNI.IPAM == IPAMExternal {
		return nil
	}
	var blocks []cidr.Range
	for _, p := range n.CNIBlocks {
		if block := cidr.RangeOfPrefix(p); block.IsValid() && (!r.usesPodCIDRs || !slices.Contains(n.PodCIDRs.Ranges(), block)) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// heldCNIBlocks returns the CNI's blocks of all nodes.
func (r *resolved) heldCNIBlocks() []cidr.Range {
	var blocks []cidr.Range
	for i := range r.Nodes {
		blocks = append(blocks, r.cniBlocksOf(&r.Nodes[i])...)
	}
	return blocks
}

// lackingCNIBlock counts the nodes, expected ones too, that are not known to hold
// a block of the CNI in family f.
func (r *resolved) lackingCNIBlock(f cidr.Family) int {
	count := r.nodeCount()
	for i := range r.Nodes {
		if slices.ContainsFunc(r.cniBlocksOf(&r.Nodes[i]), func(b cidr.Range) bool { return b.Family() == f }) {
			count--
		}
	}
	return count
}

// nextCNIBlocks returns the blocks that the nodes which lack one will get, from a
// CNI that hands out its pools in order. A cluster has at least one node.
func (r *resolved) nextCNIBlocks(f cidr.Family) []cidr.Range {
	pools := r.withBits(filter(ofFamily(r.withRole(RolePod), f), func(n Network) bool { return n.row().LowestFirst && n.isActive() }))
	wanted := int64(r.lackingCNIBlock(f))
	if r.nodeCount() == 0 {
		wanted = 1
	}
	if r.usesPodCIDRs || slices.ContainsFunc(pools, r.sharesBlocks) {
		return nil
	}
	held := newAddressSet(r.heldCNIBlocks())
	var next []cidr.Range
	for _, pool := range filter(distinct.By(pools, func(n Network) cidr.Range { return n.Range }), holdsBlock) {
		for _, free := range wholeBlocks(held.without(pool.Range), pool.Bits) {
			if wanted == 0 {
				return next
			}
			prefix, _ := free.Prefix()
			if last, err := cidr.Subnet(prefix, pool.Bits, uint64(wanted-1)); err == nil {
				return append(next, cidr.RangeFrom(free.From(), cidr.RangeOfPrefix(last).To()))
			}
			next = append(next, free)
			wanted -= new(big.Int).Div(free.Size(), blockSize(f, pool.Bits)).Int64()
		}
	}
	return next
}

// withCNIBlocks is like names, with each node's blocks of the CNI.
func (g nodeGroup) withCNIBlocks() string {
	return g.text(func(n *Node) string {
		return fmt.Sprintf("%q (%s)", n.Name, phrase.List(filter(n.CNIBlocks, netip.Prefix.IsValid), netip.Prefix.String))
	})
}

// checkCNIBlocks reports the CNI's blocks that are outside its pools, or on two nodes.
func (k *checker) checkCNIBlocks() {
	renew := cmp.Or(component.Of(k.CNI.Name).RenewBlock, "drain it, delete its Node and let it register again")
	eachConflict(k.cniBlocks, func(nodes nodeGroup, shared cidr.Range) {
		k.report(Finding{
			Code: CodeNodeConflict, Severity: SeverityError, Range: shared, Sources: nodes.sources(),
			Message: nodes.withCNIBlocks() + ", share a block of the CNI: " + sharedAddressOutcome,
			Fix:     "keep one of them; for each of the others, " + renew,
		})
	})
	pools := filter(k.cniPools, Network.isCNIPool)
	inPools := newAddressSet(rangesOf(pools))
	foreign := k.nodesWhere(func(n *Node) bool { return !inPools.coversAll(k.cniBlocksOf(n)) })
	if len(pools) == 0 || len(foreign) == 0 {
		return
	}
	k.report(Finding{
		Code: CodeNodeForeign, Severity: SeverityWarning, Sources: append(foreign.sources(), sourcesOf(pools)...),
		Range: filter(k.cniBlocksOf(foreign[0]), func(b cidr.Range) bool { return !inPools.covers(b) })[0],
		Message: fmt.Sprintf("the CNI's block is outside %s on %s: a node keeps its block when the pool changes, so its pods still get the old addresses",
			phrase.List(pools, describe), foreign.withCNIBlocks()),
		Fix: "for each such node, " + renew + "; or, if the pool was changed by mistake, restore the one that covers these blocks",
	})
}
