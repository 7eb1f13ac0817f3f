package kustomize

import (
	"iter"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
)

// A File is the name and text of a file. It remembers what one Build has learned of
// it for the next.
type File struct {
	Name    string
	Text    []byte
	LeftOut bool // a file or folder that is not to be read, and not to be missed

	parsed, listed, malformed bool
	docs                      []tree.Node // of a kustomization or a patch
	objects                   []summary   // of a resource
}

// A summary is what decides whether an object is followed.
type summary struct {
	kind, name string
	always     bool
}

// Includes returns the local files and folders that a kustomization lists.
func Includes(f *File) []string {
	var paths []string
	for _, k := range f.documents() {
		entries := slices.Collect(each(k, "resources", "bases", "components", "patchesStrategicMerge", "transformers", "generators", "configurations"))
		for entry := range each(k, "patches", "patchesJson6902", "replacements") {
			entries = append(entries, entry.Get("path"))
		}
		for generator := range each(k, "configMapGenerator") {
			for source := range each(generator, "files", "envs", "env") {
				_, name := fileSource(source)
				entries = append(entries, name)
			}
		}
		for _, entry := range entries {
			if text := entry.Text(); text != "" && !isRemote(text) && !isInline(text) {
				paths = append(paths, path.Join(path.Dir(tree.CleanPath(f.Name)), text))
			}
		}
	}
	return paths
}

func isRemote(name string) bool {
	return strings.Contains(name, "://") || strings.Contains(name, "?ref=") || strings.HasPrefix(name, "git@") || strings.HasPrefix(name, "github.com")
}

func isInline(text string) bool {
	return strings.Contains(text, ": ") || strings.ContainsAny(text, "\n{")
}

// maxParsed is the most bytes of a kustomization or a patch. Their trees are kept.
const maxParsed = 1 << 20

// documents returns those of f, or none if it is malformed.
func (f *File) documents() []tree.Node {
	if !f.parsed {
		f.parsed = true
		if len(f.Text) > maxParsed || tree.Walk(f.Name, f.Text, func(doc tree.Node) { f.docs = append(f.docs, doc) }) != nil {
			f.docs, f.malformed = nil, true
		}
	}
	return f.docs
}

// objects yields doc or, if it is a List, its items.
func objects(doc tree.Node) iter.Seq[tree.Node] {
	if items := doc.Get("items"); strings.HasSuffix(doc.Get("kind").Text(), "List") && items.IsList() {
		return items.Items()
	}
	return slices.Values([]tree.Node{doc})
}

// resources returns the objects of f that are followed.
func (b *builder) resources(f *File) []Object {
	followed, ok := b.followed[f]
	if ok || f.listed && !slices.ContainsFunc(f.objects, b.follows) {
		return followed
	}
	i := 0
	fault := tree.Walk(f.Name, f.Text, func(doc tree.Node) {
		for object := range objects(doc) {
			if !f.listed {
				f.objects = append(f.objects, b.summarize(object))
			}
			if i++; b.follows(f.objects[i-1]) && b.spend(object, object.Size()) {
				object.UseYAML12()
				followed = append(followed, newObject(object, object))
			}
		}
	})
	f.listed, f.malformed, b.followed[f] = true, fault != nil, followed
	return followed
}

func (b *builder) summarize(doc tree.Node) summary {
	kind := doc.Get("kind").Text()
	always := b.Reads(doc) || b.MayRead(kind) && b.Mentions(doc.JSON()).Tool
	return summary{kind, doc.Get("metadata", "name").Text(), always}
}

// follows reports whether an object is read, names a tool, or may be changed by a patch
// that names a tool or an address. No other can come to be read.
func (b *builder) follows(s summary) bool {
	if s.always || !b.MayRead(s.kind) {
		return s.always
	}
	// A workload is told by its program, so an address alone does not make it of interest.
	isWorkload := slices.Contains([]string{"Pod", "Deployment", "DaemonSet", "StatefulSet"}, s.kind)
	for aim, namesTool := range b.aims {
		if (namesTool || !isWorkload) && mayMatch(aim.kind, s.kind) && mayMatch(aim.name, s.name) {
			return true
		}
	}
	return false
}

// An aim is the kind and name that a patch of interest selects.
type aim struct{ kind, name string }

// mayMatch reports whether pattern can match text, with any prefix or suffix.
func mayMatch(pattern, text string) bool {
	return pattern == "" || strings.Contains(pattern, text) || strings.ContainsAny(pattern, `*+?|()[]\^$`)
}

// findAims notes what the patches, generators and images of interest in k select.
func (b *builder) findAims(dir string, k tree.Node) {
	note := func(kind, name string, doc tree.Node) {
		m := b.Mentions(doc.JSON())
		if namesTool := m.Tool || m.Key; namesTool || m.Address || m.Sign {
			b.aims[aim{kind, name}] = b.aims[aim{kind, name}] || namesTool
		}
	}
	for entry := range each(k, "patchesStrategicMerge", "patches", "patchesJson6902") {
		patches, _ := b.patchesOf(dir, entry)
		for _, patch := range patches {
			if target := entry.Get("target"); target.Exists() {
				note(target.Get("kind").Text(), target.Get("name").Text(), patch)
			} else {
				note(patch.Get("kind").Text(), patch.Get("metadata", "name").Text(), patch)
			}
		}
	}
	for entry := range each(k, "configMapGenerator") {
		if entry.HasAny("behavior") {
			data, _ := b.generatedData(dir, entry)
			note("ConfigMap", entry.Get("name").Text(), entry.WithEntries(data))
		}
	}
	for image := range each(k, "images", "imageTags") {
		if !b.Mentions(image.Get("name").JSON()).Tool {
			note("", "", image.Get("newName"))
		}
	}
}
