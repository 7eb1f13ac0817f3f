package plan

import (
	"fmt"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan/internal/component"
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
	if stated := ofFamily(m.services, f); len(stated) > 0 {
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
	if kept := m.inTargetFamilies(all); len(kept) < len(all) {
		return kept
	}
	return nil
}

// grownServices returns the service ranges with the family that is added, or nil
// if none is.
func (m *migrator) grownServices() []cidr.Range {
	if added := m.addedService(); added != nil {
		return append(rangesOf(m.serviceFlag()), added...)
	}
	return nil
}

func (m *migrator) setServices(ranges []cidr.Range) []edit {
	edits := m.setStatements(RoleService, filter(m.withRole(RoleService), Network.isSetting), ranges)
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

// addedFamilies returns the target's family that pods or Services lack so far, if any.
func (m *migrator) addedFamilies() []cidr.Family {
	return filter(familiesOf(m.target), func(f cidr.Family) bool {
		lacks := func(networks []Network) bool { return len(networks) > 0 && len(ofFamily(networks, f)) == 0 }
		return lacks(m.current()) || lacks(m.serviceFlag()) || lacks(m.podsUsedAs(component.CoversNodes))
	})
}

// shrinkServiceCIDR removes a dropped family from the ServiceCIDRs. The primary
// one cannot be edited, and its finalizer holds it while no other covers the
// addresses in use.
func (m *migrator) shrinkServiceCIDR() {
	all := m.liveServices()
	dropped := func(n Network) bool {
		return n.isValid() && n.Role == RoleService && n.row().Services == component.Object && !m.hasFamily(n.Range.Family())
	}
	stated := filter(all, dropped)
	if len(stated) == 0 && (m.keptServices() == nil || !atLeast(m.Version, serviceCIDRSince)) {
		return
	}
	text := fmt.Sprintf("replace the ServiceCIDR named kubernetes%s, which from Kubernetes %s keeps its ranges whatever the flag says: "+
		"create a ServiceCIDR named temporary with spec.cidrs [%s], run `kubectl delete servicecidr kubernetes`, "+
		"wait for kube-apiserver to create it again, and run `kubectl delete servicecidr temporary`",
		at(sourcesOf(stated)...), serviceCIDRSince, phrase.Commas(m.inTargetFamilies(rangesOf(m.services))))
	if len(stated) > 0 && !slices.ContainsFunc(stated, Network.isObject) {
		text = "delete the ServiceCIDRs of the family that is dropped" + at(sourcesOf(stated)...)
	} else {
		text += "; delete any other ServiceCIDR of the family that is dropped"
	}
	if len(stated) == 0 {
		m.addManual("%s", text)
		return
	}
	m.add([]edit{setNetworks(text, dropped, nil)})
}

// atLeast reports whether v is since or later. An unknown version is taken as recent.
func atLeast(v, since proxymode.Version) bool { return v.IsZero() || v.Compare(since) >= 0 }
