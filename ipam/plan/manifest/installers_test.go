package manifest_test

import "testing"

const (
	defaultServices = "service=10.96.0.0/12,default"
	k3sDefaults     = "pod=10.42.0.0/16,default service=10.43.0.0/16,default"
	talosWhole      = "version: v1alpha1\nmachine: {type: controlplane}\n"
)

func TestKubeadm(t *testing.T) {
	pods := "networking: {podSubnet: 10.32.0.0/16}"
	initConfig := func(fields string) string {
		return "---\n{apiVersion: kubeadm.k8s.io/v1beta3, kind: InitConfiguration, " + fields + "}\n"
	}
	checkReadings(t, []reading{
		{"with no pod range nothing allocates", kubeadm("kubernetesVersion: stable-1.30"), defaultServices, "version:1.30,allocator:cni", ""},
		{"a version that is no release", kubeadm(pods + ", kubernetesVersion: latest"), "pod=10.32.0.0/16 " + defaultServices, "", ""},
		{"v1beta2", "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\nnetworking: {podSubnet: 10.32.0.0/25}\n" +
			"controllerManager: {extraArgs: {node-cidr-mask-size: '26'}}", "pod=10.32.0.0/25 " + defaultServices, "ipv4Bits:26", ""},
		{"ranges only in flags", kubeadm("apiServer: {extraArgs: [{name: service-cluster-ip-range, value: 10.40.0.0/20}]}, " +
			"controllerManager: {extraArgs: [{name: cluster-cidr, value: 10.32.0.0/16}, {name: allocate-node-cidrs, value: 'true'}]}"),
			"pod=10.32.0.0/16 service=10.40.0.0/20", "", "flag-conflict"},
		{"a flag overrides the field", kubeadm(pods + ", controllerManager: {extraArgs: [{name: cluster-cidr, value: 10.33.0.0/16}]}"),
			"pod=10.32.0.0/16 pod=10.33.0.0/16 " + defaultServices, "", "contradiction?"},
		{"an address as endpoint", kubeadm(pods + ", controlPlaneEndpoint: '[2001:db8::9]:6443'"),
			"pod=10.32.0.0/16 " + defaultServices + " vip=2001:db8::9/128", "endpoint:[2001:db8::9]:6443", ""},
		{"a name as endpoint", kubeadm(pods + ", controlPlaneEndpoint: 'k8s.example.test:443'"),
			"pod=10.32.0.0/16 " + defaultServices, "endpoint:k8s.example.test:443", ""},
		{"loopback as endpoint", kubeadm(pods + ", controlPlaneEndpoint: '127.0.0.1:6445'"),
			"pod=10.32.0.0/16 " + defaultServices, "endpoint:127.0.0.1:6445", ""},
		{"proxy disabled", kubeadm(pods+", proxy: {disabled: true}") + proxyConfig("mode: ipvs"), "pod=10.32.0.0/16 " + defaultServices, "proxyDisabled:true", ""},
		{"init has no defaults", initConfig("localAPIEndpoint: {advertiseAddress: 192.0.2.4, bindPort: 8443}, skipPhases: [addon/kube-proxy], " +
			"nodeRegistration: {kubeletExtraArgs: {node-ip: '192.0.2.5,2001:db8::5', max-pods: '200'}}"),
			"node=192.0.2.4/32,advertised node=192.0.2.5/32 node=2001:db8::5/128", "podsPerNode:200,apiPort:8443,proxyDisabled:true", ""},
		{"unspecified is no address", initConfig("localAPIEndpoint: {advertiseAddress: 0.0.0.0}, nodeRegistration: {kubeletExtraArgs: {node-ip: '::'}}"), "", "", ""},
		{"bad address and port", initConfig("localAPIEndpoint: {advertiseAddress: 192.0.2.4/24, bindPort: 70000}"), "", "", "invalid-value invalid-value"},
		{"join", "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\ncontrolPlane: {localAPIEndpoint: {advertiseAddress: 192.0.2.6}}",
			"node=192.0.2.6/32,advertised", "", ""},
		{"the shape of other flags is not ours", kubeadm(pods + ", apiServer: {extraArgs: {v: 2}}"), "pod=10.32.0.0/16 " + defaultServices, "", ""},
		{"kubelet", "kind: KubeletConfiguration\nclusterDNS: [10.96.0.10, 10.96.0.10]\nmaxPods: [250]", "", "podsPerNode:250,dns:[10.96.0.10]", "refused-value"},
		{"kinds left out in ConfigMaps", configMap("kubeadm-config", "ClusterConfiguration", pods) + configMap("kubelet-config-1.23", "kubelet", "maxPods: 64") +
			configMap("kube-proxy", "config.conf", "mode: ipvs"), "pod=10.32.0.0/16 " + defaultServices, "podsPerNode:64,proxy:{mode:ipvs}", ""},
		{"a broken ConfigMap", configMap("kubeadm-config", "ClusterConfiguration", "a: [b"), "", "", "invalid-value"},
		{"a template in a ConfigMap", configMap("kubeadm-config", "ClusterConfiguration", "networking:\n  podSubnet: {{ b }}/16"), defaultServices, "", "unresolved-value"},
	})
}

