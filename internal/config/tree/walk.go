package tree

import (
	"bytes"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An origin is a text that is being decoded: a file, or a string within one.
type origin struct {
	offset   int  // the file's lines before the text
	flat     bool // the text's lines are not the file's, so all count as one
	level    int  // the number of strings that the text is within
	aliased  *int // values that the file's aliases have expanded to so far
	template bool // see WalkTemplate
	err      *Fault
	stopped  bool
}

func (o *origin) fileLine(line int) int {
	if o.flat {
		return o.offset
	}
	return o.offset + line
}

// fail keeps the first error.
func (o *origin) fail(err *Fault) {
	if o.err == nil {
		err.Line = o.fileLine(err.Line)
		o.err = err
	}
}

// Text returns data as UTF-8, as kubectl decodes it. Data is UTF-8, which is not copied,
// or UTF-16 with a byte order mark. It stops converting one byte past MaxSize.
func Text(data []byte) []byte {
	if utf8.Valid(data) {
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	decoded := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, _ := io.ReadAll(io.LimitReader(decoded, MaxSize+1)) // Bad bytes become U+FFFD.
	return text
}

// Walk calls visit for each document in data that is not empty. It continues
// past a malformed document, stops at a limit, and returns the first error.
func Walk(file string, data []byte, visit func(Node)) *Fault {
	return walk(Node{File: file, origin: &origin{aliased: new(int)}}, Text(data), visit)
}

// Stop ends the walk that visits the document n.
func (n Node) Stop() { n.origin.stopped = true }

// Whole returns a file's text as one string, whose lines are the file's.
func Whole(file string, text []byte) Node {
	v := &value{shape: scalar, line: 1, text: string(text), isText: true, literal: true, whole: true}
	return Node{File: file, Line: 1, value: v, origin: &origin{aliased: new(int)}, repeats: new(Repeats)}
}

// lineBefore returns the file's line before the first of a literal string.
func (n Node) lineBefore() int {
	if n.value.whole {
		return 0
	}
	return n.Line
}

// Walk is like the function [Walk], for the YAML or JSON that a string holds.
// Lines are the file's if the string is a "|" block, and else the string's own.
func (n Node) Walk(visit func(Node)) *Fault {
	if !n.IsScalar() || n.origin == nil {
		return nil
	}
	outer := n.origin
	if outer.level == maxEmbedding {
		return limitError(n.Line, "documents are embedded more than %d levels deep; pass the inner one as a file", maxEmbedding)
	}
	n.origin = &origin{offset: n.lineBefore(), flat: outer.flat || !n.value.literal, level: outer.level + 1, aliased: outer.aliased, template: outer.template}
	return walk(n, []byte(n.Text()), visit)
}

func walk(root Node, text []byte, visit func(Node)) *Fault {
	o := root.origin
	for doc := range documents(text) {
		err := o.decode(doc, func(v *value) {
			if v.shape == null {
				return
			}
			n := root.child(root.Field, v.line, v)
			if o.level == 0 {
				n.repeats = new(Repeats)
			}
			visit(n)
		})
		if err != nil {
			o.fail(err)
		}
		if o.stopped || err != nil && err.Limit {
			break
		}
	}
	return o.err
}

// decode visits one document or, in JSON, several values in a row.
func (o *origin) decode(doc piece, visit func(*value)) *Fault {
	var jsonErr *Fault
	if !o.template && jsonStart.Match(skipComments(doc).text) {
		visited := false
		jsonErr = o.decodeJSON(doc, func(v *value) { visited = true; visit(v) })
		if jsonErr == nil || visited || jsonErr.Reason != notJSON { // YAML in flow style begins the same way.
			return jsonErr
		}
	}
	values, err := o.decodeList(doc)
	for _, v := range values {
		visit(v)
	}
	if err != nil && jsonErr != nil {
		return jsonErr
	}
	return err
}

// A piece is part of a text.
type piece struct {
	text []byte
	line int // of its start
}

// cut splits p at an offset.
func (p piece) cut(offset int) (before, after piece) {
	return piece{p.text[:offset], p.line}, piece{p.text[offset:], p.line + bytes.Count(p.text[:offset], []byte("\n"))}
}

// documents splits text at document markers, so that a malformed document hides
// no other, and between kubectl dumps, which are printed with no marker.
func documents(text []byte) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		rest, length, isDump := piece{text, 1}, 0, false
		var firstLine []byte
		for line := range bytes.Lines(text) {
			marker := markerLength(line)
			if marker > 0 || isDump && hasWord(line, "apiVersion:") {
				var doc piece
				if doc, rest = rest.cut(length); !yield(doc) {
					return
				}
				rest.text, length, firstLine, isDump = rest.text[marker:], -marker, nil, false
			}
			length += len(line)
			if firstLine == nil && !isBlank(line[marker:]) {
				firstLine = line[marker:]
			}
			isDump = isDump || marksDump(line) && hasWord(firstLine, "apiVersion:")
		}
		yield(rest)
	}
}

// markerLength returns how much of line stands between two documents, if any.
func markerLength(line []byte) int {
	rest := bytes.TrimPrefix(line, []byte("\ufeff")) // YAML allows one before each document.
	switch {
	case hasWord(rest, "---"), hasWord(rest, "..."):
		rest = rest[len("---"):]
	case hasWord(rest, "%YAML"):
		rest = rest[len(bytes.TrimSpace(rest)):]
	}
	return len(line) - len(rest)
}

// marksDump reports whether line is one that kubectl prints and people rarely write.
func marksDump(line []byte) bool {
	return hasWord(line, "items:") || hasWord(line, "  resourceVersion:") || hasWord(line, "kind: Node")
}

// hasWord reports whether text is word, or begins with it and white space.
func hasWord(text []byte, word string) bool {
	rest, ok := bytes.CutPrefix(text, []byte(word))
	return ok && (len(rest) == 0 || rest[0] <= ' ')
}

// isBlank reports whether line holds at most a comment.
func isBlank(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#'
}

// skipComments returns p without its leading blank lines and comments.
func skipComments(p piece) piece {
	for {
		// The end of a line is looked for only if it is blank, since JSON may be all on one.
		rest := bytes.TrimLeft(p.text, " \t\r")
		if len(p.text) == 0 || len(rest) > 0 && rest[0] != '\n' && rest[0] != '#' {
			return p
		}
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
		p = piece{rest, p.line + 1}
	}
}
