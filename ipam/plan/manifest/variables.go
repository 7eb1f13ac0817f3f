package manifest

import (
	"bytes"
	"regexp"
	"sync"
	"unicode/utf8"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/flux"
	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// variable matches "$$", which is an escaped dollar sign, and ${NAME} with any default.
var variable = regexp.MustCompile(`\$\$|\$\{(\w+)(?::?[-=]([^{}\n]*))?\}`)

// Expand returns f with each ${NAME} replaced by its value in vars, as by envsubst.
// ${NAME:=default} and ${NAME:-default} give the default if the value is empty.
// $${NAME} is left as it is, and so is a variable that is not in vars: [Read] fills
// that in if Flux would, and else reports it.
func (f File) Expand(vars map[string]string) File {
	if len(vars) == 0 || len(f.Data) > MaxFileSize || utf8.Valid(f.Data) && !bytes.Contains(f.Data, []byte("${")) {
		return f
	}
	f.Data = variable.ReplaceAllFunc(tree.Text(f.Data), func(ref []byte) []byte {
		parts := variable.FindSubmatch(ref)
		switch value, ok := vars[string(parts[1])]; {
		case !ok || parts[1] == nil:
			return ref
		case value == "":
			return parts[2]
		default:
			return []byte(value)
		}
	})
	return f
}

// A repository is what all the files together say of each one: the values of its
// variables, and whose template it is.
type repository struct {
	flux     func() *flux.Tree
	judge    *judge
	overlays *kustomize.Overlays
	vendored []string        // the folders of others' roles
	marked   map[string]bool // the files with an engine's syntax
}

// survey gives r its repository. It needs all of r.sources, and r.overlays.
func (r *reading) survey() {
	var files []*kustomize.File
	for _, src := range r.sources {
		files = append(files, &src.text)
	}
	r.repository = &repository{
		flux:  sync.OnceValue(func() *flux.Tree { return flux.Find(files) }),
		judge: newJudge(), overlays: r.overlays, vendored: findVendored(r.sources), marked: map[string]bool{},
	}
	r.Variables = template.NewVariables(func(yield func(string, []byte) bool) {
		for _, f := range files {
			if len(f.Text) <= maxTemplate && !hasTemplateName(f.Name) && !yield(f.Name, f.Text) {
				return
			}
		}
	})
}

// maySupply reports whether other files may take variables from f.
func maySupply(f File) bool {
	return len(f.Data) <= maxTemplate && (flux.MaySupply(f.Data) || template.MayDefine(f.Name, f.Data))
}

type variableUse struct{ file, name string }

// Document reads doc as Flux would apply it, and reports whether any of it was understood.
func (r *reading) Document(doc tree.Node) bool {
	if r.repository == nil || !r.repository.marked[doc.File] && !r.repository.overlays.Touches(doc.File) {
		return r.Context.Document(doc)
	}
	hasVariable := false
	doc.Probe(func() bool { // A repeated key is not read by this.
		hasVariable = bytes.Contains(doc.JSON(), []byte("${")) && r.repository.judge.Reads(doc)
		return false
	})
	if hasVariable {
		doc = r.repository.flux().Substitute(doc, r.noteVariable)
	}
	understood := r.Context.Document(doc)
	doc.Probe(func() bool {
		if understood || doc.Get("data").IsScalar() && r.Mentions(doc.Get("metadata", "name").JSON()).Tool {
			r.findOpenSections(doc)
		} else {
			r.skipUntyped(doc)
		}
		return false
	})
	return understood
}

// noteVariable records where an address came from, or why a value is unknown.
func (r *reading) noteVariable(at tree.Node, v flux.Value) {
	if !v.From.Exists() {
		r.remedies[variableUse{at.File, v.Variable}] = v.Remedy
		return
	}
	if !addressText.MatchString(v.Text) {
		return
	}
	r.understood[v.From.File] = true
	if v.Remedy != "" {
		r.unreadGaps = append(r.unreadGaps, plan.Gap{
			Check: plan.GapUnresolvedValue, Minor: true, Variables: []string{v.Variable}, Sources: []plan.Source{field.Source(at)},
			Reason: field.Source(at).String() + ": " + phrase.Printable(v.Variable) + " was checked, but may be overridden", Fix: v.Remedy,
		})
	}
}

var addressText = regexp.MustCompile(`\d\.\d+\.\d|::`)

// explainVariables says, in the gap of each variable, why Flux's value for it is not known.
func (r *reading) explainVariables(gaps []plan.Gap) {
	for i, g := range gaps {
		if len(g.Sources) == 0 || len(g.Variables) == 0 {
			continue
		}
		if remedy := r.remedies[variableUse{g.Sources[0].File, g.Variables[0]}]; remedy != "" {
			gaps[i].Fix = remedy
		}
	}
}
