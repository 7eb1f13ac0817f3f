// Package kustomize applies the patches that kustomization files list, so that a
// patch overrides its base instead of contradicting it. Of a kustomization it
// reads resources, bases, components, name prefixes and suffixes, and the three
// lists of patches. Fields and their order are those of api/types/kustomization.go
// and api/internal/target in kubernetes-sigs/kustomize.
package kustomize

import (
	"iter"
	"maps"
	"path"
	"slices"

	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// A Variant is a document as one overlay builds it. An overlay is a
// kustomization that no other includes.
type Variant struct {
	Doc     tree.Node   // empty if a patch deletes it
	Base    tree.Node   // as it is written
	Patches []tree.Node // that were applied, in order
	Overlay string      // the kustomization's file

	names []string // every name that it has had, the latest last; a patch may use any
}

func unpatched(doc tree.Node) Variant {
	return Variant{Doc: doc, Base: doc, names: []string{doc.Get("metadata", "name").Text()}}
}

// A location identifies a document.
type location struct {
	file  string
	line  int
	field string
}

func locate(doc tree.Node) location { return location{doc.File, doc.Line, doc.Field} }

// Overlays holds the result of building every overlay in a set of files.
type Overlays struct {
	files          map[string]File        // by clean path
	kustomizations map[string]tree.Node   // by folder
	documents      map[string][]tree.Node // by clean path, once parsed
	built          map[string][]Variant   // by folder
	applied        map[location]bool      // the patches that matched a document
	used           map[location]bool      // the entries of a kustomization that list those
	patchedFiles   map[string]bool
	variants       map[location][]Variant
}

// A File is the name and content of a file.
type File struct {
	Name string
	Data []byte
}

// Build builds the overlays among files. It skips what it cannot decode or find,
// such as a remote base.
func Build(files []File) *Overlays {
	o := &Overlays{
		files: map[string]File{}, kustomizations: map[string]tree.Node{}, documents: map[string][]tree.Node{},
		built: map[string][]Variant{}, applied: map[location]bool{}, variants: map[location][]Variant{},
		used: map[location]bool{}, patchedFiles: map[string]bool{},
	}
	for _, f := range files {
		name := tree.CleanPath(f.Name)
		o.files[name] = f
		if IsKustomization(name) {
			for _, doc := range o.parse(name) {
				o.kustomizations[path.Dir(name)] = doc
			}
		}
	}
	var all []Variant
	overlays, components := o.topLevel()
	for _, dir := range overlays {
		built := o.build(dir)
		o.record(dir, built)
		all = append(all, built...)
	}
	all = withoutRepeats(all)
	for _, dir := range components { // Flux names these in an object of its own, so any document may be theirs.
		built := o.apply(dir, slices.Clone(all), map[string]bool{})
		o.record(dir, slices.DeleteFunc(built, func(v Variant) bool { return len(v.Patches) == 0 }))
	}
	return o
}

// IsKustomization reports whether file has one of the names that Kustomize looks for.
func IsKustomization(file string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, path.Base(tree.CleanPath(file)))
}

// Objects yields doc or, if it is a List in a file that is patched, its items.
func (o *Overlays) Objects(doc tree.Node) iter.Seq[tree.Node] {
	if o.patchedFiles[doc.File] {
		return objects(doc)
	}
	return slices.Values([]tree.Node{doc})
}

func objects(doc tree.Node) iter.Seq[tree.Node] {
	if doc.Get("kind").Text() == "List" {
		return doc.Get("items").Items()
	}
	return slices.Values([]tree.Node{doc})
}

// Unapplied returns the patches and replacements in doc that had no effect here,
// if doc is a kustomization or Flux's object of that name.
func (o *Overlays) Unapplied(doc tree.Node) []tree.Node {
	var entries []tree.Node
	if doc.Get("kind").Text() == "Kustomization" || IsKustomization(doc.File) {
		k := doc.Get("spec").Or(doc)
		entries = slices.Collect(patchEntries(k))
		for replacement := range k.Get("replacements").Items() {
			entries = slices.AppendSeq(entries, replacement.Get("targets").Items())
		}
	}
	return slices.DeleteFunc(entries, func(entry tree.Node) bool { return o.used[locate(entry)] })
}

func patchEntries(k tree.Node) iter.Seq[tree.Node] {
	return tree.Join(k.Get("patchesStrategicMerge"), k.Get("patches"), k.Get("patchesJson6902")).Items()
}

