package main

import (
	"fmt"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// The values of plan.Gap.Check that only the command has.
const (
	gapUnreadable = "unreadable"
	gapProxy      = "kube-proxy"
)

// gapsOf returns plan.Unchecked with the flags that close each gap, and gaps
// for the paths that were not read.
func gapsOf(in input) []plan.Gap {
	c := in.cluster
	gaps := plan.Unchecked(c)
	for i := range gaps {
		switch g := &gaps[i]; g.Check {
		case plan.GapVersion:
			g.Reason += doubtfulMode(c.Proxy, proxymode.Linux, c.ProxyVersion) + doubtfulMode(c.Windows.Proxy, proxymode.Windows, c.Windows.ProxyVersion)
			g.Fix = "pass --kubernetes-version"
		case plan.GapKustomizeBase:
			g.Fix = "correct the path, add it to the command line, or leave it out with --exclude"
		case plan.GapUnresolvedValue:
			g.Fix += "; --set NAME=VALUE fills in a ${NAME}"
		}
	}
	if len(in.unopened) > 0 {
		g := plan.Gap{
			Check:  gapUnreadable,
			Reason: count(len(in.unopened), "path") + " could not be opened",
			Fix:    "make them readable, or leave them out with --exclude",
		}
		for _, e := range in.unopened {
			g.Sources = append(g.Sources, e.source)
		}
		gaps = append(gaps, g)
	}
	return gaps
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

// upgradeGaps says if an upgrade was checked without what it mostly concerns.
func upgradeGaps(c plan.Cluster, to proxymode.Version) []plan.Gap {
	if to.IsZero() || c.ProxyDisabled || c.Proxy != nil {
		return nil
	}
	return []plan.Gap{{
		Check: gapProxy, Minor: true,
		Reason: "kube-proxy's config was not found, so its mode and fields were not checked for the upgrade",
		Fix:    "add the output of kubectl -n kube-system get configmap,daemonset kube-proxy -o json",
	}}
}
