package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// An outcome is some files, and the codes of all that Check is to find in them.
// Its says, if any, is in a message or a fix.
type outcome struct{ name, files, findings, says string }

func checkOutcomes(t *testing.T, outcomes []outcome) {
	t.Helper()
	for _, want := range outcomes {
		t.Run(want.name, func(t *testing.T) {
			c := read(t, want.files)
			findings := plan.Check(c)
			assert.Equal(t, want.findings, problems(plan.Cluster{Findings: findings, Gaps: c.Gaps}), "%v", findings)
			var text string
			for _, f := range findings {
				text += f.Message + "\n" + f.Fix + "\n"
			}
			assert.Contains(t, text, want.says)
		})
	}
}

func talosDocument(kind, fields string) string {
	return "---\n{apiVersion: v1alpha1, kind: " + kind + ", " + fields + "}\n"
}

func TestRKE2OnWindows(t *testing.T) {
	const agent, windowsAgent = "---\nserver: https://192.0.2.1:9345\ntoken: t\n", "kube-proxy-arg: [proxy-mode=kernelspace]\n"
	calico := func(name, more string) string {
		return `---` + "\n" + `{"name": "` + name + `", "type": "calico", "mode": "vxlan", "windows_use_single_network": true` + more + "}\n"
	}
	flannel := func(name string) string {
		return "---\n{name: " + name + ", plugins: [{type: flannel, delegate: {type: win-overlay}}]}\n"
	}
	const rename = `rename the CNI's network to "Calico"`
	checkOutcomes(t, []outcome{
		{"the server's config", "cni: calico\n" + calico("calico", ""), "windows-network-name", rename},
		{"the agent's config", agent + calico("calico", ""), "windows-network-name", rename},
		{"the CNI's config alone", calico("calico", `, "nodename_file": "c:\\var\\lib\\rancher\\rke2\\agent\\calico_node_name"`), "windows-network-name", rename},
		{"the right name", "cni: calico\n" + agent + calico("Calico", ""), "", ""},
		{"it passes the name and the source VIP", "cni: calico\n" + agent + windowsAgent + calico("Calico", ""), "", ""},
		{"even if the CNI is unknown", agent + windowsAgent, "", ""},
		{"a flag overrides it", "cni: calico\n" + agent + "kube-proxy-arg: [network-name=calico]\n", "windows-network-name", `set winkernel.networkName: "Calico"`},
		{"Flannel", "cni: flannel\n" + flannel("flannel.4096"), "", ""},
		{"Flannel by another name", "cni: flannel\n" + flannel("vxlan0"), "windows-network-name", `to "flannel.4096"`},
		{"it passes nothing for a CNI of your own", "cni: none\n" + calico("calico", ""), "", ""},
		{"so that needs flags", "cni: none\n" + agent + windowsAgent + calico("calico", ""), "windows-network-name windows-source-vip", ""},
		{"another installer", kubeadm("networking: {podSubnet: 10.32.0.0/16}") + calico("calico", ""), "", ""},
		{"IPv6", "cni: calico\ncluster-cidr: 10.32.0.0/16,fd00::/56\nservice-cidr: 10.40.0.0/16,fd01::/112\n" + calico("Calico", ""), "windows-dual-stack", "rke2 will not start"},
	})
	c := read(t, "cni: calico\n"+calico("calico", ""))
	assert.Equal(t, "Calico", proxymode.Fix(*c.Windows.Proxy, c.Environment(plan.Node{OS: proxymode.Windows})).Winkernel.NetworkName, "kube-proxy is not what to change")
	assert.Zero(t, read(t, "cni: calico").Windows, "no file is about Windows")
}

func TestK3sOrRKE2(t *testing.T) {
	const pods = "cluster-cidr: 10.32.0.0/16\n"
	for files, want := range map[string]plan.Component{
		"-- rke2/config.yaml --\n" + pods:                                        plan.K3s,
		"-- k3s/config.yaml --\n" + pods + "cni: canal":                          plan.RKE2,
		pods + "disable: [rke2-ingress-nginx]":                                   plan.RKE2,
		pods + "ingress-controller: traefik":                                     plan.RKE2,
		pods + "---\n{server: 'https://k:9345/', token: t}":                      plan.RKE2,
		"profile: cis\nnode-label: [a]\n---\n" + pods + "flannel-backend: vxlan": plan.K3s,
	} {
		assert.Equal(t, want, read(t, files).Networks[0].Component, files)
	}
	assert.Equal(t, k3sDefaults, networks(read(t, "-- clusters.d/config.yaml --\ncluster-init: true")), "it is no drop-in")
}

