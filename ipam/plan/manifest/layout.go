package manifest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan"
)

// The names of folders and files that clusters share, and of folders that hold one for each cluster.
var (
	sharedNames = strings.Fields("all base bases common components default defaults global infra infrastructure lib shared")
	fleetNames  = strings.Fields("clusters environments envs inventories inventory overlays sites")
)

// A layout works out from paths which files belong to which cluster. A root is a folder or
// file that is one cluster's. A file belongs to the innermost root that has it, or else to
// all clusters. Roots of one name are one cluster, as talos/east and apps/east are.
type layout struct {
	in        *Input
	used      []string            // the files that gave anything, as clean paths, sorted
	files     map[string]File     // by clean path
	includers map[string][]string // the kustomizations that list each path

	roots     map[string]string // the name of each
	depth     map[string]int    // by name: how many folders above its roots it takes to tell them apart
	conflicts [][2]string       // of files
}

func newLayout(in *Input) *layout {
	l := &layout{in: in, files: map[string]File{}, includers: map[string][]string{}, roots: map[string]string{}, depth: map[string]int{}}
	for _, f := range in.Files {
		name := path.Clean(f.Name)
		if _, skipped := slices.BinarySearch(in.Skipped, f.Name); !skipped {
			l.used = append(l.used, name)
		}
		l.files[name] = f
		for _, included := range in.loader.includes(f) {
			l.includers[included] = append(l.includers[included], name)
		}
	}
	slices.Sort(l.used)
	return l
}

func (l *layout) isFolder(name string) bool { return l.files[name].Name == "" }

// rootOf returns the innermost root at or above name, or "".
func (l *layout) rootOf(name string) string {
	for ; l.roots[name] == ""; name = path.Dir(name) {
		if name == path.Dir(name) {
			return ""
		}
	}
	return name
}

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

// part adds the roots that part the two files of each conflict among findings, and
// returns the conflicts that this ends.
func (l *layout) part(findings []plan.Finding) (parted []plan.Finding) {
	deepened := map[string]bool{}
	before := maps.Clone(l.roots)
	for _, f := range findings {
		if len(f.Sources) < 2 || !isConflict(f) && (f.Code != plan.CodeContradiction || !l.areInstallers(f)) {
			continue
		}
		a, b := path.Clean(f.Sources[0].File), path.Clean(f.Sources[1].File)
		rootA, rootB, ok := l.partingRoots(a, b)
		if builders := l.builders(a); !ok || !isSeveral(f) && slices.ContainsFunc(l.builders(b), func(k string) bool { return slices.Contains(builders, k) }) {
			continue // What is built together is one cluster's.
		}
		l.addRoot(rootA, rootB)
		l.addRoot(rootB, rootA)
		name := l.roots[l.rootOf(a)]
		if name == l.roots[l.rootOf(b)] && !deepened[name] {
			deepened[name] = true
			l.depth[name]++
		}
		if pair := [2]string{a, b}; !slices.Contains(l.conflicts, pair) {
			l.conflicts = append(l.conflicts, pair)
		} else if len(deepened) == 0 && maps.Equal(before, l.roots) {
			continue // It has been tried.
		}
		parted = append(parted, f)
	}
	return parted
}

// areInstallers reports whether the places of f are in the configs of two installers.
func (l *layout) areInstallers(f plan.Finding) bool {
	a, b := installerOf(l.files[path.Clean(f.Sources[0].File)]), installerOf(l.files[path.Clean(f.Sources[1].File)])
	return a != "" && b != "" && a != b
}

// partingRoots cuts two paths after the first name in which they differ:
// k8s/east/pool.yaml and k8s/west/pool.yaml part as k8s/east and k8s/west.
func (l *layout) partingRoots(a, b string) (rootA, rootB string, ok bool) {
	as, bs := segments(a), segments(b)
	i := 0
	for i < min(len(as), len(bs)) && as[i] == bs[i] {
		i++
	}
	if i == min(len(as), len(bs)) || l.isFolder(a) || l.isFolder(b) {
		return "", "", false
	}
	cut := func(own, other []string) string {
		end := i
		switch {
		case isVarsFolder(own[i]) && (isVarsFolder(other[i]) || i == len(other)-1), i > 0 && isVarsFolder(own[i-1]) && stem(own[i]) == "all":
			return "" // They are parts of one inventory.
		case isVarsFolder(own[i]):
			return path.Dir(strings.Join(own[:i+1], "/"))
		}
		for end < len(own)-1 && (own[end] == "" || own[end] == ".." || slices.Contains(sharedNames, own[end])) {
			end++ // The rest of such a folder stays shared.
		}
		return strings.Join(own[:end+1], "/")
	}
	rootA, rootB = cut(as, bs), cut(bs, as)
	return rootA, rootB, rootA != "" && rootB != ""
}

