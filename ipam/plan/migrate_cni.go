package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
)

// bundlesNetwork reports whether the installer's pod range is also the network of
// its built-in CNI, which must cover every node's podCIDRs.
func (m *migrator) bundlesNetwork() bool {
	return m.cni.CoversNodes && component.Of(m.CNI.Manager).Pods == component.Installer
}

func (m *migrator) cniTitle() string { return component.Of(m.CNI.Name).Title }

// rollout says how a change to the CNI's settings takes effect.
func (m *migrator) rollout() component.Rollout {
	for _, manager := range []string{string(m.CNI.Manager), component.Of(m.CNI.Manager).Tool} {
		if rollout, ok := m.cni.Apply[manager]; ok {
			return rollout
		}
	}
	return m.cni.Apply[""]
}

func (m *migrator) applyCNI() string { return m.rollout().String() }

// cniProgram returns the program that has the CNI's ranges, as Flannel has Canal's.
func (m *migrator) cniProgram() Component { return Component(component.Of(m.CNI.Name).Tool) }

// setCNINetwork returns the edits that give those ranges to a CNI such as Flannel.
func (m *migrator) setCNINetwork(ranges []cidr.Range) []edit {
	like := m.podsUsedAs(component.CoversNodes)[0]
	var edits []edit
	for _, r := range ranges {
		key := like.row().Title + "'s " + like.row().PodKeys.Of(r.Family())
		edits = append(edits, m.setRanges(key, false, statedIn(r.Family(), like), Network{Role: RolePod, Component: like.Component}, []cidr.Range{r}))
	}
	return restarting(like.Component, edits...)
}

// statedIn selects the pod ranges of family f in the same setting or pool as like.
func statedIn(f cidr.Family, like Network) func(Network) bool {
	return func(n Network) bool {
		return statedBy(RolePod, like.Component)(n) && n.Range.Family() == f && (!like.OnDemand || n.Name == like.Name)
	}
}

func (m *migrator) familySwitch(f cidr.Family, on bool) string {
	switch key, leftover := m.cni.Family.Of(f), m.cni.WithoutFamily.Of(f); {
	case key != "" && !on && leftover != "":
		return fmt.Sprintf("set %s to false, and %s", key, leftover)
	case key != "":
		return fmt.Sprintf("set %s to %t", key, on)
	case on:
		return fmt.Sprintf("turn %s on in the CNI", f)
	}
	return fmt.Sprintf("turn %s off in the CNI, and remove its %[1]s range if it has one", f)
}

// widenCNI makes a CNI that uses podCIDRs accept all of pods, and stop using a
// family that is dropped.
func (m *migrator) widenCNI(pods []cidr.Range) {
	networks, dropped := m.podsUsedAs(component.CoversNodes), m.droppedFamilies()
	switch {
	case m.bundlesNetwork():
	case len(networks) > 0:
		// A new family waits until every node has a block of it.
		covers := filter(m.coverNodes(m.cniTitle()+"'s network", pods, rangesOf(networks)), func(r cidr.Range) bool {
			return len(ofFamily(networks, r.Family())) > 0
		})
		edits := m.setCNINetwork(covers)
		for _, f := range dropped {
			edits = append(edits, setNetworks(m.familySwitch(f, false), statedIn(f, networks[0]), nil))
		}
		m.addUnlessOriginal(rangesOf(networks), edits, m.applyCNI(), "It exits on a node whose block is outside its network.")
	case m.cni.Pools == component.DrainPools:
		m.add([]edit{manual("add a pool for each part of %s that no pool covers", phrase.Commas(rangesOf(m.target)))}, m.applyCNI(),
			m.cniTitle()+" routes and masquerades by its pools, even where pods get their addresses from podCIDRs.").unverifiable = true
	case component.Of(m.CNI.Name).Procedure == nil:
		m.askAboutCNI()
		fallthrough
	default:
		for _, f := range dropped {
			m.add([]edit{manual("%s", m.familySwitch(f, false))}, m.applyCNI()).unverifiable = true
		}
	}
}

// askAboutCNI adds the step for a CNI that is not in the table, or not in the input.
func (m *migrator) askAboutCNI() {
	var assumption string
	if m.CNI.IPAM == "" {
		assumption = "These steps are for a CNI that takes pods' addresses from podCIDRs, and the input does not show that this one does. " +
			"If it is Calico, Cilium or Flannel, add its config and plan again."
	}
	accept := manual("if the CNI's config names the pod range, make it accept %s as well", phrase.Commas(rangesOf(m.target)))
	m.add([]edit{accept}, assumption).unverifiable = true
}