func TestK3sAddresses(t *testing.T) {
	const dual = "cluster-cidr: 10.32.0.0/16,fd00::/56\nservice-cidr: 10.40.0.0/16,fd01::/112\nnode-ip: 192.0.2.1,2001:db8::1\n"
	checkOutcomes(t, []outcome{
		{"each node needs both families", dual + "---\nnode-ip: 192.0.2.2", "family-mismatch", "no IPv6 address on 1 node"},
		{"and has them", dual + "---\nnode-ip: 2001:db8::2,192.0.2.2", "", ""},
		{"the kubelet's flag is not node-ip", dual + "---\nkubelet-arg: [node-ip=192.0.2.2]", "", ""},
		{"a server advertises its external address", dual + "node-external-ip: 2001:db8::9,198.51.100.9", "family-mismatch", "kube-apiserver will not start"},
		{"only the first", dual + "node-external-ip: 198.51.100.9,2001:db8::9", "", ""},
		{"unless it has another", dual + "node-external-ip: 2001:db8::9\nadvertise-address: 192.0.2.1", "", ""},
		{"an agent does not", dual + "---\nnode-external-ip: 2001:db8::9", "", ""},
	})
}

func TestRepeatedFlags(t *testing.T) {
	const excluded = "proxy:{mode:ipvs,ipvs:{excludeCIDRs:[10.0.0.1/32,10.0.0.2/32]}}"
	checkReadings(t, []reading{
		{"a list appends", component("kube-proxy", "--proxy-mode=iptables", "--proxy-mode=ipvs", "--ipvs-exclude-cidrs=10.0.0.1/32", "--ipvs-exclude-cidrs", "10.0.0.2/32"), "", excluded, ""},
		{"so do gates and NodePorts", component("kube-proxy", "--feature-gates=A=true,B=true", "--feature-gates=B=false", "--nodeport-addresses=10.0.0.0/8", "--nodeport-addresses=fd00::/8"),
			"", "proxy:{nodePortAddresses:[10.0.0.0/8,fd00::/8],featureGates:{A:true,B:false}}", ""},
		{"in k3s", "kube-proxy-arg: [proxy-mode+=ipvs, proxy-mode-=nftables, ipvs-exclude-cidrs=10.0.0.1/32, ipvs-exclude-cidrs=10.0.0.2/32]", "", excluded, ""},
		{"in Talos", "cluster: {proxy: {extraArgs: {proxy-mode: [nftables, ipvs], ipvs-exclude-cidrs: [10.0.0.1/32, 10.0.0.2/32]}}}", "", excluded, ""},
		{"in kubeadm", "kind: InitConfiguration\nnodeRegistration: {kubeletExtraArgs: [{name: cluster-dns, value: 10.96.0.10}, {name: cluster-dns, value: 10.96.0.11}]}",
			"", "dns:[10.96.0.10,10.96.0.11]", ""},
		{"emulated versions", component("kube-apiserver", "--emulated-version=kube=1.33", "--emulated-version=wardle=1.2"), "service=10.0.0.0/24,default", "version:1.33", ""},
	})
}

func TestOSOfAWorkload(t *testing.T) {
	affinity := func(operator, os string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: " +
			"[{key: kubernetes.io/os, operator: " + operator + ", values: [" + os + "]}]}]}}}"
	}
	for _, test := range []struct {
		name, pod, container string
		windows              bool
	}{
		{"kube-proxy-windows", "", "", false},
		{"not-windows", "nodeSelector: {kubernetes.io/os: linux}", "", false},
		{"p", "nodeSelector: {beta.kubernetes.io/os: windows}", "", true},
		{"p", "nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}", "", true},
		{"p", "os: {name: windows}", "", true},
		{"p", affinity("In", "windows"), "", true},
		{"p", affinity("NotIn", "linux"), "", true},
		{"p", affinity("NotIn", "windows"), "args: [--proxy-mode=kernelspace]", false},
		{"p", "nodeSelector: {pool: a}", "args: [--proxy-mode=kernelspace]", true},
		{"p", "securityContext: {windowsOptions: {hostProcess: true}}", "", true},
		{"p", "", "securityContext: {windowsOptions: {hostProcess: true}}", true},
		{"p", "", "command: [kube-proxy.EXE]", true},
	} {
		c := read(t, daemonSet(test.name, test.pod, "image: 'kube-proxy:v1.34.0', "+test.container))
		assert.Equal(t, test.windows, !c.Windows.ProxyVersion.IsZero(), "%+v", test)
	}
}

