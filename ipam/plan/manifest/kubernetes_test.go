package manifest_test

import "testing"

func TestNodes(t *testing.T) {
	checkReadings(t, []reading{
		{"all fields", "kind: Node\nmetadata: {name: a, labels: {node-role.kubernetes.io/control-plane: ''}}\nspec: {podCIDR: 'fd00::/64', podCIDRs: ['fd00::/64', 10.32.0.0/24]}\n" +
			"status: {nodeInfo: {operatingSystem: windows, kernelVersion: '10.0', kubeletVersion: v1.31.2+k3s1}, addresses: [{type: ExternalIP, address: 198.51.100.3}, " +
			"{type: Hostname, address: a}, {type: InternalIP, address: 192.0.2.3}, {type: ExternalIP, address: 192.0.2.3}]}", "",
			"nodes:[{name:a,podCIDRs:fd00::/64,10.32.0.0/24,addresses:[192.0.2.3,198.51.100.3],controlPlane:true,os:windows,kernel:10.0,kubelet:1.31}]", ""},
		{"sorted", node("b", "") + node("a", "podCIDR: ''"), "", "nodes:[{name:a},{name:b}]", ""},
		{"oddly written", node("a", "podCIDR: 10.010.0.5/24, podCIDRs: [10.10.0.0/24, 'FD00::/64']"), "", "nodes:[{name:a,podCIDRs:10.10.0.0/24,fd00::/64,written:10.10.0.0/24,FD00::/64}]", ""},
		{"podCIDR wins", node("a", "podCIDR: 10.32.0.0/24, podCIDRs: [10.32.1.0/24, 'fd00::/64']"), "", "nodes:[{name:a,podCIDRs:10.32.0.0/24}]", "contradiction?"},
		{"garbage", node("a", "podCIDR: garbage"), "", "nodes:[{name:a,unreadable:true}]", "invalid-value"},
		{"half garbage", node("a", "podCIDRs: [garbage, 'fd00::/64']"), "", "nodes:[{name:a,podCIDRs:fd00::/64,unreadable:true}]", "invalid-value"},
		{"two of a family", node("a", "podCIDRs: [10.32.0.0/24, 10.32.1.0/24]"), "", "nodes:[{name:a,podCIDRs:10.32.0.0/24,unreadable:true}],held:[{role:pod,name:a,range:10.32.1.0/24}]", "refused-value"},
		{"redacted", node("a", "podCIDR: '***HIDDEN***/25'"), "", "nodes:[{name:a,unreadable:true}]", "unresolved-value"},
		{"twice", node("a", "") + node("a", "podCIDR: 10.32.0.0/24") + node("a", "podCIDRs: [10.32.0.0/24]"), "", "nodes:[{name:a,podCIDRs:10.32.0.0/24}]", ""},
		{"twice, differently", node("a", "podCIDR: 10.32.0.0/24") + node("a", "podCIDR: 10.32.1.0/24"), "", "nodes:[{name:a,podCIDRs:10.32.0.0/24}],held:[{role:pod,name:a,range:10.32.1.0/24}]", "contradiction"},
		{"raw list", `{"kind": "NodeList", "items": [{"metadata": {"name": "a", "managedFields": [{"f:podCIDR": "x"}]}}]}`, "", "nodes:[{name:a}]", ""},
		{"items cut out of one", `[{"metadata": {"name": "a"}, "spec": {}}, {"metadata": {"name": "p"}, "spec": {"containers": []}}]` +
			`{"metadata": {"name": "b"}, "spec": {"podCIDR": "10.32.0.0/24"}}`, "", "nodes:[{name:a},{name:b,podCIDRs:10.32.0.0/24}]", ""},
		{"mixed list", "kind: List\nitems: [{apiVersion: longhorn.io/v1, kind: Node, metadata: {name: x}}, {kind: Node, metadata: {name: a}}]", "", "nodes:[{name:a}]", ""},
		{"kinds in the wrong case", object("v1", "node", "a", "") + object("v1", "POD", "b", ""), "", "nodes:[{name:a}]", "refused-value? refused-value"},
		{"empty lists", "kind: List\nitems: []\n---\nkind: NodeList\nitems: null", "", "", ""},
	})
}

