package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

var checkCommand = command{
	name:      "check",
	arguments: "[--kubernetes-version V] [--ignore CODE] FILE...",
	summary:   "find what collides, does not fit or will not start",
	about: `Reads the files as one cluster and prints each finding, worst first, with its
place and its fix. Exits 1 if any is an error.`,
	examples: []string{
		"cidrplan check kubeadm.yaml metallb/ --kubernetes-version 1.34",
		"kubectl get nodes,configmaps,daemonsets,deployments,pods -n kube-system -o yaml | cidrplan check -",
	},
	prepare: func(flags *flag.FlagSet) action {
		var o checkOptions
		flags.Func("kubernetes-version", "take the control plane to be release `V`, such as 1.34, whatever the files say", func(s string) (err error) {
			o.version, err = proxymode.ParseVersion(s)
			return err
		})
		flags.Func("ignore", "leave out the findings with this `CODE`; may repeat", func(s string) error {
			o.ignore = append(o.ignore, words(s)...)
			return nil
		})
		return o.run
	},
}

type checkOptions struct {
	version proxymode.Version
	ignore  []string
}

type checkReport struct {
	Findings []plan.Finding `json:"findings"`
	Ignored  int            `json:"ignored"`
	Files    []string       `json:"files"`
	fileReport
}

func (o *checkOptions) run(c *console, paths []string) (exitCode, error) {
	in, err := c.read(paths)
	if err != nil {
		return exitBadInput, err
	}
	if !o.version.IsZero() {
		in.cluster.Version = o.version
		delete(in.cluster.Sources, "version")
	}
	all := plan.Check(in.cluster)
	findings := slices.DeleteFunc(slices.Clone(all), func(f plan.Finding) bool { return slices.Contains(o.ignore, f.Code) })
	report := checkReport{list(findings), len(all) - len(findings), in.cluster.Files, in.report()}
	if c.asJSON {
		err = c.out.json(report)
	} else {
		report.print(c.out, in)
	}
	return outcome(hasErrors(findings), errors.Join(err, in.failure))
}

func (r checkReport) print(p *printer, in input) {
	printFindings(p, r.Findings)
	p.blank()
	in.printFiles(p)
	if c := in.cluster; c.Version.IsZero() {
		noteUnjudged(p, c.Proxy, proxymode.Linux, c.ProxyVersion)
		noteUnjudged(p, c.Windows.Proxy, proxymode.Windows, c.Windows.ProxyVersion)
	}

	total := textf("%s", tally(r.Findings)).in(bold)
	switch {
	case len(r.Findings) > 0:
	case in.failure != nil:
		total = textf("No findings")
	default:
		total = textf("No problems found").in(green)
	}
	var rest string
	if in.failure != nil {
		rest += " in the files that could be read"
	}
	if r.Ignored > 0 {
		rest += fmt.Sprintf(" (%d ignored)", r.Ignored)
	}
	p.line(total, textf("%s.", rest))
}

// noteUnjudged keeps a mode that was passed over from seeming to have passed.
func noteUnjudged(p *printer, cfg *proxymode.Config, os proxymode.OS, v proxymode.Version) {
	if cfg == nil || !v.IsZero() {
		return
	}
	var warning string
	if stage := proxymode.Lookup(cfg.Mode, os, v).Stage; stage == proxymode.Deprecated || stage == proxymode.Removed {
		warning = fmt.Sprintf(" Mode %q is %s in recent releases.", cfg.Mode, stage)
	}
	p.line(textf("kube-proxy (%s) is not fully checked, as no file gives its version; pass --kubernetes-version.%s", os, warning).in(yellow))
}

var severityStyles = map[plan.Severity]style{plan.SeverityError: red, plan.SeverityWarning: yellow, plan.SeverityInfo: cyan}

// printFindings prints as a compiler does, so that editors can jump to each.
func printFindings(p *printer, findings []plan.Finding) {
	for _, f := range findings {
		var place span
		others := f.Sources
		if len(others) > 0 {
			place, others = textf("%s: ", others[0]).in(bold), others[1:]
		}
		p.blank()
		p.line(place, textf("%s:", f.Severity).in(severityStyles[f.Severity]), textf(" %s ", f.Message), textf("[%s]", f.Code).in(dim))
		if len(others) > 0 {
			p.line(textf(indent+"see:").in(dim), textf(" %s", someOf(stringsOf(others))))
		}
		if f.Fix != "" {
			p.line(textf(indent+"fix:").in(green), textf(" %s", f.Fix))
		}
	}
}

// tally returns "2 errors, 1 warning, 3 info".
func tally(findings []plan.Finding) string {
	counts := map[plan.Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	parts := []string{count(counts[plan.SeverityError], "error"), count(counts[plan.SeverityWarning], "warning")}
	if n := counts[plan.SeverityInfo]; n > 0 {
		parts = append(parts, fmt.Sprintf("%d info", n))
	}
	return strings.Join(parts, ", ")
}

func hasErrors(findings []plan.Finding) bool {
	return slices.ContainsFunc(findings, func(f plan.Finding) bool { return f.Severity == plan.SeverityError })
}
