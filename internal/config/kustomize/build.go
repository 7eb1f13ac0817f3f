package kustomize

import (
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
)

// maxBuilt bounds memory. It counts each value that is kept, and a few for each copy of an object.
const maxBuilt, perCopy = 1_500_000, 4

type builder struct {
	*Overlays
	Judge
	files          map[string]*File     // by clean path
	folders        map[string]bool      // that hold those
	kustomizations map[string]tree.Node // by folder
	aims           map[aim]bool         // true if it names a tool or a key
	followed       map[*File][]Object
	sets           map[string]set  // what each folder builds
	open           map[string]bool // the folders that are being built
	overlay        string
	reported       map[location]bool
	budget         int
	exhaustedAt    tree.Node
}

// A set is what a kustomization has gathered.
type set struct {
	objects  []Object
	partial  bool        // there are more, which could not be read
	guessed  bool        // they are all the objects, of which a component is meant for some
	anywhere []tree.Node // unsupported entries that hold for the whole overlay
}

func newBuilder(files []*File, judge Judge) *builder {
	b := &builder{
		Overlays: &Overlays{
			Included: map[string]bool{}, built: map[location][][]Object{}, consumed: map[location]bool{},
			bases: map[string][]tree.Node{}, touched: map[string]bool{},
		},
		Judge: judge, files: map[string]*File{}, folders: map[string]bool{},
		kustomizations: map[string]tree.Node{}, aims: map[aim]bool{}, followed: map[*File][]Object{},
		sets: map[string]set{}, open: map[string]bool{}, reported: map[location]bool{}, budget: maxBuilt,
	}
	if !slices.ContainsFunc(files, func(f *File) bool { return IsKustomization(f.Name) }) {
		return b
	}
	for _, f := range files {
		name := tree.CleanPath(f.Name)
		b.folders[path.Dir(name)] = true
		if b.files[name] = f; !IsKustomization(name) || f.LeftOut {
			continue
		}
		b.overlay = path.Dir(name)
		switch docs := b.parse(f); {
		case f.malformed && b.isScaffold(f):
		case f.malformed, len(docs) > 0 && !docs[0].IsMap():
			b.report(Unsupported, tree.Node{File: f.Name}, "the kustomization is malformed, or too large")
		case len(docs) > 0 && !docs[0].HasAny("spec"): // That is Flux's object of the same name.
			b.kustomizations[b.overlay] = docs[0]
		}
	}
	for dir, k := range b.kustomizations {
		b.findAims(dir, k)
	}
	return b
}

// isScaffold reports whether a kustomization is a template for new applications.
func (b *builder) isScaffold(f *File) bool {
	m := b.Mentions(f.Text)
	return len(f.Text) <= maxParsed && template.MayBe(f.Text) && !m.Key && !m.Kind && !m.Tool
}

func (b *builder) parse(f *File) []tree.Node {
	if !f.parsed && !b.spend(tree.Node{File: f.Name}, min(len(f.Text), maxParsed)/16) {
		return nil
	}
	return f.documents()
}

func (b *builder) spend(at tree.Node, cost int) bool {
	if b.budget >= 0 {
		b.budget, b.exhaustedAt = b.budget-cost, at
	}
	return b.budget >= 0
}

func (b *builder) isComponent(dir string) bool {
	return b.kustomizations[dir].Get("kind").Text() == "Component"
}

func (b *builder) report(cause Cause, at tree.Node, what string) {
	if !b.reported[locate(at)] {
		b.reported[locate(at)] = true
		b.Problems = append(b.Problems, Problem{cause, at, what, b.overlay})
	}
}

func (b *builder) unsupported(at tree.Node) {
	b.report(Unsupported, at, field.Label(at)+" is not supported, and can change network settings")
}

func (b *builder) fails(at tree.Node, why string) {
	b.report(Unsupported, at, field.Label(at)+" could not be applied: "+why)
}

