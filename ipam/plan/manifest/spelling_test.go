package manifest_test

import "testing"

func TestMisspelledNodesKeepTheirBlocks(t *testing.T) {
	const (
		fields = "metadata: {name: a}, spec: {podCIDR: 10.32.0.0/24}"
		held   = "nodes:[{name:a,podCIDRs:10.32.0.0/24}]"
	)
	checkReadings(t, []reading{
		{"case, with no apiVersion", "items: [{kind: node, " + fields + "}]", "", held, "refused-value?"},
		{"plural", "{apiVersion: v1, kind: Nodes, " + fields + "}", "", held, "refused-value?"},
		{"group", "{apiVersion: core/v1, kind: Node, " + fields + "}", "", held, "refused-value?"},
		{"list", "{kind: nodelist, items: [{" + fields + "}, {metadata: {name: b}}]}", "", "nodes:[{name:a,podCIDRs:10.32.0.0/24},{name:b}]", "refused-value?"},
		{"list of kinds", "{kind: list, items: [{kind: Node, " + fields + "}]}", "", held, ""},
		{"no kinds", "items: [{apiVersion: v1, " + fields + "}, {apiVersion: v1, metadata: {name: b}}]", "", "nodes:[{name:a,podCIDRs:10.32.0.0/24},{name:b}]", ""},
		{"field", node("a", "podCidr: 10.32.0.0/24"), "", held, "refused-value?"},
		{"a letter of the field", node("a", "podCDIR: 10.32.0.0/24"), "", held, "refused-value?"},
		{"the list", node("a", "podCidrs: [10.32.0.0/24]"), "", held, "refused-value?"},
		{"spec", "{kind: Node, metadata: {name: a}, Spec: {podCIDR: 10.32.0.0/24}}", "", held, "refused-value?"},
		{"no block and no kind", "{apiVersion: v1, metadata: {name: a}, status: {addresses: []}}", "", "nodes:[{name:a}]", ""},
		{"another project's object", node("b", "") + "---\n{apiVersion: example.test/v1, kind: Site, " + fields + "}", "", "nodes:[{name:b}]", ""},
	})
}

func TestNearMissesAreNamed(t *testing.T) {
	const k3s = "pod=10.42.0.0/16,default service=10.43.0.0/16,default"
	const withCalico = "pod=10.42.0.0/16,default pod=10.42.0.0/16,default service=10.43.0.0/16,default"
	checkReadings(t, []reading{
		{"kind", object("v1", "configmap", "c", "data: {}"), "", "", "refused-value"},
		{"kubeadm's key", kubeadm("networking: {podsubnet: 10.32.0.0/16}"), defaultServices, "allocator:cni", "refused-value?"},
		{"kubeadm's indentation", kubeadm("serviceSubnet: 10.32.0.0/16"), defaultServices, "allocator:cni", "refused-value?"},
		{"k3s's key", "cluster-init: true\ncluster_cidr: 10.32.0.0/16", k3s, "", "refused-value?"},
		{"Talos' key", "cluster: {network: {dnsDomain: a, podsubnets: [10.32.0.0/16]}}", "", "", "refused-value?"},
		{"MetalLB's key", object("metallb.io/v1beta1", "IPAddressPool", "p", "spec: {Addresses: [192.0.2.0/28]}"), "", "", "refused-value?"},
		{"a letter of a kind", object("metallb.io/v1beta1", "IPAdressPool", "p", ""), "", "", "refused-value"},
		{"a letter of a group", object("metalb.io/v1beta1", "IPAddressPool", "p", ""), "", "", "refused-value"},
		{"no version", object("metallb.io", "IPAddressPool", "p", ""), "", "", "refused-value"},
		{"the key of the kind", "{apiVersion: metallb.io/v1beta1, Kind: IPAddressPool}", "", "", "refused-value?"},
		{"the key of the version", "{apiversion: metallb.io/v1beta1, kind: IPAddressPool}", "", "", "refused-value?"},
		{"no kind", object("metallb.io/v1beta1", "''", "p", ""), "", "", "refused-value?"},
		{"full-width letters", object("metallb.io/v1beta1", "ＩＰAddressPool", "p", ""), "", "", "refused-value?"},
		{"a ConfigMap with no kind", "{apiVersion: v1, data: {cidr-global: 192.0.2.0/28}}", "loadbalancer=192.0.2.0/28", "", "refused-value?"},
		{"a letter of a key", object("metallb.io/v1beta1", "IPAddressPool", "p", "spec: {adresses: [192.0.2.0/28]}"), "", "", "refused-value?"},
		{"a key above", object("metallb.io/v1beta1", "IPAddressPool", "p", "sepc: {addresses: [192.0.2.0/28]}"), "", "", "refused-value?"},
		{"another word", object("metallb.io/v1beta1", "IPAddressPool", "p", "spec: {ranges: [192.0.2.0/28]}"), "", "", "refused-value?"},
		{"Calico's key", object("projectcalico.org/v3", "IPPool", "p", "spec: {cdir: 10.32.0.0/16}"), "", "", "refused-value?"},
		{"a ServiceCIDR's key", object("networking.k8s.io/v1", "ServiceCIDR", "s", "spec: {cidr: [10.32.0.0/16]}"), "", "", "refused-value?"},
		{"Cilium's blocks", object("cilium.io/v2", "CiliumLoadBalancerIPPool", "p", "spec: {block: [{cidr: 192.0.2.0/28}]}"), "", "", "refused-value?"},
		{"Cilium's block", object("cilium.io/v2", "CiliumLoadBalancerIPPool", "p", "spec: {blocks: [{cird: 192.0.2.0/28}]}"), "", "", "refused-value?"},
		{"kube-vip's pool", configMap("kubevip", "rang-global", "192.0.2.1-192.0.2.9"), "", "", "refused-value?"},
		{"Flannel's key", `{"Networks": "10.32.0.0/16", "Backend": {"Type": "vxlan"}}`, "", "", "refused-value?"},
		{"kube-proxy's key", proxyConfig("ipvs: {excludeCidrs: []}"), "", "proxy:{}", "refused-value?"},
		{"a flag", kubeadm("apiServer: {extraArgs: [{name: service-cluster-ip-ranges, value: 10.32.0.0/16}]}"), defaultServices, "allocator:cni", "refused-value?"},
		{"a Service's key", object("v1", "Service", "s", "spec: {externalIP: [192.0.2.1]}"), "", "", "refused-value?"},
		{"RKE2's CNI", "cni: Calico", withCalico, "", "refused-value"},
		{"RKE2's second CNI", "cni: [multus, calico.]", withCalico, "", "refused-value"},
	})
}