func TestRangeObjects(t *testing.T) {
	service := func(name, cidrs string) string {
		return object("networking.k8s.io/v1", "ServiceCIDR", name, "spec: {cidrs: ["+cidrs+"]}")
	}
	clusterCIDR := func(spec string) string {
		return object("networking.x-k8s.io/v1", "ClusterCIDR", "c", "spec: {"+spec+"}")
	}
	checkReadings(t, []reading{
		{"the first ServiceCIDR displaces a default", "cluster-init: true\n" + service("kubernetes", "10.40.0.0/16"), "pod=10.42.0.0/16,default service=10.40.0.0/16", "", ""},
		{"others do not", "cluster-init: true\n" + service("more", "10.40.0.0/16"), "pod=10.42.0.0/16,default service=10.40.0.0/16 service=10.43.0.0/16,default", "", ""},
		{"host bits, not a length", "cluster-init: true\n" + clusterCIDR("ipv4: 10.32.0.0/16, ipv6: 'fd00::/112', perNodeHostBits: 8"),
			"pod=10.32.0.0/16x24 pod=fd00::/112x120 service=10.43.0.0/16,default", "allocator:tolerant", "family-mismatch?"},
		{"a length for host bits", clusterCIDR("ipv4: 10.32.0.0/16, perNodeHostBits: 24"), "pod=10.32.0.0/16", "allocator:tolerant", "refused-value"},
		{"no host bits", clusterCIDR("ipv4: 10.32.0.0/16"), "pod=10.32.0.0/16", "allocator:tolerant", "refused-value"},
		{"the wrong field", clusterCIDR("ipv4: 'fd00::/112', perNodeHostBits: 8"), "pod=fd00::/112x120", "allocator:tolerant", "refused-value"},
	})
}

