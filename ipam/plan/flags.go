package plan

import (
	"cmp"
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
)

// AllocatorFlags says which flags kube-controller-manager, or a cloud controller in its
// place, is given. It exits on some combinations. The masks' values are the Cluster's
// IPv4Bits and IPv6Bits, and a flag whose value is zero there counts as not given.
type AllocatorFlags struct {
	// Program has the flags. Empty means [KubeControllerManager].
	Program Component `json:"program,omitempty"`
	// Installer adds a mask flag for each family of the pod range, with its own default.
	Installer Component `json:"installer,omitempty"`
	// Allocate is --allocate-node-cidrs, if no pod range is given but those in Networks.
	Allocate bool `json:"allocate,omitempty"`
	Mask     bool `json:"mask,omitempty"`     // --node-cidr-mask-size
	MaskIPv4 bool `json:"maskIPv4,omitempty"` // --node-cidr-mask-size-ipv4
	MaskIPv6 bool `json:"maskIPv6,omitempty"` // --node-cidr-mask-size-ipv6
}

// hasMaskFlag reports whether the mask flag of family f is written.
func (c Cluster) hasMaskFlag(f cidr.Family) bool {
	return byFamily(f, c.AllocatorFlags.MaskIPv4 && c.IPv4Bits != 0, c.AllocatorFlags.MaskIPv6 && c.IPv6Bits != 0)
}

// hasGenericMask reports whether the mask flag with no family is written.
func (c Cluster) hasGenericMask() bool { return c.AllocatorFlags.Mask && c.IPv4Bits+c.IPv6Bits != 0 }

func (k *checker) checkAllocatorFlags() {
	flags := k.AllocatorFlags
	program := component.Of(cmp.Or(flags.Program, KubeControllerManager))
	if k.Allocator == CNI || k.ControllerManagerIPAM != nil && !*k.ControllerManagerIPAM || program.FamilyMasksOnly {
		return
	}
	conflict := func(flag, problem, fix string, sources ...Source) {
		k.report(Finding{
			Code: CodeFlagConflict, Severity: SeverityError, Fix: fix, Sources: sources,
			Message: fmt.Sprintf("%s refuses --%s %s, and exits", program.Title, flag, problem),
		})
	}
	if flags.Allocate && k.Allocator != Cloud && len(k.flagPods) == 0 {
		conflict("allocate-node-cidrs", "with no pod range to allocate from",
			"give it a pod range (--cluster-cidr, or kubeadm's podSubnet), or turn allocation off", k.source("allocatorFlags.allocate"))
	}
	generic, installer := k.source("allocatorFlags.mask"), k.source("allocatorFlags.installer")
	if k.hasGenericMask() && len(familiesOf(k.flagPods)) == 2 {
		conflict(component.GenericMaskFlag, "in a dual-stack cluster",
			fmt.Sprintf("use --%s and --%s instead", component.MaskFlag(cidr.IPv4), component.MaskFlag(cidr.IPv6)), generic, k.flagPods[0].Source)
		return
	}
	passesGeneric := component.Of(flags.Installer).GenericMaskIfSingleStack && len(familiesOf(k.flagPods)) == 1
	for _, f := range bothFamilies {
		flag, at := component.MaskFlag(f), k.source("allocatorFlags.mask"+f.String())
		switch isWritten := k.hasMaskFlag(f); {
		case isWritten && !k.mayHaveFamily(f):
			conflict(flag, "while the pod range has no "+f.String(), fmt.Sprintf("remove --%s, or add an %s pod range", flag, f), at, k.flagPods[0].Source)
		case isWritten && k.hasGenericMask():
			conflict(component.GenericMaskFlag, "together with --"+flag, "remove --"+component.GenericMaskFlag, generic, at)
		case isWritten && passesGeneric:
			conflict(flag, "together with --"+component.GenericMaskFlag+", which the installer passes", "use --"+component.GenericMaskFlag+" instead", at, installer)
		case k.hasGenericMask() && flags.Installer != "" && !passesGeneric && k.mayHaveFamily(f) && byFamily(f, k.IPv4Bits, k.IPv6Bits) != 0:
			conflict(component.GenericMaskFlag, "together with --"+flag+", which the installer passes", "use --"+flag+" instead", generic, installer)
		}
	}
}

// asValidated returns the pod range n with the mask against which its installer
// checks it. Some do not look at the flag that sets the real one.
func (r *resolved) asValidated(n Network) Network {
	f, rules, own := n.Range.Family(), n.row().Validates, n.Bits
	n = r.withBits([]Network{n})[0]
	switch {
	case rules.IgnoresMaskFlags && (r.hasMaskFlag(f) || r.hasGenericMask()):
		n.Bits = cmp.Or(own, defaultBits(f))
	case rules.IgnoresGenericMask && r.hasGenericMask() && !r.hasMaskFlag(f) && n.Bits-prefixBits(n.Range) > rules.MaxMaskGap:
		n.Bits = defaultBits(f)
	}
	return n
}
