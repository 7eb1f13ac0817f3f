package manifest

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/kustomize"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

func buildOverlays(files []File) *kustomize.Overlays {
	var inputs []kustomize.File
	for _, f := range files {
		if len(f.Data) <= MaxFileSize {
			inputs = append(inputs, kustomize.File{Name: f.Name, Data: f.Data})
		}
	}
	return kustomize.Build(inputs)
}

// readVariants reads the first variant of a document, and warns if another
// overlay's means something else. It reports whether the first was understood.
func (r *reading) readVariants(variants []kustomize.Variant) bool {
	if len(variants) == 0 {
		return false
	}
	first := variants[0]
	if len(variants) > 1 {
		r.compareOverlays(first, variants[1:])
	}
	if !first.Doc.Exists() || !r.Document(first.Doc) {
		return false
	}
	r.accept(first.Base)
	for _, patch := range first.Patches {
		r.accept(patch)
	}
	return true
}

func (r *reading) compareOverlays(first kustomize.Variant, others []kustomize.Variant) {
	want := meaning(first.Doc)
	for _, other := range others {
		if slices.Equal(other.Patches, first.Patches) || meaning(other.Doc) == want {
			continue
		}
		base := first.Base
		r.Report(plan.SeverityWarning, field.CodeContradiction,
			fmt.Sprintf("%s %s differs between the overlays %s and %s, and only the first was checked",
				phrase.Printable(base.Get("kind").Text()), phrase.Quote(base.Get("metadata", "name").Text()),
				phrase.Printable(first.Overlay), phrase.Printable(other.Overlay)),
			"if the overlays are for different clusters, check each cluster's files separately",
			plan.Source{File: other.Overlay}, plan.Source{File: first.Overlay}, field.Source(base))
	}
}

// reportUnapplied warns of each patch in doc that is about the network and whose
// result is unknown, as when its base is remote.
func (r *reading) reportUnapplied(doc tree.Node) {
	for _, entry := range r.overlays.Unapplied(doc) {
		kind := entry.Get("target").Or(entry.Get("select")).Get("kind").Text()
		if r.KnowsKind(kind) || r.mentionsKnown([]byte(entry.Get("patch").Or(entry).Text())) {
			r.Report(plan.SeverityWarning, field.CodeUnresolvedValue, "not checked: "+field.Label(entry)+" changes network settings, and could not be applied",
				`render it with "kustomize build" or "flux build kustomization", and check the output`, field.Source(entry))
		}
	}
}

// meaning returns what doc alone says of a cluster, in a form that can be compared.
func meaning(doc tree.Node) string {
	r := newReading()
	if !doc.Exists() || !r.Document(doc) {
		return ""
	}
	c := r.finish()
	c.Sources, c.Findings = nil, nil
	for i := range c.Networks {
		c.Networks[i].Source = plan.Source{}
	}
	for i := range c.Bootstrap {
		c.Bootstrap[i].Source = plan.Source{}
	}
	data, _ := json.Marshal(c) // A Cluster always encodes.
	return string(data)
}