func (b *builder) readsAny(objects []Object) bool {
	return slices.ContainsFunc(objects, func(o Object) bool { return b.reads(&o) })
}

func (b *builder) reads(o *Object) bool { return o.doc.Exists() && b.Reads(o.Doc()) }

// build returns what the kustomization in dir gives.
func (b *builder) build(dir string) set {
	s, done := b.sets[dir]
	if !done {
		b.apply(dir, &s)
		b.sets[dir] = s
	}
	return s
}

// supported lists the fields of a kustomization that apply handles, or that change nothing that is read.
var supported = strings.Fields(`apiVersion kind metadata resources bases components configMapGenerator generatorOptions secretGenerator
	patches patchesStrategicMerge patchesJson6902 namespace namePrefix nameSuffix labels commonLabels commonAnnotations images imageTags
	replicas sortOptions buildMetadata validators helmGlobals helmCharts helmChartInflationGenerator`)

// apply adds the resources of the kustomization or component in dir to s, and transforms them.
func (b *builder) apply(dir string, s *set) {
	k := b.kustomizations[dir]
	if !b.spend(k, 1) {
		return
	}
	b.open[dir] = true
	defer delete(b.open, dir)
	for entry := range each(k, "resources", "bases") {
		b.include(dir, entry, s)
	}
	b.dropRepeats(k.Get("resources").Or(k), s)
	for entry := range each(k, "configMapGenerator") {
		b.generate(dir, entry, k.Get("generatorOptions"), s)
	}
	for chart := range each(k, "helmCharts", "helmChartInflationGenerator") { // Its values are read as any others are.
		if name := chart.Get("name").Or(chart.Get("chartName")); b.Mentions(name.JSON()).Tool {
			b.report(Remote, name, name.Text())
		}
		s.partial = true
	}
	s.partial = s.partial || k.HasAny("generators")
	for entry := range each(k, "components") {
		if component, ok := b.folder(dir, entry, s); ok {
			b.apply(component, s)
		}
	}
	for entry := range each(k, "patchesStrategicMerge", "patches") {
		b.patch(dir, entry, s)
	}
	b.setMetadata(k, s)
	for entry := range each(k, "patchesJson6902") {
		b.patch(dir, entry, s)
	}
	for entry := range each(k, "images", "imageTags") {
		b.setImage(entry, s)
	}
	for key, value := range k.Entries() {
		if !slices.Contains(supported, key) && !value.IsEmpty() {
			b.reportOther(dir, key, value, s)
		}
	}
}

// include adds the file or folder that entry names.
func (b *builder) include(dir string, entry tree.Node, s *set) {
	var more set
	name := path.Join(dir, entry.Text())
	if f := b.files[name]; f != nil && !f.LeftOut {
		more, b.Included[name] = set{objects: b.resources(f)}, true
		more.partial = f.malformed
	} else if base, ok := b.folder(dir, entry, s); ok {
		more = b.build(base)
	}
	if b.spend(entry, perCopy*len(more.objects)+len(more.anywhere)) {
		s.objects, s.partial, s.anywhere = append(s.objects, more.objects...), s.partial || more.partial, append(s.anywhere, more.anywhere...)
	}
}

// folder returns the kustomization's folder that entry names, if it can be built.
func (b *builder) folder(dir string, entry tree.Node, s *set) (string, bool) {
	name := path.Join(dir, entry.Text())
	switch _, found := b.kustomizations[name]; {
	case !found:
		b.lacks(dir, entry)
	case b.open[name]:
		b.fails(entry, "it leads back to this kustomization")
	default:
		b.Included[name] = true
		return name, true
	}
	s.partial = true
	return "", false
}

// lacks reports that what entry names is not among the files.
func (b *builder) lacks(dir string, entry tree.Node) {
	name := path.Join(dir, entry.Text())
	switch {
	case isRemote(entry.Text()):
		b.report(Remote, entry, entry.Text())
	case b.files[name] != nil, b.files[name+"/kustomization.yaml"] != nil: // It was left out, or has been reported.
	case b.folders[name]:
		b.report(Missing, entry, name+"/kustomization.yaml")
	default:
		b.report(Missing, entry, name)
	}
}

