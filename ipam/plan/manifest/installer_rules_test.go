package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const k3sDualStack = "cluster-cidr: 10.32.0.0/16,fd00::/56\nservice-cidr: 10.40.0.0/16,fd01::/112\n"

func TestK3sServersAndAgents(t *testing.T) {
	const first, joins = "-- a.yaml --\ncluster-init: true\ncluster-cidr: 10.32.0.0/16\n", "-- b.yaml --\nserver: https://192.0.2.1:6443\ntoken: t\n"
	proxyArg := func(name, arg string) string { return "-- " + name + " --\nkube-proxy-arg: [" + arg + "]\n" }
	checkOutcomes(t, []outcome{
		{"a server joins without the range", first + joins + "tls-san: [k.example.test]\n", "contradiction?", "copy cluster-cidr here"},
		{"with it", first + joins + "tls-san: [k.example.test]\ncluster-cidr: 10.32.0.0/16\n", "", ""},
		{"with it in a drop-in", first + joins + "tls-san: [k.example.test]\n-- b.yaml.d/c.yaml --\ncluster-cidr: 10.32.0.0/16\n", "", ""},
		{"the range is the default", "-- a.yaml --\nservice-cidr: 10.43.0.0/16\n" + joins + "tls-san: [k.example.test]\n", "", ""},
		{"an agent needs none", first + joins + "write-kubeconfig-mode: '0644'\n", "", ""},
		{"and advertises nothing", first + joins + "write-kubeconfig-mode: '0644'\nnode-external-ip: '2001:db8::1'\n", "", ""},
		{"nodes have kube-proxy flags of their own", proxyArg("a", "nodeport-addresses=192.0.2.0/24") + proxyArg("b", "nodeport-addresses=198.51.100.0/24"),
			"contradiction?", "only the first was checked"},
	})
}

func TestK3sSettings(t *testing.T) {
	const narrow = "cluster-cidr: 10.32.0.0/25\nkube-controller-arg: [node-cidr-mask-size=26]\n"
	checkOutcomes(t, []outcome{
		{"the first node-ip is advertised", k3sDualStack + "node-ip: 2001:db8::1,192.0.2.1", "family-mismatch", "kube-apiserver will not start"},
		{"in the right order", k3sDualStack + "node-ip: 192.0.2.1,2001:db8::1", "", ""},
		{"an external address comes first", k3sDualStack + "node-ip: 2001:db8::1,192.0.2.1\nnode-external-ip: 198.51.100.1", "", ""},
		{"a VPN replaces the address", "advertise-address: '2001:db8::1'\nvpn-auth-file: f", "", ""},
		{"a space between addresses", k3sDualStack + "node-ip: 192.0.2.1, 2001:db8::1", "refused-value", `write "192.0.2.1,2001:db8::1"`},
		{"also for DNS", k3sDualStack + "cluster-dns: 10.40.0.10 fd01::a", "refused-value", `write "10.40.0.10,fd01::a"`},
		{"a list of them", k3sDualStack + "node-ip: [192.0.2.1, '2001:db8::1']", "", ""},
		{"a host may have only IPv6", "cluster-cidr: fd00::/56", "", ""},
		{"but this one has IPv4", "cluster-cidr: fd00::/56\nnode-ip: 192.0.2.1", "family-mismatch family-mismatch", ""},
		{"the older name of the controller's flags", narrow, "", ""},
		{"which RKE2 does not take", narrow + "cni: canal", "node-mask", ""},
		{"a CNI that RKE2 lacks", "cluster-cidr: 10.32.0.0/16\ncni: weave", "refused-value", "or none to deploy your own"},
		{"a CNI to fill in", "cluster-cidr: 10.32.0.0/16\ncni: '{{ rke2 cni }}'", "", ""},
	})
}

