package proxymode

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A checkCase expects the codes in want, as summary writes them. says is part
// of the first problem's message or fix.
type checkCase struct {
	name string
	cfg  Config
	env  Environment
	want string
	says string
}

func runChecks(t *testing.T, cases []checkCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			problems := Check(c.cfg, c.env)
			assert.Equal(t, c.want, strings.Join(summary(problems), " "), "%v", problems)
			if len(problems) > 0 {
				assert.Contains(t, problems[0].Message+" | "+problems[0].Fix, c.says)
			}
		})
	}
}

func gate(name string, value bool) map[string]bool { return map[string]bool{name: value} }

func TestCheckMode(t *testing.T) {
	runChecks(t, []checkCase{
		{"nothing known", Config{}, Environment{}, "", ""},
		{"misspelled", Config{Mode: "iptable"}, linux(34), "mode-unknown!", "set mode to iptables or nftables or ipvs"},
		{"misspelled on Windows", Config{Mode: "winkernel"}, windows(34), "mode-unknown!", "set mode to kernelspace"},
		{"misspelled where only the default exists", Config{Mode: "x"}, linux(0), "mode-unknown!", "leave mode unset"},
		{"control characters", Config{Mode: "a\x1b[2J"}, Environment{}, "mode-unknown!", `"a\x1b[2J"`},
		{"wrong case", Config{Mode: "IPVS"}, linux(34), "mode-unknown!", "set mode: ipvs"},
		{"wrong case hides nothing", Config{Mode: "IPVS"}, linux(35), "mode-unknown! mode-deprecated", ""},
		{"well spelled", Config{Mode: IPVS}, linux(34), "", ""},

		{"userspace before deprecation", Config{Mode: Userspace}, linux(22), "", ""},
		{"userspace deprecated", Config{Mode: Userspace}, linux(25), "mode-deprecated", "stops working in 1.26"},
		{"userspace removed", Config{Mode: Userspace}, linux(26), "mode-unavailable!", "removed from 1.26 on"},
		{"userspace in an unknown version", Config{Mode: Userspace}, Environment{OS: Linux}, "", ""},
		{"userspace by default on Windows", Config{}, windows(25), "mode-deprecated", `its default "userspace"`},
		{"kernelspace on Linux", Config{Mode: KernelSpace}, linux(34), "mode-unavailable!", "does not exist on Linux"},
		{"iptables on Windows", Config{Mode: IPTables}, Environment{OS: "Windows"}, "mode-unavailable!", "does not exist on Windows"},
		{"Windows before its kube-proxy", Config{}, windows(4), "mode-unavailable!", "upgrade to 1.5"},
		{"nftables too early", Config{Mode: NFTables}, linux(28), "mode-unavailable!", "was added in 1.29"},
		{"ipvs deprecated", Config{Mode: IPVS}, linux(35), "mode-deprecated", "1.43 (planned)"},
		{"ipvs gate planned off", Config{Mode: IPVS}, linux(40), "mode-gate!", "off by default from 1.40 (planned)"},
		{"ipvs gate turned back on", Config{Mode: IPVS, FeatureGates: gate("KubeProxyIPVS", true)}, linux(40), "mode-deprecated", ""},
		{"ipvs planned removed", Config{Mode: IPVS}, linux(43), "mode-unavailable!", "1.43 (planned)"},

		{"nftables without its gate", Config{Mode: NFTables}, linux(30), "mode-gate!", "{NFTablesProxyMode: true}"},
		{"nftables with its gate", Config{Mode: NFTables, FeatureGates: gate("NFTablesProxyMode", true)}, linux(30), "", ""},
		{"nftables with its gate false", Config{Mode: NFTables, FeatureGates: gate("NFTablesProxyMode", false)}, linux(31), "mode-gate!", "is set to false"},
		{"locked gate", Config{Mode: NFTables, FeatureGates: gate("NFTablesProxyMode", false)}, linux(33), "invalid-field!", "cannot be false from 1.33"},
		{"gate locked off", Config{Mode: NFTables, FeatureGates: gate("KubeProxyIPVS", true)}, linux(43), "invalid-field!", "cannot be true"},
		{"retired gate", Config{FeatureGates: gate("IPv6DualStack", true)}, linux(25), "invalid-field!", "remove IPv6DualStack"},
		{"locked Windows gate on Linux", Config{FeatureGates: gate("WinDSR", false)}, linux(34), "invalid-field!", "cannot be false from 1.34"},
		{"AllAlpha", Config{Mode: NFTables, FeatureGates: gate("AllAlpha", true)}, linux(30), "", ""},
		{"a gate overrides AllAlpha", Config{Mode: NFTables, FeatureGates: map[string]bool{"AllAlpha": true, "NFTablesProxyMode": false}},
			linux(30), "mode-gate!", "is set to false"},
		{"AllBeta", Config{Mode: NFTables, FeatureGates: gate("AllBeta", false)}, linux(32), "mode-gate!", "turned off by AllBeta: false"},
		{"unrelated gate", Config{FeatureGates: gate("Anything", true)}, linux(25), "", ""},

		{"unset before the warning", Config{}, linux(36), "", ""},
		{"unset", Config{}, linux(37), "mode-unset", "switch to nftables in 1.40 (planned) | set mode: iptables"},
		{"unset after the change", Config{}, linux(40), "mode-unset", "runs as nftables, the new default from 1.40 (planned)"},
		{"unset on an unknown OS", Config{}, Environment{Version: v1(37)}, "", ""},
		{"unset on Windows", Config{Winkernel: WinkernelConfig{NetworkName: "Calico"}}, Environment{Version: v1(37)}, "", ""},
	})
}