func TestTalosProxyMode(t *testing.T) {
	const args = "extraArgs: {detect-local-mode: NodeCIDR}"
	for files, want := range map[string]proxymode.Mode{
		"cluster: {proxy: {image: 'k:v1.30.5', " + args + "}}":                                                            proxymode.IPTables,
		"cluster: {proxy: {image: 'k:v1.31.0', " + args + "}, apiServer: {image: 'k:v1.30.0'}}":                           proxymode.NFTables,
		"cluster: {proxy: {" + args + "}}\n---\n{talosVersion: v1.8.0, nodes: [], kubernetesVersion: v1.30.0}":            proxymode.IPTables,
		"cluster: {proxy: {" + args + "}}\n" + object("v1", "Node", "a", "status: {nodeInfo: {kubeletVersion: v1.30.1}}"): proxymode.IPTables,
		talosDocument("KubeProxyConfig", "mode: iptables, config: {mode: ipvs}"):                                          proxymode.IPVS,
		talosDocument("KubeProxyConfig", "mode: iptables, extraArgs: {proxy-mode: ipvs}"):                                 proxymode.IPTables,
	} {
		c := read(t, files)
		assert.Equal(t, want, c.Resolved().Proxy.Mode, files)
		assert.Empty(t, c.Findings, files)
	}
}

func TestTalosMaskFlags(t *testing.T) {
	const generic = "cluster: {network: {podSubnets: [10.32.0.0/16]}, controllerManager: {extraArgs: {node-cidr-mask-size: 25}}}\n"
	network := func(pods string) string { return talosDocument("KubeNetworkConfig", "podSubnets: ["+pods+"]") }
	manager := func(args string) string { return talosDocument("KubeControllerManagerConfig", "extraArgs: {"+args+"}") }
	checkOutcomes(t, []outcome{
		{"1.13 passes none", generic + "machine: {install: {image: 'installer:v1.13.4'}}", "", ""},
		{"1.14 does", generic + "machine: {install: {image: 'installer:v1.14.0'}}", "flag-conflict", "use --node-cidr-mask-size-ipv4 instead"},
		{"as talhelper has it", generic + "---\n{talosVersion: v1.14.1, nodes: []}", "flag-conflict", "which the installer passes"},
		{"as its documents show", manager("node-cidr-mask-size: 25"), "flag-conflict", "use --node-cidr-mask-size-ipv4 instead"},
		{"for IPv6", "cluster: {network: {podSubnets: ['fd00::/56']}}\n" + manager("node-cidr-mask-size: 72"), "flag-conflict", "use --node-cidr-mask-size-ipv6 instead"},
		{"the family's flag replaces its own", "cluster: {network: {podSubnets: [10.32.0.0/25]}}\n" + manager("node-cidr-mask-size-ipv4: 26"), "", ""},
		{"it validates its own mask, not the flag", network("10.0.0.0/8") + manager("node-cidr-mask-size-ipv4: 25"), "", ""},
		{"so the flag does not help", network("10.32.0.0/25") + manager("node-cidr-mask-size-ipv4: 26"), "node-mask", "no whole /24 block: talos refuses"},
		{"and the other family stays", talosDocument("KubeNetworkConfig", "podSubnets: [10.0.0.0/8, 'fd00::/56'], serviceSubnets: [172.20.0.0/16, 'fd01::/112']") +
			manager("node-cidr-mask-size-ipv4: 25"), "", ""},
		{"no allocation", manager("node-cidr-mask-size: 25, allocate-node-cidrs: false"), "", ""},
	})
}