func TestK3s(t *testing.T) {
	checkReadings(t, []reading{
		{"a server", "tls-san: [192.0.2.9]", k3sDefaults, "", ""},
		{"told by what it disables", "disable: [traefik]", k3sDefaults, "", ""},
		{"an agent has no defaults", "server: https://192.0.2.9:6443\ntoken: x\nnode-ip: 192.0.2.3\nnode-external-ip: 198.51.100.3",
			"node=192.0.2.3/32 node=198.51.100.3/32", "", ""},
		{"IPv6 defaults", "cluster-init: true\nnode-ip: 2001:db8::3", "pod=fd00:42::/56,default service=fd00:43::/112,default node=2001:db8::3/128", "", ""},
		{"a list of comma strings", "cluster-cidr: ['10.32.0.0/16,fd00:32::/56']\nservice-cidr: [10.40.0.0/16, 'fd00:40::/112']\ncluster-dns: 10.40.0.10",
			"pod=10.32.0.0/16 pod=fd00:32::/56 service=10.40.0.0/16 service=fd00:40::/112", "dns:[10.40.0.10]", ""},
		{"a space", "cluster-cidr: '10.32.0.0/16, fd00:32::/56'", "pod=10.32.0.0/16 pod=fd00:32::/56 service=10.43.0.0/16,default", "", "refused-value family-mismatch"},
		{"leading zeros", "cluster-cidr: 10.032.0.0/16", "pod=10.32.0.0/16 service=10.43.0.0/16,default", "", "refused-value"},
		{"args", "kube-controller-manager-arg: --node-cidr-mask-size=22\nkubelet-arg: [max-pods=500]\nadvertise-address: 192.0.2.3\n" +
			"kube-proxy-arg: [proxy-mode=ipvs, ipvs-strict-arp, ipvs-exclude-cidrs=10.0.0.2/32, ipvs-exclude-cidrs+=10.0.0.3/32, ipvs-exclude-cidrs-=10.0.0.1/32]",
			k3sDefaults + " node=192.0.2.3/32,advertised",
			"ipv4Bits:22,podsPerNode:500,proxy:{mode:ipvs,ipvs:{excludeCIDRs:[10.0.0.1/32,10.0.0.2/32,10.0.0.3/32],strictARP:true}}", ""},
		{"its own default mode", "kube-proxy-arg: [detect-local-mode=NodeCIDR]", "", "proxy:{mode:iptables,detectLocalMode:NodeCIDR}", ""},
		{"RKE2 has the same", "cni: canal\nnode-ip: 2001:db8::3\nkube-proxy-arg: [ipvs-strict-arp]",
			"pod=fd00:42::/56,default service=fd00:43::/112,default node=2001:db8::3/128", "proxy:{mode:iptables,ipvs:{strictARP:true}}", ""},
		{"its port", "cluster-init: true\nhttps-listen-port: 443", k3sDefaults, "apiPort:443", ""},
		{"no proxy", "disable-kube-proxy: true", k3sDefaults, "proxyDisabled:true", ""},
		{"RKE2's Calico takes the pod range", "cni: [multus, calico]\ncluster-cidr: 10.32.0.0/16",
			"pod=10.32.0.0/16 pod=10.32.0.0/16,default service=10.43.0.0/16,default", "", ""},
		{"drop-ins replace and append", `-- k3s/config.yaml --
cluster-cidr: 10.30.0.0/16
kube-controller-manager-arg: [node-cidr-mask-size=25]
-- k3s/config.yaml.d/10.yaml --
cluster-cidr: 10.32.0.0/16
kube-controller-manager-arg: [node-cidr-mask-size-ipv4=26]
-- k3s/config.yaml.d/20.yaml --
cluster-cidr+: fd00:32::/56
kube-controller-manager-arg+: [node-cidr-mask-size-ipv6=72]
`, "pod=10.32.0.0/16 pod=fd00:32::/56 service=10.43.0.0/16,default", "ipv4Bits:26,ipv6Bits:72", "family-mismatch"},
		{"a drop-in away from its folder", "-- a.yaml --\ncluster-cidr+: fd00:32::/56\n-- config.yaml --\ncluster-cidr: 10.32.0.0/16\n",
			"pod=10.32.0.0/16 pod=fd00:32::/56 service=10.43.0.0/16,default", "", "family-mismatch"},
		{"a drop-in alone has no defaults", "-- C:\\rke2\\config.yaml.d\\net.yaml --\ncluster-cidr: 10.32.0.0/16\n", "pod=10.32.0.0/16", "", ""},
		{"servers that differ", "-- a.yaml --\ncluster-cidr: 10.32.0.0/16\n-- b.yaml --\ncluster-cidr: 10.33.0.0/16\n",
			"pod=10.32.0.0/16 service=10.43.0.0/16,default", "", "contradiction"},
		{"Rancher", object("provisioning.cattle.io/v1", "Cluster", "c", "spec: {kubernetesVersion: v1.31.4+rke2r1, rkeConfig: "+
			"{machineGlobalConfig: {cni: cilium}, chartValues: {rke2-cilium: {kubeProxyReplacement: true}}}}"), k3sDefaults, "version:1.31,proxyDisabled:true", ""},
	})
}

