package plan

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/proxymode"
)

const (
	// maxMaskGap is how much longer than its range a node mask may be, where a
	// component limits that.
	maxMaskGap = 16
	// maxServiceHostBits limits a service range, where a component does.
	maxServiceHostBits = 20
	// minInstallerHostBits is the least that installers accept for either range.
	minInstallerHostBits = 4
	// minServiceHostBits is the least that kube-apiserver accepts.
	minServiceHostBits = 3
	// minBlockHostBits leaves one address for a pod, beside those that a CNI keeps.
	minBlockHostBits = 2
)

// anyServiceSizeSince is the first kube-apiserver without maxServiceHostBits.
var anyServiceSizeSince = proxymode.Version{Major: 1, Minor: 34}

// A maskRule is what one component accepts of a pod range and its block length.
type maskRule struct {
	who               Component // refuses the rest
	shortest, longest int       // block lengths
	limitsGap         bool
}

// allocatorRule returns the rule of whatever cuts n into blocks.
func (k *checker) allocatorRule(n Network) maskRule {
	f := n.Range.Family()
	width := addressBits(f)
	switch {
	case n.Component == Calico:
		return maskRule{who: Calico, shortest: width - 12, longest: width}
	case n.Component == Cilium:
		return maskRule{who: Cilium, shortest: 1, longest: width, limitsGap: f == cidr.IPv6}
	case n.Component == ClusterCIDR:
		return maskRule{who: ClusterCIDR, shortest: 1, longest: width - minInstallerHostBits}
	case k.Allocator == ControllerManager:
		return maskRule{who: KubeControllerManager, shortest: 1, longest: width, limitsGap: f == cidr.IPv6}
	}
	return maskRule{who: "the allocator", shortest: 1, longest: width}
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
			k.reportNetwork(CodeNodeMask, n, problem, fix, pick(n.isCNIPool(), Source{}, k.maskSource(n.Range.Family())))
		}
	}
	for _, n := range sorted(slices.Concat(k.pods, filter(k.cniPools, Network.isCNIPool))) {
		apply(n, func(n Network) (string, string) { return k.breach(n, k.allocatorRule(n)) })
	}
	for _, n := range k.withBits(sorted(k.withRole(RolePod))) {
		apply(n, k.installerBreach)
	}
	for _, n := range sorted(k.livePods()) {
		if !k.sharesBlocks(n) {
			apply(n, emptyBlocks)
		}
	}
}

// breach returns how the pod range n and its block length break rule r, and the remedy.
func (k *checker) breach(n Network, r maskRule) (problem, fix string) {
	f, length := n.Range.Family(), prefixBits(n.Range)
	switch {
	case n.Bits < r.shortest || n.Bits > r.longest:
		return fmt.Sprintf("cannot be cut into /%d blocks: %s takes /%d to /%d", n.Bits, r.who, r.shortest, r.longest),
			fmt.Sprintf("use a node mask within those limits, such as /%d", min(max(defaultBits(f), r.shortest, length), r.longest))
	case !holdsBlock(n):
		wider := max(n.Bits-8, byFamily(f, 12, 32))
		return fmt.Sprintf("is a /%d, and holds no whole /%d block: %s refuses that, and no node gets one", length, n.Bits, r.who),
			fmt.Sprintf("use a node mask of /%d or longer, or a wider range%s", length, k.space.suchAsSized(RolePod, f, min(wider, n.Bits)))
	case r.limitsGap && n.Bits-length > maxMaskGap:
		narrower, _ := cidr.Supernet(n.Range)
		narrower, _ = cidr.Subnet(narrower, n.Bits-maxMaskGap, 0)
		return fmt.Sprintf("is %d bits shorter than its /%d blocks: %s refuses more than %d", n.Bits-length, n.Bits, r.who, maxMaskGap),
			fmt.Sprintf("narrow the range to %s, or use a node mask of /%d or shorter", narrower, length+maxMaskGap)
	}
	return "", ""
}

