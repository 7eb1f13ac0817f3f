package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// allocator works out who assigns blocks from pods, and of what size.
func (r resolver) allocator(pods statement.Value) {
	allocate, cloud := r.Get(statement.ManagerFlag(statement.FlagAllocate)), r.Get(statement.CloudIPAM)
	noRange := !pods.Exists() && r.Get(statement.ManagerKnown).Exists()
	off := allocate.At.IsFalse() || r.Get(statement.NodeIPAMRuns).At.IsFalse() || noRange && !allocate.Exists()
	r.controllerManagerIPAM(off)
	flag, program := statement.ManagerFlag, component.Of(plan.KubeControllerManager)
	// If an installer starts kube-controller-manager with node IPAM on, its rules hold too.
	byCloud := cloud.Exists() && (off || !slices.ContainsFunc(r.Lists, func(l statement.Ranges) bool {
		return l.Role == plan.RolePod && string(l.Component) != cloud.Text
	}))
	if byCloud {
		flag, program, off = statement.CloudFlag, component.Of(cloud.Text), false
	}
	masks := r.maskFlags(flag, pods.Networks, !byCloud)
	r.nodeMasks(masks, pods.Networks, program.NodeMask)

	allocator := plan.ControllerManager
	switch {
	case off:
		allocator = plan.CNI
	case r.Get(flag(statement.FlagAllocatorType)).Text == "CloudAllocator", program.KeepsForeignNodes:
		allocator = plan.Cloud
	case noRange && !byCloud && allocate.At.IsTrue():
		r.Report(plan.SeverityError, plan.CodeFlagConflict,
			field.Describe(allocate.At)+": kube-controller-manager has no pod range to allocate from, and exits",
			"give it a pod range (--cluster-cidr, or kubeadm's podSubnet), or turn allocation off", field.Source(allocate.At))
	}
	r.Cluster.Allocator = cmp.Or(r.Cluster.Allocator, allocator)
	if !off && !program.FamilyMasksOnly {
		r.checkMaskFlags(masks, pods.Networks, program.Title)
	}
}

// maskFlags holds the three node mask flags of one program, by name.
type maskFlags map[string]statement.Value

// maskFlags returns those of a program, which an installer may add to. A command
// line that has any of them has all that count, whatever it was once generated from.
func (r resolver) maskFlags(flag func(string) statement.Setting, pods []plan.Network, installed bool) maskFlags {
	masks, running := maskFlags{}, false
	for _, name := range []string{statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6} {
		masks[name] = r.Get(flag(name))
		running = running || masks[name].Rank == statement.Running
	}
	for _, f := range field.Families {
		if name := component.MaskFlag(f); installed && !masks[name].Exists() && (len(pods) == 0 || field.HasFamily(pods, f)) {
			masks[name] = r.Get(statement.InstallerMask(f))
		}
	}
	maps.DeleteFunc(masks, func(_ string, v statement.Value) bool { return v.Text == "" || running && v.Rank != statement.Running })
	return masks
}

func (r resolver) nodeMasks(masks maskFlags, pods []plan.Network, defaults component.PerFamily[int]) {
	for _, f := range field.Families {
		mask, generic := masks[component.MaskFlag(f)], masks[statement.FlagMask]
		if own := r.Get(statement.InstallerMask(f)); !mask.Exists() && own.Rank != statement.Default && !field.HasFamily(pods, f) {
			mask = own // It applies once the family is added.
		}
		isGeneric := mask.Rank == statement.Default && r.familyOfMask(generic.At, pods) == f
		if isGeneric {
			mask = generic
		}
		bits := cmp.Or(r.PrefixLength(mask.At, f), defaults.Of(f))
		r.splitMask(pods, f, bits, isGeneric)
		if bits == 0 || mask.Rank == statement.Default && bits == component.NodeMask.Of(f) {
			continue
		}
		target, path := &r.Cluster.IPv4Bits, "ipv4Bits"
		if f == cidr.IPv6 {
			target, path = &r.Cluster.IPv6Bits, "ipv6Bits"
		}
		*target = bits
		r.Locate(path, mask.At.Or(r.Get(statement.CloudIPAM).At))
	}
}

// familyOfMask says which family the flag without one applies to: the pod range's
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

// checkMaskFlags reports the combinations at which the program's node IPAM exits.
func (r resolver) checkMaskFlags(masks maskFlags, pods []plan.Network, program string) {
	generic := masks[statement.FlagMask]
	if generic.Exists() && field.IsDualStack(pods) {
		r.Conflict(generic.At, pods[0].Source, program+" refuses this flag in a dual-stack cluster, and exits",
			fmt.Sprintf("use --%s and --%s instead", statement.FlagMaskIPv4, statement.FlagMaskIPv6))
		return
	}
	// refuse blames the first flag for standing beside the second.
	refuse := func(flag, other string) {
		why, fix := fmt.Sprintf("%s refuses this flag together with --%s, and exits", program, other), "remove --"+flag
		if masks[other].Rank == statement.Default {
			why, fix = why+"; the installer passes that by itself", "use --"+other+" instead"
		}
		r.Conflict(masks[flag].At, field.Source(masks[other].At), why, fix)
	}
	for _, f := range field.Families {
		switch name := component.MaskFlag(f); {
		case !masks[name].Exists():
		case len(pods) > 0 && !field.HasFamily(pods, f):
			r.Conflict(masks[name].At, pods[0].Source, fmt.Sprintf("the pod range has no %s, so %s refuses this flag, and exits", f, program),
				fmt.Sprintf("remove --%s, or add an %s pod range", name, f))
		case generic.Exists() && generic.Rank == statement.Default:
			refuse(name, statement.FlagMask)
		case r.familyOfMask(generic.At, pods) == f, generic.Exists() && masks[name].Rank != statement.Default:
			refuse(statement.FlagMask, name)
		}
	}
}

// splitMask handles an installer that validates its range against one mask while a
// flag gives the allocator another, bits. If that changes the result, each of the
// two programs gets the range with its own mask.
func (r resolver) splitMask(pods []plan.Network, f cidr.Family, bits int, isGeneric bool) {
	own := cmp.Or(r.PrefixLength(r.Get(statement.InstallerMask(f)).Known(), f), component.NodeMask.Of(f))
	for i, n := range r.Cluster.Networks {
		rules := row(n).Validates
		prefix, _ := n.Range.Prefix()
		fits := func(mask int) bool { return mask >= prefix.Bits() && mask-prefix.Bits() <= rules.MaxMaskGap }
		split := rules.IgnoresMaskFlags && fits(own) != fits(bits) || rules.IgnoresGenericMask && isGeneric && bits-prefix.Bits() > rules.MaxMaskGap
		if bits == 0 || n.Role != plan.RolePod || n.Range.Family() != f || !split {
			continue
		}
		r.Cluster.Networks[i].Bits = own
		if len(pods) > 0 && row(pods[0]).Pods != component.Flag { // Otherwise the flag's range is there already.
			for _, pod := range pods {
				pod.Component = plan.KubeControllerManager
				r.Add(pod)
			}
		}
	}
}
