// Package statement holds what readers say: this component says this range, or
// this setting, here. A reader can add to it through a [Recorder], and cannot see
// what other readers said.
package statement

import (
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// A Setting is something of which a cluster has one value. Its text is how
// messages name it.
type Setting string

// A Rank orders the values that files give to one setting.
type Rank uint8

// The ranks, lowest first.
const (
	Default Rank = iota // no one wrote it
	Config              // a config says it
	PerNode             // one node's config says it, and another's may differ
	Patch               // a patch says it, which is meant to override a config
	Running             // it is what the component itself is started with
)

// A Value is what one place says of a setting. The zero Value is none.
type Value struct {
	At       tree.Node
	Rank     Rank
	Text     string         // for comparing; empty if the value is unknown or could not be read
	Networks []plan.Network // if it is a list of ranges
}

// Exists reports whether v is a value at all, known or not.
func (v Value) Exists() bool { return v.At.Exists() }

// Known returns the node that holds the value, or an empty one if it is unknown.
func (v Value) Known() tree.Node {
	if v.Text == "" {
		return tree.Node{}
	}
	return v.At
}

// Differs reports whether both values are known, and are not the same.
func (v Value) Differs(w Value) bool { return v.Text != "" && w.Text != "" && v.Text != w.Text }

// A Writer records values in [Settings], and cannot read them.
type Writer struct {
	*field.Parser
	values map[Setting][]Value
}

// Put records v as it is.
func (w Writer) Put(s Setting, v Value) { w.values[s] = append(w.values[s], v) }

// Set records the scalar or list at n, unless it is empty.
func (w Writer) Set(s Setting, n tree.Node, rank Rank) {
	known := true
	for item := range n.Items() {
		known = w.Usable(item) && known
	}
	switch texts := slices.DeleteFunc(n.Texts(), func(text string) bool { return text == "" }); {
	case len(texts) == 0 && known:
	case known:
		w.Put(s, Value{At: n, Rank: rank, Text: strings.Join(texts, ",")})
	default:
		w.Put(s, Value{At: n, Rank: rank})
	}
}

// SetBool records a switch, in one spelling.
func (w Writer) SetBool(s Setting, n tree.Node, rank Rank) {
	if n.IsTrue() || n.IsFalse() {
		n = n.WithText(strconv.FormatBool(n.IsTrue()))
	}
	w.Set(s, n, rank)
}

// SetTo records what the text at n implies of a switch.
func (w Writer) SetTo(s Setting, on bool, at tree.Node, rank Rank) {
	w.Set(s, at.WithText(strconv.FormatBool(on)), rank)
}

// SetVersion skips what is not a release of Kubernetes, such as "latest".
func (w Writer) SetVersion(s Setting, n tree.Node, rank Rank) {
	if v := field.ParseVersion(n.Text()); !v.IsZero() {
		w.Set(s, n.WithText(v.String()), rank)
	}
}
