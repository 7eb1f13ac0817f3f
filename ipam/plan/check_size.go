package plan

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
)

// minBlockHostBits leaves one address for a pod, beside those that a CNI keeps.
const minBlockHostBits = 2

// blockLimits returns the name and the limits of whatever cuts n into blocks.
func (k *checker) blockLimits(n Network) (string, component.BlockLimits) {
	row := n.row()
	switch {
	case n.isCNIPool(), n.isObject():
	case k.Allocator == ControllerManager && !row.AllocatorUnknown:
		row = component.Of(KubeControllerManager)
	case k.Allocator == Cloud:
		row = component.Of(component.CloudController)
	default:
		return "the allocator", component.BlockLimits{}
	}
	return row.Title, row.Blocks
}

// isMaskGuessed reports whether nothing shows the size of the pod range n's blocks.
func (r *resolved) isMaskGuessed(n Network) bool {
	return n.row().AllocatorUnknown && byFamily(n.Range.Family(), r.IPv4Bits, r.IPv6Bits) == 0
}

// checkMasks reports the first rule that each pod range breaks.
func (k *checker) checkMasks() {
	type setting struct { // a CNI's pool has its own block size
		cidr.Range
		isCNIPool bool
	}
	reported := make(map[setting]bool)
	apply := func(n Network, check func(Network) string) {
		key := setting{n.Range, n.isCNIPool()}
		if reported[key] || n.Draining || k.isMaskGuessed(n) {
			return
		}
		if problem := check(n); problem != "" {
			reported[key] = true
			var mask Source
			if !n.isCNIPool() {
				mask = k.maskSource(n.Range.Family())
			}
			var fix string
			if k.isShown(CodeNodeMask, SeverityError) {
				fix = k.resizeFix(n, false)
			}
			k.reportNetwork(CodeNodeMask, n, problem, fix, mask)
		}
	}
	for _, n := range sorted(slices.Concat(k.pods, filter(k.cniPools, Network.isCNIPool))) {
		apply(n, k.blockProblem)
	}
	for _, n := range sorted(k.withRole(RolePod)) {
		apply(k.asValidated(n), k.validationProblem)
	}
	for _, n := range sorted(k.livePods()) {
		apply(n, k.emptyBlocks)
	}
}

// sizeProblem returns the first rule that the pod range n would break if it took effect.
func (k *checker) sizeProblem(n Network) string {
	if k.Allocator == CNI && !n.isCNIPool() {
		return k.validationProblem(n)
	}
	return cmp.Or(k.blockProblem(n), k.validationProblem(n), k.emptyBlocks(n))
}

func (k *checker) blockProblem(n Network) string {
	who, limits := k.blockLimits(n)
	return maskProblem(n, who, limits)
}

// maskProblem returns how the pod range n and its block length break the limits.
func maskProblem(n Network, who string, limits component.BlockLimits) string {
	f, length := n.Range.Family(), prefixBits(n.Range)
	shortest, longest := f.BitLen()-cmp.Or(limits.MaxHostBits, f.BitLen()-1), f.BitLen()-limits.MinHostBits
	switch gap := limits.MaxGap.Of(f); {
	case n.Bits < shortest || n.Bits > longest:
		return fmt.Sprintf("cannot be cut into /%d blocks: %s takes /%d to /%d", n.Bits, who, shortest, longest)
	case !holdsBlock(n):
		return fmt.Sprintf("is a /%d, and holds no whole /%d block: %s refuses that, and no node gets one", length, n.Bits, who)
	case gap > 0 && n.Bits-length > gap:
		return fmt.Sprintf("is %d bits shorter than its /%d blocks: %s refuses more than %d", n.Bits-length, n.Bits, who, gap)
	}
	return ""
}

// validationProblem is like maskProblem, for the rules that an installer adds.
func (k *checker) validationProblem(n Network) string {
	f, rules := n.Range.Family(), n.row().Validates
	switch {
	case hostBits(n.Range) < rules.MinHostBits:
		return fmt.Sprintf("has only %d addresses: %s refuses less than a /%d", n.Range.Size(), rules.By, f.BitLen()-rules.MinHostBits)
	case rules.MaxMaskGap == 0, rules.MaskIfAllocating && k.Allocator != ControllerManager:
		return ""
	}
	return maskProblem(n, rules.By, component.BlockLimits{MaxGap: component.PerFamily[int]{IPv4: rules.MaxMaskGap, IPv6: rules.MaxMaskGap}})
}

// emptyBlocks reports blocks that a component accepts, but in which no pod fits.
func (k *checker) emptyBlocks(n Network) string {
	if k.sharesBlocks(n) || n.Range.Family().BitLen()-n.Bits >= minBlockHostBits {
		return ""
	}
	return fmt.Sprintf("is cut into /%d blocks, which leave no address for a pod", n.Bits)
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
		if n.Component != KubeAPIServer {
			apply(n, n.row().Validates)
		}
	}
	rules := component.Of(KubeAPIServer).Validates
	rules.By += " " + k.Version.String()
	if !component.LimitsServiceRange(k.Version, k.FeatureGates) {
		rules.By, rules.MaxServiceHostBits = string(KubeAPIServer), 0
	}
	for _, n := range k.flagServices() {
		apply(n, rules)
	}
}

// checkServicePlaces reports a service range outside the space that its installer takes.
func (k *checker) checkServicePlaces() {
	for _, n := range ofFamily(sorted(k.withRole(RoleService)), cidr.IPv4) {
		if allowed := serviceSpace(n); allowed != nil && !newAddressSet(allowed).covers(n.Range) {
			k.reportNetwork(CodeRefusedValue, n, fmt.Sprintf("is outside %s: %s refuses that", phrase.List(allowed, cidr.Range.String), n.row().Validates.By),
				k.moveFix(n, "use a range within one of those"))
		}
	}
}

// serviceSpace returns where n's installer takes an IPv4 service range, or nil for anywhere.
func serviceSpace(n Network) []cidr.Range {
	var allowed []cidr.Range
	for _, text := range n.row().Validates.ServicesWithin {
		allowed = append(allowed, cidr.MustParseRange(text))
	}
	return allowed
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
	if most := rules.MaxServiceHostBits; most > 0 && size > most {
		return fmt.Sprintf("is too large: %s refuses more than a /%d", rules.By, f.BitLen()-most),
			"narrow it to " + prefixAround(n.Range.From(), f.BitLen()-most).String()
	}
	return "", ""
}
