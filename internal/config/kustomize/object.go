package kustomize

import (
	"cmp"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
)

// An Object is a document as far as it has been built. Its slices are never written
// to, so that overlays can share them.
type Object struct {
	Base    tree.Node   // as it is written, or its generator
	Parts   []tree.Node // the patches and other entries that changed more than its metadata
	Overlay string      // the kustomization's file

	doc     tree.Node // empty if a patch deleted it
	id      id        // which doc may not show yet
	earlier []id      // the first is the original
	stamps  []stamp   // that are not in doc yet
	via     *route
	changed bool
}

// A route is the kustomizations that an object has passed through, the last first.
type route struct {
	file   string
	before *route
}

// Files yields those of the kustomizations and patches that made o.
func (o Object) Files() iter.Seq[string] {
	return func(yield func(string) bool) {
		for r := o.via; r != nil; r = r.before {
			if !yield(r.file) {
				return
			}
		}
		for _, part := range o.Parts {
			if !yield(part.File) {
				return
			}
		}
	}
}

// An id tells the objects of one build apart.
type id struct{ apiVersion, kind, namespace, name string }

// A stamp is labels or annotations for every object.
type stamp struct {
	section string
	pairs   tree.Node
}

func newObject(base, doc tree.Node) Object { return Object{Base: base, doc: doc, id: idOf(doc)} }

func idOf(doc tree.Node) id {
	metadata := doc.Get("metadata")
	i := id{doc.Get("apiVersion").Text(), doc.Get("kind").Text(), cmp.Or(metadata.Get("namespace").Text(), "default"), metadata.Get("name").Text()}
	if i.kind == "Node" { // Of the kinds that are read, Kustomize knows only this to have no namespace.
		i.namespace = ""
	}
	return i
}

// Doc returns the document, which is empty if a patch deleted it.
func (o Object) Doc() tree.Node {
	if !o.doc.Exists() || len(o.stamps) == 0 && idOf(o.doc) == o.id {
		return o.doc
	}
	metadata := o.doc.Get("metadata")
	for _, s := range o.stamps {
		metadata = with(metadata, s.section, overlaid(metadata.Get(s.section), s.pairs))
	}
	metadata = with(metadata, "name", metadata.Get("name").WithText(o.id.name))
	if o.id.namespace != idOf(o.doc).namespace {
		metadata = with(metadata, "namespace", metadata.Get("namespace").WithText(o.id.namespace))
	}
	return with(o.doc, "metadata", metadata)
}

// Kind returns the object's kind.
func (o Object) Kind() string { return o.id.kind }

// IsDeleted reports whether the object is left out of the build.
func (o Object) IsDeleted() bool { return !o.doc.Exists() }

// change gives o a new document, because of part.
func (o *Object) change(doc, part tree.Node) {
	o.doc, o.stamps, o.Parts, o.changed = doc, nil, append(slices.Clip(o.Parts), part), true
	if doc.Exists() {
		o.id = idOf(doc)
	}
}

func (o *Object) rememberID() { o.earlier = append(slices.Clip(o.earlier), o.id) }

func (o *Object) original() id {
	if len(o.earlier) > 0 {
		return o.earlier[0]
	}
	return o.id
}

// hasHad reports whether o has or had an id, as a patch with no target needs.
func (o *Object) hasHad(i id) bool {
	return o.doc.Exists() && (o.id == i || slices.Contains(o.earlier, i))
}

// with returns a mapping that has value under key.
func with(n tree.Node, key string, value tree.Node) tree.Node {
	entries := maps.Collect(n.Entries())
	entries[key] = value
	return n.WithEntries(entries)
}

// overlaid returns a mapping with the entries of both, those of top taking precedence.
func overlaid(n, top tree.Node) tree.Node {
	entries := maps.Collect(n.Entries())
	maps.Insert(entries, top.Entries())
	return n.Or(top).WithEntries(entries)
}

// selector returns a test for the objects that a target selects, or nil if it is malformed.
func selector(target tree.Node) func(*Object) bool {
	patterns := map[string]*regexp.Regexp{}
	for key, value := range target.Entries() {
		var err error
		switch text := value.Text(); {
		case key == "labelSelector" || key == "annotationSelector":
			if strings.Trim(requirement.ReplaceAllString(text, ""), ", ") != "" {
				return nil
			}
		case !slices.Contains([]string{"group", "version", "kind", "namespace", "name"}, key):
			return nil
		case regexp.QuoteMeta(text) != text:
			if patterns[key], err = regexp.Compile("^(?:" + text + ")$"); err != nil {
				return nil
			}
		}
	}
	matcher := func(key string) func(string) bool {
		if re := patterns[key]; re != nil {
			return re.MatchString
		}
		want := target.Get(key).Text()
		return func(text string) bool { return want == "" || text == want }
	}
	group, version, kind, namespace, name := matcher("group"), matcher("version"), matcher("kind"), matcher("namespace"), matcher("name")
	return func(o *Object) bool {
		original := o.original()
		slash := strings.Index(o.id.apiVersion, "/")
		return o.doc.Exists() && kind(o.id.kind) && (name(o.id.name) || name(original.name)) &&
			(namespace(o.id.namespace) || namespace(original.namespace)) &&
			group(o.id.apiVersion[:max(slash, 0)]) && version(o.id.apiVersion[slash+1:]) &&
			o.hasLabels("labels", target.Get("labelSelector").Text()) && o.hasLabels("annotations", target.Get("annotationSelector").Text())
	}
}

// requirement matches one part of a label selector: a, !a, a=b, a!=b, a in (b,c) or a notin (b,c).
var requirement = regexp.MustCompile(`(!?)([\w./-]+)\s*(?:(!=|==?)\s*([\w.-]*)|(in|notin)\s*\(([^)]*)\))?`)

func (o *Object) hasLabels(section, selector string) bool {
	for _, m := range requirement.FindAllStringSubmatch(selector, -1) {
		label, operator := o.Doc().Get("metadata", section, m[2]), m[1]+m[3]+m[5]
		has := label.Exists() && (m[3]+m[5] == "" || slices.Contains(strings.Split(strings.ReplaceAll(m[4]+m[6], " ", ""), ","), label.Text()))
		if negated := operator == "!" || operator == "!=" || operator == "notin"; has == negated {
			return false
		}
	}
	return true
}
