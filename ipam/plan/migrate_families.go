package plan

import (
	"fmt"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// serviceCIDRSince is the first Kubernetes in which a ServiceCIDR holds the service range.
var serviceCIDRSince = proxymode.Version{Major: 1, Minor: 33}

// addedService returns the service range that a second family needs, if any.
func (m *migrator) addedService() []cidr.Range {
	flag := m.serviceFlag()
	if len(m.target) < 2 || len(familiesOf(flag)) != 1 {
		return nil
	}
	f := otherFamily(flag[0].Range.Family())
	// Once it is written in one place, the others get the same.
	if stated := ofFamily(slices.Concat(m.services, filter(m.withRole(RoleService), Network.isSetting)), f); len(stated) > 0 {
		return rangesOf(stated[:1])
	}
	return filter([]cidr.Range{m.freeSpace().find(RoleService, f, usualBits(RoleService, f))}, cidr.Range.IsValid)
}

// serviceFlag returns the ranges in kube-apiserver's flag, or else in the ServiceCIDR made from it.
func (m *migrator) serviceFlag() []Network {
	if flag := m.flagServices(); len(flag) > 0 {
		return flag
	}
	return m.services
}

// freeSpace returns the space that neither the cluster nor the target uses.
func (m *migrator) freeSpace() *freeSpace {
	return &freeSpace{resolved: resolve(Cluster{Networks: slices.Concat(m.valid, m.target), Nodes: m.Nodes})}
}

// keptServices returns the service ranges without the family that is dropped, or
// nil if none is.
func (m *migrator) keptServices() []cidr.Range {
	all := rangesOf(m.serviceFlag())
	if kept := m.inTargetFamilies(all); len(kept) < len(all) || len(m.droppedFamilies()) > 0 {
		return kept
	}
	return nil
}

// grownServices returns the service ranges with the family that is added, or nil
// if none is.
func (m *migrator) grownServices() []cidr.Range {
	all := append(rangesOf(m.serviceFlag()), m.addedService()...)
	if len(m.target) != 2 || len(all) != 2 {
		return nil
	}
	// The flag may have the family already, but only on some of the control plane.
	if len(m.addedFamilies()) > 0 || m.origin == nil && (!m.Running[KubeAPIServer] || changes(m.input, m.setServices(all)...)) {
		return all
	}
	return nil
}

func (m *migrator) setServices(ranges []cidr.Range) []edit {
	edits := restarting(KubeAPIServer, m.setStatements(RoleService, filter(m.withRole(RoleService), Network.isSetting), ranges)...)
	if len(m.services) > 0 && m.services[0].isObject() && len(ranges) == 2 { // kube-apiserver adds a family, but never removes one
		edits = append(edits, implied(m.setPrimaryServiceCIDR(ranges)))
	}
	return edits
}

func (m *migrator) setPrimaryServiceCIDR(ranges []cidr.Range) edit {
	like := Network{Role: RoleService, Component: m.services[0].Component, Name: m.services[0].Name}
	return m.setRanges("", true, func(n Network) bool { return n.Role == RoleService && n.isObject() }, like, ranges)
}

// prepareFamilies adds what must come before the cluster gains or loses a family.
func (m *migrator) prepareFamilies() {
	for _, f := range familiesOf(m.liveServices()) {
		if !m.hasFamily(f) {
			m.addManual("set ipFamilyPolicy to SingleStack on every dual-stack Service, re-create as %s those whose first family is %s, "+
				"and take any %[2]s address out of the kubelet's clusterDNS", otherFamily(f), f)
		}
	}
	for _, f := range m.addedFamilies() {
		lacking := m.nodesWhere(func(n *Node) bool {
			return !slices.ContainsFunc(n.Addresses, func(a netip.Addr) bool { return cidr.FamilyOf(a) == f })
		})
		if len(lacking) > 0 || len(m.Nodes) == 0 {
			m.addManual("give every node an %s address and default route, turn on %[1]s forwarding, "+
				"and add the address to the kubelet's node-ip", f)
		}
	}
}

// temporaryServiceCIDR covers the addresses in use while the primary one is replaced.
const temporaryServiceCIDR = "temporary"

// shrinkServiceCIDR removes a dropped family from the ServiceCIDRs. The primary
// one cannot be edited, and its finalizer holds it while no other covers the
// addresses in use.
func (m *migrator) shrinkServiceCIDR() {
	isServiceCIDR := func(n Network) bool {
		return n.isValid() && n.Role == RoleService && n.row().Services == component.Object
	}
	mustGo := func(n Network) bool {
		return isServiceCIDR(n) && (!m.hasFamily(n.Range.Family()) || n.Name == temporaryServiceCIDR && len(m.droppedFamilies()) > 0)
	}
	stated := filter(m.valid, mustGo)
	isRead := len(m.services) > 0 && m.services[0].isObject()
	replace := fmt.Sprintf("replace the ServiceCIDR named kubernetes%s, which from Kubernetes %s keeps its ranges whatever the flag says: "+
		"create a ServiceCIDR named %s with spec.cidrs [%s], run `kubectl delete servicecidr kubernetes`, "+
		"wait for kube-apiserver to create it again, and run `kubectl delete servicecidr %[3]s`; "+
		"delete any other ServiceCIDR of the family that is dropped",
		at(sourcesOf(filter(stated, Network.isObject))...), serviceCIDRSince, temporaryServiceCIDR, phrase.Commas(m.inTargetFamilies(rangesOf(m.services))))
	switch {
	case slices.ContainsFunc(stated, Network.isObject):
		m.add([]edit{setNetworks(replace, mustGo, nil)})
	case !isRead && m.keptServices() != nil && atLeast(m.Version, serviceCIDRSince):
		setNetworks("", mustGo, nil).apply(&m.state)
		m.add([]edit{manual("%s", replace)}, "The input does not have it: add the output of `kubectl get servicecidrs -o json`.").unverifiable = true
	case len(stated) > 0:
		names := phrase.List(distinct.By(stated, func(n Network) string { return n.Name }), func(n Network) string { return phrase.Quote(n.Name) + at(n.Source) })
		m.add([]edit{setNetworks("delete the ServiceCIDR "+names, mustGo, nil)})
	}
}

// atLeast reports whether v is since or later. An unknown version is taken as recent.
func atLeast(v, since proxymode.Version) bool { return v.IsZero() || v.Compare(since) >= 0 }
