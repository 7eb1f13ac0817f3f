package manifest

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// A judge tells package kustomize what the readers would make of a document.
type judge struct {
	*reading
	scratch *reading
	uses    int
}

func newJudge() *judge { return &judge{reading: newReading()} }

func (j *judge) Reads(doc tree.Node) bool {
	if j.uses%256 == 0 || j.scratch.IsFull() { // It keeps what it has read.
		j.scratch = newReading()
	}
	j.uses++
	return j.scratch.Document(doc)
}

// readBuilt reads what one overlay makes of a base, and notes the overlays that make
// something else of it. It reports whether any of them is understood.
func (r *reading) readBuilt(variants [][]kustomize.Object) (understood bool) {
	chosen := variants[max(0, slices.IndexFunc(variants, func(v []kustomize.Object) bool { return v[0].Overlay == r.overlay }))]
	for _, object := range chosen {
		if doc := object.Doc(); doc.Exists() && r.Document(doc) {
			understood = true
			for _, part := range append(slices.Clip(object.Parts), object.Base) {
				r.accept(part)
			}
		}
	}
	if understood = r.overlay == "" && r.compareOverlays(chosen, variants[1:]) || understood; understood {
		for _, object := range slices.Concat(variants...) {
			for file := range object.Files() {
				r.understood[file] = true
			}
		}
	}
	return understood
}

func (r *reading) compareOverlays(first []kustomize.Object, others [][]kustomize.Object) (differ bool) {
	var want []string
	for _, other := range others {
		if slices.EqualFunc(first, other, func(a, b kustomize.Object) bool {
			return slices.Equal(a.Parts, b.Parts) && a.IsDeleted() == b.IsDeleted()
		}) {
			continue
		}
		if want == nil {
			want = r.meanings(first)
		}
		if slices.Equal(want, r.meanings(other)) {
			continue
		}
		base, a, b := first[0].Base, first[0].Overlay, other[0].Overlay
		if differ = true; !slices.Contains(r.rivals, b) {
			r.rivals = append(r.rivals, b)
		}
		r.Report(plan.SeverityWarning, plan.CodeContradiction,
			fmt.Sprintf("%s %s differs between the overlays %s and %s",
				phrase.Printable(phrase.Excerpt(first[0].Kind())), phrase.Quote(base.Get("metadata", "name").Or(base.Get("name")).Text()), phrase.Printable(a), phrase.Printable(b)),
			"if the overlays are for different clusters, check each cluster's files separately",
			plan.Source{File: b}, plan.Source{File: a}, field.Source(base))
	}
	return differ
}

// preferring reads again what r understood, with the objects that overlay builds.
func (r *reading) preferring(overlay string) plan.Cluster {
	again := r.again()
	again.overlays, again.overlay = r.overlays, overlay
	for _, src := range r.holding {
		again.readDocuments(File{Name: src.Name, Data: src.text.Text, Discovered: src.Discovered})
	}
	return again.finish()
}

// meanings returns what each object alone says of a cluster, names and places aside.
func (r *reading) meanings(objects []kustomize.Object) []string {
	all := make([]string, len(objects))
	for i, object := range objects {
		r := r.again()
		if doc := object.Doc(); !doc.Exists() || !r.Document(doc) {
			continue
		}
		c := r.finish()
		if object.Kind() == "Service" && len(c.ExternalIPs)+len(c.Findings)+len(c.Gaps) == 0 { // No check reads its other addresses.
			continue
		}
		c.Sources = nil
		for i := range c.Findings {
			c.Findings[i] = plan.Finding{Code: c.Findings[i].Code}
		}
		for i := range c.Gaps {
			c.Gaps[i] = plan.Gap{Check: c.Gaps[i].Check}
		}
		for i := range c.Networks {
			c.Networks[i].Source, c.Networks[i].Name = plan.Source{}, ""
		}
		for i := range c.Bootstrap {
			c.Bootstrap[i].Source, c.Bootstrap[i].Name = plan.Source{}, ""
		}
		for i := range c.ExternalIPs {
			c.ExternalIPs[i].Source, c.ExternalIPs[i].Service = plan.Source{}, ""
		}
		for i := range c.Held {
			c.Held[i].Source, c.Held[i].Name = plan.Source{}, ""
		}
		data, _ := json.Marshal(c) // A Cluster always encodes.
		all[i] = string(data)
	}
	return all
}

// findOtherPatches notes what Flux or Argo CD adds to a kustomization, if it is about the network.
func (r *reading) findOtherPatches(doc tree.Node) {
	spec := doc.Get("spec")
	switch doc.Get("kind").Text() {
	case "Application":
		spec = spec.Get("source", "kustomize")
	case "Kustomization":
	default:
		return
	}
	for _, key := range []string{"patches", "patchesStrategicMerge", "patchesJson6902", "images"} {
		for entry := range spec.Get(key).Items() {
			m := r.Mentions(entry.JSON())
			if m.Key || m.Tool && (m.Address || key == "images") || r.KnowsKind(entry.Get("target", "kind").Text()) {
				r.problems = append(r.problems, kustomize.Problem{At: entry, What: field.Label(entry) + " changes network settings, and is not applied here"})
			}
		}
	}
}

// overlayGaps returns a gap for each overlay that was not built whole, and one each for
// all that is missing and all that is remote.
func (r *reading) overlayGaps() []plan.Gap {
	if r.overlay != "" {
		return nil
	}
	type group struct {
		cause   kustomize.Cause
		overlay string
	}
	var order []group
	groups := map[group][]kustomize.Problem{}
	for _, p := range slices.Concat(r.overlays.Problems, r.problems) {
		g := group{cause: p.Cause}
		switch p.Cause {
		case kustomize.NoTarget:
			r.Report(plan.SeverityInfo, plan.CodeRefusedValue, p.What+" has no effect: its target matches no object, so Kustomize skips it",
				"correct the target's group, version, kind, name and namespace", field.Source(p.At))
			continue
		case kustomize.Unsupported:
			g.overlay = p.Overlay
		}
		if groups[g] == nil {
			order = append(order, g)
		}
		groups[g] = append(groups[g], p)
	}
	var gaps []plan.Gap
	for _, g := range order {
		gaps = append(gaps, gapOf(groups[g]))
	}
	return gaps
}

func gapOf(problems []kustomize.Problem) (g plan.Gap) {
	var names []string
	for _, p := range problems {
		g.Sources, names = append(g.Sources, field.Source(p.At)), append(names, phrase.Printable(phrase.Excerpt(p.What)))
	}
	first, listed := problems[0], phrase.List(distinct.Values(names), func(name string) string { return name })
	build := "check the output of `kustomize build " + phrase.ShellWord(path.Clean(first.Overlay)) + " | cidrplan check -`, with the cluster's other files"
	switch first.Cause {
	case kustomize.Missing:
		g.Check, g.Reason, g.Fix = plan.GapKustomizeBase, "a kustomization includes "+listed+", which was not read", "correct the path, or add it to the input"
	case kustomize.Remote:
		g.Check, g.Fix, g.Minor = plan.GapKustomizeRemote, build, true
		g.Reason = "a kustomization includes " + listed + ", which is remote or a chart, and was not read (" + phrase.List(g.Sources, plan.Source.String) + ")"
	default:
		g.Check, g.Fix = plan.GapKustomize, build
		g.Reason = phrase.List(problems, func(p kustomize.Problem) string { return field.Source(p.At).String() + ": " + p.What })
		if first.Overlay == "" {
			g.Fix = "check the output of `flux build kustomization` or `argocd app manifests` with `cidrplan check -`"
		}
	}
	return g
}
