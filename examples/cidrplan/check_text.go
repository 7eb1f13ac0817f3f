package main

import (
	"fmt"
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
	findings := findCommon(r, func(c checkedCluster) []plan.Finding { return c.Findings }, findingKey)
	gaps := findCommon(r, func(c checkedCluster) []plan.Gap { return c.Gaps }, plan.Gap.String)
	skipped := findCommon(r, func(c checkedCluster) []string { return c.Skipped }, func(name string) string { return name })
	for _, c := range r.clusters {
		if c.Name != "" {
			p.heading("Cluster " + c.Name)
		}
		own := findings.without(c.Findings)
		printFindings(p, own)
		if len(own) > 0 {
			p.blank()
		}
		out.printRead(c.Input, skipped.without(c.Skipped))
		if !slices.ContainsFunc(c.Findings, isSeveral) { // Those of a mixture would mislead.
			printRanges(p, c.Cluster.Resolved())
		}
		printGaps(p, gaps.without(c.Gaps))
	}
	if len(findings.items) > 0 {
		for i, f := range findings.items {
			findings.items[i].Message += " (in " + findings.where(f) + ")"
		}
		p.heading("In several clusters")
		printFindings(p, findings.items)
	}
	if len(r.mesh) > 0 {
		p.heading("Between clusters")
		printFindings(p, r.mesh)
	}
	if r.clusters[0].Name != "" {
		p.blank()
	}
	out.printRead(&manifest.Input{}, skipped.items)
	for i, g := range gaps.items {
		gaps.items[i].Reason = "in " + gaps.where(g) + ": " + g.Reason
	}
	printGaps(p, gaps.items)
	r.printTotal(p)
}

func findingKey(f plan.Finding) string { return fmt.Sprint(f, f.Sources) }

// common holds the items that more than one cluster has.
type common[T any] struct {
	items    []T
	key      func(T) string
	having   map[string][]string // the names of the clusters, by key
	clusters int
}

func findCommon[T any](r checkResult, itemsOf func(checkedCluster) []T, key func(T) string) common[T] {
	all := common[T]{key: key, having: map[string][]string{}, clusters: len(r.clusters)}
	for _, c := range r.clusters {
		for _, item := range distinct.By(itemsOf(c), key) {
			k := key(item)
			all.having[k] = append(all.having[k], c.Name)
			if len(all.having[k]) == 2 {
				all.items = append(all.items, item)
			}
		}
	}
	return all
}

// without returns the items of one cluster that no other has.
func (c common[T]) without(items []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return len(c.having[c.key(item)]) > 1 })
}

func (c common[T]) where(item T) string {
	if names := c.having[c.key(item)]; len(names) < c.clusters {
		return someOf(names)
	}
	return "every cluster"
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
	findings := distinct.By(all.Findings, findingKey)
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
