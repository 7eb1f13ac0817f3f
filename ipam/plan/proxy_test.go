package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

type proxyConfig = proxymode.Config

func TestProxy(t *testing.T) { runCases(t, proxyCases()) }

func proxyCases() []checkCase {
	mode := func(minor int, m proxymode.Mode, all ...plan.Node) plan.Cluster {
		return plan.Cluster{Version: v1(minor), Proxy: &proxyConfig{Mode: m}, Nodes: all}
	}
	ipvs := func(c proxymode.IPVSConfig, layer2 bool, networks ...plan.Network) plan.Cluster {
		return plan.Cluster{Version: v1(34), Proxy: &proxyConfig{Mode: proxymode.IPVS, IPVS: c}, Layer2: layer2, Networks: networks}
	}
	balanced := vip("192.0.2.200", virtualServer)
	linux, old := plan.Node{Name: "l", Kernel: "5.15.0"}, plan.Node{Name: "old", Kernel: "5.10.0"}
	win := plan.Node{Name: "w", OS: proxymode.Windows, Kernel: "10.0.20348"}
	windows := func(name, sourceVIP string, overlay bool, networks ...plan.Network) plan.Cluster {
		c := mode(34, proxymode.NFTables, linux, win)
		c.Networks = networks
		c.Windows = plan.Windows{NetworkName: "Calico", Overlay: overlay, Proxy: &proxyConfig{
			Mode: proxymode.KernelSpace, Winkernel: proxymode.WinkernelConfig{NetworkName: name, SourceVIP: sourceVIP},
		}}
		return c
	}
	moved := func(p proxyConfig) plan.Cluster {
		return plan.Cluster{Allocator: plan.Tolerant, Networks: nets(pods("10.32.0.0/16")), Nodes: nodes(node("a", "10.16.0.0/24")), Proxy: &p}
	}
	kubelet := nodes(plan.Node{Name: "a", Kubelet: v1(29)}, plan.Node{Name: "b", Kubelet: v1(34)})
	return []checkCase{
		{"mis-cased mode", mode(34, "IPVS"), "error mode-unknown", ""},
		{"userspace on 1.25", mode(25, proxymode.Userspace), "warning mode-deprecated", ""},
		{"userspace on 1.26", mode(26, proxymode.Userspace), "error mode-unavailable", ""},
		{"checked at kube-proxy's own version", plan.Cluster{Version: v1(26), ProxyVersion: v1(25), Proxy: &proxyConfig{Mode: proxymode.Userspace}}, "warning mode-deprecated", ""},
		{"kube-proxy is disabled", plan.Cluster{Version: v1(26), ProxyDisabled: true, Proxy: &proxyConfig{Mode: proxymode.Userspace}}, "", ""},
		{"nftables on 1.30", mode(30, proxymode.NFTables), "error mode-gate", "NFTablesProxyMode"},
		{"nftables on an old kernel", mode(31, proxymode.NFTables, linux, old), "error kernel-too-old", `(on node "old")`},
		{"nftables on 1.31", mode(31, proxymode.NFTables, linux), "", ""},
		{"ipvs on 1.34", mode(34, proxymode.IPVS), "", ""},
		{"ipvs on 1.35", mode(35, proxymode.IPVS), "warning mode-deprecated", ""},
		{"no mode on 1.36", mode(36, ""), "", ""},
		{"no mode on 1.37", mode(37, ""), "warning mode-unset", ""},
		{"no config on 1.37", plan.Cluster{Version: v1(37), ProxyVersion: v1(37)}, "", ""},

		{"stale image", plan.Cluster{Version: v1(9), ProxyVersion: v1(6)}, "warning version-skew", "1.6"},
		{"stale Windows image", plan.Cluster{Version: v1(34), ProxyVersion: v1(34), Windows: plan.Windows{ProxyVersion: v1(30)}}, "warning version-skew", "1.30"},
		{"skew within the policy", plan.Cluster{Version: v1(34), ProxyVersion: v1(31)}, "", ""},
		{"stale kubelet", plan.Cluster{ProxyVersion: v1(34), Nodes: kubelet}, "warning version-skew", `(on node "a")`},
		{"kube-proxy's version is a guess", mode(34, proxymode.IPTables, kubelet...), "", ""},

		{"VIP is deleted", ipvs(proxymode.IPVSConfig{}, false, balanced, pods("10.32.0.0/16")), "error ipvs-deletes-vip", "192.0.2.200/32"},
		{"range pasted", ipvs(proxymode.IPVSConfig{ExcludeCIDRs: []string{"192.0.2.10-192.0.2.20"}}, false, balanced), "error invalid-field, error ipvs-deletes-vip", "192.0.2.12/30"},
		{"VIP is excluded", ipvs(proxymode.IPVSConfig{ExcludeCIDRs: []string{"192.0.2.200/32"}, StrictARP: true}, true, balanced), "", ""},
		{"VIP is not balanced", ipvs(proxymode.IPVSConfig{}, false, vip("192.0.2.200")), "", ""},
		{"layer 2", ipvs(proxymode.IPVSConfig{}, true), "warning ipvs-strict-arp", ""},

		{"old pods look foreign", moved(proxyConfig{ClusterCIDR: "10.32.0.0/16"}), "warning local-detection, info node-foreign", "NodeCIDR"},
		{"detected by node", moved(proxyConfig{ClusterCIDR: "10.32.0.0/16", DetectLocalMode: "NodeCIDR"}), "info node-foreign", ""},

		{"mixed cluster", windows("Calico", "10.32.0.2", true), "", ""},
		{"only Linux's config is known", mode(34, proxymode.NFTables, linux, win), "", ""},
		{"only Windows' config is known", plan.Cluster{Nodes: nodes(old, win), Proxy: windows("Calico", "", false).Windows.Proxy}, "", ""},
		{"kernelspace on Linux", mode(34, proxymode.KernelSpace, linux), "error mode-unavailable", ""},
		{"iptables on Windows", plan.Cluster{Version: v1(34), Windows: plan.Windows{Proxy: &proxyConfig{Mode: proxymode.IPTables}}}, "error mode-unavailable", ""},
		{"no network name", windows("", "", false), "error windows-network-name", ""},
		{"network name in lower case", windows("calico", "", false), "error windows-network-name", `"Calico"`},
		{"no source VIP", windows("Calico", "", true), "error windows-source-vip", ""},
		{"dual-stack overlay", windows("Calico", "10.32.0.2", true, pods("10.32.0.0/16"), pods("fd00::/56")), "error windows-dual-stack", ""},
		{"dual-stack bridge", windows("Calico", "", false, pods("10.32.0.0/16"), pods("fd00::/56")), "", ""},
	}
}

