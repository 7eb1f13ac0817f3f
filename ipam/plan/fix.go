package plan

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
)

// This file chooses the pod ranges and masks that fixes suggest. A value is offered
// only if it meets every rule, not just the one that is broken.

const stopAllocating = "turn kube-controller-manager's --allocate-node-cidrs off, since the CNI ignores podCIDRs"

// isLive reports whether pods have addresses in n, so that it cannot simply be replaced.
func (k *checker) isLive(n Network) bool {
	if n.isCNIPool() {
		return len(k.Nodes) > 0
	}
	return k.blocks.Overlaps(n.Range)
}

// copiesOf returns the statements of the pod range n that have rules for its size.
func (k *checker) copiesOf(n Network) []Network {
	return k.withBits(filter(k.withRole(RolePod), func(s Network) bool { return s.Range == n.Range && !s.restates() }))
}

// isSound reports whether each component accepts its copy of the pod range n, and
// whether n and the CNI's pools among the copies hold all nodes and pods.
func (k *checker) isSound(n Network, copies []Network) bool {
	return k.sizeProblem(n) == "" && k.hasRoom(n) &&
		!slices.ContainsFunc(copies, func(s Network) bool { return k.sizeProblem(s) != "" || s.isCNIPool() && !k.hasRoom(s) })
}

func (k *checker) hasRoom(n Network) bool {
	nodes := big.NewInt(int64(k.nodeCount()))
	room := countBlocks([]Network{n}, k.skippedBy(n))
	if k.sharesBlocks(n) {
		return room.blocks.Cmp(nodes) >= 0 && room.addresses.Cmp(nodes.Mul(nodes, big.NewInt(int64(k.PodsPerNode)))) >= 0
	}
	return room.blocks.Sign() > 0 && room.blocks.Cmp(nodes) >= 0 && clampInt(podsInBlock(n.Range.Family(), n.Bits)) >= k.PodsPerNode
}

// worksAt reports whether n would be sound if it were r wherever it is stated.
func (k *checker) worksAt(n Network, copies []Network, r cidr.Range) bool {
	copies = slices.Clone(copies)
	for i := range copies {
		copies[i].Range = r
	}
	n.Range = r
	return r.IsValid() && k.isSound(n, copies)
}

// soundLength returns the prefix length nearest to preferred at which n would be
// sound, or 0 if there is none.
func (k *checker) soundLength(n Network, copies []Network, preferred int) int {
	f := n.Range.Family()
	// Any place will do for the size, so take one where no range is skipped.
	anywhere := byFamily(f, cidr.MustParseRange("240.0.0.0/4"), cidr.MustParseRange("4000::/3")).From()
	return nearest(preferred, f, func(length int) bool { return k.worksAt(n, copies, prefixAround(anywhere, length)) })
}

// nearest returns the prefix length of family f that works and is nearest to
// preferred, or 0.
func nearest(preferred int, f cidr.Family, works func(int) bool) int {
	for distance := range f.BitLen() {
		for _, length := range [...]int{preferred - distance, preferred + distance} {
			if length > 0 && length <= f.BitLen() && works(length) {
				return length
			}
		}
	}
	return 0
}

// resizeFix returns the ways to make the pod range n sound: another size, another
// mask, or if need be both. accepted says that the components accept n as it is.
func (k *checker) resizeFix(n Network, accepted bool) string {
	var ways []string
	if way := k.rangeFix(n, accepted); way != "" {
		ways = append(ways, way)
	}
	if way := k.maskFix(n, accepted); way != "" {
		ways = append(ways, way)
	}
	if len(ways) == 0 {
		return "choose a range and a node mask that hold all nodes and pods, as Design does"
	}
	return strings.Join(ways, "; or ")
}

