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

// maxTotalSize is the most bytes of all files together, since all are in memory.
const maxTotalSize = 384 << 20

// A loader turns the paths on the command line into files.
type loader struct {
	exclude   []glob
	variables map[string]string
	stdin     func() ([]byte, error) // may be called again, for each cluster
	session   manifest.Session
	sizes     map[string]int // of the files that have been loaded
	total     int
}

var variableName = regexp.MustCompile(`^[_[:alpha:]]\w*$`)

func (l *loader) declareFlags(flags *flag.FlagSet) {
	flags.Func("exclude", "leave out the files and folders that match `GLOB`; may repeat", func(s string) error {
		g, err := parseGlob(s)
		l.exclude = append(l.exclude, g)
		return err
	})
	l.variables, l.sizes = map[string]string{}, map[string]int{}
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
		f.Data, err = readFile(e.name, min(manifest.MaxFileSize, maxTotalSize-l.total+l.sizes[e.name]))
	}
	l.total, l.sizes[e.name] = l.total-l.sizes[e.name]+len(f.Data), len(f.Data)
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

func readFile(name string, limit int) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // Nothing was written.
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > int64(limit) {
		return nil, fmt.Errorf("larger than the limit of %d MiB for a file, or of %d MiB for all; split it, or leave it out", manifest.MaxFileSize>>20, maxTotalSize>>20)
	}
	return readBounded(f, info.Size())
}

// readBounded stops one byte past manifest's limit, so that manifest rejects the file.
func readBounded(r io.Reader, sizeHint int64) ([]byte, error) {
	r = io.LimitReader(r, manifest.MaxFileSize+1)
	if sizeHint == 0 { // A Buffer would double in size.
		return io.ReadAll(r)
	}
	data := bytes.NewBuffer(make([]byte, 0, sizeHint+bytes.MinRead))
	_, err := data.ReadFrom(r)
	return data.Bytes(), err
}
