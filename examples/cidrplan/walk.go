package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The extensions that select the files of a folder. A file that is named on the
// command line is read whatever its extension.
var (
	configExtensions   = []string{".yaml", ".yml", ".json", ".conf", ".conflist"}
	templateExtensions = []string{".j2", ".jinja", ".jinja2", ".tftpl", ".tpl", ".tmpl", ".gotmpl", ".template", ".envsubst"}
)

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

func isTemplateName(name string) bool { return slices.Contains(templateExtensions, extension(name)) }

// isConfigName accepts "a.yaml", "a.yaml.j2" and "a.tftpl", but not "a.sh.j2".
func isConfigName(name string) bool {
	if isTemplateName(name) {
		if name = strings.TrimSuffix(name, filepath.Ext(name)); extension(name) == "" {
			return true
		}
	}
	return slices.Contains(configExtensions, extension(name)) || name == "Kustomization"
}

func isConfigFile(name string) bool { return isConfigName(filepath.Base(name)) || isAnsibleVars(name) }

// isAnsibleVars accepts "group_vars/all" and "group_vars/all/main", which need no extension.
func isAnsibleVars(name string) bool {
	return extension(name) == "" && slices.ContainsFunc(segments(filepath.Dir(name)), func(dir string) bool { return dir == "group_vars" || dir == "host_vars" })
}

// An entry is a file to read, or a path that could not be looked into.
type entry struct {
	name, canonical string
	discovered      bool // in a folder, rather than named on the command line
	err             error
}

// A walker lists the files that paths name, each once however it is reached.
type walker struct {
	exclude []glob
	omit    func(canonical string) bool // may be nil
	seen    map[string]int              // by canonical path: how many entries came before it
	entries []entry
}

// canonical returns the absolute path of name with its links resolved, as far as they can be.
func canonical(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

// visit reports whether a canonical path is wanted, and has not been visited before.
func (w *walker) visit(key string) bool {
	if _, seen := w.seen[key]; seen || w.omit != nil && w.omit(key) {
		return false
	}
	w.seen[key] = len(w.entries)
	return true
}

func (w *walker) excludes(root, name string, isFolder bool) bool {
	return slices.ContainsFunc(w.exclude, func(g glob) bool { return g.matches(root, name, isFolder) })
}

// addFile adds a file that is named on the command line.
func (w *walker) addFile(name string) {
	if w.excludes(".", name, false) {
		return
	}
	if i, seen := w.seen[canonical(name)]; seen {
		w.entries[i].discovered, w.entries[i].err = false, nil
	} else if w.visit(canonical(name)) {
		w.entries = append(w.entries, entry{name: name, canonical: canonical(name)})
	}
}

// addFolder adds the config files below root in name order, except hidden ones.
// Links are followed last, so that a file keeps its own name if it has one there.
func (w *walker) addFolder(root string) {
	if root = filepath.Clean(root); root != "." && w.excludes(".", root, true) {
		return
	}
	for links := w.folder(root, root); len(links) > 0; links = links[1:] {
		info, err := os.Stat(links[0])
		switch name := links[0]; {
		case err == nil && info.IsDir():
			links = append(links, w.folder(root, name)...)
		case err == nil:
			w.file(name, info.Mode())
		case isConfigName(filepath.Base(name)), extension(name) == "": // It may have been a folder.
			w.entries = append(w.entries, entry{name, canonical(name), true, errors.New("the link leads nowhere")})
		}
	}
}

// folder adds the files below dir, and returns the links that it did not follow.
func (w *walker) folder(root, dir string) (links []string) {
	if !w.visit(canonical(dir)) {
		return nil
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		w.entries = append(w.entries, entry{dir, canonical(dir), true, err})
	}
	for _, child := range children {
		switch name := filepath.Join(dir, child.Name()); {
		case strings.HasPrefix(child.Name(), "."), w.excludes(root, name, child.IsDir()):
		case child.Type()&fs.ModeSymlink != 0:
			links = append(links, name)
		case child.IsDir():
			links = append(links, w.folder(root, name)...)
		default:
			w.file(name, child.Type())
		}
	}
	return links
}

func (w *walker) file(name string, mode fs.FileMode) {
	if !isConfigFile(name) {
		return
	}
	e := entry{name: name, canonical: canonical(name), discovered: true}
	if !w.visit(e.canonical) {
		return
	}
	if !mode.IsRegular() { // Opening a FIFO would wait for a writer.
		e.err = errors.New("not a regular file")
	}
	w.entries = append(w.entries, e)
}