// dropRepeats keeps one copy of an object that has come twice under one name.
func (b *builder) dropRepeats(at tree.Node, s *set) {
	type key struct {
		location
		id
	}
	seen := make(map[key]bool, len(s.objects))
	s.objects = slices.DeleteFunc(s.objects, func(o Object) bool {
		k := key{locate(o.Base), o.id}
		repeated := seen[k] && o.doc.Exists()
		if seen[k] = seen[k] || o.doc.Exists(); repeated && !b.reported[locate(at)] && b.reads(&o) {
			b.fails(at, "it includes one object twice")
		}
		return repeated
	})
}

// setMetadata applies what a kustomization sets on every object.
func (b *builder) setMetadata(k tree.Node, s *set) {
	var stamps []stamp
	for entry := range each(k, "labels") {
		if stamps = append(stamps, stamp{"labels", entry.Get("pairs")}); entry.HasAny("fields") {
			s.anywhere = append(s.anywhere, entry.Get("fields"))
		}
	}
	stamps = append(stamps, stamp{"labels", k.Get("commonLabels")}, stamp{"annotations", k.Get("commonAnnotations")})
	stamps = slices.DeleteFunc(stamps, func(s stamp) bool { return !s.pairs.IsMap() })
	namespace, prefix, suffix := k.Get("namespace").Text(), k.Get("namePrefix").Text(), k.Get("nameSuffix").Text()
	for i := range s.objects {
		o := &s.objects[i]
		if namespace != "" && o.id.namespace != "" {
			o.rememberID()
			o.id.namespace = namespace
		}
		if prefix != "" {
			o.rememberID()
			o.id.name = prefix + o.id.name
		}
		if suffix != "" {
			o.rememberID()
			o.id.name += suffix
		}
		o.stamps, o.via = append(slices.Clip(o.stamps), stamps...), &route{k.File, o.via}
	}
}

// reportOther reports a field that is not supported, if it can touch an object that is read.
func (b *builder) reportOther(dir, key string, value tree.Node, s *set) {
	for entry := range value.Items() {
		docs := []tree.Node{entry}
		if name := entry.Get("path").Or(entry); name.IsScalar() && key != "openapi" {
			docs, _ = b.patchesOf(dir, name)
		}
		content := entry.WithItems(docs)
		switch mentions := b.Mentions(content.JSON()); {
		case key == "configurations" && len(docs) == 1 && docs[0].HasOnly("nameReference"): // No reference is followed here.
		case key == "configurations", key == "crds", key == "openapi":
			s.anywhere = append(s.anywhere, entry)
		case key == "replacements" && len(docs) > 0:
			if slices.ContainsFunc(docs, func(doc tree.Node) bool { return b.replacementMatters(doc, s) }) {
				b.unsupported(entry)
			}
		case mentions.Key || mentions.Tool || b.readsAny(s.objects):
			b.unsupported(entry)
		}
	}
}

func (b *builder) replacementMatters(replacements tree.Node, s *set) bool {
	for replacement := range replacements.Items() {
		for target := range each(replacement, "targets") {
			kind, name, m := target.Get("select", "kind").Text(), target.Get("select", "name").Text(), b.Mentions([]byte(strings.ReplaceAll(strings.Join(target.Get("fieldPaths").Texts(), "\n"), ".", "/")))
			selects := func(i id) bool { return mayMatch(kind, i.kind) && mayMatch(name, i.name) }
			if m.Key || m.Sign || s.partial && b.KnowsKind(kind) || slices.ContainsFunc(s.objects, func(o Object) bool {
				return (selects(o.id) || slices.ContainsFunc(o.earlier, selects)) && b.reads(&o)
			}) {
				return true
			}
		}
	}
	return false
}
