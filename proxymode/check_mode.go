package proxymode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// allModes has the modes in the order in which they are recommended.
var allModes = []Mode{IPTables, NFTables, KernelSpace, IPVS, Userspace}

func (k *checker) checkMode() {
	if k.cfg.Mode == "" {
		k.checkUnsetMode()
		return
	}
	m, ok := matchWord(k.cfg.Mode, allModes...)
	if !ok {
		k.fatal(CodeModeUnknown, "mode", describe("mode", k.cfg.Mode)+" is not a proxy mode"+willNotStart, k.otherModes())
		return
	}
	if m != k.cfg.Mode {
		k.fatal(CodeModeUnknown, "mode",
			fmt.Sprintf("%s is not spelled exactly %q", describe("mode", k.cfg.Mode), m)+willNotStart, fmt.Sprintf("set mode: %s", m))
		k.fixed.Mode = m
	}
	k.checkSupport(m)
}

func (k *checker) checkUnsetMode() {
	if k.os == "" {
		return
	}
	v := k.env.Version
	m := Default(k.os, v)
	if m == "" {
		_, first, _ := nextChange(v, defaultOn(k.os))
		k.fatal(CodeModeUnavailable, "mode",
			fmt.Sprintf("there is no kube-proxy %s for %s, so the node will serve no Service", v, k.os.title()),
			fmt.Sprintf("upgrade to %s or later", first))
		return
	}
	k.checkSupport(m)
	if k.os != Linux || !v.has(warnsOfUnsetMode) {
		return
	}
	next, row, ok := nextChange(v, defaultOn(Linux))
	message := fmt.Sprintf("mode is unset, so kube-proxy runs as %s now but will switch to %s in %s", m, next, row)
	if !ok {
		_, row = valueAt(v, defaultOn(Linux))
		message = fmt.Sprintf("mode is unset, so kube-proxy runs as %s, the new default from %s", m, row)
	}
	k.warn(CodeModeUnset, "mode", message, fmt.Sprintf("set mode: %s", m))
	k.fixed.Mode = m
}

// checkSupport checks that this OS and release have m, and sets k.mode.
func (k *checker) checkSupport(m Mode) {
	os, v := cmp.Or(k.os, Linux), k.env.Version
	if _, _, ever := nextChange(Version{}, supportOf(m, os)); !ever {
		k.fatal(CodeModeUnavailable, "mode", fmt.Sprintf("mode %q does not exist on %s", m, os.title())+willNotStart, k.otherModes())
		return
	}
	if v.IsZero() {
		k.mode = m
		return
	}
	switch s := Lookup(m, os, v); s.Stage {
	case Unavailable:
		_, first, _ := nextChange(v, supportOf(m, os))
		k.fatal(CodeModeUnavailable, "mode",
			fmt.Sprintf("mode %q was added in %s and this is %s", m, first, v)+willNotStart, k.otherModes()+"; or upgrade kube-proxy")
	case Removed:
		k.fatal(CodeModeUnavailable, "mode",
			fmt.Sprintf("mode %q is removed from %s on and this is %s", m, removal(m, os), v)+willNotStart, k.otherModes())
		if m == Userspace {
			k.mode = successorOfUserspace(k.os)
			k.fixed.Mode = k.mode
		}
	default:
		k.mode = m
		k.checkUsableMode(os, s)
	}
}

// checkUsableMode checks the gate and the deprecation of k.mode.
func (k *checker) checkUsableMode(os OS, s Support) {
	switch {
	case s.Gate != "" && !k.enabled(s.Gate):
		// Whether to keep a deprecated mode is for its user to decide.
		k.reportGateOff(s.Gate, fmt.Sprintf("mode %q", k.mode), s.Stage != Deprecated)
	case s.Stage == Deprecated:
		subject := fmt.Sprintf("mode %q", k.mode)
		if k.cfg.Mode == "" {
			subject = fmt.Sprintf("mode is unset, and its default %q", k.mode)
		}
		k.warn(CodeModeDeprecated, "mode",
			fmt.Sprintf("%s is deprecated in %s, and stops working in %s", subject, k.env.Version, removal(k.mode, os)),
			k.otherModes())
	}
}

// successorOfUserspace returns the mode that replaced userspace, which needs
// nothing new of the kernel. On an unknown OS only the default is safe.
func successorOfUserspace(os OS) Mode {
	if os == "" {
		return ""
	}
	return Default(os, removal(Userspace, os).version())
}

// removal returns the release that removes m. Each deprecated mode has one.
func removal(m Mode, os OS) release {
	_, row, _ := nextChange(Version{}, func(r release) (Support, bool) {
		s, _ := supportOf(m, os)(r)
		return s, s.Stage == Removed
	})
	return row
}

// otherModes suggests the modes that work here by default and are not deprecated.
func (k *checker) otherModes() string {
	var names []string
	for _, m := range allModes {
		s := Lookup(m, k.os, k.env.Version)
		_, tooOld := k.kernelFloor(m)
		// In ipvs mode, these two bring checks that no other mode has.
		needsCare := m == IPVS && len(k.env.VirtualServers)+len(k.cfg.IPVS.ExcludeCIDRs) > 0
		gated := s.NeedsGate || s.Gate != "" && !k.enabled(s.Gate)
		if slices.Contains([]Stage{Alpha, Beta, Stable}, s.Stage) && !gated && !tooOld && !needsCare && m != Userspace {
			names = append(names, string(m))
		}
	}
	if len(names) == 0 {
		return "leave mode unset"
	}
	advice := "set mode to " + strings.Join(names, " or ")
	if k.os == Windows && k.cfg.Winkernel.NetworkName == "" {
		advice += ", and winkernel.networkName to the name of the CNI's network"
	}
	return advice
}

// kernelFloor returns the oldest kernel for m, and whether the node's is known
// to be older, with no word that it has the features all the same.
func (k *checker) kernelFloor(m Mode) (floor Version, tooOld bool) {
	floor, _ = valueAt(orLatest(k.env.Version), kernelFor(m))
	major, minor, _, ok := cutMajorMinor(strings.TrimSpace(k.env.Kernel))
	isSkipped := k.env.SkipKernelCheck && !k.env.Version.lacks(kernelCheckOverride)
	return floor, ok && !isSkipped && Version{major, minor}.Compare(floor) < 0
}

func (k *checker) checkKernel() {
	floor, tooOld := k.kernelFloor(k.mode)
	if !tooOld {
		return
	}
	fix := fmt.Sprintf("upgrade the kernel to %s or later, or %s", floor, k.otherModes())
	if !k.env.Version.lacks(kernelCheckOverride) {
		fix += "; if the kernel has the features backported, set KUBE_PROXY_NFTABLES_SKIP_KERNEL_VERSION_CHECK=1"
	} else if k.env.SkipKernelCheck {
		fix += "; KUBE_PROXY_NFTABLES_SKIP_KERNEL_VERSION_CHECK does not skip the check before 1.33"
	}
	k.fatal(CodeKernelTooOld, "mode",
		fmt.Sprintf("mode %q needs Linux %s or later and %s, so kube-proxy will serve no Service", k.mode, floor, describe("the kernel is", k.env.Kernel)), fix)
}

func (os OS) title() string {
	if os == Windows {
		return "Windows"
	}
	return "Linux"
}