func (k *checker) maskFix(n Network, accepted bool) string {
	f, preferred := n.Range.Family(), n.Bits
	if !accepted {
		preferred = cmp.Or(n.row().DefaultBits.Of(f), defaultBits(f))
	}
	copies := filter(k.copiesOf(n), func(s Network) bool { return s.isCNIPool() == n.isCNIPool() })
	mask := nearest(preferred, f, func(bits int) bool {
		for i := range copies {
			copies[i].Bits = bits
		}
		resized := n
		resized.Bits = bits
		return bits != n.Bits && k.isSound(resized, copies)
	})
	switch {
	case mask == 0, accepted && k.isLive(n) && !k.usesPodCIDRs:
		return ""
	case accepted && k.isLive(n):
		var to Target
		*byFamily(f, &to.IPv4Bits, &to.IPv6Bits) = mask
		return fmt.Sprintf("re-create the nodes with /%d blocks%s", mask, k.firstThatFits(to))
	}
	advice := fmt.Sprintf("use a node mask of /%d", mask)
	const fewNodes = 16
	if k.nodeCount() == 0 { // Nothing shows whether that is enough.
		n.Bits = mask
		if nodes := clampInt(countBlocks([]Network{n}, k.skippedBy(n)).blocks); nodes < fewNodes {
			advice += ", which leaves room for " + phrase.Count(nodes, "node")
		}
	}
	return advice
}

// rangeFix prefers to resize n in place, since no node then has to move.
func (k *checker) rangeFix(n Network, accepted bool) string {
	const spareNodeBits = 8
	have, copies := prefixBits(n.Range), k.copiesOf(n)
	preferred := have - 1
	if !accepted && n.Bits-have < spareNodeBits {
		preferred = n.Bits - spareNodeBits
	}
	length := k.soundLength(n, copies, preferred)
	if length == 0 || length == have && accepted {
		return ""
	}
	if accepted && k.isLive(n) && n.isCNIPool() { // it cannot be changed
		return fmt.Sprintf("add a /%d pool%s", length, suchAs(k.space.near(n.Range, length)))
	}
	held := filter(k.heldBlocks(), n.Range.Overlaps)
	inPlace := prefixAround(append(held, n.Range)[0].From(), length)
	if k.canResize(n, inPlace, held) && k.worksAt(n, copies, inPlace) {
		verb := "widen"
		if length > have {
			verb = "narrow"
		}
		return fmt.Sprintf("%s the range to %s%s", verb, inPlace, k.alsoChange(n, inPlace))
	}
	return k.elsewhere(n, length, fmt.Sprintf("use a /%d", length))
}

// canResize reports whether r keeps the blocks that nodes hold in n, has room for
// the other nodes, and adds only free private addresses.
func (k *checker) canResize(n Network, r cidr.Range, held []cidr.Range) bool {
	added := cidr.Subtract([]cidr.Range{r}, []cidr.Range{n.Range})
	others := filter(k.valid, func(o Network) bool {
		return o.Role != RolePod || (o.isCNIPool() || o.isObject()) && o.Range != n.Range
	})
	taken := newAddressSet(append(rangesOf(others), k.nodeAddresses()...))
	n.Range = r
	return (len(added) == 0 || isPrivate(r)) && !slices.ContainsFunc(added, taken.Overlaps) && newAddressSet([]cidr.Range{r}).coversAll(held) &&
		(n.isCNIPool() || clampInt(countBlocks([]Network{n}, append(k.skippedBy(n), held...)).blocks) >= k.waitingNodes())
}

// moveFix returns advice, with a free range to take n's place if there is one.
func (k *checker) moveFix(n Network, advice string) string {
	if n.Role != RolePod {
		return advice + k.space.suchAs(n)
	}
	n = k.withBits([]Network{n})[0]
	free := k.space.like(n)
	if !free.IsValid() || !n.restates() && !k.worksAt(n, k.copiesOf(n), free) {
		return advice
	}
	return k.elsewhere(n, prefixBits(free), advice)
}

