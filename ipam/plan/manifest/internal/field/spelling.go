package field

import (
	"slices"
	"strings"
	"unicode"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// SameWord reports whether a and b differ at most in case, spaces and punctuation.
func SameWord(a, b string) bool { return strings.EqualFold(letters(a), letters(b)) }

func letters(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return c
		}
		return -1
	}, text)
}

// Misspelling reports that the value at n is to be written as right.
func (p *Parser) Misspelling(severity plan.Severity, n tree.Node, right string) {
	p.Report(severity, plan.CodeRefusedValue, Describe(n)+": no tool knows it by this spelling", "write "+right, Source(n))
}

// CheckKeys warns of near misses of the keys. Unknown fields are skipped, so
// a default would otherwise stand silently in place of what was meant.
func (p *Parser) CheckKeys(parent tree.Node, keys ...string) {
	for written, value := range parent.Entries() {
		if slices.Contains(keys, strings.TrimSuffix(written, "+")) {
			continue
		}
		for _, key := range keys {
			if SameWord(written, key) {
				p.IgnoredKey(value, "write "+key)
			}
		}
	}
}

// IgnoredKey warns of a key that has no effect where it is.
func (p *Parser) IgnoredKey(n tree.Node, fix string) {
	p.Report(plan.SeverityWarning, plan.CodeRefusedValue, Label(n)+" is not a field that its tool knows, so it has no effect", fix, Source(n))
}
