package proxymode_test

import (
	"encoding/json"
	"fmt"
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/proxymode"
)

// In ipvs mode kube-proxy deletes the virtual server with which kube-vip
// balances the control plane, though the VIP overlaps nothing. Pasting a pool
// into excludeCIDRs makes it worse.
func Example_kubeVIP() {
	cfg := proxymode.Config{
		Mode: proxymode.IPVS,
		IPVS: proxymode.IPVSConfig{ExcludeCIDRs: []string{"192.0.2.10-192.0.2.20"}},
	}
	env := proxymode.Environment{
		Version:        proxymode.Version{Major: 1, Minor: 34},
		VirtualServers: []netip.Addr{netip.MustParseAddr("192.0.2.200")},
		Layer2:         true,
	}
	for _, p := range proxymode.Check(cfg, env) {
		fmt.Printf("%s: %s\n", p.Code, p.Fix)
	}
	patch, _ := json.Marshal(proxymode.Fix(cfg, env))
	fmt.Printf("%s\n", patch)
	// Output:
	// invalid-field: replace it with 192.0.2.10/31, 192.0.2.12/30, 192.0.2.16/30, 192.0.2.20/32
	// ipvs-deletes-vip: add 192.0.2.200/32 to ipvs.excludeCIDRs
	// ipvs-strict-arp: set ipvs.strictARP: true
	// {"mode":"ipvs","ipvs":{"excludeCIDRs":["192.0.2.10/31","192.0.2.12/30","192.0.2.16/30","192.0.2.20/32","192.0.2.200/32"],"strictARP":true}}
}

// An installer pinned kube-proxy's image and mode, and the cluster moved on.
func Example_staleKubeProxy() {
	cfg := proxymode.Config{Mode: proxymode.Userspace}
	env := proxymode.Environment{
		OS:        proxymode.Linux,
		Version:   proxymode.Version{Major: 1, Minor: 21},
		APIServer: proxymode.Version{Major: 1, Minor: 34},
	}
	for _, p := range proxymode.Check(cfg, env) {
		fmt.Printf("now: %s\n  %s\n", p.Message, p.Fix)
	}
	for _, p := range proxymode.CheckUpgrade(cfg, env, env.APIServer) {
		fmt.Printf("then: %s\n  %s\n", p.Message, p.Fix)
	}
	// Output:
	// now: kube-proxy 1.21 needs v1beta1 EndpointSlices, which API server 1.34 does not serve, so it will run but serve no Service
	//   run kube-proxy 1.34, and upgrade it with the control plane; change the mode first, as 1.34 has no userspace mode
	// then: mode "userspace" is removed from 1.26 on and this is 1.34, so kube-proxy will not start
	//   set mode to iptables or nftables or ipvs
}

// On Windows kube-proxy must agree with the CNI's network, including its case.
func Example_windows() {
	cfg := proxymode.Config{
		Mode:      proxymode.KernelSpace,
		Winkernel: proxymode.WinkernelConfig{NetworkName: "calico"},
	}
	env := proxymode.Environment{
		OS:          proxymode.Windows,
		NetworkName: "Calico",
		Overlay:     true,
		PodRanges:   []cidr.Range{cidr.MustParseRange("10.42.0.0/16"), cidr.MustParseRange("fd00:42::/56")},
	}
	for _, p := range proxymode.Check(cfg, env) {
		fmt.Printf("%s: %s\n", p.Code, p.Fix)
	}
	// Output:
	// windows-network-name: set winkernel.networkName: "Calico", or name the CNI's network "calico"
	// windows-source-vip: reserve an address in each Windows node's pod subnet (with Calico, that of the Calico_ep endpoint), and pass it as --source-vip or winkernel.sourceVip
	// windows-dual-stack: use an L2 bridge network on Windows (Calico's BGP or Flannel's host-gw), or make the cluster single-stack
}

func ExampleCheck() {
	env := proxymode.Environment{Version: proxymode.Version{Major: 1, Minor: 30}, Kernel: "5.10.0-28-amd64"}
	for _, p := range proxymode.Check(proxymode.Config{Mode: proxymode.NFTables}, env) {
		fmt.Println(p.Message)
	}
	// Output:
	// mode "nftables" needs the feature gate NFTablesProxyMode, which is off by default in 1.30, so kube-proxy will not start
	// mode "nftables" needs Linux 5.13 or later and the kernel is "5.10.0-28-amd64", so kube-proxy will serve no Service
}

// While a cluster moves to a new pod range, no single clusterCIDR covers its pods.
func ExampleFix() {
	cfg := proxymode.Fix(proxymode.Config{ClusterCIDR: "10.50.0.0/16"}, proxymode.Environment{
		PodRanges: []cidr.Range{cidr.MustParseRange("10.42.0.0/16"), cidr.MustParseRange("10.50.0.0/16")},
		NodeCIDRs: true,
	})
	fmt.Println(cfg.DetectLocalMode)
	// Output: NodeCIDR
}

func ExampleCheckUpgrade() {
	env := proxymode.Environment{OS: proxymode.Linux, Version: proxymode.Version{Major: 1, Minor: 37}}
	for _, p := range proxymode.CheckUpgrade(proxymode.Config{}, env, proxymode.Version{Major: 1, Minor: 40}) {
		fmt.Println(p.Message)
	}
	// Output:
	// mode is unset, so kube-proxy will switch from iptables to nftables, the default from 1.40 (planned)
	// nodePortAddresses is unset, so in nftables mode on 1.40 NodePorts will answer on each node's primary address only, where now they answer on all
}

func ExampleLookup() {
	for _, minor := range []int{34, 35, 40, 43} {
		v := proxymode.Version{Major: 1, Minor: minor}
		fmt.Printf("%v %+v\n", v, proxymode.Lookup(proxymode.IPVS, proxymode.Linux, v))
	}
	// Output:
	// 1.34 {Stage:stable Gate: NeedsGate:false Planned:false}
	// 1.35 {Stage:deprecated Gate: NeedsGate:false Planned:false}
	// 1.40 {Stage:deprecated Gate:KubeProxyIPVS NeedsGate:true Planned:true}
	// 1.43 {Stage:removed Gate: NeedsGate:false Planned:true}
}

func ExampleDefault() {
	v, err := proxymode.ParseVersion("v1.25.16+rke2r1")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(v, proxymode.Default(proxymode.Linux, v), proxymode.Default(proxymode.Windows, v))
	// Output: 1.25 iptables userspace
}
