package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// print gives what several clusters have in common once, at the end.
func (r checkResult) print(out *console) {
	p := out.out
	skips, having := map[string]int{}, map[string][]string{} // by file, and by gap
	for _, c := range r.clusters {
		for _, name := range c.Skipped {
			skips[name]++
		}
		for _, g := range c.Gaps {
			having[g.String()] = append(having[g.String()], c.Name)
		}
	}
	isShared := func(name string) bool { return skips[name] > 1 }
	var common []plan.Gap
	for _, c := range r.clusters {
		if c.Name != "" {
			p.heading("Cluster " + c.Name)
		}
		printFindings(p, c.Findings)
		if len(c.Findings) > 0 {
			p.blank()
		}
		out.printRead(c.Input, slices.DeleteFunc(slices.Clone(c.Skipped), isShared))
		if !slices.ContainsFunc(c.Findings, isSeveral) { // Those of a mixture would mislead.
			printRanges(p, c.Cluster.Resolved())
		}
		printGaps(p, slices.DeleteFunc(slices.Clone(c.Gaps), func(g plan.Gap) bool {
			shared := c.Name != "" && len(having[g.String()]) > 1
			if shared {
				common = append(common, g)
			}
			return shared
		}))
	}
	if len(r.mesh) > 0 {
		p.heading("Between clusters")
		printFindings(p, r.mesh)
	}
	if r.clusters[0].Name != "" {
		p.blank()
	}
	out.printRead(&manifest.Input{}, slices.DeleteFunc(slices.Sorted(maps.Keys(skips)), func(name string) bool { return !isShared(name) }))
	common = distinct.By(common, plan.Gap.String)
	for i, g := range common {
		if names := having[g.String()]; len(names) < len(r.clusters) {
			common[i].Reason = "in " + someOf(names) + ": " + g.Reason
		} else {
			common[i].Reason = "in every cluster: " + g.Reason
		}
	}
	printGaps(p, common)
	r.printTotal(p)
}

// printRanges says which ranges the checks were made against.
func printRanges(p *printer, c plan.Cluster) {
	var parts []string
	add := func(label string, ranges []cidr.Range) {
		if len(ranges) > 0 {
			parts = append(parts, label+" "+fewOf(stringsOf(distinct.Values(ranges))))
		}
	}
	if len(rangesOf(c, plan.RolePod)) > 0 { // The nodes' blocks alone are no range.
		add("pods", c.Environment(plan.Node{}).PodRanges)
	}
	add("Services", rangesOf(c, plan.RoleService))
	if len(parts) > 0 {
		p.line(textf("Ranges: %s", strings.Join(parts, "; ")).in(dim))
	}
}

// printTotal gives an all-clear only if every range and file could be read.
func (r checkResult) printTotal(p *printer) {
	all, failed := r.all(), len(r.failures()) > 0
	findings := all.Findings
	total, rest := textf("%s", tally(findings)).in(bold), ""
	switch {
	case len(findings) > 0:
	case failed:
		total = textf("No findings")
	case slices.ContainsFunc(all.Gaps, func(g plan.Gap) bool { return g.Check != plan.GapVersion }):
		total = textf("No findings, but not everything was checked").in(yellow)
	default:
		total = textf("No problems found").in(green)
	}
	if failed {
		rest += " in the files that could be read"
	}
	if r.ignored > 0 {
		rest += fmt.Sprintf(" (%d ignored)", r.ignored)
	}
	p.line(total, textf("%s.", rest))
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
