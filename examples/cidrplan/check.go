package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan"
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
		flags.BoolVar(&o.strict, "strict", false, "exit 1 on a warning too, or if the pod or service range is unknown")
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
		if !isKnownCode(code) {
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
	return outcome(hasErrors(r.findings()) || o.strict && !r.passesStrictly(), errors.Join(err, joinFileErrors(failures)))
}

func (o *checkOptions) checkAll(c *console, shared []string) (checkResult, error) {
	var r checkResult
	notIgnored := func(findings []plan.Finding) []plan.Finding {
		kept := slices.DeleteFunc(findings, func(f plan.Finding) bool { return slices.Contains(o.ignore, f.Code) })
		r.ignored += len(findings) - len(kept)
		return kept
	}
	byName, owners := map[string]plan.Cluster{}, o.clusters.owners()
	for _, name := range o.clusters.names() {
		ofOthers := func(path string) bool { return owners[path] != nil && !slices.Contains(owners[path], name) }
		in, err := o.readCluster(c, slices.Concat(o.clusters[name], shared), ofOthers)
		if err != nil {
			return checkResult{}, err
		}
		findings := append(plan.Check(in.cluster), plan.CheckUpgrade(in.cluster, o.upgradeTo)...)
		slices.SortStableFunc(findings, worstFirst)
		suggestSplit(findings, in.cluster.Files)
		byName[name] = in.cluster
		r.clusters = append(r.clusters, checkedCluster{name, in, notIgnored(findings), append(gapsOf(in), upgradeGaps(in.cluster, o.upgradeTo)...)})
	}
	if o.mesh {
		r.mesh = notIgnored(plan.CheckMesh(byName))
	}
	return r, nil
}

// readCluster reads one cluster's files, and applies the flags to it.
func (o *checkOptions) readCluster(c *console, paths []string, omit func(string) bool) (input, error) {
	in, err := c.readAny(paths, omit)
	if err == nil && (!in.onlyFolder || len(in.failures) > 0) { // Otherwise the gaps say that no range was found.
		err = in.requireSomething()
	}
	if err != nil {
		return input{}, err
	}
	setVersion(&in.cluster, o.version)
	if v := in.cluster.Version; !o.upgradeTo.IsZero() && o.upgradeTo.Compare(v) < 0 {
		return input{}, fmt.Errorf("--upgrade-to %s is older than the cluster's version, %s", o.upgradeTo, v)
	}
	for _, r := range o.reserved {
		in.cluster.Networks = append(in.cluster.Networks, plan.Network{Role: plan.RoleReserved, Range: r, Source: plan.Source{Field: "--reserve"}})
	}
	return in, nil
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

func (r checkResult) passesStrictly() bool {
	return !r.hasGap(minorGaps...) &&
		!slices.ContainsFunc(r.findings(), func(f plan.Finding) bool { return f.Severity != plan.SeverityInfo })
}
