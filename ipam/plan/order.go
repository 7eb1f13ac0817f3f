package plan

import (
	"cmp"
	"slices"

	"example.com/cidrplan/cidr"
)

// compareNetworks is a total order: by range and role, then what was written
// before a default, and a range's origin before its restatements.
func compareNetworks(a, b *Network) int {
	if c := a.Range.Compare(b.Range); c != 0 {
		return c
	}
	if c := cmp.Or(
		cmp.Compare(a.Role, b.Role),
		compareBools(a.Default, b.Default),
		compareBools(a.restates(), b.restates()),
		cmp.Compare(a.Component, b.Component),
		cmp.Compare(a.Name, b.Name),
	); c != 0 {
		return c
	}
	return cmp.Or(
		compareSources(a.Source, b.Source),
		cmp.Compare(a.Bits, b.Bits),
		cmp.Compare(a.Written, b.Written),
		compareBools(a.OnDemand, b.OnDemand),
		compareBools(a.Draining, b.Draining),
		compareBools(a.Advertised, b.Advertised),
		compareBools(a.VirtualServer, b.VirtualServer),
		compareBools(a.Tentative, b.Tentative),
	)
}

func compareSources(a, b Source) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field))
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// sorted returns a sorted copy of networks.
func sorted(networks []Network) []Network {
	// A Network is large, so pointers are sorted in its place.
	pointers := make([]*Network, len(networks))
	for i := range networks {
		pointers[i] = &networks[i]
	}
	slices.SortFunc(pointers, compareNetworks)
	ordered := make([]Network, len(networks))
	for i, n := range pointers {
		ordered[i] = *n
	}
	return ordered
}

// sortedInFamily sorts networks, but keeps the primary family first.
func sortedInFamily(networks []Network) []Network {
	var ordered []Network
	for _, f := range familiesOf(networks) {
		ordered = append(ordered, sorted(ofFamily(networks, f))...)
	}
	return ordered
}

func compareFindings(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(a.Severity.rank(), b.Severity.rank()),
		cmp.Compare(a.Severity, b.Severity),
		cmp.Compare(a.Code, b.Code),
		compareBools(a.isVague(), b.isVague()),
		slices.CompareFunc(a.Sources, b.Sources, compareSources),
		a.Range.Compare(b.Range),
		cmp.Compare(a.Message, b.Message),
		cmp.Compare(a.Fix, b.Fix),
	)
}

// isVague reports whether f has neither a place nor a range, like the one that
// counts the findings left out.
func (f Finding) isVague() bool { return len(f.Sources) == 0 && f.Range == cidr.Range{} }

func (s Severity) rank() int {
	switch s {
	case SeverityError:
		return 0
	case SeverityWarning:
		return 1
	default:
		return 2
	}
}