func stem(file string) string {
	name := path.Base(file)
	for isConfigName(name) && path.Ext(name) != "" && path.Ext(name) != name {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func words(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-_.", r) })
}

// addRoot names a folder after itself, and a file after what tells it from its rival:
// beside values-west.yaml, values-east.yaml is "east".
func (l *layout) addRoot(root, rival string) {
	name := path.Base(root)
	switch {
	case l.roots[root] != "":
		return
	case root == ".":
		name = "main"
	case l.isFolder(root):
	case slices.Contains(sharedNames, path.Base(path.Dir(root))) && path.Dir(root) != path.Dir(rival):
		name = path.Base(path.Dir(root))
	default:
		name = stem(root)
		own := slices.DeleteFunc(words(name), func(w string) bool { return slices.Contains(words(stem(rival)), w) })
		if short := strings.Join(own, "-"); len(own) < len(words(name)) && strings.Trim(short, "-0123456789") != "" {
			name = short
		}
	}
	l.roots[root] = name
}

// partTwins makes roots of sibling folders that are laid out alike. Clusters that
// contradict each other in nothing show only so.
func (l *layout) partTwins() bool {
	if l.in.Name != "" { // The caller has drawn the lines.
		return false
	}
	type position struct{ above, below string }
	folders := map[position][]string{}
	for _, file := range l.used {
		names := segments(file)
		for i := range len(names) - 1 {
			if !kustomize.IsKustomization(file) && !slices.Contains(sharedNames, names[i]) && !slices.ContainsFunc(names[:i+1], isVarsFolder) {
				at := position{strings.Join(names[:i], "/"), path.Join(names[i+1:]...)}
				folders[at] = append(folders[at], strings.Join(names[:i+1], "/"))
			}
		}
	}
	likeness := map[string]int{} // An installer's config counts as two files.
	for at, siblings := range folders {
		for _, folder := range siblings {
			if len(siblings) < 2 {
				break
			}
			if likeness[folder]++; slices.Contains(fleetNames, path.Base(at.above)) || installerOf(l.files[path.Join(folder, at.below)]) != "" {
				likeness[folder]++
			}
		}
	}
	for folder, n := range likeness {
		if n > 1 {
			l.addRoot(folder, "")
		}
	}
	return len(l.roots) > 1
}

// isSure reports whether conflicts show several clusters, rather than one whose files disagree.
func (l *layout) isSure(conflicts []plan.Finding, clusters int) bool {
	return slices.ContainsFunc(conflicts, func(f plan.Finding) bool {
		a, b := path.Clean(f.Sources[0].File), path.Clean(f.Sources[1].File)
		rootA, rootB := l.rootOf(a), l.rootOf(b)
		if isSeveral(f) || isError(f) && clusters > 2 {
			return true
		}
		return l.isFolder(rootA) && l.isFolder(rootB) && (relative(a, rootA) == relative(b, rootB) ||
			isError(f) && f.Sources[0].Field == f.Sources[1].Field || isAnsibleVars(a) && isAnsibleVars(b) || l.areInstallers(f))
	})
}

// holdsClusters reports whether root only holds other roots, and what those share.
func (l *layout) holdsClusters(root string) bool {
	nested := false
	for other := range l.roots {
		nested = nested || other != root && within(other, root)
	}
	return nested && !slices.ContainsFunc(l.conflicts, func(c [2]string) bool {
		return within(c[0], root) && within(c[1], root) && (l.rootOf(c[0]) == root) != (l.rootOf(c[1]) == root)
	})
}

// grow adds the roots that show no conflict, but have a cluster's name or lie beside one
// and look alike. It reports whether it found any.
func (l *layout) grow() (grew bool) {
	isCluster, alike, parents := map[string]bool{}, map[[2]string]bool{}, map[string]bool{}
	var names []string
	for root, name := range l.roots {
		if isCluster[root] = !l.holdsClusters(root); isCluster[root] && !slices.Contains(sharedNames, name) {
			names, parents[path.Dir(root)] = append(names, name), parents[path.Dir(root)] || l.isFolder(root)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	for _, file := range l.used {
		if root := l.rootOf(file); isCluster[root] && !kustomize.IsKustomization(file) {
			alike[[2]string{path.Dir(root), relative(file, root)}] = true
		}
	}
	for _, file := range l.used {
		outer := l.rootOf(file)
		if isCluster[outer] {
			continue
		}
		isBase := slices.ContainsFunc(l.builders(file), func(k string) bool { return isCluster[l.rootOf(k)] })
		for parts, i := segments(file), 0; i < len(parts); i++ {
			at, name := strings.Join(parts[:i+1], "/"), parts[i]
			if at == "" || outer != "" && within(outer, at) || slices.Contains(sharedNames, name) {
				continue
			}
			if at == file {
				padded := "-" + strings.Join(words(stem(file)), "-") + "-"
				name = ""
				if j := slices.IndexFunc(names, func(n string) bool { return strings.Contains(padded, "-"+strings.Join(words(n), "-")+"-") }); j >= 0 {
					name = names[j]
				}
			}
			parent := path.Dir(at)
			isSibling := at != file && parents[parent] && !isBase && (alike[[2]string{parent, relative(file, at)}] || slices.Contains(fleetNames, path.Base(parent)))
			if slices.Contains(names, name) || isSibling {
				l.roots[at], isCluster[at], grew = name, true, true
				break
			}
		}
	}
	return grew
}

// clusters returns the paths of each cluster, by name.
func (l *layout) clusters() map[string][]string {
	for l.grow() { //nolint:revive // The condition does the work.
	}
	l.partNamesakes()
	inUse := map[string]bool{}
	for _, file := range l.used {
		inUse[l.rootOf(file)] = true
	}
	clusters := map[string][]string{}
	for _, root := range slices.Sorted(maps.Keys(l.roots)) {
		if !inUse[root] || l.holdsClusters(root) {
			continue
		}
		name := l.nameOf(root)
		paths := append(clusters[name], l.pathsOf(root)...)
		for above := root; above != path.Dir(above); {
			if above = path.Dir(above); inUse[above] && l.roots[above] != "" && l.holdsClusters(above) {
				paths = append(paths, l.pathsOf(above)...)
			}
		}
		for _, own := range l.in.loader.Clusters[l.in.Name] {
			if l.rootOf(path.Clean(own)) == "" {
				paths = append(paths, own)
			}
		}
		clusters[name] = distinct.Values(paths)
	}
	return clusters
}

// partNamesakes tells apart roots of one name that each have the same installer's config,
// as eu/prod and us/prod may, though they contradict each other in nothing.
func (l *layout) partNamesakes() {
	first := map[[2]string]string{}
	for _, file := range l.used {
		root := l.rootOf(file)
		if root == "" || root == file || kustomize.IsKustomization(file) {
			continue
		}
		key := [2]string{l.nameOf(root), relative(file, root)}
		if other, ok := first[key]; !ok {
			first[key] = root
		} else if l.nameOf(other) == l.nameOf(root) && installerOf(l.files[file]) != "" {
			l.depth[l.roots[root]]++
		}
	}
}

func (l *layout) nameOf(root string) string {
	name, above := l.roots[root], segments(root)
	above = above[:len(above)-1]
	if depth := l.depth[name]; depth <= len(above) {
		name = strings.Join(append(above[len(above)-depth:], name), "-")
	} else if root != "." {
		name = strings.ReplaceAll(root, "/", "-")
	}
	if l.in.Name != "" {
		name = l.in.Name + "-" + name
	}
	return strings.ReplaceAll(name, "=", "-")
}

// pathsOf returns the paths that give a cluster a root, and no file that was not asked for.
func (l *layout) pathsOf(root string) (paths []string) {
	for _, given := range slices.Concat(l.in.loader.Paths, l.in.loader.Clusters[l.in.Name]) {
		switch clean := path.Clean(given); {
		case within(root, clean):
			paths = append(paths, root)
		case l.rootOf(clean) == root:
			paths = append(paths, given)
		}
	}
	return paths
}
