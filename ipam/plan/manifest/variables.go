package manifest

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// Expand returns f with each ${NAME} replaced by its value in vars, as by envsubst.
// ${NAME:=default} and ${NAME:-default} give the default if the value is empty.
// $${NAME} is left as it is, and so is a variable that is not in vars: [Read] fills
// that in if Flux would, and else reports it.
func (f File) Expand(vars map[string]string) File {
	if len(vars) == 0 || len(f.Data) > MaxFileSize || utf8.Valid(f.Data) && !bytes.Contains(f.Data, []byte("${")) {
		return f
	}
	f.Data = []byte(expand(string(tree.Text(f.Data)), vars))
	return f
}

func expand(text string, vars map[string]string) string {
	return kustomize.Variable.ReplaceAllStringFunc(text, func(ref string) string {
		parts := kustomize.Variable.FindStringSubmatch(ref)
		switch value, ok := vars[parts[1]]; {
		case ref == "$$":
			return ref
		case !ok:
			return "${" + parts[1] + parts[2] + expand(parts[3], vars) + "}"
		case value == "":
			return expand(parts[3], vars)
		default:
			return value
		}
	})
}

// A repository is what all the files together say of each one: the values of its
// variables, and whose template it is.
type repository struct {
	flux     *kustomize.Flux
	ansible  template.Variables
	vendored map[string]bool // the folders of others' charts and roles
}

// survey gives r its repository, unless it has one. It needs all of r.sources.
func (r *reading) survey() {
	if r.repository != nil {
		return
	}
	sources := r.sources
	texts := make([]*kustomize.File, len(sources))
	for i, src := range sources {
		texts[i] = &src.text
	}
	repo := &repository{flux: kustomize.FindFlux(texts), vendored: r.findVendored(texts)}
	repo.ansible.Load = func() {
		for _, f := range texts {
			if template.MayDefine(f.Name, f.Text) && !hasTemplateName(f.Name) {
				_ = tree.Walk(f.Name, f.Text, repo.ansible.Add) // A fault is reported when the file is read.
			}
		}
	}
	r.repository, r.Variables = repo, &repo.ansible
}

// supplies reports whether other files may take variables from f.
func (r *repository) supplies(f File) bool {
	return r.flux.Supplies(f.Name) || template.IsVariablesFile(f.Name)
}

type variableUse struct{ file, name string }

// Document reads doc as Flux would apply it, and reports whether any of it was understood.
func (r *reading) Document(doc tree.Node) bool {
	if r.repository == nil {
		return r.Context.Document(doc)
	}
	var outcomes []kustomize.Outcome
	var places []plan.Source
	doc = r.repository.flux.Substitute(doc, func(at tree.Node, o kustomize.Outcome) {
		outcomes, places = append(outcomes, o), append(places, field.Source(at))
	})
	if !r.Context.Document(doc) {
		return false
	}
	if r.marked[doc.File] {
		r.findOpenSections(doc)
	}
	for i, o := range outcomes {
		switch {
		case !o.Known && o.Remedy != "":
			r.remedies[variableUse{o.File, o.Variable}] = o.Remedy
		case o.Known && phrase.IsAttempt(o.Value) && len(o.Value) > len("128"):
			if r.understood[o.From.File] = true; o.Remedy != "" {
				r.doubts = append(r.doubts, plan.Gap{
					Check: plan.GapUnresolvedValue, Minor: o.Unlikely, Fix: o.Remedy, Variables: []string{o.Variable}, Sources: places[i : i+1 : i+1],
					Reason: places[i].String() + ": " + o.Variable + " was checked as " + phrase.Quote(o.Value) + ", but may be overridden",
				})
			}
		}
	}
	return true
}

// explainVariables says, in the gap of each variable, why Flux's value for it is not known.
func (r *reading) explainVariables(gaps []plan.Gap) {
	for i, g := range gaps {
		if len(g.Sources) == 0 { // as from a saved plan
			continue
		}
		remedy := func(name string) string { return r.remedies[variableUse{g.Sources[0].File, name}] }
		if j := slices.IndexFunc(g.Variables, func(name string) bool { return remedy(name) != "" }); j >= 0 {
			gaps[i].Fix = remedy(g.Variables[j])
		}
	}
}
