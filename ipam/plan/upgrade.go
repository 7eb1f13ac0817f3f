package plan

import (
	"slices"

	"example.com/cidrplan/cidr"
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
	for _, p := range k.proxies() {
		p.upgradeTo = to
		k.checkProxy(p)
	}
	findings := append(k.result(), controlPlaneUpgrade(c, to)...)
	for i := range findings {
		findings[i].Message = "after the upgrade to " + to.String() + ", " + findings[i].Message
	}
	slices.SortFunc(findings, compareFindings)
	return findings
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
