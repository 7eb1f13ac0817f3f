package resolve

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// allocator works out who assigns blocks from pods, and of what size.
func (r resolver) allocator(pods statement.Value) {
	allocate := r.Get(statement.ManagerFlag(statement.FlagAllocate))
	noRange := !pods.Exists() && r.Get(statement.ManagerKnown).Exists()
	byCloud := r.Get(statement.ManagerFlag(statement.FlagAllocatorType)).Text == "CloudAllocator"
	if allocate.At.IsTrue() && noRange && !byCloud {
		r.Report(plan.SeverityError, field.CodeFlagConflict,
			field.Describe(allocate.At)+": kube-controller-manager has no pod range to allocate from, and exits",
			"give it a pod range (--cluster-cidr, or kubeadm's podSubnet), or turn allocation off", field.Source(allocate.At))
	}
	masks := r.maskFlags()
	r.nodeMasks(masks, pods.Networks)
	switch {
	case !allocate.At.IsFalse() && (allocate.Exists() || !noRange):
		r.checkMaskFlags(masks, pods.Networks)
	case r.Cluster.Allocator == plan.ControllerManager && !slices.ContainsFunc(r.Cluster.Bootstrap, func(w plan.Workload) bool { return w.AssignsPodCIDRs }):
		r.Cluster.Allocator = plan.CNI
	}
}

// maskFlags returns the three mask flags. A command line that has any of them
// has all that count, whatever it was once generated from.
func (r resolver) maskFlags() field.Flags {
	values, top := map[string]statement.Value{}, statement.Default
	for _, name := range []string{statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6} {
		values[name] = r.Get(statement.ManagerFlag(name))
		top = max(top, values[name].Rank)
	}
	masks := field.Flags{}
	for name, v := range values {
		if top != statement.Running || v.Rank == statement.Running {
			masks[name] = v.Known()
		}
	}
	return masks
}

func (r resolver) nodeMasks(masks field.Flags, pods []plan.Network) {
	for _, f := range field.Families {
		at := masks[statement.MaskFlag(f)]
		if !at.Exists() && r.familyOfMask(masks[statement.FlagMask], pods) == f {
			at = masks[statement.FlagMask]
			r.passGenericMask(f, r.PrefixLength(at, f))
		}
		at = at.Or(r.Get(statement.InstallerMask(f)).Known())
		switch bits := r.PrefixLength(at, f); {
		case bits == 0:
		case f == cidr.IPv4:
			r.Cluster.IPv4Bits = bits
			r.Locate("ipv4Bits", at)
		default:
			r.Cluster.IPv6Bits = bits
			r.Locate("ipv6Bits", at)
		}
	}
}

// familyOfMask says which family the flag without one is about: the pod range's
// if there is just one, and else the one that its value suits.
func (r resolver) familyOfMask(mask tree.Node, pods []plan.Network) cidr.Family {
	bits, ok := r.Number(mask)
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
func (r resolver) checkMaskFlags(masks field.Flags, pods []plan.Network) {
	generic := masks[statement.FlagMask]
	if generic.Exists() && field.IsDualStack(pods) {
		r.Conflict(generic, pods[0].Source, "kube-controller-manager refuses this flag in a dual-stack cluster, and exits",
			fmt.Sprintf("use --%s and --%s instead", statement.FlagMaskIPv4, statement.FlagMaskIPv6))
		return
	}
	for _, f := range field.Families {
		switch own := masks[statement.MaskFlag(f)]; {
		case !own.Exists():
		case len(pods) > 0 && !field.HasFamily(pods, f):
			r.Conflict(own, pods[0].Source, fmt.Sprintf("the pod range has no %s, so kube-controller-manager refuses this flag, and exits", f),
				fmt.Sprintf("remove --%s, or add an %s pod range", statement.MaskFlag(f), f))
		case generic.Exists():
			r.Conflict(generic, field.Source(own), fmt.Sprintf("kube-controller-manager refuses this flag together with --%s, and exits", statement.MaskFlag(f)),
				"remove --"+statement.FlagMask)
		}
	}
}

// passGenericMask handles an installer that validates its range against the
// default mask while --node-cidr-mask-size sets a longer one. If only the default
// is within its limit, each of the two programs gets the range with its own mask.
func (r resolver) passGenericMask(f cidr.Family, bits int) {
	for i, n := range r.Cluster.Networks {
		prefix, _ := n.Range.Prefix()
		rules := row(n).Validates
		if n.Role == plan.RolePod && n.Range.Family() == f && rules.IgnoresGenericMask && bits-prefix.Bits() > rules.MaxMaskGap {
			r.Cluster.Networks[i].Bits = component.NodeMask.Of(f)
			n.Component = plan.KubeControllerManager
			r.Add(n)
		}
	}
}
