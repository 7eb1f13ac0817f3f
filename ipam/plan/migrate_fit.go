package plan

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam"
)

// checkTarget returns what Check will say of the pod range when the steps are done.
func (m *migrator) checkTarget() []Finding {
	after := Cluster{
		Version: m.Version, Allocator: m.Allocator, ExpectedNodes: m.nodeCount(), PodsPerNode: m.PodsPerNode,
		Networks: slices.Concat(m.target, m.servicesAfter(), filter(m.valid, func(n Network) bool { return n.Role != RolePod && n.Role != RoleService })),
	}
	for _, n := range m.Nodes {
		after.Nodes = append(after.Nodes, Node{Name: n.Name, Addresses: n.Addresses, Source: n.Source})
	}
	target := newAddressSet(rangesOf(m.target))
	return filter(Check(after), func(f Finding) bool {
		aboutPods := strings.HasPrefix(f.Code, "overlap-pod-") ||
			slices.Contains([]string{CodeNodeMask, CodePodCapacity, CodeFamilyMismatch, CodeSpecialRange}, f.Code)
		return aboutPods && target.Overlaps(f.Range)
	})
}

// servicesAfter returns the service ranges once they follow the target's families.
// The primary one cannot change on a live cluster, so it always stays.
func (m *migrator) servicesAfter() []Network {
	primary := m.primaryFamily()
	services := filter(m.withRole(RoleService), func(n Network) bool {
		return n.Range.Family() == primary || len(ofFamily(m.target, n.Range.Family())) > 0
	})
	if added := m.addedService(); added.isValid() {
		services = append(services, added)
	}
	return services
}

// addedService returns the service range that a second family needs, or the zero Network.
func (m *migrator) addedService() Network {
	if len(m.target) < 2 || len(familiesOf(m.services)) != 1 {
		return Network{}
	}
	f := otherFamily(m.primaryFamily())
	space := freeSpace{resolved: resolve(Cluster{Networks: slices.Concat(m.valid, m.target), Nodes: m.Nodes})}
	added := m.services[0]
	return Network{Role: RoleService, Name: added.Name, Component: added.Component, Range: space.find(RoleService, f, usualBits(RoleService, f))}
}

// rehearse carries the migration out on an allocator, and reports where it sticks.
func (m *migrator) rehearse() []Finding {
	if m.Allocator == CNI {
		return nil
	}
	stuck := func(code string, err error, outcome string) []Finding {
		return []Finding{{
			Code: code, Severity: SeverityError, Range: m.target[0].Range,
			Message: fmt.Sprintf("%s cannot serve the cluster: %s: %v", phrase.List(m.target, describe), outcome, err),
			Fix:     "choose a wider range, or one apart from the blocks that are in use",
		}}
	}
	a, err := ipam.New(m.result.Config, m.Allocations()...)
	if err != nil {
		return stuck(CodeNodeMask, err, "the allocator refuses it")
	}
	for _, name := range slices.Concat(m.result.Recreate, m.result.Waiting) {
		a.Release(name)
		if _, err := a.Allocate(ipam.Request{Owner: name}); err != nil {
			return stuck(CodePodCapacity, err, fmt.Sprintf("in its turn, node %q gets no block", name))
		}
	}
	for _, u := range a.Usage() {
		if toCome := m.nodeCount() - len(m.Nodes); u.Pool == m.result.Config.Pools[0].Name && clampInt(u.Free) < toCome {
			return stuck(CodePodCapacity, ipam.ErrExhausted, fmt.Sprintf("with %s still to come, %s has room for %d", phrase.Count(toCome, "node"), u.Family, u.Free))
		}
	}
	return nil
}
