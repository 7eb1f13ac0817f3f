package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// suggestSplit adds to the fix of each finding that may come of mixing clusters
// the flags that would check them separately.
func suggestSplit(findings []plan.Finding, files []string) {
	split, extra := clusterPaths{}, map[int]string{} // the path to leave out, by finding
	for i, f := range findings {
		if suggestsClusters(f) || len(f.Sources) > 1 && advisesSplit(f) {
			if a, b, ok := partingPaths(f.Sources[0].File, f.Sources[1].File); ok {
				split.addParted(a, b)
				extra[i] = a
			}
		}
	}
	if hasErrors(findings) { // Clusters that agree on every setting show only in the layout.
		parents := map[string]bool{}
		for _, p := range extra {
			parents[path.Dir(p)] = true
		}
		for _, folder := range parallelFolders(files) {
			if len(parents) == 0 || parents[path.Dir(folder)] {
				split.addPath(path.Base(folder), folder)
				extra[0] = cmp.Or(extra[0], folder)
			}
		}
	}
	flags := split.withNamesakes(files).flags()
	for i, p := range extra {
		if !advisesSplit(findings[i]) {
			findings[i].Fix += "; if the files belong to different clusters, check each cluster's files separately"
		}
		findings[i].Fix += fmt.Sprintf(": add %s; or leave one out with --exclude %s", flags, phrase.ShellWord(asGlob(p)))
	}
}

// parallelFolders returns the folders that have two or more files at the same
// paths as a sibling has, as east/a.yaml and east/b.yaml beside west's. Sorted.
func parallelFolders(files []string) []string {
	type position struct{ above, below string }
	folders := map[position][]string{}
	for _, file := range files {
		if isKustomization(file) { // Any folder may have one.
			continue
		}
		names := segments(file)
		for i := range len(names) - 1 {
			at := position{path.Join(names[:i]...), path.Join(names[i+1:]...)}
			folders[at] = append(folders[at], strings.Join(names[:i+1], "/"))
		}
	}
	shared := map[string]int{}
	for _, siblings := range folders {
		for _, folder := range siblings {
			shared[folder] += min(len(siblings)-1, 1)
		}
	}
	maps.DeleteFunc(shared, func(_ string, n int) bool { return n < 2 })
	if len(shared) < 2 {
		return nil
	}
	return slices.Sorted(maps.Keys(shared))
}

// advisesSplit reports whether f's fix already ends by saying to check clusters separately.
func advisesSplit(f plan.Finding) bool { return strings.HasSuffix(f.Fix, "separately") }

// suggestsClusters leaves out one tool's overriding another's value, which is
// common within a cluster.
func suggestsClusters(f plan.Finding) bool {
	return len(f.Sources) > 1 && (f.Code == plan.CodeSeveralClusters ||
		f.Code == plan.CodeContradiction && (f.Severity == plan.SeverityError || f.Sources[0].Field == f.Sources[1].Field))
}

// partingPaths cuts two paths after the first name in which they differ:
// k8s/east/pool.yaml and k8s/west/pool.yaml part as k8s/east and k8s/west.
func partingPaths(a, b string) (partA, partB string, ok bool) {
	as, bs := segments(a), segments(b)
	for i := range min(len(as), len(bs)) {
		if as[i] != bs[i] {
			return strings.Join(as[:i+1], "/"), strings.Join(bs[:i+1], "/"), a != stdinName && b != stdinName
		}
	}
	return "", "", false
}

// addParted makes a cluster of each path, named after it.
func (c clusterPaths) addParted(a, b string) {
	stem := func(p string) string { return strings.TrimSuffix(path.Base(p), path.Ext(p)) }
	name := stem
	if stem(a) == stem(b) || stem(a) == "" || stem(b) == "" {
		name = path.Base
	}
	c.addPath(name(a), a)
	c.addPath(name(b), b)
}

func (c clusterPaths) addPath(name, p string) {
	name = strings.ReplaceAll(name, "=", "-")
	c[name] = append(c[name], p)
}

// withNamesakes adds to each cluster the other folders of its name, such as
// talos/east beside k8s/east.
func (c clusterPaths) withNamesakes(files []string) clusterPaths {
	for _, file := range files {
		folders := segments(path.Dir(file))
		if i := slices.IndexFunc(folders, func(name string) bool { return c[name] != nil }); i >= 0 {
			c[folders[i]] = append(c[folders[i]], strings.Join(folders[:i+1], "/"))
		}
	}
	return c
}

// flags returns c as a command line has it.
func (c clusterPaths) flags() string {
	var flags []string
	for _, name := range c.names() {
		for _, p := range distinct.Values(c[name]) {
			flags = append(flags, "--cluster "+phrase.ShellWord(name+"="+p))
		}
	}
	if len(flags) > mostListed {
		flags = append(flags[:mostListed], "and so on")
	}
	return strings.Join(flags, " ")
}

var globSyntax = regexp.MustCompile(`[*?[]`)

// asGlob returns the pattern that matches only the given path.
func asGlob(p string) string {
	if !strings.Contains(p, "/") {
		p = "./" + p
	}
	return globSyntax.ReplaceAllString(p, "[$0]")
}
