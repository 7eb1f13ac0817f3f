package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// An input is a cluster as read from the command line's paths.
type input struct {
	cluster  plan.Cluster
	result   manifest.Result
	files    []manifest.File
	skipped  []string    // files in which nothing was recognized
	named    int         // how many of those, at the start, the command line names
	unopened []fileError // what a folder holds that could not be opened
	failures []fileError // the other paths that could not be read; cluster holds the rest
}

// A fileError says why a file could not be read.
type fileError struct {
	source plan.Source
	reason string
}

func (e fileError) Error() string { return e.source.String() + ": " + e.reason }

func joinFileErrors(failures []fileError) error {
	errs := make([]error, len(failures))
	for i, e := range failures {
		errs[i] = e
	}
	return errors.Join(errs...)
}

var nothingKnown = strings.TrimPrefix(manifest.ErrUnrecognized.Error(), "manifest: ")

// parse reads the files of b as one cluster.
func (l *loader) parse(b bundle) input {
	result := l.session.Read(b.files...)
	in := input{cluster: result.Cluster, result: result, files: b.files, unopened: b.unopened, failures: slices.Clone(b.failures)}
	for _, e := range result.Errors {
		in.failures = append(in.failures, fileError{e.Source, e.Reason})
	}
	var found []string
	for _, name := range result.Skipped {
		if b.named[name] {
			in.skipped = append(in.skipped, name)
		} else {
			found = append(found, name)
		}
	}
	in.named, in.skipped = len(in.skipped), append(in.skipped, found...)
	for _, folder := range b.folders {
		if !slices.ContainsFunc(folder.files, in.isKnown) {
			in.failures = append(in.failures, fileError{plan.Source{File: folder.name}, "in this folder, " + nothingKnown})
		}
	}
	return in
}

// isKnown reports whether a file gave anything, if only an error or a gap, or is part of a kustomization.
func (in input) isKnown(name string) bool {
	_, skipped := slices.BinarySearch(in.result.Skipped, name)
	return !skipped || len(in.cluster.Files) > 0 && (in.result.Included[cleanPath(name)] || isKustomization(name)) || slices.ContainsFunc(in.cluster.Gaps, func(g plan.Gap) bool {
		return (g.Check == plan.GapKustomize || g.Check == plan.GapKustomizeBase) && slices.ContainsFunc(g.Sources, func(s plan.Source) bool { return s.File == name })
	})
}

// read reads as much as it can, and fails if nothing is recognized. It is for commands
// that only report, and so can skip unrelated files.
func (l *loader) read(paths []string) (input, error) {
	b, err := l.gather(paths, nil, nil)
	if err != nil {
		return input{}, err
	}
	in := l.parse(b)
	return in, in.requireSomething()
}

// readWhole is for commands that hand out addresses. It fails on any file that cannot be
// read, or that is named and gives nothing, since a node in it would look like free space.
func (l *loader) readWhole(paths []string) (input, error) {
	b, err := l.gather(paths, nil, nil)
	if err != nil {
		return input{}, err
	}
	for i, f := range b.files { // No dump is a template, and a folder may hold any empty file.
		b.files[i].Discovered = f.Discovered && (isTemplateName(f.Name) || !isConfigFile(f.Name) || isBlank(f))
	}
	in := l.parse(b)
	in.cluster.Gaps = slices.DeleteFunc(in.cluster.Gaps, func(g plan.Gap) bool { return g.Check == plan.GapUnrecognized })
	return in, in.requireEverything()
}

func isBlank(f manifest.File) bool {
	return len(bytes.Trim(f.Data, "\xef\xbb\xbf\xff\xfe\x00 \t\r\n")) == 0
}

// requireEverything returns an error for each path that was not read, or is named and gave nothing.
func (in input) requireEverything() error {
	failures := slices.Concat(in.failures, in.unopened)
	for _, name := range in.skipped[:in.named] {
		if !in.isKnown(name) {
			failures = append(failures, fileError{plan.Source{File: name}, "nothing was recognized, so what it should list would look free; dump it again, or leave it out"})
		}
	}
	if len(failures) > 0 {
		return joinFileErrors(failures)
	}
	return in.requireSomething()
}

// requireSomething returns an error if no file was recognized.
func (in input) requireSomething() error {
	switch {
	case len(in.cluster.Files) > 0:
		return nil
	case len(in.failures) > 0, len(in.skipped) == 0 && len(in.unopened) > 0:
		return joinFileErrors(slices.Concat(in.failures, in.unopened))
	case len(in.cluster.Findings) > 0:
		return errors.New(in.cluster.Findings[0].String())
	case len(in.cluster.Gaps) > 0:
		return errors.New(in.cluster.Gaps[0].String())
	}
	return fmt.Errorf("%s: %s", fewOf(in.skipped), nothingKnown)
}

// printFiles says which files the output is based on, and which it is not.
func (in input) printFiles(p *printer) {
	if files := in.cluster.Files; len(files) > 0 {
		p.line(textf("Read %s: %s", count(len(files), "file"), fewOf(files)).in(dim))
	}
	if len(in.skipped) > 0 {
		p.line(textf("%s", in.describeSkipped()).in(dim))
	}
	if len(in.unopened) > 0 {
		p.line(textf("Could not open %s: %s", count(len(in.unopened), "path"), fewOf(messagesOf(in.unopened))).in(yellow))
	}
	printGaps(p, in.cluster.Gaps)
}

func printGaps(p *printer, gaps []plan.Gap) {
	for _, g := range gaps[:min(len(gaps), mostListed)] {
		p.line(textf("note:").in(yellow), textf(" %s; %s.", g.Reason, g.Fix))
	}
	if more := len(gaps) - mostListed; more > 0 {
		p.printf("and %s; --json has them all", count(more, "more note"))
	}
}

// describeSkipped lists every skipped file that the command line names, and a few others.
func (in input) describeSkipped() string {
	return fmt.Sprintf("Nothing recognized in %s: %s", count(len(in.skipped), "file"), firstOf(in.skipped, max(in.named, fewListed)))
}

// noteUnread is printFiles for a command whose output is only a config.
func (c *console) noteUnread(in input) {
	if len(in.skipped) > 0 {
		c.note("%s", in.describeSkipped())
	}
	for _, g := range in.cluster.Gaps {
		c.note("not read: %s; %s", g.Reason, g.Fix)
	}
}

func messagesOf(errs []fileError) []string {
	messages := make([]string, len(errs))
	for i, e := range errs {
		messages[i] = e.Error()
	}
	return messages
}

// fileReport is printFiles for programs. Its fields join each command's JSON.
type fileReport struct {
	Skipped    []string   `json:"skipped"`
	ReadErrors []string   `json:"readErrors"`
	Gaps       []plan.Gap `json:"gaps,omitempty"`
}

func (in input) report() fileReport {
	return fileReport{list(in.skipped), messagesOf(slices.Concat(in.failures, in.unopened)), in.cluster.Gaps}
}
