package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
)

// JSON is not left to the YAML parser, which rejects some of it ("\/", escaped
// surrogate pairs, values in a row) and holds all of it in memory.

// jsonStart matches the start of an object, or of an array of objects.
var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[{\]])`)

const notJSON = "not valid JSON; look for a missing or extra comma, quote or bracket"

// decodeJSON visits the values in doc, up to one that is malformed.
func (o *origin) decodeJSON(doc piece, visit func(*value)) *Fault {
	for d := o.newJSONDecoder(skipComments(doc)); !o.stopped && len(skipComments(d.rest).text) > 0; d.values = 0 {
		v := d.value(0, true)
		if d.err != nil {
			return d.err
		}
		v.isJSON = !bytes.HasPrefix(bytes.TrimSpace(doc.text), []byte("#")) && len(bytes.TrimSpace(d.rest.text)) == 0
		visit(v)
	}
	return nil
}

// A jsonDecoder builds values from tokens. It stops at the first error.
type jsonDecoder struct {
	*json.Decoder
	origin *origin
	text   []byte
	rest   piece // what follows the last token
	offset int64 // of rest
	values int
	err    *Fault
}

func (o *origin) newJSONDecoder(p piece) *jsonDecoder {
	d := &jsonDecoder{Decoder: json.NewDecoder(bytes.NewReader(p.text)), origin: o, text: p.text, rest: p}
	d.UseNumber()
	return d
}

// advance follows the Decoder to the end of what it has read.
func (d *jsonDecoder) advance(err error) {
	_, d.rest = d.rest.cut(int(d.InputOffset() - d.offset))
	d.offset = d.InputOffset()
	switch {
	case err == nil, d.err != nil:
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		d.err = truncated(d.rest.line)
	default:
		d.err = &Fault{Line: d.rest.line, Reason: notJSON}
	}
}

func (d *jsonDecoder) token() json.Token {
	token, err := d.Token()
	d.advance(err)
	return token
}

func (d *jsonDecoder) more() bool { return d.err == nil && d.More() }

// value decodes the next value. If it is an array and lazy is set, its items
// are only validated, to be decoded when they are iterated over.
func (d *jsonDecoder) value(depth int, lazy bool) *value {
	token := d.token()
	v := &value{line: d.rest.line}
	_, opens := token.(json.Delim)
	text, _ := token.(string)
	switch d.values += 1 + len(text)/bytesPerValue; {
	case d.values > maxValues:
		d.err = tooManyValues(v.line)
	case opens && depth >= maxDepth:
		d.err = tooDeep(v.line)
	case token == json.Delim('{'):
		v.shape, v.members = mapping, d.members(depth)
	case token == json.Delim('[') && lazy:
		v.shape, v.items = list, d.lazyItems(depth)
	case token == json.Delim('['):
		v.shape, v.items = list, d.items(depth)
	case token != nil:
		if v.text, v.isText = token.(string); !v.isText {
			v.text = fmt.Sprint(token)
		}
		v.shape = scalar
	}
	return v
}

func (d *jsonDecoder) members(depth int) []member {
	var members []member
	for d.more() {
		key, _ := d.token().(string)
		m := member{key: key, line: d.rest.line}
		m.value = d.value(depth+1, isBulk(depth, key))
		members = append(members, m)
	}
	d.token()
	return members
}

// isBulk reports whether a key holds most of a dump: the items of a List, or
// items[i].status.images, which is over half of a Node and is never read.
func isBulk(depth int, key string) bool {
	return depth == 0 && key == "items" || depth == 3 && key == "images"
}

func (d *jsonDecoder) items(depth int) iter.Seq[*value] {
	var items []*value
	for d.more() {
		items = append(items, d.value(depth+1, false))
	}
	d.token()
	return slices.Values(items)
}

func (d *jsonDecoder) lazyItems(depth int) iter.Seq[*value] {
	o, array := d.origin, piece{d.text[d.offset-1:], d.rest.line}
	for skipped := new(json.RawMessage); d.more(); {
		d.advance(d.Decode(skipped))
	}
	d.token()
	return func(yield func(*value) bool) {
		d := o.newJSONDecoder(array)
		for d.token(); d.more(); d.values = 0 {
			if item := d.value(depth+1, false); d.err != nil {
				o.fail(d.err)
			} else if !yield(item) {
				return
			}
		}
	}
}
