package kustomize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
)

// These rules are in fluxcd/pkg: kustomize/kustomize_varsub.go and envsubst.

// Variable matches "$$", which is an escaped dollar sign, or ${NAME}. Its groups are the
// name, an operator, and a default, which may name variables too.
var Variable = regexp.MustCompile(`\$\$|\$\{(\w+)(?:(:?[-=])((?:[^{}\n]|\{\w+\})*))?\}`)

// An Outcome is what Flux makes of one reference to a variable.
type Outcome struct {
	File, Variable string
	Value          string
	Known          bool
	From           tree.Node // where the value is written; for a default, the Kustomization
	// Remedy says why the value is unknown or, if it is known, what may override it.
	Remedy string
	// Unlikely says that the value is known, and that what may override it is a Secret or is optional.
	Unlikely bool
}

type use struct{ file, reference string }

// maxNesting is how far the variables in a variable's value are followed.
const maxNesting = 4

// Substitute returns doc as Flux applies it, and calls note with the outcome of each reference.
// One whose value is not certain is left as it is.
func (x *Flux) Substitute(doc tree.Node, note func(at tree.Node, _ Outcome)) tree.Node {
	if x == nil || len(x.unitsOf(tree.CleanPath(doc.File))) == 0 {
		return doc
	}
	for object := range objects(doc) {
		for _, section := range []string{"labels", "annotations"} {
			if object.Get("metadata", section, fluxGroup+"/substitute").Text() == "disabled" {
				return doc
			}
		}
	}
	return doc.MapScalars(func(n tree.Node) (tree.Node, bool) {
		text := x.expand(n.File, n.Text(), 0, func(o Outcome) { note(n, o) })
		if text == n.Text() {
			return n, false
		}
		return reparsed(n, text), true
	})
}

// typed matches what YAML may take for a number or a boolean.
var typed = regexp.MustCompile(`^(?i:-?\d+(\.\d+)?|true|false|yes|no|on|off)$`)

// reparsed returns n with other text. Flux substitutes in YAML, so a value may be more than a string.
func reparsed(n tree.Node, text string) tree.Node {
	result := n.WithLines(text)
	switch {
	case typed.MatchString(text):
		return result.Untyped()
	case strings.HasPrefix(n.Text(), "${") && strings.IndexAny(text, `[{"'`) == 0:
		_ = result.Walk(func(doc tree.Node) { result = doc }) // If that fails, its reader reports the text.
	}
	return result
}

func (x *Flux) expand(file, text string, depth int, note func(Outcome)) string {
	if !strings.Contains(text, "${") || depth > maxNesting {
		return text
	}
	return Variable.ReplaceAllStringFunc(text, func(reference string) string {
		o, done := x.outcomes[use{file, reference}]
		if !done && reference != "$$" {
			o = x.resolve(file, reference, depth)
			x.outcomes[use{file, reference}] = o
		}
		if note(o); o.Known {
			return o.Value
		}
		return reference
	})
}

// maxValue is more than any list of ranges, and keeps references from multiplying a long value.
const maxValue = 4096

// resolve returns the value on which all the Kustomizations that apply a file agree.
func (x *Flux) resolve(file, reference string, depth int) (agreed Outcome) {
	parts := Variable.FindStringSubmatch(reference)
	name, operator, byDefault := parts[1], parts[2], parts[3]
	for _, u := range x.unitsOf(tree.CleanPath(file)) {
		o, runs := x.lookup(u, name)
		if !runs || operator == "-" { // Flux cannot parse that one.
			continue
		}
		o.File, o.Variable = file, name
		o.Value = x.expand(o.From.File, o.Value, depth+1, func(Outcome) {})
		switch {
		case o.Known && o.Value == "" && operator != "":
			o.Value = x.expand(file, byDefault, depth+1, func(Outcome) {})
		case o.Known && !o.From.Exists():
			o.Known, o.Remedy = false, "no source of Flux's postBuild sets it; add it to one"
		}
		switch {
		case !o.Known || len(o.Value) > maxValue:
			o.Known = false
			return o
		case !agreed.Known:
			agreed, agreed.From = o, o.From.Or(u.doc)
		case agreed.Value != o.Value:
			return Outcome{File: file, Variable: name, Remedy: differs(agreed.From, o.From.Or(u.doc))}
		case o.Remedy != "" && (agreed.Remedy == "" || agreed.Unlikely):
			agreed.Remedy, agreed.Unlikely = o.Remedy, o.Unlikely
		}
	}
	return agreed
}

func differs(a, b tree.Node) string {
	return "Flux has one value in " + phrase.Printable(a.File) + " and another in " + phrase.Printable(b.File) + "; check each cluster's files separately"
}

// lookup returns the value that u gives a variable. It is known and from nowhere if nothing sets it.
// Flux substitutes nothing, not even a default, unless u has some variable.
func (x *Flux) lookup(u *unit, name string) (o Outcome, runs bool) {
	postBuild := u.doc.Get("spec", "postBuild")
	found := func(value tree.Node) (Outcome, bool) {
		o.Value, o.Known, o.From = strings.ReplaceAll(value.Text(), "\n", ""), true, value
		return o, true
	}
	if value := postBuild.Get("substitute", name); value.Exists() {
		return found(value)
	}
	runs = hasKeys(postBuild.Get("substitute")) || postBuild.Get("substituteStrategy").Text() == "Always"
	maySet := ""                                                                                   // a source that cannot be read
	for _, ref := range slices.Backward(slices.Collect(postBuild.Get("substituteFrom").Items())) { // The last takes precedence.
		sources, isSecret := x.sourcesOf(u, ref), ref.Get("kind").Text() == "Secret"
		title := phrase.Printable(phrase.Excerpt(ref.Get("kind").Text())) + " " + phrase.Quote(ref.Get("name").Text())
		if len(sources) == 0 || slices.ContainsFunc(sources, func(s source) bool { return s.partial }) {
			remedy := "Flux may take it from the " + title + ", which is not among the files; add that"
			isAbsent := len(sources) == 0 && !isSecret && ref.Get("optional").IsTrue() // A Secret is often kept out of a repository.
			if unlikely := isAbsent || isSecret; o.Remedy == "" || o.Unlikely && !unlikely {
				o.Remedy, o.Unlikely = remedy, unlikely
			}
			if !isAbsent {
				maySet = cmp.Or(maySet, remedy)
			}
		}
		var value tree.Node
		for i, s := range sources {
			runs = runs || hasKeys(s.doc.Get("data")) || hasKeys(s.doc.Get("stringData"))
			own := s.doc.Get("data", name).Or(s.doc.Get("stringData", name))
			switch {
			case own.Exists() && (isSecret || s.doc.HasAny("sops")): // Only its keys are looked at.
				return Outcome{Remedy: "Flux takes it from the " + title + ", whose values are not read; fill it in"}, true
			case i > 0 && (own.Exists() != value.Exists() || own.Text() != value.Text()):
				return Outcome{Remedy: differs(value, own)}, true
			}
			value = own
		}
		if value.Exists() {
			return found(value)
		}
	}
	if maySet != "" {
		return Outcome{Remedy: maySet}, true
	}
	o.Known = true
	return o, runs
}

func hasKeys(n tree.Node) bool {
	for range n.Keys() {
		return true
	}
	return false
}
