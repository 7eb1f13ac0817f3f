package plan

import (
	"slices"

	"example.com/cidrplan/cidr"
)

// WithRanges returns c with the given pod or service ranges, written at that
// source, in place of those that it has. With no ranges it returns c.
func (c Cluster) WithRanges(role Role, ranges []cidr.Range, at Source) Cluster {
	if len(ranges) == 0 {
		return c
	}
	c.Networks = slices.DeleteFunc(slices.Clone(c.Networks), func(n Network) bool { return n.Role == role && !n.restates() })
	for _, r := range ranges {
		c.Networks = append(c.Networks, Network{Role: role, Range: r, Source: at})
	}
	c.Gaps = slices.DeleteFunc(slices.Clone(c.Gaps), func(g Gap) bool { return g.Role == role })
	return c
}
