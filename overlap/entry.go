package overlap

import (
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Entry is a range and the value stored with it.
type Entry[V any] struct {
	Range cidr.Range `json:"range"`
	Value V          `json:"value"`
}

// Conflict is a pair of entries that overlap.
type Conflict[V any] struct {
	A      Entry[V]   `json:"a"` // the earlier of the two, in the order of All
	B      Entry[V]   `json:"b"`
	Shared cidr.Range `json:"shared"` // the addresses that are in both
}

func (e *Entry[V]) set(b bounds, f ipnum.Family, v V) {
	setRange(&e.Range, b, f)
	e.Value = v
}

// setB completes c, whose A is set, with a later entry that overlaps it.
func (c *Conflict[V]) setB(b bounds, v V) {
	a, f := boundsOf(&c.A.Range)
	c.B.set(b, f, v)
	if a.To.Less(b.To) {
		b.To = a.To
	}
	setRange(&c.Shared, b, f)
}

// zeroRangeError is the error for the zero Range, which is the only invalid one.
func zeroRangeError(what string) error {
	return fmt.Errorf("overlap: %s is the zero Range: %w; make it from a valid prefix, "+
		"or from two addresses of one family with the lower first", what, cidr.ErrInvalid)
}