func TestTalosSectionsThatDocumentsReplace(t *testing.T) {
	const whole, patch = "-- whole.yaml --\n" + talosWhole, "-- patch.yaml --\n"
	proxy := talosDocument("KubeProxyConfig", "enabled: true")
	outcomes := []outcome{
		{"a patch deletes the document", whole + "cluster: {}\n" + proxy + patch + "cluster: {proxy: {mode: ipvs}}\n" + talosDocument("KubeProxyConfig", "$patch: delete"), "", ""},
		{"a patch adds it", whole + "cluster: {proxy: {mode: ipvs}}\n" + patch + proxy, "flag-conflict", ""},
		{"and deletes the section", whole + "cluster: {proxy: {mode: ipvs}}\n" + patch + "cluster: {proxy: {$patch: delete}}\n" + proxy, "", ""},
		{"or removes it", whole + "cluster: {proxy: {mode: ipvs}}\n" + patch + "[{op: remove, path: /cluster/proxy}]\n" + proxy, "", ""},
		{"a patch for one of two machines", whole + "cluster: {}\n" + proxy + "-- old.yaml --\n" + talosWhole + "cluster: {}\n" + patch + "cluster: {proxy: {mode: ipvs}}", "flag-conflict?", ""},
		{"two patches", patch + "cluster: {proxy: {mode: ipvs}}\n-- other.yaml --\n" + proxy, "flag-conflict?", ""},
		{"two machines", whole + "cluster: {}\n" + proxy + "-- old.yaml --\n" + talosWhole + "cluster: {proxy: {mode: ipvs}}\n", "", ""},
	}
	for kind, section := range map[string]string{
		"KubeNetworkConfig":           "cluster: {network: {cni: {name: none}}}",
		"KubeFlannelCNIConfig":        "cluster: {network: {dnsDomain: x}}",
		"KubeProxyConfig":             "cluster: {proxy: {disabled: true}}",
		"KubeAPIServerConfig":         "cluster: {apiServer: {certSANs: [x]}}",
		"KubeControllerManagerConfig": "cluster: {controllerManager: {extraArgs: {v: '2'}}}",
		"KubeletConfig":               "machine: {kubelet: {extraConfig: {maxPods: 100}}}",
	} {
		outcomes = append(outcomes, outcome{kind, whole + "cluster: {}\n" + talosDocument(kind, "") + patch + section, "flag-conflict", "beside a " + kind})
	}
	checkOutcomes(t, outcomes)
}

func TestTalosSkipsIgnoredInterfaces(t *testing.T) {
	assert.Equal(t, "node=192.0.2.1/32", networks(read(t, "machine: {network: {interfaces: [{ignore: true, addresses: [10.244.0.1]}, {addresses: [192.0.2.1]}]}}")))
}

func TestOpenShiftMachineNetwork(t *testing.T) {
	config := func(platform, networking string) string {
		return "{apiVersion: v1, baseDomain: example.test, platform: {" + platform + "}, networking: {" + networking + "}}"
	}
	const machines, outside, same = "machineNetwork: [{cidr: 192.0.2.0/24}]", "apiVIPs: [192.0.2.5], ingressVIPs: [198.51.100.6]", "apiVIP: 192.0.2.5, ingressVIP: 192.0.2.5"
	const users, onJoinSubnet = ", loadBalancer: {type: UserManaged}", "machineNetwork: [{cidr: 100.64.0.0/24}]"
	checkOutcomes(t, []outcome{
		{"a VIP outside", config("baremetal: {"+outside+"}", machines), "flag-conflict", "outside machineNetwork, which is 192.0.2.0/24"},
		{"it may be in one to fill in", config("baremetal: {"+outside+"}", "machineNetwork: [{cidr: 192.0.2.0/24}, {cidr: '${MORE}'}]"), "unresolved-value", ""},
		{"vSphere allows that", config("vsphere: {"+outside+"}", machines), "", ""},
		{"and so does your own load balancer", config("baremetal: {"+outside+users+"}", machines), "", ""},
		{"one VIP for both", config("vsphere: {"+same+"}", machines), "flag-conflict", "an address of its own"},
		{"on your own load balancer", config("vsphere: {"+same+users+"}", machines), "", ""},
		{"on the join subnet", config("none: {}", onJoinSubnet), "overlap-node-reserved", "internalJoinSubnet"},
		{"which is moved", config("none: {}", onJoinSubnet+", ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 100.65.0.0/16}}"), "", ""},
	})
}

