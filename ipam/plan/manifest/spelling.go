package manifest

import (
	"slices"
	"strings"
	"unicode"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// sameWord reports whether a and b differ at most in case, spaces and punctuation.
func sameWord(a, b string) bool { return strings.EqualFold(letters(a), letters(b)) }

func letters(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return c
		}
		return -1
	}, text)
}

// misspelling reports that the value at n is to be written as right.
func (r *reader) misspelling(severity plan.Severity, n tree.Node, right string) {
	r.report(severity, plan.CodeRefusedValue, describe(n)+": no tool knows it by this spelling", "write "+right, source(n))
}

// misspelledKind reports an unknown kind that stands for a known one. A node is
// read all the same, lest its block be given to another.
func (r *reader) misspelledKind(doc tree.Node, k kind) bool {
	if k.name == "" {
		return false
	}
	if isCore := !strings.Contains(k.group, "."); isCore && (holdsBlock(doc) || sameWord(k.name, "Node") && doc.Get("metadata").IsMap()) {
		r.misspelling(plan.SeverityWarning, doc.Get("kind"), "kind: Node and apiVersion: v1")
		r.node(doc)
		return true
	}
	if !doc.Get("apiVersion").Exists() {
		return false
	}
	name := letters(k.name)
	for known := range r.kinds {
		if known.group == k.group && strings.EqualFold(known.name, name) {
			r.misspelling(plan.SeverityError, doc.Get("kind"), known.name)
			return true
		}
	}
	return false
}

// checkKeys warns of near misses of the keys. Unknown fields are passed over, so
// a default would otherwise stand silently in place of what was meant.
func (r *reader) checkKeys(parent tree.Node, keys ...string) {
	for written, value := range parent.Entries() {
		if slices.Contains(keys, strings.TrimSuffix(written, "+")) {
			continue
		}
		for _, key := range keys {
			if sameWord(written, key) {
				r.ignoredKey(value, "write "+key)
			}
		}
	}
}

func (r *reader) ignoredKey(n tree.Node, fix string) {
	r.report(plan.SeverityWarning, plan.CodeRefusedValue, label(n)+" is not a field that its tool knows, so it has no effect", fix, source(n))
}