func TestProxyFindingsHavePlaces(t *testing.T) {
	line := func(n int) plan.Source { return plan.Source{File: "f", Line: n} }
	got := plan.Check(plan.Cluster{
		Version: v1(34), ProxyVersion: v1(29), Layer2: true,
		Proxy:   &proxyConfig{Mode: proxymode.IPVS, ClusterCIDR: "bogus"},
		Sources: map[string]plan.Source{"proxy": line(1), "proxy.clusterCIDR": line(2), "proxyVersion": line(3), "version": line(4)},
	})
	require.Equal(t, []string{"error invalid-field", "warning ipvs-strict-arp", "warning version-skew"}, summary(got))
	assert.Equal(t, []plan.Source{line(2)}, got[0].Sources)
	assert.Equal(t, []plan.Source{line(1)}, got[1].Sources, "a field that is not written falls back on its parent")
	assert.Equal(t, []plan.Source{line(3), line(4)}, got[2].Sources)
}

func TestEnvironment(t *testing.T) {
	c := plan.Cluster{
		Version: v1(34), ProxyVersion: v1(33), Layer2: true,
		Windows:  plan.Windows{ProxyVersion: v1(32), NetworkName: "Calico", Overlay: true},
		Networks: nets(pods("10.32.0.0/16"), vip("192.0.2.1"), vip("192.0.2.2", virtualServer), vip("192.0.2.2", virtualServer)),
		Nodes:    nodes(node("a", "10.16.0.0/24"), node("b", "10.32.0.0/24")),
	}
	inUse := ranges("10.16.0.0/24", "10.32.0.0/16")
	assert.Equal(t, proxymode.Environment{
		Version: v1(33), APIServer: v1(34), Kubelet: v1(31), OS: proxymode.Linux, Kernel: "6.1",
		PodRanges: inUse, NodeCIDRs: true, VirtualServers: addrs("192.0.2.2"), Layer2: true,
	}, c.Environment(plan.Node{Kernel: "6.1", Kubelet: v1(31)}))
	assert.Equal(t, proxymode.Environment{
		Version: v1(32), APIServer: v1(34), OS: proxymode.Windows,
		PodRanges: inUse, NodeCIDRs: true, Layer2: true, NetworkName: "Calico", Overlay: true,
	}, c.Environment(plan.Node{OS: proxymode.Windows}))

	c.Networks = append(c.Networks, pods("10.48.0.0/16", plan.Calico))
	env := c.Environment(plan.Node{})
	assert.Equal(t, ranges("10.48.0.0/16"), env.PodRanges)
	assert.False(t, env.NodeCIDRs)
}
