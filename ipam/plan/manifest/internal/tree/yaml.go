package tree

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// placeholder is the text of an unquoted {{ template action }}, which YAML
// takes for a mapping.
const placeholder = "{{...}}"

// decodeYAML decodes p whole.
func (o *origin) decodeYAML(p piece) ([]*value, *Fault) {
	if len(p.text) > maxValues && estimateValues(p.text) > maxValues {
		return nil, limitError(p.line, "a YAML document has more than %d values; split it, or write it as JSON", maxValues)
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
		c := converter{offset: p.line - 1, aliased: o.aliased}
		for _, root := range doc.Content {
			values = append(values, c.convert(root, 0))
		}
		if c.err != nil {
			return nil, c.err
		}
	}
}

// estimateValues counts the marks that can begin a list item or a key and its
// value. The parser cannot be stopped, so this comes first.
func estimateValues(text []byte) int {
	count := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// A converter turns one document into values. It charges each alias for all
// that it stands for, so that no later walk can cost more than the limit.
type converter struct {
	offset  int // lines before the document
	aliased *int
	alias   *yaml.Node // the outermost alias that is being followed
	err     *Fault
}

// bytesPerValue is the length of aliased text that counts as one more value.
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
			v.shape, v.text, v.isText = scalar, placeholder, true
			break
		}
		v.shape, v.members = mapping, c.members(n, depth)
	default:
		if n.Tag != "!!null" {
			v.shape, v.text, v.literal = scalar, n.Value, n.Style&yaml.LiteralStyle != 0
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
			c.err = tooAliased(c.offset + c.alias.Line)
		}
	}
	if depth >= maxDepth && n.Kind != yaml.ScalarNode {
		c.err = tooDeep(c.offset + n.Line)
	}
	return c.err == nil
}

// members puts merged keys before the mapping's own, and later merges before
// earlier ones, since the last of equal keys counts.
func (c *converter) members(n *yaml.Node, depth int) []member {
	var merged []*value
	own := make([]member, 0, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key, v := c.convert(pair[0], depth+1), c.convert(pair[1], depth+1)
		switch {
		case pair[0].Tag != "!!merge":
			own = append(own, member{key.text, key.line, v})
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
	return append(all, own...)
}
