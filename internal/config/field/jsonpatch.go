package field

import (
	"iter"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/tree"
)

// MergePatches yields a merge patch for each operation of a JSON patch that
// sets a value. Indexes are dropped, as one item is read like a list of one.
//
// An operation on one item of a list of ranges says too little of the list, so
// the list becomes a placeholder.
func MergePatches(operations tree.Node) iter.Seq[tree.Node] {
	return func(yield func(tree.Node) bool) {
		for operation := range operations.Items() {
			op, path := operation.Get("op").Text(), operation.Get("path").Text()
			keys := strings.Split(strings.TrimPrefix(path, "/"), "/")
			if op != "add" && op != "replace" || len(keys) > tree.MaxPathLength {
				continue
			}
			value := operation.Get("value")
			if isIndex(keys[len(keys)-1]) && strings.Contains(path, "Subnets/") {
				value = value.WithText("<one item of the list>")
			}
			if !yield(value.Under(slices.DeleteFunc(keys, isIndex)...)) {
				return
			}
		}
	}
}

func isIndex(key string) bool { return strings.Trim(key, "-0123456789") == "" }
