package plan

import (
	"maps"
	"slices"
	"strings"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/proxymode"
)

// A Cluster can say some things in more than one way. This file picks one for each,
// so that no check has to know of the others. Nothing here writes through a slice,
// map or pointer, which are the caller's.

// placeGaps moves the placeholders that a stored Cluster has among its findings.
func (r *resolved) placeGaps() {
	isGap := func(f Finding) bool { return f.Code == GapUnresolvedValue }
	for _, f := range filter(r.Findings, isGap) {
		r.Gaps = append(slices.Clip(r.Gaps), Gap{Check: f.Code, Reason: f.Message, Fix: f.Fix, Sources: f.Sources})
	}
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), isGap)
}

// placeWindowsProxy moves a config for Windows out of Proxy. If all nodes run Linux
// it stays, as the mistake that it then is.
func (r *resolved) placeWindowsProxy() {
	if r.Proxy == nil || r.Proxy.OS() != proxymode.Windows || r.Windows.Proxy != nil ||
		len(r.Nodes) > 0 && !slices.ContainsFunc(r.Nodes, func(n Node) bool { return n.OS == proxymode.Windows }) {
		return
	}
	r.Proxy, r.Windows.Proxy = nil, r.Proxy
	moved := func(path string) string {
		if strings.HasPrefix(path+".", "proxy.") {
			return "windows." + path
		}
		return path
	}
	sources := maps.Clone(r.Sources)
	for path, at := range r.Sources {
		delete(sources, path)
		sources[moved(path)] = at
	}
	r.Sources, r.ProxyFields = sources, slices.Clone(r.ProxyFields)
	for i, f := range r.ProxyFields {
		r.ProxyFields[i].Path = moved(f.Path)
	}
}

// nameCNI fills in the Plugin where only its ranges or the installer show it. IPAM
// stays empty if nothing does.
func (r *resolved) nameCNI() {
	pools, networks := r.podsUsedAs(component.OwnPool), r.podsUsedAs(component.CoversNodes)
	switch {
	case r.CNI.IPAM != "":
	case slices.ContainsFunc(pools, Network.isActive):
		r.CNI.IPAM = IPAMPools
	case len(networks) > 0 && len(pools) == 0:
		r.CNI.IPAM = IPAMPodCIDRs
	}
	switch {
	case r.CNI.IPAM == IPAMPools && len(pools) > 0 && pools[0].row().Procedure != nil:
		r.CNI.Name = pools[0].Component
	case r.CNI.Name != "":
	case len(networks) > 0:
		r.CNI.Name = networks[0].Component
	default:
		installer := r.installer()
		if name := Component(component.Of(installer).DefaultCNI); r.CNI.IPAM != IPAMPools && coversNodes(name) {
			r.CNI.Name, r.CNI.Manager, r.cniIsAssumed = name, installer, true
		}
	}
}

// coversNodes reports whether a CNI has a network that must cover every node's podCIDRs.
func coversNodes(cni Component) bool { return toolOf(cni).PodUse == component.CoversNodes }

// toolOf returns the row of the program that has a component's settings, as Flannel has Canal's.
func toolOf(c Component) *component.Row { return component.Of(component.Of(c).Tool) }

// installer returns the cluster's, or "". Of two it prefers one that cannot be
// reconfigured, since one such as Cluster API would undo changes to the kubeadm that it runs.
func (r *resolved) installer() (found Component) {
	stated := []Component{r.CNI.Manager}
	for _, n := range sorted(filter(r.valid, func(n Network) bool { return n.Role == RolePod || n.Role == RoleService })) {
		stated = append(stated, n.Component)
	}
	for _, name := range stated {
		if component.Of(name).Pods == component.Installer && component.Of(found).Reconfigure != nil {
			found = name
		}
	}
	return found
}
