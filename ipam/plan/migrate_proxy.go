package plan

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// The first versions of kube-proxy that can do without clusterCIDR.
var (
	nodeCIDRSince        = proxymode.Version{Major: 1, Minor: 18}
	interfacePrefixSince = proxymode.Version{Major: 1, Minor: 24}
)

const detectByInterface = "InterfaceNamePrefix"

// statedClusterCIDR returns kube-proxy's clusterCIDR, or nil if the input has none.
func (m *migrator) statedClusterCIDR() []cidr.Range {
	if m.Proxy != nil {
		if local, err := cidr.ParseDualStackLenient(m.Proxy.ClusterCIDR); err == nil && !local.IsZero() {
			return local.Ranges()
		}
	}
	if stated := m.podsUsedAs(component.MatchesTraffic); len(stated) > 0 {
		return rangesOf(withoutRepeats(stated))
	}
	return nil
}

// clusterCIDR returns what kube-proxy's clusterCIDR is, or is likely to be. It is
// empty if kube-proxy has none, and so does not tell pods from other clients.
func (m *migrator) clusterCIDR() []cidr.Range {
	if stated := m.statedClusterCIDR(); stated != nil {
		return stated
	}
	if installer := m.installerRanges(); m.Proxy != nil || len(installer) > 0 {
		return installer
	}
	return rangesOf(m.current())
}

// proxyFollows reports whether the installer keeps clusterCIDR equal to its pod range.
// One that has been given the target may not have passed it on yet.
func (m *migrator) proxyFollows() bool {
	has := m.installerRanges()
	return m.settings.ProxyFollows && !m.ProxyDisabled &&
		(slices.Equal(m.clusterCIDR(), has) || newAddressSet(has).coversAll(rangesOf(m.target)))
}

// setProxy returns an edit of the kube-proxy setting that has that field and flag name.
func (m *migrator) setProxy(field, flag, value string, in func(*proxymode.Config) *string) edit {
	text := fmt.Sprintf(m.settings.ProxyFlag, flag, value)
	if m.settings.ProxyField != "" {
		text = fmt.Sprintf(m.settings.ProxyField, field, value)
	}
	return edit{text: "set " + text + at(m.source("proxy."+field)), restarts: KubeProxy, apply: func(c *Cluster) bool {
		config := *cmp.Or(c.Proxy, new(proxymode.Config))
		old := *in(&config)
		*in(&config), c.Proxy = value, &config
		return old != value
	}}
}

func (m *migrator) setClusterCIDR(ranges []cidr.Range) edit {
	field := m.setProxy("clusterCIDR", "cluster-cidr", phrase.Commas(ranges), func(p *proxymode.Config) *string { return &p.ClusterCIDR })
	stated := m.podsUsedAs(component.MatchesTraffic)
	if len(stated) == 0 {
		return field
	}
	networks := m.setStatements(RolePod, stated, ranges)[0]
	return edit{text: field.text, restarts: KubeProxy, apply: func(c *Cluster) bool {
		changed := networks.apply(c)
		return c.Proxy != nil && field.apply(c) || changed
	}}
}

// detection returns the edits that make kube-proxy recognize pod traffic without
// clusterCIDR, or nil if it cannot.
func (m *migrator) detection() []edit {
	mode := func(value string) edit {
		return m.setProxy("detectLocalMode", "detect-local-mode", value, func(p *proxymode.Config) *string { return &p.DetectLocalMode })
	}
	// In NodeCIDR mode, kube-proxy waits for the allocator, which must then not wait for it.
	needsProxy := slices.ContainsFunc(m.Bootstrap, func(w Workload) bool { return w.AssignsPodCIDRs && !w.DirectAPI })
	switch version := cmp.Or(m.ProxyVersion, m.Version); {
	case m.usesPodCIDRs && atLeast(version, nodeCIDRSince) && !needsProxy:
		return []edit{mode(detectByNodeCIDR)}
	case m.cni.InterfacePrefix != "" && atLeast(version, interfacePrefixSince):
		return []edit{mode(detectByInterface), m.setProxy("detectLocal.interfaceNamePrefix", "pod-interface-name-prefix", m.cni.InterfacePrefix,
			func(p *proxymode.Config) *string { return &p.DetectLocal.InterfaceNamePrefix })}
	}
	return nil
}

