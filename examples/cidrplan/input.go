package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

const stdinName = "<stdin>"

// configExtensions pick the files of a folder. A file that is named on the
// command line is read whatever its extension.
var configExtensions = []string{".yaml", ".yml", ".json", ".conf", ".conflist"}

// An input is a cluster as read from the command line's paths.
type input struct {
	cluster plan.Cluster
	skipped []string // files in which nothing was recognised
	// failure is why some files could not be parsed. cluster holds the others.
	failure error
}

// read fails unless every path can be opened and something is recognised.
func (c *console) read(paths []string) (input, error) {
	files, err := c.load(paths)
	if err != nil {
		return input{}, err
	}
	cluster, err := manifest.Read(files...)
	in := input{cluster: cluster}
	accounted := map[string]bool{}
	for _, name := range cluster.Files {
		accounted[name] = true
	}
	for _, cause := range causesOf(err) {
		if bad := (*manifest.Error)(nil); errors.As(cause, &bad) {
			accounted[bad.Source.File] = true
			cause = fmt.Errorf("%s: %s", bad.Source, bad.Reason)
		}
		in.failure = errors.Join(in.failure, cause)
	}
	for _, f := range files {
		if !accounted[f.Name] {
			in.skipped = append(in.skipped, f.Name)
		}
	}
	switch {
	case errors.Is(err, manifest.ErrUnrecognized):
		return input{}, fmt.Errorf("%s: %s", someOf(in.skipped), strings.TrimPrefix(err.Error(), "manifest: "))
	case len(cluster.Files) == 0:
		return input{}, in.failure
	}
	return in, nil
}

// readWhole is for commands that hand out addresses, to which a node in a file
// that failed would look like free space.
func (c *console) readWhole(paths []string) (input, error) {
	in, err := c.read(paths)
	return in, errors.Join(err, in.failure)
}

// load returns the files that paths name, each once.
func (c *console) load(paths []string) ([]manifest.File, error) {
	if len(paths) == 0 {
		return nil, errors.New(`no input; name a file or a folder, or "-" for standard input`)
	}
	var files []manifest.File
	seen := map[string]bool{}
	for _, path := range paths {
		names, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if seen[filepath.Clean(name)] {
				continue
			}
			seen[filepath.Clean(name)] = true
			f, err := c.loadFile(name)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

// expand returns path, or if it is a folder the config files below it in name
// order, hidden ones aside.
func expand(path string) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // Opening the file reports the error.
	}
	var names []string
	// The separator makes WalkDir follow a link to the folder.
	root := filepath.Clean(path) + string(filepath.Separator)
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != root && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains(configExtensions, strings.ToLower(filepath.Ext(name))):
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("folder %s has no file that ends in %s; name any other file itself", path, strings.Join(configExtensions, ", "))
	}
	return names, err
}

func (c *console) loadFile(name string) (manifest.File, error) {
	if name == "-" {
		f, err := readBounded(stdinName, c.stdin, 0)
		if err == nil && len(f.Data) == 0 {
			// Even beside other files: a kubectl that failed must not pass for no nodes.
			err = errors.New(stdinName + " is empty; did the command before the pipe fail?")
		}
		return f, err
	}
	f, err := os.Open(name)
	if err != nil {
		return manifest.File{}, err
	}
	defer f.Close() //nolint:errcheck // Nothing was written.
	info, err := f.Stat()
	if err != nil {
		return manifest.File{}, err
	}
	if info.Size() > manifest.MaxFileSize {
		return manifest.File{}, fmt.Errorf("%s: larger than the limit of %d MiB; split it, or leave it out", name, manifest.MaxFileSize>>20)
	}
	return readBounded(name, f, info.Size())
}

// readBounded stops one byte past the reader's limit, for the reader to refuse.
func readBounded(name string, r io.Reader, sizeHint int64) (manifest.File, error) {
	data := bytes.NewBuffer(make([]byte, 0, sizeHint+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(r, manifest.MaxFileSize+1)); err != nil {
		return manifest.File{}, fmt.Errorf("reading %s: %w", name, err)
	}
	return manifest.File{Name: name, Data: data.Bytes()}, nil
}

// printFiles says which files the output rests on, and which it does not.
func (in input) printFiles(p *printer) {
	p.line(textf("Read %s: %s", count(len(in.cluster.Files), "file"), strings.Join(in.cluster.Files, ", ")).in(dim))
	if len(in.skipped) > 0 {
		p.line(textf("Nothing recognised in %s: %s", count(len(in.skipped), "file"), someOf(in.skipped)).in(yellow))
	}
}

// fileReport is printFiles for programs. Its fields join each command's JSON.
type fileReport struct {
	Skipped    []string `json:"skipped"`
	ReadErrors []string `json:"readErrors"`
}

func (in input) report() fileReport {
	r := fileReport{Skipped: list(in.skipped), ReadErrors: []string{}}
	for _, cause := range causesOf(in.failure) {
		r.ReadErrors = append(r.ReadErrors, cause.Error())
	}
	return r
}
