package manifest

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// configExtensions select the files of a folder. A file that is named is read whatever its extension.
var configExtensions = []string{".yaml", ".yml", ".json", ".conf", ".conflist"}

// isConfigName accepts "a.yaml", "a.yaml.j2" and "a.tftpl", but not "a.sh.j2".
func isConfigName(name string) bool {
	if name = path.Base(name); hasTemplateName(name) {
		if name = strings.TrimSuffix(name, path.Ext(name)); extension(name) == "" {
			return true
		}
	}
	return slices.Contains(configExtensions, extension(name)) || name == "Kustomization"
}

// isConfigFile also accepts "group_vars/all" and "group_vars/all/main", which need no extension.
func isConfigFile(name string) bool {
	return isConfigName(name) || extension(name) == "" && isAnsibleVars(name)
}

func isAnsibleVars(name string) bool {
	return slices.ContainsFunc(segments(path.Dir(name)), isVarsFolder)
}

func isVarsFolder(name string) bool { return name == "group_vars" || name == "host_vars" }

// An entry is a file to read, or a path that could not be looked into.
type entry struct {
	name       string
	discovered bool // in a folder, rather than named
	err        error
}

// A walker lists the files that paths name, each once however it is reached.
type walker struct {
	*loader
	exclude []glob
	omit    func(realPath string) bool
	seen    map[string]int // by real path: how many entries came before it
	entries []entry
	others  []string // the regular files that are no config by their names
}

func (l *loader) newWalker(exclude []glob, omit func(string) bool) *walker {
	return &walker{loader: l, exclude: exclude, omit: omit, seen: map[string]int{}}
}

func (w *walker) hasSeen(name string) bool {
	_, seen := w.seen[w.realPath(name)]
	return seen
}

// visit reports whether a path is wanted, and has not been visited before.
func (w *walker) visit(name string) bool {
	if w.hasSeen(name) || w.omit(w.realPath(name)) {
		return false
	}
	w.seen[w.realPath(name)] = len(w.entries)
	return true
}

func (w *walker) excludes(root, name string, isFolder bool) bool {
	return slices.ContainsFunc(w.exclude, func(g glob) bool { return g.matches(root, name, isFolder) })
}

// addFile adds a file that is named.
func (w *walker) addFile(name string) {
	if w.excludes(".", name, false) {
		return
	}
	if i, seen := w.seen[w.realPath(name)]; seen {
		w.entries[i].discovered, w.entries[i].err = false, nil
	} else if w.visit(name) {
		w.entries = append(w.entries, entry{name: name})
	}
}

// addFolder adds the config files below root in name order, except hidden ones.
// Links are followed last, so that a file keeps its own name if it has one there.
func (w *walker) addFolder(root string) {
	if root = path.Clean(root); root != "." && w.excludes(".", root, true) {
		return
	}
	links := w.folder(root, root)
	for i, direct := 0, len(links); i < len(links); i++ {
		name := links[i]
		switch info, err := fs.Stat(w.fsys, name); {
		case err == nil && !info.IsDir():
			w.file(name, info.Mode())
		case err == nil && (i < direct || w.RealPath != nil):
			links = append(links, w.folder(root, name)...)
		case err == nil:
			w.entries = append(w.entries, entry{name, true, errors.New("a link in a linked folder, which may be a loop")})
		case isConfigName(name), extension(name) == "": // It may have been a folder.
			w.entries = append(w.entries, entry{name, true, errors.New("the link leads nowhere")})
		}
	}
}

// folder adds the files below dir, and returns the links that it did not follow.
func (w *walker) folder(root, dir string) (links []string) {
	if !w.visit(dir) {
		return nil
	}
	children, err := fs.ReadDir(w.fsys, dir)
	if err != nil {
		w.entries = append(w.entries, entry{dir, true, err})
	}
	for _, child := range children {
		switch name := path.Join(dir, child.Name()); {
		case strings.HasPrefix(child.Name(), "."), w.excludes(root, name, child.IsDir()):
		case child.Type()&fs.ModeSymlink != 0:
			links = append(links, name)
		default:
			w.realPaths[name] = path.Join(w.realPath(dir), child.Name()) // This saves resolving it.
			if child.IsDir() {
				links = append(links, w.folder(root, name)...)
			} else {
				w.file(name, child.Type())
			}
		}
	}
	return links
}

func (w *walker) file(name string, mode fs.FileMode) {
	switch {
	case !isConfigFile(name):
		if mode.IsRegular() && !w.omit(w.realPath(name)) {
			w.others = append(w.others, name)
		}
	case !w.visit(name):
	case mode.IsRegular():
		w.entries = append(w.entries, entry{name, true, nil})
	default: // Opening a FIFO would wait for a writer.
		w.entries = append(w.entries, entry{name, true, errors.New("not a regular file")})
	}
}

// below returns the config files in a folder that was searched.
func (w *walker) below(folder string) (names []string) {
	for _, e := range w.entries {
		if within(w.realPath(e.name), w.realPath(folder)) || e.discovered && within(e.name, path.Clean(folder)) {
			names = append(names, e.name)
		}
	}
	return names
}

// isExcluded reports whether name is excluded, as seen from any folder above it.
func (w *walker) isExcluded(name string) bool {
	for above := name; ; above = path.Dir(above) {
		if w.excludes(path.Dir(above), name, extension(name) == "") {
			return true
		}
		if above == path.Dir(above) {
			return false
		}
	}
}

// isAnothers reports whether name is another cluster's. A cluster's folder may lie in another's.
func (w *walker) isAnothers(name string) bool {
	for above := name; !w.omit(w.realPath(above)); above = path.Dir(above) {
		if w.hasSeen(above) || above == path.Dir(above) {
			return false
		}
	}
	return true
}
