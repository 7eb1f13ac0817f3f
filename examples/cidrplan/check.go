package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
	"example.com/cidrplan/proxymode"
)

var checkCommand = command{
	name:      "check",
	arguments: "[--strict] [--upgrade-to V] [--reserve RANGE] [--cluster NAME=PATH [--mesh]] FILE...",
	summary:   "find what overlaps, does not fit or will not start",
	about: `Reads the files as one cluster and prints each finding, worst first, with its
location and its fix, and then what could not be checked. Exits 1 on an error.`,
	examples: []string{
		"cidrplan check --strict --exclude archive .",
		"cidrplan check --mesh --cluster east=clusters/east --cluster west=clusters/west",
		"kubectl get nodes,configmaps,daemonsets,deployments,pods,services -A -o json | cidrplan check --upgrade-to 1.35 -",
	},
	prepare: func(flags *flag.FlagSet) action {
		var o checkOptions
		kubernetesVersionFlag(flags, &o.version)
		versionFlag(flags, &o.upgradeTo, "upgrade-to", "also report what breaks when the cluster moves to release `V`")
		rangesFlag(flags, &o.reserved, "reserve", "treat this `RANGE` as in use elsewhere, such as a LAN or VPN; may repeat")
		choiceFlag(flags, &o.format, "format", "print as `FORMAT`: text, or github for workflow annotations", "text", "github")
		flags.BoolVar(&o.strict, "strict", false, "exit 1 on a warning too, or if a range is unknown or part of the input was not read")
		flags.BoolVar(&o.mesh, "mesh", false, "also check the clusters against each other, as they are routed together")
		flags.Func("cluster", "check a file or folder as its own cluster, given `NAME=PATH`; may repeat", o.clusters.add)
		flags.Func("ignore", "leave out the findings with this `CODE`; may repeat", func(s string) error {
			o.ignore = append(o.ignore, words(s)...)
			return nil
		})
		return o.run
	},
}

type checkOptions struct {
	version, upgradeTo proxymode.Version
	reserved           []cidr.Range
	ignore             []string
	clusters           clusterPaths
	format             string
	strict, mesh       bool
}

// A checkedCluster is one cluster and what was found in it.
type checkedCluster struct {
	name string // empty without --cluster
	input
	findings []plan.Finding
	gaps     []plan.Gap
}

// A checkResult is the outcome of one run of check.
type checkResult struct {
	clusters []checkedCluster
	mesh     []plan.Finding
	idle     []string // the files that the clusters share, and in which nothing was recognized
	ignored  int
}

func (o *checkOptions) run(c *console, paths []string) (exitCode, error) {
	switch {
	case o.mesh && len(o.clusters) < 2:
		return exitBadInput, errors.New("--mesh needs two or more clusters, as in --cluster east=east/ --cluster west=west/")
	case o.format != "" && c.asJSON:
		return exitBadInput, errors.New("give --format or --json, not both")
	}
	for _, code := range o.ignore {
		if !slices.Contains(plan.Codes(), code) && code != plan.GapUnresolvedValue {
			c.note("--ignore %s has no effect, as no finding has that code; docs/checks.md lists the codes", code)
		}
	}
	r, err := o.checkAll(c, paths)
	if err != nil {
		return exitBadInput, err
	}
	failures := r.failures()
	switch {
	case c.asJSON:
		err = c.out.json(r.report())
	case o.format == "github":
		if r.printAnnotations(c.out); len(failures) > 0 {
			return exitBadInput, nil // They are among the annotations, escaped.
		}
	default:
		r.print(c.out)
	}
	return outcome(hasErrors(r.findings()) || o.strict && !o.passesStrictly(r), errors.Join(err, joinFileErrors(failures)))
}

func (o *checkOptions) checkAll(c *console, shared []string) (checkResult, error) {
	var r checkResult
	notIgnored := func(findings []plan.Finding) []plan.Finding {
		kept := slices.DeleteFunc(findings, func(f plan.Finding) bool { return slices.Contains(o.ignore, f.Code) })
		r.ignored += len(findings) - len(kept)
		return kept
	}
	byName, owners := map[string]plan.Cluster{}, o.clusters.owners()
	var common *bundle
	if len(o.clusters) > 0 {
		b, err := c.loadPaths(shared, func(path string) bool { return owners[path] != nil }, nil)
		if err != nil {
			return checkResult{}, err
		}
		r.idle, common, shared = c.setAside(&b), &b, nil
	}
	for _, name := range o.clusters.names() {
		ofOthers := func(path string) bool { return owners[path] != nil && !slices.Contains(owners[path], name) }
		b, err := c.gather(slices.Concat(o.clusters[name], shared), ofOthers, common)
		if err != nil {
			return checkResult{}, err
		}
		in := c.parse(b)
		if err := o.requireInput(in); err != nil {
			return checkResult{}, err
		}
		findings := o.check(&in.cluster)
		findings = append(findings, o.checkVariants(in, findings)...)
		slices.SortStableFunc(findings, worstFirst)
		suggestSplit(findings, in.cluster.Files)
		in.files, in.result = nil, manifest.Result{} // Many clusters would keep too much.
		byName[name] = in.cluster
		r.clusters = append(r.clusters, checkedCluster{name, in, notIgnored(findings), append(gapsOf(in), upgradeGaps(in.cluster, o.upgradeTo)...)})
	}
	if o.mesh {
		r.mesh = notIgnored(plan.CheckMesh(byName))
	}
	return r, nil
}