func TestTalos(t *testing.T) {
	const defaults = "pod=10.244.0.0/16,default " + defaultServices
	patch := func(pods string) string { return "cluster: {network: {podSubnets: [" + pods + "]}}\n" }
	doc := talosDocument
	checkReadings(t, []reading{
		{"whole", talosWhole + "cluster: {controlPlane: {endpoint: 'https://user:pass@192.0.2.9:6443/x'}, apiServer: {image: 'k/kube-apiserver:v1.33.1'}}",
			defaults + " vip=192.0.2.9/32", "version:1.33,endpoint:192.0.2.9:6443", ""},
		{"a patch has no defaults", "version: v1alpha1\n" + patch("10.32.0.0/16"), "pod=10.32.0.0/16", "", ""},
		{"a patch replaces", "-- a.yaml --\n" + patch("10.32.0.0/16") + "-- b.yaml --\n" + talosWhole + patch("10.244.0.0/16"),
			"pod=10.32.0.0/16 " + defaultServices, "", ""},
		{"the later patch wins", "-- a.yaml --\n" + patch("10.32.0.0/16") + "-- b.yaml --\n" + patch("10.33.0.0/16"), "pod=10.33.0.0/16", "", "contradiction?"},
		{"two clusters", "-- a.yaml --\n" + talosWhole + "cluster: {clusterName: a}\n-- b.yaml --\n" + talosWhole + "cluster: {clusterName: b}\n", defaults, "", "several-clusters"},
		{"deleting", "cluster: {network: {podSubnets: {$patch: delete}}}", "", "", ""},
		{"JSON patch", "- {op: replace, path: /cluster/network/podSubnets, value: [10.32.0.0/16]}\n- {op: remove, path: /cluster/proxy}\n" +
			"- {op: add, path: /machine/network/interfaces/0/vip, value: {ip: 192.0.2.9}}", "pod=10.32.0.0/16 vip=192.0.2.9/32", "", ""},
		{"JSON patch to one item", `[{"op": "add", "path": "/cluster/network/podSubnets/-", "value": "fd00::/56"}]`, "", "", "unresolved-value"},
		{"links", "machine: {kubelet: {nodeIP: {validSubnets: [10.0.0.0/8]}, clusterDNS: [10.96.0.10], extraConfig: {maxPods: 150}}, network: {interfaces: [" +
			"{addresses: [192.0.2.3/24, 169.254.116.108/32], vlans: [{cidr: 198.51.100.3, vip: {ip: 198.51.100.9}}]}]}}",
			"node=192.0.2.3/32 node=192.0.2.0/24 node=198.51.100.3/32 vip=198.51.100.9/32", "podsPerNode:150,dns:[10.96.0.10]", ""},
		{"bare numbers in flags", "cluster: {controllerManager: {extraArgs: {node-cidr-mask-size-ipv6: 80}}}", "", "ipv6Bits:80", ""},
		{"its own default mode", "cluster: {proxy: {extraArgs: {nodeport-addresses: 'primary'}}}", "", "proxy:{mode:nftables,nodePortAddresses:[primary]}", ""},
		{"a flag wins over the mode", "cluster: {proxy: {mode: nftables, extraArgs: {proxy-mode: ipvs}}}", "", "proxy:{mode:ipvs}", ""},
		{"inline manifests", `cluster: {inlineManifests: [{contents: "apiVersion: metallb.io/v1beta1\nkind: IPAddressPool\nspec: {addresses: [192.0.2.16/28]}"}]}`,
			"loadbalancer=192.0.2.16/28", "", ""},
		{"documents", doc("KubeNetworkConfig", "podSubnets: [10.32.0.0/16], serviceSubnets: [10.40.0.0/16], nodeCIDRMaskSizeIPv4: 25, nodeCIDRMaskSizeIPv6: 64") +
			doc("KubeProxyConfig", "enabled: true, mode: ipvs, config: {ipvs: {strictARP: true}}") + doc("KubeClusterConfig", "endpoint: 'https://k.example.test'") +
			doc("Layer2VIPConfig", "name: 192.0.2.9") + doc("LinkConfig", "addresses: [{address: 192.0.2.3/24}]") + doc("KubeletConfig", "config: {maxPods: 100}") +
			doc("KubeAPIServerConfig", "image: 'k:v1.36.0'") + doc("KubeControllerManagerConfig", "extraArgs: {allocate-node-cidrs: false}") +
			doc("KubeInlineManifestConfig", `manifest: "{apiVersion: metallb.io/v1beta1, kind: L2Advertisement}"`),
			"pod=10.32.0.0/16 service=10.40.0.0/16 node=192.0.2.3/32 node=192.0.2.0/24 vip=192.0.2.9/32",
			"version:1.36,ipv4Bits:25,ipv6Bits:64,allocator:cni,podsPerNode:100,endpoint:k.example.test,proxy:{mode:ipvs,ipvs:{strictARP:true}},layer2:true", ""},
		{"enabled is the opposite of disabled", doc("KubeProxyConfig", "enabled: false"), "", "proxyDisabled:true", ""},
		{"the document refuses host bits", doc("KubeNetworkConfig", "podSubnets: [10.32.0.1/16]"), "pod=10.32.0.0/16", "", "refused-value"},
		{"the document beside the section", talosWhole + "cluster: {network: {dnsDomain: x}}\n" + doc("KubeNetworkConfig", "podSubnets: [10.32.0.0/16]"),
			"pod=10.32.0.0/16 " + defaultServices, "", "flag-conflict"},
		{"as talosctl prints it", "metadata: {type: MachineConfigs.config.talos.dev}\nspec: '" + patch("10.32.0.0/16") + "'", "pod=10.32.0.0/16", "", ""},
		{"talhelper with an IPv6 endpoint", "{talosVersion: v1.9.0, nodes: [], endpoint: 'https://[2001:db8::9]:6443', inlineManifests: [{contents: '@./m.yaml'}]}",
			"pod=fc00:db8:10::/56,default service=fc00:db8:20::/112,default vip=2001:db8::9/128", "endpoint:[2001:db8::9]:6443", ""},
		{"talhelper", "clusterPodNets: [10.32.0.0/16]\npatches: ['@./p.yaml', 'cluster: {proxy: {disabled: true}}']\nnodes: [{networkInterfaces: [{vip: {ip: 192.0.2.9}}]}]",
			"pod=10.32.0.0/16 " + defaultServices + " vip=192.0.2.9/32", "proxyDisabled:true", ""},
	})
}

