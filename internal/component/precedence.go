package component

import (
	"cmp"

	"example.com/cidrplan/cidr"
)

// A Precedence ranks the components that state the cluster's pod or service range.
type Precedence int

// The precedences, lowest first.
const (
	None      Precedence = iota // the range is not the cluster's: a CNI's pool, or a filter
	Default                     // no one wrote it
	Copy                        // the component is told of a range that another one serves
	Unknown                     // the component is not in the table
	Installer                   // it writes the flags, which an edit or an override can change
	Cluster                     // no component is named: the caller speaks for the whole cluster
	Flag                        // of the program that serves the range
	Object                      // an API object, which outlives any flag
)

// A Statement is a pod or service range as one component states it.
type Statement struct {
	Row     *Row
	Range   cidr.Range
	Service bool   // it is a service range
	Default bool   // no one wrote it
	Name    string // of its object
}

// Precedence returns the rank of s.
func (s Statement) Precedence() Precedence {
	p := s.Row.Pods
	if s.Service {
		p = s.Row.Services
	}
	switch {
	case p == None, s.Row.PrimaryName != "" && s.Name != s.Row.PrimaryName:
		return None
	case s.Default && p != Object:
		return Default
	}
	return p
}

// Compare sorts the statement that takes effect first. A tie goes by the order
// of the table and then by range, never by the name of a component or a file.
func Compare(a, b Statement) int {
	return cmp.Or(cmp.Compare(b.Precedence(), a.Precedence()), cmp.Compare(a.Row.order, b.Row.order), a.Range.Compare(b.Range))
}
