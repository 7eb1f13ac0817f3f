package tree

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// The YAML parser needs some thirty times a document's size in memory, and a
// dump of nodes is one document. So its "items" are cut apart by indentation
// and decoded one by one. A cut through a quoted string or a flow collection,
// or between an anchor and its alias, leaves a part that does not decode; the
// rest of the list then comes from decoding the document whole.

// streamList returns doc with its top-level "items" yet to be decoded, if it
// has such a list in block style.
func (o *origin) streamList(doc piece) (*value, bool) {
	start, end, ok := findItems(doc.text)
	if !ok {
		return nil, false
	}
	items := piece{doc.text[start:end], doc.line + countLines(doc.text[:start])}
	head, ok := o.decodeMapping(piece{doc.text[:start], doc.line})
	tail, tailOK := o.decodeMapping(piece{doc.text[end:], items.line + countLines(items.text)})
	v := itemsOf(head)
	if !ok || !tailOK || v == nil || itemsOf(tail) != nil {
		return nil, false
	}
	v.shape, v.items = list, o.streamItems(doc, items)
	head.members = append(head.members, tail.members...)
	return head, true
}

// decodeMapping decodes some keys of a document, or none.
func (o *origin) decodeMapping(p piece) (*value, bool) {
	values, err := o.decodeYAML(p)
	if len(values) != 1 {
		return &value{}, err == nil && len(values) == 0
	}
	return values[0], values[0].shape == mapping
}

func itemsOf(doc *value) *value {
	for _, m := range slices.Backward(doc.members) {
		if m.key == "items" {
			return m.value
		}
	}
	return nil
}

// findItems returns the bounds of the lines below "items:".
func findItems(text []byte) (start, end int, ok bool) {
	for line := range bytes.Lines(text) {
		switch {
		case !ok:
			ok = isKey(line, "items:")
			start += len(line)
			end = start
		case line[0] == ' ' || startsWithWord(line, "-") || isBlank(line):
			end += len(line)
		default:
			return start, end, true
		}
	}
	return start, end, ok
}

// isKey reports whether line holds key and no value.
func isKey(line []byte, key string) bool {
	return startsWithWord(line, key) && isBlank(line[len(key):])
}

func (o *origin) streamItems(doc, items piece) iter.Seq[*value] {
	return func(yield func(*value) bool) {
		done := 0
		for item := range splitItems(items) {
			values, err := o.decodeYAML(item)
			if err != nil && !mayComeOfCutting(err, item, items) {
				o.fail(err)
				return
			}
			if err != nil || len(values) != 1 || values[0].shape != list {
				o.remainingItems(doc, done, yield)
				return
			}
			for v := range values[0].items {
				if done++; !yield(v) {
					return
				}
			}
		}
	}
}

// mayComeOfCutting reports whether an item might decode with the others around
// it. If not, a dump that is corrupt or cut short need not be decoded whole.
func mayComeOfCutting(err *Fault, item, items piece) bool {
	isLast := item.line+countLines(item.text) == items.line+countLines(items.text)
	return strings.Contains(err.Reason, noAnchor) || !isLast && slices.ContainsFunc(
		[]string{"end of stream", "expected ','", "expected node content"},
		func(unfinished string) bool { return strings.Contains(err.Reason, unfinished) })
}

func (o *origin) remainingItems(doc piece, done int, yield func(*value) bool) {
	values, err := o.decodeYAML(doc)
	if err != nil {
		o.fail(err)
		return
	}
	items := itemsOf(values[0])
	if items == nil || items.shape != list {
		return
	}
	for item := range items.items {
		if done--; done < 0 && !yield(item) {
			return
		}
	}
}

// splitItems yields each item of a block list, with its bulk blanked out. The
// text of one is valid until the next.
func splitItems(items piece) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		item, dash := piece{line: items.line}, -1
		var bulk bulkFilter
		for line := range bytes.Lines(items.text) {
			indent := skipSpace(line, 0)
			switch {
			case isBlank(line):
			case dash < 0:
				dash = indent
			case indent == dash && startsWithWord(line[indent:], "-"):
				if !yield(item) {
					return
				}
				item, bulk = piece{item.text[:0], item.line + countLines(item.text)}, bulkFilter{}
			case bulk.drops(line[indent:], indent-dash):
				line = []byte("\n")
			}
			item.text = append(item.text, line...)
		}
		if dash >= 0 {
			yield(item)
		}
	}
}

// A bulkFilter finds the fields that make up most of a Node object and hold no
// address, where they are indented as kubectl does it.
type bulkFilter struct {
	section []byte // the line of the object's own key that was seen last
	inside  bool
}

func (f *bulkFilter) drops(content []byte, indent int) bool {
	const sectionIndent, fieldIndent = 2, 4
	if f.inside && (indent > fieldIndent || indent == fieldIndent && startsWithWord(content, "-")) {
		return true
	}
	if indent <= sectionIndent {
		f.section = content
	}
	f.inside = indent == fieldIndent &&
		(isKey(f.section, "metadata:") && isKey(content, "managedFields:") ||
			isKey(f.section, "status:") && (isKey(content, "images:") || isKey(content, "conditions:")))
	return false
}
