// Package tree turns YAML and JSON files into trees whose nodes know their
// file, line and field:
//
//	err := tree.Walk(name, data, func(doc tree.Node) {
//		for block := range doc.Get("spec", "podCIDRs").Items() {
//			fmt.Println(block.Line, block.Field, block.Text())
//		}
//	})
//
// Encodings, aliases and merge keys are resolved here, and a List is
// decoded an item at a time. No error quotes a value, which may be a secret.
// Nothing in this package is safe for concurrent use.
package tree

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A Node is a value and the place where it is written. A node that is null or
// missing, as the zero Node is, is empty: all its methods work and find
// nothing.
type Node struct {
	File  string
	Line  int    // for a missing node, that of its nearest parent
	Field string // the path from the document, such as "spec.cidrs[1]"

	value   *value
	origin  *origin
	repeats *Repeats // of the file's document
	unread  *Fault   // a repeated key above the node, to be recorded if the node is read

	misspelling *misspelling // of the key that a missing node lacks
}

type shape uint8

const (
	null shape = iota
	scalar
	list
	mapping
)

// A value is a node without its place, so that aliases can share it.
type value struct {
	shape   shape
	line    int
	text    string
	isText  bool             // a string, not a number or a boolean
	bare    bool             // written with no quotes, in YAML
	yaml12  bool             // "yes" and "off" are strings, even if bare
	untyped bool             // see Node.Untyped
	literal bool             // a "|" block, whose lines are the file's
	whole   bool             // a literal that is all of a file
	isJSON  bool             // it is the last JSON value of a document that has no comment
	items   iter.Seq[*value] // of a list
	members []member         // of a mapping; of equal keys, the last takes precedence
	joined  []Node           // of a list that is made of others, in place of items
}

type member struct {
	key    string
	line   int
	value  *value
	node   *Node // if set, the member is this node, in its own place
	merged bool  // it comes from a merge key, and is meant to be overridden
}

func (n Node) is(s shape) bool { return n.value != nil && n.value.shape == s }

// Exists reports whether n is present and not null.
func (n Node) Exists() bool { return n.value != nil && n.value.shape != null }

// IsList reports whether n is a list.
func (n Node) IsList() bool { return n.is(list) }

// IsMap reports whether n is a mapping.
func (n Node) IsMap() bool { return n.is(mapping) }

// IsScalar reports whether n is a string, a number or a boolean.
func (n Node) IsScalar() bool { return n.is(scalar) }

// IsString reports whether n is a scalar other than a bare number or boolean.
func (n Node) IsString() bool { return n.is(scalar) && n.value.isText }

// IsBool reports whether n is a boolean to Kubernetes, which reads YAML 1.1.
func (n Node) IsBool() bool {
	return n.is(scalar) && (!n.value.isText || n.value.bare && !n.value.yaml12) && slices.Contains(boolWords, n.value.text)
}

var boolWords = strings.Fields("true True TRUE false False FALSE y Y yes Yes YES on On ON n N no No NO off Off OFF")

// IsQuoted reports whether n is a string that is not written bare.
func (n Node) IsQuoted() bool { return n.IsString() && !n.value.bare }

// Text returns the text of a scalar, or of a list's first item.
func (n Node) Text() string {
	for item := range n.Items() {
		if item.IsScalar() {
			n.repeats.add(n.unread)
			return item.value.text
		}
		break
	}
	return ""
}

// Lines yields each line of a scalar as a string of its own.
func (n Node) Lines() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		place := n
		if n.IsScalar() {
			place.Line = n.lineBefore()
		}
		for line := range strings.Lines(n.Text()) {
			if n.IsScalar() && n.value.literal && !n.origin.flat {
				place.Line++
			}
			if !yield(place.WithText(line)) {
				return
			}
		}
	}
}

// IsTrue reports whether n is true in any spelling of YAML 1.1 or of a flag.
func (n Node) IsTrue() bool { return n.isOneOf("true", "yes", "on", "y", "t", "1") }

// IsFalse is the opposite of IsTrue, but an empty node is neither.
func (n Node) IsFalse() bool { return n.isOneOf("false", "no", "off", "n", "f", "0") }

func (n Node) isOneOf(words ...string) bool {
	return slices.Contains(words, strings.ToLower(n.Text()))
}

// Get returns the node that the keys lead to.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		n = n.find(key, func(a, b string) bool { return a == b })
	}
	return n
}

// GetFold is Get for one key in any case, as encoding/json matches them.
func (n Node) GetFold(key string) Node { return n.find(key, strings.EqualFold) }

func (n Node) find(key string, equal func(a, b string) bool) Node {
	last := member{key: key}
	for _, m := range n.members() {
		if equal(m.key, key) {
			n.repeats.add(n.repeat(last, m))
			last = m
		}
	}
	found := n.member(last)
	if last.value == nil && last.node == nil {
		if i := slices.IndexFunc(n.members(), func(m member) bool { return NearMiss(m.key, key) }); i >= 0 {
			found.misspelling = &misspelling{n.member(n.members()[i]), key}
		}
	}
	return found
}

// Or returns n if it exists, and else other.
func (n Node) Or(other Node) Node {
	if n.Exists() {
		return n
	}
	if !other.Exists() {
		other.misspelling = cmp.Or(n.misspelling, other.misspelling)
	}
	return other
}

// Entries yields the keys and values of a mapping, in order of key.
func (n Node) Entries() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		members := slices.Clone(n.members())
		slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
		parent := n
		for i, m := range members {
			if i+1 < len(members) && members[i+1].key == m.key {
				parent.unread = cmp.Or(parent.unread, n.repeat(m, members[i+1]))
				continue
			}
			if !yield(m.key, parent.member(m)) {
				return
			}
			parent = n
		}
	}
}

// Items yields the items of a list, nulls aside. Anything else that exists is
// treated as a list of one.
func (n Node) Items() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if !n.IsList() {
			if n.Exists() {
				yield(n)
			}
			return
		}
		if n.value.joined != nil {
			slices.Values(n.value.joined)(yield)
			return
		}
		index := 0
		for v := range n.value.items {
			if v.shape != null && !yield(n.child(n.Field+"["+strconv.Itoa(index)+"]", v.line, v)) {
				return
			}
			index++
		}
	}
}

func (n Node) members() []member {
	if !n.IsMap() {
		return nil
	}
	return n.value.members
}

// maxKeyInField is as long as a Kubernetes name. Each node below has a copy.
const maxKeyInField = 253

func (n Node) member(m member) Node {
	if m.node != nil {
		return *m.node
	}
	line := m.line
	if m.value != nil && m.value.shape == scalar {
		line = m.value.line
	}
	key := m.key[:min(len(m.key), maxKeyInField)]
	switch {
	case n.Field == "":
		return n.child(key, line, m.value)
	case strings.Contains(key, "."):
		return n.child(n.Field+"["+key+"]", line, m.value)
	}
	return n.child(n.Field+"."+key, line, m.value)
}

func (n Node) child(field string, line int, v *value) Node {
	n.Field, n.value = field, v
	if v != nil {
		n.Line, n.misspelling = n.origin.fileLine(line), nil
	}
	return n
}