// installerBreach is like breach, for the rules that an installer adds.
func (k *checker) installerBreach(n Network) (problem, fix string) {
	f := n.Range.Family()
	switch {
	case !n.Component.usesKubeadm() && n.Component != TalosNetwork:
		return "", ""
	case hostBits(n.Range) < minInstallerHostBits:
		return fmt.Sprintf("has only %d addresses: %s refuses less than a /%d", n.Range.Size(), validator(n), addressBits(f)-minInstallerHostBits),
			"use a wider range" + k.space.suchAsSized(RolePod, f, usualBits(RolePod, f))
	case n.Component == TalosNetwork:
	case k.Allocator != ControllerManager:
		return "", "" // kubeadm looks at the mask only if kube-controller-manager will
	case strings.HasSuffix(k.maskSource(f).Field, "node-cidr-mask-size"):
		return "", "" // and then not at this flag
	}
	return k.breach(n, maskRule{who: validator(n), shortest: 1, longest: addressBits(f), limitsGap: true})
}

// validator returns the installer that validates n.
func validator(n Network) Component {
	switch {
	case n.Component.usesKubeadm():
		return Kubeadm
	case n.Component == TalosNetwork:
		return Talos
	}
	return n.Component
}

// emptyBlocks reports blocks that a component accepts, but in which no pod fits.
func emptyBlocks(n Network) (problem, fix string) {
	f := n.Range.Family()
	if addressBits(f)-n.Bits >= minBlockHostBits {
		return "", ""
	}
	return fmt.Sprintf("is cut into /%d blocks, which leave no address for a pod", n.Bits),
		fmt.Sprintf("use a shorter node mask, such as /%d", max(defaultBits(f), prefixBits(n.Range)))
}

// A serviceRule is the size that one component accepts of a service range, in host bits.
type serviceRule struct {
	who         string
	least, most int
}

// serviceRules returns the rules that apply to the service range n.
func (k *checker) serviceRules(n Network) []serviceRule {
	var rules []serviceRule
	unlimited := addressBits(n.Range.Family())
	switch {
	case n.Component.usesKubeadm(), n.Component == TalosNetwork:
		rules = append(rules, serviceRule{string(validator(n)), minInstallerHostBits, maxServiceHostBits})
	case (n.Component.isK3s() || n.Component == Talos) && len(k.DNS) == 0:
		rules = append(rules, serviceRule{string(n.Component) + ", which puts DNS at the tenth address,", minInstallerHostBits, unlimited})
	}
	if len(k.services) > 0 && n.Component == k.services[0].Component && n.Component != ServiceCIDR {
		rules = append(rules, serviceRule{string(KubeAPIServer), minServiceHostBits, unlimited})
		if !k.Version.IsZero() && k.Version.Compare(anyServiceSizeSince) < 0 {
			rules = append(rules, serviceRule{fmt.Sprint(KubeAPIServer, " ", k.Version), 0, maxServiceHostBits})
		}
	}
	return rules
}

func (k *checker) checkServiceSizes() {
	reported := make(map[cidr.Range]bool)
	for _, n := range sorted(k.withRole(RoleService)) {
		f, size := n.Range.Family(), hostBits(n.Range)
		for _, r := range k.serviceRules(n) {
			if reported[n.Range] || size >= r.least && size <= r.most {
				continue
			}
			reported[n.Range] = true
			if size < r.least {
				k.reportNetwork(CodeServiceSize, n,
					fmt.Sprintf("is too small: %s refuses less than a /%d", r.who, addressBits(f)-r.least),
					"use a wider range"+k.space.suchAsSized(RoleService, f, usualBits(RoleService, f)))
				continue
			}
			narrower, _ := cidr.Supernet(n.Range)
			narrower, _ = cidr.Subnet(narrower, addressBits(f)-r.most, 0)
			k.reportNetwork(CodeServiceSize, n,
				fmt.Sprintf("is too large: %s refuses more than a /%d", r.who, narrower.Bits()),
				"narrow it to "+narrower.String())
		}
	}
}
