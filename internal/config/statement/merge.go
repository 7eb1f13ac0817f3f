package statement

import (
	"fmt"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// Settings merges the values that several files give to each setting. A reader
// whose tool is configured in layers has one of its own.
type Settings struct{ Writer }

// NewSettings returns Settings that report to p.
func NewSettings(p *field.Parser) Settings { return Settings{Writer{p, map[Setting][]Value{}}} }

// Get returns the value that takes effect. Configs that disagree are an error.
func (s Settings) Get(setting Setting) Value {
	return s.Merge(setting, s.values[setting], plan.SeverityError)
}

// GetLoosely is like Get, for a setting that differs between files in an upgrade.
func (s Settings) GetLoosely(setting Setting) Value {
	return s.Merge(setting, s.values[setting], plan.SeverityWarning)
}

// Merge returns the value of the highest rank, and reports those that contradict it.
func (s Settings) Merge(setting Setting, values []Value, severity plan.Severity) Value {
	var winner Value
	for rank := Default; rank <= Running; rank++ {
		best := s.mergeRank(setting, values, rank, severity)
		if rank == Running && winner.Rank != Default && best.Differs(winner) {
			s.Override(setting, best, winner)
		}
		if best.Exists() {
			winner = best
		}
	}
	return winner
}

// mergeRank picks the last of patches, and else the first value that is known.
func (s Settings) mergeRank(setting Setting, values []Value, rank Rank, severity plan.Severity) Value {
	var best Value
	for _, v := range values {
		switch {
		case v.Rank != rank:
		case best.Text == "":
			best = v
		case rank == Default || !best.Differs(v):
		case rank == PerNode:
			s.Report(plan.SeverityWarning, plan.CodeContradiction, fmt.Sprintf("%s is %s, but %s, and only the first was checked", setting, best, v),
				"if the nodes are meant to differ, check each one's config with the servers'", field.Source(v.At), field.Source(best.At))
		case rank == Patch:
			s.Override(setting, v, best)
			best = v
		default:
			s.Contradiction(severity, setting, best, v)
		}
	}
	return best
}

// Contradiction reports that two places disagree, and that the first is used.
func (w Writer) Contradiction(severity plan.Severity, s Setting, first, second Value) {
	w.Report(severity, plan.CodeContradiction, fmt.Sprintf("%s is %s, but %s", s, first, second),
		"make them agree or, if they belong to different clusters, check each cluster's files separately",
		field.Source(second.At), field.Source(first.At))
}

// Override reports that a value has no effect because of another.
func (w Writer) Override(s Setting, winner, loser Value) {
	w.Report(plan.SeverityWarning, plan.CodeContradiction, fmt.Sprintf("%s is %s, which overrides %s", s, winner, loser),
		"make them agree, or remove the one that is not meant", field.Source(loser.At), field.Source(winner.At))
}

func (v Value) String() string { return phrase.Quote(v.Text) + " at " + field.Source(v.At).String() }
