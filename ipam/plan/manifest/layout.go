package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/distinct"
)

// A layout says which files belong to which cluster, by the names in their paths.
// With the names eu, us, dev and prod:
//
//	eu/dev/pool.yaml    eu, dev   is cluster eu-dev's
//	eu/k3s.yaml         eu        is shared by eu-dev and eu-prod
//	lb/pool-dev.yaml    dev       is shared by eu-dev and us-dev
//	cilium.yaml                   is shared by all
//
// So a cluster is a set of names that is part of no larger one.
type layout struct {
	in         *Input
	top        string              // the folder that holds all of used; names count below it
	used       []string            // the files that gave anything, as clean paths, sorted
	files      map[string]File     // by clean path
	includers  map[string][]string // the kustomizations that list each path
	installers map[string]string   // the results of installerOf

	names  map[string]bool
	pinned map[string]string // by path, the names that count only there
	closed map[string]bool   // by key, the sets that are clusters though a larger one has them
}

// A nameSet holds the names in a path, in their order there.
type nameSet []string

func (s nameSet) key() string { return strings.Join(slices.Sorted(slices.Values(s)), "/") }

func (s nameSet) isPartOf(other nameSet) bool {
	return !slices.ContainsFunc(s, func(name string) bool { return !slices.Contains(other, name) })
}

func newLayout(in *Input) *layout {
	l := &layout{
		in: in, files: map[string]File{}, includers: map[string][]string{}, installers: map[string]string{},
		names: map[string]bool{}, pinned: map[string]string{}, closed: map[string]bool{},
	}
	l.learn(in)
	return l
}

// learn adds the files of in. One cluster may have a linked file under another name than the whole has.
func (l *layout) learn(in *Input) {
	for _, f := range in.Files {
		name := path.Clean(f.Name)
		if l.isFile(name) {
			continue
		}
		if _, skipped := slices.BinarySearch(in.Skipped, f.Name); !skipped {
			l.used = append(l.used, name)
		}
		l.files[name] = f
		for _, included := range in.loader.includes(f) {
			l.includers[included] = append(l.includers[included], name)
		}
	}
	slices.Sort(l.used)
	if len(l.used) > 0 {
		l.top = commonFolder(l.used[0], l.used[len(l.used)-1])
	}
}

func (l *layout) isFile(name string) bool { return l.files[name].Name != "" }

// builders returns file and the kustomizations that it is a part of.
func (l *layout) builders(file string) []string {
	all := []string{file}
	for i := 0; i < len(all); i++ {
		above := l.includers[all[i]]
		if kustomize.IsKustomization(all[i]) {
			above = l.includers[path.Dir(all[i])]
		}
		all = distinct.Values(append(all, above...))
	}
	return all
}

// place returns the names in a file's path, and its root: the path up to the last new one.
func (l *layout) place(file string) (names nameSet, root string) {
	root = l.top
	for _, at := range stepsTo(file, l.top) {
		var found nameSet
		switch base := path.Base(at); {
		case l.pinned[at] != "":
			found = []string{l.pinned[at]}
		case l.names[base]:
			found = []string{base}
		case at == file:
			found = l.namesInStem(file)
		}
		if !found.isPartOf(names) {
			names, root = append(names, found...), at
		}
	}
	return distinct.Values(names), root
}

func (l *layout) namesOf(file string) nameSet {
	names, _ := l.place(file)
	return names
}

// namesInStem prefers the longer name, as prod-2 to prod in values-prod-2.yaml.
func (l *layout) namesInStem(file string) (names []string) {
	all := words(stem(file))
	for start := 0; start < len(all); start++ {
		for end := len(all); end > start; end-- {
			if name := strings.Join(all[start:end], "-"); l.names[name] {
				names, start = append(names, name), end-1
				break
			}
		}
	}
	return names
}

// shares reports whether the files with these names belong to a cluster.
func (l *layout) shares(names, cluster nameSet) bool {
	return names.isPartOf(cluster) && (len(names) == len(cluster) || !l.closed[names.key()])
}

// closeInventories makes a cluster of each Ansible inventory whose names are part of another's,
// as sample is of dev/sample. One inventory never extends another.
func (l *layout) closeInventories() {
	var inventories []nameSet
	for _, file := range l.used {
		if names, root := l.place(file); isAnsibleVars(file) && isVarsFolder(segments(relative(file, root))[0]) {
			inventories = append(inventories, names)
		}
	}
	for _, names := range distinct.By(inventories, nameSet.key) {
		if slices.ContainsFunc(inventories, func(other nameSet) bool { return len(other) > len(names) && names.isPartOf(other) }) {
			l.closed[names.key()] = true
		}
	}
}

// clusters returns the paths of each cluster, by name, for Options.Clusters.
func (l *layout) clusters() map[string][]string {
	var sets []nameSet
	roots := map[string][]string{} // by key
	for _, file := range l.used {
		names, root := l.place(file)
		sets = append(sets, names)
		roots[names.key()] = append(roots[names.key()], l.pathTo(file, root))
	}
	sets = distinct.By(sets, nameSet.key)
	clusters := map[string][]string{}
	for _, set := range sets {
		if slices.ContainsFunc(sets, func(other nameSet) bool { return len(other) > len(set) && l.shares(set, other) }) {
			continue
		}
		paths := l.inherited()
		for _, part := range sets {
			if l.shares(part, set) && (len(part) > 0 || len(set) == 0) {
				paths = append(paths, roots[part.key()]...)
			}
		}
		name := l.clusterName(set)
		clusters[name] = slices.Compact(slices.Sorted(slices.Values(append(clusters[name], paths...))))
	}
	return clusters
}

// inherited returns the paths of the cluster that is being split which all its parts share.
func (l *layout) inherited() []string {
	return slices.DeleteFunc(slices.Clone(l.in.loader.Clusters[l.in.Name]), func(p string) bool {
		return l.closed[""] || len(l.namesOf(path.Clean(p))) > 0
	})
}

// pathTo returns root, or the path that led to file if root would add files that were not asked for.
func (l *layout) pathTo(file, root string) string {
	narrowest := file
	for _, given := range slices.Concat(l.in.loader.Paths, l.in.loader.Clusters[l.in.Name]) {
		switch clean := path.Clean(given); {
		case within(root, clean):
			return root
		case within(file, clean):
			narrowest = given
		}
	}
	return narrowest
}

func (l *layout) clusterName(set nameSet) string {
	name := cmp.Or(strings.Join(set, "-"), "main")
	if l.in.Name != "" {
		name = l.in.Name + "-" + name
	}
	return strings.ReplaceAll(name, "=", "-")
}
