package plan_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// restate replaces the range old wherever it has that role.
func restate(c *plan.Cluster, role plan.Role, old, text string) {
	for i, n := range c.Networks {
		if n.Role == role && n.Range == cidr.MustParseRange(old) {
			c.Networks[i].Range = cidr.MustParseRange(text)
		}
	}
	if role == plan.RolePod && c.Proxy != nil {
		c.Proxy.ClusterCIDR = ""
	}
}

func dropRange(c *plan.Cluster, role plan.Role, f cidr.Family) {
	kept := c.Networks[:0]
	for _, n := range c.Networks {
		if n.Role != role || n.Range.Family() != f {
			kept = append(kept, n)
		}
	}
	c.Networks = kept
}

// faults spoil a healthy cluster of a scenario, whose nodes are 192.0.2.1 and up.
var faults = []func(t *rapid.T, c *plan.Cluster){
	func(t *rapid.T, c *plan.Cluster) { c.ExpectedNodes = oneOf(t, "nodes", 257, 300, 600, 2000, 70000) },
	func(t *rapid.T, c *plan.Cluster) { c.PodsPerNode = oneOf(t, "pods", 254, 300, 5000) },
	func(t *rapid.T, c *plan.Cluster) { c.IPv4Bits = oneOf(t, "mask", 8, 15, 16, 26, 31, 33) },
	func(t *rapid.T, c *plan.Cluster) { c.IPv6Bits = oneOf(t, "mask", 48, 80, 120, 127) },
	func(_ *rapid.T, c *plan.Cluster) { // the range is full of nodes, and one more waits
		restate(c, plan.RolePod, oldIPv4, "10.32.0.0/22")
		c.ExpectedNodes = 5
	},
	func(t *rapid.T, c *plan.Cluster) {
		c.Nodes = nil
		restate(c, plan.RolePod, oldIPv4, oneOf(t, "pods", "10.32.0.0/25", "10.32.0.0/29", "10.0.0.0/7", "127.0.0.0/16", "10.32.0.0-10.32.9.255", "192.0.0.0/16"))
	},
	func(t *rapid.T, c *plan.Cluster) {
		restate(c, plan.RoleService, "10.43.0.0/16", oneOf(t, "services", "10.32.128.0/20", "10.32.0.0/16", "10.32.0.0/12", "192.0.2.0/24", "10.43.0.0/30", "172.0.0.0/8", "224.0.0.0/16"))
	},
	func(t *rapid.T, c *plan.Cluster) {
		role := oneOf(t, "role", plan.RoleLoadBalancer, plan.RoleLoadBalancer, plan.RoleReserved, plan.RoleNode)
		where := oneOf(t, "range", "10.32.200.0/28", "10.32.0.0/28", "10.43.7.0/26", "192.0.2.1-192.0.2.3", "192.0.2.0/27", "192.0.2.3/32", "192.0.2.96/27", "192.0.2.100-192.0.2.210")
		c.Networks = append(c.Networks, network(role, where, []option{"added", oneOf(t, "owner", plan.MetalLB, plan.KubeVIP, "")}))
	},
	func(t *rapid.T, c *plan.Cluster) {
		c.Networks = append(c.Networks, oneOf(t, "network", vip("10.32.9.9"), vip("10.43.0.9"), vip("192.0.2.100"), reserved("10.32.0.0/17", plan.Docker),
			reserved("10.43.0.0/16", plan.Docker), reserved("192.0.2.0/24", plan.Docker), pods("10.32.64.0/18", plan.Calico, "inner")))
	},
	func(t *rapid.T, c *plan.Cluster) {
		dropRange(c, plan.RoleService, oneOf(t, "family", cidr.IPv4, cidr.IPv6))
	},
	func(t *rapid.T, c *plan.Cluster) {
		dropRange(c, plan.RoleService, oneOf(t, "family", 0, cidr.IPv4))
		c.Networks = append(c.Networks, services("fd00:43::/112", c.Networks[0].Component))
	},
	func(t *rapid.T, c *plan.Cluster) {
		for i, n := range c.Networks {
			if n.Component == plan.Flannel && n.Range.Family() == cidr.IPv4 {
				c.Networks[i].Range = cidr.MustParseRange(oneOf(t, "network", "10.244.0.0/16", "10.32.0.0/24", "172.20.0.0/16", "10.0.0.0/8"))
			}
		}
	},
	func(_ *rapid.T, c *plan.Cluster) { c.DNS = []netip.Addr{netip.MustParseAddr("10.96.0.10")} },
	func(_ *rapid.T, c *plan.Cluster) { dropRange(c, plan.RolePod, cidr.IPv6) },
	func(_ *rapid.T, c *plan.Cluster) {
		if slices.ContainsFunc(c.Networks, func(n plan.Network) bool { return n.Component == plan.Flannel }) {
			c.Networks = append(c.Networks, pods(oldIPv6, plan.Flannel))
		}
	},
	spoilProxy, spoilProxy, spoilProxy, spoilProxy,
}

