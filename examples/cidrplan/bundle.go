package main

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// A bundle is the files that some paths lead to.
type bundle struct {
	files              []manifest.File
	named              map[string]bool // on the command line, rather than found in a folder
	folders            []folder        // on the command line
	unopened, failures []fileError     // as in an input
	walker             *walker
	// idle holds, by clean path, the files that setAside took out of files.
	idle map[string]manifest.File
}

// A folder is one that the command line names, and the files below it.
type folder struct {
	name  string
	files []string
}

func cleanPath(name string) string { return path.Clean(filepath.ToSlash(name)) }

func isKustomization(name string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(name))
}

// gather loads the files that paths name, except those at or below a canonical path that
// omit accepts, and adds those of shared. Either may be nil.
func (l *loader) gather(paths []string, omit func(string) bool, shared *bundle) (bundle, error) {
	if shared == nil && len(paths) == 0 {
		return bundle{}, errors.New(`no input; name a file or a folder, or "-" for standard input`)
	}
	b, err := l.loadPaths(paths, omit, shared)
	if err == nil && len(b.files)+len(b.unopened)+len(b.failures) == 0 {
		err = errors.New("no input is left; --exclude matches every file")
	}
	return b, err
}

func (l *loader) loadPaths(paths []string, omit func(string) bool, shared *bundle) (bundle, error) {
	if shared == nil {
		shared = &bundle{walker: new(walker)}
	}
	w, err := l.list(paths, omit)
	if err != nil {
		return bundle{}, err
	}
	b := bundle{named: map[string]bool{}, walker: w, unopened: slices.Clone(shared.unopened), failures: slices.Clone(shared.failures)}
	maps.Copy(b.named, shared.named)
	for _, e := range w.entries {
		if _, isShared := shared.walker.seen[e.canonical]; !isShared {
			if err := l.add(&b, e); err != nil {
				return bundle{}, err
			}
		}
	}
	for _, name := range paths {
		if below := w.below(name); len(below) > 0 {
			b.folders = append(b.folders, folder{name, below})
		}
	}
	l.addIncludes(&b, shared)
	b.files = append(b.files, shared.files...)
	return b, nil
}

// add loads a file into b, or notes why it cannot.
func (l *loader) add(b *bundle, e entry) error {
	switch f, err := l.load(e); {
	case errors.Is(err, errEmptyStdin):
		return err
	case err == nil:
		if b.files = append(b.files, f); !e.discovered {
			b.named[f.Name] = true
		}
	case e.discovered:
		b.unopened = append(b.unopened, fileError{plan.Source{File: f.Name}, err.Error()})
	default:
		b.failures = append(b.failures, fileError{plan.Source{File: f.Name}, err.Error()})
	}
	return nil
}

// addIncludes adds what b's kustomizations list in the folders that were searched, whatever
// its extension, and marks what was left out on purpose, so that it is not missed.
func (l *loader) addIncludes(b, shared *bundle) {
	w, done := b.walker, map[string]bool{}
	var includes []string
	for _, f := range b.files {
		done[cleanPath(f.Name)], includes = true, append(includes, f.Includes()...)
	}
	seen := func(name string) bool {
		key := canonical(name)
		_, own := w.seen[key]
		_, isShared := shared.walker.seen[key]
		return own || isShared
	}
	for _, name := range includes {
		if done[name] {
			continue
		}
		done[name] = true
		switch info, err := os.Stat(name); {
		case shared.idle[name].Name != "":
			b.files = append(b.files, shared.idle[name])
		case w.leavesOut(name), err == nil && seen(name) && (!info.IsDir() || hasKustomization(name)):
			b.files = append(b.files, manifest.File{Name: name, LeftOut: true}) // If it is read under this name, that counts.
		case err == nil && info.Mode().IsRegular() && seen(filepath.Dir(name)):
			_ = l.add(b, entry{name: filepath.FromSlash(name), discovered: true}) // It is not standard input.
		}
	}
}

func hasKustomization(folder string) bool {
	children, _ := os.ReadDir(folder) // One that cannot be read has been reported.
	return slices.ContainsFunc(children, func(child os.DirEntry) bool { return isKustomization(child.Name()) })
}

// setAside takes the files that can matter to no cluster out of b, which many clusters
// share, and returns their names. Otherwise each cluster would cost as much as all of b.
func (l *loader) setAside(b *bundle) (idle []string) {
	result := l.session.Read(b.files...)
	needed := map[string]bool{}
	for _, f := range b.files {
		for _, name := range f.Includes() {
			needed[name] = true
		}
	}
	b.idle = map[string]manifest.File{}
	b.files = slices.DeleteFunc(b.files, func(f manifest.File) bool {
		_, skipped := slices.BinarySearch(result.Skipped, f.Name)
		if !skipped || !f.Discovered || needed[cleanPath(f.Name)] || isKustomization(f.Name) {
			return false
		}
		b.idle[cleanPath(f.Name)], idle = f, append(idle, f.Name)
		return true
	})
	return idle
}

// below returns the files in a folder that was searched.
func (w *walker) below(folder string) (names []string) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return nil
	}
	prefix, realPrefix := strings.TrimPrefix(cleanPath(folder)+"/", "./"), canonical(folder)+string(filepath.Separator)
	for _, e := range w.entries {
		if strings.HasPrefix(e.canonical, realPrefix) || e.discovered && strings.HasPrefix(cleanPath(e.name), prefix) {
			names = append(names, e.name)
		}
	}
	return names
}

// leavesOut reports whether name is another cluster's, or --exclude matches it as seen
// from any folder above it.
func (w *walker) leavesOut(name string) bool {
	for above := filepath.FromSlash(name); ; above = filepath.Dir(above) {
		if w.omit != nil && w.omit(canonical(above)) || w.excludes(filepath.Dir(above), name, extension(name) == "") {
			return true
		}
		if above == filepath.Dir(above) {
			return false
		}
	}
}