func TestOpenShiftRanges(t *testing.T) {
	config := func(platform, networking string) string {
		return "---\n{apiVersion: v1, baseDomain: example.test, platform: {" + platform + "}, networking: {" + networking + "}}\n"
	}
	const dual = "clusterNetwork: [{cidr: 10.32.0.0/14, hostPrefix: 23}, {cidr: 'fd01::/48', hostPrefix: 64}], serviceNetwork: [10.40.0.0/16, 'fd02::/112']"
	const ipv6 = "machineNetwork: [{cidr: 'fd03::/64'}], clusterNetwork: [{cidr: 'fd01::/48', hostPrefix: 64}], "
	network := func(group, spec string) string {
		return object(group+".openshift.io/v1", "Network", "cluster", "spec: {"+spec+"}")
	}
	const ranges = "clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}], serviceNetwork: [172.30.0.0/16]"
	pool := func(addresses string) string {
		return object("metallb.io/v1beta1", "IPAddressPool", "p", "spec: {addresses: ["+addresses+"]}")
	}
	checkOutcomes(t, []outcome{
		{"dual-stack needs an IPv6 machine network", config("none: {}", dual), "flag-conflict", "machineNetwork"},
		{"which Amazon provides", config("aws: {ipFamily: DualStackIPv6Primary}", dual), "", ""},
		{"no hostPrefix", config("none: {}", "clusterNetwork: [{cidr: 10.32.0.0/14}]"), "refused-value", "hostPrefix"},
		{"which another CNI does not need", config("none: {}", "networkType: Calico, clusterNetwork: [{cidr: 10.32.0.0/14}]"), "", ""},
		{"on OVN's IPv6 join subnet", config("none: {}", ipv6+"serviceNetwork: ['fd98::/112']"), "overlap-service-reserved", ""},
		{"beside it", config("none: {}", ipv6+"serviceNetwork: ['fd99::/112']"), "", ""},
		{"the operator's object", network("operator", ranges) + pool("10.128.3.0/24"), "overlap-pod-loadbalancer?", ""},
		{"the config's", network("config", ranges) + pool("172.30.3.0/24"), "overlap-service-loadbalancer", ""},
		{"it outlives the install-config", config("none: {}", "clusterNetwork: [{cidr: 10.128.0.0/15, hostPrefix: 23}]") + network("config", ranges), "contradiction?", "overrides"},
		{"a subnet that it moves", network("operator", ranges+", defaultNetwork: {ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 172.30.0.0/20}}}"), "overlap-service-reserved", ""},
		{"a subnet that an unseen object may move", network("config", "clusterNetwork: [{cidr: 100.64.0.0/14, hostPrefix: 23}]"), "overlap-pod-reserved?", ""},
		{"and does", network("config", "clusterNetwork: [{cidr: 100.64.0.0/14, hostPrefix: 23}]") +
			network("operator", "defaultNetwork: {ovnKubernetesConfig: {v4InternalSubnet: 100.99.0.0/16}}"), "", ""},
		{"Services of a family that pods lack", config("aws: {ipFamily: DualStackIPv4Primary}", "serviceNetwork: [10.40.0.0/16, 'fd02::/112']"), "family-mismatch", "OpenShift refuses"},
		{"a patch of something else", network("operator", "defaultNetwork: {ovnKubernetesConfig: {mtu: 1400}}") + pool("10.128.3.0/24"), "", ""},
	})
}

func TestInstallersPassFeatureGates(t *testing.T) {
	const gate, gated = "NFTablesProxyMode", "mode-gate"
	kind := func(fields string) string {
		return "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster, networking: {kubeProxyMode: nftables}, nodes: [{image: 'k/node:v1.30.4'}], " + fields + "}"
	}
	k0s := func(gates string) string {
		return object("k0sctl.k0sproject.io/v1beta1", "Cluster", "c", "spec: {k0s: {version: v1.30.4+k0s.0, config: {spec: {network: {kubeProxy: {mode: nftables}}, featureGates: ["+gates+"]}}}}")
	}
	const kubespray = "kube_version: v1.30.4\nkube_pods_subnet: 10.32.0.0/16\nkube_proxy_mode: nftables\n"
	kops := func(fields string) string {
		return object("kops.k8s.io/v1alpha2", "Cluster", "c", "spec: {kubernetesVersion: 1.30.4, "+fields+"}")
	}
	const huge, lifts = "--service-cluster-ip-range=10.0.0.0/8", "MultiCIDRServiceAllocator"
	apiServer := func(args string) string { return pod("image: 'k/kube-apiserver:v1.30.4', args: [" + args + "]") }
	checkOutcomes(t, []outcome{
		{"kind", kind("featureGates: {" + gate + ": true, Other: true}"), "", ""},
		{"without it", kind("featureGates: {Other: true}"), gated, ""},
		{"one to fill in", kind("featureGates: {" + gate + ": '${ON}'}"), "unresolved-value", ""},
		{"beside a patch's", kind("featureGates: {" + gate + ": true}, kubeadmConfigPatches: ['{kind: KubeProxyConfiguration, featureGates: {Other: true}}']"), "", ""},
		{"beneath a patch's", kind("featureGates: {" + gate + ": true}, kubeadmConfigPatches: ['{kind: KubeProxyConfiguration, featureGates: {" + gate + ": false}}']"), gated, ""},
		{"k0s", k0s("{name: " + gate + ", enabled: true}"), "", ""},
		{"for another component", k0s("{name: " + gate + ", enabled: true, components: [kubelet]}"), gated, ""},
		{"Kubespray", kubespray + "kube_feature_gates: [" + gate + "=true]", "", ""},
		{"kube-proxy's own replace those", kubespray + "kube_feature_gates: [" + gate + "=true]\nkube_proxy_feature_gates: [Other=true]", gated, ""},
		{"kOps", kops("kubeProxy: {proxyMode: nftables, featureGates: {" + gate + ": 'true'}}"), "", ""},
		{"the API server's limit", apiServer(huge), "service-size", ""},
		{"lifted by its flag", apiServer(huge + ", '--feature-gates=Other=true," + lifts + "=true'"), "", ""},
		{"or by kOps", kops("serviceClusterIPRange: 10.0.0.0/8, kubeAPIServer: {featureGates: {" + lifts + ": 'true'}}"), "", ""},
	})
}