func TestTalosNodeFamily(t *testing.T) {
	const network = "cluster: {network: {podSubnets: [10.32.0.0/16, 'fd00::/56'], serviceSubnets: [10.40.0.0/16, 'fd01::/112']}}\n"
	machine := func(role, fields string) string { return network + "machine: {type: " + role + ", " + fields + "}\n" }
	const ipv6 = "network: {interfaces: [{addresses: ['2001:db8::1/64']}]}"
	link := talosDocument("LinkConfig", "addresses: [{address: '2001:db8::1/64'}]")
	checkOutcomes(t, []outcome{
		{"only IPv6", machine("controlplane", ipv6), "family-mismatch?", "put the IPv6 range first"},
		{"a worker", machine("worker", ipv6+", kubelet: {nodeIP: {validSubnets: ['::/0']}}"), "", ""},
		{"both", machine("controlplane", "network: {interfaces: [{addresses: ['2001:db8::1/64', 192.0.2.1/24]}]}"), "", ""},
		{"DHCP", machine("controlplane", "network: {interfaces: [{addresses: ['2001:db8::1/64'], dhcp: true}]}"), "", ""},
		{"in a document", machine("controlplane", "") + link, "family-mismatch?", ""},
		{"DHCP in a document", machine("controlplane", "") + link + talosDocument("DHCPv4Config", "name: eth0"), "", ""},
		{"a patch for any node", network + link, "", ""},
		{"the filter's order", network + "machine: {kubelet: {nodeIP: {validSubnets: ['!10.0.0.9/32', '2001:db8::/64', 192.0.2.0/24]}}}", "family-mismatch?", ""},
		{"the right order", network + talosDocument("KubeNodeConfig", "nodeIP: {validSubnets: [192.0.2.0/24, '2001:db8::/64']}"), "", ""},
		{"talhelper", "talosVersion: v1.9.0\nnodes: [{hostname: a, controlPlane: true, networkInterfaces: [{addresses: ['2001:db8::1/64']}]}, " +
			"{hostname: b, networkInterfaces: [{addresses: [192.0.2.1/24]}]}]", "family-mismatch?", ""},
	})
}

func TestCloudNodeIPAM(t *testing.T) {
	talos := func(ipv6, controllers string) string {
		return "---\n{machine: {network: {interfaces: [{addresses: ['2001:db8:0:1::2/64']}]}}, cluster: {controllerManager: {extraArgs: {controllers: '" + controllers +
			"'}}, network: {podSubnets: [10.32.0.0/16, '" + ipv6 + "'], serviceSubnets: [10.40.0.0/22, 'fd40::/108']}}}\n"
	}
	controller := func(image, args string) string {
		return daemonSet("c", "hostNetwork: true, tolerations: [{operator: Exists}]", "image: "+image+", args: [--allocate-node-cidrs, "+args+"]")
	}
	const name, off, cloud = "talos-cloud-controller-manager", "*,tokencleaner,-node-ipam-controller", "--controllers=node-ipam-controller, --cidr-allocator-type=CloudAllocator"
	documented := talos("fd00::/64", off)
	nodes := node("a", "podCIDRs: [10.32.0.0/24, '2001:db8:0:1:1::/80']") + node("b", "") + node("c", "")
	checkOutcomes(t, []outcome{
		{"as documented", documented + controller(name, cloud+", --node-cidr-mask-size-ipv6=80") + nodes, "", ""},
		{"its default mask", documented + controller(name, cloud) + nodes, "", ""},
		{"from its chart", documented + "---\n{enabledControllers: [cloud-node, nodeipam], extraArgs: [--allocate-node-cidrs, --cidr-allocator-type=CloudAllocator]}\n" + nodes, "", ""},
		{"not among the files", documented + nodes, "", ""},
		{"a block on the node's address", documented + controller(name, cloud) + node("a", "podCIDRs: [10.32.0.0/24, '2001:db8:0:1::/80']"), "overlap-pod-node overlap-pod-node", ""},
		{"blocks of an old range", documented + controller(name, cloud) + node("a", "podCIDRs: [10.32.0.0/24, 'fd09::/80']"), "node-foreign", "tolerates"},
		{"the range is too wide for its mask", talos("fd00::/63", off) + controller(name, cloud), "node-mask", "the cloud controller refuses more than 16"},
		{"a flag that it refuses", documented + controller(name, cloud+", --node-cidr-mask-size=24"), "flag-conflict", "the cloud controller refuses"},
		{"kube-controller-manager is left on", talos("fd00::/56", "*") + controller(name, cloud) + nodes, "node-foreign overlap-pod-node", "kube-controller-manager exits"},
		{"the first mention decides", talos("fd00::/56", "nodeipam,-nodeipam") + nodes, "node-foreign overlap-pod-node", "kube-controller-manager exits"},
		{"the range allocator", documented + controller(name, "--controllers=node-ipam-controller") + nodes, "node-foreign overlap-pod-node", "exits"},
	})
	const manager = "kube-controller-manager"
	checkReadings(t, []reading{
		{"off unless it is named", controller(name, "'--controllers=*', --cidr-allocator-type=CloudAllocator"), "", "bootstrap:[{name:c,hostNetwork:true,toleratesNotReady:true,optional:true}]", ""},
		{"another cloud's", controller("gcp-cloud-controller-manager", "--cidr-allocator-type=CloudAllocator, --cluster-cidr=10.32.0.0/16"), "pod=10.32.0.0/16",
			"allocator:cloud,bootstrap:[{name:c,hostNetwork:true,toleratesNotReady:true,assignsPodCIDRs:true}]", ""},
		{"a list without it", component(manager, "--allocate-node-cidrs", "--cluster-cidr=10.32.0.0/16", "--controllers=job"), "pod=10.32.0.0/16", "allocator:cni", ""},
		{"a repeated list", component(manager, "--allocate-node-cidrs", "--cluster-cidr=10.32.0.0/16", "--controllers=*", "--controllers=job"), "pod=10.32.0.0/16", "", ""},
	})
	c := read(t, documented+controller(name, cloud))
	assert.Equal(t, 80, c.IPv6Bits)
	c = read(t, kubeadm("networking: {podSubnet: 10.32.0.0/16}, controllerManager: {extraArgs: [{name: allocate-node-cidrs, value: 'false'}]}")+
		controller("cloud-controller-manager", "--controllers=nodeipam, --cluster-cidr=10.33.0.0/16"))
	assert.Equal(t, "10.33.0.0/16", c.IPAMConfig().Pools[0].Ranges[0].String(), "its flag takes precedence")
}

