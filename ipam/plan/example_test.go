package plan_test

import (
	"fmt"
	"log"
	"net/netip"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

func ExampleCheck() {
	c := plan.Cluster{Networks: []plan.Network{
		{Role: plan.RolePod, Range: cidr.MustParseRange("10.100.0.0/16")},
		{Role: plan.RoleService, Range: cidr.MustParseRange("10.96.0.0/12")},
	}}
	for _, f := range plan.Check(c) {
		fmt.Printf("%s %s: %s\nfix: %s\n", f.Severity, f.Code, f.Message, f.Fix)
	}
	// Output:
	// error overlap-pod-service: service range 10.96.0.0/12 overlaps pod range 10.100.0.0/16: the allocator skips the service range, which leaves 0 blocks, so no node gets one
	// fix: move the pod range to free addresses, such as 10.192.0.0/16
}

// A load-balancer pool lies in the service range. Apart from that, kube-proxy in
// ipvs mode deletes kube-vip's virtual server, and exits on an a-b range.
func ExampleCheck_kubeVIP() {
	c := plan.Cluster{
		Networks: []plan.Network{
			{Role: plan.RoleService, Range: cidr.MustParseRange("10.43.0.0/16")},
			{Role: plan.RoleNode, Range: cidr.MustParseRange("192.0.2.0/24")},
			{Role: plan.RoleLoadBalancer, Range: cidr.MustParseRange("10.43.166.190-10.43.166.199")},
			{Role: plan.RoleVIP, Range: cidr.MustParseRange("192.0.2.200"), VirtualServer: true},
		},
		Layer2: true,
		Proxy: &proxymode.Config{
			Mode: proxymode.IPVS,
			IPVS: proxymode.IPVSConfig{ExcludeCIDRs: []string{"192.0.2.10-192.0.2.20"}},
		},
	}
	for _, f := range plan.Check(c) {
		fmt.Printf("%s %s\n  fix: %s\n", f.Severity, f.Code, f.Fix)
	}

	fixed := proxymode.Fix(*c.Proxy, c.Environment(plan.Node{}))
	fmt.Println(fixed.IPVS.ExcludeCIDRs, fixed.IPVS.StrictARP)
	// Output:
	// error invalid-field
	//   fix: replace it with 192.0.2.10/31, 192.0.2.12/30, 192.0.2.16/30, 192.0.2.20/32
	// error ipvs-deletes-vip
	//   fix: add 192.0.2.200/32 to ipvs.excludeCIDRs
	// error overlap-service-loadbalancer
	//   fix: move the load-balancer pool to free addresses that clients can reach, such as 192.0.2.16/28; or move the service range to free addresses, such as 10.192.0.0/16
	// warning ipvs-strict-arp
	//   fix: set ipvs.strictARP: true
	// [192.0.2.10/31 192.0.2.12/30 192.0.2.16/30 192.0.2.20/32 192.0.2.200/32] true
}

// The CNI replaces kube-proxy and waits for a cloud controller, which waits for the CNI.
func ExampleCheck_bootstrap() {
	c := plan.Cluster{
		ProxyDisabled: true,
		Bootstrap:     []plan.Workload{{Name: "cloud-controller", HostNetwork: true}},
		Nodes: []plan.Node{
			{Name: "cp-1", ControlPlane: true, Addresses: []netip.Addr{netip.MustParseAddr("2001:db8::10")}},
		},
	}
	for _, f := range plan.Check(c) {
		fmt.Printf("%s: %s\nfix: %s\n", f.Code, f.Message, f.Fix)
	}
	// Output:
	// bootstrap-deadlock: the CNI waits for workload "cloud-controller", which is kept off nodes that are not ready and reaches the API server through its Service, for which no kube-proxy runs: on a new cluster neither ever starts
	// fix: tolerate node.kubernetes.io/not-ready:NoSchedule; set KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT to status.hostIP and 6443, and run it on control-plane nodes ([2001:db8::10]:6443 on "cp-1")
}

// The control plane was upgraded, and kube-proxy's image and mode were not.
func ExampleCheck_staleProxy() {
	c := plan.Cluster{
		Version:      proxymode.Version{Major: 1, Minor: 28},
		ProxyVersion: proxymode.Version{Major: 1, Minor: 24},
		Proxy:        &proxymode.Config{Mode: proxymode.Userspace},
	}
	for _, f := range plan.Check(c) {
		fmt.Printf("%s: %s\n  fix: %s\n", f.Severity, f.Message, f.Fix)
	}
	for _, p := range proxymode.CheckUpgrade(*c.Proxy, c.Environment(plan.Node{}), c.Version) {
		fmt.Println("before you upgrade:", p.Message)
	}
	// Output:
	// warning: mode "userspace" is deprecated in 1.24, and stops working in 1.26
	//   fix: set mode to iptables or ipvs
	// warning: kube-proxy 1.24 is more than 2 minor releases behind API server 1.28, which is unsupported and can break Services without warning
	//   fix: run kube-proxy 1.28, and upgrade it with the control plane; change the mode first, as 1.28 has no userspace mode
	// before you upgrade: mode "userspace" is removed from 1.26 on and this is 1.28, so kube-proxy will not start
}

// In a mixed cluster, each kube-proxy is checked against the nodes of its own OS.
func ExampleCheck_windows() {
	c := plan.Cluster{
		Version: proxymode.Version{Major: 1, Minor: 34},
		Networks: []plan.Network{
			{Role: plan.RolePod, Range: cidr.MustParseRange("10.42.0.0/16")},
			{Role: plan.RolePod, Range: cidr.MustParseRange("fd00:42::/56")},
		},
		Nodes: []plan.Node{{Name: "linux-1", Kernel: "6.8.0"}, {Name: "win-1", OS: proxymode.Windows}},
		Proxy: &proxymode.Config{Mode: proxymode.NFTables},
		Windows: plan.Windows{
			NetworkName: "Calico",
			Overlay:     true,
			Proxy: &proxymode.Config{
				Mode:      proxymode.KernelSpace,
				Winkernel: proxymode.WinkernelConfig{NetworkName: "calico"},
			},
		},
	}
	for _, f := range plan.Check(c) {
		fmt.Printf("%s %s\n  fix: %s\n", f.Severity, f.Code, f.Fix)
	}
	// Output:
	// error windows-dual-stack
	//   fix: use an L2 bridge network on Windows (Calico's BGP or Flannel's host-gw), or make the cluster single-stack
	// error windows-network-name
	//   fix: set winkernel.networkName: "Calico", or name the CNI's network "calico"
	// error windows-source-vip
	//   fix: reserve an address in each Windows node's pod subnet (with Calico, that of the Calico_ep endpoint), and pass it as --source-vip or winkernel.sourceVip
}

// The pod range of a live cluster was changed, and a node still has an old block.
func ExampleCheck_changedPodRange() {
	c := plan.Cluster{
		Networks: []plan.Network{{Role: plan.RolePod, Range: cidr.MustParseRange("10.100.0.0/16")}},
		Nodes:    []plan.Node{{Name: "a", PodCIDRs: cidr.MustParseDualStack("10.244.1.0/24")}},
	}
	for _, c.Allocator = range []plan.Allocator{plan.ControllerManager, plan.Tolerant} {
		for _, f := range plan.Check(c) {
			fmt.Printf("%s: %s\n  fix: %s\n", f.Severity, f.Message, f.Fix)
		}
	}
	// Output:
	// error: podCIDRs is outside pod range 10.100.0.0/16 on node "a" (10.244.1.0/24): kube-controller-manager exits when it next starts, and then no node gets a block
	//   fix: restore the range that covers these blocks, or use a tolerant allocator while you re-create each such node
	// info: podCIDRs is outside pod range 10.100.0.0/16 on node "a" (10.244.1.0/24): the allocator tolerates that
	//   fix: to move such a node into the range, drain it, delete its Node and let it register again
}

func ExampleMigrate() {
	pods := cidr.MustParseRange("10.244.0.0/16")
	c := plan.Cluster{
		Networks: []plan.Network{
			{Role: plan.RolePod, Range: pods, Component: plan.Kubeadm},
			{Role: plan.RolePod, Range: pods, Component: plan.Flannel},
		},
		Nodes: []plan.Node{
			{Name: "a", PodCIDRs: cidr.MustParseDualStack("10.244.0.0/24"), ControlPlane: true},
			{Name: "b", PodCIDRs: cidr.MustParseDualStack("10.244.1.0/24")},
		},
	}
	m, err := plan.Migrate(c, plan.Target{Pods: cidr.MustParseDualStack("10.245.0.0/16")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("fits:", m.Fits)
	for i, step := range m.Steps {
		what, _, _ := strings.Cut(step.Text, ". ") // the rest says how
		fmt.Printf("%d. %s\n", i+1, what)
	}

	a, err := ipam.New(m.Config, c.Allocations()...)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range m.Recreate {
		old, _ := a.Release(name)
		moved, err := a.Allocate(ipam.Request{Owner: name})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name, old.CIDRs, "->", moved.CIDRs)
	}
	// Output:
	// fits: true
	// 1. Set kube-proxy's detectLocalMode to "NodeCIDR"
	// 2. Set Flannel's Network to 10.244.0.0/15
	// 3. Set allocate-node-cidrs to "false" in controllerManager.extraArgs
	// 4. When no kube-controller-manager assigns blocks any more, start nodeipam, to give new nodes /24 blocks of 10.245.0.0/16
	// 5. Re-create node "b"
	// 6. Re-create control-plane node "a"
	// 7. Set Flannel's Network to 10.245.0.0/16
	// 8. Stop nodeipam
	// 9. Set networking.podSubnet to 10.245.0.0/16; set allocate-node-cidrs to "true" in controllerManager.extraArgs
	// b 10.244.1.0/24 -> 10.245.0.0/24
	// a 10.244.0.0/24 -> 10.245.1.0/24
}

func ExampleDesign() {
	c, err := plan.Design(plan.Needs{
		Nodes:    500,
		Families: []cidr.Family{cidr.IPv4, cidr.IPv6},
		Avoid:    []cidr.Range{cidr.MustParseRange("10.0.0.0/8")},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range c.Networks {
		fmt.Println(n.Role, n.Range)
	}
	fmt.Println("node masks:", c.IPv4Bits, c.IPv6Bits)
	fmt.Println("DNS:", c.DNS)
	// Output:
	// pod 172.16.0.0/15
	// pod fd00:10::/55
	// service 172.18.0.0/20
	// service fd00:10:0:200::/116
	// reserved 10.0.0.0/8
	// node masks: 24 64
	// DNS: [172.18.0.10 fd00:10:0:200::a]
}

func ExampleCluster_Capacity() {
	c := plan.Cluster{
		Networks: []plan.Network{
			{Role: plan.RolePod, Range: cidr.MustParseRange("10.32.0.0/16")},
			{Role: plan.RoleService, Range: cidr.MustParseRange("10.32.128.0/20")},
		},
		Nodes: []plan.Node{{Name: "a", PodCIDRs: cidr.MustParseDualStack("10.32.0.0/24")}},
	}
	for _, row := range c.Capacity() {
		fmt.Printf("%s: %d nodes (%d free) of %d pods, %d services\n",
			row.Family, row.Nodes, row.FreeNodes, row.PodsPerNode, row.Services)
	}
	// Output:
	// IPv4: 240 nodes (239 free) of 253 pods, 4094 services
}

func ExampleCluster_IPAMConfig() {
	c := plan.Cluster{Networks: []plan.Network{
		{Role: plan.RolePod, Range: cidr.MustParseRange("10.32.0.0/16")},
		{Role: plan.RoleService, Range: cidr.MustParseRange("10.32.0.0/20")},
	}}
	a, err := ipam.New(c.IPAMConfig(), c.Allocations()...)
	if err != nil {
		log.Fatal(err)
	}
	got, err := a.Allocate(ipam.Request{Owner: "node-1"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(got.CIDRs)
	// Output:
	// 10.32.16.0/24
}

func ExampleCluster_APIAddress() {
	c := plan.Cluster{Networks: []plan.Network{
		{Role: plan.RoleService, Range: cidr.MustParseRange("fd00:96::/112")}, // the primary family
		{Role: plan.RoleService, Range: cidr.MustParseRange("10.96.0.0/12")},
		{Role: plan.RoleVIP, Range: cidr.MustParseRange("192.0.2.200")},
		{Role: plan.RoleVIP, Range: cidr.MustParseRange("2001:db8::200")},
	}}
	v4, v6 := netip.MustParseAddr("192.0.2.10"), netip.MustParseAddr("2001:db8::10")
	for _, n := range []plan.Node{
		{Name: "control plane", Addresses: []netip.Addr{v4, v6}, ControlPlane: true},
		{Name: "dual-stack worker", Addresses: []netip.Addr{v4, v6}},
		{Name: "IPv4 worker", Addresses: []netip.Addr{v4}},
	} {
		address, err := c.APIAddress(n)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s\n", n.Name, address)
	}
	// Output:
	// control plane: [2001:db8::10]:6443
	// dual-stack worker: [2001:db8::200]:6443
	// IPv4 worker: 192.0.2.200:6443
}