func TestKind(t *testing.T) {
	const defaults = "pod=10.244.0.0/16,default service=10.96.0.0/16,default"
	kind := func(fields string) string {
		return "---\n{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster, " + fields + "}\n"
	}
	checkReadings(t, []reading{
		{"defaults", kind("nodes: [{image: 'kindest/node:v1.32.2@sha256:00'}, {}]"), defaults, "version:1.32,expectedNodes:2", ""},
		{"IPv6", kind("networking: {ipFamily: ipv6, kubeProxyMode: none}"), "pod=fd00:10:244::/56,default service=fd00:10:96::/112,default", "proxyDisabled:true", ""},
		{"one range under dual", kind("networking: {ipFamily: dual, podSubnet: 10.32.0.0/16, disableDefaultCNI: true}, nodes: [{}]"),
			"pod=10.32.0.0/16 service=10.96.0.0/16,default service=fd00:10:96::/112,default", "", "family-mismatch?"},
		{"two ranges need dual", kind("networking: {podSubnet: '10.32.0.0/16,fd00::/56'}"), "pod=10.32.0.0/16 pod=fd00::/56 service=10.96.0.0/16,default", "", "flag-conflict family-mismatch?"},
		{"its own default mode", kind(`kubeadmConfigPatches: ["{kind: KubeProxyConfiguration, detectLocalMode: NodeCIDR}"]`), defaults, "proxy:{mode:iptables,detectLocalMode:NodeCIDR}", ""},
		{"no such family", kind("networking: {ipFamily: both}"), "", "", "invalid-value"},
		{"patches", kind(`networking: {serviceSubnet: 10.41.0.0/16, kubeProxyMode: nftables}, kubeadmConfigPatches: [` +
			`"{kind: ClusterConfiguration, networking: {serviceSubnet: 10.40.0.0/16}}", "{kind: KubeProxyConfiguration, mode: ipvs}"], ` +
			`nodes: [{kubeadmConfigPatches: ["{kind: KubeletConfiguration, maxPods: 30}", "{kind: JoinConfiguration, nodeRegistration: {kubeletExtraArgs: {node-ip: 192.0.2.3}}}"]}]`),
			"pod=10.244.0.0/16,default service=10.40.0.0/16 node=192.0.2.3/32", "expectedNodes:1,podsPerNode:30,proxy:{mode:ipvs}", ""},
		{"JSON patches", kind(`kubeadmConfigPatchesJSON6902: [{kind: ClusterConfiguration, patch: "[{op: add, path: /controllerManager/extraArgs/node-cidr-mask-size, value: '26'}]"}]`),
			defaults, "ipv4Bits:26", ""},
		{"two clusters", kind("name: a") + kind("name: b, networking: {podSubnet: 10.96.0.0/16}"), defaults, "", "several-clusters"},
	})
}

