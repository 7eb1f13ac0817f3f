package tree

import (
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
