package main

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan"
)

// GitHub Actions' escapes, from packages/core/src/command.ts in actions/toolkit.
var (
	githubMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// printAnnotations prints r as workflow commands. Users' text is printed only
// within one, where it cannot start another.
func (r checkResult) printAnnotations(p *printer) {
	for _, e := range r.failures() {
		annotate(p, "", plan.Finding{Code: "unreadable", Severity: plan.SeverityError, Message: e.reason, Sources: []plan.Source{e.source}})
	}
	report := r.report()
	for _, f := range report.Findings {
		annotate(p, f.Cluster, f.Finding)
	}
	for _, g := range report.Unchecked {
		f := plan.Finding{Code: "not checked: " + g.Check, Severity: plan.SeverityWarning, Message: g.Reason, Fix: g.Fix, Sources: g.Sources}
		if slices.Contains(minorGaps, g.Check) {
			f.Severity = plan.SeverityInfo
		}
		annotate(p, g.Cluster, f)
	}
	r.printTotal(p)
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