func TestCheckKernel(t *testing.T) {
	on := func(minor int, kernel string) Environment {
		return Environment{OS: Linux, Version: v1(minor), Kernel: kernel}
	}
	nft := Config{Mode: NFTables}
	runChecks(t, []checkCase{
		{"below the floor", nft, on(31, "5.10.0-28-amd64"), "kernel-too-old!", "5.13 or later, or set mode to iptables or ipvs"},
		{"with backports", nft, Environment{Version: v1(33), Kernel: "4.18.0-553.el8.x86_64", SkipKernelCheck: true}, "", ""},
		{"before the variable works", nft, Environment{Version: v1(32), Kernel: "5.4.0", SkipKernelCheck: true}, "kernel-too-old!", "does not skip the check before 1.33"},
		{"compared as numbers", nft, on(33, "5.4.0"), "kernel-too-old!", "SKIP_KERNEL_VERSION_CHECK"},
		{"in an unknown version", nft, Environment{Kernel: "4.18.0-553.el8.x86_64"}, "kernel-too-old!", ""},
		{"by default", Config{}, on(40, "5.12"), "kernel-too-old! mode-unset", ""},
		{"at the floor", nft, on(31, "5.13.0"), "", ""},
		{"next major", nft, on(31, "6.1.0"), "", ""},
		{"unreadable", nft, on(31, "custom"), "", ""},
		{"another mode", Config{Mode: IPTables}, on(31, "3.10.0"), "", ""},
	})
}

