package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"example.com/cidrplan/ipam/plan/manifest"
)

const stdinName = "<stdin>"

// A loader turns the paths on the command line into files.
type loader struct {
	exclude   []glob
	variables map[string]string
	stdin     func() ([]byte, error) // may be called again, for each cluster
}

var variableName = regexp.MustCompile(`^[_[:alpha:]]\w*$`)

func (l *loader) declareFlags(flags *flag.FlagSet) {
	flags.Func("exclude", "leave out the files and folders that match `GLOB`; may repeat", func(s string) error {
		g, err := parseGlob(s)
		l.exclude = append(l.exclude, g)
		return err
	})
	l.variables = map[string]string{}
	flags.Func("set", "fill in ${NAME} in the files, given `NAME=VALUE`; may repeat", func(s string) error {
		name, value, ok := strings.Cut(s, "=")
		if !ok || !variableName.MatchString(name) || strings.ContainsAny(value, "\r\n") {
			return errors.New("give a name and a value on one line, as in POD_CIDR=10.244.0.0/16")
		}
		l.variables[name] = value
		return nil
	})
}

// list returns a walker with the files that paths name, except those at or below a
// canonical path that omit, if not nil, accepts. It fails if a path does not exist,
// or is a folder with no config file.
func (l *loader) list(paths []string, omit func(string) bool) (*walker, error) {
	if len(paths) == 0 {
		return nil, errors.New(`no input; name a file or a folder, or "-" for standard input`)
	}
	w := walker{exclude: l.exclude, omit: omit, seen: map[string]int{}}
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil && path != "-" {
			return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
		}
		before := len(w.entries)
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			w.addFile(path)
		} else if w.addFolder(path); len(w.entries) == before && isBare(path) {
			return nil, fmt.Errorf("folder %s has no file that ends in %s; name any other file itself", path, strings.Join(configExtensions, ", "))
		}
	}
	if len(w.entries) == 0 {
		return nil, errors.New("no input is left; --exclude matches every file")
	}
	return &w, nil
}

// isBare reports whether folder has no config file at all, read or left out.
func isBare(folder string) bool {
	w := walker{seen: map[string]int{}}
	w.addFolder(folder)
	return len(w.entries) == 0
}

// withoutPath returns the cause of an error from package os.
func withoutPath(err error) error {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

// load reads a file, and fills in its variables.
func (l *loader) load(e entry) (manifest.File, error) {
	f, err := manifest.File{Name: e.name, Discovered: e.discovered}, e.err
	switch {
	case err != nil:
	case e.name == "-":
		f.Name = stdinName
		f.Data, err = l.stdin()
	default:
		f.Data, err = readFile(e.name)
	}
	return f.Expand(l.variables), withoutPath(err)
}

// errEmptyStdin is fatal even beside other files: a kubectl that failed must not
// be mistaken for a cluster with no nodes.
var errEmptyStdin = errors.New(stdinName + " is empty; did the command before the pipe fail?")

func readStdin(r io.Reader) ([]byte, error) {
	data, err := readBounded(r, 0)
	if err == nil && len(data) == 0 {
		err = errEmptyStdin
	}
	return data, err
}

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // Nothing was written.
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > manifest.MaxFileSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB; split it, or leave it out", manifest.MaxFileSize>>20)
	}
	return readBounded(f, info.Size())
}

// readBounded stops one byte past manifest's limit, so that manifest rejects the file.
func readBounded(r io.Reader, sizeHint int64) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, sizeHint+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(r, manifest.MaxFileSize+1))
	return data.Bytes(), err
}