// narrowCNI leaves a CNI that uses podCIDRs with the target alone, and makes it
// use a family that is added.
func (m *migrator) narrowCNI() {
	if m.bundlesNetwork() {
		return
	}
	var edits []edit
	networks, added := m.podsUsedAs(component.CoversNodes), m.addedFamilies()
	if len(networks) > 0 {
		edits = m.setCNINetwork(rangesOf(m.target))
		added = filter(added, func(f cidr.Family) bool { return len(ofFamily(networks, f)) == 0 })
	}
	for _, f := range added {
		edits = append(edits, manual("%s, which is safe only once every node has an %s block", m.familySwitch(f, true), f))
	}
	if len(added) > 0 || changes(m.state, edits...) {
		m.add(edits, m.applyCNI()).unverifiable = len(networks) == 0
	}
}

// restartForFamily gives running pods an address in a family that is added.
func (m *migrator) restartForFamily() {
	for _, f := range m.addedFamilies() {
		if m.cni.RestartsTwice {
			again := manual("when that has finished on every node, restart %s a second time", m.cniTitle())
			why := fmt.Sprintf("Until then, each node has %s routes only to those that were restarted before it.", f)
			m.add([]edit{again}, "Run "+m.rollout().Restart+".", why).unverifiable = true
		}
		m.addManual("restart the pods that are not on the host network, a few at a time: a pod gets its %s address only when it starts", f)
	}
}

// setNativeRouting returns the edits that write ranges in the CNI's native routing CIDRs.
func (m *migrator) setNativeRouting(ranges []cidr.Range) []edit {
	var edits []edit
	for _, r := range ranges {
		f := r.Family()
		want, _ := r.Prefix()
		text := fmt.Sprintf("set %s%s to %s", m.cni.NativeRouting.Of(f), at(m.source("cni.nativeRouting."+strings.ToLower(f.String()))), r)
		edits = append(edits, edit{text: text, apply: func(c *Cluster) bool {
			if have, _ := c.CNI.NativeRouting.Get(f); have == want {
				return false
			}
			other := filter(c.CNI.NativeRouting.Prefixes(), func(p netip.Prefix) bool { return cidr.FamilyOf(p.Addr()) != f })
			c.CNI.NativeRouting, _ = cidr.NewDualStack(append(other, want)...) // one prefix per family
			return true
		}})
	}
	return restarting(m.cniProgram(), edits...)
}

// widenNativeRouting keeps traffic between all of pods from being masqueraded. It
// returns a function that adds the step which narrows the setting again.
func (m *migrator) widenNativeRouting(pods []cidr.Range) (narrow func()) {
	has := m.CNI.NativeRouting.Ranges()
	if len(has) == 0 || m.cni.NativeRouting.IPv4 == "" {
		return func() {}
	}
	setting := m.cniTitle() + "'s native routing CIDR"
	covers := m.cover(setting, slices.Concat(pods, has), has)
	m.addUnlessOriginal(has, m.setNativeRouting(covers), m.applyCNI(), "Traffic between old and new pods is then not masqueraded. "+
		"Unless the nodes exchange routes, have your network route the new blocks too.")
	// One that is wider than the pods need was chosen for other reasons, and stays.
	var targets, unexplained []cidr.Range
	for i, t := range m.target {
		switch f := t.Range.Family(); covers[i] {
		case t.Range:
		case supernet(f, pods), supernet(f, pods, rangesOf(m.current())), supernet(f, pods, m.installerRanges(), rangesOf(m.current())):
			targets = append(targets, t.Range)
		default:
			unexplained = append(unexplained, t.Range)
		}
	}
	return func() {
		m.add(m.setNativeRouting(targets), m.applyCNI())
		if m.origin == nil && len(unexplained) > 0 {
			narrow := manual("if %s is still as wide as the old pods needed, which the input no longer shows, set it to %s", setting, phrase.Commas(unexplained))
			m.add([]edit{narrow}, m.applyCNI()).Unconfirmed = true
		}
	}
}

// moveCloudRoutes gives the target to a cloud's route controller. That comes late, since it
// removes the routes of old blocks only while they are in its range.
func (m *migrator) moveCloudRoutes() {
	var prefixes []netip.Prefix
	for _, n := range m.target {
		if _, isRouted := m.CloudRoutes.Get(n.Range.Family()); isRouted {
			prefix, _ := n.Range.Prefix()
			prefixes = append(prefixes, prefix)
		}
	}
	want, err := cidr.NewDualStack(prefixes...)
	if err != nil || newAddressSet(m.CloudRoutes.Ranges()).coversAll(want.Ranges()) {
		return
	}
	text := fmt.Sprintf("set the cloud controller's --cluster-cidr%s to %s", at(m.source("cloudRoutes")), want)
	m.add([]edit{{text: text, apply: func(c *Cluster) bool {
		changed := c.CloudRoutes != want
		c.CloudRoutes = want
		return changed
	}}})
}
