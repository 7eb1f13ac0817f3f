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
	cluster    plan.Cluster
	files      []manifest.File
	skipped    []string    // files in which nothing was recognized
	empty      []string    // files that have no content
	unopened   []fileError // what a folder holds that could not be opened
	failures   []fileError // the other files that could not be read; cluster holds the rest
	bases      []string    // what a kustomization includes from outside the paths
	onlyFolder bool        // no file was named on the command line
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

// loadAll returns the files that can be opened, and notes the others in an input.
func (l *loader) loadAll(entries []entry) ([]manifest.File, input, error) {
	var files []manifest.File
	in := input{onlyFolder: true}
	for _, e := range entries {
		in.onlyFolder = in.onlyFolder && e.discovered
		switch f, err := l.load(e); {
		case errors.Is(err, errEmptyStdin):
			return nil, input{}, err
		case err == nil:
			files = append(files, f)
		case e.discovered:
			in.unopened = append(in.unopened, fileError{plan.Source{File: f.Name}, err.Error()})
		default:
			in.failures = append(in.failures, fileError{plan.Source{File: f.Name}, err.Error()})
		}
	}
	return files, in, nil
}

// parse reads files into in.
func (in *input) parse(files []manifest.File) {
	cluster, err := manifest.Read(files...)
	accounted := map[string]bool{}
	for _, name := range cluster.Files {
		accounted[name] = true
	}
	for _, f := range cluster.Findings { // A template is named in a finding.
		for _, s := range f.Sources {
			accounted[s.File] = true
		}
	}
	for _, cause := range causesOf(err) {
		if bad := (*manifest.Error)(nil); errors.As(cause, &bad) {
			accounted[bad.Source.File] = true
			in.failures = append(in.failures, fileError{bad.Source, bad.Reason})
		}
	}
	for _, f := range files {
		if !accounted[f.Name] {
			in.skipped = append(in.skipped, f.Name)
		}
		if len(bytes.TrimSpace(f.Data)) == 0 {
			in.empty = append(in.empty, f.Name)
		}
	}
	in.cluster, in.files = cluster, files
}

// readAny reads as much as it can, which may be nothing. It is for commands that
// only report, and so can skip a folder's unrelated files.
func (l *loader) readAny(paths []string, omit func(string) bool) (input, error) {
	w, err := l.list(paths, omit)
	if err != nil {
		return input{}, err
	}
	files, in, err := l.loadAll(w.entries)
	in.parse(files)
	in.bases = w.unreadBases(files)
	return in, err
}

// read is like readAny, but fails if nothing is recognized.
func (l *loader) read(paths []string) (input, error) {
	in, err := l.readAny(paths, nil)
	if err != nil {
		return input{}, err
	}
	return in, in.requireSomething()
}

// readWhole is for commands that hand out addresses. It fails on any file that
// cannot be read, since a node in that file would look like free space.
func (l *loader) readWhole(paths []string) (input, error) {
	w, err := l.list(paths, nil)
	if err != nil {
		return input{}, err
	}
	for i, e := range w.entries {
		w.entries[i].discovered = e.discovered && isTemplateName(e.name) // No dump is a template.
	}
	files, in, err := l.loadAll(w.entries)
	if err != nil {
		return input{}, err
	}
	if in.parse(files); len(in.failures) > 0 {
		return input{}, joinFileErrors(in.failures)
	}
	return in, in.requireSomething()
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
	}
	return fmt.Errorf("%s: %s", fewOf(in.skipped), strings.TrimPrefix(manifest.ErrUnrecognized.Error(), "manifest: "))
}

// printFiles says which files the output is based on, and which it is not.
func (in input) printFiles(p *printer) {
	if files := in.cluster.Files; len(files) > 0 {
		p.line(textf("Read %s: %s", count(len(files), "file"), fewOf(files)).in(dim))
	}
	if len(in.skipped) > 0 {
		p.line(textf("Nothing recognized in %s: %s", count(len(in.skipped), "file"), fewOf(in.skipped)).in(dim))
	}
	if len(in.unopened) > 0 {
		p.line(textf("Could not open %s: %s", count(len(in.unopened), "path"), fewOf(messagesOf(in.unopened))).in(yellow))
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
	Skipped    []string `json:"skipped"`
	ReadErrors []string `json:"readErrors"`
}

func (in input) report() fileReport {
	return fileReport{Skipped: list(in.skipped), ReadErrors: messagesOf(slices.Concat(in.failures, in.unopened))}
}
