package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// ReadFS returns the cluster that the files and folders at paths describe, or with no
// paths all of fsys. [plan.Verify] of it is the verdict of "cidrplan check --strict".
//
// In a folder it reads the files that end in .yaml, .yml, .json, .conf or .conflist,
// templates of those, Ansible's variables, and what a kustomization lists. Hidden files
// are left out. What could not be opened or read is in the cluster's Gaps. Files of
// several clusters give a finding; use [Load] to read each by itself.
//
// The error is that of Load or of [Input.Err]. After the latter, the cluster holds the rest.
func ReadFS(fsys fs.FS, paths ...string) (plan.Cluster, error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	inputs, err := Load(fsys, Options{Paths: paths})
	if err != nil {
		return plan.Cluster{}, err
	}
	c := inputs[0].Cluster
	findings := inputs[0].Check(CheckOptions{}).Findings
	if i := slices.IndexFunc(findings, isSeveral); i >= 0 {
		c.Findings = append(slices.DeleteFunc(slices.Clone(c.Findings), isConflict), findings[i])
	}
	return c, inputs[0].Err()
}

// Options tell [Load] what to read. Paths have slashes, and reach the file system as they
// are, so one that takes ".." or absolute paths may be given those.
type Options struct {
	// Paths are the files and folders to read. All clusters share them, except for the
	// parts that Clusters gives to others.
	Paths []string
	// Clusters has the files and folders of each cluster, by name. Where they nest,
	// the innermost decides. A cluster also has what its kustomizations build on. If
	// Clusters is empty, there is one, with no name.
	Clusters map[string][]string
	// Exclude leaves out what matches any of these patterns, by the rules of .gitignore.
	// A pattern may not begin with "!".
	Exclude []string
	// Variables are filled in, as by [File.Expand].
	Variables map[string]string

	// Edit, if not nil, states what the files do not: see [plan.Cluster.WithRanges]. It may
	// be called often, with each cluster and each overlay's version of it. If it supplies
	// a range, a folder in which nothing is known is no error.
	Edit func(name string, c plan.Cluster) plan.Cluster
	// Complete is for callers that hand out addresses, to whom a node in an unread file
	// would look like free space. A file that is malformed, cannot be opened, or is named
	// and gives nothing is then an error, and Held has what other overlays use.
	Complete bool

	// RealPath, if not nil, returns a path with its links resolved, so that a file is read
	// once however it is reached. Without it, a link from one linked folder to another is
	// not followed, and is a gap.
	RealPath func(name string) string
}

// An Input is what [Load] read for one cluster. Judge it with [Input.Check], which unlike
// [plan.Verify] of its Cluster sees each overlay, and files that are several clusters'.
type Input struct {
	Name    string // its key in Options.Clusters
	Cluster plan.Cluster

	Files    []File   // those that were loaded for it, as [PoolsConfigMap] takes them
	Skipped  []string // the files in which nothing was recognized, sorted
	Errors   []*Error // for what could not be read; Cluster holds the rest
	Unopened []*Error // for what a folder holds that could not be opened, which is only a gap

	loader   *loader
	overlays *reading // if other overlays build the cluster differently
	unused   []*Error // for the files that are named and gave nothing
}

// Err joins in.Errors. It wraps [ErrUnrecognized] if nothing is known in a folder, or at all.
func (in *Input) Err() error { return joined(in.Errors) }

// Load reads as [ReadFS] does, and returns an Input for each cluster, sorted by name. It
// fails with [fs.ErrNotExist] if a path does not exist, and with [fs.ErrInvalid] if a pattern
// is malformed or a cluster is left with no file. Other errors are in each Input, and in its cluster's Gaps.
func Load(fsys fs.FS, o Options) ([]*Input, error) {
	l := &loader{fsys: fsys, Options: o, realPaths: map[string]string{}, loaded: map[string][]byte{}, mentions: map[string][]mention{}}
	if len(o.Paths)+len(o.Clusters) == 0 {
		return nil, fmt.Errorf("manifest: %w: no input; name a file or a folder", fs.ErrInvalid)
	}
	for _, pattern := range o.Exclude {
		g, err := parseGlob(pattern)
		if err != nil {
			return nil, fmt.Errorf("manifest: %w: cannot exclude %s: %w", fs.ErrInvalid, phrase.Quote(pattern), err)
		}
		l.globs = append(l.globs, g)
	}
	return l.load(o.Clusters, slices.Sorted(maps.Keys(o.Clusters)), func(name string) string { return name })
}

