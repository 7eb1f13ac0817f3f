package tree

import (
	"maps"
	"slices"
)

// WithText returns a string with n's location, such as a part of it.
func (n Node) WithText(text string) Node {
	v := &value{shape: scalar, text: text, isText: true}
	if n.origin != nil {
		v.line = n.Line - n.origin.offset
	}
	n.value = v
	return n
}

// Quoted returns n as a string, if it is a scalar.
func (n Node) Quoted() Node {
	if n.IsScalar() {
		v := *n.value
		v.isText, v.bare = true, false
		n.value = &v
	}
	return n
}

// UseYAML12 makes words such as "yes" and "off" strings throughout n, as Kustomize reads them.
func (n Node) UseYAML12() {
	if n.IsScalar() {
		n.value.yaml12 = true
	}
	for _, m := range n.members() {
		Node{value: m.value}.UseYAML12()
	}
	if n.IsList() && n.value.items != nil {
		for v := range n.value.items {
			Node{value: v}.UseYAML12()
		}
	}
}

// Unquoted returns n's location with no text, for a message that must not show it.
func (n Node) Unquoted() Node { return n.WithItems(nil) }

// WithItems returns a list with n's location. Each item keeps its own.
func (n Node) WithItems(items []Node) Node {
	items = slices.DeleteFunc(append([]Node{}, items...), func(item Node) bool { return !item.Exists() })
	n.value = &value{shape: list, joined: items}
	return n
}

// WithEntries returns a mapping with n's location. Each value keeps its own.
func (n Node) WithEntries(entries map[string]Node) Node {
	n.value = &value{shape: mapping}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if entry := entries[key]; entry.Exists() {
			n.value.members = append(n.value.members, member{key: key, node: &entry})
		}
	}
	return n
}

// Join returns a list of the items of all the nodes, each in its own place.
// The list is in the place of the first, and one node is returned as it is.
func Join(nodes ...Node) Node {
	if len(nodes) == 1 {
		return nodes[0]
	}
	var items []Node
	for _, n := range nodes {
		items = slices.AppendSeq(items, n.Items())
	}
	return nodes[0].WithItems(items)
}

// MaxPathLength is more keys than lead to any field that is read. A patch with a
// longer path can be skipped.
const MaxPathLength = 32

// Under returns a document that holds n, alone, under the given keys. It turns
// a JSON patch's path and value into the merge patch that has the same effect.
func (n Node) Under(keys ...string) Node {
	line := 0
	if n.value != nil {
		line = n.value.line
	}
	for _, key := range slices.Backward(keys) {
		n.value = &value{shape: mapping, line: line, members: []member{{key: key, line: line, value: n.value}}}
	}
	n.Field = ""
	return n
}
