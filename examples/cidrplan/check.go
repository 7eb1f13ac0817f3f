package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"

	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

var checkCommand = command{
	name:      "check",
	arguments: "[--strict] [--pods CIDRS] [--services CIDRS] [--upgrade-to V] [--reserve RANGE] [--cluster NAME=PATH [--mesh]] FILE...",
	summary:   "find what overlaps, does not fit or will not start",
	about: `Reads the files as one cluster and prints each finding, worst first, with its
location and its fix, and then what could not be checked. Exits 1 on an error.`,
	examples: []string{
		"cidrplan check --strict --exclude archive .",
		"cidrplan check --pods 10.244.0.0/16 --services 10.96.0.0/12 .",
		"cidrplan check --mesh --cluster east=clusters/east --cluster west=clusters/west",
		"kubectl get nodes,configmaps,daemonsets,deployments,pods,services -A -o json | cidrplan check --upgrade-to 1.35 -",
	},
	prepare: func(flags *flag.FlagSet, stated *overrides) action {
		o := checkOptions{clusters: clusterPaths{}}
		stated.declareRanges(flags, "; NAME=CIDRS is for one --cluster")
		kubernetesVersionFlag(flags, &stated.version)
		versionFlag(flags, &o.UpgradeTo, "upgrade-to", "also report what breaks when the cluster moves to release `V`")
		rangesFlag(flags, &stated.reserved, "reserve", "treat this `RANGE` as in use elsewhere, such as a LAN or VPN; may repeat")
		choiceFlag(flags, &o.format, "format", "print as `FORMAT`: text, or github for workflow annotations", "text", "github")
		flags.BoolVar(&o.strict, "strict", false, "exit 1 on a warning too, or if a range is unknown or part of the input was not read")
		flags.BoolVar(&o.mesh, "mesh", false, "also check the clusters against each other, as they are routed together")
		flags.Func("cluster", "check a file or folder as its own cluster, given `NAME=PATH`; may repeat", o.clusters.add)
		flags.Func("ignore", "leave out the findings with this `CODE`; may repeat", func(s string) error {
			o.Ignore = append(o.Ignore, words(s)...)
			return nil
		})
		return o.run
	},
}

type checkOptions struct {
	manifest.CheckOptions
	clusters     clusterPaths
	format       string
	strict, mesh bool
}

// A checkedCluster is one cluster and what was found in it.
type checkedCluster struct {
	*manifest.Input
	manifest.Result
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
	for _, code := range o.Ignore {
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
		if r.printAnnotations(c); len(failures) > 0 {
			return exitBadInput, nil // They are among the annotations, escaped.
		}
	default:
		r.print(c)
	}
	errs := []error{err}
	for _, e := range failures {
		errs = append(errs, e)
	}
	all := r.all()
	return outcome(hasErrors(all.Findings) || o.strict && all.Err() != nil, errors.Join(errs...))
}

func (o *checkOptions) checkAll(c *console, shared []string) (r checkResult, err error) {
	inputs, err := c.loadAll(shared, o.clusters)
	if err != nil {
		return r, err
	}
	byName := map[string]plan.Cluster{}
	for _, in := range inputs {
		if v := in.Cluster.Version; !o.UpgradeTo.IsZero() && o.UpgradeTo.Compare(v) < 0 {
			return r, fmt.Errorf("--upgrade-to %s is older than the cluster's version, %s", o.UpgradeTo, v)
		}
		if len(in.Cluster.Files) == 0 && len(in.Errors) > 0 { // In a folder, a template or a gap is enough to report on.
			return r, c.withNextStep(in)
		}
		checked := checkedCluster{in, in.Check(o.CheckOptions)}
		checked.Gaps = c.withFlags(checked.Gaps, in.Name != "")
		checked.suggestSplit()
		byName[in.Name], r.clusters, r.ignored = in.Cluster, append(r.clusters, checked), r.ignored+checked.Ignored
	}
	if o.mesh {
		all := plan.CheckMesh(byName)
		r.mesh = slices.DeleteFunc(all, func(f plan.Finding) bool { return slices.Contains(o.Ignore, f.Code) })
		r.ignored += len(all) - len(r.mesh)
	}
	return r, nil
}

func hasErrors(findings []plan.Finding) bool {
	return slices.ContainsFunc(findings, func(f plan.Finding) bool { return f.Severity == plan.SeverityError })
}

// all returns the findings and gaps of every cluster, and those between them.
func (r checkResult) all() (all plan.Report) {
	for _, c := range r.clusters {
		all.Findings, all.Gaps = append(all.Findings, c.Findings...), append(all.Gaps, c.Gaps...)
	}
	all.Findings = append(all.Findings, r.mesh...)
	return all
}

// failures lists each file once, though clusters may share it.
func (r checkResult) failures() (all []*manifest.Error) {
	for _, c := range r.clusters {
		all = append(all, c.Errors...)
	}
	return distinct.By(all, messageOf)
}