// A loader is the state of one call of Load.
type loader struct {
	Options
	session
	fsys      fs.FS
	globs     []glob
	realPaths map[string]string
	loaded    map[string][]byte
	total     int // bytes in loaded
	mentions  map[string][]mention
	searched  int // bytes read to find mentions
}

func (l *loader) realPath(name string) string {
	if l.RealPath == nil {
		return path.Clean(name)
	}
	if _, ok := l.realPaths[name]; !ok {
		l.realPaths[name] = l.RealPath(name)
	}
	return l.realPaths[name]
}

// load reads the clusters with these names. Edit knows each as editAs says.
func (l *loader) load(clusters map[string][]string, names []string, editAs func(string) string) ([]*Input, error) {
	owners := map[string][]string{}
	for name, paths := range clusters {
		for _, p := range paths {
			owners[l.realPath(p)] = append(owners[l.realPath(p)], name)
		}
	}
	shared, err := l.gather(l.Paths, func(p string) bool { return owners[p] != nil }, nil)
	if err != nil {
		return nil, err
	}
	if len(clusters) == 0 {
		in, err := shared.input("", nil)
		if err != nil {
			return nil, err
		}
		return []*Input{in}, nil
	}
	idle := shared.setAside()
	inputs := make([]*Input, len(names))
	for i, name := range names {
		b, err := l.gather(clusters[name], func(p string) bool { return owners[p] != nil && !slices.Contains(owners[p], name) }, shared)
		if err == nil {
			inputs[i], err = b.input(editAs(name), idle)
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (l *loader) edit(name string, c plan.Cluster) plan.Cluster {
	if l.Edit == nil {
		return c
	}
	return l.Edit(name, c)
}

// input reads b as one cluster. The idle files are skipped unread.
func (b *bundle) input(name string, idle []string) (*Input, error) {
	var named []string
	for i, f := range b.files {
		if !f.Discovered {
			named = append(named, f.Name)
		}
		// No dump is a template, and a folder may hold any empty file.
		b.files[i].Discovered = f.Discovered && (!b.Complete || hasTemplateName(f.Name) || !isConfigFile(f.Name) || isBlank(f))
	}
	r := b.read(b.files, b.leftOut)
	c := r.finish()
	in := &Input{Name: name, Files: b.files, Errors: slices.Concat(b.failures, r.errs), Unopened: b.unopened, loader: b.loader}
	in.Skipped = slices.Compact(slices.Sorted(slices.Values(append(r.skipped(c), idle...))))
	if len(r.rivals) > 0 {
		in.overlays = r
	}
	stated := slices.ContainsFunc(b.edit(name, plan.Cluster{}).Networks, func(n plan.Network) bool {
		return n.Role == plan.RolePod || n.Role == plan.RoleService
	})
	unknown := b.unknownFolders(in, c, r, named)
	if len(b.files)+len(b.others)+len(in.Errors)+len(in.Unopened)+len(unknown) == 0 {
		return nil, fmt.Errorf("manifest: %w: no input is left; what is excluded matches every file", fs.ErrInvalid)
	}
	if b.Complete {
		in.Errors, in.Unopened = slices.Concat(in.Errors, in.Unopened, in.unused, templateErrors(c)), nil
		c.Gaps = append(slices.DeleteFunc(c.Gaps, func(g plan.Gap) bool { return g.Check == plan.GapUnrecognized }), emptyDumps(b.files, c)...)
	}
	isBare := len(c.Files)+len(c.Findings)+len(c.Gaps)+len(in.Errors) == 0
	if !stated && !isBare {
		in.Errors = append(in.Errors, unknown...)
	}
	c.Gaps = slices.Concat(c.Gaps, unreadableGap(in.Errors, "file", "read"), unreadableGap(in.Unopened, "path", "opened"))
	if isBare && !stated { // The ranges are gaps, which the caller may yet close.
		for _, e := range in.unused {
			unknown = append(unknown, &Error{e.Source, nothingKnown, ErrUnrecognized})
		}
		in.Errors, in.Unopened = slices.Concat(unknown, in.Unopened), nil
		if len(in.Errors) == 0 {
			in.Errors = []*Error{{plan.Source{File: cmp.Or(slices.Concat(b.folders, b.Paths)...)}, nothingKnown, ErrUnrecognized}}
		}
	}
	in.Cluster = b.edit(name, c)
	if b.Complete {
		for _, variant := range in.variants() {
			in.Cluster.Held = append(in.Cluster.Held, variant.InUse()...)
		}
	} else {
		in.Cluster.Gaps = append(in.Cluster.Gaps, b.whereRangesMayBe(in)...)
	}
	return in, nil
}

// unknownFolders returns an error for each named folder that gave nothing, and notes such files in in.unused.
func (b *bundle) unknownFolders(in *Input, c plan.Cluster, r *reading, named []string) (errs []*Error) {
	inGap := map[string]bool{}
	for _, g := range c.Gaps {
		for _, s := range g.Sources {
			inGap[s.File] = inGap[s.File] || g.Check == plan.GapKustomize || g.Check == plan.GapKustomizeBase
		}
	}
	isKnown := func(name string) bool { // if only as an error, a gap, or a part of a kustomization
		_, skipped := slices.BinarySearch(in.Skipped, name)
		return !skipped || inGap[name] || len(c.Files) > 0 && (r.overlays.Included[tree.CleanPath(name)] || kustomize.IsKustomization(name))
	}
	for _, name := range named {
		if !isKnown(name) {
			in.unused = append(in.unused, &Error{plan.Source{File: name}, "nothing was recognized, so what it should list would look free; dump it again, or leave it out", ErrUnrecognized})
		}
	}
	for _, folder := range b.folders {
		switch files := b.below(folder); {
		case len(files) > 0 && !slices.ContainsFunc(files, isKnown):
			errs = append(errs, &Error{plan.Source{File: folder}, "in this folder, " + nothingKnown, ErrUnrecognized})
		case len(files) == 0 && b.hasNoConfig(folder):
			reason := "this folder has no file that ends in " + strings.Join(configExtensions, ", ") + "; name any other file itself"
			errs = append(errs, &Error{plan.Source{File: folder}, reason, ErrUnrecognized})
		}
	}
	return errs
}

// hasNoConfig counts the files that are left out too.
func (l *loader) hasNoConfig(folder string) bool {
	w := l.newWalker(nil, func(string) bool { return false })
	w.addFolder(folder)
	return len(w.entries) == 0
}

// templateErrors returns an error for each file of which only the literal part was read.
func templateErrors(c plan.Cluster) (errs []*Error) {
	for _, g := range c.Gaps {
		for _, s := range g.Sources {
			if g.Check == plan.GapTemplate {
				errs = append(errs, &Error{s, "a template, so what it should list would look free; " + g.Fix, ErrSyntax})
			}
		}
	}
	return errs
}

func isBlank(f File) bool { return len(bytes.Trim(f.Data, "\xef\xbb\xbf\xff\xfe\x00 \t\r\n")) == 0 }

// emptyDumps returns a gap for each empty file beside a dump of nodes, as a kubectl that failed leaves.
func emptyDumps(files []File, c plan.Cluster) (gaps []plan.Gap) {
	hasNodes := map[string]bool{}
	for _, n := range c.Nodes {
		hasNodes[path.Dir(n.Source.File)] = true
	}
	for _, f := range files {
		if at := (plan.Source{File: f.Name}); hasNodes[path.Dir(f.Name)] && isBlank(f) {
			gaps = append(gaps, plan.Gap{
				Check: plan.GapUnrecognized, Minor: true, Sources: []plan.Source{at},
				Reason: at.String() + " is empty", Fix: "if it should list nodes, dump it again, or their blocks may be given out here",
			})
		}
	}
	return gaps
}