// Variants returns what to read instead of doc, patched variants first. That is
// nothing if doc is a patch that was applied, and doc itself if none applies to it.
func (o *Overlays) Variants(doc tree.Node) []Variant {
	variants := o.variants[locate(doc)]
	switch i := slices.IndexFunc(variants, func(v Variant) bool { return len(v.Patches) > 0 }); {
	case o.applied[locate(doc)] && variants == nil:
		return nil
	case i >= 0:
		return slices.Concat(variants[i:], variants[:i])
	}
	return []Variant{{Doc: doc, Base: doc}}
}

func (o *Overlays) record(dir string, built []Variant) {
	for _, v := range built {
		v.Overlay = o.kustomizations[dir].File
		o.patchedFiles[v.Base.File] = o.patchedFiles[v.Base.File] || len(v.Patches) > 0
		o.variants[locate(v.Base)] = append(o.variants[locate(v.Base)], v)
	}
}

// topLevel returns the folders of the kustomizations that no other includes, sorted.
func (o *Overlays) topLevel() (overlays, components []string) {
	included := map[string]bool{}
	for dir, k := range o.kustomizations {
		for _, p := range paths(dir, k.Get("resources"), k.Get("bases"), k.Get("components")) {
			included[p] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(o.kustomizations)) {
		switch {
		case included[dir]:
		case o.kustomizations[dir].Get("kind").Text() == "Component":
			components = append(components, dir)
		default:
			overlays = append(overlays, dir)
		}
	}
	return overlays, components
}

func paths(dir string, lists ...tree.Node) []string {
	var all []string
	for _, list := range lists {
		for item := range list.Items() {
			all = append(all, path.Join(dir, item.Text()))
		}
	}
	return all
}

// parse returns the documents of a file, or none if it is missing or malformed.
func (o *Overlays) parse(name string) []tree.Node {
	docs, parsed := o.documents[name]
	if f, ok := o.files[name]; ok && !parsed {
		if tree.Walk(f.Name, f.Data, func(doc tree.Node) { docs = append(docs, doc) }) != nil {
			docs = nil
		}
		o.documents[name] = docs
	}
	return docs
}

// build returns the documents that the kustomization in dir gives.
func (o *Overlays) build(dir string) []Variant {
	if _, started := o.built[dir]; !started {
		o.built[dir] = nil // A cycle ends here.
		o.built[dir] = o.apply(dir, nil, map[string]bool{})
	}
	return o.built[dir]
}

// apply adds the resources of the kustomization or component in dir to docs, and
// then applies its components and its patches.
func (o *Overlays) apply(dir string, docs []Variant, done map[string]bool) []Variant {
	k, ok := o.kustomizations[dir]
	if !ok || done[dir] {
		return docs
	}
	done[dir] = true
	for _, p := range paths(dir, k.Get("resources"), k.Get("bases")) {
		docs = append(docs, o.build(p)...)
		for _, doc := range o.parse(p) {
			for object := range objects(doc) {
				docs = append(docs, unpatched(object))
			}
		}
	}
	docs = withoutRepeats(docs)
	for _, p := range paths(dir, k.Get("components")) {
		docs = o.apply(p, docs, done)
	}
	for entry := range patchEntries(k) {
		for _, patch := range o.patchesOf(dir, entry) {
			if applyPatch(docs, patch, entry.Get("target")) {
				o.applied[locate(patch)], o.used[locate(entry)] = patch.File != k.File, true
			}
		}
	}
	if prefix, suffix := k.Get("namePrefix").Text(), k.Get("nameSuffix").Text(); prefix+suffix != "" {
		for i, v := range docs {
			docs[i].names = append(slices.Clip(v.names), prefix+v.names[len(v.names)-1]+suffix)
		}
	}
	return docs
}

// patchesOf returns the patches that an entry of a list names or holds.
func (o *Overlays) patchesOf(dir string, entry tree.Node) []tree.Node {
	patches := o.parse(path.Join(dir, entry.Get("path").Or(entry).Text()))
	if patches == nil {
		_ = entry.Get("patch").Or(entry).Walk(func(doc tree.Node) { patches = append(patches, doc) }) // A malformed one is skipped.
	}
	return patches
}

// withoutRepeats keeps the first variant of each document. Kustomize rejects a second.
func withoutRepeats(docs []Variant) []Variant {
	return distinct.By(docs, func(v Variant) location { return locate(v.Base) })
}
