package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Placeholder is the text of an unquoted {{ template action }}, which YAML
// parses as a mapping.
const Placeholder = "{{...}}"

// decodeYAML decodes p whole.
func (o *origin) decodeYAML(p piece) ([]*value, *Fault) {
	if len(p.text) > maxYAMLBytes {
		return nil, limitError(p.line, "a YAML document is larger than %d MiB; split it, or leave this file out", maxYAMLBytes>>20)
	}
	if len(p.text) > maxValues/2 && estimateValues(p.text) > maxValues {
		return nil, tooManyValues(p.line)
	}
	var values []*value
	decoder := yaml.NewDecoder(bytes.NewReader(p.text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, yamlError(p, err)
		}
		c := converter{text: p.text, offset: p.line - 1, aliased: o.aliased, template: o.template}
		for _, root := range doc.Content {
			values = append(values, c.convert(root, 0))
		}
		if c.err != nil {
			return nil, c.err
		}
	}
}

// yamlError passes on the parser's error. The parser gives a line only as part
// of its message, and a message without one may quote the file, so it is withheld.
func yamlError(p piece, err error) *Fault {
	line, problem := 1, "a syntax error, an alias with no anchor, or a control character"
	if _, after, ok := strings.Cut(strings.TrimPrefix(err.Error(), "yaml: "), ": "); ok {
		_, _ = fmt.Sscanf(err.Error(), "yaml: line %d", &line)
		problem = after
	}
	for i, text := range bytes.SplitN(p.text, []byte("\n"), line+3) {
		for _, s := range strays {
			if i >= line-3 && i <= line+1 && !isBlank(text) && s.pattern.Match(text) {
				return &Fault{Line: p.line + i, Reason: "not valid YAML: " + s.reason}
			}
		}
	}
	return &Fault{Line: p.line + line - 1, Reason: "not valid YAML: " + problem + "; correct it at or below this line"}
}

// strays are what editors and web pages put into a file, and the parser does not
// name. They are looked for within two lines of its error.
var strays = []struct {
	pattern *regexp.Regexp
	reason  string
}{
	{regexp.MustCompile(`\x00`), "a NUL byte, as in UTF-16 with no byte order mark; save the file as UTF-8"},
	{regexp.MustCompile(`^ *\t`), "a tab is used to indent; indent with spaces"},
	{regexp.MustCompile("^ *(```|//)"), `a Markdown fence or a "//" comment; remove the line`},
	{regexp.MustCompile(`\x{a0}`), "a no-break space (U+00A0); replace it with a plain space"},
}

// estimateValues counts the marks that can begin a value, or a key and its value. The
// parser cannot be stopped, so this comes first.
func estimateValues(text []byte) int {
	count := 0
	for _, mark := range []string{"\n", "- ", "[", ":"} {
		count += bytes.Count(text, []byte(mark))
	}
	for _, mark := range []string{",", "{", "?"} { // A key alone has a null for its value.
		count += 2 * bytes.Count(text, []byte(mark))
	}
	return count
}

// A converter turns one document into values. It charges each alias for all
// that it expands to, so that no later walk can cost more than the limit.
type converter struct {
	text     []byte
	lines    [][]byte // of text, once they are needed
	offset   int      // lines before the document
	aliased  *int
	template bool
	alias    *yaml.Node // the outermost alias that is being followed
	err      *Fault
}

// bytesPerValue is the length of aliased text, or of a JSON string, that counts as one more value.
const bytesPerValue = 32

func (c *converter) convert(n *yaml.Node, depth int) *value {
	v := &value{line: c.offset + n.Line}
	if !c.admit(n, depth) {
		return v
	}
	switch n.Kind {
	case yaml.AliasNode:
		if c.alias == nil {
			c.alias = n
			defer func() { c.alias = nil }()
		}
		return c.convert(n.Alias, depth)
	case yaml.SequenceNode:
		items := make([]*value, len(n.Content))
		for i, item := range n.Content {
			items[i] = c.convert(item, depth+1)
		}
		v.shape, v.items = list, slices.Values(items)
	case yaml.MappingNode:
		if len(n.Content) == 2 && n.Content[0].Kind == yaml.MappingNode {
			v.shape, v.text, v.isText = scalar, Placeholder, true
			break
		}
		v.shape, v.members = mapping, c.members(n, depth)
		if c.template {
			v.members = mergeBranches(v.members)
		}
	default:
		if n.Tag != "!!null" {
			v.shape, v.text, v.literal = scalar, n.Value, n.Style&yaml.LiteralStyle != 0
			v.bare = n.Style == 0
			v.isText = n.Tag != "!!int" && n.Tag != "!!float" && n.Tag != "!!bool"
		}
	}
	return v
}

// admit reports whether n is within the limits. An alias that contains itself
// ends at the limit on depth.
func (c *converter) admit(n *yaml.Node, depth int) bool {
	if c.err != nil {
		return false
	}
	if c.alias != nil {
		if *c.aliased += 1 + len(n.Value)/bytesPerValue; *c.aliased > maxAliased {
			c.err = limitError(c.offset+c.alias.Line, "aliases expand to more than %d values; write them out, or leave this file out", maxAliased)
		}
	}
	if depth >= maxDepth && n.Kind != yaml.ScalarNode {
		c.err = tooDeep(c.offset + n.Line)
	}
	return c.err == nil
}

// isFolded reports whether n has a space, and is not written on one line.
func (c *converter) isFolded(n *yaml.Node) bool {
	if !strings.Contains(n.Value, " ") {
		return false
	}
	if c.lines == nil {
		c.lines = bytes.Split(c.text, []byte("\n"))
	}
	if n.Line > len(c.lines) {
		return true
	}
	line := c.lines[n.Line-1]
	line = line[min(n.Column-1, len(line)):]
	return !bytes.Contains(line[:min(len(line), 2*len(n.Value)+maxKeyInField)], []byte(n.Value))
}

// members puts merged keys before the mapping's own, and later merges before
// earlier ones, since the last of equal keys takes precedence.
func (c *converter) members(n *yaml.Node, depth int) []member {
	var merged []*value
	own := make([]member, 0, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key, v := c.convert(pair[0], depth+1), c.convert(pair[1], depth+1)
		if key.text == "name" && c.isFolded(pair[1]) { // Whoever shows a name can then tell it from one with a space.
			v.text = strings.Replace(v.text, " ", "\n", 1)
		}
		switch {
		case pair[0].Tag != "!!merge":
			own = append(own, member{key: key.text, line: key.line, value: v})
		case v.shape == list:
			merged = slices.AppendSeq(merged, v.items)
		default:
			merged = append(merged, v)
		}
	}
	if merged == nil {
		return own
	}
	var all []member
	for _, v := range slices.Backward(merged) {
		all = append(all, v.members...)
	}
	for i := range all {
		all[i].merged = true
	}
	return append(all, own...)
}
