package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// GitHub Actions' escapes, from packages/core/src/command.ts in actions/toolkit.
var (
	githubMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// mostAnnotations is how many of each level GitHub shows for a step.
const mostAnnotations = 10

// printAnnotations prints r as workflow commands, and then counts them. Users' text is
// printed only within one, where it cannot start another.
func (r checkResult) printAnnotations(out *console) {
	p := out.out
	var all []clusterFinding
	failures := r.failures()
	for _, e := range failures {
		all = append(all, clusterFinding{"", plan.Finding{Code: "unreadable", Severity: plan.SeverityError, Message: e.Reason, Sources: []plan.Source{e.Source}}})
	}
	report := r.report()
	all = append(all, report.Findings...)
	for _, g := range report.Unchecked {
		if g.Check == plan.GapUnreadable && slices.ContainsFunc(failures, func(e *manifest.Error) bool { return e.Source == g.Sources[0] }) {
			continue
		}
		f := plan.Finding{Code: "not checked: " + g.Check, Severity: plan.SeverityWarning, Message: g.Reason, Fix: g.Fix, Sources: g.Sources}
		if g.Minor {
			f.Severity = plan.SeverityInfo
		}
		all = append(all, clusterFinding{g.Cluster, f})
	}
	for _, c := range r.clusters {
		if named, _ := out.byNamed(c.Skipped); len(named) > 0 {
			all = append(all, clusterFinding{c.Name, plan.Finding{Code: "skipped", Severity: plan.SeverityInfo, Message: out.describeSkipped(c.Skipped)}})
		}
	}
	levels := map[plan.Severity]int{}
	for _, f := range all {
		levels[f.Severity]++
	}
	errs, warnings, notices := levels[plan.SeverityError], levels[plan.SeverityWarning], levels[plan.SeverityInfo]
	total := fmt.Sprintf("Annotations: %s, %s, %s.", count(errs, "error"), count(warnings, "warning"), count(notices, "notice"))
	if max(errs, warnings, notices) > mostAnnotations { // This goes first, so that it is among those shown.
		total += fmt.Sprintf(" GitHub shows %d of each level; the log has them all.", mostAnnotations)
		annotate(p, "", plan.Finding{Code: "cidrplan", Severity: plan.SeverityInfo, Message: total})
	}
	for _, f := range all {
		annotate(p, f.Cluster, f.Finding)
	}
	r.printTotal(p)
	p.printf("%s", total)
}

// annotate prints "::error file=a.yaml,line=3,title=code::message".
func annotate(p *printer, cluster string, f plan.Finding) {
	level, title, message := string(f.Severity), f.Code, f.Message
	if f.Severity == plan.SeverityInfo {
		level = "notice"
	}
	if cluster != "" {
		title += " (cluster " + cluster + ")"
	}
	var properties []string
	others := f.Sources
	if i := slices.IndexFunc(others, func(s plan.Source) bool { return s.File != "" && s.File != stdinName }); i >= 0 {
		properties = append(properties, "file="+githubProperty.Replace(filepath.ToSlash(filepath.Clean(others[i].File))))
		if line := others[i].Line; line > 0 {
			properties = append(properties, "line="+strconv.Itoa(line))
		}
		others = slices.Concat(others[:i], others[i+1:])
	}
	if len(others) > 0 {
		message += "\nsee: " + someOf(stringsOf(others))
	}
	if f.Fix != "" {
		message += "\nfix: " + f.Fix
	}
	properties = append(properties, "title="+githubProperty.Replace(title))
	p.printf("::%s %s::%s", level, strings.Join(properties, ","), githubMessage.Replace(message))
}
