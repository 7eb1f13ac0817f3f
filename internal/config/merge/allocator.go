package merge

import (
	"cmp"
	"maps"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// allocator states who assigns blocks from pods, and with which flags.
func (r merger) allocator(pods statement.Value) {
	allocate, cloud := r.Get(statement.ManagerFlag(statement.FlagAllocate)), r.Get(statement.CloudIPAM)
	allKnown := r.Get(statement.ManagerKnown).Exists() && !isUnknown(pods)
	off := allocate.At.IsFalse() || r.Get(statement.NodeIPAMRuns).At.IsFalse() || allKnown && !pods.Exists() && !allocate.Exists()
	r.controllerManagerIPAM(off)
	flags, flag := &r.Cluster.AllocatorFlags, statement.ManagerFlag
	// If an installer starts kube-controller-manager with node IPAM on, its rules hold too.
	if cloud.Exists() && (off || !slices.ContainsFunc(r.Lists, func(l statement.Ranges) bool {
		return l.Role == plan.RolePod && string(l.Component) != cloud.Text
	})) {
		flags.Program, flag, off = plan.Component(cloud.Text), statement.CloudFlag, false
	} else if flags.Allocate = allKnown && allocate.At.IsTrue(); flags.Allocate {
		r.Locate("allocatorFlags.allocate", allocate.At)
	}
	r.nodeMasks(flag, pods.Networks)

	allocator := plan.ControllerManager
	switch {
	case off:
		allocator = plan.CNI
	case r.Get(flag(statement.FlagAllocatorType)).Text == "CloudAllocator", component.Of(flags.Program).KeepsForeignNodes:
		allocator = plan.Cloud
	}
	r.Cluster.Allocator = cmp.Or(r.Cluster.Allocator, allocator)
}

// isUnknown reports whether a range is set, but could not be read.
func isUnknown(ranges statement.Value) bool { return ranges.Exists() && ranges.Text == "" }

// maskFlags returns the node mask flags of one program, by name. A command line or a kubeadm
// config that has any of them has all that count, whatever it was once generated from.
func (r merger) maskFlags(flag func(string) statement.Setting) (masks map[string]statement.Value, areAll bool) {
	masks, running := map[string]statement.Value{}, false
	for _, name := range []string{statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6} {
		masks[name] = r.Get(flag(name))
		running = running || masks[name].Rank == statement.Running
	}
	maps.DeleteFunc(masks, func(_ string, v statement.Value) bool { return v.Text == "" || running && v.Rank != statement.Running })
	return masks, running || len(masks) > 0 && r.Get(statement.ManagerKnown).Exists()
}

// nodeMasks states the masks that are written, as a flag or else in the installer's config.
func (r merger) nodeMasks(flag func(string) statement.Setting, pods []plan.Network) {
	c, flags := &r.Cluster, &r.Cluster.AllocatorFlags
	masks, areAll := r.maskFlags(flag)
	generic, installer := masks[statement.FlagMask], r.Get(statement.MaskInstaller)
	if flags.Mask = generic.Exists(); flags.Mask {
		r.Locate("allocatorFlags.mask", generic.At)
	}
	if installer.Exists() && !areAll && flags.Program == "" {
		flags.Installer = plan.Component(installer.Text)
		r.Locate("allocatorFlags.installer", installer.At)
	}
	for _, f := range field.Families {
		bits, isFlag, path := &c.IPv4Bits, &flags.MaskIPv4, "ipv4Bits"
		if f == cidr.IPv6 {
			bits, isFlag, path = &c.IPv6Bits, &flags.MaskIPv6, "ipv6Bits"
		}
		mask, own := masks[component.MaskFlag(f)].At, r.Get(statement.InstallerMask(f)).Known()
		switch *isFlag = mask.Exists(); {
		case *isFlag:
			r.Locate("allocatorFlags.mask"+f.String(), mask)
			r.keepOwnMask(own, f)
		case own.Exists() && (flags.Installer != "" || !field.HasFamily(pods, f)): // It applies once the family is added.
			mask = own
		case r.familyOfMask(generic.At, pods) == f:
			mask = generic.At
		}
		if *bits = r.PrefixLength(mask, f); *bits != 0 {
			r.Locate(path, mask)
		}
	}
}

// keepOwnMask gives an installer's ranges its own mask, if it validates that one whatever the flag says.
func (r merger) keepOwnMask(own tree.Node, f cidr.Family) {
	for i, n := range r.Cluster.Networks {
		if n.Role == plan.RolePod && n.Range.Family() == f && row(n).Validates.IgnoresMaskFlags {
			r.Cluster.Networks[i].Bits = r.PrefixLength(own, f)
		}
	}
}

// familyOfMask says which family the flag without one applies to: the pod range's
// if there is just one, and else the one that its value suits.
func (r merger) familyOfMask(mask tree.Node, pods []plan.Network) cidr.Family {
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