func TestServiceCIDRAgainstTheFlag(t *testing.T) {
	files := func(flag string) string {
		return object("networking.k8s.io/v1", "ServiceCIDR", "kubernetes", "spec: {cidrs: [10.40.0.0/16]}") +
			kubeadm("networking: {podSubnet: '10.32.0.0/16,fd00::/56', serviceSubnet: '"+flag+"'}")
	}
	checkOutcomes(t, []outcome{
		{"a second family reaches it", files("10.40.0.0/16,fd01::/112"), "", ""},
		{"no other change does", files("10.41.0.0/16,fd01::/112"), "contradiction? family-mismatch?", "10.40.0.0/16 (servicecidr spec.cidrs[0]), which overrides"},
	})
}

func TestClusterAPIControlPlanes(t *testing.T) {
	cluster := func(kind string) string {
		return object("cluster.x-k8s.io/v1beta2", "Cluster", "a", "spec: {controlPlaneRef: {kind: "+kind+"}, clusterNetwork: {services: {cidrBlocks: [10.96.0.0/11]}}}")
	}
	checkOutcomes(t, []outcome{
		{"kubeadm's limits", cluster("KubeadmControlPlane"), "service-size", "kubeadm refuses"},
		{"are not another provider's", cluster("RKE2ControlPlane"), "", ""},
	})
}

func TestBundledCNI(t *testing.T) {
	const kind, whole = "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster", talosWhole + "cluster: {clusterName: a}\n"
	network := talosDocument("KubeNetworkConfig", "podSubnets: [10.32.0.0/16]")
	checkCNIs(t, map[string]string{
		"cluster-init: true":                              "flannel podCIDRs k3s",
		"cluster-init: true\n---\nflannel-backend: none":  "custom",
		"flannel-backend: ${BACKEND}":                     "",
		"node-ip: 192.0.2.1":                              "",
		"disable: [rke2-metrics-server]":                  "canal podCIDRs rke2",
		"cni: multus,cilium":                              "cilium podCIDRs rke2",
		"cni: calico":                                     "calico pools rke2",
		"cni: none":                                       "custom",
		kind + "}":                                        "kindnet podCIDRs kind",
		kind + ", networking: {disableDefaultCNI: true}}": "",
		whole: "flannel podCIDRs talos",
		whole + "---\ncluster: {network: {cni: {name: none}}}": "custom",
		whole + network: "custom",
		whole + talosDocument("KubeFlannelCNIConfig", "") + network:     "flannel podCIDRs talos",
		whole + talosDocument("KubeFlannelCNIConfig", "$patch: delete"): "custom",
		network:                             "",
		"{talosVersion: v1.9.0, nodes: []}": "flannel podCIDRs talos",
		"{talosVersion: v1.9.0, nodes: [], cniConfig: {name: custom}}": "custom",
	})
	checkOutcomes(t, []outcome{
		{"multus alone", "cni: multus", "refused-value", ""},
		{"multus last", "cni: [canal, multus]", "refused-value", ""},
		{"Flannel needs podCIDRs", "kube-controller-manager-arg: [allocate-node-cidrs=false]\n" + node("a", ""), "pod-range-mismatch", "needs podCIDRs"},
	})
}

