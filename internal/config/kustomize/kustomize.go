// Package kustomize builds the kustomizations in a set of files, so that objects are
// read as "kustomize build" prints them. It supports a closed list of features, and
// reports any other that can touch an object of interest. The order of its steps is
// that of api/internal/target in kubernetes-sigs/kustomize.
//
// Most objects in a repository are of no interest, and building each under each overlay
// would take quadratic time. So only some are followed: see [builder.follows].
package kustomize

import (
	"iter"
	"maps"
	"path"
	"slices"

	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/distinct"
)

// A Judge knows what is of interest.
type Judge interface {
	Reads(doc tree.Node) bool
	Mentions(text []byte) reader.Mentions
	MayRead(kind string) bool   // some objects of the kind are read
	KnowsKind(kind string) bool // all are
}

// A Problem is a part of a kustomization that was not applied.
type Problem struct {
	Cause   Cause
	At      tree.Node
	What    string // the path or URL if it is Missing or Remote, and else a clause
	Overlay string // the folder to build
}

// A Cause is why something was not applied.
type Cause uint8

// The causes.
const (
	Unsupported Cause = iota // or Kustomize would fail on it
	Missing
	Remote
	NoTarget // Kustomize skips it too
)

// Overlays holds the result of building each overlay, which is a kustomization that
// no other includes.
type Overlays struct {
	Problems []Problem
	// Included holds the files and folders that a kustomization lists, and that were found.
	Included map[string]bool

	built    map[location][][]Object // by base, then by overlay
	consumed map[location]bool       // patches, and with no line whole files, that are read through an object
	bases    map[string][]tree.Node  // by file
	touched  map[string]bool         // the files that hold a base or something consumed
}

// A location identifies a document.
type location struct {
	file  string
	line  int
	field string
}

func locate(doc tree.Node) location { return location{doc.File, doc.Line, doc.Field} }

// Build builds the overlays among files.
func Build(files []*File, judge Judge) *Overlays {
	b := newBuilder(files, judge)
	var all []Object
	overlays, components := b.topLevel()
	for _, dir := range slices.Concat(overlays, slices.Sorted(maps.Keys(b.kustomizations))) { // What is left is in a cycle.
		if _, done := b.sets[dir]; !done && !b.isComponent(dir) {
			b.overlay = dir
			built := b.build(dir)
			b.record(dir, built)
			all = append(all, built.objects...)
		}
	}
	all = distinct.By(all, func(o Object) location { return locate(o.Base) })
	for _, dir := range components { // Flux names these in an object of its own, so any object may be theirs.
		b.overlay, b.budget = dir, b.budget-len(all)/100
		built := set{objects: slices.Clone(all), partial: true, guessed: true}
		for i := range built.objects {
			built.objects[i].changed = false
		}
		b.apply(dir, &built)
		built.objects = slices.DeleteFunc(built.objects, func(o Object) bool { return !o.changed })
		b.record(dir, built)
	}
	if b.budget < 0 {
		return &Overlays{Problems: []Problem{{Unsupported, b.exhaustedAt, "the overlays are too large to be built here, so no patch was applied", path.Dir(b.exhaustedAt.File)}}}
	}
	return b.Overlays
}

// topLevel returns the folders of the kustomizations that no other includes, sorted.
func (b *builder) topLevel() (overlays, components []string) {
	included := map[string]bool{}
	for dir, k := range b.kustomizations {
		for entry := range each(k, "resources", "bases", "components") {
			included[path.Join(dir, entry.Text())] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(b.kustomizations)) {
		switch {
		case included[dir]:
		case b.isComponent(dir):
			components = append(components, dir)
		default:
			overlays = append(overlays, dir)
		}
	}
	return overlays, components
}

func (b *builder) record(dir string, built set) {
	if len(built.anywhere) > 0 && b.readsAny(built.objects) {
		for _, at := range built.anywhere {
			b.unsupported(at)
		}
	}
	first := map[location]bool{}
	for _, o := range built.objects {
		if local := o.doc.Get("metadata", "annotations", "config.kubernetes.io/local-config"); local.Exists() && local.Text() != "false" {
			o.doc = tree.Node{}
		}
		at := locate(o.Base)
		if b.built[at] == nil {
			b.bases[at.file], b.touched[at.file] = append(b.bases[at.file], o.Base), true
		}
		if !first[at] {
			first[at], b.built[at] = true, append(b.built[at], nil)
		}
		o.Overlay = b.kustomizations[dir].File
		last := &b.built[at][len(b.built[at])-1]
		*last = append(*last, o)
	}
}

func (b *builder) consume(n tree.Node) {
	b.consumed[locate(n)], b.touched[n.File] = true, true
}

// IsKustomization reports whether file has one of the names that Kustomize looks for.
func IsKustomization(file string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, path.Base(tree.CleanPath(file)))
}

// Touches reports whether anything in file is read otherwise than it is written.
func (o *Overlays) Touches(file string) bool { return o.touched[file] }

// IsEntry reports whether file is read as an entry of a generated ConfigMap.
func (o *Overlays) IsEntry(file string) bool { return o.consumed[location{file: file}] }

// Rest yields the objects of doc that no overlay builds or uses as a patch.
func (o *Overlays) Rest(doc tree.Node) iter.Seq[tree.Node] {
	return func(yield func(tree.Node) bool) {
		if !o.touched[doc.File] {
			yield(doc)
			return
		}
		for object := range objects(doc) {
			if at := locate(object); o.built[at] == nil && !o.consumed[at] && !yield(object) {
				return
			}
		}
	}
}

// Built yields, for each object that file holds or generates, what each overlay makes of
// it. An overlay that includes a base twice makes two. Those that change it come first.
func (o *Overlays) Built(file string) iter.Seq[[][]Object] {
	return func(yield func([][]Object) bool) {
		for _, base := range o.bases[file] {
			all := o.built[locate(base)]
			i := max(0, slices.IndexFunc(all, func(objects []Object) bool { return len(objects[0].Parts) > 0 }))
			if !yield(slices.Concat(all[i:], all[:i])) {
				return
			}
		}
	}
}

// each yields the items of k's lists.
func each(k tree.Node, keys ...string) iter.Seq[tree.Node] {
	return func(yield func(tree.Node) bool) {
		for _, key := range keys {
			for item := range k.Get(key).Items() {
				if !yield(item) {
					return
				}
			}
		}
	}
}
