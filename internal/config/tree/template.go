package tree

import "slices"

// WalkTemplate is [Walk] for the literal part of a template, in which the branches of a
// conditional may repeat a key. Mappings and lists are merged, and of scalars the last counts.
func WalkTemplate(file, text string, visit func(Node)) *Fault {
	return walk(Node{File: file, origin: &origin{aliased: new(int), template: true}}, []byte(text), visit)
}

// AsTemplate returns the string n with the literal part of its text, which [Node.Walk] reads as [WalkTemplate] does.
func (n Node) AsTemplate(literal string) Node {
	o := *n.origin
	o.template = true
	n.origin = &o
	return n.WithLines(literal)
}

// mergeBranches returns the members with one for each key.
func mergeBranches(members []member) (all []member) {
	branches := map[string][]member{} // of the last one's shape
	for _, m := range members {
		same := branches[m.key]
		if same == nil {
			all = append(all, m)
		} else if last := same[len(same)-1]; last.merged || last.value.shape != m.value.shape {
			same = nil
		}
		branches[m.key] = append(same, m)
	}
	for i, m := range all {
		all[i] = mergeValues(branches[m.key])
	}
	return all
}

func mergeValues(branches []member) member {
	last := branches[len(branches)-1]
	if len(branches) == 1 || last.value.shape == scalar {
		return last
	}
	var members []member
	var items []*value
	for _, m := range branches {
		members = append(members, m.value.members...)
		if m.value.shape == list {
			items = slices.AppendSeq(items, m.value.items)
		}
	}
	last.value = &value{shape: last.value.shape, line: last.value.line, members: mergeBranches(members), items: slices.Values(items)}
	return last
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
	if n.IsScalar() {
		return replace(n)
	}
	var items []Node
	if n.IsList() {
		items = slices.Collect(n.Items())
	}
	for i, item := range items {
		if mapped, ok := item.mapScalars(replace); ok {
			items[i], changed = mapped, true
		}
	}
	if changed {
		return n.WithItems(items), true
	}
	members := slices.Clone(n.members())
	for i, m := range members {
		if mapped, ok := n.member(m).mapScalars(replace); ok {
			members[i].node, changed = &mapped, true
		}
	}
	if changed {
		v := *n.value
		v.members = members
		n.value = &v
	}
	return n, changed
}