// widenProxy makes kube-proxy treat traffic from all of pods as local. Otherwise
// it masquerades that traffic, and cuts it off from some load-balancer addresses.
// installerFirst says that the installer gets the target before any pod is in it.
func (m *migrator) widenProxy(pods []cidr.Range, installerFirst bool) {
	const why = "kube-proxy then treats traffic from old and new pods as local."
	local, detection, mode := m.clusterCIDR(), m.detection(), cmp.Or(m.Proxy, new(proxymode.Config)).DetectLocalMode
	usesClusterCIDR := mode == "" || mode == detectByClusterCIDR
	edits := detection
	switch {
	case m.ProxyDisabled:
		return
	case detection != nil && !changes(m.input, detection...):
	case usesClusterCIDR && sameAddresses(m.statedClusterCIDR(), rangesOf(m.target)) && m.inTarget(pods...) && !m.proxyFollows() && !m.isOriginal(local):
		edits = []edit{m.setClusterCIDR(rangesOf(m.target))} // It has been edited, and must be restarted before pods move.
	case !usesClusterCIDR && (mode != detectByNodeCIDR || m.usesPodCIDRs),
		usesClusterCIDR && (len(local) == 0 || newAddressSet(local).coversAll(pods)),
		usesClusterCIDR && m.inTarget(pods...) && m.proxyFollows() && installerFirst:
		return
	case usesClusterCIDR && m.inTarget(pods...) && !m.proxyFollows():
		edits = []edit{m.setClusterCIDR(rangesOf(m.target))}
	case detection == nil && m.proxyFollows(), detection == nil && !usesClusterCIDR:
		m.refuse("kube-proxy has no mode here in which it treats pods of both ranges as local")
	case detection == nil:
		covers := m.cover("kube-proxy's clusterCIDR", pods, local)
		if m.masqueradesBySource() && slices.ContainsFunc(rangesOf(m.liveServices()), newAddressSet(covers).Overlaps) {
			m.refuse("kube-proxy's clusterCIDR would cover Services during the move, and in ipvs mode that cuts nodes off from them")
		}
		edits = []edit{m.setClusterCIDR(covers)}
	}
	m.add(edits, m.settings.ApplyProxy, why, m.unreadProxy()).unverifiable = m.Proxy == nil
}

// unreadProxy says why a step that changes kube-proxy will stay open, if it will.
func (m *migrator) unreadProxy() string {
	if m.Proxy != nil || m.statedClusterCIDR() != nil {
		return ""
	}
	return "The input does not have kube-proxy's config. If it runs, add that to see this step done, as from " + component.Dump + "."
}

// narrowProxy leaves kube-proxy with the target alone, unless the installer does.
func (m *migrator) narrowProxy() {
	now, target := cmp.Or(m.state.Proxy, new(proxymode.Config)), rangesOf(m.target)
	isUnread := m.unreadProxy() != ""
	// Once the installer has the target, it is no longer a guess at a clusterCIDR that was not read.
	isUsed := now.DetectLocalMode == "" && len(m.clusterCIDR()) > 0 && (!slices.Equal(m.clusterCIDR(), target) || isUnread && m.origin == nil)
	if !m.ProxyDisabled && !m.proxyFollows() && (m.statedClusterCIDR() != nil || now.ClusterCIDR != "" || isUsed) {
		narrow, mayBeDone := m.setClusterCIDR(target), isUnread && m.origin == nil
		if mayBeDone && now.ClusterCIDR == "" {
			narrow = manual("%s", narrow.text)
		}
		s := m.addUnlessOriginal(m.clusterCIDR(), []edit{narrow}, m.settings.ApplyProxy, m.unreadProxy())
		if isUnread {
			s.unverifiable, s.Unconfirmed = !mayBeDone, mayBeDone
		}
	}
}
