package manifest

import (
	"maps"
	"slices"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/addon"
	"example.com/cidrplan/ipam/plan/manifest/internal/installer"
	"example.com/cidrplan/ipam/plan/manifest/internal/kube"
	"example.com/cidrplan/ipam/plan/manifest/internal/kustomize"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/resolve"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// A reading is the state of one call of Read.
type reading struct {
	*reader.Context
	statements *statement.Set
	overlays   *kustomize.Overlays

	understood map[string]bool            // file names
	repeats    map[string][]*tree.Repeats // of the documents that were understood, by file name
	templates  map[engine][]plan.Source   // that hold known kinds or keys, and were not read
	unread     map[plan.Role]bool         // the ranges that those templates set
	nodePages  []tree.Node                // the continue token of each NodeList
	errs       []error
}

func newReading() *reading {
	statements, recorder := statement.New()
	return &reading{
		Context:    reader.NewContext(recorder, slices.Concat(kube.Readers, installer.Readers, addon.Readers)...),
		statements: statements,
		understood: map[string]bool{}, repeats: map[string][]*tree.Repeats{}, templates: map[engine][]plan.Source{}, unread: map[plan.Role]bool{},
	}
}

func (r *reading) readFile(f File) {
	if len(f.Data) > MaxFileSize {
		r.fail(f.Name, &tree.Fault{Limit: true, Reason: "larger than 256 MiB; split it, or dump only the objects that matter"})
		return
	}
	if f.Discovered && r.skipTemplate(f) {
		return
	}
	var repeat *tree.Fault // It may be why a document was not understood.
	fault := tree.Walk(f.Name, f.Data, func(doc tree.Node) {
		for object := range r.overlays.Objects(doc) {
			if !r.readVariants(r.overlays.Variants(object)) && repeat == nil {
				repeat = doc.Repeats().First
			}
		}
		r.reportUnapplied(doc)
		if doc.Get("kind").Text() == "NodeList" {
			r.nodePages = append(r.nodePages, doc.Get("metadata", "continue"))
		}
	})
	switch {
	case fault != nil && (!f.Discovered || r.understood[f.Name] || r.mayBeOurs(f)):
		if e, ok := templateEngine(f, fault); ok {
			fault.Reason = "a template, which is not valid YAML or JSON as it stands; " + e.howToRender
		}
		r.fail(f.Name, fault)
	case repeat != nil && r.mentionsKnown(tree.Text(f.Data)):
		r.fail(f.Name, repeat)
	}
}

// accept records that doc was understood.
func (r *reading) accept(doc tree.Node) {
	r.understood[doc.File] = true
	r.repeats[doc.File] = append(r.repeats[doc.File], doc.Repeats())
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
	r.reportTemplates()
	if pages := r.nodePages; len(pages) > 0 && !slices.ContainsFunc(pages, tree.Node.IsEmpty) {
		r.fail(pages[0].File, &tree.Fault{Line: pages[0].Line, Reason: "the last page of this NodeList is missing; dump all nodes with kubectl get nodes -o json"})
	}
	cluster := resolve.Cluster(r.statements)
	// A default does not stand in for a range that a template sets.
	cluster.Networks = slices.DeleteFunc(cluster.Networks, func(n plan.Network) bool { return n.Default && r.unread[n.Role] })
	dropSwallowedLines(&cluster)
	cluster.Files = slices.Sorted(maps.Keys(r.understood))
	for _, file := range cluster.Files { // Only now has every key been read.
		if i := slices.IndexFunc(r.repeats[file], func(doc *tree.Repeats) bool { return doc.First != nil }); i >= 0 {
			r.fail(file, r.repeats[file][i].First)
		}
	}
	return cluster
}
