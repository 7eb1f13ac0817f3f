package kustomize

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// applyPatch patches the documents that target selects or, if there is no
// target, the one that has the patch's kind and name. It reports whether any matched.
func applyPatch(docs []Variant, patch, target tree.Node) (matched bool) {
	selects := selector(patch, target)
	for i := range docs {
		v := &docs[i]
		if !selects(v) {
			continue
		}
		if patch.IsList() {
			v.Doc = applyOperations(v.Doc, patch)
			if name := v.Doc.Get("metadata", "name").Text(); !slices.Contains(v.names, name) {
				v.names = append(slices.Clip(v.names), name)
			}
		} else { // The patch's own name may be a dummy.
			name := v.Doc.Get("metadata", "name")
			if v.Doc = merge(v.Doc, patch, ""); v.Doc.Exists() {
				v.Doc = edit(v.Doc, []string{"metadata", "name"}, "replace", name)
			}
		}
		v.Patches, matched = append(slices.Clip(v.Patches), patch), true
	}
	return matched
}

// selector ignores namespaces, since a kustomization can change them.
func selector(patch, target tree.Node) func(v *Variant) bool {
	if !target.Exists() {
		kind, name := patch.Get("kind").Text(), patch.Get("metadata", "name").Text()
		return func(v *Variant) bool {
			return name != "" && slices.Contains(v.names, name) && v.Doc.Exists() && v.Doc.Get("kind").Text() == kind
		}
	}
	kind, name := matcher(target.Get("kind").Text()), matcher(target.Get("name").Text())
	return func(v *Variant) bool {
		if !slices.ContainsFunc(v.names, name) {
			return false
		}
		metadata := v.Doc.Get("metadata")
		return v.Doc.Exists() && kind(v.Doc.Get("kind").Text()) &&
			hasLabels(metadata.Get("labels"), target.Get("labelSelector").Text()) &&
			hasLabels(metadata.Get("annotations"), target.Get("annotationSelector").Text())
	}
}

// matcher compiles a field of a target, which is a regular expression.
func matcher(pattern string) func(string) bool {
	re, err := regexp.Compile("^(?:" + pattern + ")$")
	return func(text string) bool { return pattern == "" || err == nil && re.MatchString(text) }
}

// requirement matches one part of a label selector: a, !a, a=b, a!=b, a in (b,c) or a notin (b,c).
var requirement = regexp.MustCompile(`(!?)([\w./-]+)\s*(?:(!=|==?)\s*([\w.-]*)|(in|notin)\s*\(([^)]*)\))?`)

func hasLabels(labels tree.Node, selector string) bool {
	for _, m := range requirement.FindAllStringSubmatch(selector, -1) {
		label, operator, values := labels.Get(m[2]), m[1]+m[3]+m[5], strings.Split(strings.ReplaceAll(m[4]+m[6], " ", ""), ",")
		has := label.Exists() && (m[3]+m[5] == "" || slices.Contains(values, label.Text()))
		if negated := operator == "!" || operator == "!=" || operator == "notin"; has == negated {
			return false
		}
	}
	return true
}

// mergedByName are the lists of a pod whose items a patch merges. It replaces any other list.
var mergedByName = []string{"containers", "initContainers", "env", "volumes"}

// merge applies a strategic merge patch to the value of a key.
func merge(base, patch tree.Node, key string) tree.Node {
	switch directive := patch.Get("$patch").Text(); {
	case directive == "delete":
		return tree.Node{}
	case base.IsList() && patch.IsList() && slices.Contains(mergedByName, key):
		return mergeByName(base, patch)
	case directive == "replace" || !base.IsMap() || !patch.IsMap():
		return patch
	}
	entries := maps.Collect(base.Entries())
	for key, value := range patch.Entries() {
		entries[key] = merge(entries[key], value, key)
	}
	return base.WithEntries(entries)
}

func mergeByName(base, patch tree.Node) tree.Node {
	items, positions := slices.Collect(base.Items()), map[string]int{}
	for i, item := range items {
		positions[item.Get("name").Text()] = i
	}
	for item := range patch.Items() {
		if i, ok := positions[item.Get("name").Text()]; ok {
			items[i] = merge(items[i], item, "")
		} else {
			items = append(items, merge(tree.Node{}, item, ""))
		}
	}
	return base.WithItems(items)
}

// applyOperations applies the add, replace and remove operations of a JSON patch (RFC 6902).
func applyOperations(doc, operations tree.Node) tree.Node {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for operation := range operations.Items() {
		op, keys := operation.Get("op").Text(), strings.Split(operation.Get("path").Text(), "/")[1:]
		for i, key := range keys {
			keys[i] = unescape.Replace(key)
		}
		if len(keys) <= tree.MaxPathLength && slices.Contains([]string{"add", "replace", "remove"}, op) {
			doc = edit(doc, keys, op, operation.Get("value"))
		}
	}
	return doc
}

// edit returns n with one operation applied at the end of keys.
func edit(n tree.Node, keys []string, op string, value tree.Node) tree.Node {
	switch {
	case len(keys) == 0 && op == "remove":
		return tree.Node{}
	case len(keys) == 0:
		return value
	case !n.IsList():
		entries := maps.Collect(n.Entries())
		entries[keys[0]] = edit(n.Get(keys[0]), keys[1:], op, value)
		return n.WithEntries(entries)
	}
	items := slices.Collect(n.Items())
	i, err := strconv.Atoi(keys[0])
	if keys[0] == "-" {
		i, err = len(items), nil
	}
	switch inserts := op == "add" && len(keys) == 1; {
	case err != nil || i < 0 || i > len(items):
	case inserts:
		items = slices.Insert(items, i, value)
	case i < len(items):
		items[i] = edit(items[i], keys[1:], op, value)
	}
	return n.WithItems(items)
}