func TestCheckSkew(t *testing.T) {
	api := func(proxy, api int) Environment { return Environment{Version: v1(proxy), APIServer: v1(api)} }
	kubelet := func(proxy, kubelet int) Environment { return Environment{Version: v1(proxy), Kubelet: v1(kubelet)} }
	onWindows := Config{Mode: KernelSpace, Winkernel: WinkernelConfig{NetworkName: "n"}}
	runChecks(t, []checkCase{
		{"three behind", Config{}, api(25, 28), "", ""},
		{"four behind", Config{}, api(30, 34), "version-skew", "run kube-proxy 1.34"},
		{"two behind before 1.25", Config{}, api(24, 26), "", ""},
		{"three behind before 1.25", Config{}, api(24, 27), "version-skew", "more than 2 minor"},
		{"pinned image", Config{Mode: Userspace}, api(6, 9), "version-skew", ""},
		{"newer", Config{}, api(34, 33), "version-skew", "is newer than"},
		{"another major", Config{}, Environment{Version: v1(34), APIServer: Version{2, 34}}, "version-skew", ""},
		{"its API is gone", Config{}, api(21, 25), "version-skew!", "serve no Service"},
		{"it watches Endpoints", Config{FeatureGates: gate("EndpointSliceProxying", false)}, api(21, 25), "version-skew", ""},
		{"it opted in to slices", Config{FeatureGates: gate("EndpointSliceProxying", true)}, api(18, 25), "version-skew!", ""},
		{"Windows watches slices", onWindows, api(21, 25), "version-skew!", "serve no Service"},
		{"Windows watches Endpoints", onWindows, api(20, 25), "version-skew", ""},
		{"its API is still there", Config{}, api(21, 24), "version-skew", ""},
		{"far behind but serving", Config{}, api(22, 34), "version-skew", ""},
		{"kubelet three older", Config{}, kubelet(34, 31), "", ""},
		{"kubelet four older", Config{}, kubelet(34, 30), "version-skew", "upgrade the kubelet to 1.34"},
		{"kubelet three newer", Config{}, kubelet(25, 28), "", ""},
		{"kubelet three newer before 1.25", Config{}, kubelet(24, 27), "version-skew", "upgrade kube-proxy to 1.27"},
		{"own version unknown", Config{}, Environment{APIServer: v1(34), Kubelet: v1(20)}, "", ""},
	})
}

func TestCheckIPVS(t *testing.T) {
	excluding := func(m Mode, entries ...string) Config {
		return Config{Mode: m, IPVS: IPVSConfig{ExcludeCIDRs: entries}}
	}
	vips := func(minor int, vips ...netip.Addr) Environment {
		return Environment{Version: v1(minor), PodRanges: ranges("10.32.0.0/16"), VirtualServers: vips}
	}
	vip := netip.MustParseAddr("192.0.2.200")
	layer2 := func(minor int) Environment { return Environment{Version: v1(minor), Layer2: true} }
	runChecks(t, []checkCase{
		{"VIP outside every range", excluding(IPVS), vips(34, vip), "ipvs-deletes-vip!", "add 192.0.2.200/32 to"},
		{"VIP excluded", excluding(IPVS, "192.0.2.0/24"), vips(34, vip), "", ""},
		{"mapped VIP excluded", excluding(IPVS, "192.0.2.9/24"), vips(34, netip.MustParseAddr("::ffff:192.0.2.200"), netip.Addr{}), "", ""},
		{"VIP just outside", excluding(IPVS, "192.0.2.201/32"), vips(34, vip), "ipvs-deletes-vip!", ""},
		{"many VIPs", excluding(IPVS), vips(34, addrs("::5", "::4", "::3", "::2", "::1", "::1")...), "ipvs-deletes-vip!", "::3 and 2 more"},
		{"before excludeCIDRs", excluding(IPVS, "192.0.2.0/24"), vips(10, vip), "ipvs-deletes-vip!", "upgrade to 1.11"},
		{"a range pasted", excluding(IPVS, "192.0.2.10-192.0.2.20"), vips(34, vip), "invalid-field! ipvs-deletes-vip!",
			"192.0.2.10/31, 192.0.2.12/30, 192.0.2.16/30, 192.0.2.20/32"},
		{"space around a CIDR", excluding(IPVS, " 192.0.2.0/24"), vips(34, vip), "invalid-field!", "replace it with 192.0.2.0/24"},
		{"nonsense", excluding(IPVS, "vip"), vips(34), "invalid-field!", "write it as a CIDR"},
		{"iptables mode", excluding(IPTables, "192.0.2.10-192.0.2.20"), vips(34, vip), "", ""},
		{"nftables mode", excluding(NFTables, "192.0.2.200/32"), vips(34, vip), "ipvs-deletes-vip", "flushes IPVS"},

		{"layer 2", Config{Mode: IPVS}, layer2(34), "ipvs-strict-arp", "strictARP: true"},
		{"layer 2 with strictARP", Config{Mode: IPVS, IPVS: IPVSConfig{StrictARP: true}}, layer2(34), "", ""},
		{"layer 2 when it was always on", Config{Mode: IPVS}, layer2(13), "", ""},
		{"layer 2 in iptables mode", Config{Mode: IPTables}, layer2(34), "", ""},
	})
}

