package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// Unchecked returns what [Check] could not check in c, or nil: the ranges and the
// version first, and c.Gaps last. Report these beside Check's findings. [Verify] judges both.
//
// Unresolved values that have one remedy make one gap. Those that stand for a range which
// is unknown are part of that range's gap.
//
// Only those gaps are reported. Other unset inputs, such as Nodes,
// ExpectedNodes, Proxy or a node's Kernel, skip their checks without a Gap.
func Unchecked(c Cluster) []Gap {
	r := resolve(c)
	c = r.Cluster
	var gaps []Gap
	mayUsePools := c.CNI.IPAM == IPAMPools || c.CNI.IPAM == "" && component.Of(c.CNI.Name).PodUse == component.OwnPool
	switch pods := filter(r.livePods(), Network.isActive); {
	case mayUsePools && !slices.ContainsFunc(pods, Network.isCNIPool):
		gaps = append(gaps, Gap{
			Check: GapPodRange, Role: RolePod,
			Reason:  "pods get their addresses from the CNI's own pools, but none was found, so those were not checked",
			Fix:     "add the CNI's pool objects, or the config that lists its pools or sets another IPAM mode",
			Sources: knownSources(c.source("cni")),
		})
	case c.CNI.IPAM == IPAMExternal && slices.ContainsFunc(r.withRole(RoleNode), func(n Network) bool { return !isAddress(n.Range) }):
		// Pods are on the nodes' subnets, which were checked.
	case len(pods) == 0:
		gaps = append(gaps, Gap{
			Check: GapPodRange, Role: RolePod,
			Reason: "no pod range was found, so pod overlaps, node blocks and capacity were not checked",
			Fix:    "add the config that sets it: the installer's, the CNI's, or kube-controller-manager's flags",
		})
	}
	if len(r.liveServices()) == 0 {
		gaps = append(gaps, Gap{
			Check: GapServiceRange, Role: RoleService,
			Reason: "no service range was found, so Service overlaps and the DNS address were not checked",
			Fix:    "add the config that sets it: the installer's, a ServiceCIDR, or kube-apiserver's flags",
		})
	}
	unread := r.Gaps
	for i, g := range gaps {
		isCause := func(u Gap) bool { return u.Check == GapUnresolvedValue && u.Role == g.Role }
		what := "the " + string(g.Role) + " range"
		if g.Role == RolePod && mayUsePools && slices.ContainsFunc(r.withRole(RolePod), func(n Network) bool { return !n.isCNIPool() }) {
			what = "the CNI's pool"
		}
		gaps[i] = g.explained(what, filter(unread, isCause), filter(unread, func(u Gap) bool { return u.Check == g.Check }))
		unread = filter(unread, func(u Gap) bool { return !isCause(u) })
	}
	unread = filter(unread, func(u Gap) bool { return u.Check != GapPodRange && u.Check != GapServiceRange })
	if c.Version.IsZero() {
		gaps = append(gaps, Gap{
			Check: GapVersion, Minor: true,
			Reason: "the Kubernetes version is unknown, so rules that depend on it, such as kube-proxy's modes and version skew, were not checked" +
				doubtfulMode(c.Proxy, proxymode.Linux, c.ProxyVersion) + doubtfulMode(c.Windows.Proxy, proxymode.Windows, c.Windows.ProxyVersion),
			Fix: "give the control plane's version",
		})
	}
	return slices.Concat(gaps, c.unknownGates(), gatherUnresolved(unread))
}

// explained returns the gap of an unknown range with the values that stand for it, and
// with the files that were not read and may set it.
func (g Gap) explained(what string, values, files []Gap) Gap {
	if len(values) > 0 {
		cause := joinGaps(values)
		g.Reason, g.Fix = what+" is unknown: "+cause.Reason, cause.Fix
		g.Sources, g.Variables = cause.Sources, cause.Variables
	}
	for _, unread := range files {
		isNamed := func(s Source) bool {
			return slices.ContainsFunc(g.Sources, func(named Source) bool { return named.File == s.File })
		}
		if others := filter(unread.Sources, func(s Source) bool { return !isNamed(s) }); len(others) > 0 {
			g.Reason += "; it may be set in " + phrase.List(others, Source.String)
			g.Sources = slices.Concat(g.Sources, others)
		}
	}
	return g
}

