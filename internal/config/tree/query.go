package tree

import (
	"bytes"
	"encoding/json"
	"iter"
	"path"
	"slices"
	"strings"
)

// IsEmpty reports whether n is missing, null, "", or a list of such.
func (n Node) IsEmpty() bool {
	for item := range n.Items() {
		if !item.IsScalar() || item.Text() != "" {
			return false
		}
	}
	return true
}

// HasAny reports whether n has one of the keys.
func (n Node) HasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return n.Get(key).Exists() })
}

// HasOnly reports whether n has no keys but these.
func (n Node) HasOnly(keys ...string) bool {
	for key := range n.Entries() {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}

// Texts returns the scalars of a list as they are written.
func (n Node) Texts() []string {
	var all []string
	for item := range n.Items() {
		all = append(all, item.Text())
	}
	return all
}

// CleanPath returns the name of a file with slashes, whichever OS it comes from.
func CleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// JSON returns n without its nulls, and with its keys in order.
func (n Node) JSON() []byte { return n.appendJSON(nil) }

func (n Node) appendJSON(b []byte) []byte {
	quote := func(text string) { quoted, _ := json.Marshal(text); b = append(b, quoted...) } // A string cannot fail.
	switch {
	case n.IsMap():
		b = append(b, '{')
		for key, value := range n.Entries() {
			if value.Exists() {
				quote(key)
				b = append(value.appendJSON(append(b, ':')), ',')
			}
		}
		return append(bytes.TrimSuffix(b, []byte(",")), '}')
	case n.IsList():
		b = append(b, '[')
		for item := range n.Items() {
			b = append(item.appendJSON(b), ',')
		}
		return append(bytes.TrimSuffix(b, []byte(",")), ']')
	case n.IsString():
		quote(n.Text())
		return b
	}
	return append(b, n.Text()...)
}

// Size returns how many values n holds, itself included.
func (n Node) Size() int {
	if n.value == nil {
		return 0
	}
	size := 1
	for _, m := range n.members() {
		if m.node != nil {
			size += m.node.Size()
		} else {
			size += Node{value: m.value}.Size()
		}
	}
	for _, item := range n.value.joined {
		size += item.Size()
	}
	if n.value.items != nil {
		for v := range n.value.items {
			size += Node{value: v}.Size()
		}
	}
	return size
}

// HasNull reports whether n is a list with an item that is null, which Items skips.
func (n Node) HasNull() bool {
	return n.IsList() && n.value.items != nil && slices.ContainsFunc(slices.Collect(n.value.items), func(v *value) bool { return v.shape == null })
}

// Keys yields the keys of a mapping as they are written.
func (n Node) Keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, m := range n.members() {
			if !yield(m.key) {
				return
			}
		}
	}
}

// IsLooseJSON reports whether n is the document of a .json file, and is valid only as YAML.
func (n Node) IsLooseJSON() bool {
	return n.Exists() && n.Field == "" && (n.origin == nil || !n.origin.template) && !n.value.isJSON && strings.EqualFold(path.Ext(n.File), ".json")
}