// elsewhere returns advice with a free range of that length for the pod range n.
// Nodes keep their blocks, so on a live cluster that takes a migration.
func (k *checker) elsewhere(n Network, length int, advice string) string {
	switch {
	case !k.isLive(n):
		r := k.space.find(RolePod, n.Range.Family(), length)
		return advice + suchAs(r) + k.alsoChange(n, r)
	case !k.usesPodCIDRs && !n.isCNIPool():
		return stopAllocating
	}
	return advice + k.byMigration(k.rangesToMoveTo(n, length)...)
}

// alsoChange returns the words for a setting that must cover the pod range n once that is r.
func (k *checker) alsoChange(n Network, r cidr.Range) string {
	for _, cni := range ofFamily(k.podsUsedAs(component.CoversNodes), r.Family()) {
		if !cni.Range.Covers(r) {
			return fmt.Sprintf(", also in %s's %s", cni.row().Title, cni.row().PodKeys.Of(r.Family()))
		}
	}
	if !r.IsValid() {
		return ""
	}
	if setting := n.row().PodsWithin; setting != "" {
		return ", and make " + setting + " cover it"
	}
	if !n.isCNIPool() || k.CNI.Manager == "" {
		return ""
	}
	// What manages a CNI takes its pools from the installer's pod range, or holds them to it.
	for _, outer := range sorted(k.withRole(RolePod)) {
		if outer.row().Pods == component.Installer && outer.Range.Covers(n.Range) && !outer.Range.Covers(r) {
			return fmt.Sprintf(", and make %s's pod range cover it", outer.row().Title)
		}
	}
	return ""
}

// podFamilyFix returns the advice to use or add a pod range of family f, beside or
// in place of like.
func (k *checker) podFamilyFix(verb string, like Network, f cidr.Family) string {
	advice := fmt.Sprintf("%s an %s pod range", verb, f)
	copies := k.copiesOf(like)
	for i, s := range copies {
		copies[i] = Network{Role: RolePod, Component: s.Component, OnDemand: s.OnDemand, Range: privateSpace[byFamily(f, 0, len(privateSpace)-1)]}
	}
	if copies = k.withBits(copies); len(copies) == 0 {
		return advice
	}
	length := k.soundLength(copies[0], copies, usualBits(RolePod, f))
	var r cidr.Range
	if length > 0 {
		r = k.space.find(RolePod, f, length)
	}
	switch cni := like.row().Procedure; {
	case !k.isLive(like) && like.isCNIPool() && cni != nil && cni.Family.Of(f) != "":
		return fmt.Sprintf("%s%s, and set %s to true", advice, suchAs(r), cni.Family.Of(f))
	case !k.isLive(like):
		return advice + suchAs(r)
	case r.IsValid() && verb == "add" && (k.usesPodCIDRs || like.isCNIPool()):
		return advice + k.byMigration(r)
	}
	return advice
}

// withoutFix returns advice to take the addresses in taken out of a load balancer's
// pool, and what is then left.
func (k *checker) withoutFix(advice string, pool Network, taken addressSet) string {
	left := taken.without(pool.Range)
	if len(left) == 0 {
		return k.moveFix(pool, "move the pool to free addresses that clients can reach")
	}
	if pool.row().OnePoolKind {
		left = wholeBlocks(left, pool.Range.Family().BitLen())
	}
	return advice + leaving(pool.Range, left)
}

// leaving lists what is left of a pool. A list too long to read gives way to its largest part.
func leaving(pool cidr.Range, left []cidr.Range) string {
	const most = 8
	switch {
	case len(left) == 0:
		return ""
	case len(left) > most:
		largest := slices.MaxFunc(left, func(a, b cidr.Range) int { return a.Size().Cmp(b.Size()) })
		return fmt.Sprintf(": of %s, the largest part that is left is %s", pool, largest)
	}
	return fmt.Sprintf(": of %s, that leaves %s", pool, strings.ReplaceAll(phrase.Commas(left), ",", ", "))
}
