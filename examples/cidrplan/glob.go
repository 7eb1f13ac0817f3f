package main

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A glob is the pattern of an --exclude flag, split at its slashes. As in
// .gitignore, "**" stands for any number of folders, a pattern with no slash
// matches at any depth, and one that matches a folder matches all below it.
type glob []string

func parseGlob(pattern string) (glob, error) {
	pattern = strings.TrimSuffix(filepath.ToSlash(pattern), "/")
	if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
		return nil, errors.New("give a name or a pattern, such as archive or 'apps/**/old-*.yaml'")
	}
	if !strings.Contains(pattern, "/") {
		return glob{"**", pattern}, nil
	}
	return segments(pattern), nil
}

func segments(name string) []string { return strings.Split(path.Clean(filepath.ToSlash(name)), "/") }

// matches tries name as it lies below root and, if g has a slash, as it is printed.
func (g glob) matches(root, name string) bool {
	below, err := filepath.Rel(root, name)
	if err != nil { // It is absolute, and its folders are not ours to match.
		below = filepath.Base(name)
	}
	if g[0] == "" && g[1:].matchesStart(segments(below)) { // A leading slash stands for root, as in .gitignore.
		return true
	}
	return g.matchesStart(segments(below)) || g[0] != "**" && g.matchesStart(segments(name))
}

func (g glob) matchesStart(name []string) bool {
	switch {
	case len(g) == 0:
		return true
	case g[0] == "**":
		return g[1:].matchesStart(name) || len(name) > 0 && g.matchesStart(name[1:])
	case len(name) == 0 || slices.Contains([]string{".", ".."}, name[0]) && g[0] != name[0]:
		return false
	}
	ok, _ := path.Match(g[0], name[0]) // parseGlob has validated it.
	return ok && g[1:].matchesStart(name[1:])
}