func TestCheckLocalDetection(t *testing.T) {
	pods := func(minor int, texts ...string) Environment {
		return Environment{Version: v1(minor), PodRanges: ranges(texts...)}
	}
	moving := pods(34, "10.42.1.0/24", "10.50.0.0/24")
	byNode := moving
	byNode.NodeCIDRs = true
	onWindows := moving
	onWindows.OS = Windows
	newRange := Config{ClusterCIDR: "10.50.0.0/16"}
	runChecks(t, []checkCase{
		{"old pods missed", newRange, moving, "local-detection", `set clusterCIDR: "10.32.0.0/11"`},
		{"old pods missed, CNI uses podCIDRs", newRange, byNode, "local-detection", "| set detectLocalMode: NodeCIDR"},
		{"a family missed", newRange, pods(34, "10.50.0.0/24", "fd00::/56"), "local-detection", `"10.50.0.0/16,fd00::/56"`},
		{"simply wrong", newRange, pods(34, "192.168.0.0/16"), "local-detection", `set clusterCIDR: "192.168.0.0/16"`},
		{"no sane cover", newRange, pods(34, "10.50.0.0/24", "192.168.0.0/24"), "local-detection", "| set detectLocalMode: NodeCIDR if"},
		{"no fix but to unset", newRange, pods(17, "10.50.0.0/24", "192.168.0.0/24"), "local-detection", "leave clusterCIDR unset"},
		{"covering range", Config{ClusterCIDR: "10.32.0.0/11"}, moving, "", ""},
		{"by node", Config{ClusterCIDR: "10.50.0.0/16", DetectLocalMode: "NodeCIDR"}, moving, "", ""},
		{"unset", Config{}, moving, "", ""},
		{"unused on Windows", Config{ClusterCIDR: "10.50.0.0/16", Winkernel: WinkernelConfig{NetworkName: "n"}}, onWindows, "", ""},
		{"old and new", Config{ClusterCIDR: "10.42.0.0/16,10.50.0.0/16"}, moving, "invalid-field!", `"10.32.0.0/11"`},
		{"not a CIDR", Config{ClusterCIDR: "10.42.0.0"}, moving, "invalid-field!", `"10.42.0.0" is not a CIDR`},
		{"pair without its gate", Config{ClusterCIDR: "10.0.0.0/8,fd00::/8"}, linux(20), "invalid-field!", "{IPv6DualStack: true}"},
		{"pair before its gate", Config{ClusterCIDR: "10.0.0.0/8,fd00::/8"}, linux(14), "invalid-field!", "upgrade to 1.15"},
		{"unknown detection", Config{DetectLocalMode: "PodCIDR"}, moving, "invalid-field!", ""},
		{"detection before 1.18", Config{DetectLocalMode: "NodeCIDR"}, linux(17), "invalid-field", "ignores it"},
		{"no interface prefix", Config{DetectLocalMode: "InterfaceNamePrefix"}, moving, "invalid-field!", "interfaceNamePrefix is empty"},
		{"bridge named", Config{DetectLocalMode: "BridgeInterface", DetectLocal: DetectLocalConfig{BridgeInterface: "cni0"}}, moving, "", ""},
	})
}