// checkCNIs compares the name, IPAM and manager of the CNI in each set of files.
func checkCNIs(t *testing.T, want map[string]string) {
	t.Helper()
	for files, want := range want {
		cni := read(t, files).CNI
		assert.Equal(t, want, strings.TrimSpace(fmt.Sprintf("%s %s %s", cni.Name, cni.IPAM, cni.Manager)), files)
	}
}

// Each of these installers hands its pod range, and any flags, to kubeadm.
func TestInstallersBuiltOnKubeadm(t *testing.T) {
	const calico = "---\n{apiVersion: operator.tigera.io/v1, kind: Installation, spec: {}}\n"
	longMask := "---\n" + component("kube-controller-manager", "--allocate-node-cidrs", "--node-cidr-mask-size=25")
	for name, config := range map[string]string{
		"kubeadm":     kubeadm("networking: {podSubnet: 10.0.0.0/8, serviceSubnet: 172.20.0.0/16}"),
		"kind":        object("kind.x-k8s.io/v1alpha4", "Cluster", "a", "networking: {podSubnet: 10.0.0.0/8, serviceSubnet: 172.20.0.0/16}"),
		"cluster-api": object("cluster.x-k8s.io/v1beta2", "Cluster", "a", "spec: {clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/8]}}}"),
		"kubespray":   "{kube_pods_subnet: 10.0.0.0/8, kube_service_addresses: 172.20.0.0/16, kube_network_plugin: cni}\n",
	} {
		assert.Empty(t, errorsOf(read(t, config+longMask)), "%s: kubeadm does not see this flag", name)
		assert.Contains(t, networks(read(t, config+calico)), "pod=10.0.0.0/8,default", "%s: Calico finds the range", name)
	}
	checkOutcomes(t, []outcome{{
		"Calico's operator keeps to kind's range", object("kind.x-k8s.io/v1alpha4", "Cluster", "a", "") +
			object("operator.tigera.io/v1", "Installation", "default", "spec: {calicoNetwork: {ipPools: [{cidr: 10.32.0.0/16}]}}"), "pod-range-mismatch", "",
	}})
}

// Each installer's range displaces another program's default.
func TestInstallersTakePrecedence(t *testing.T) {
	apiServer := "\n" + component("kube-apiserver", "--v=2")
	for _, config := range []string{
		object("cluster.x-k8s.io/v1beta2", "Cluster", "a", "spec: {controlPlaneRef: {kind: Other}, clusterNetwork: {services: {cidrBlocks: [10.40.0.0/16]}}}"),
		"{apiVersion: v1, baseDomain: example.test, networking: {serviceNetwork: [10.40.0.0/16]}}",
		object("eksctl.io/v1alpha5", "ClusterConfig", "a", "kubernetesNetworkConfig: {serviceIPv4CIDR: 10.40.0.0/16}"),
	} {
		assert.NotContains(t, networks(read(t, config+apiServer)), "service=10.0.0.0/24", config)
	}
	const k3s = "cluster-init: true\n"
	for _, config := range []string{
		object("cluster.x-k8s.io/v1beta2", "Cluster", "a", "spec: {controlPlaneRef: {kind: Other}, clusterNetwork: {pods: {cidrBlocks: [10.32.0.0/16]}}}"),
		pod("image: talos-cloud-controller-manager, args: [--allocate-node-cidrs, --controllers=nodeipam, --cluster-cidr=10.32.0.0/16]"),
	} {
		assert.Equal(t, "pod=10.32.0.0/16 service=10.43.0.0/16,default", networks(read(t, k3s+config)), config)
	}
}
