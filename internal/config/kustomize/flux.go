package kustomize

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/distinct"
)

// Flux holds the Kustomizations of Flux among some files, and the objects from which they
// take variables. It follows build in fluxcd/kustomize-controller, and scanManifests in fluxcd/pkg.
type Flux struct {
	b        *builder
	top      string              // the folder that holds all the files
	children map[string][]string // the files and folders in each folder
	listedBy map[string][]string // the folders whose kustomizations list a file or folder
	roots    map[string]string   // the folder that each source of Flux is checked out in
	scanned  map[string][]Object
	visited  map[visit]bool

	units    map[string][]*unit // those with a postBuild, by the folders that they apply
	sources  map[sourceName][]source
	twins    map[twin]bool
	supplies map[string]bool // files

	covering map[string][]*unit
	chosen   map[choice][]source
	outcomes map[use]Outcome
}

// A unit is a Kustomization of Flux, as those above it have patched it.
type unit struct {
	doc  tree.Node
	root *root
}

// A root is a Kustomization that no other applies. All below it is in one cluster.
type root struct{ name, file string }

type visit struct {
	*root
	location
	id
}

// A twin says that a root of some name is in a folder, or below it.
type twin struct{ name, dir string }

type sourceName struct{ kind, name string }

// A source is a ConfigMap or a Secret.
type source struct {
	doc     tree.Node
	root    *root  // if one applies it
	file    string // that of its root, or else where it is built
	partial bool   // it has keys that are not known
}

const fluxGroup = "kustomize.toolkit.fluxcd.io"

func isFlux(doc tree.Node) bool {
	return reader.KindOf(doc) == reader.GroupKind{Group: fluxGroup, Kind: "Kustomization"}
}

// fluxJudge follows Flux's Kustomizations, and the objects whose keys can all be variables.
type fluxJudge struct{}

var variableName = regexp.MustCompile(`^[_[:alpha:]]\w*$`)

func (fluxJudge) Reads(doc tree.Node) bool {
	if kind := doc.Get("kind").Text(); kind != "ConfigMap" && kind != "Secret" {
		return isFlux(doc)
	}
	return !slices.ContainsFunc(slices.Collect(doc.Get("data").Keys()), func(key string) bool { return !variableName.MatchString(key) })
}

func (fluxJudge) Mentions([]byte) reader.Mentions { return reader.Mentions{} }
func (fluxJudge) MayRead(string) bool             { return false }
func (fluxJudge) KnowsKind(string) bool           { return false }

var fluxKinds = regexp.MustCompile(`kind"?: *["']?(Kustomization|ConfigMap|Secret)\b`)

// forFlux returns a copy of f, since what a File remembers depends on the judge.
func (f *File) forFlux() *File {
	if f.flux == nil {
		f.flux = &File{Name: f.Name, Text: f.Text, LeftOut: f.LeftOut, listed: len(f.Text) > maxParsed || !fluxKinds.Match(f.Text)}
	}
	return f.flux
}

// FindFlux returns nil if nothing among the files substitutes variables, or if there is too much to build.
func FindFlux(files []*File) *Flux {
	if !slices.ContainsFunc(files, func(f *File) bool { return bytes.Contains(f.Text, []byte("postBuild")) }) {
		return nil
	}
	own := make([]*File, len(files))
	for i, f := range files {
		own[i] = f.forFlux()
	}
	x := &Flux{
		b: newBuilder(own, fluxJudge{}), children: map[string][]string{}, listedBy: map[string][]string{}, roots: map[string]string{},
		scanned: map[string][]Object{}, visited: map[visit]bool{}, units: map[string][]*unit{}, sources: map[sourceName][]source{},
		twins: map[twin]bool{}, supplies: map[string]bool{}, covering: map[string][]*unit{}, chosen: map[choice][]source{}, outcomes: map[use]Outcome{},
	}
	x.applyAll(x.index(own))
	if x.b.budget < 0 {
		return nil
	}
	return x
}

// Supplies reports whether a file has a Kustomization of Flux, or an object that one names.
func (x *Flux) Supplies(file string) bool { return x != nil && x.supplies[file] }

