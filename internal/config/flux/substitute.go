package flux

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
)

// variable matches "$$", which is an escaped dollar sign, or ${NAME} with any default.
var variable = regexp.MustCompile(`\$\$|\$\{(\w+)(?:(:=|:-|=)([^{}\n]*))?\}`)

// A Value is what Flux makes of one reference to a variable.
type Value struct {
	Variable string
	Text     string
	From     tree.Node // where Text is written; for a default, the Kustomization. It is empty if the value is unknown.
	Remedy   string    // why the value is unknown or, if it is known, what may override it
}

type use struct{ file, reference string }

// Substitute returns doc as Flux applies it, and calls note with the value of each
// reference. One whose value is not known is left as it is.
func (t *Tree) Substitute(doc tree.Node, note func(at tree.Node, _ Value)) tree.Node {
	for _, section := range []string{"labels", "annotations"} {
		if doc.Get("metadata", section, group+"/substitute").Text() == "disabled" {
			return doc
		}
	}
	return doc.MapScalars(func(n tree.Node) (tree.Node, bool) {
		text := variable.ReplaceAllStringFunc(n.Text(), func(reference string) string {
			v, done := t.values[use{n.File, reference}]
			if !done && reference != "$$" {
				v = t.resolve(n.File, reference)
				t.values[use{n.File, reference}] = v
			}
			note(n, v)
			if v.From.Exists() {
				return v.Text
			}
			return reference
		})
		if text == n.Text() {
			return n, false
		}
		return reparsed(n.WithLines(text)), true
	})
}

// typed matches what YAML may take for a number or a boolean.
var typed = regexp.MustCompile(`^(?i:-?\d+(\.\d+)?|true|false|yes|no|on|off)$`)

// reparsed returns the string n as YAML takes it, since Flux substitutes in an object's text.
func reparsed(n tree.Node) tree.Node {
	switch {
	case typed.MatchString(n.Text()):
		return n.Untyped()
	case strings.IndexAny(n.Text(), `["'`) == 0 && !strings.Contains(n.Text(), "\n"):
		_ = n.Walk(func(doc tree.Node) { n = doc }) // If that fails, its reader reports the text.
	}
	return n
}

// maxValue is more than any list of ranges, and keeps references from multiplying a long value.
const maxValue = 4096

// resolve returns the value on which all the Kustomizations that apply a file agree.
func (t *Tree) resolve(file, reference string) (agreed Value) {
	parts := variable.FindStringSubmatch(reference)
	for _, k := range t.applying(file) {
		if !k.Get("spec", "postBuild").Exists() {
			continue
		}
		v := t.lookup(k, parts[1], parts[2] != "")
		v.Variable, v.Text = parts[1], cmp.Or(v.Text, parts[3])
		switch {
		case !v.From.Exists(), len(v.Text) > maxValue:
			return Value{Variable: v.Variable, Remedy: v.Remedy}
		case agreed.From.Exists() && agreed.Text != v.Text:
			return Value{Variable: v.Variable, Remedy: differs(agreed.From, v.From)}
		case agreed.Remedy == "":
			agreed = v
		}
	}
	return agreed
}

func differs(a, b tree.Node) string {
	return "Flux has one value in " + phrase.Printable(a.File) + " and another in " + phrase.Printable(b.File) + "; check each cluster's files separately, as with --cluster"
}

// lookup returns the value that k gives a variable. If a default applies, that is "" from k.
func (t *Tree) lookup(k tree.Node, name string, hasDefault bool) Value {
	postBuild := k.Get("spec", "postBuild")
	if value := postBuild.Get("substitute", name); value.Exists() {
		return Value{Text: strings.ReplaceAll(value.Text(), "\n", ""), From: value}
	}
	// Flux substitutes nothing, not even a default, unless k has some variable.
	runs := hasKeys(postBuild.Get("substitute")) || postBuild.Get("substituteStrategy").Text() == "Always"
	doubt, lacksSecret := "", false
	for _, ref := range slices.Backward(slices.Collect(postBuild.Get("substituteFrom").Items())) { // The last takes precedence.
		sources, isSecret := t.sourcesOf(k, ref), ref.Get("kind").Text() == "Secret"
		title := phrase.Printable(phrase.Excerpt(ref.Get("kind").Text())) + " " + phrase.Quote(ref.Get("name").Text())
		if len(sources) == 0 {
			doubt = "Flux may take it from the " + title + ", which is not among the files; add that"
			if !isSecret && !ref.Get("optional").IsTrue() {
				return Value{Remedy: doubt}
			}
			lacksSecret = lacksSecret || isSecret // One is often kept out of a repository, and seldom overrides a ConfigMap.
			continue
		}
		value := valueIn(sources[0], name)
		for _, source := range sources {
			own := valueIn(source, name)
			if own.Exists() && (isSecret || source.HasAny("sops")) {
				return Value{Remedy: "Flux takes it from the " + title + ", whose values are not read; fill it in"}
			}
			if own.Exists() != value.Exists() || own.Text() != value.Text() {
				return Value{Remedy: differs(value, own)}
			}
			runs = runs || hasKeys(source.Get("data")) || hasKeys(source.Get("stringData"))
		}
		if value.Exists() {
			return Value{Text: strings.ReplaceAll(value.Text(), "\n", ""), From: value, Remedy: doubt}
		}
	}
	if hasDefault && runs && !lacksSecret {
		return Value{From: k, Remedy: doubt}
	}
	return Value{Remedy: cmp.Or(doubt, "no source of Flux's postBuild sets it; add it to one")}
}

// sourcesOf returns the objects that an item of k's substituteFrom may name. They are in k's namespace.
func (t *Tree) sourcesOf(k, ref tree.Node) []tree.Node {
	namespace := k.Get("metadata", "namespace").Text()
	named := t.sources[sourceName{ref.Get("kind").Text(), ref.Get("name").Text()}]
	return slices.DeleteFunc(slices.Clone(named), func(source tree.Node) bool {
		own := source.Get("metadata", "namespace").Text()
		return own != "" && namespace != "" && own != namespace
	})
}

func valueIn(source tree.Node, name string) tree.Node {
	return source.Get("data", name).Or(source.Get("stringData", name))
}

func hasKeys(n tree.Node) bool { return len(slices.Collect(n.Keys())) > 0 }
