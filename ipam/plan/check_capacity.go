package plan

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
)

const neverReady = "will get none, and never become ready"

func (k *checker) checkCapacity() {
	for _, f := range bothFamilies {
		// A range that holds no block is a matter for checkMasks.
		usable := func(pools []Network) []Network {
			return sorted(filter(ofFamily(pools, f), func(n Network) bool { return n.isActive() && holdsBlock(n) && !k.isMaskGuessed(n) }))
		}
		if pools := usable(k.pods); len(pools) > 0 {
			k.checkFreeBlocks(pools)
		}
		if pools := usable(k.cniPools); len(pools) > 0 {
			k.checkCNIPools(pools)
		}
		for _, n := range usable(k.livePods()) {
			if !k.sharesBlocks(n) && !n.restates() {
				k.checkPodsPerBlock(n)
			}
		}
	}
}

// waitingNodes counts the nodes, expected ones too, that have no podCIDRs.
func (c Cluster) waitingNodes() int {
	waiting := c.nodeCount() - len(c.Nodes)
	for i := range c.Nodes {
		if c.Nodes[i].isWaiting() {
			waiting++
		}
	}
	return waiting
}

// skippedBy returns the addresses in which whatever cuts n gives out no block.
func (k *checker) skippedBy(n Network) []cidr.Range {
	switch {
	case n.isCNIPool():
		return nil
	case k.skipped != nil:
	case k.Allocator != ControllerManager:
		k.skipped = slices.Clip(k.reserved())
	default:
		k.skipped = rangesOf(filter(k.withRole(RoleService), k.allocatorSkips))
	}
	return k.skipped
}

// checkFreeBlocks checks that the allocator has a block for each node that lacks one.
func (k *checker) checkFreeBlocks(pools []Network) {
	waiting := k.waitingNodes()
	if waiting == 0 {
		return
	}
	skipped := k.skippedBy(pools[0])
	if countBlocks(pools, skipped).blocks.Sign() == 0 {
		return // the fault is an overlap, and a wider range would not fix it
	}
	free := clampInt(countBlocks(pools, append(skipped, k.heldBlocks()...)).blocks)
	if free >= waiting {
		return
	}
	outcome := neverReady
	if !k.usesPodCIDRs {
		outcome = "will get no podCIDRs, which the CNI ignores"
	}
	k.reportShortage(pools, errorIf(k.usesPodCIDRs), fmt.Sprintf("has room for %s of /%d, with %s waiting or expected: %d %s",
		phrase.Count(free, "more block"), pools[0].Bits, phrase.Count(waiting, "node"), waiting-free, outcome))
}

// checkCNIPools checks that the CNI's own pools hold all nodes and pods.
func (k *checker) checkCNIPools(pools []Network) {
	total, nodes := countBlocks(pools, nil), k.nodeCount()
	shared := slices.ContainsFunc(pools, k.sharesBlocks)
	pods := new(big.Int).Mul(big.NewInt(int64(nodes)), big.NewInt(int64(k.PodsPerNode)))
	switch {
	case shared && total.addresses.Cmp(pods) < 0:
		k.reportShortage(pools, SeverityError, fmt.Sprintf("has %d addresses for %s of %s: some pods will get none",
			total.addresses, phrase.Count(nodes, "node"), phrase.Count(k.PodsPerNode, "pod")))
	case clampInt(total.blocks) < nodes && pools[0].isCNIPool():
		outcome, borrows := neverReady, pools[0].row().SharesBlocks
		if borrows {
			outcome = "must borrow addresses from other nodes, and get none if strictAffinity is on"
		}
		k.reportShortage(pools, errorIf(!borrows), fmt.Sprintf("has room for %s of /%d, with %s: the rest %s",
			phrase.Count(clampInt(total.blocks), "block"), pools[0].Bits, phrase.Count(nodes, "node"), outcome))
	}
}

// reportShortage reports that pools are too small, and how large they have to be.
func (k *checker) reportShortage(pools []Network, severity Severity, problem string) {
	first := pools[0]
	subject := describe(first)
	if len(pools) > 1 {
		subject += ", with " + phrase.Count(len(pools)-1, "other") + ","
	}
	k.report(Finding{
		Code: CodePodCapacity, Severity: severity, Range: first.Range, Message: subject + " " + problem, Fix: k.resizeFix(first, true),
		Sources: append(sourcesOf(pools), k.maskSource(first.Range.Family()), k.source("expectedNodes")),
	})
}

func (k *checker) checkPodsPerBlock(n Network) {
	f := n.Range.Family()
	room := clampInt(podsInBlock(f, n.Bits))
	if room >= k.PodsPerNode || room == 0 {
		return
	}
	size := blockSize(f, n.Bits)
	// Pods on the host network count toward maxPods, so a small excess may never show.
	severity, fix := errorIf(k.PodsPerNode > clampInt(size)), fmt.Sprintf("lower maxPods to %d", room)
	if k.isShown(CodePodCapacity, severity) {
		if mask := k.maskFix(n, true); mask != "" {
			fix = mask + "; or " + fix
		}
	}
	k.report(Finding{
		Code: CodePodCapacity, Severity: severity, Range: n.Range, Fix: fix,
		Message: fmt.Sprintf("%s has /%d blocks of %d addresses, %d of them for pods, but a node may run %d: the rest will not start",
			describe(n), n.Bits, size, room, k.PodsPerNode),
		Sources: []Source{k.source("podsPerNode"), k.maskSource(f), n.Source},
	})
}

// clampInt returns the count x, or the largest int if x is larger.
func clampInt(x *big.Int) int {
	if x.Cmp(big.NewInt(math.MaxInt)) > 0 {
		return math.MaxInt
	}
	return int(x.Int64())
}
