package proxymode

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/cidrplan/internal/phrase"
)

// Check returns the problems of running kube-proxy with c in env, fatal ones
// first, or nil. A check is skipped when its inputs in env are unset.
//
// A value that kube-proxy rejects but whose intent is clear, such as the mode
// "IPVS", is reported and then checked as intended, so that it hides no other
// problem.
func Check(c Config, env Environment) []Problem {
	return fatalFirst(runAll(c, env).problems)
}

// Fix returns a copy of c with every problem that has one safe fix corrected. It
//
//   - corrects case and white space;
//   - rewrites addresses and a-b ranges as exact CIDRs;
//   - excludes other programs' virtual servers, and sets strictARP;
//   - pins an unset mode, and replaces a removed userspace mode;
//   - enables a feature gate that c needs and leaves unset;
//   - drops feature gates that the release rejects;
//   - uses the CNI's Windows network name;
//   - detects local traffic by NodeCIDR, if clusterCIDR misses pods and env.NodeCIDRs is set.
//
// Problems that need a decision are left for [Check] to report. Fix never adds a
// problem, and a second call changes nothing. The result shares no memory with c.
// If it is applied as a merge patch, a gate that Fix dropped must be deleted as well.
func Fix(c Config, env Environment) Config {
	return runAll(c, env).fixed
}

// A checker makes one pass over a Config. Each check records a problem and its
// fix in the same place, so that Check and Fix cannot disagree.
type checker struct {
	cfg  Config // as given; never written
	env  Environment
	os   OS   // "" if unknown
	mode Mode // the mode that will run once cfg is fixed; "" if unknown

	problems []Problem
	fixed    Config
}

func runAll(c Config, env Environment) *checker {
	k := &checker{cfg: c, env: env, fixed: c.clone()}
	given, _ := matchWord(env.OS, Linux, Windows)
	k.os = cmp.Or(given, c.OS())

	k.checkMode() // first, as it sets k.mode
	k.checkGates()
	k.checkKernel()
	k.checkSkew()
	k.checkLocalDetection()
	k.checkNodePortAddresses()
	switch k.mode {
	case IPVS:
		k.checkVirtualServers(k.checkExcludeCIDRs())
		k.checkStrictARP()
	case NFTables:
		k.checkIPVSFlush()
	case KernelSpace:
		k.checkWindows()
	}
	return k
}

func (k *checker) fatal(code, field, message, fix string) {
	k.problems = append(k.problems, Problem{Code: code, Field: field, Message: message, Fix: fix, Fatal: true})
}

func (k *checker) warn(code, field, message, fix string) {
	k.problems = append(k.problems, Problem{Code: code, Field: field, Message: message, Fix: fix})
}

// invalid reports a value that fails kube-proxy's validation.
func (k *checker) invalid(field, cause, fix string) {
	k.fatal(CodeInvalidField, field, cause+willNotStart, fix)
}

const willNotStart = ", so kube-proxy will not start"

// describe names a value from the config for a message: mode "IPVS".
func describe[S ~string](what string, value S) string {
	return what + " " + phrase.Quote(string(value))
}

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

// matchWord returns the word that equals s, ignoring case and surrounding space.
func matchWord[S ~string](s S, words ...S) (S, bool) {
	for _, w := range words {
		if strings.EqualFold(strings.TrimSpace(string(s)), string(w)) {
			return w, true
		}
	}
	return "", false
}
