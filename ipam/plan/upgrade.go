package plan

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/proxymode"
)

// CheckUpgrade returns what breaks or silently changes if c's settings are kept
// while its control plane, kubelets and kube-proxy move to the release to, worst
// first, or nil. It is [proxymode.CheckUpgrade] for every node, with the control
// plane's own rules. What [Check] already reports is left out, unless it becomes
// an error. If to is zero, the result is nil.
func CheckUpgrade(c Cluster, to proxymode.Version) []Finding {
	if to.IsZero() {
		return nil
	}
	c.Findings = nil
	k := newChecker(c)
	moved := c
	moved.Version, moved.ProxyVersion = to, proxymode.Version{}
	after := resolve(moved).proxies()
	for i, p := range k.proxies() {
		p.check = func(config proxymode.Config, env proxymode.Environment) []proxymode.Problem {
			if next := after[i].config; next != nil && next.Mode != config.Mode && !env.Version.IsZero() {
				return checkModeSwitch(component.Of(c.ProxyInstaller).Title, config, *next, env, to)
			}
			return proxymode.CheckUpgrade(config, env, to)
		}
		k.checkProxy(p)
	}
	findings := append(k.result(), controlPlaneUpgrade(c, to)...)
	for i := range findings {
		findings[i].Message = "after the upgrade to " + to.String() + ", " + findings[i].Message
	}
	slices.SortFunc(findings, compareFindings)
	return findings
}

// checkModeSwitch is proxymode.CheckUpgrade for an installer that picks another mode in the release to.
func checkModeSwitch(installer string, before, after proxymode.Config, env proxymode.Environment, to proxymode.Version) []proxymode.Problem {
	known, from := proxymode.Check(before, env), cmp.Or(before.Mode, proxymode.Default(proxymode.Linux, env.Version))
	env.Version, env.APIServer, env.Kubelet = to, to, proxymode.Version{}
	problems := filter(proxymode.Check(after, env), func(p proxymode.Problem) bool {
		return !slices.ContainsFunc(known, func(old proxymode.Problem) bool {
			return old.Code == p.Code && old.Field == p.Field && old.Fatal == p.Fatal
		})
	})
	if from == after.Mode {
		return problems
	}
	return append(problems, proxymode.Problem{
		Code: proxymode.CodeModeUnset, Field: "mode",
		Message: fmt.Sprintf("mode is unset, so %s will switch kube-proxy from %s to %s", installer, from, after.Mode),
		Fix:     fmt.Sprintf("set mode: %s before the upgrade", from),
	})
}

// controlPlaneUpgrade returns the findings, kube-proxy's aside, that c has at
// the release to and does not have at its own.
func controlPlaneUpgrade(c Cluster, to proxymode.Version) []Finding {
	type identity struct { // Messages name the release, so they cannot be compared.
		findingKind
		cidr.Range
	}
	identify := func(f Finding) identity { return identity{findingKind{f.Code, f.Severity}, f.Range} }

	c.Proxy, c.ProxyVersion, c.Windows = nil, proxymode.Version{}, Windows{}
	known := make(map[identity]bool)
	for _, f := range Check(c) {
		known[identify(f)] = true
	}
	c.Version = to
	return filter(Check(c), func(f Finding) bool { return !known[identify(f)] })
}
