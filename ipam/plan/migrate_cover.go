package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
)

// A setting such as Flannel's network takes one CIDR, and must cover old and new pods
// at once. Traffic to all of that CIDR then counts as pod traffic, and is not
// masqueraded, so a host in it cannot answer pods.

// cover returns one range for each of the target's families, for a setting that
// must cover all of pods at once: the one that it has, if that is enough. It refuses
// the migration if a wider one takes in addresses that a host may have.
func (m *migrator) cover(setting string, pods, has []cidr.Range) []cidr.Range {
	others := filter(m.valid, func(n Network) bool { return n.Role != RolePod && n.Role != RoleService && !n.Tentative })
	outsiders := newAddressSet(cidr.Subtract(append(rangesOf(others), m.nodeAddresses()...), has))
	hostless := newAddressSet(slices.Concat(pods, has, rangesOf(m.target), rangesOf(m.origin), rangesOf(m.liveServices()), m.to.Unused.Ranges()))
	var covers []cidr.Range
	for _, t := range m.target {
		r := supernet(t.Range.Family(), pods, []cidr.Range{t.Range})
		if i := slices.IndexFunc(has, func(h cidr.Range) bool { return h.Covers(r) }); i >= 0 {
			covers = append(covers, has[i])
			continue
		}
		const needs = "during the move, %s must cover old and new pods, and the smallest range that does, %s, %s"
		switch covers = append(covers, r); {
		case r == t.Range:
		case !isSafeCover(r):
			m.refuse(needs, setting, r, "includes public addresses")
		case outsiders.Overlaps(r):
			m.refuse(needs, setting, r, "includes nodes or other networks, whose traffic would be treated as pod traffic")
		case !hostless.covers(r):
			m.needUnused(r, fmt.Sprintf(needs, setting, r, "takes in other addresses too: pods would lose every host there until the move ends"))
		}
	}
	return covers
}

// isSafeCover reports whether r is private, or narrow enough to be one organization's.
func isSafeCover(r cidr.Range) bool {
	return prefixBits(r) >= byFamily(r.Family(), 12, 32) || isPrivate(r)
}

// coverNodes is like cover, for a CNI's network. What that does not cover today is
// broken already, so it is added only where that is safe.
func (m *migrator) coverNodes(setting string, pods, has []cidr.Range) []cidr.Range {
	refusal, doubts := m.refusal, m.doubts
	if covers := m.cover(setting, pods, has); m.refusal == refusal && len(m.doubts) == len(doubts) {
		return covers
	}
	m.refusal, m.doubts = refusal, doubts
	return m.cover(setting, filter(pods, newAddressSet(has).Overlaps), has)
}

// A doubt is a range that the steps borrow, and that may be in use outside the cluster.
type doubt struct {
	borrowed cidr.Range
	why      string
}

// needUnused records that the steps are safe only if no host is in r.
func (m *migrator) needUnused(r cidr.Range, why string) { m.doubts = append(m.doubts, doubt{r, why}) }

// refuseDoubts refuses a migration that is sound apart from what it borrows. It
// returns the Target.Unused with which it would fit.
func (m *migrator) refuseDoubts() (unused []cidr.Range) {
	if len(m.doubts) == 0 || m.refusal != "" || hasError(m.result.Findings) {
		return nil
	}
	m.refuse("%s", m.doubts[0].why)
	borrowed := make([]cidr.Range, len(m.doubts))
	for i, d := range m.doubts {
		borrowed[i] = d.borrowed
	}
	for _, t := range m.target {
		if r := supernet(t.Range.Family(), borrowed); r.IsValid() {
			unused = append(unused, r)
		}
	}
	return unused
}
