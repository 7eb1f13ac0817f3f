package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
)

// alternative returns advice that names a target which fits, as close to the
// refused one as possible. Each candidate is planned in full.
func (m *migrator) alternative(c Cluster) string {
	otherwise := newCluster
	if m.needsUnused != nil {
		otherwise = fmt.Sprintf("if pods need no host in %s, say so with --unused %s (Target.Unused)",
			phrase.List(m.needsUnused, cidr.Range.String), phrase.Commas(m.needsUnused))
	}
	for _, pods := range m.candidates() {
		if worksInstead(c, Target{Pods: pods, IPv4Bits: m.to.IPv4Bits, IPv6Bits: m.to.IPv6Bits}) {
			return fmt.Sprintf("choose a target that fits, such as %s; or %s", pods, otherwise)
		}
		if m.to.IPv4Bits+m.to.IPv6Bits > 0 && worksInstead(c, Target{Pods: pods}) {
			return fmt.Sprintf("choose a target that fits, such as %s with the present block size; or %s", pods, otherwise)
		}
	}
	return otherwise
}

// worksInstead reports whether to fits, changes something and brings no new overlap.
func worksInstead(c Cluster, to Target) bool {
	m, err := planMigration(c, to)
	if err != nil || !m.result.Fits {
		return false
	}
	present := cidr.Merge(rangesOf(m.current())...)
	isNewOverlap := func(f Finding) bool {
		return strings.HasPrefix(f.Code, "overlap-") && len(cidr.Subtract([]cidr.Range{f.Range}, present)) > 0
	}
	return !slices.ContainsFunc(m.result.Findings, isNewOverlap) &&
		(len(m.result.Recreate) > 0 || !slices.Equal(cidr.Merge(rangesOf(m.target)...), present))
}

// candidates returns pod ranges in the present families: the target's own, free
// ones of its size, the present ones widened to that size, free ones of the present
// size, the present ones doubled, and free ones of that size.
func (m *migrator) candidates() []cidr.DualStack {
	present := rangesOf(filter(m.current(), Network.isActive))
	if m.usesPodCIDRs {
		present = append(present, m.heldBlocks()...)
	}
	var choices [6][]netip.Prefix
	for i, first := range distinct.By(present, cidr.Range.Family) {
		old := supernet(first.Family(), present)
		want := old
		if t := ofFamily(m.target, first.Family()); len(t) > 0 {
			want = t[0].Range
		}
		ranges := [...]cidr.Range{want, old, old, old, old, old}
		if want != old {
			space := &freeSpace{resolved: m.resolved} // in which the target is free
			ranges[1], ranges[3] = m.freeSpace().near(old, prefixBits(want)), space.near(old, prefixBits(old))
			ranges[2] = widen(old, min(prefixBits(want), prefixBits(old)))
		}
		if i == 0 {
			ranges[4], ranges[5] = widen(old, prefixBits(old)-1), m.freeSpace().near(old, prefixBits(old)-1)
		}
		for j, r := range ranges {
			p, _ := r.Prefix()
			choices[j] = append(choices[j], p)
		}
	}
	var all []cidr.DualStack
	for _, prefixes := range choices {
		if pods, err := cidr.NewDualStack(prefixes...); err == nil && !pods.IsZero() && !slices.Contains(all, pods) {
			all = append(all, pods)
		}
	}
	return all
}
