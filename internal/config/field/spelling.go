package field

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// SameWord reports whether a and b differ at most in case, spaces and punctuation.
func SameWord(a, b string) bool { return tree.Letters(a) == tree.Letters(b) }

// Misspelling reports that the value at n is to be written as right.
func (p *Parser) Misspelling(severity plan.Severity, n tree.Node, right string) {
	p.Report(severity, plan.CodeRefusedValue, Describe(n)+": no tool knows it by this spelling", "write "+right, Source(n))
}

// CheckSpelling warns if n is missing because a key on its path is misspelled, and returns
// n. Unknown fields are skipped, so a default would otherwise stand silently in place of
// what was meant. Whatever parses addresses calls it.
func (p *Parser) CheckSpelling(n tree.Node) tree.Node {
	if written, key := n.Misspelled(); written.Exists() {
		p.IgnoredKey(written, "write "+key)
	}
	return n
}

// CheckKeys is like CheckSpelling for keys of parent that are not read with Get.
func (p *Parser) CheckKeys(parent tree.Node, keys ...string) { p.checkNames(parent.Entries(), keys) }

// CheckFlags is CheckKeys for flags or variables. It also adds a gap for [OtherFlags].
func (p *Parser) CheckFlags(f Flags, names ...string) {
	if others := f[OtherFlags]; others.Exists() {
		p.Unresolved(Unread(Source(others), others.Text()))
	}
	p.checkNames(func(yield func(string, tree.Node) bool) {
		for _, name := range slices.Sorted(maps.Keys(f)) {
			yield(name, f[name])
		}
	}, names)
}

func (p *Parser) checkNames(entries iter.Seq2[string, tree.Node], names []string) {
	for written, value := range entries {
		written = strings.TrimSuffix(written, "+")
		i := slices.IndexFunc(names, func(name string) bool { return tree.NearMiss(written, name) })
		if i >= 0 && !slices.Contains(names, written) {
			p.IgnoredKey(value, "write "+names[i])
		}
	}
}

// IgnoredKey warns of a key that has no effect where it is.
func (p *Parser) IgnoredKey(n tree.Node, fix string) {
	p.Report(plan.SeverityWarning, plan.CodeRefusedValue, Label(n)+" is not a field that its tool knows, so it has no effect", fix, Source(n))
}

// Require warns if an object has none of the fields that can hold its addresses. It is
// no error, since the object may be a patch.
func (p *Parser) Require(fields ...tree.Node) {
	if !slices.ContainsFunc(fields, func(n tree.Node) bool { written, _ := n.Misspelled(); return n.Or(written).Exists() }) {
		p.Report(plan.SeverityWarning, plan.CodeRefusedValue, Label(fields[0])+" is missing, so the object has no addresses to check",
			"add it, check its spelling and indentation, or pass the file that this one patches", Source(fields[0]))
	}
}
