package plan

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam"
)

// current returns the pod ranges that the target replaces.
func (m *migrator) current() []Network {
	if m.usesPodCIDRs {
		return m.allocatorRanges()
	}
	return m.cniPools
}

func (m *migrator) resolveTarget() error {
	current := filter(m.current(), Network.isActive)
	if len(current) == 0 {
		current = m.current()
	}
	ranges := m.to.Pods.Ranges()
	if len(ranges) == 0 {
		switch ranges = rangesOf(distinct.By(current, func(n Network) cidr.Range { return n.Range })); {
		case len(ranges) == 0:
			return fmt.Errorf("%w: the target has no pod range, and the cluster has none to keep; give the new range", ErrInvalid)
		case len(ranges) > len(familiesOf(current)), slices.ContainsFunc(current, isTemporary):
			return fmt.Errorf("%w: the target has no pod range, and the cluster has no single one to keep; give the new range", ErrInvalid)
		}
	}
	for _, r := range ranges {
		t := Network{Role: RolePod, Range: r}
		if len(current) > 0 && !current[0].restates() { // the target must meet the same rules
			t.Component, t.OnDemand = current[0].Component, current[0].OnDemand
		}
		t.Bits = m.targetBits(t, current)
		m.target = append(m.target, t)
	}
	for _, f := range bothFamilies {
		switch bits := m.askedBits(f); {
		case bits < 0 || bits > f.BitLen():
			return fmt.Errorf("%w: an %s node mask of %d; use 1 to %d", ErrInvalid, f, bits, f.BitLen())
		case bits != 0 && !m.hasFamily(f):
			return fmt.Errorf("%w: an %s node mask, but no %[2]s range in %s; add one, or drop the mask", ErrInvalid, f, phrase.Commas(ranges))
		}
	}
	return nil
}

func (m *migrator) askedBits(f cidr.Family) int { return byFamily(f, m.to.IPv4Bits, m.to.IPv6Bits) }

func (m *migrator) hasFamily(f cidr.Family) bool { return slices.Contains(familiesOf(m.target), f) }

// targetBits returns the block length that is asked for, or else the one in use.
func (m *migrator) targetBits(t Network, current []Network) int {
	f := t.Range.Family()
	if bits := m.askedBits(f); bits != 0 {
		return bits
	}
	if same := ofFamily(current, f); len(same) > 0 && !same[0].restates() {
		return same[0].Bits
	}
	shortest := 0 // no setting is known, but the nodes show it
	for i := range m.Nodes {
		if block, ok := m.Nodes[i].PodCIDRs.Get(f); ok && (shortest == 0 || block.Bits() < shortest) {
			shortest = block.Bits()
		}
	}
	return cmp.Or(t.row().DefaultBits.Of(f), byFamily(f, m.IPv4Bits, m.IPv6Bits), shortest, defaultBits(f))
}

func (m *migrator) checkNames() error {
	seen := make(map[string]bool, len(m.Nodes))
	for i := range m.Nodes {
		name := m.Nodes[i].Name
		if name == "" || seen[name] {
			return fmt.Errorf("%w: the node name %q is empty or repeated; list each node once, by name", ErrInvalid, name)
		}
		seen[name] = true
	}
	return nil
}

// The names of the pools in [Migration.Config], by which a later plan knows them.
const (
	targetPool   = "target"
	oldPool      = "old"      // kube-controller-manager's range, so nodeipam only stands in
	previousPool = "previous" // nodeipam's own, if it had no other name
)

func isTargetPool(n Network) bool { return n.Component == NodeIPAM && n.Name == targetPool }

// transition returns the allocator's configuration while both ranges are in use.
func (m *migrator) transition() ipam.Config {
	return ipam.Config{Pools: ipamPools(m.transitionRanges(), oldPool), Reserved: m.reserved()}
}

func (m *migrator) transitionRanges() []Network {
	pods := slices.Clone(m.target)
	for i := range pods {
		pods[i].Name = targetPool
	}
	standsIn := m.Allocator == ControllerManager && !m.direct
	for _, old := range poolsOf(m.allocatorRanges()) {
		// A pool that the target covers stays too, if it is the only trace of the steps that are left.
		if !slices.ContainsFunc(old, m.isReplaced) && !standsIn && !old[0].Draining && len(familiesOf(old)) == len(m.target) {
			continue
		}
		for _, n := range old {
			if n.Draining = true; n.Name == targetPool {
				n.Name = ""
			}
			if n.Name == "" && n.Component == NodeIPAM {
				n.Name = previousPool
			}
			pods = append(pods, n)
		}
	}
	return pods
}

// isReplaced reports whether the pod range n has blocks that the target does not.
func (m *migrator) isReplaced(n Network) bool {
	return !slices.ContainsFunc(m.target, func(t Network) bool { return t.Range.Covers(n.Range) && t.Bits == n.Bits })
}

// inTarget reports whether all the ranges lie in the target.
func (m *migrator) inTarget(ranges ...cidr.Range) bool {
	return !slices.ContainsFunc(ranges, func(r cidr.Range) bool {
		return !slices.ContainsFunc(m.target, func(t Network) bool { return t.Range.Covers(r) })
	})
}

// inTargetFamilies returns the ranges of the families that the cluster keeps.
func (m *migrator) inTargetFamilies(ranges []cidr.Range) []cidr.Range {
	families := familiesOf(m.target)
	return filter(ranges, func(r cidr.Range) bool { return slices.Contains(families, r.Family()) })
}
