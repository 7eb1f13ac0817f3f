package main

import (
	"errors"
	"maps"
	"slices"
	"strings"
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