// doubtfulMode keeps a mode that was not checked from seeming to have passed.
func doubtfulMode(cfg *proxymode.Config, os proxymode.OS, v proxymode.Version) string {
	if cfg == nil || !v.IsZero() {
		return ""
	}
	if stage := proxymode.Lookup(cfg.Mode, os, v).Stage; stage == proxymode.Deprecated || stage == proxymode.Removed {
		return fmt.Sprintf(" (mode %q is %s in recent releases)", cfg.Mode, stage)
	}
	return ""
}

// gatherUnresolved joins the unresolved values that differ only in name and place.
func gatherUnresolved(gaps []Gap) []Gap {
	type kind struct {
		role  Role
		minor bool
		fix   string
	}
	var groups [][]Gap
	index := map[kind]int{}
	for _, g := range gaps {
		k := kind{g.Role, g.Minor, g.Fix}
		if g.Check != GapUnresolvedValue {
			groups = append(groups, []Gap{g})
		} else if i, ok := index[k]; ok {
			groups[i] = append(groups[i], g)
		} else {
			index[k], groups = len(groups), append(groups, []Gap{g})
		}
	}
	joined := make([]Gap, len(groups))
	for i, group := range groups {
		joined[i] = joinGaps(group)
	}
	return joined
}

// joinGaps returns one gap for several unresolved values. It names their variables, or else their fields.
func joinGaps(gaps []Gap) Gap {
	if len(gaps) == 1 {
		return gaps[0]
	}
	all := Gap{Check: GapUnresolvedValue, Role: gaps[0].Role, Minor: true}
	var names, fixes []string
	for _, g := range gaps {
		all.Sources, all.Variables, all.Minor = append(all.Sources, g.Sources...), append(all.Variables, g.Variables...), all.Minor && g.Minor
		all.Partial = all.Partial || g.Partial
		names, fixes = append(names, g.Variables...), append(fixes, g.Fix)
		if len(g.Variables) == 0 && len(g.Sources) > 0 && g.Sources[0].Field != "" {
			names = append(names, g.Sources[0].Field)
		}
	}
	all.Sources, all.Variables = distinct.Values(all.Sources), distinct.Values(all.Variables)
	all.Fix = strings.Join(phrase.Named(distinct.Values(fixes)), "; ")
	all.Reason = phrase.Count(len(gaps), "value") + " could not be read"
	if len(names) > 0 {
		all.Reason += " (" + phrase.List(distinct.Values(names), phrase.Printable) + ")"
	}
	if len(all.Sources) > 0 {
		places := distinct.By(all.Sources, func(s Source) Source { return Source{File: s.File, Line: s.Line} })
		all.Reason = phrase.List(places, Source.String) + ": " + all.Reason
	}
	return all
}

// unknownGates returns a gap for the feature gates of kube-proxy that [proxymode.Check] cannot judge.
func (c Cluster) unknownGates() []Gap {
	var gates []string
	var places []Source
	for _, p := range c.proxies() {
		if p.config == nil {
			continue
		}
		if own := slices.DeleteFunc(slices.Sorted(maps.Keys(p.config.FeatureGates)), proxymode.KnowsGate); len(own) > 0 {
			gates, places = append(gates, own...), append(places, knownSources(c.source(p.path+".featureGates"))...)
		}
	}
	if len(gates) == 0 {
		return nil
	}
	return []Gap{{
		Check: GapFeatureGate, Minor: true,
		Reason: "kube-proxy exits on a feature gate that its release lacks, and only those of its modes are known here, not " +
			phrase.List(distinct.Values(gates), phrase.Quote),
		Fix:     "try the config on that release, with `kube-proxy --config FILE --write-config-to /dev/null`",
		Sources: places,
	}}
}
