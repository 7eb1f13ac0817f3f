package main

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
)

// clusterPaths holds the --cluster flags: the paths of each cluster, by name.
type clusterPaths map[string][]string

func (c *clusterPaths) add(s string) error {
	name, path, _ := strings.Cut(s, "=")
	if name == "" || path == "" {
		return errors.New("give a name and a file or folder, as in east=clusters/east")
	}
	if *c == nil {
		*c = clusterPaths{}
	}
	(*c)[name] = append((*c)[name], path)
	return nil
}

// names returns the clusters' names, sorted. With no flag there is one unnamed cluster.
func (c clusterPaths) names() []string {
	if len(c) == 0 {
		return []string{""}
	}
	return slices.Sorted(maps.Keys(c))
}

// owners returns the names of the clusters that each canonical path is given to.
func (c clusterPaths) owners() map[string][]string {
	owners := map[string][]string{}
	for name, paths := range c {
		for _, path := range paths {
			owners[canonical(path)] = append(owners[canonical(path)], name)
		}
	}
	return owners
}

// suggestSplit adds to the fix of each finding that points to several clusters
// the flags that would check them separately.
func suggestSplit(findings []plan.Finding, files []string) {
	type parting struct{ a, b string }
	var all []parting
	partings := map[int]parting{}
	for i, f := range findings {
		if suggestsClusters(f) {
			if a, b, ok := partingPaths(f.Sources[0].File, f.Sources[1].File); ok {
				partings[i], all = parting{a, b}, append(all, parting{a, b})
			}
		}
	}
	split := clusterPaths{}
	for _, p := range distinct(all) {
		split.addParted(p.a, p.b)
	}
	flags := split.withNamesakes(files).flags()
	for i, p := range partings {
		if !strings.HasSuffix(findings[i].Fix, "separately") {
			findings[i].Fix += "; if they belong to different clusters, check each cluster's files separately"
		}
		findings[i].Fix += fmt.Sprintf(": add %s; or leave one out with --exclude %s", flags, shellQuote(asGlob(p.a)))
	}
}

// suggestsClusters leaves out one tool's overriding another's value, which is
// common within a cluster.
func suggestsClusters(f plan.Finding) bool {
	return len(f.Sources) > 1 && (f.Code == codeSeveralClusters ||
		f.Code == codeContradiction && (f.Severity == plan.SeverityError || f.Sources[0].Field == f.Sources[1].Field))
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
	for _, p := range []string{a, b} {
		key := strings.ReplaceAll(name(p), "=", "-")
		c[key] = append(c[key], p)
	}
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
		for _, p := range distinct(c[name]) {
			flags = append(flags, "--cluster "+shellQuote(name+"="+p))
		}
	}
	if len(flags) > mostListed {
		flags = append(flags[:mostListed], "and so on")
	}
	return strings.Join(flags, " ")
}

var (
	globSyntax = regexp.MustCompile(`[*?[]`)
	shellSafe  = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// asGlob returns the pattern that matches only the given path.
func asGlob(p string) string {
	if !strings.Contains(p, "/") {
		p = "./" + p
	}
	return globSyntax.ReplaceAllString(p, "[$0]")
}

func shellQuote(s string) string {
	if shellSafe.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
