package proxymode

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Check returns what is wrong with running kube-proxy as c in env, fatal
// problems first, or nil. What env leaves unknown is not judged.
//
// A value whose meaning is plain though kube-proxy refuses it, such as the mode
// "IPVS", is reported and then read as it was meant, so that it hides nothing.
func Check(c Config, env Environment) []Problem {
	return fatalFirst(examine(c, env).problems)
}

// Fix returns a copy of c in which each problem that has one safe remedy is
// mended. It corrects case and white space, rewrites addresses and a-b ranges as
// exact CIDRs, excludes other programs' virtual servers, sets strictARP, pins an
// unset mode, replaces a removed userspace mode, turns on a gate that c needs
// and leaves unset, drops gates that the release refuses, takes the CNI's
// Windows network name, and, if env.NodeCIDRs, detects local traffic by node.
//
// What needs a decision is left for [Check] to report. Fix never adds a problem,
// and a second call changes nothing. The result shares no memory with c. If it
// is applied as a merge patch, a gate that Fix dropped must be deleted as well.
func Fix(c Config, env Environment) Config {
	return examine(c, env).mended
}

// An exam is one pass over a Config. Each check records a problem and its
// remedy in the same place, so that Check and Fix cannot disagree.
type exam struct {
	cfg Config // as given; never written
	env Environment
	os  OS   // "" if unknown
	run Mode // the mode that will run once cfg is mended; "" if unknown

	problems []Problem
	mended   Config
}

func examine(c Config, env Environment) *exam {
	e := &exam{cfg: c, env: env, mended: c.clone()}
	given, _ := spelling(env.OS, Linux, Windows)
	e.os = cmp.Or(given, c.OS())

	e.checkMode() // first, as it sets e.run
	e.checkGates()
	e.checkKernel()
	e.checkSkew()
	e.checkLocalDetection()
	e.checkNodePortAddresses()
	switch e.run {
	case IPVS:
		e.checkVirtualServers(e.checkExcludeCIDRs())
		e.checkStrictARP()
	case NFTables:
		e.checkIPVSFlush()
	case KernelSpace:
		e.checkWindows()
	}
	return e
}

func (e *exam) fatal(code, field, message, fix string) {
	e.problems = append(e.problems, Problem{Code: code, Field: field, Message: message, Fix: fix, Fatal: true})
}

func (e *exam) warn(code, field, message, fix string) {
	e.problems = append(e.problems, Problem{Code: code, Field: field, Message: message, Fix: fix})
}

// refuse reports a value that fails kube-proxy's validation.
func (e *exam) refuse(field, cause, fix string) {
	e.fatal(CodeInvalidField, field, cause+willNotStart, fix)
}

const willNotStart = ", so kube-proxy will not start"

func fatalFirst(problems []Problem) []Problem {
	var fatal, rest []Problem
	for _, p := range problems {
		if p.Fatal {
			fatal = append(fatal, p)
		} else {
			rest = append(rest, p)
		}
	}
	return append(fatal, rest...)
}

func (c Config) clone() Config {
	c.NodePortAddresses = slices.Clone(c.NodePortAddresses)
	c.FeatureGates = maps.Clone(c.FeatureGates)
	c.IPVS.ExcludeCIDRs = slices.Clone(c.IPVS.ExcludeCIDRs)
	return c
}

// spelling returns the word that s is, but for case and surrounding space.
func spelling[S ~string](s S, words ...S) (S, bool) {
	for _, w := range words {
		if strings.EqualFold(strings.TrimSpace(string(s)), string(w)) {
			return w, true
		}
	}
	return "", false
}