// requireInput fails if in cannot be checked. In a folder, a template or a gap is enough to report on.
func (o *checkOptions) requireInput(in input) error {
	if v := cmp.Or(o.version, in.cluster.Version); !o.upgradeTo.IsZero() && o.upgradeTo.Compare(v) < 0 {
		return fmt.Errorf("--upgrade-to %s is older than the cluster's version, %s", o.upgradeTo, v)
	}
	if len(in.failures) > 0 || len(in.cluster.Findings)+len(in.cluster.Gaps) == 0 {
		return in.requireSomething()
	}
	return nil
}

// check applies the flags to c, and checks it.
func (o *checkOptions) check(c *plan.Cluster) []plan.Finding {
	setVersion(c, o.version)
	for _, r := range o.reserved {
		c.Networks = append(c.Networks, plan.Network{Role: plan.RoleReserved, Range: r, Source: plan.Source{Field: "--reserve"}})
	}
	return append(plan.Check(*c), plan.CheckUpgrade(*c, o.upgradeTo)...)
}

// checkVariants returns what each other overlay adds to the findings.
func (o *checkOptions) checkVariants(in input, known []plan.Finding) (more []plan.Finding) {
	keyOf := func(f plan.Finding) string { return fmt.Sprint(f.Code, f.Severity, f.Range, f.Sources) }
	seen := map[string]bool{}
	for _, f := range known {
		seen[keyOf(f)] = true
	}
	for overlay, variant := range in.result.Variants() {
		for _, f := range o.check(&variant) {
			if !seen[keyOf(f)] {
				f.Message += " (as " + phrase.Printable(overlay) + " builds it)"
				seen[keyOf(f)], more = true, append(more, f)
			}
		}
	}
	return more
}

// setVersion applies --kubernetes-version.
func setVersion(c *plan.Cluster, v proxymode.Version) {
	if v.IsZero() {
		return
	}
	c.Version = v
	delete(c.Sources, "version")
	if _, written := c.Sources["proxy.mode"]; written || c.Proxy == nil || c.Proxy.Mode != proxymode.NFTables {
		return
	}
	// The mode is a guess at an installer's, which picks none that the release lacks.
	if s := proxymode.Lookup(c.Proxy.Mode, proxymode.Linux, cmp.Or(c.ProxyVersion, v)); s.Stage == proxymode.Unavailable || s.NeedsGate {
		c.Proxy.Mode = proxymode.IPTables
	}
}

func worstFirst(a, b plan.Finding) int {
	order := []plan.Severity{plan.SeverityError, plan.SeverityWarning, plan.SeverityInfo}
	return cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity))
}

func hasErrors(findings []plan.Finding) bool {
	return slices.ContainsFunc(findings, func(f plan.Finding) bool { return f.Severity == plan.SeverityError })
}

func (r checkResult) findings() []plan.Finding {
	var all []plan.Finding
	for _, c := range r.clusters {
		all = append(all, c.findings...)
	}
	return append(all, r.mesh...)
}

// failures lists each file once, though clusters may share it.
func (r checkResult) failures() []fileError {
	var all []fileError
	for _, c := range r.clusters {
		all = append(all, c.failures...)
	}
	return distinct.Values(all)
}

// hasGap reports whether any cluster has a gap other than the given ones.
func (r checkResult) hasGap(except ...string) bool {
	return slices.ContainsFunc(r.clusters, func(c checkedCluster) bool {
		return slices.ContainsFunc(c.gaps, func(g plan.Gap) bool { return !slices.Contains(except, g.Check) })
	})
}

func (o *checkOptions) passesStrictly(r checkResult) bool {
	all := plan.Report{Findings: r.findings()}
	for _, c := range r.clusters {
		all.Gaps = append(all.Gaps, c.gaps...)
	}
	all.Gaps = slices.DeleteFunc(all.Gaps, func(g plan.Gap) bool { return g.Check == plan.GapUnresolvedValue && slices.Contains(o.ignore, g.Check) })
	return all.Err() == nil
}
