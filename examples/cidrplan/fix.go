package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"

	"example.com/cidrplan/ipam/plan"
)

var fixCommand = command{
	name:      "fix",
	arguments: "[--kubernetes-version V] [--pods CIDRS] [--services CIDRS] FILE...",
	summary:   "print a patch that corrects kube-proxy's config",
	about: `Prints a JSON merge patch for the KubeProxyConfiguration in the files, with each
correction that is safe to make. It changes nothing. What needs a decision is
listed on standard error. Exits 1 if any of that is an error, or if a field that
needs a change could not be read.`,
	examples: []string{"cidrplan fix --kubernetes-version 1.34 kube-proxy.yaml kube-vip.yaml > patch.json"},
	prepare: func(flags *flag.FlagSet, stated *overrides) action {
		stated.declareRanges(flags, "")
		kubernetesVersionFlag(flags, &stated.version)
		return runFix
	},
}

type fixReport struct {
	Patches  []plan.ProxyPatch `json:"patches"`
	Findings []plan.Finding    `json:"findings"` // what the patches leave
	Files    []string          `json:"files"`
	fileReport
}

func runFix(c *console, paths []string) (exitCode, error) {
	in, err := c.load(paths)
	if err == nil {
		err = in.Err() // The patch may depend on any file.
	}
	if err != nil {
		return exitBadInput, err
	}
	if i := slices.IndexFunc(in.Cluster.Gaps, func(g plan.Gap) bool { return g.Check == plan.GapTemplate }); i >= 0 {
		return exitBadInput, errors.New(in.Cluster.Gaps[i].String())
	}
	r := fixReport{Findings: []plan.Finding{}, Files: in.Cluster.Files, fileReport: reportFiles(in)}
	r.Patches = plan.FixProxy(in.Cluster)
	// A patch is of use without the ranges, unless the files seem to have them.
	r.Gaps = slices.DeleteFunc(c.withFlags(plan.Unchecked(in.Cluster), false), func(g plan.Gap) bool { return isRangeGap(g) && len(g.Sources) == 0 })
	unfinished := false
	for i, p := range r.Patches {
		unfinished = unfinished || hasErrors(p.Findings) || len(p.Withheld) > 0
		r.Findings, r.Patches[i].Findings = append(r.Findings, p.Findings...), nil
	}
	if len(r.Patches) == 0 {
		return exitBadInput, fmt.Errorf("no config of a running kube-proxy in %s; add its KubeProxyConfiguration or ConfigMap", fewOf(r.Files))
	}
	if c.asJSON {
		return outcome(unfinished, c.out.json(r))
	}
	for _, p := range r.Patches {
		c.note("patch for kube-proxy on %s, at %s", p.OS, p.Source)
		err = errors.Join(err, c.out.json(p.Patch))
		for _, path := range p.Withheld {
			c.note("not patched: %s, since its value could not be read and would be lost", path)
		}
	}
	for _, f := range r.Findings {
		c.note("not fixed: %s", f)
	}
	if len(in.Skipped) > 0 {
		c.note("%s", c.describeSkipped(in.Skipped))
	}
	for _, g := range r.Gaps {
		c.note("not checked: %s; %s", g.Reason, g.Fix)
	}
	return outcome(unfinished, err)
}
