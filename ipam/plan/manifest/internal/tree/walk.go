package tree

import (
	"bytes"
	"iter"
)

// An origin is a text that is being decoded: a file, or a string within one.
type origin struct {
	offset  int  // the file's lines before the text
	flat    bool // the text's lines are not the file's, so all count as one
	level   int  // the number of strings that the text is within
	aliased *int // values that the file's aliases have stood for so far
	err     *Fault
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

// Walk calls visit for each document in data that is not empty. It goes on
// past a malformed document, stops at a limit, and returns the first error.
func Walk(file string, data []byte, visit func(Node)) *Fault {
	text, err := toUTF8(data)
	if err != nil {
		return err
	}
	return walk(Node{File: file, origin: &origin{aliased: new(int)}}, text, visit)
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
	n.origin = &origin{offset: n.Line, flat: outer.flat || !n.value.literal, level: outer.level + 1, aliased: outer.aliased}
	return walk(n, []byte(n.value.text), visit)
}

func walk(root Node, text []byte, visit func(Node)) *Fault {
	o := root.origin
	emit := func(v *value) {
		if v.shape != null {
			visit(root.child(root.Field, v.line, v))
		}
	}
	for doc := range documents(text) {
		if err := o.decode(doc, emit); err != nil {
			o.fail(err)
			if err.Limit {
				break
			}
		}
	}
	return o.err
}

// A piece is a run of whole lines.
type piece struct {
	text []byte
	line int // of its start
}

// smallPiece is the size below which decoding a piece whole costs little.
const smallPiece = 1 << 18

func (o *origin) decode(doc piece, emit func(*value)) *Fault {
	var jsonErr *Fault
	if body, ok := jsonBody(doc); ok {
		if jsonErr = decodeJSON(body, emit); jsonErr == nil {
			return nil
		}
		// It may still be YAML in flow style, but no one writes much of that by hand.
		if jsonErr.Limit || len(doc.text) > smallPiece {
			return jsonErr
		}
	}
	if len(doc.text) > smallPiece {
		if v, ok := o.streamList(doc); ok {
			emit(v)
			return nil
		}
	}
	values, err := o.decodeYAML(doc)
	if err != nil && !err.Limit && jsonErr != nil {
		return jsonErr
	}
	for _, v := range values {
		emit(v)
	}
	return err
}

// documents splits text at its document markers, which end even a quoted
// string. Pieces with nothing but markers and comments are left out.
func documents(text []byte) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		start, startLine, end, endLine, filled := 0, 1, 0, 1, false
		for line := range bytes.Lines(text) {
			content := line
			if isMarker(line) {
				if filled && !yield(piece{text[start:end], startLine}) {
					return
				}
				start, startLine, filled, content = end, endLine, false, line[len("---"):]
				if line[0] == '.' {
					start += len("...")
				}
			}
			filled = filled || !isBlank(content) && !bytes.HasPrefix(line, []byte("%YAML"))
			end, endLine = end+len(line), endLine+1
		}
		if filled {
			yield(piece{text[start:], startLine})
		}
	}
}

func isMarker(line []byte) bool {
	return startsWithWord(line, "---") || startsWithWord(line, "...")
}

func startsWithWord(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || isSpace(rest[0]))
}

// isBlank reports whether line holds at most a comment.
func isBlank(line []byte) bool {
	i := skipSpace(line, 0)
	return i == len(line) || line[i] == '#'
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