// index notes the folders and what lists each file. It returns the objects of the overlays and of the other files.
func (x *Flux) index(files []*File) (all []Object) {
	x.top = path.Dir(tree.CleanPath(files[0].Name))
	for _, f := range files {
		name := tree.CleanPath(f.Name)
		for x.b.files[name] = f; name != path.Dir(name); name = path.Dir(name) {
			siblings := x.children[path.Dir(name)]
			if x.children[path.Dir(name)] = append(siblings, name); siblings != nil {
				break
			}
		}
		for !isBelow(tree.CleanPath(f.Name), x.top) && x.top != path.Dir(x.top) {
			x.top = path.Dir(x.top)
		}
		if dir := path.Dir(tree.CleanPath(f.Name)); IsKustomization(f.Name) && x.b.kustomizations[dir].Exists() {
			for _, listed := range append(Includes(f), tree.CleanPath(f.Name)) {
				x.listedBy[listed] = append(x.listedBy[listed], dir)
			}
		}
	}
	overlays, _ := x.b.topLevel()
	for _, dir := range overlays {
		all = append(all, x.b.build(dir).objects...)
	}
	for _, f := range files {
		if x.listedBy[tree.CleanPath(f.Name)] == nil && !f.LeftOut {
			all = append(all, x.b.resources(f)...)
		}
	}
	return slices.DeleteFunc(all, Object.IsDeleted)
}

