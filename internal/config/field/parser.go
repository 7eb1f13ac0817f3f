// Package field parses the values of config fields and flags, and reports those
// that are at fault. It knows no tool: a reader passes in the rules.
package field

import (
	"fmt"
	"strings"

	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// maxAlike is how many findings of one code and severity are kept for a file.
const maxAlike = 100

// A Parser reads values, and keeps a finding for each that is at fault.
type Parser struct {
	findings []plan.Finding
	gaps     []plan.Gap
	meanings map[plan.Source]meaning
	reported map[findingID]bool
	counts   map[findingGroup]int
	unread   plan.Source // for FirstUnread
	kept     int
}

type findingID struct {
	at      plan.Source
	message string
}

type findingGroup struct {
	file, code string
	severity   plan.Severity
}

// NewParser returns a Parser with no findings.
func NewParser() *Parser {
	return &Parser{meanings: map[plan.Source]meaning{}, reported: map[findingID]bool{}, counts: map[findingGroup]int{}}
}

// maxKept bounds the memory for what one cluster's files say, and for checking it. A
// value of a document counts as one.
const maxKept = 3_000_000

// PerRange is what a node, a range or an address counts toward that limit.
const PerRange = 10

// Keep counts toward that limit, and reports whether there is room.
func (p *Parser) Keep(cost int) bool {
	p.kept += cost
	return !p.IsFull()
}

// IsFull reports whether the limit has been passed, so that reading has to stop.
func (p *Parser) IsFull() bool { return p.kept > maxKept }

// Source returns the place of n.
func Source(n tree.Node) plan.Source { return plan.Source{File: n.File, Line: n.Line, Field: n.Field} }

// Report adds a finding at the given places, the one to change first.
func (p *Parser) Report(severity plan.Severity, code, message, fix string, places ...plan.Source) {
	id, group := findingID{places[0], message}, findingGroup{places[0].File, code, severity}
	if p.unread == (plan.Source{}) && code == plan.CodeInvalidValue {
		p.unread = places[0]
	}
	if p.reported[id] {
		return
	}
	if p.counts[group]++; p.counts[group] > maxAlike {
		return
	}
	p.reported[id] = true
	p.findings = append(p.findings,
		plan.Finding{Code: code, Severity: severity, Message: message, Fix: fix, Sources: places})
}

// FirstUnread calls read, and returns the place of the first value that it found
// to be invalid or a placeholder.
func (p *Parser) FirstUnread(read func()) plan.Source {
	p.unread = plan.Source{}
	read()
	return p.unread
}

// Findings returns the findings, and one for each group that counts those left out.
// It is called once, last.
func (p *Parser) Findings() []plan.Finding {
	for _, f := range p.findings {
		group := findingGroup{f.Sources[0].File, f.Code, f.Severity}
		if rest := p.counts[group] - maxAlike; rest > 0 {
			delete(p.counts, group)
			f.Message = fmt.Sprintf("this file has %d more findings of this kind, which are not listed", rest)
			f.Fix, f.Sources = "fix those that are, and check again", []plan.Source{{File: group.file}}
			p.findings = append(p.findings, f)
		}
	}
	return p.findings
}

// Invalid reports a value that cannot be parsed.
func (p *Parser) Invalid(at tree.Node, why, fix string) {
	p.Report(plan.SeverityError, plan.CodeInvalidValue, Describe(at)+": "+why, fix, Source(at))
}

// Refused reports a value whose meaning is plain, but that its tool refuses.
func (p *Parser) Refused(at tree.Node, why, fix string) {
	p.Report(plan.SeverityError, plan.CodeRefusedValue, Describe(at)+": "+why, fix, Source(at))
}

// Conflict reports a value that its tool refuses because of another.
func (p *Parser) Conflict(at tree.Node, other plan.Source, why, fix string) {
	p.Report(plan.SeverityError, plan.CodeFlagConflict, Describe(at)+": "+why, fix, Source(at), other)
}

// Embedded calls visit for each document in the string at n, which its tool
// has to be able to decode. Of a template, it reads the literal part.
func (p *Parser) Embedded(n tree.Node, visit func(tree.Node)) {
	if skip := func(tree.Node) {}; template.MayBe([]byte(n.Text())) && n.Walk(skip) != nil {
		if literal, ok := template.Literal(n.Text()); ok && n.AsTemplate(literal.YAML).Walk(skip) == nil {
			n = n.AsTemplate(literal.YAML)
		}
	}
	err := n.Walk(visit)
	if err == nil {
		return
	}
	at := Source(n)
	at.Line = err.Line
	if text := n.Text(); !err.Limit && (template.MayBe([]byte(text)) || strings.Contains(text, template.Mark)) {
		p.Unresolved(plan.Gap{
			Check: plan.GapUnresolvedValue, Reason: at.String() + ": " + Label(n) + " is a template, so it was not checked",
			Fix: RenderRemedy, Sources: []plan.Source{at},
		})
		return
	}
	problem, remedy, _ := strings.Cut(err.Reason, "; ")
	p.Report(plan.SeverityError, plan.CodeInvalidValue, Label(n)+" could not be read: "+problem, remedy, at)
}

// Describe names a field and, if it is a scalar, its value.
func Describe(n tree.Node) string {
	if !n.IsScalar() {
		return Label(n)
	}
	return Label(n) + " is " + phrase.Quote(n.Text())
}

// Label returns the field's name, fit for a terminal.
func Label(n tree.Node) string { return phrase.Printable(n.Field) }
