package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
)

// An edit is one change to a Cluster, and the words for it. Each constructor
// writes both from the same values.
type edit struct {
	text string // a clause, or "" for a change that follows from another
	// apply reports whether it changed c. It replaces slices and pointers, and never
	// writes through them, so a shallow copy of a Cluster is a snapshot.
	apply func(c *Cluster) bool
	// restarts is the program that takes the change only when it starts, if any.
	restarts Component
}

// restarting returns the edits, marked as ones that program takes when it starts.
func restarting(program Component, edits ...edit) []edit {
	edits = slices.Clone(edits)
	for i := range edits {
		edits[i].restarts = program
	}
	return edits
}

// manual returns an edit that no Cluster can show, so it is never done.
func manual(format string, args ...any) edit {
	return edit{text: fmt.Sprintf(format, args...), apply: func(*Cluster) bool { return true }}
}

// changes reports whether any of the edits would change c.
func changes(c Cluster, edits ...edit) bool {
	return slices.ContainsFunc(edits, func(e edit) bool { return e.apply(&c) })
}

type step struct {
	Step
	what  string // the first sentence of Text
	after Cluster
	// unverifiable marks a step that the input could not show as done. A step that
	// it can show always follows, and it is left out once all those are taken.
	unverifiable bool
	usesConfig   bool
}

// add applies the edits as one step, and returns it. The sentences in how follow
// the edits' words. A step that changes nothing is done if the input shows that it
// took effect, and is left out if it only repeats an earlier step.
func (m *migrator) add(edits []edit, how ...string) *step {
	pending := filter(edits, func(e edit) bool { return e.apply(&m.state) })
	edited := len(pending) == 0
	what := cmp.Or(sentence(pending), sentence(edits))
	if what == "" || edited && (changes(m.input, edits...) || slices.ContainsFunc(m.steps, func(s step) bool { return s.what == what })) {
		return new(step)
	}
	s := step{what: what, after: m.state}
	if edited {
		doubt := m.whyUnconfirmed(edits)
		s.Done, s.Unconfirmed, how = doubt == "", doubt != "", append(slices.Clip(how), doubt)
	}
	s.Text = strings.Join(slices.Insert(filter(how, func(s string) bool { return s != "" }), 0, what), " ")
	m.steps = append(m.steps, s)
	return &m.steps[len(m.steps)-1]
}

// addUnlessOriginal is like add, for a setting that has those ranges. It leaves the
// step out if the migration has no need to touch the setting.
func (m *migrator) addUnlessOriginal(has []cidr.Range, edits []edit, how ...string) *step {
	if m.isOriginal(has) && !changes(m.state, edits...) {
		return new(step)
	}
	return m.add(edits, how...)
}

func sentence(edits []edit) string {
	var clauses []string
	for _, e := range edits {
		if e.text != "" {
			clauses = append(clauses, e.text)
		}
	}
	if len(clauses) == 0 {
		return ""
	}
	text := strings.Join(clauses, "; ")
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// whyUnconfirmed says what keeps edits that the input has from being done, or returns "".
func (m *migrator) whyUnconfirmed(edits []edit) string {
	for _, e := range edits {
		title := component.Of(e.restarts).Title
		switch running, shown := m.Running[e.restarts]; {
		case e.restarts == "" || running:
		case shown:
			return "The input has this setting, but " + title + " does not yet have a ready pod with it wherever it runs."
		default:
			howToSee := "To see that, plan again with the output of " + component.Dump + "."
			isAddOn := e.restarts == NodeIPAM || e.restarts == m.cniProgram() && !m.bundlesNetwork()
			if !isAddOn {
				howToSee = cmp.Or(m.settings.ShowsRestart, howToSee)
			}
			return "The input has this setting, but does not show that " + title + " runs with it. " + howToSee
		}
	}
	return ""
}

// addManual adds a step that no Cluster can show.
func (m *migrator) addManual(format string, args ...any) {
	m.add([]edit{manual(format, args...)}).unverifiable = true
}

// isFinished reports whether the input has every edit that it could show.
func (m *migrator) isFinished() bool {
	return !slices.ContainsFunc(m.steps, func(s step) bool { return !s.Done && !s.Unconfirmed && !s.unverifiable })
}

func (m *migrator) publishSteps() {
	if m.isFinished() {
		m.steps = filter(m.steps, func(s step) bool { return s.Done || !s.unverifiable })
	}
	for _, s := range m.steps {
		m.result.Steps = append(m.result.Steps, s.Step)
		m.result.UsesConfig = m.result.UsesConfig || s.usesConfig && !s.Done
	}
}

// refuse records the first reason why the migration cannot be done safely.
func (m *migrator) refuse(format string, args ...any) {
	if m.refusal == "" {
		m.refusal = fmt.Sprintf(format, args...)
	}
}

func (m *migrator) warn(message, fix string, sources ...Source) {
	m.result.Findings = append(m.result.Findings, Finding{
		Code: CodeMigrationRisk, Severity: SeverityWarning, Message: message, Fix: fix,
		Sources: knownSources(sources...),
	})
}

// at returns " (a.yaml:3 and b.yaml:7)" for those of the sources that name a file.
func at(sources ...Source) string {
	sources = distinct.By(filter(sources, func(s Source) bool { return s.File != "" }), Source.String)
	if len(sources) == 0 {
		return ""
	}
	return " (" + phrase.List(sources, Source.String) + ")"
}

// statedBy selects the networks of one role and component.
func statedBy(role Role, by Component) func(Network) bool {
	return func(n Network) bool { return n.isValid() && n.Role == role && n.Component == by }
}

// setNetworks returns an edit that replaces the networks that match with want.
func setNetworks(text string, match func(Network) bool, want []Network) edit {
	setting := func(n Network) Network { return Network{Range: n.Range, Draining: n.Draining} }
	return edit{text: text, apply: func(c *Cluster) bool {
		have := distinct.By(filter(c.Networks, match), setting)
		if slices.EqualFunc(have, want, func(a, b Network) bool { return setting(a) == setting(b) }) {
			return false
		}
		c.Networks = append(filter(c.Networks, func(n Network) bool { return !match(n) }), want...)
		return true
	}}
}

// setRanges returns an edit that gives the setting key those ranges. The setting
// is the networks that match, and each new one is a copy of like.
func (m *migrator) setRanges(key string, isList bool, match func(Network) bool, like Network, ranges []cidr.Range) edit {
	var sources []Source
	for _, n := range filter(m.valid, match) {
		sources = append(sources, n.Source)
	}
	want := make([]Network, len(ranges))
	for i, r := range ranges {
		if want[i], want[i].Range = like, r; len(sources) > 0 {
			want[i].Source = sources[0]
		}
	}
	value := phrase.Commas(ranges)
	if isList {
		value = "[" + strings.ReplaceAll(value, ",", ", ") + "]"
	}
	return setNetworks(fmt.Sprintf("set %s%s to %s", key, at(sources...), value), match, want)
}

// implied returns e without its words, as a consequence of another edit.
func implied(e edit) edit { return edit{apply: e.apply, restarts: e.restarts} }
