package kustomize

import (
	"errors"
	"maps"
	"slices"

	"example.com/cidrplan/internal/config/tree"
)

// A merger applies strategic merge patches, as kyaml/yaml/merge2 does.
type merger struct {
	builtIn bool // Kustomize has the object's schema; in any other, a patch replaces each list
}

func isBuiltIn(i id) bool { return i.apiVersion == "v1" || i.apiVersion == "apps/v1" }

// mergeKeys names the fields that tell the items of a built-in kind's lists apart. With
// none, an item is its own key.
var mergeKeys = map[string][]string{
	"containers": {"name"}, "initContainers": {"name"}, "env": {"name"}, "volumes": {"name"}, "imagePullSecrets": {"name"},
	"volumeMounts": {"mountPath"}, "ports": {"containerPort", "port"}, "addresses": {"type"}, "conditions": {"type"}, "podCIDRs": {},
}

// merge applies a patch to the value of a key.
func (m merger) merge(base, patch tree.Node, key string) (tree.Node, error) {
	directive := patch.Get("$patch").Text()
	keys, isKeyed := mergeKeys[key]
	switch {
	case !patch.Exists(), directive == "delete":
		return tree.Node{}, nil
	case base.Exists() && (base.IsMap() != patch.IsMap() || base.IsList() != patch.IsList()):
		return base, errors.New("a value in it has another type than the one that it replaces")
	case patch.IsList() && isKeyed && m.builtIn:
		return m.mergeItems(base, patch, keys)
	case patch.IsScalar() && base.IsQuoted(): // The new value gets the quotes of the old.
		return patch.Quoted(), nil
	case !patch.IsMap():
		return patch, nil
	case directive == "replace":
		base = tree.Node{}
	case directive != "" && directive != "merge":
		return base, errors.New("$patch is not delete, replace or merge")
	}
	entries := maps.Collect(base.Entries())
	for key, value := range patch.Entries() {
		var err error
		if key == "$patch" {
			continue
		}
		if entries[key], err = m.merge(entries[key], value, key); err != nil {
			return base, err
		}
	}
	return base.Or(patch).WithEntries(entries), nil
}

// mergeItems puts the patch's items first, each merged with the item that has its key.
func (m merger) mergeItems(base, patch tree.Node, keys []string) (tree.Node, error) {
	keyOf := func(item tree.Node) (key string) {
		for _, name := range keys {
			key += item.Get(name).Text()
		}
		return key + item.Text()
	}
	patches, rest := slices.Collect(patch.Items()), slices.Collect(base.Items())
	if i := slices.IndexFunc(patches, func(item tree.Node) bool { return item.IsMap() && item.HasOnly("$patch") }); i >= 0 {
		switch patches[i].Get("$patch").Text() {
		case "delete":
			return tree.Node{}, nil
		case "replace":
			rest = nil
		}
		patches = slices.Delete(patches, i, i+1)
	}
	position, seen := map[string]int{}, map[string]bool{}
	for i, item := range rest {
		if _, repeated := position[keyOf(item)]; repeated {
			return base, errors.New("a list that it merges has two items of one name")
		}
		position[keyOf(item)] = i
	}
	var err error
	for i, item := range patches {
		key, old := keyOf(item), tree.Node{}
		if key == "" || seen[key] {
			return base, errors.New("an item of a list has no name, or that of another")
		}
		if j, ok := position[key]; ok {
			old, rest[j] = rest[j], tree.Node{}
		}
		if patches[i], err = m.merge(old, item, ""); err != nil {
			return base, err
		}
		seen[key] = true
	}
	return base.Or(patch).WithItems(append(patches, rest...)), nil
}
