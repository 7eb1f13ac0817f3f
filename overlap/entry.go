package overlap

import (
	"fmt"

	"example.com/cidrplan/cidr"
)

// Entry is a range and what the caller keeps with it. The zero value has an
// invalid Range and cannot be stored. An Entry is a plain value, as safe for
// concurrent use as V is.
type Entry[V any] struct {
	Range cidr.Range `json:"range"`
	Value V          `json:"value"`
}

// Conflict is two entries that overlap. The zero value is no conflict. A
// Conflict is a plain value, as safe for concurrent use as V is.
type Conflict[V any] struct {
	A      Entry[V]   `json:"a"` // the earlier of the two, in the order of All
	B      Entry[V]   `json:"b"`
	Shared cidr.Range `json:"shared"` // the addresses that are in both
}

func conflictOf[V any](a, b Entry[V]) Conflict[V] {
	shared, _ := a.Range.Intersect(b.Range)
	return Conflict[V]{a, b, shared}
}

// zeroRangeError is the error for the only invalid range there is.
func zeroRangeError(what string) error {
	return fmt.Errorf("overlap: %s is the zero Range: %w; make it from a valid prefix, "+
		"or from two addresses of one family with the lower first", what, cidr.ErrInvalid)
}
