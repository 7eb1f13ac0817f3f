package main

import (
	"errors"
	"fmt"
	"slices"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

func isRangeGap(g plan.Gap) bool {
	return g.Check == plan.GapPodRange || g.Check == plan.GapServiceRange
}

// withFlags adds to each gap's fix the flags that close it.
func (l *loader) withFlags(gaps []plan.Gap, inCluster bool) []plan.Gap {
	for i := range gaps {
		g := &gaps[i]
		if len(g.Variables) > 0 {
			g.Fix += fmt.Sprintf("; --set %s=VALUE fills it in", g.Variables[0])
		}
		switch {
		case g.Role != "" && l.ranges != nil && inCluster:
			g.Fix = fmt.Sprintf("pass --%s CIDRS for all clusters or --%[1]s NAME=CIDRS for one, or %s", rangeFlags[g.Role], g.Fix)
		case g.Role != "" && l.ranges != nil:
			g.Fix = fmt.Sprintf("pass --%s CIDRS, or %s", rangeFlags[g.Role], g.Fix)
		case g.Check == plan.GapVersion:
			g.Fix = "pass --kubernetes-version"
		case g.Check == plan.GapKustomizeBase:
			g.Fix = "correct the path, add it to the command line, or leave it out with --exclude"
		case g.Check == plan.GapUnreadable:
			g.Fix += " with --exclude"
		}
	}
	return gaps
}

// withNextStep returns in's errors and, if nothing is known, how to state the ranges.
func (l *loader) withNextStep(in *manifest.Input) error {
	errs := []error{in.Err()}
	if l.ranges == nil || slices.ContainsFunc(in.Errors, func(e *manifest.Error) bool { return !errors.Is(e, manifest.ErrUnrecognized) }) {
		return errs[0]
	}
	for _, g := range l.withFlags(plan.Unchecked(in.Cluster), in.Name != "") {
		if isRangeGap(g) {
			errs = append(errs, fmt.Errorf("%s; %s", g.Reason, g.Fix))
		}
	}
	return errors.Join(errs...)
}

// unread returns the gaps for what in's files leave unread and, if the command takes
// them as flags, for unknown ranges.
func (l *loader) unread(in *manifest.Input) []plan.Gap {
	if l.ranges == nil {
		return l.withFlags(slices.DeleteFunc(slices.Clone(in.Cluster.Gaps), isRangeGap), false)
	}
	return l.withFlags(slices.DeleteFunc(plan.Unchecked(in.Cluster), func(g plan.Gap) bool {
		return g.Check == plan.GapVersion || g.Check == plan.GapFeatureGate
	}), false)
}

// printFiles says which files the output is based on, and which it is not.
func (c *console) printFiles(in *manifest.Input) {
	c.printRead(in, in.Skipped)
	printGaps(c.out, c.unread(in))
}

func (c *console) printRead(in *manifest.Input, skipped []string) {
	if files := in.Cluster.Files; len(files) > 0 {
		c.out.line(textf("Read %s: %s", count(len(files), "file"), fewOf(files)).in(dim))
	}
	if len(skipped) > 0 {
		c.out.line(textf("%s", c.describeSkipped(skipped)).in(dim))
	}
	if len(in.Unopened) > 0 {
		c.out.line(textf("Could not open %s: %s", count(len(in.Unopened), "path"), fewOf(messagesOf(in.Unopened))).in(yellow))
	}
}

// printGaps leaves out the files that could not be read, which are listed with their causes.
func printGaps(p *printer, gaps []plan.Gap) {
	gaps = slices.DeleteFunc(slices.Clone(gaps), func(g plan.Gap) bool { return g.Check == plan.GapUnreadable })
	for _, g := range gaps[:min(len(gaps), mostListed)] {
		p.line(textf("note:").in(yellow), textf(" %s; %s.", g.Reason, g.Fix))
	}
	if more := len(gaps) - mostListed; more > 0 {
		p.printf("and %s; --json has them all", count(more, "more note"))
	}
}

// describeSkipped lists every skipped file that the command line names, and a few others.
func (l *loader) describeSkipped(skipped []string) string {
	named, found := l.byNamed(skipped)
	return fmt.Sprintf("Nothing recognized in %s: %s", count(len(skipped), "file"), firstOf(append(named, found...), max(len(named), fewListed)))
}

func (l *loader) byNamed(files []string) (named, found []string) {
	for _, name := range files {
		if l.named[name] {
			named = append(named, name)
		} else {
			found = append(found, name)
		}
	}
	return named, found
}

func messageOf(e *manifest.Error) string { return e.Source.String() + ": " + e.Reason }

func messagesOf(errs []*manifest.Error) []string {
	messages := make([]string, len(errs))
	for i, e := range errs {
		messages[i] = messageOf(e)
	}
	return messages
}

// fileReport is printFiles for programs. Its fields join each command's JSON.
type fileReport struct {
	Skipped    []string   `json:"skipped"`
	ReadErrors []string   `json:"readErrors"`
	Gaps       []plan.Gap `json:"gaps,omitempty"`
}

func reportFiles(in *manifest.Input) fileReport {
	return fileReport{list(in.Skipped), messagesOf(slices.Concat(in.Errors, in.Unopened)), in.Cluster.Gaps}
}
