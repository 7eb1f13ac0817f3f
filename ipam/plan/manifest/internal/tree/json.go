package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"unicode/utf8"
)

// JSON is not left to the YAML parser, which refuses some of it ("\/", escaped
// surrogate pairs, values in a row) and holds all of it in memory. It is
// validated once, and then split only as deep as it is looked into.

// jsonBody returns doc without its marker and leading comments, if it begins
// as an object with a quoted key does, or an array of objects.
func jsonBody(doc piece) (piece, bool) {
	doc.text = bytes.TrimPrefix(doc.text, []byte("---"))
	for line := range bytes.Lines(doc.text) {
		if !isBlank(line) {
			break
		}
		doc = piece{doc.text[len(line):], doc.line + 1}
	}
	first := skipSpace(doc.text, 0)
	second := skipSpace(doc.text, first+1)
	if second >= len(doc.text) {
		return doc, false
	}
	switch string([]byte{doc.text[first], doc.text[second]}) {
	case `{"`, `{}`, `[{`, `[]`:
		return doc, true
	}
	return doc, false
}

// decodeJSON emits each of the values in doc, or none if one is malformed.
func decodeJSON(doc piece, emit func(*value)) *Fault {
	for part := range jsonParts(doc) {
		if err := checkJSON(part); err != nil {
			return err
		}
	}
	for part := range jsonParts(doc) {
		emit(jsonValue(part))
	}
	return nil
}

func checkJSON(p piece) *Fault {
	var members []int // of each open collection
	for i := 0; i < len(p.text); i = nextMark(p.text, i+1) {
		switch c, last := p.text[i], len(members)-1; {
		case c == '"':
			i = stringEnd(p.text, i) - 1
		case c == '{' || c == '[':
			if members = append(members, 1); len(members) > maxDepth {
				return tooDeep(p.line + countLines(p.text[:i]))
			}
		case (c == '}' || c == ']') && last >= 0:
			members = members[:last]
		case c == ',' && last >= 0:
			if members[last]++; members[last] > maxMembers {
				return limitError(p.line+countLines(p.text[:i]), "a list or object has more than %d entries; split it", maxMembers)
			}
		}
	}
	if json.Valid(p.text) {
		return nil
	}
	end := len(p.text)
	if syntax := new(json.SyntaxError); errors.As(json.Unmarshal(p.text, new(struct{})), &syntax) {
		end = int(syntax.Offset)
	}
	reason := "not valid JSON; look for a missing or extra comma, quote or bracket"
	if end == len(p.text) && len(members) > 0 {
		reason = "the JSON ends before its brackets close; the file may have been cut short"
	}
	return &Fault{Line: p.line + countLines(p.text[:max(end-1, 0)]), Reason: reason}
}

// jsonParts yields the values in p, passing over the separators between them.
func jsonParts(p piece) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		line := p.line
		for i := 0; i < len(p.text); {
			if c := p.text[i]; isSpace(c) || c == ',' || c == ':' {
				if c == '\n' {
					line++
				}
				i++
				continue
			}
			part := p.text[i:valueEnd(p.text, i)]
			if !yield(piece{part, line}) {
				return
			}
			i, line = i+len(part), line+countLines(part)
		}
	}
}

// valueEnd returns the end of the value that begins at i, which is beyond i.
func valueEnd(text []byte, i int) int {
	switch text[i] {
	case '"':
		return stringEnd(text, i)
	case '{', '[':
		return collectionEnd(text, i)
	}
	for i++; i < len(text) && !isSpace(text[i]) && text[i] != ','; {
		i++
	}
	return i
}

func collectionEnd(text []byte, i int) int {
	for depth := 0; i < len(text); i = nextMark(text, i+1) {
		switch text[i] {
		case '"':
			i = stringEnd(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func stringEnd(text []byte, i int) int {
	for {
		next := bytes.IndexByte(text[i+1:], '"')
		if next < 0 {
			return len(text)
		}
		i += 1 + next
		backslashes := 0
		for text[i-1-backslashes] == '\\' { // The opening quote ends the run.
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

// nextMark returns the place of the first quote, bracket or comma from i on, or
// the end of text.
func nextMark(text []byte, i int) int {
	for i < len(text) && !isMark[text[i]] {
		i++
	}
	return i
}

var isMark = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true, ',': true}

// jsonValue converts p, which is one valid value.
func jsonValue(p piece) *value {
	v := &value{line: p.line}
	switch p.text[0] {
	case '{':
		v.shape, v.pending = mapping, p.text
	case '[':
		v.shape = list
		v.items = func(yield func(*value) bool) {
			for part := range jsonParts(piece{p.text[1 : len(p.text)-1], p.line}) {
				if !yield(jsonValue(part)) {
					return
				}
			}
		}
	case '"':
		v.shape, v.text, v.isText = scalar, unquote(p.text), true
	case 'n':
		v.shape = null
	default:
		v.shape, v.text = scalar, string(p.text)
	}
	return v
}

// jsonMembers splits a valid object.
func jsonMembers(object []byte, line int) []member {
	var members []member
	var key piece
	for part := range jsonParts(piece{object[1 : len(object)-1], line}) {
		if key.text == nil {
			key = part
			continue
		}
		members = append(members, member{unquote(key.text), key.line, jsonValue(part)})
		key = piece{}
	}
	return members
}

func unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return string(quoted[1 : len(quoted)-1])
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // It has been validated.
	return text
}