func isBelow(name, dir string) bool {
	return dir == "." || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// applyAll applies each Kustomization that no other does, and keeps the sources that none applies.
func (x *Flux) applyAll(all []Object) {
	kustomizations := slices.DeleteFunc(slices.Clone(all), func(o Object) bool { return !isFlux(o.doc) })
	for _, k := range kustomizations {
		x.folderOf(k.doc) // It learns the roots, for those whose path is ".".
	}
	appliers := map[string][]location{}
	for _, k := range kustomizations {
		if dir, ok := x.folderOf(k.doc); ok {
			appliers[dir] = append(appliers[dir], locate(k.Base))
		}
	}
	applied := map[location]bool{}
	for _, dir := range slices.Sorted(maps.Keys(appliers)) {
		for _, o := range x.contents(dir) {
			at := locate(o.Base)
			applied[at] = applied[at] || slices.ContainsFunc(appliers[dir], func(by location) bool { return by != at })
		}
	}
	reached := map[location]bool{}
	for _, inCycle := range []bool{false, true} {
		for _, k := range kustomizations {
			if at := locate(k.Base); applied[at] == inCycle && (!inCycle || !reached[at]) {
				r := &root{k.id.name, k.builtIn()}
				for dir := r.file; dir != path.Dir(dir); dir = path.Dir(dir) {
					x.twins[twin{r.name, path.Dir(dir)}] = true
				}
				x.apply(k, r, reached)
			}
		}
	}
	for _, o := range all {
		if !isFlux(o.doc) && !reached[locate(o.Base)] {
			x.apply(o, nil, map[location]bool{})
		}
	}
	for _, units := range x.units {
		for _, u := range units {
			for ref := range u.doc.Get("spec", "postBuild", "substituteFrom").Items() {
				for _, s := range x.sourcesOf(u, ref) {
					x.supplies[s.doc.File] = true
				}
			}
		}
	}
}

// builtIn returns the file of the last kustomization that o has passed through, or else its own.
func (o Object) builtIn() string {
	if o.via != nil {
		return tree.CleanPath(o.via.file)
	}
	return tree.CleanPath(o.Base.File)
}

// apply records o and, if it is a Kustomization, all that it applies.
func (x *Flux) apply(o Object, r *root, reached map[location]bool) {
	v := visit{r, locate(o.Base), o.id}
	if o.IsDeleted() || r != nil && x.visited[v] || !x.b.spend(o.Base, perCopy) {
		return
	}
	x.visited[v], reached[v.location] = true, true
	doc := o.Doc()
	if !isFlux(doc) {
		s, name := source{doc, r, o.builtIn(), o.partial}, sourceName{o.id.kind, o.id.name}
		if r != nil {
			s.file = r.file
		}
		x.sources[name] = append(x.sources[name], s)
		return
	}
	x.supplies[o.Base.File] = true
	dir, ok := x.folderOf(doc)
	if !ok {
		return
	}
	spec, dirs := doc.Get("spec"), []string{dir}
	s := set{objects: slices.Clone(x.contents(dir)), partial: true}
	if !x.b.spend(doc, len(s.objects)) {
		return
	}
	for entry := range each(spec, "components") {
		if component, ok := x.b.folder(dir, entry, &s); ok {
			x.b.apply(component, &s)
			dirs = append(dirs, component)
		}
	}
	for entry := range each(spec, "patches") {
		x.b.patch(dir, entry, &s)
	}
	x.b.setMetadata(spec.WithEntries(map[string]tree.Node{"namespace": spec.Get("targetNamespace")}), &s)
	if spec.Get("postBuild").Exists() {
		for _, dir := range dirs {
			x.units[dir] = append(x.units[dir], &unit{doc, r})
		}
	}
	for _, child := range s.objects {
		x.apply(child, r, reached)
	}
}

// contents returns the objects that Flux finds in a folder: what its kustomization
// builds, or else those of its YAML files and of the folders in it.
func (x *Flux) contents(dir string) []Object {
	if x.b.kustomizations[dir].Exists() {
		return x.b.build(dir).objects
	}
	all, done := x.scanned[dir]
	if !done {
		for _, name := range x.children[dir] {
			if f := x.b.files[name]; f == nil {
				all = append(all, x.contents(name)...)
			} else if isManifest(name) && !f.LeftOut {
				all = append(all, x.b.resources(f)...)
			}
		}
		x.scanned[dir] = all
	}
	return all
}

func isManifest(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// folderOf returns the folder that a Kustomization's path names. The path starts at the root
// of a repository, which is some folder above the Kustomization, and may be above all the files.
func (x *Flux) folderOf(k tree.Node) (string, bool) {
	name := strings.TrimPrefix(path.Clean("/"+k.Get("spec", "path").Text()), "/")
	repository := k.Get("spec", "sourceRef", "name").Text()
	if name == "" { // Any folder would fit, and the repository may be another.
		dir, known := x.roots[repository]
		return cmp.Or(dir, x.top), known || len(x.roots) == 0
	}
	var inside, outside []string
	for dir := tree.CleanPath(k.File); dir != path.Dir(dir); {
		if dir = path.Dir(dir); isBelow(dir, x.top) || dir == x.top {
			inside = append(inside, dir)
		} else {
			outside = append(outside, dir)
		}
	}
	slices.Reverse(inside)
	for _, root := range slices.Concat(inside, outside) {
		if dir := path.Join(root, name); x.children[dir] != nil {
			x.roots[repository] = cmp.Or(x.roots[repository], root)
			return dir, true
		}
	}
	if _, known := x.roots[repository]; known || path.IsAbs(x.top) {
		return "", false
	}
	for _, rest, ok := strings.Cut(name, "/"); ok; _, rest, ok = strings.Cut(rest, "/") { // The names start inside the repository.
		if x.children[rest] != nil {
			return rest, true
		}
	}
	return "", false
}

// unitsOf returns the Kustomizations that apply a file, or the kustomization of a folder.
func (x *Flux) unitsOf(name string) []*unit {
	if units, done := x.covering[name]; done {
		return units
	}
	x.covering[name] = nil // It ends a cycle.
	units := slices.Clone(x.units[name])
	for _, dir := range x.listedBy[name] {
		units = append(units, x.unitsOf(dir)...)
	}
	if isManifest(name) || x.b.kustomizations[name].Exists() {
		for dir := name; dir != path.Dir(dir) && !x.b.kustomizations[path.Dir(dir)].Exists(); dir = path.Dir(dir) {
			units = append(units, x.units[path.Dir(dir)]...)
		}
	}
	x.covering[name] = distinct.Values(units)
	return x.covering[name]
}

type choice struct {
	*root
	sourceName
	namespace string
}

// sourcesOf returns the objects that an item of substituteFrom may name.
func (x *Flux) sourcesOf(u *unit, ref tree.Node) []source {
	c := choice{u.root, sourceName{ref.Get("kind").Text(), ref.Get("name").Text()}, u.doc.Get("metadata", "namespace").Text()}
	if chosen, done := x.chosen[c]; done {
		return chosen
	}
	var own, others []source
	for _, s := range x.sources[c.sourceName] {
		switch {
		case s.root != u.root && x.isAnothers(s, u.root):
		case c.namespace != "" && cmp.Or(s.doc.Get("metadata", "namespace").Text(), c.namespace) != c.namespace:
		case s.root == u.root:
			own = append(own, s)
		default:
			others = append(others, s)
		}
	}
	if own == nil {
		own = others
	}
	x.chosen[c] = own
	return own
}

// isAnothers reports whether s is nearer to a root of the same name as r, which is another cluster's.
func (x *Flux) isAnothers(s source, r *root) bool {
	for dir := s.file; dir != path.Dir(dir); dir = path.Dir(dir) {
		if x.twins[twin{r.name, path.Dir(dir)}] {
			return !isBelow(r.file, path.Dir(dir))
		}
	}
	return false
}
