package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// The codes that only reading raises.
const (
	codeFlagConflict    = "flag-conflict"
	codeContradiction   = "contradiction"
	codeSeveralClusters = "several-clusters"
	codeUnresolvedValue = "unresolved-value"
)

const (
	maxAlike  = 100 // findings of one code and severity in one file; the rest are counted
	maxQuoted = 120 // bytes of a value in a message
)

type findingID struct {
	at      plan.Source
	message string
}

type findingGroup struct {
	file, code string
	severity   plan.Severity
}

// report adds a finding at the given places, the one to change first.
func (r *reader) report(severity plan.Severity, code, message, fix string, places ...plan.Source) {
	id, group := findingID{places[0], message}, findingGroup{places[0].File, code, severity}
	if r.reported[id] {
		return
	}
	if r.counts[group]++; r.counts[group] > maxAlike {
		return
	}
	r.reported[id] = true
	r.cluster.Findings = append(r.cluster.Findings,
		plan.Finding{Code: code, Severity: severity, Message: message, Fix: fix, Sources: places})
}

// finishFindings says how many findings were left out of each group.
func (r *reader) finishFindings() {
	for _, f := range r.cluster.Findings {
		group := findingGroup{f.Sources[0].File, f.Code, f.Severity}
		if rest := r.counts[group] - maxAlike; rest > 0 {
			delete(r.counts, group)
			f.Message = fmt.Sprintf("this file has %d more findings of this kind, which are not listed", rest)
			f.Fix, f.Sources = "mend those that are, and check again", []plan.Source{{File: group.file}}
			r.cluster.Findings = append(r.cluster.Findings, f)
		}
	}
}

// invalid reports a value that means nothing.
func (r *reader) invalid(at tree.Node, why, fix string) {
	r.report(plan.SeverityError, plan.CodeInvalidValue, describe(at)+": "+why, fix, source(at))
}

// refused reports a value whose meaning is plain, but that its tool refuses.
func (r *reader) refused(at tree.Node, why, fix string) {
	r.report(plan.SeverityError, plan.CodeRefusedValue, describe(at)+": "+why, fix, source(at))
}

// conflict reports a value that its tool refuses because of another.
func (r *reader) conflict(at tree.Node, other plan.Source, why, fix string) {
	r.report(plan.SeverityError, codeFlagConflict, describe(at)+": "+why, fix, source(at), other)
}

// contradiction reports that two places differ on subject, and that the first counts.
func (r *reader) contradiction(severity plan.Severity, subject string, first, second claim) {
	r.report(severity, codeContradiction,
		fmt.Sprintf("%s is %s at %s, but %s at %s", subject, quote(first.text), source(first.at), quote(second.text), source(second.at)),
		"make them agree or, if they are of different clusters, check each cluster's files apart",
		source(second.at), source(first.at))
}

// override reports that a claim has no effect because of another.
func (r *reader) override(subject string, winner, loser claim) {
	r.report(plan.SeverityWarning, codeContradiction,
		fmt.Sprintf("%s is %s at %s, which overrides %s at %s", subject, quote(winner.text), source(winner.at), quote(loser.text), source(loser.at)),
		"make them agree, or remove the one that is not meant",
		source(loser.at), source(winner.at))
}

// embedded calls visit for each document in the string at n, which its tool
// has to be able to decode.
func (r *reader) embedded(n tree.Node, visit func(tree.Node)) {
	err := n.Walk(visit)
	if err == nil {
		return
	}
	at := source(n)
	at.Line = err.Line
	if text := n.Text(); !err.Limit && (strings.Contains(text, "{{") || strings.Contains(text, "${")) {
		r.report(plan.SeverityWarning, codeUnresolvedValue, label(n)+" is a template, so it was not judged", "render the template first", at)
		return
	}
	problem, remedy, _ := strings.Cut(err.Reason, "; ")
	r.report(plan.SeverityError, plan.CodeInvalidValue, label(n)+" could not be read: "+problem, remedy, at)
}

// describe names a field and, if it is a scalar, its value.
func describe(n tree.Node) string {
	if !n.IsScalar() {
		return label(n)
	}
	return label(n) + " is " + quote(n.Text())
}

// label returns the field's name, fit for a terminal.
func label(n tree.Node) string { return plan.Source{Field: n.Field}.String() }

// quote quotes the start of a value. It stops at a second line, or at what
// looks like a key, in case a stray quote has swallowed the fields that follow.
func quote(text string) string {
	shown := text[:min(len(text), maxQuoted)]
	if i := strings.Index(strings.TrimRight(shown, "\n"), "\n"); i >= 0 {
		shown = shown[:i]
	}
	if i := strings.Index(shown, ": "); i >= 0 {
		shown = shown[:i+1]
	}
	if shown != text {
		shown += "..."
	}
	return strconv.Quote(shown)
}
