package plan_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// ciliumNode returns a node with an address, and blocks of the CNI.
func ciliumNode(name, address string, blocks ...string) plan.Node {
	n := node(name, "", address)
	for _, b := range blocks {
		n.CNIBlocks = append(n.CNIBlocks, netip.MustParsePrefix(b))
	}
	return n
}

func TestCNI(t *testing.T) { runCases(t, cniCases()) }

func cniCases() []checkCase {
	calico := func(r string, o ...option) plan.Network { return pods(r, append(o, plan.Calico)...) }
	cilium := func(r string, o ...option) plan.Network { return pods(r, append(o, plan.Cilium)...) }
	with := func(networks []plan.Network, all ...plan.Node) plan.Cluster {
		return plan.Cluster{Networks: networks, Nodes: all}
	}
	using := func(ipam plan.IPAM, c plan.Cluster) plan.Cluster {
		c.CNI = plan.Plugin{Name: plan.Cilium, IPAM: ipam}
		return c
	}
	byNode := func(c plan.Cluster) plan.Cluster {
		c.Proxy = &proxymode.Config{DetectLocalMode: "NodeCIDR"}
		return c
	}
	wide, p16 := nets(cilium("10.0.0.0/8")), nets(cilium("10.32.0.0/16"))
	twins := nodes(node("a", "10.32.0.0/24"), node("b", "10.32.0.0/24"))
	full := plan.Cluster{Networks: nets(pods("10.32.0.0/24")), ExpectedNodes: 2}
	a, b := ciliumNode("a", "192.0.2.1", "10.32.0.0/24"), ciliumNode("b", "192.0.2.2", "10.32.0.0/24")
	mirror := a
	mirror.PodCIDRs = cidr.MustParseDualStack("10.32.0.0/24")
	return []checkCase{
		{"nested pools", cluster(calico("10.32.0.0/16", "a"), calico("10.32.0.0/15", "b")), "error overlap-pod-pod", "Calico refuses|leaves 10.33.0.0/16"},
		{"equal pools", cluster(calico("10.32.0.0/16"), calico("10.32.0.0/16", "a"), calico("10.32.0.0/16", "b")), "error overlap-pod-pod", `"a"|"b"`},
		{"one pool, stated three times", cluster(calico("10.32.0.0/16", "a"), calico("10.32.0.0/16", "a"), calico("10.32.0.0/16")), "", ""},
		{"a disabled pool overlaps", cluster(calico("10.32.0.0/16", "a", draining), calico("10.32.0.0/15", "b")), "warning overlap-pod-pod", ""},
		{"adjacent pools", cluster(calico("10.32.0.0/16", "a"), calico("10.33.0.0/16", "b")), "", ""},
		{"Cilium's list overlaps", cluster(cilium("10.32.0.0/16"), cilium("10.32.128.0/17")), "error overlap-pod-pod", "Cilium refuses"},
		{"multi-pool overlaps", cluster(cilium("10.32.0.0/16", "a", onDemand), cilium("10.32.0.0/17", "b", onDemand)), "error overlap-pod-pod", "the same one"},
		{"pools of two load balancers", cluster(pool("192.0.2.0/28", plan.MetalLB, "a"), pool("192.0.2.0/28", plan.Cilium, "a")), "warning overlap-loadbalancer-loadbalancer", ""},

		{"pools, but podCIDRs are used", using(plan.IPAMPodCIDRs, with(nets(pods("10.32.0.0/16"), calico("10.32.0.0/16")), twins...)), "error node-conflict", ""},
		{"out of podCIDRs", using(plan.IPAMPodCIDRs, full), "error pod-capacity", ""},
		{"out of podCIDRs, with unknown pools", using(plan.IPAMPools, full), "warning pod-capacity", "which the CNI ignores"},
		{"the pod range stands in for unknown pools", using(plan.IPAMPools, cluster(pods("10.96.0.0/16"), services("10.96.0.0/12"))), "error overlap-pod-service", ""},
		{"addresses from the cloud", using(plan.IPAMExternal, cluster(pods("10.32.0.0/16"), hosts("10.32.0.0/16"))), "warning overlap-pod-node", "elsewhere"},
		{"podCIDRs needed, none assigned", using(plan.IPAMPodCIDRs, plan.Cluster{Allocator: plan.CNI, Nodes: nodes(node("a", ""))}), "error pod-range-mismatch", "the CNI cilium needs"},

		{"NodeCIDR, but pods are in pools", byNode(with(p16, twins[0])), "warning local-detection", "InterfaceNamePrefix"},
		{"NodeCIDR, but pods are in the cloud", byNode(using(plan.IPAMExternal, plan.Cluster{})), "warning local-detection", ""},
		{"NodeCIDR, but no node has podCIDRs", byNode(plan.Cluster{Allocator: plan.CNI, Nodes: nodes(node("a", ""))}), "error local-detection", "exits"},
		{"NodeCIDR, with podCIDRs from elsewhere", byNode(plan.Cluster{Allocator: plan.CNI, Nodes: twins[:1]}), "", ""},

		{"small blocks on demand", plan.Cluster{Networks: nets(cilium("10.32.0.0/16", 32, onDemand)), PodsPerNode: 110}, "", ""},
		{"one small block", plan.Cluster{Networks: nets(cilium("10.32.0.0/16", 27)), PodsPerNode: 110}, "error pod-capacity", ""},
		{"blocks on demand are not lent", plan.Cluster{Networks: nets(cilium("10.32.0.0/24", onDemand)), ExpectedNodes: 2}, "error pod-capacity", "never become ready"},

		{"node in the last block to be given", with(wide, node("a", "", "10.0.1.255"), node("b", "", "192.0.2.2")), "error overlap-pod-node", "lowest free blocks"},
		{"node just past it", with(wide, node("a", "", "10.0.2.0"), node("b", "", "192.0.2.2")), "warning overlap-pod-node", ""},
		{"expected nodes reach it", plan.Cluster{Networks: append(nets(hosts("10.0.9.0/24")), wide...), ExpectedNodes: 10}, "error overlap-pod-node", ""},
		{"the first block is always given", cluster(wide[0], services("10.0.0.0/24")), "error overlap-pod-service", ""},
		{"the first pool is used first", cluster(cilium("172.20.0.0/16"), wide[0], hosts("10.0.0.1")), "warning overlap-pod-node", ""},
		{"then the second", plan.Cluster{Networks: nets(cilium("172.20.0.0/23"), wide[0], hosts("10.0.0.1")), ExpectedNodes: 3}, "error overlap-pod-node", ""},
		{"every node has a block elsewhere", with(wide, ciliumNode("a", "10.0.0.1", "10.0.5.0/24")), "warning overlap-pod-node", ""},
		{"a held block is skipped", with(wide, ciliumNode("a", "10.0.1.1", "10.0.0.0/24"), node("b", "")), "error overlap-pod-node", "lowest free blocks"},

		{"CiliumNodes in the pool", with(p16, a, ciliumNode("b", "192.0.2.2", "10.32.1.0/24", "10.32.2.0/24")), "", ""},
		{"CiliumNode of an old pool", using(plan.IPAMPools, with(nets(cilium("10.60.0.0/16")), a)), "warning node-foreign", `"a" (10.32.0.0/24)|delete its CiliumNode`},
		{"CiliumNodes share a block", with(p16, a, b), "error node-conflict", "share a block of the CNI|delete its CiliumNode"},
		{"and no pool is known", with(nil, a, b), "error node-conflict", ""},
		{"held block on a node's address", with(wide, a, ciliumNode("b", "10.32.0.9", "10.1.0.0/24")), "error overlap-pod-node", "already hold"},
		{"old block on a node's address", with(nil, a, node("b", "", "10.32.0.9")), "error overlap-pod-node", `block of node "a"`},
		{"copies of podCIDRs", with(nil, mirror, twins[1]), "error node-conflict", "share pod addresses"},
		{"CiliumNodes are not in use", using(plan.IPAMPodCIDRs, with(nil, a, b)), "", ""},
	}
}

