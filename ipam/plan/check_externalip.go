package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// checkExternalIPs reports Services that use the address of a node or a VIP in
// ipvs mode, which adds each Service address to an interface of every node.
// See syncProxyRules in kubernetes/kubernetes pkg/proxy/ipvs/proxier.go.
func (k *checker) checkExternalIPs() {
	if len(k.ExternalIPs) == 0 || k.ProxyDisabled || k.Proxy == nil || !strings.EqualFold(string(k.Proxy.Mode), string(proxymode.IPVS)) {
		return
	}
	hosts := k.hostAddresses()
	ips := slices.SortedFunc(slices.Values(k.ExternalIPs), func(a, b ExternalIP) int {
		return cmp.Or(a.Addr.Compare(b.Addr), cmp.Compare(a.Service, b.Service), compareSources(a.Source, b.Source))
	})
	for _, ip := range distinct.By(ips, func(ip ExternalIP) ExternalIP { return ExternalIP{Service: ip.Service, Addr: ip.Addr} }) {
		host, ok := hosts[rangeOfAddr(ip.Addr)]
		if !ok || !ip.Addr.IsValid() {
			continue
		}
		k.report(Finding{
			// On its own, a node still reaches itself.
			Code: CodeIPVSExternalIP, Severity: errorIf(host.primary && k.nodeCount() != 1), Range: host.Range,
			Message: fmt.Sprintf("Service %s uses the %s: in ipvs mode kube-proxy adds that address to every node, so other nodes cannot reach it",
				phrase.Quote(ip.Service), describe(host.Network)),
			Fix:     "give the Service an address that no node or VIP has, or run kube-proxy in iptables or nftables mode",
			Sources: []Source{ip.Source, host.Source, k.source("proxy.mode")},
		})
	}
}

// A hostAddress is an address of a node, or a VIP.
type hostAddress struct {
	Network
	primary bool // the cluster's own traffic goes to it, unlike a node's public address
}

func (k *checker) hostAddresses() map[cidr.Range]hostAddress {
	hosts := make(map[cidr.Range]hostAddress)
	for _, n := range k.nodesWhere(func(*Node) bool { return true }) {
		primary := distinct.By(n.Addresses, netip.Addr.Is4)
		for _, a := range n.Addresses {
			if r := rangeOfAddr(a); !hosts[r].primary {
				hosts[r] = hostAddress{n.asNetwork(RoleNode, r), slices.Contains(primary, a)}
			}
		}
	}
	for _, n := range k.networks {
		if (n.Role == RoleNode || n.Role == RoleVIP) && !hosts[n.Range].primary {
			hosts[n.Range] = hostAddress{n, true}
		}
	}
	return hosts
}
