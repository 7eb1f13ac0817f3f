package manifest

import (
	"bytes"
	"maps"
	"slices"

	"example.com/cidrplan/internal/config/addon"
	"example.com/cidrplan/internal/config/installer"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/merge"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// A reading is the state of one call of Read.
type reading struct {
	*reader.Context
	statements *statement.Set
	sources    []*source
	overlays   *kustomize.Overlays

	overlay  string              // whose objects to take, where overlays differ; "" for the first
	rivals   []string            // the overlays whose objects were not taken
	problems []kustomize.Problem // beside those of overlays

	understood map[string]bool            // file names
	holding    []*source                  // the files with an object that was understood, as written or as built
	unrelated  map[string]bool            // the files with an object of another kind
	repeats    map[string][]*tree.Repeats // of the documents that were understood, by file name
	nodePages  []tree.Node                // the continue token of each NodeList
	errs       []*Error

	repository *repository
	literals   map[string]template.Text // by file
	open       map[plan.Source][]openSection
	hidden     []openSection          // those that may hold addresses
	podSubnets []plan.Source          // where kubeadm's is, or would be
	unreadGaps []plan.Gap             // beside those of the readers
	unread     map[plan.Role]bool     // the ranges that those hide
	vendored   []plan.Source          // the templates with network settings that are not the cluster's
	remedies   map[variableUse]string // for the variables whose value in Flux is unknown
}

func newReading() *reading {
	statements, recorder := statement.New()
	return &reading{
		Context:    reader.NewContext(recorder, slices.Concat(kube.Readers, installer.Readers, addon.Readers)...),
		statements: statements, overlays: new(kustomize.Overlays),
		understood: map[string]bool{}, unrelated: map[string]bool{}, repeats: map[string][]*tree.Repeats{},
		literals: map[string]template.Text{}, open: map[plan.Source][]openSection{},
		unread: map[plan.Role]bool{}, remedies: map[variableUse]string{},
	}
}

// again returns an empty reading that fills in variables as r does.
func (r *reading) again() *reading {
	again := newReading()
	again.repository, again.Variables, again.unread = r.repository, r.Variables, r.unread
	return again
}

func (r *reading) readFile(src *source) {
	f := File{Name: src.Name, Data: src.text.Text, Discovered: src.Discovered}
	switch {
	case src.text.LeftOut:
		r.fail(f.Name, &tree.Fault{Limit: true, Reason: "larger than the limit of 256 MiB; split it, or dump only the objects that matter"})
	case !f.Discovered && len(bytes.TrimSpace(f.Data)) == 0:
		r.errs = append(r.errs, &Error{plan.Source{File: f.Name}, "the file is empty; did the command that wrote it fail?", ErrUnrecognized})
	case src.inert && !r.overlays.Touches(f.Name), r.overlays.IsEntry(f.Name), r.IsFull():
	case r.repository.isVendored(f):
		if r.Mentions(f.Data).Key {
			r.vendored = append(r.vendored, plan.Source{File: f.Name})
		}
	default:
		count := func() int { return len(r.errs) + len(r.problems) + len(r.unreadGaps) }
		before := count()
		holds := r.readDocuments(f)
		if holds {
			r.holding = append(r.holding, src)
		}
		if r.IsFull() {
			r.fail(f.Name, &tree.Fault{Limit: true, Reason: "the files hold more nodes, ranges and settings than the limit, so reading stopped here; check each cluster by itself"})
		}
		src.inert = f.Discovered && !holds && !r.overlays.Touches(f.Name) && before == count() && !maySupply(f)
	}
}

// readDocuments reports whether any object of f was understood.
func (r *reading) readDocuments(f File) (holds bool) {
	if isTemplate, holds := r.readTemplate(f); isTemplate {
		return holds
	}
	var repeat, stray *tree.Fault // Either may be why a document was not understood.
	failed := false
	fault := tree.Walk(f.Name, f.Data, func(doc tree.Node) {
		if r.IsFull() {
			doc.Stop()
			return
		}
		if r.readObjects(doc) {
			holds = true
		} else if repeat == nil {
			repeat = doc.Repeats().First
		}
		if text, isFailure := strayText(doc); stray == nil || isFailure {
			stray, failed = text, isFailure
		}
	})
	holds = r.readOverlays(f) || holds
	switch {
	case fault != nil && (!f.Discovered || r.understood[f.Name] || r.mayBeOurs(f)):
		r.fail(f.Name, fault)
	case repeat != nil && r.Mentions(f.Data).Key:
		r.fail(f.Name, repeat)
	case stray != nil && (failed || holds || !hasTemplateName(f.Name) && r.mayBeOurs(f)):
		r.fail(f.Name, stray)
	}
	return holds
}

// readObjects reads those of doc that no overlay builds, and reports whether any was understood.
func (r *reading) readObjects(doc tree.Node) (holds bool) {
	for object := range r.overlays.Rest(doc) {
		if r.Document(object) {
			r.accept(object)
			holds = true
		}
	}
	r.findOtherPatches(doc)
	kind := doc.Get("kind").Text()
	r.unrelated[doc.File] = r.unrelated[doc.File] || kind != "" || kustomize.IsKustomization(doc.File)
	if kind == "NodeList" {
		r.nodePages = append(r.nodePages, doc.Get("metadata", "continue"))
	}
	return holds
}

// readOverlays reads what the overlays make of the objects in f.
func (r *reading) readOverlays(f File) (holds bool) {
	for variants := range r.overlays.Built(f.Name) {
		holds = r.readBuilt(variants) || holds
	}
	return holds
}

// accept records that doc was understood.
func (r *reading) accept(doc tree.Node) {
	r.understood[doc.File] = true
	if all := r.repeats[doc.File]; len(all) == 0 || all[len(all)-1] != doc.Repeats() {
		r.repeats[doc.File] = append(all, doc.Repeats())
	}
}

func (r *reading) fail(file string, fault *tree.Fault) {
	cause := ErrSyntax
	if fault.Limit {
		cause = ErrLimit
	}
	r.errs = append(r.errs, &Error{Source: plan.Source{File: file, Line: fault.Line}, Reason: fault.Reason, Err: cause})
}

func (r *reading) finish() plan.Cluster {
	r.Finish()
	gaps := r.overlayGaps()
	if pages := r.nodePages; len(pages) > 0 && !slices.ContainsFunc(pages, tree.Node.IsEmpty) {
		r.fail(pages[0].File, &tree.Fault{Line: pages[0].Line, Reason: "the last page of this NodeList is missing; dump all nodes with kubectl get nodes -o json"})
	}
	cluster := merge.Cluster(r.statements)
	r.withholdGuesses(&cluster)
	dropSwallowedLines(&cluster)
	cluster.Files = slices.Sorted(maps.Keys(r.understood))
	for _, file := range cluster.Files { // Only now has every key been read.
		if i := slices.IndexFunc(r.repeats[file], func(doc *tree.Repeats) bool { return doc.First != nil }); i >= 0 {
			r.fail(file, r.repeats[file][i].First)
		}
	}
	cluster.Gaps = slices.Concat(cluster.Gaps, r.unrecognized(cluster), gaps)
	return cluster
}

// skipped returns the files that are neither understood, nor named by an error or a finding.
func (r *reading) skipped(c plan.Cluster) []string {
	named := map[string]bool{}
	for _, e := range r.errs {
		named[e.Source.File] = true
	}
	for _, f := range c.Findings {
		for _, s := range f.Sources {
			named[s.File] = true
		}
	}
	for _, g := range c.Gaps {
		for _, s := range g.Sources {
			named[s.File] = named[s.File] || g.Check == plan.GapUnresolvedValue || g.Check == plan.GapTemplate
		}
	}
	var names []string
	for _, src := range r.sources {
		if !named[src.Name] && !r.understood[src.Name] {
			names = append(names, src.Name)
		}
	}
	return names
}

// unrecognized returns a gap for the files that were given on purpose, and hold neither
// anything known nor an object that is plainly about something else.
func (r *reading) unrecognized(c plan.Cluster) []plan.Gap {
	var files []plan.Source
	skipped := r.skipped(c)
	for _, src := range r.sources {
		if _, found := slices.BinarySearch(skipped, src.Name); found && !src.Discovered && !r.unrelated[src.Name] && !r.overlays.Included[tree.CleanPath(src.Name)] {
			files = append(files, plan.Source{File: src.Name})
		}
	}
	if len(files) == 0 || len(c.Files) == 0 {
		return nil
	}
	return []plan.Gap{{
		Check: plan.GapUnrecognized, Reason: "nothing was recognized in " + phrase.List(files, plan.Source.String),
		Fix: "check what it holds, or leave it out", Sources: files,
	}}
}
