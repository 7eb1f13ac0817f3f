package main

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// clusterPaths holds the --cluster flags: the paths of each cluster, by name.
type clusterPaths map[string][]string

func (c clusterPaths) add(s string) error {
	name, path, _ := strings.Cut(s, "=")
	if name == "" || path == "" {
		return errors.New("give a name and a file or folder, as in east=clusters/east")
	}
	c[name] = append(c[name], path)
	return nil
}

// flags returns c as a command line has it.
func (c clusterPaths) flags() string {
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		for _, p := range c[name] {
			if p == stdinName {
				p = "-"
			}
			flags = append(flags, "--cluster "+phrase.ShellWord(name+"="+p))
		}
	}
	return strings.Join(flags, " ")
}

// suggestSplit ends the fix of the finding that c.Clusters answers with their flags.
func (c *checkedCluster) suggestSplit() {
	if c.Clusters == nil {
		return
	}
	f := &c.Findings[max(0, slices.IndexFunc(c.Findings, func(f plan.Finding) bool { return f.Code == plan.CodeContradiction }))]
	lead := "; to split them, "
	if i := slices.IndexFunc(c.Findings, isSeveral); i >= 0 {
		f, lead = &c.Findings[i], ": "
	}
	if extra := c.extraCluster(f.Sources[0].File); extra != "" {
		f.Fix = "if " + phrase.Printable(extra) + " is not in use, pass --exclude " + phrase.ShellWord(asGlob(extra)) + "; else " + f.Fix
	}
	if c.Name == "" {
		f.Fix += lead + "add " + clusterPaths(c.Clusters).flags()
	} else {
		f.Fix += lead + "replace the flags of cluster " + phrase.Quote(c.Name) + " with " + clusterPaths(c.Clusters).flags()
	}
}

func isSeveral(f plan.Finding) bool { return f.Code == plan.CodeSeveralClusters }

// extraCluster returns the path that has file, if leaving that out would leave one cluster.
func (c *checkedCluster) extraCluster(file string) string {
	paths := slices.Concat(slices.Collect(maps.Values(c.Clusters))...)
	within := func(name, above string) bool {
		return above == "." || strings.HasPrefix(path.Clean(name)+"/", path.Clean(above)+"/")
	}
	for i, p := range paths {
		if len(paths) == 2 && p != stdinName && within(file, p) && !within(paths[1-i], p) {
			return p
		}
	}
	return ""
}

var globSyntax = regexp.MustCompile(`[*?[]`)

// asGlob returns the pattern that matches only the given path.
func asGlob(p string) string {
	if !strings.Contains(p, "/") {
		p = "./" + p
	}
	return globSyntax.ReplaceAllString(p, "[$0]")
}
