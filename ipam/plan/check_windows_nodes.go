package plan

import (
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/proxymode"
)

// installerNamesNetwork reports whether kube-proxy on Windows has the network name
// that the installer gives it.
func (c Cluster) installerNamesNetwork() bool {
	name := component.Of(c.CNI.Manager).WindowsNetworks[string(c.CNI.Name)]
	return name != "" && c.Windows.Proxy != nil && c.Windows.Proxy.Winkernel.NetworkName == name
}

// checkWindowsNetwork reports a CNI network that lacks that name.
func (k *checker) checkWindowsNetwork() {
	if !k.installerNamesNetwork() {
		return
	}
	installer, want := component.Of(k.CNI.Manager).Title, k.Windows.Proxy.Winkernel.NetworkName
	if got := k.Windows.NetworkName; got != "" && got != want {
		k.report(Finding{
			Code: proxymode.CodeWindowsNetworkName, Severity: SeverityError,
			Message: fmt.Sprintf("the CNI's network is named %q, but %s gives kube-proxy the name %q, so the two will not share a network "+
				"and Windows nodes will serve no Service", got, installer, want),
			Fix:     fmt.Sprintf("rename the CNI's network to %q; %s rewrites its own CNI config at each start, so upgrade it if it wrote this name", want, installer),
			Sources: []Source{k.source("windows.networkName"), k.source("windows.proxy.winkernel.networkName")},
		})
	}
}

// checkWindowsFamily reports an IPv6 pod range that the installer refuses on Windows nodes.
func (k *checker) checkWindowsFamily() {
	pods := filter(ofFamily(sorted(k.withRole(RolePod)), cidr.IPv6), func(n Network) bool { return n.row().Validates.NoIPv6OnWindows })
	if len(pods) > 0 && (k.Windows.NetworkName != "" || slices.ContainsFunc(k.Nodes, func(n Node) bool { return n.OS == proxymode.Windows })) {
		k.reportNetwork(proxymode.CodeWindowsDualStack, pods[0], "is IPv6, so "+pods[0].row().Title+" will not start on Windows nodes",
			"use only IPv4 ranges, or only Linux nodes")
	}
}