func TestControlPlane(t *testing.T) {
	const manager = "kube-controller-manager"
	checkReadings(t, []reading{
		{"flags in two items", pod("image: x, command: [/hyperkube, controller-manager], args: [--allocate-node-cidrs, --cluster-cidr, 10.32.0.0/16]"), "pod=10.32.0.0/16", "", ""},
		{"a shell script", pod(`image: x, command: [sh, -ec, "# --cluster-cidr=old\nexec /bin/kube-controller-manager --allocate-node-cidrs=true \\\n` +
			`  --cluster-cidr='10.32.0.0/16' --node_cidr_mask_size 25 1>>/log 2>&1"]`), "pod=10.32.0.0/16", "ipv4Bits:25", ""},
		{"told by its image", pod("image: 'r.test:5000/kube-controller-manager-arm64:v1.30.0', args: [--allocate-node-cidrs, '--cluster-cidr=$(PODS)'], " +
			"env: [{name: PODS, value: 10.32.0.0/16}]"), "pod=10.32.0.0/16", "", ""},
		{"not allocating", component(manager, "--cluster-cidr=10.32.0.0/16, 10.33.0.0/16", "--node-cidr-mask-size-ipv6=64"),
			"pod=10.32.0.0/16 pod=10.33.0.0/16", "ipv6Bits:64,allocator:cni", ""},
		{"a patch turns nothing off", pod("name: kube-controller-manager, args: [--node-cidr-mask-size=80]"), "", "ipv6Bits:80", ""},
		{"the cloud allocates", component(manager, "--allocate-node-cidrs", "--cidr-allocator-type=CloudAllocator"), "", "allocator:cloud", ""},
		{"what runs overrides what was configured", kubeadm("networking: {podSubnet: 10.32.0.0/16}, controllerManager: {extraArgs: [{name: node-cidr-mask-size, value: '24'}]}") +
			component(manager, "--allocate-node-cidrs", "--cluster-cidr=10.33.0.0/16", "--node-cidr-mask-size-ipv4=25"),
			"pod=10.32.0.0/16 pod=10.33.0.0/16 " + defaultServices, "ipv4Bits:25", "contradiction?"},
		{"two that differ", component(manager, "--allocate-node-cidrs", "--cluster-cidr=10.32.0.0/16") + component(manager, "--allocate-node-cidrs", "--cluster-cidr=10.33.0.0/16"),
			"pod=10.32.0.0/16", "", "contradiction"},
		{"the API server's default", component("kube-apiserver", "--advertise-address=192.0.2.3", "--secure-port=443"),
			"service=10.0.0.0/24,default node=192.0.2.3/32,advertised", "apiPort:443", ""},
		{"no reconciler", component("kube-apiserver", "--advertise-address=192.0.2.3", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=fd00::/112"),
			"service=fd00::/112 node=192.0.2.3/32", "", ""},
		{"an upgrade", kubeadm("kubernetesVersion: v1.32.0, networking: {podSubnet: 10.32.0.0/16}") + pod("image: 'k/kube-apiserver:v1.33.0'"),
			"pod=10.32.0.0/16 " + defaultServices, "version:1.33", "contradiction?"},
		{"a patch overrides no other tool", "cluster: {network: {podSubnets: [10.33.0.0/16]}}\n" + kubeadm("networking: {podSubnet: 10.32.0.0/16}"),
			"pod=10.32.0.0/16 " + defaultServices, "", "contradiction"},
		{"installers that agree", "cluster-cidr: 10.32.0.0/16\n" + kubeadm("networking: {podSubnet: 10.32.0.0/16, serviceSubnet: 10.40.0.0/16}"),
			"pod=10.32.0.0/16 pod=10.32.0.0/16 service=10.40.0.0/16", "", ""},
	})
}

func TestKubeProxy(t *testing.T) {
	const image, onWindows = "image: 'k/kube-proxy:v1.31.2'", "nodeSelector: {kubernetes.io/os: windows}"
	overlay := configMap("flannel", "cni-conf.json", `{"name": "flannel.4096", "type": "flannel", "delegate": {"type": "win-overlay"}}`)
	checkReadings(t, []reading{
		{"all fields", proxyConfig("mode: ipvs, clusterCIDR: '10.32.0.0/16,bogus', detectLocalMode: BridgeInterface, nodePortAddresses: [primary], featureGates: {A: true, B: false}, " +
			"ipvs: {strictARP: yes, excludeCIDRs: [1.1-2]}, detectLocal: {bridgeInterface: br0, interfaceNamePrefix: veth}"), "pod=10.32.0.0/16",
			"proxy:{mode:ipvs,clusterCIDR:10.32.0.0/16...,detectLocalMode:BridgeInterface,nodePortAddresses:[primary],featureGates:{A:true,B:false}," +
				"ipvs:{excludeCIDRs:[1.1-2],strictARP:true},detectLocal:{bridgeInterface:br0,interfaceNamePrefix:veth}}", ""},
		{"nothing set", proxyConfig("mode: '', nodePortAddresses: null"), "", "proxy:{}", ""},
		{"by its inner kind", configMap("any", "any", "kind: KubeProxyConfiguration\nmode: nftables"), "", "proxy:{mode:nftables}", ""},
		{"a config file silences flags", daemonSet("kube-proxy", "", image+", command: [kube-proxy, --config=/c, --proxy-mode=ipvs]"), "", "proxyVersion:1.31", ""},
		{"flags", daemonSet("kube-proxy", "", image+", command: [kube-proxy, --proxy-mode=ipvs, '--feature-gates=A=true']"), "", "proxy:{mode:ipvs,featureGates:{A:true}},proxyVersion:1.31", ""},
		{"modes that differ", proxyConfig("mode: ipvs") + proxyConfig("mode: iptables"), "", "proxy:{mode:ipvs}", "contradiction"},
		{"installed by hand", "disable-kube-proxy: true\n" + daemonSet("kube-proxy", "", image), k3sDefaults, "proxyVersion:1.31", ""},
		{"one for each OS", proxyConfig("mode: ipvs") + proxyConfig("mode: kernelspace, winkernel: {networkName: cbr0, sourceVip: 10.32.0.2, enableDSR: true}"), "",
			"proxy:{mode:ipvs},windows:{proxy:{mode:kernelspace,winkernel:{networkName:cbr0,sourceVip:10.32.0.2,enableDSR:true}}}", ""},
		{"a Windows config alone", proxyConfig("mode: kernelspace"), "", "proxy:{mode:kernelspace}", ""},
		{"KUBE_NETWORK", overlay + daemonSet("kp", onWindows, image+`, command: ['c:\k\kube-proxy.exe'], env: [{name: KUBE_NETWORK, value: flannel.4096}]`), "",
			"windows:{proxy:{winkernel:{networkName:flannel.4096}},proxyVersion:1.31,networkName:flannel.4096,overlay:true}", ""},
		{"a script finds the source VIP", overlay + daemonSet("kp", onWindows, image+", args: [start.ps1], env: [{name: KUBE_NETWORK, value: vxlan0}]"), "",
			"windows:{proxy:{winkernel:{networkName:vxlan0}},proxyVersion:1.31,networkName:flannel.4096}", ""},
		{"an unknown name is not a missing one", daemonSet("kp", onWindows, image+", args: ['--network-name=$(N)'], env: [{name: N, valueFrom: {a: b}}]"), "",
			"windows:{proxyVersion:1.31}", "unresolved-value"},
		{"a bridge", `{"name": "cbr0", "plugins": [{"type": "portmap"}, {"type": "sdnbridge"}]}`, "", "windows:{networkName:cbr0}", ""},
		{"Calico's ConfigMap", object("v1", "ConfigMap", "c", "data: {CALICO_NETWORKING_BACKEND: vxlan, CNI_BIN_DIR: x}"), "", "windows:{networkName:Calico,overlay:true}", ""},
	})
}

func TestBootstrap(t *testing.T) {
	const cloud = "image: k/acme-cloud-controller-manager, "
	const initializes = "tolerations: [{key: node.cloudprovider.kubernetes.io/uninitialized}]"
	checkReadings(t, []reading{
		{"ordinary", daemonSet("c", "", cloud+"args: [--allocate-node-cidrs, --cluster-cidr=10.32.0.0/16]"), "", "cloudRoutes:10.32.0.0/16,bootstrap:[{name:c,awaitsCloud:true}]", "bootstrap-deadlock"},
		{"ready", daemonSet("c", "hostNetwork: true, tolerations: [{operator: Exists}]", cloud+"args: [--kubeconfig=/k, --allocate-node-cidrs, --controllers=node-ipam]"), "",
			"bootstrap:[{name:c,hostNetwork:true,toleratesNotReady:true,directAPI:true,assignsPodCIDRs:true}]", ""},
		{"the wrong effect", daemonSet("c", "tolerations: [{key: node.kubernetes.io/not-ready, effect: NoExecute}, {key: node.cloudprovider.kubernetes.io/uninitialized}]",
			"image: k/acme-ccm, args: [--cloud-provider=acme], envFrom: [{configMapRef: {name: kubernetes-services-endpoint}}]"), "", "bootstrap:[{name:c,directAPI:true,optional:true}]", "bootstrap-deadlock?"},
		{"a static pod", object("v1", "Pod", "p", "spec: {hostNetwork: true, containers: [{"+cloud+"}]}"), "",
			"bootstrap:[{name:p,hostNetwork:true,toleratesNotReady:true,optional:true}]", ""},
		{"as vendors ship it", daemonSet("c", initializes, cloud), "", "bootstrap:[{name:c,optional:true}]", "bootstrap-deadlock?"},
		{"with routes", daemonSet("c", "hostNetwork: true, "+initializes, cloud+"args: [--allocate-node-cidrs]"), "", "bootstrap:[{name:c,hostNetwork:true,optional:true}]", "bootstrap-deadlock?"},
		{"with routes, from the pod network", daemonSet("c", initializes, cloud+"args: [--allocate-node-cidrs]"), "", "bootstrap:[{name:c}]", "bootstrap-deadlock"},
		{"without kube-proxy", "cluster: {proxy: {disabled: true}}\n" + daemonSet("c", initializes, cloud), "", "proxyDisabled:true,bootstrap:[{name:c,optional:true}]", "bootstrap-deadlock?"},
		{"kept off its own nodes", daemonSet("c", "", cloud), "", "bootstrap:[{name:c,awaitsCloud:true,optional:true}]", "bootstrap-deadlock"},
		{"it initializes them", daemonSet("c", "", cloud+"args: ['--controllers=cloud-node,route']"), "", "bootstrap:[{name:c,awaitsCloud:true,optional:true}]", "bootstrap-deadlock"},
		{"another workload does", daemonSet("c", "", cloud+"args: ['--controllers=*,-cloud-node']"), "", "", ""},
		{"ready but for kube-proxy", "cluster: {proxy: {disabled: true}}\n" + daemonSet("c", "hostNetwork: true, tolerations: [{operator: Exists}]", cloud), "", "proxyDisabled:true,bootstrap:[{name:c,hostNetwork:true,toleratesNotReady:true,optional:true}]", "bootstrap-deadlock?"},
		{"with routes turned off", daemonSet("c", initializes, cloud+"args: [--allocate-node-cidrs, '--controllers=*,-route']"), "", "bootstrap:[{name:c,optional:true}]", "bootstrap-deadlock?"},
		{"for another cluster", daemonSet("c", "", cloud+"args: [--kubeconfig=/k]"), "", "bootstrap:[{name:c,awaitsCloud:true,directAPI:true,optional:true}]", "bootstrap-deadlock?"},
		{"a patch", daemonSet("c", "", "name: cloud-controller-manager"), "", "", ""},
		{"node IPAM", daemonSet("n", "", "image: 'nodeipam:latest', args: ['--cluster-cidr=10.32.0.0/16,fd00::/48', --node-cidr-mask-size-ipv4=26], "+
			"env: [{name: KUBERNETES_SERVICE_HOST, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]"),
			"pod=10.32.0.0/16x26 pod=fd00::/48x64", "allocator:tolerant,bootstrap:[{name:n,directAPI:true,assignsPodCIDRs:true}]", "bootstrap-deadlock"},
		{"its pools", configMap("n", "pools.yaml", "pools: [{name: old, ranges: [10.16.0.0-10.16.2.255], draining: true}, {name: new, ranges: [10.32.0.0/16], ipv4Bits: 25}]"),
			"pod=10.16.0.0-10.16.2.255x24,draining pod=10.32.0.0/16x25", "allocator:tolerant", ""},
	})
}
