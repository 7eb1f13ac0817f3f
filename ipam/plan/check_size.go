package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan/internal/component"
)

// minBlockHostBits leaves one address for a pod, beside those that a CNI keeps.
const minBlockHostBits = 2

// blockLimits returns the name and the limits of whatever cuts n into blocks.
func (k *checker) blockLimits(n Network) (string, component.BlockLimits) {
	row := n.row()
	switch {
	case n.isCNIPool(), n.isObject():
	case k.Allocator == ControllerManager:
		row = component.Of(KubeControllerManager)
	case k.Allocator == Cloud:
		row = component.Of(component.CloudController)
	default:
		return "the allocator", component.BlockLimits{}
	}
	return row.Title, row.Blocks
}

// checkMasks reports the first rule that each pod range breaks.
func (k *checker) checkMasks() {
	reported := make(map[cidr.Range]bool)
	apply := func(n Network, check func(Network) (problem, fix string)) {
		if reported[n.Range] || n.Draining {
			return
		}
		if problem, fix := check(n); problem != "" {
			reported[n.Range] = true
			var mask Source
			if !n.isCNIPool() {
				mask = k.maskSource(n.Range.Family())
			}
			k.reportNetwork(CodeNodeMask, n, problem, fix, mask)
		}
	}
	for _, n := range sorted(slices.Concat(k.pods, filter(k.cniPools, Network.isCNIPool))) {
		apply(n, func(n Network) (string, string) {
			who, limits := k.blockLimits(n)
			return k.maskProblem(n, who, limits)
		})
	}
	for _, n := range k.withBits(sorted(k.withRole(RolePod))) {
		apply(n, k.validationProblem)
	}
	for _, n := range sorted(k.livePods()) {
		if !k.sharesBlocks(n) {
			apply(n, emptyBlocks)
		}
	}
}

// maskProblem returns how the pod range n and its block length break the limits, and the fix.
func (k *checker) maskProblem(n Network, who string, limits component.BlockLimits) (problem, fix string) {
	f, length := n.Range.Family(), prefixBits(n.Range)
	shortest, longest := f.BitLen()-cmp.Or(limits.MaxHostBits, f.BitLen()-1), f.BitLen()-limits.MinHostBits
	switch gap := limits.MaxGap.Of(f); {
	case n.Bits < shortest || n.Bits > longest:
		return fmt.Sprintf("cannot be cut into /%d blocks: %s takes /%d to /%d", n.Bits, who, shortest, longest),
			fmt.Sprintf("use a node mask within those limits, such as /%d", min(max(defaultBits(f), shortest, length), longest))
	case !holdsBlock(n):
		wider := max(n.Bits-8, byFamily(f, 12, 32))
		return fmt.Sprintf("is a /%d, and holds no whole /%d block: %s refuses that, and no node gets one", length, n.Bits, who),
			fmt.Sprintf("use a node mask of /%d or longer, or a wider range%s", length, k.space.suchAsSized(RolePod, f, min(wider, n.Bits)))
	case gap > 0 && n.Bits-length > gap:
		return fmt.Sprintf("is %d bits shorter than its /%d blocks: %s refuses more than %d", n.Bits-length, n.Bits, who, gap),
			fmt.Sprintf("narrow the range to %s, or use a node mask of /%d or shorter", narrowed(n.Range, n.Bits-gap), length+gap)
	}
	return "", ""
}

// narrowed returns the first prefix of that length in the prefix that covers r.
func narrowed(r cidr.Range, length int) netip.Prefix {
	cover, _ := cidr.Supernet(r)
	return netip.PrefixFrom(cover.Addr(), length)
}

// validationProblem is like maskProblem, for the rules that an installer adds.
func (k *checker) validationProblem(n Network) (problem, fix string) {
	f, rules := n.Range.Family(), n.row().Validates
	switch {
	case hostBits(n.Range) < rules.MinHostBits:
		return fmt.Sprintf("has only %d addresses: %s refuses less than a /%d", n.Range.Size(), rules.By, f.BitLen()-rules.MinHostBits),
			"use a wider range" + k.space.suchAsSized(RolePod, f, usualBits(RolePod, f))
	case rules.MaxMaskGap == 0, rules.MaskIfAllocating && k.Allocator != ControllerManager:
		return "", ""
	}
	return k.maskProblem(n, rules.By, component.BlockLimits{MaxGap: component.PerFamily[int]{IPv4: rules.MaxMaskGap, IPv6: rules.MaxMaskGap}})
}

// emptyBlocks reports blocks that a component accepts, but in which no pod fits.
func emptyBlocks(n Network) (problem, fix string) {
	f := n.Range.Family()
	if f.BitLen()-n.Bits >= minBlockHostBits {
		return "", ""
	}
	return fmt.Sprintf("is cut into /%d blocks, which leave no address for a pod", n.Bits),
		fmt.Sprintf("use a shorter node mask, such as /%d", max(defaultBits(f), prefixBits(n.Range)))
}

func (k *checker) checkServiceSizes() {
	reported := make(map[cidr.Range]bool)
	apply := func(n Network, rules component.Validation) {
		if reported[n.Range] {
			return
		}
		if problem, fix := k.serviceSizeProblem(n, rules); problem != "" {
			reported[n.Range] = true
			k.reportNetwork(CodeServiceSize, n, problem, fix)
		}
	}
	for _, n := range sorted(k.withRole(RoleService)) {
		apply(n, n.row().Validates)
	}
	for _, n := range k.flagServices() {
		apply(n, component.Of(KubeAPIServer).Validates)
	}
}

func (k *checker) serviceSizeProblem(n Network, rules component.Validation) (problem, fix string) {
	const hostBitsForDNS = 4 // to have a tenth address
	f, size := n.Range.Family(), hostBits(n.Range)
	if rules.DNSAtTenth && len(k.DNS) == 0 && rules.MinHostBits < hostBitsForDNS {
		rules.By, rules.MinHostBits = rules.By+", which puts DNS at the tenth address,", hostBitsForDNS
	}
	if size < rules.MinHostBits {
		return fmt.Sprintf("is too small: %s refuses less than a /%d", rules.By, f.BitLen()-rules.MinHostBits),
			"use a wider range" + k.space.suchAsSized(RoleService, f, usualBits(RoleService, f))
	}
	if until := rules.MaxServiceUntil; !until.IsZero() {
		if k.Version.IsZero() || k.Version.Compare(until) >= 0 {
			return "", ""
		}
		rules.By += " " + k.Version.String()
	}
	if most := rules.MaxServiceHostBits; most > 0 && size > most {
		return fmt.Sprintf("is too large: %s refuses more than a /%d", rules.By, f.BitLen()-most),
			"narrow it to " + narrowed(n.Range, f.BitLen()-most).String()
	}
	return "", ""
}
