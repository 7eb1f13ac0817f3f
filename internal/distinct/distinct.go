// Package distinct removes repeats from slices that are not sorted.
package distinct

// Values returns the first of each set of equal elements, in a new slice.
// It returns nil if s is empty.
func Values[T comparable](s []T) []T { return By(s, func(v T) T { return v }) }

// By is like [Values], for elements with equal keys.
func By[T any, K comparable](s []T, key func(T) K) []T {
	var kept []T
	seen := make(map[K]bool)
	for _, v := range s {
		if k := key(v); !seen[k] {
			kept, seen[k] = append(kept, v), true
		}
	}
	return kept
}
