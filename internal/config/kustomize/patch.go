package kustomize

import (
	"errors"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
)

// patchesOf returns the patches that an entry of a list names or holds. If it names
// a file that is not there, that is lacking.
func (b *builder) patchesOf(dir string, entry tree.Node) (patches []tree.Node, lacking tree.Node) {
	var docs []tree.Node
	if inline := entry.Get("patch").Or(entry); entry.HasAny("patch") || isInline(inline.Text()) {
		if inline.Walk(func(doc tree.Node) { docs = append(docs, doc) }) != nil {
			return nil, tree.Node{}
		}
	} else if name := entry.Get("path").Or(entry); name.IsScalar() {
		f := b.files[path.Join(dir, name.Text())]
		if f == nil || f.LeftOut {
			return nil, name
		}
		docs, b.Included[tree.CleanPath(f.Name)] = b.parse(f), true
	}
	for _, doc := range docs {
		patches = slices.AppendSeq(patches, objects(doc))
	}
	for _, patch := range patches {
		patch.UseYAML12()
	}
	return patches, tree.Node{}
}

// patch applies an entry of one of the three lists of patches.
func (b *builder) patch(dir string, entry tree.Node, s *set) {
	patches, lacking := b.patchesOf(dir, entry)
	target := entry.Get("target")
	selects := selector(target)
	switch {
	case lacking.Exists():
		b.lacks(dir, lacking)
	case len(patches) == 0 || selects == nil || target.Exists() && len(patches) > 1:
		if slices.ContainsFunc(s.objects, func(o Object) bool { return (selects == nil || selects(&o)) && b.reads(&o) }) {
			b.fails(entry, "its patch or its target is malformed")
		}
	default:
		for _, patch := range patches {
			if wanted := idOf(patch); !target.Exists() {
				selects = func(o *Object) bool { return o.hasHad(wanted) }
			}
			b.applyPatch(entry, patch, selects, s)
		}
	}
}

func (b *builder) applyPatch(entry, patch tree.Node, selects func(*Object) bool, s *set) {
	matches := 0
	for i := range s.objects {
		o := &s.objects[i]
		if !selects(o) || !b.spend(entry, perCopy*patch.Size()) {
			continue
		}
		doc, err := o.patched(entry, patch)
		if matches++; matches > 1 && !entry.HasAny("target") {
			err = errors.New("several objects have had its name")
		}
		if err == nil {
			o.change(doc, patch)
		} else if b.reads(o) && !s.guessed || b.matters(entry, patch) {
			b.fails(entry, err.Error())
		}
	}
	switch {
	case matches > 0:
	case !b.matters(entry, patch) && (s.partial || !b.hasNamesake(patch, s)), s.partial && patch.File != entry.File && b.Reads(patch):
		return // It is read by itself, if at all.
	case s.partial:
		b.fails(entry, "what it changes is not among the files")
	case entry.HasAny("target"):
		b.report(NoTarget, entry, field.Label(entry))
	default:
		b.fails(entry, "no object has its apiVersion, kind, name and namespace")
	}
	b.consume(patch)
}

// matters reports whether a patch is about the network, whatever it is applied to.
func (b *builder) matters(entry, patch tree.Node) bool {
	m := b.Mentions(patch.JSON())
	return m.Key || b.KnowsKind(entry.Get("target").Or(patch).Get("kind").Text()) || b.Reads(patch)
}

// hasNamesake reports whether a patch that found no object seems meant for one that is read.
func (b *builder) hasNamesake(patch tree.Node, s *set) bool {
	wanted := idOf(patch)
	return slices.ContainsFunc(s.objects, func(o Object) bool {
		return o.id.kind == wanted.kind && strings.Contains(wanted.name, o.original().name) && b.reads(&o)
	})
}

// patched returns o's document with a patch of either kind applied.
func (o *Object) patched(entry, patch tree.Node) (tree.Node, error) {
	doc := o.Doc()
	if patch.IsList() {
		if !entry.HasAny("target") {
			return doc, errors.New("a JSON patch needs a target")
		}
		if !strings.HasPrefix(entry.Field, "patchesJson6902") { // Only "patches" lets a later patch use the old name.
			o.rememberID()
		}
		return applyOperations(doc, patch)
	}
	if entry.Get("options", "allowKindChange").IsTrue() {
		return doc, errors.New("allowKindChange is not supported")
	}
	merged, err := merger{isBuiltIn(o.id)}.merge(doc, patch, "")
	if err != nil || !merged.Exists() {
		return merged, err
	}
	metadata := with(merged.Get("metadata"), "namespace", doc.Get("metadata", "namespace"))
	if entry.Get("options", "allowNameChange").IsTrue() {
		o.rememberID()
	} else {
		metadata = with(metadata, "name", doc.Get("metadata", "name"))
	}
	return with(with(with(merged, "metadata", metadata), "kind", doc.Get("kind")), "apiVersion", doc.Get("apiVersion")), nil
}

// Patch returns doc with the inline patches that select it applied.
func Patch(doc, entries tree.Node, judge Judge) tree.Node {
	b := newBuilder(nil, judge)
	s := set{objects: []Object{newObject(doc, doc)}, partial: true}
	for entry := range entries.Items() {
		b.patch("", entry, &s)
	}
	return s.objects[0].Doc()
}