func spoilProxy(t *rapid.T, c *plan.Cluster) {
	c.ProxyDisabled, c.Layer2 = false, rapid.Bool().Draw(t, "layer 2")
	c.Version = v1(oneOf(t, "version", 22, 25, 26, 29, 31, 33, 35))
	c.Proxy = &proxyConfig{Mode: oneOf[proxymode.Mode](t, "mode", "", "iptables", "ipvs", "IPVS", "nftables", "userspace", "kernelspace ", "x")}
	if c.Proxy.Mode == "kernelspace " {
		c.Windows = plan.Windows{NetworkName: oneOf(t, "network", "", "Calico"), Proxy: &proxyConfig{Mode: proxymode.KernelSpace}}
		c.Windows.Proxy.Winkernel.NetworkName, c.Proxy = oneOf(t, "name", "", "calico"), nil
		return
	}
	switch p := c.Proxy; rapid.IntRange(0, 7).Draw(t, "fault") {
	case 0:
		p.ClusterCIDR = oneOf(t, "clusterCIDR", "10.32.0.0/24", "172.16.0.0/16", " 10.32.0.0/16,", "10.32.0.0/16,10.33.0.0/16")
	case 1:
		p.DetectLocalMode = oneOf(t, "detection", "nodecidr", "NodeCIDR", "BridgeInterface", "InterfaceNamePrefix")
	case 2:
		c.Networks = append(c.Networks, vip("192.0.2.250", virtualServer))
		p.IPVS.ExcludeCIDRs = []string{oneOf(t, "entry", "192.0.2.250", "192.0.2.10-192.0.2.20", "x", "198.51.100.0/24")}
	case 3:
		p.NodePortAddresses = []string{oneOf(t, "entry", "192.0.2.1", "Primary")}
	case 4:
		p.FeatureGates = map[string]bool{oneOf(t, "gate", "NFTablesProxyMode", "IPv6DualStack"): rapid.Bool().Draw(t, "on")}
	case 5:
		c.ProxyVersion = v1(c.Version.Minor + oneOf(t, "skew", -5, -4, 1))
	case 6:
		c.ProxyVersion = c.Version
		for i := range c.Nodes {
			c.Nodes[i].Kubelet = v1(c.Version.Minor - 4)
		}
	case 7:
		for i := range c.Nodes {
			c.Nodes[i].Kernel = "4.19.0"
		}
	}
}

// drawFaulty draws a running or planned cluster with neighbors, and one fault.
func drawFaulty(t *rapid.T) plan.Cluster {
	s := drawScenario(t)
	s.blocksBetween = 0
	c := s.cluster()
	c.ExpectedNodes, c.PodsPerNode = oneOf(t, "expected", 0, 40), oneOf(t, "maxPods", 0, 110)
	if rapid.Bool().Draw(t, "planned") {
		c.Nodes = nil
	}
	for _, n := range []plan.Network{
		hosts("192.0.2.0/24"), pool("192.0.2.96/28", plan.MetalLB, "lan"), vip("192.0.2.200"),
		reserved("10.33.0.0/16"), reserved("10.192.0.0/12"), reserved("172.17.0.0/16", plan.Docker),
	} {
		if rapid.Bool().Draw(t, fmt.Sprint("with ", n.Range)) {
			c.Networks = append(c.Networks, n)
		}
	}
	faults[rapid.IntRange(0, 1<<20).Draw(t, "fault")%len(faults)](t, &c)
	return c
}

func TestEverySuggestedValueWorks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			requireFixesWork(t, drawFaulty(t))
		}
	})
}
