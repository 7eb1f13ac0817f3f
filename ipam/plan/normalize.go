package plan

import "slices"

// normalized returns c with each thing that it can say in several ways said in one.
func (c Cluster) normalized() Cluster {
	// A stored Cluster may have its placeholders among the findings.
	isGap := func(f Finding) bool { return f.Code == GapUnresolvedValue }
	for _, f := range filter(c.Findings, isGap) {
		c.Gaps = append(slices.Clip(c.Gaps), Gap{Check: f.Code, Reason: f.Message, Fix: f.Fix, Sources: f.Sources})
	}
	c.Findings = slices.DeleteFunc(slices.Clone(c.Findings), isGap)
	return c
}
