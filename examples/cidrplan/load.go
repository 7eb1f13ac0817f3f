package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/cidrplan/ipam/plan/manifest"
)

// A loader reads the paths on the command line.
type loader struct {
	manifest.Options
	overrides
	stdin io.Reader
	named map[string]bool // the paths on the command line
}

var variableName = regexp.MustCompile(`^[_[:alpha:]]\w*$`)

func (l *loader) declareFlags(flags *flag.FlagSet) {
	flags.Func("exclude", "leave out the files and folders that match `GLOB`; may repeat", func(s string) error {
		l.Exclude = append(l.Exclude, filepath.ToSlash(s))
		return nil
	})
	l.Variables = map[string]string{}
	flags.Func("set", "fill in ${NAME} in the files, given `NAME=VALUE`; may repeat", func(s string) error {
		name, value, ok := strings.Cut(s, "=")
		if !ok || !variableName.MatchString(name) || strings.ContainsAny(value, "\r\n") {
			return errors.New("give a name and a value on one line, as in POD_CIDR=10.244.0.0/16")
		}
		l.Variables[name] = value
		return nil
	})
}

const stdinName = "<stdin>"

// loadAll reads each of the clusters, or with none the one that paths describe.
func (l *loader) loadAll(paths []string, clusters map[string][]string) ([]*manifest.Input, error) {
	all := slices.Concat(append(slices.Collect(maps.Values(clusters)), paths)...)
	if len(all) == 0 {
		return nil, errors.New(`no input; name a file or a folder, or "-" for standard input`)
	}
	if err := l.requireClusters(clusters); err != nil {
		return nil, err
	}
	l.named = map[string]bool{}
	for _, name := range slashed(all) {
		l.named[name] = true
	}
	var files disk
	if slices.Contains(all, "-") {
		var err error
		if files.stdin, err = io.ReadAll(io.LimitReader(l.stdin, manifest.MaxFileSize+1)); err != nil {
			return nil, fmt.Errorf("%s: %w", stdinName, err)
		} else if len(files.stdin) == 0 { // Fatal even beside other files: a kubectl that failed is no cluster without nodes.
			return nil, errors.New(stdinName + " is empty; did the command before the pipe fail?")
		}
	}
	o := l.Options
	o.Paths, o.Clusters, o.Edit, o.RealPath = slashed(paths), map[string][]string{}, l.apply, realPath
	for name, own := range clusters {
		o.Clusters[name] = slashed(own)
	}
	return manifest.Load(files, o)
}

// load reads as much as it can, and fails if nothing is known. It is for commands that
// only report, and so can skip unrelated files.
func (l *loader) load(paths []string) (*manifest.Input, error) {
	inputs, err := l.loadAll(paths, nil)
	if err != nil {
		return nil, err
	}
	switch in, c := inputs[0], inputs[0].Cluster; {
	case len(c.Files) > 0:
		return in, nil
	case len(in.Errors) > 0:
		return nil, l.withNextStep(in)
	case len(l.ranges) > 0:
		return in, nil
	case len(c.Findings) > 0:
		return nil, errors.New(c.Findings[0].String())
	default:
		return nil, errors.Join(errors.New(c.Gaps[0].String()), l.withNextStep(in))
	}
}

// loadWhole is for commands that hand out addresses or write config, and fails on any file that was not read.
func (l *loader) loadWhole(paths []string) (*manifest.Input, error) {
	l.Complete = true
	in, err := l.load(paths)
	if err != nil {
		return nil, err
	}
	return in, in.Err()
}

func slashed(paths []string) []string {
	names := make([]string, len(paths))
	for i, p := range paths {
		if names[i] = filepath.ToSlash(p); p == "-" {
			names[i] = stdinName
		}
	}
	return names
}

// realPath returns the absolute path of name with its links resolved, as far as they can be.
func realPath(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	return filepath.ToSlash(name)
}

// disk is the OS's files by any path, where os.DirFS refuses ".." and absolute ones, and standard input.
type disk struct{ stdin []byte }

func (d disk) Open(name string) (fs.File, error) {
	if name == stdinName && d.stdin != nil {
		return piped{bytes.NewReader(d.stdin)}, nil
	}
	return os.Open(name)
}

// Stat does not open the file, which for a FIFO would wait.
func (d disk) Stat(name string) (fs.FileInfo, error) {
	if name == stdinName && d.stdin != nil {
		return piped{bytes.NewReader(d.stdin)}, nil
	}
	return os.Stat(name)
}

// piped is standard input as an fs.File, and its fs.FileInfo.
type piped struct{ *bytes.Reader }

func (p piped) Stat() (fs.FileInfo, error) { return p, nil }
func (piped) Close() error                 { return nil }
func (piped) Name() string                 { return stdinName }
func (piped) Mode() fs.FileMode            { return fs.ModeNamedPipe }
func (piped) ModTime() time.Time           { return time.Time{} }
func (piped) IsDir() bool                  { return false }
func (piped) Sys() any                     { return nil }
