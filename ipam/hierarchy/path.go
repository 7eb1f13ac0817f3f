package hierarchy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxDepth is the most names in a path.
const maxDepth = 32

// checkPath checks a path other than the root's.
func checkPath(path string) error {
	if !utf8.ValidString(path) { // JSON would store another name
		return invalidf("path", "%s is not UTF-8; convert it", quote(path))
	}
	if depth := depthOf(path); depth > maxDepth {
		return invalidf("path", "%s has %d names; use at most %d", quote(path), depth, maxDepth)
	}
	names := make([]string, 0, 8)
	for name := range strings.SplitSeq(path, "/") {
		switch {
		case name == "":
			return invalidf("path", "%s has an empty name; put a slash only between two names", quote(path))
		case slices.Contains(names, name):
			return invalidf("path", "%s has the name %s twice; give each level its own", quote(path), quote(name))
		}
		names = append(names, name)
	}
	return nil
}

func depthOf(path string) int {
	if path == "" {
		return 0
	}
	return 1 + strings.Count(path, "/")
}

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }

// comparePaths puts a parent before its children, and those in order of name.
// Plain order would put "eu-west" between "eu" and "eu/prod".
func comparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// quote returns a path for a message.
func quote(path string) string {
	const maxShown = 200
	switch {
	case path == "":
		return "the root"
	case utf8.RuneCountInString(path) > maxShown:
		return fmt.Sprintf("%.*q...", maxShown, path)
	}
	return fmt.Sprintf("%q", path)
}
