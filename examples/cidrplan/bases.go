package main

import (
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"example.com/cidrplan/ipam/plan/manifest"
)

// unreadBases returns the files and folders that a kustomization among files
// includes, and that the walk neither reached nor was told to leave out.
func (w *walker) unreadBases(files []manifest.File) []string {
	var bases []string
	for _, f := range files {
		var k struct{ Resources, Bases, Components []string }
		if !slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(f.Name)) || yaml.Unmarshal(f.Data, &k) != nil {
			continue
		}
		for _, base := range slices.Concat(k.Resources, k.Bases, k.Components) {
			base = filepath.Join(filepath.Dir(f.Name), base)
			if _, err := os.Stat(base); err == nil && !w.wasExcluded(base) && w.visit(base) {
				bases = append(bases, base)
			}
		}
	}
	return bases
}

// wasExcluded reports whether --exclude matches name, as seen from any folder above it.
func (w *walker) wasExcluded(name string) bool {
	for root := filepath.Dir(name); !w.excludes(root, name, true); root = filepath.Dir(root) {
		if root == filepath.Dir(root) {
			return false
		}
	}
	return true
}
