package tree

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// The YAML parser needs some thirty times a document's size in memory, and a
// dump of nodes is one document. So its items are cut apart by indentation and
// decoded one by one:
//
//	apiVersion: v1    head
//	items:
//	- kind: Node      item
//	  ...
//	- kind: Node      item
//	  ...
//	kind: List        tail
//
// A cut through a quoted string or a flow collection, or between an anchor and
// its alias, leaves a part that does not decode. The document is then decoded
// whole, and only that can give an error.

// decodeList is like decodeYAML, but decodes the items of a List as they are
// iterated over.
func (o *origin) decodeList(doc piece) ([]*value, *Fault) {
	head, items, tail, ok := cutItems(doc)
	if !ok {
		if v := o.decodeFlowList(doc); v != nil {
			return []*value{v}, nil
		}
		values, err := o.decodeYAML(doc)
		if len(values) == 1 && isCutShort(Node{value: values[0], origin: o}) {
			return nil, truncated(values[0].line)
		}
		return values, err
	}
	first, second := o.decodeOne(head), o.decodeOne(tail)
	hasTail := len(tail.text) > 0
	switch {
	case first.shape != mapping:
		return o.decodeYAML(doc)
	case !hasTail && lacksKind(first):
		_, end := doc.cut(len(bytes.TrimRight(doc.text, "\r\n")))
		return nil, truncated(end.line)
	case hasTail && (len(second.members) == 0 || second.members[0].merged || tail.text[0] == '{'),
		!hasWord(bytes.TrimLeft(items.text, " "), "-"):
		return o.decodeYAML(doc)
	}
	first.members[len(first.members)-1].value = &value{shape: list, line: items.line, items: o.lazyItems(doc, splitItems(items), list)}
	first.members = append(first.members, second.members...)
	return []*value{first}, nil
}

// lacksKind reports whether v is only the start of a List: kubectl prints
// "kind: List" after the items.
func lacksKind(v *value) bool {
	has := func(key string) bool {
		return slices.ContainsFunc(v.members, func(m member) bool { return m.key == key })
	}
	return has("apiVersion") && !has("kind")
}

// isCutShort reports whether n is only the start of what kubectl prints of a List or a Node.
func isCutShort(n Node) bool {
	kind, spec := n.Get("kind").Text(), n.Get("spec")
	switch members := n.members(); {
	case n.IsScalar():
		return n.origin.level == 0 && n.Text() != "" && isStartOf(n.Text(), "apiVersion")
	case len(members) == 1:
		return lacksKind(n.value)
	case len(members) == 2 && n.Get("apiVersion").Text() == "v1":
		return members[1].key == "kind" && kind != "Node" && isStartOf(kind, "Node")
	}
	// An API server prints a spec after the metadata, and no podCIDR without a value.
	return kind == "Node" && n.Get("metadata").HasAny("creationTimestamp", "resourceVersion") && !n.HasAny("status") &&
		(!spec.IsMap() || slices.ContainsFunc(spec.members(), func(m member) bool { return m.value.shape == null && strings.HasPrefix(m.key, "podCIDR") }))
}

func isStartOf(part, word string) bool { return strings.HasPrefix(word, part) }

// decodeOne returns the only value in p, or else null.
func (o *origin) decodeOne(p piece) *value {
	if values, _ := o.decodeYAML(p); len(values) == 1 {
		return values[0]
	}
	return &value{}
}

// cutItems splits doc around the lines below a top-level "items:".
func cutItems(doc piece) (head, items, tail piece, ok bool) {
	start, length := 0, 0
	for line := range bytes.Lines(doc.text) {
		if !ok {
			start, ok = start+len(line), hasWord(line, "items:") && isBlank(line[len("items:"):])
			continue
		}
		if line[0] != ' ' && !hasWord(line, "-") && !isBlank(line) {
			break
		}
		length += len(line)
	}
	head, items = doc.cut(start)
	items, tail = items.cut(length)
	return head, skipComments(items), tail, ok
}

// lazyItems decodes parts of doc, each of which is one item or, if want is list, some.
func (o *origin) lazyItems(doc piece, parts iter.Seq[piece], want shape) iter.Seq[*value] {
	return func(yield func(*value) bool) {
		done := 0
		for p := range parts {
			part := o.decodeOne(p)
			if part.shape != want {
				o.itemsAfter(done, doc)(yield)
				return
			}
			items := part.items
			if want != list {
				items = slices.Values([]*value{part})
			}
			for v := range items {
				if done++; !yield(v) {
					return
				}
			}
		}
	}
}

// decodeFlowList is decodeList for what "kubectl get -o kyaml" prints, or else returns nil.
func (o *origin) decodeFlowList(doc piece) *value {
	const opening, between, closing = "\n  items: [{", "\n  }, {", "\n  }]"
	start := bytes.Index(doc.text, []byte(opening)) + len(opening) - len("{")
	length := bytes.Index(doc.text[min(start, len(doc.text)):], []byte(closing)) + len(closing) - len("]")
	if start < len(opening)-1 || length < len(closing)-1 {
		return nil
	}
	head, items := doc.cut(start)
	items, tail := items.cut(length)
	outer := o.decodeOne(piece{slices.Concat(head.text, tail.text), doc.line})
	i := slices.IndexFunc(outer.members, func(m member) bool { return m.key == "items" && m.line == items.line })
	if i < 0 {
		return nil
	}
	parts := func(yield func(piece) bool) {
		rest := items
		for len(rest.text) > 0 {
			var item piece
			if end := bytes.Index(rest.text, []byte(between)); end < 0 {
				item, rest = rest, piece{}
			} else {
				item, rest = rest.cut(end + len(between) - len(", {"))
				rest.text = rest.text[len(", "):]
			}
			if !yield(item) {
				return
			}
		}
	}
	outer.members[i].value = &value{shape: list, line: items.line, items: o.lazyItems(doc, parts, mapping)}
	return outer
}

// itemsAfter decodes doc whole, and yields all but the first n of its items.
func (o *origin) itemsAfter(n int, doc piece) iter.Seq[*value] {
	var items []*value
	values, err := o.decodeYAML(doc)
	if err != nil {
		o.fail(err)
	} else if v := (Node{value: values[0], origin: o}).Get("items"); v.IsList() {
		items = slices.Collect(v.value.items)
	}
	return slices.Values(items[min(n, len(items)):])
}

// splitItems yields each item of a block list, which begins with its first dash.
func splitItems(items piece) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		dash := string(items.text[:bytes.IndexByte(items.text, '-')+1])
		rest, length := items, 0
		for line := range bytes.Lines(items.text) {
			if length > 0 && hasWord(line, dash) {
				var item piece
				if item, rest = rest.cut(length); !yield(item) {
					return
				}
				length = 0
			}
			length += len(line)
		}
		yield(rest)
	}
}
