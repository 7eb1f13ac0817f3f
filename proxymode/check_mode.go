package proxymode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// allModes has the modes in the order in which they are recommended.
var allModes = []Mode{IPTables, NFTables, KernelSpace, IPVS, Userspace}

func (e *exam) checkMode() {
	if e.cfg.Mode == "" {
		e.checkUnsetMode()
		return
	}
	m, ok := spelling(e.cfg.Mode, allModes...)
	if !ok {
		e.fatal(CodeModeUnknown, "mode", fmt.Sprintf("mode %q is not a proxy mode", e.cfg.Mode)+willNotStart, e.otherModes())
		return
	}
	if m != e.cfg.Mode {
		e.fatal(CodeModeUnknown, "mode",
			fmt.Sprintf("mode %q is not spelt exactly %q", e.cfg.Mode, m)+willNotStart, fmt.Sprintf("set mode: %s", m))
		e.mended.Mode = m
	}
	e.checkSupport(m)
}

func (e *exam) checkUnsetMode() {
	if e.os == "" {
		return
	}
	v := e.env.Version
	m := Default(e.os, v)
	if m == "" {
		_, first, _ := nextChange(v, defaultOn(e.os))
		e.fatal(CodeModeUnavailable, "mode",
			fmt.Sprintf("there is no kube-proxy %s for %s, so the node will serve no Service", v, e.os.title()),
			fmt.Sprintf("upgrade to %s or later", first))
		return
	}
	e.checkSupport(m)
	if e.os != Linux || !v.has(warnsOfUnsetMode) {
		return
	}
	next, row, ok := nextChange(v, defaultOn(Linux))
	message := fmt.Sprintf("mode is unset, so kube-proxy runs as %s now but will switch to %s in %s", m, next, row)
	if !ok {
		_, row = inForce(v, defaultOn(Linux))
		message = fmt.Sprintf("mode is unset, so kube-proxy runs as %s, the new default from %s", m, row)
	}
	e.warn(CodeModeUnset, "mode", message, fmt.Sprintf("set mode: %s", m))
	e.mended.Mode = m
}

// checkSupport judges a mode that exists somewhere, and sets e.run.
func (e *exam) checkSupport(m Mode) {
	os, v := cmp.Or(e.os, Linux), e.env.Version
	if _, _, ever := nextChange(Version{}, supportOf(m, os)); !ever {
		e.fatal(CodeModeUnavailable, "mode", fmt.Sprintf("mode %q does not exist on %s", m, os.title())+willNotStart, e.otherModes())
		return
	}
	if v.IsZero() {
		e.run = m
		return
	}
	switch s := Lookup(m, os, v); s.Stage {
	case Unavailable:
		_, first, _ := nextChange(v, supportOf(m, os))
		e.fatal(CodeModeUnavailable, "mode",
			fmt.Sprintf("mode %q came in %s and this is %s", m, first, v)+willNotStart, e.otherModes()+"; or upgrade kube-proxy")
	case Removed:
		e.fatal(CodeModeUnavailable, "mode",
			fmt.Sprintf("mode %q is removed from %s on and this is %s", m, removal(m, os), v)+willNotStart, e.otherModes())
		if m == Userspace {
			e.run = successorOfUserspace(e.os)
			e.mended.Mode = e.run
		}
	default:
		e.run = m
		e.checkUsableMode(os, s)
	}
}

// checkUsableMode judges e.run, which this release has.
func (e *exam) checkUsableMode(os OS, s Support) {
	switch {
	case s.Gate != "" && !e.enabled(s.Gate):
		// Whether to cling to a deprecated mode is for its user to decide.
		e.reportGateOff(s.Gate, fmt.Sprintf("mode %q", e.run), s.Stage != Deprecated)
	case s.Stage == Deprecated:
		subject := fmt.Sprintf("mode %q", e.run)
		if e.cfg.Mode == "" {
			subject = fmt.Sprintf("mode is unset, and its default %q", e.run)
		}
		e.warn(CodeModeDeprecated, "mode",
			fmt.Sprintf("%s is deprecated in %s, and stops working in %s", subject, e.env.Version, removal(e.run, os)),
			e.otherModes())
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

// otherModes advises the modes that work here as they are and have a future.
func (e *exam) otherModes() string {
	var names []string
	for _, m := range allModes {
		s := Lookup(m, e.os, e.env.Version)
		_, tooOld := e.kernelFloor(m)
		if slices.Contains([]Stage{Alpha, Beta, Stable}, s.Stage) && !s.NeedsGate && !tooOld && m != Userspace {
			names = append(names, string(m))
		}
	}
	if len(names) == 0 {
		return "leave mode unset"
	}
	return "set mode to " + strings.Join(names, " or ")
}

// kernelFloor returns the oldest kernel for m, and whether the node's is known
// to be older.
func (e *exam) kernelFloor(m Mode) (floor Version, tooOld bool) {
	floor, _ = inForce(orNewest(e.env.Version), kernelFor(m))
	major, minor, _, ok := cutMajorMinor(strings.TrimSpace(e.env.Kernel))
	return floor, ok && Version{major, minor}.Compare(floor) < 0
}

func (e *exam) checkKernel() {
	floor, tooOld := e.kernelFloor(e.run)
	if !tooOld {
		return
	}
	fix := fmt.Sprintf("upgrade the kernel to %s or later, or %s", floor, e.otherModes())
	if !e.env.Version.lacks(kernelCheckOverride) {
		fix += "; if the kernel has the features backported, set KUBE_PROXY_NFTABLES_SKIP_KERNEL_VERSION_CHECK=1"
	}
	e.fatal(CodeKernelTooOld, "mode",
		fmt.Sprintf("mode %q needs Linux %s or later and the kernel is %q, so kube-proxy will serve no Service", e.run, floor, e.env.Kernel), fix)
}

func (os OS) title() string {
	if os == Windows {
		return "Windows"
	}
	return "Linux"
}