func TestKubeProxySkipsItsKernelCheck(t *testing.T) {
	files := func(value string) string {
		return object("v1", "Node", "a", "status: {nodeInfo: {kernelVersion: 4.18.0-553.el8.x86_64}}") + daemonSet("kube-proxy", "",
			"image: 'k/kube-proxy:v1.34.3', args: [--proxy-mode=nftables], env: [{name: KUBE_PROXY_NFTABLES_SKIP_KERNEL_VERSION_CHECK, value: '"+value+"'}]")
	}
	checkOutcomes(t, []outcome{{"set", files("1"), "", ""}, {"to anything", files("false"), "", ""}, {"empty", files(""), "kernel-too-old", ""}})
}

func TestClusterAPIUsesTheClustersRanges(t *testing.T) {
	cluster := func(network string) string {
		return object("cluster.x-k8s.io/v1beta1", "Cluster", "c", "spec: {clusterNetwork: {"+network+"}, controlPlaneEndpoint: {host: 10.32.0.9}}")
	}
	controlPlane := func(networking string) string {
		return object("controlplane.cluster.x-k8s.io/v1beta1", "KubeadmControlPlane", "c", "spec: {kubeadmConfigSpec: {clusterConfiguration: {networking: {"+networking+"}}}}")
	}
	checkOutcomes(t, []outcome{
		{"they differ", cluster("pods: {cidrBlocks: [10.32.0.0/16]}") + controlPlane("podSubnet: 10.33.0.0/16"), "overlap-pod-vip refused-value?", "1.11 and later ignore it"},
		{"they agree", cluster("pods: {cidrBlocks: [10.33.0.0/16]}") + controlPlane("podSubnet: 10.33.0.0/16"), "", ""},
		{"the Cluster has none", cluster("") + controlPlane("serviceSubnet: 10.40.0.0/16"), "refused-value?", "clusterNetwork.services.cidrBlocks"},
		{"the Cluster is not given", controlPlane("podSubnet: 10.33.0.0/25"), "node-mask", ""},
	})
}

func TestKubesprayWantsStrictARPUnlessKubeProxyIsRemoved(t *testing.T) {
	const replaced = "kube_pods_subnet: 10.32.0.0/16\nkube_network_plugin: cilium\ncilium_kube_proxy_replacement: true\n"
	const kubeVIP = "kube_vip_enabled: true\nkube_vip_arp_enabled: true\n"
	checkOutcomes(t, []outcome{
		{"kube-vip", replaced + kubeVIP, "flag-conflict", "kube_proxy_remove: true"},
		{"MetalLB", replaced + "metallb_enabled: true", "flag-conflict", ""},
		{"removed", replaced + kubeVIP + "kube_proxy_remove: true", "", ""},
		{"strict", replaced + kubeVIP + "kube_proxy_strict_arp: true", "", ""},
	})
}

func TestAKubeadmConfigHasAllItsMaskFlags(t *testing.T) {
	checkOutcomes(t, []outcome{{"beside the variables that it is made from", "-- vars.yml --\nkube_pods_subnet: 10.32.0.0/16\n-- kubeadm.yaml --\n" +
		kubeadm("networking: {podSubnet: 10.32.0.0/16}, controllerManager: {extraArgs: [{name: node-cidr-mask-size, value: '25'}]}"), "", ""}})
}

func TestOnlyAnObjectIsTakenForAMisspelledNode(t *testing.T) {
	assert.Empty(t, read(t, kubeadm("")+"---\n{kind: Settings, spec: {podCIDR: 10.32.0.0/16}}").Nodes)
	assert.Len(t, read(t, kubeadm("")+object("v1", "Nodee", "a", "spec: {podCIDR: 10.32.0.0/24}")).Nodes, 1)
}
