package plan

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
)

// Migrate keeps no state. When it is called halfway, what the migration changes
// has to be read from the traces that the old ranges have left in the cluster.

// findOrigin returns the pod ranges from before the migration, or nil if the
// allocator has the target and nothing else.
func (m *migrator) findOrigin() []Network {
	current := filter(m.current(), func(n Network) bool { return !isTemporary(n) })
	if draining := filter(current, func(n Network) bool { return n.Draining }); len(draining) > 0 && m.usesPodCIDRs {
		return draining
	}
	old := filter(current, m.isReplaced)
	if len(old) == 0 && sameAddresses(rangesOf(current), rangesOf(m.target)) {
		return nil
	}
	families := familiesOf(old)
	return append(old, filter(current, func(n Network) bool { return !slices.Contains(families, n.Range.Family()) })...)
}

func sameAddresses(a, b []cidr.Range) bool { return slices.Equal(cidr.Merge(a...), cidr.Merge(b...)) }

// isOriginal reports whether a setting that has those ranges is as it was before the migration.
// Once node IPAM is off, the origin may itself come from a step's edit, and is no guide.
func (m *migrator) isOriginal(has []cidr.Range) bool {
	isHandedOver := m.stopped || m.Allocator == Tolerant && m.standsIn()
	return m.origin != nil && !isHandedOver && sameAddresses(has, rangesOf(m.origin))
}

// addedFamilies returns the target's family that pods or Services have lacked, if any.
func (m *migrator) addedFamilies() []cidr.Family {
	return filter(familiesOf(m.target), func(f cidr.Family) bool {
		lacks := func(networks []Network) bool { return len(networks) > 0 && len(ofFamily(networks, f)) == 0 }
		return lacks(m.current()) || m.usesPodCIDRs && lacks(m.origin) || lacks(m.serviceFlag()) || lacks(m.podsUsedAs(component.CoversNodes))
	})
}

// droppedFamilies returns the family that pods have had and the target lacks, if any.
func (m *migrator) droppedFamilies() []cidr.Family {
	had := rangesOf(slices.Concat(m.origin, m.podsUsedAs(component.CoversNodes)))
	if m.usesPodCIDRs {
		had = append(had, m.heldBlocks()...)
	}
	return filter(bothFamilies, func(f cidr.Family) bool { return !m.hasFamily(f) && len(rangesOfFamily(had, f)) > 0 })
}

// changeNames says what the migration changes, as far as the cluster still shows, in
// the words of the component table.
func (m *migrator) changeNames() []string {
	var names []string
	added := m.addedFamilies()
	note := func(applies bool, format string, f cidr.Family) {
		if applies {
			names = append(names, fmt.Sprintf(format, f))
		}
	}
	for _, t := range m.target {
		f := t.Range.Family()
		old := ofFamily(m.origin, f)
		span := supernet(f, rangesOf(old))
		note(slices.Contains(added, f), "add %s", f)
		note(len(old) > 0 && !span.Overlaps(t.Range), "move %s", f)
		note(len(old) > 0 && span != t.Range && t.Range.Covers(span), "widen %s", f)
		note(span != t.Range && span.Covers(t.Range), "narrow %s", f)
		note(len(old) > 0 && old[0].Bits < t.Bits, "shrink the %s blocks", f)
		note(len(old) > 0 && old[0].Bits > t.Bits, "grow the %s blocks", f)
	}
	for _, f := range m.droppedFamilies() {
		note(true, "drop %s", f)
	}
	return names
}

// warnIfUntested says so if the steps that are left come only from reading.
func (m *migrator) warnIfUntested() {
	changes, run := m.changeNames(), m.cni.Run[string(m.installer)]
	if m.Allocator == Tolerant && !m.standsIn() {
		run = nil
	}
	if m.isFinished() || len(run) > 0 && (len(changes) == 0 || slices.Contains(run, strings.Join(changes, " and "))) {
		return
	}
	steps, installer, cni := "the steps", "no installer", "this CNI"
	if len(changes) > 0 {
		steps += " to " + phrase.And(changes)
	}
	if m.installer != "" {
		installer = component.Of(m.installer).Title
	}
	if component.Of(m.CNI.Name).Procedure != nil {
		cni = m.cniTitle()
	}
	m.result.Findings = append(m.result.Findings, Finding{
		Code: CodeMigrationUntested, Severity: SeverityWarning,
		Message: fmt.Sprintf("%s have never been run on a cluster like this one, with %s and %s: they come from the tools' guides and source", steps, installer, cni),
		Fix:     "try them on a test cluster first, while you watch traffic between pods, to Services and out of the cluster",
	})
}
