package tree

import "slices"

// WalkTemplate is [Walk] for the literal part of a template, in which the branches of a
// conditional may repeat a key. Their values are merged, and unknown tells which of two wins.
func WalkTemplate(file, text string, unknown func(string) bool, visit func(Node)) *Fault {
	return walk(Node{File: file, origin: &origin{aliased: new(int), unknown: unknown}}, []byte(text), visit)
}

// WalkTemplate is like the function [WalkTemplate], for the literal part of the string n.
func (n Node) WalkTemplate(text string, unknown func(string) bool, visit func(Node)) *Fault {
	o := *n.origin
	o.unknown = unknown
	n.origin = &o
	return n.WithLines(text).Walk(visit)
}

// mergeBranches returns the members with one for each key. Two values that are both known
// stay a repeat, unless they only say what an object is.
func mergeBranches(members []member, unknown func(string) bool) []member {
	var all []member
	index := map[string]int{}
	for _, m := range members {
		i, repeated := index[m.key]
		if !repeated || all[i].merged {
			index[m.key], all = len(all), append(all, m)
			continue
		}
		switch a, b := all[i].value, m.value; {
		case a.shape == mapping && b.shape == mapping:
			all[i].value = &value{shape: mapping, line: a.line, members: slices.Concat(a.members, b.members)}
			all[i].value.members = mergeBranches(all[i].value.members, unknown)
		case a.shape == list && b.shape == list:
			all[i].value = &value{shape: list, line: a.line, items: slices.Values(slices.AppendSeq(slices.Collect(a.items), b.items))}
		case unknown(b.text), a.shape == null:
			all[i].value = b
		case a.shape == scalar && b.shape == scalar && !unknown(a.text) && !slices.Contains([]string{"apiVersion", "kind", "name", "image", "path"}, m.key):
			all = append(all, m)
		}
	}
	return all
}

// WithLines returns the string n with other text, which has the same lines.
func (n Node) WithLines(text string) Node {
	v := *n.value
	v.text = text
	n.value = &v
	return n
}

// Untyped returns n as text that another tool will parse, so that it may come to be of any type.
func (n Node) Untyped() Node {
	n = n.WithLines(n.value.text)
	n.value.untyped = true
	return n
}

// IsUntyped reports whether n comes from [Node.Untyped].
func (n Node) IsUntyped() bool { return n.IsScalar() && n.value.untyped }

// MapScalars returns n with each scalar that replace changes replaced. The rest is shared with n.
func (n Node) MapScalars(replace func(Node) (_ Node, changed bool)) Node {
	mapped, _ := n.mapScalars(replace)
	return mapped
}

func (n Node) mapScalars(replace func(Node) (Node, bool)) (_ Node, changed bool) {
	switch {
	case n.IsScalar():
		return replace(n)
	case n.IsList():
		replaced, i := map[int]Node{}, 0
		for item := range n.Items() { // A dump's items are decoded one at a time, and not kept.
			if item, ok := item.mapScalars(replace); ok {
				replaced[i] = item
			}
			i++
		}
		if len(replaced) == 0 {
			return n, false
		}
		items := slices.Collect(n.Items())
		for i, item := range replaced {
			items[i] = item
		}
		return n.WithItems(items), true
	}
	own := n
	for i, m := range n.members() {
		if child, ok := n.member(m).mapScalars(replace); ok {
			if !changed {
				v := *n.value
				v.members, own.value, changed = slices.Clone(v.members), &v, true
			}
			own.value.members[i].node = &child
		}
	}
	return own, changed
}
