package manifest

import (
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

const (
	flagAllocate    = "allocate-node-cidrs"
	flagClusterCIDR = "cluster-cidr"
	flagMask        = "node-cidr-mask-size"
	flagMaskIPv4    = flagMask + "-ipv4"
	flagMaskIPv6    = flagMask + "-ipv6"
)

// managerFlag is the setting that one of kube-controller-manager's flags is.
func managerFlag(name string) setting { return setting("kube-controller-manager's --" + name) }

// installerMask is a node mask that an installer has a field for. It passes on
// only those of the families in use, so they conflict with nothing.
func installerMask(f cidr.Family) setting { return setting("the " + f.String() + " node mask") }

func maskFlag(f cidr.Family) string {
	if f == cidr.IPv4 {
		return flagMaskIPv4
	}
	return flagMaskIPv6
}

func defaultMask(f cidr.Family) int {
	if f == cidr.IPv4 {
		return 24
	}
	return 64
}

func (r *reader) controllerManagerContainer(c container) {
	r.controllerManagerFlags(c.flags, running)
	if len(c.flags) == 0 || !c.Get("image").Exists() {
		return // a patch
	}
	r.seen.controllerManager = c.Node
	if !c.flags[flagAllocate].Exists() {
		off := c.Get("command").Or(c.Get("args")).WithText("false")
		r.claim(managerFlag(flagAllocate), off, byDefault)
	}
}

func (r *reader) controllerManagerFlags(f flags, rank rank) {
	// It takes a mapped range for IPv4, but with its IPv6 length, so no mask fits.
	pods := syntax{component: plan.KubeControllerManager, role: plan.RolePod, rules: commas | trimmed | onePerFamily | noMapped}
	services := syntax{component: plan.KubeControllerManager, role: plan.RoleService, rules: commas | trimmed | onePerFamily | unimpaired}
	if f[flagAllocate].IsFalse() || rank == running && !f[flagAllocate].Exists() {
		pods.rules, services.rules = unimpaired, unimpaired // Only the allocator parses them.
	}
	r.claimRanges(managerPods, f[flagClusterCIDR], rank, pods)
	r.claimRanges(managerServices, f[flagServiceRange], rank, services)
	r.claimBool(managerFlag(flagAllocate), f[flagAllocate], rank)
	for _, name := range []string{flagMask, flagMaskIPv4, flagMaskIPv6} {
		if f[name].Text() != "0" { // It stands for the default.
			r.claim(managerFlag(name), f[name], rank)
		}
	}
	r.claim(managerFlag("cidr-allocator-type"), f["cidr-allocator-type"], rank)
}

// finishControllerManager works out who assigns blocks from pods, and of what size.
func (r *reader) finishControllerManager(pods claim) {
	allocate := r.settle(managerFlag(flagAllocate), plan.SeverityError)
	noRange := !pods.made() && (r.seen.kubeadm.Exists() || r.seen.controllerManager.Exists())
	byCloud := r.settle(managerFlag("cidr-allocator-type"), plan.SeverityError).text == "CloudAllocator"
	if allocate.at.IsTrue() && noRange && !byCloud {
		r.report(plan.SeverityError, codeFlagConflict,
			describe(allocate.at)+": kube-controller-manager has no pod range to allocate from, and exits",
			"give it a pod range (--cluster-cidr, or kubeadm's podSubnet), or turn allocation off", source(allocate.at))
	}
	masks := r.settleMasks()
	r.nodeMasks(masks, pods.networks)
	switch {
	case !allocate.at.IsFalse() && (allocate.made() || !noRange):
		r.checkMaskFlags(masks, pods.networks)
	case r.cluster.Allocator == plan.ControllerManager && !r.cloudAssignsBlocks():
		r.cluster.Allocator = plan.CNI
	}
}

func (r *reader) cloudAssignsBlocks() bool {
	for _, w := range r.cluster.Bootstrap {
		if w.AssignsPodCIDRs {
			return true
		}
	}
	return false
}

// settleMasks returns the three mask flags. A command line that has any of them
// has all that count, whatever it was once generated from.
func (r *reader) settleMasks() flags {
	claims, top := map[string]claim{}, byDefault
	for _, name := range []string{flagMask, flagMaskIPv4, flagMaskIPv6} {
		claims[name] = r.settle(managerFlag(name), plan.SeverityError)
		top = max(top, claims[name].rank)
	}
	masks := flags{}
	for name, c := range claims {
		if top != running || c.rank == running {
			masks[name] = c.value()
		}
	}
	return masks
}

func (r *reader) nodeMasks(masks flags, pods []plan.Network) {
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		at := masks[maskFlag(f)]
		if !at.Exists() && r.familyOfMask(masks[flagMask], pods) == f {
			at = masks[flagMask]
		}
		at = at.Or(r.settle(installerMask(f), plan.SeverityError).value())
		switch bits := r.prefixLength(at, f); {
		case bits == 0:
		case f == cidr.IPv4:
			r.cluster.IPv4Bits = bits
			r.locate("ipv4Bits", at)
		default:
			r.cluster.IPv6Bits = bits
			r.locate("ipv6Bits", at)
		}
	}
}

// familyOfMask says which family the flag without one is about: the pod range's
// if there is just one, and else the one that its value suits.
func (r *reader) familyOfMask(mask tree.Node, pods []plan.Network) cidr.Family {
	bits, ok := r.number(mask)
	switch {
	case !ok:
		return 0
	case len(pods) == 1:
		return pods[0].Range.Family()
	case bits <= cidr.IPv4.BitLen():
		return cidr.IPv4
	}
	return cidr.IPv6
}

// checkMaskFlags reports the combinations at which kube-controller-manager exits.
func (r *reader) checkMaskFlags(masks flags, pods []plan.Network) {
	generic := masks[flagMask]
	if generic.Exists() && isDualStack(pods) {
		r.conflict(generic, pods[0].Source, "kube-controller-manager refuses this flag in a dual-stack cluster, and exits",
			fmt.Sprintf("use --%s and --%s instead", flagMaskIPv4, flagMaskIPv6))
		return
	}
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		switch own := masks[maskFlag(f)]; {
		case !own.Exists():
		case len(pods) > 0 && !hasFamily(pods, f):
			r.conflict(own, pods[0].Source, fmt.Sprintf("the pod range has no %s, so kube-controller-manager refuses this flag, and exits", f),
				fmt.Sprintf("remove --%s, or add an %s pod range", maskFlag(f), f))
		case generic.Exists():
			r.conflict(generic, source(own), fmt.Sprintf("kube-controller-manager refuses this flag together with --%s, and exits", maskFlag(f)),
				"remove --"+flagMask)
		}
	}
}
