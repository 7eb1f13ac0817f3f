package plan_test

import (
	"fmt"
	"net/netip"

	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

const unknownComponent plan.Component = "other\n"

var (
	allRoles      = []plan.Role{plan.RolePod, plan.RoleService, plan.RoleNode, plan.RoleLoadBalancer, plan.RoleVIP, plan.RoleReserved}
	allComponents = []plan.Component{
		"", "", "", plan.KubeAPIServer, plan.KubeControllerManager, plan.KubeProxy, plan.ServiceCIDR, plan.Kubeadm, plan.Kind,
		plan.ClusterAPI, plan.ClusterAPIProvider, plan.K3s, plan.RKE2, plan.Talos, plan.TalosNetwork, plan.ClusterCIDR, plan.NodeIPAM, plan.Calico,
		plan.Cilium, plan.Flannel, plan.MetalLB, plan.KubeVIP, plan.Docker, plan.K0s, plan.Kops, plan.OpenShift, plan.Eksctl, plan.Kubespray, unknownComponent,
	}
	smallName = rapid.SampledFrom([]string{"", "a", "b", "kubernetes", "target", "\x1b[2J"})
)

// smallBlock generates prefixes with that many host bits among 4,096 addresses, so
// that they often meet.
func smallBlock(f cidr.Family, least, most int) *rapid.Generator[cidr.Range] {
	space := netip.MustParsePrefix(map[cidr.Family]string{cidr.IPv4: "10.0.0.0/20", cidr.IPv6: "fd00::/116"}[f])
	return rapid.Custom(func(t *rapid.T) cidr.Range {
		hostBits := rapid.IntRange(least, most).Draw(t, "host bits")
		p, err := cidr.Subnet(space, space.Addr().BitLen()-hostBits, rapid.Uint64Range(0, 1<<(12-hostBits)-1).Draw(t, "index"))
		if err != nil {
			t.Fatal(err)
		}
		return cidr.RangeOfPrefix(p)
	})
}

func rarely(t *rapid.T, label string) bool { return rapid.IntRange(0, 4).Draw(t, label) == 4 }

func drawSource(t *rapid.T) plan.Source {
	return plan.Source{File: smallName.Draw(t, "file"), Line: rapid.IntRange(0, 3).Draw(t, "line"), Field: smallName.Draw(t, "field")}
}

func drawRange(t *rapid.T) cidr.Range {
	if rarely(t, "anywhere") {
		return rapid.OneOf(iptest.AnyRange(), rapid.Just(cidr.Range{})).Draw(t, "range")
	}
	return smallBlock(iptest.Family().Draw(t, "family"), 0, 12).Draw(t, "range")
}

func drawNetwork(t *rapid.T) plan.Network {
	return plan.Network{
		Role:  rapid.SampledFrom(append([]plan.Role{plan.RolePod, plan.RolePod, "bogus"}, allRoles...)).Draw(t, "role"),
		Name:  smallName.Draw(t, "name"),
		Range: drawRange(t), Written: smallName.Draw(t, "written"), Source: drawSource(t),
		Component: rapid.SampledFrom(allComponents).Draw(t, "component"), Bits: anyBits.Draw(t, "bits"),
		Default: rarely(t, "default"), Draining: rarely(t, "draining"), Advertised: rarely(t, "advertised"),
		VirtualServer: rarely(t, "virtual server"), Tentative: rarely(t, "tentative"), OnDemand: rarely(t, "on demand"),
	}
}

var (
	anyBits    = rapid.SampledFrom([]int{0, 0, 0, 24, 26, 28, 32, 33, 120, 124, 129, 1, -1})
	anyCount   = rapid.SampledFrom([]int{0, 0, 3, 110, 1<<31 - 1, -1})
	anyVersion = rapid.SampledFrom([]proxymode.Version{{}, v1(17), v1(25), v1(31), v1(34), v1(40)})
)

func drawNode(t *rapid.T) plan.Node {
	n := plan.Node{
		Name: fmt.Sprint(smallName.Draw(t, "name"), rapid.IntRange(0, 50).Draw(t, "number")), Written: smallName.Draw(t, "written"),
		Unreadable: rarely(t, "unreadable"), ControlPlane: rarely(t, "control plane"), Source: drawSource(t),
		OS:     rapid.SampledFrom([]proxymode.OS{"", proxymode.Linux, proxymode.Windows}).Draw(t, "os"),
		Kernel: rapid.SampledFrom([]string{"", "4.19", "5.10", "6.1"}).Draw(t, "kernel"), Kubelet: anyVersion.Draw(t, "kubelet"),
	}
	var blocks []string
	for _, f := range rapid.SliceOfNDistinct(iptest.Family(), 0, 2, rapid.ID).Draw(t, "families") {
		blocks = append(blocks, smallBlock(f, 2, 9).Draw(t, "block").String())
		n.Addresses = append(n.Addresses, drawRange(t).From())
	}
	for _, r := range some(t, 2, drawRange) {
		n.CNIBlocks = append(n.CNIBlocks, netip.PrefixFrom(r.From(), r.From().BitLen()-4).Masked())
	}
	n.PodCIDRs = cidr.MustParseDualStack(blocks...)
	return n
}

func drawProxy(t *rapid.T) *proxyConfig {
	if rarely(t, "no proxy") {
		return nil
	}
	return &proxyConfig{
		Mode:            rapid.SampledFrom([]proxymode.Mode{"", "x\n", proxymode.IPVS, proxymode.NFTables, proxymode.KernelSpace}).Draw(t, "mode"),
		ClusterCIDR:     rapid.SampledFrom([]string{"", "10.0.0.0/22", "bogus"}).Draw(t, "clusterCIDR"),
		DetectLocalMode: rapid.SampledFrom([]string{"", "NodeCIDR"}).Draw(t, "detect"),
	}
}

func drawWorkload(t *rapid.T) plan.Workload {
	flag := func() bool { return rapid.Bool().Draw(t, "flag") }
	return plan.Workload{
		Name: smallName.Draw(t, "name"), Source: drawSource(t),
		HostNetwork: flag(), ToleratesNotReady: flag(), AwaitsCloud: flag(), DirectAPI: flag(), AssignsPodCIDRs: flag(),
	}
}

// some draws up to that many values, and nil for none.
func some[T any](t *rapid.T, most int, draw func(*rapid.T) T) []T {
	return append([]T(nil), rapid.SliceOfN(rapid.Custom(draw), 0, most).Draw(t, "list")...)
}

// drawCluster draws a cluster that is half filled in, and often senseless.
func drawCluster(t *rapid.T) plan.Cluster {
	return plan.Cluster{
		Version: anyVersion.Draw(t, "version"), ProxyVersion: anyVersion.Draw(t, "proxy version"),
		Networks: some(t, 30, drawNetwork), Nodes: some(t, 20, drawNode), Bootstrap: some(t, 2, drawWorkload),
		IPv4Bits: anyBits.Draw(t, "IPv4 bits"), IPv6Bits: anyBits.Draw(t, "IPv6 bits"),
		Allocator:     rapid.SampledFrom([]plan.Allocator{plan.ControllerManager, plan.Tolerant, plan.Cloud, plan.CNI, "bogus"}).Draw(t, "allocator"),
		ExpectedNodes: anyCount.Draw(t, "expected"), PodsPerNode: anyCount.Draw(t, "pods"),
		DNS:      some(t, 2, func(t *rapid.T) netip.Addr { return drawRange(t).From() }),
		Endpoint: smallName.Draw(t, "endpoint"), APIPort: rapid.Uint16().Draw(t, "port"),
		Proxy: drawProxy(t), ProxyDisabled: rarely(t, "disabled"), Layer2: rarely(t, "layer 2"),
		Windows: plan.Windows{Proxy: drawProxy(t), NetworkName: smallName.Draw(t, "network"), Overlay: rarely(t, "overlay")},
		CNI:     plan.Plugin{IPAM: rapid.SampledFrom([]plan.IPAM{"", "", plan.IPAMPodCIDRs, plan.IPAMPools, plan.IPAMExternal}).Draw(t, "IPAM")},
		ExternalIPs: some(t, 2, func(t *rapid.T) plan.ExternalIP {
			return plan.ExternalIP{Service: smallName.Draw(t, "service"), Addr: drawRange(t).From(), Source: drawSource(t)}
		}),
		Sources: map[string]plan.Source{"proxy": drawSource(t), "ipv4Bits": drawSource(t)},
	}
}