func TestClusterAPI(t *testing.T) {
	cluster := func(name, pods, more string) string {
		return object("cluster.x-k8s.io/v1beta1", "Cluster", name, "spec: {clusterNetwork: {pods: {cidrBlocks: ["+pods+"]}}, "+more+"}")
	}
	ref := func(name string) string { return "controlPlaneRef: {kind: KubeadmControlPlane, name: " + name + "}" }
	controlPlane := func(name, fields string) string {
		return object("controlplane.cluster.x-k8s.io/v1beta1", "KubeadmControlPlane", name, "spec: {"+fields+"}")
	}
	machines := func(of, replicas string) string {
		return object("cluster.x-k8s.io/v1beta1", "MachineDeployment", of+"-md", "spec: {clusterName: "+of+", replicas: "+replicas+"}")
	}
	checkReadings(t, []reading{
		{"endpoint and topology", cluster("a", "10.32.0.0/16", "controlPlaneEndpoint: {host: '2001:db8::9', port: 6443}, "+
			"topology: {version: v1.33.0, controlPlane: {replicas: 3}, workers: {machineDeployments: [{replicas: 4}]}}") + machines("a", "4"),
			"pod=10.32.0.0/16 vip=2001:db8::9/128", "version:1.33,expectedNodes:7,endpoint:[2001:db8::9]:6443", ""},
		{"only kubeadm limits the list", cluster("a", "10.32.0.0/16, 10.33.0.0/16", ""), "pod=10.32.0.0/16 pod=10.33.0.0/16", "", ""},
		{"and it does", cluster("a", "10.32.0.0/16, 10.33.0.0/16", ref("cp")), "pod=10.32.0.0/16 pod=10.33.0.0/16 " + defaultServices, "", "refused-value"},
		{"one range an item", cluster("a", "'10.32.0.0/16,fd00::/56'", ""), "pod=10.32.0.0/16 pod=fd00::/56", "", "refused-value"},
		{"kube-vip among its files", controlPlane("cp", `kubeadmConfigSpec: {files: [{path: /etc/kubernetes/manifests/v.yaml, content: `+
			`"{kind: Pod, spec: {containers: [{name: kube-vip, env: [{name: address, value: 192.0.2.9}]}]}}"}]}`), "vip=192.0.2.9/32", "", ""},
		{"the other cluster is left out whole", controlPlane("b-cp", "replicas: 5, version: v1.30.0") + controlPlane("a-cp", "replicas: 1, version: v1.33.0") +
			cluster("a", "10.32.0.0/16", ref("a-cp")) + cluster("b", "10.33.0.0/16", ref("b-cp")) + machines("a", "2") + machines("b", "90"),
			"pod=10.32.0.0/16 " + defaultServices, "version:1.33,expectedNodes:3", "several-clusters"},
		{"a template", cluster("${NAME}", "'${POD_CIDR:=10.32.0.0/16}'", "") + machines("a", "'${COUNT}'"), "", "", "unresolved-value"},
	})
}

func TestAddressesBesideTheRanges(t *testing.T) {
	provider := func(name, host string) string {
		return object("infrastructure.cluster.x-k8s.io/v1beta1", "AcmeCluster", name, "spec: {controlPlaneEndpoint: {host: "+host+", port: 443}}")
	}
	checkReadings(t, []reading{
		{"a provider's endpoint", object("cluster.x-k8s.io/v1beta1", "Cluster", "a", "spec: {infrastructureRef: {name: b}}") +
			provider("other", "192.0.2.8") + provider("b", "192.0.2.9"), "vip=192.0.2.9/32", "endpoint:192.0.2.9:443", ""},
		{"talhelper's nodes", "clusterPodNets: [10.32.0.0/16]\nnodes: [{ipAddress: '192.0.2.1, 192.0.2.2'}, {ipAddress: n.example.test}]",
			"pod=10.32.0.0/16 " + defaultServices + " node=192.0.2.1/32 node=192.0.2.2/32", "", ""},
	})
}