func TestCheckLoopbackNodePorts(t *testing.T) {
	listing := func(m Mode, entries ...string) Config { return Config{Mode: m, NodePortAddresses: entries} }
	optedIn := listing(NFTables, "localhost")
	optedIn.FeatureGates = gate("KubeProxyNFTablesLocalhostNodePorts", true)
	runChecks(t, []checkCase{
		{"nftables", listing(NFTables, "192.0.2.0/24", "127.0.0.0/8"), linux(32), "invalid-field", "127.0.0.0/8, but nftables mode serves no"},
		{"nftables in an unknown version", listing(NFTables, "127.0.0.1/32"), Environment{}, "invalid-field", "set mode: iptables"},
		{"nftables without the gate", listing(NFTables, "localhost"), linux(37), "invalid-field", "{KubeProxyNFTablesLocalhostNodePorts: true}"},
		{"nftables with the gate", optedIn, linux(37), "", ""},
		{"the gate in an unknown version", optedIn, Environment{}, "", ""},
		{"the gate before its release", optedIn, linux(36), "invalid-field! invalid-field!", "was added in 1.37"},
		{"every address", listing(NFTables, "0.0.0.0/0", "::/0"), linux(34), "", ""},
		{"ipvs", listing(IPVS, "127.0.0.0/8"), linux(34), "invalid-field", "ipvs mode serves no"},
		{"iptables", listing(IPTables, "127.0.0.0/8", "localhost"), linux(37), "", ""},
		{"iptables and IPv6", listing("", "::1/128"), linux(34), "invalid-field", "::1/128, but iptables mode"},
	})
}

func TestCheckWindows(t *testing.T) {
	kernelspace := func(name, vip string) Config {
		return Config{Mode: KernelSpace, Winkernel: WinkernelConfig{NetworkName: name, SourceVIP: vip}}
	}
	network := func(minor int, overlay bool, pods ...string) Environment {
		return Environment{OS: Windows, Version: v1(minor), NetworkName: "Calico", Overlay: overlay, PodRanges: ranges(pods...)}
	}
	good := kernelspace("Calico", "10.42.1.2")
	dsr := Config{Winkernel: WinkernelConfig{NetworkName: "Calico", EnableDSR: true}}
	linuxNode := network(34, true, "10.42.0.0/16", "fd00::/56")
	linuxNode.OS = Linux
	runChecks(t, []checkCase{
		{"no name", Config{}, windows(26), "windows-network-name!", "KUBE_NETWORK"},
		{"no name, the CNI's known", kernelspace("", ""), network(34, false), "windows-network-name!", `networkName: "Calico"`},
		{"name in another case", kernelspace("calico", ""), network(34, false), "windows-network-name!", "differs in case"},
		{"another name", kernelspace("cbr0", ""), network(34, false), "windows-network-name!", `"cbr0" is not`},
		{"the CNI's name unknown", kernelspace("calico", ""), windows(34), "", ""},
		{"overlay without source VIP", kernelspace("Calico", ""), network(34, true), "windows-source-vip!", "--source-vip"},
		{"overlay with a bad source VIP", kernelspace("Calico", "10.42.1.2/32"), network(34, true), "windows-source-vip!", "not an address"},
		{"bridge without source VIP", kernelspace("Calico", ""), network(34, false), "", ""},
		{"dual-stack overlay", good, network(34, true, "10.42.0.0/16", "fd00::/56"), "windows-dual-stack!", "L2 bridge"},
		{"dual-stack bridge", good, network(34, false, "10.42.0.0/16", "fd00::/56"), "", ""},
		{"single-stack overlay", good, network(34, true, "10.42.0.0/16", "10.50.0.0/16"), "", ""},
		{"overlay before its gate", good, network(13, true), "mode-gate!", "upgrade to 1.14"},
		{"overlay without its gate", good, network(19, true), "mode-gate!", "WinOverlay"},
		{"DSR without its gate", dsr, windows(32), "mode-gate!", "WinDSR"},
		{"DSR once its gate is on", dsr, windows(33), "", ""},
		{"a Linux node of the same cluster", Config{Mode: IPTables}, linuxNode, "", ""},
		{"Linux load balancers", good, Environment{Layer2: true, VirtualServers: addrs("192.0.2.1"), Kernel: "4.0"}, "", ""},
	})
}