func TestCNIBlocksCountAsUsed(t *testing.T) {
	c := plan.Cluster{
		Networks: nets(pods("10.32.0.0/20", plan.Cilium, onDemand)), ExpectedNodes: 9,
		Nodes: nodes(ciliumNode("a", "192.0.2.1", "10.32.0.0/24", "10.32.1.0/24", "10.99.0.0/24"), node("b", "")),
	}
	assert.Equal(t, "16 13 512", fmt.Sprint(c.Capacity()[0].Nodes, c.Capacity()[0].FreeNodes, c.Used(c.Networks[0].Range)))
	assert.Equal(t, ranges("10.32.0.0/20", "10.99.0.0/24"), c.Environment(plan.Node{}).PodRanges)
}

func TestUnknownPoolsAreUnchecked(t *testing.T) {
	c := plan.Cluster{Version: v1(34), CNI: plan.Plugin{IPAM: plan.IPAMPools}, Networks: nets(pods("10.32.0.0/16"), services("10.96.0.0/12"))}
	gaps := plan.Unchecked(c)
	require.Len(t, gaps, 1)
	assert.Contains(t, gaps[0].String(), "the CNI's own pools")
	c.Networks = append(c.Networks, pods("10.32.0.0/16", plan.Calico))
	assert.Empty(t, plan.Unchecked(c))
}

func TestExternalIPs(t *testing.T) { runCases(t, externalIPCases()) }

func externalIPCases() []checkCase {
	using := func(mode proxymode.Mode, address string) plan.Cluster {
		ip := plan.ExternalIP{Service: "shop/web", Addr: netip.MustParseAddr(address)}
		return plan.Cluster{
			Proxy: &proxymode.Config{Mode: mode}, ExternalIPs: []plan.ExternalIP{ip, ip, {}},
			Networks: nets(vip("192.0.2.100"), hosts("192.0.2.0/24")),
			Nodes:    nodes(node("a", "", "192.0.2.1", "2001:db8::1", "198.51.100.1"), node("b", "", "192.0.2.2")),
		}
	}
	alone, replaced := using(proxymode.IPVS, "192.0.2.1"), using(proxymode.IPVS, "192.0.2.1")
	alone.Nodes, replaced.ProxyDisabled = alone.Nodes[:1], true
	return []checkCase{
		{"a node's address", using(proxymode.IPVS, "192.0.2.1"), "error ipvs-external-ip", `Service "shop/web" uses the address of node "a"`},
		{"its IPv6 address", using(proxymode.IPVS, "2001:db8::1"), "error ipvs-external-ip", ""},
		{"its public address", using(proxymode.IPVS, "198.51.100.1"), "warning ipvs-external-ip", ""},
		{"the VIP", using(proxymode.IPVS, "192.0.2.100"), "error ipvs-external-ip", "the VIP 192.0.2.100"},
		{"the only node", alone, "warning ipvs-external-ip", ""},
		{"a free address of the subnet", using(proxymode.IPVS, "192.0.2.3"), "", ""},
		{"iptables mode", using(proxymode.IPTables, "192.0.2.1"), "", ""},
		{"no kube-proxy", replaced, "", ""},
	}
}
