package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
)

func ipPool(name, spec string) string {
	return object("projectcalico.org/v3", "IPPool", name, "spec: {"+spec+"}")
}

func installation(spec string) string {
	return object("operator.tigera.io/v1", "Installation", "default", "spec: {"+spec+"}")
}

func operatorPools(pools string) string {
	return installation("calicoNetwork: {ipPools: [" + pools + "]}")
}

// envOf writes "A=1" as a container's env.
func envOf(variables ...string) string {
	var items []string
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		items = append(items, fmt.Sprintf("{name: %s, value: %q}", name, value))
	}
	return "env: [" + strings.Join(items, ", ") + "]"
}

func calicoNode(variables ...string) string {
	return daemonSet("c", "", "image: 'q/calico/node:v3.29.0', "+envOf(variables...))
}

func ciliumConfig(data string) string {
	return object("v1", "ConfigMap", "cilium-config", "data: {"+data+"}")
}

func nodeAt(name string, addresses ...string) string {
	return object("v1", "Node", name, "status: {addresses: [{type: InternalIP, address: "+strings.Join(addresses, "}, {type: InternalIP, address: ")+"}]}")
}

// A poolReading is some files, the pools of Calico or Cilium in them, and the findings of Read.
type poolReading struct{ name, files, pools, findings string }

func checkPools(t *testing.T, cni plan.Component, readings []poolReading) {
	t.Helper()
	for _, want := range readings {
		t.Run(want.name, func(t *testing.T) {
			c := read(t, want.files)
			var pools []string
			for _, n := range c.Networks {
				if n.Component == cni {
					pools = append(pools, strings.TrimPrefix(brief(n), "pod="))
				}
			}
			assert.Equal(t, want.pools, strings.Join(pools, " "))
			assert.Equal(t, want.findings, disagreements(c), "%v", plan.Check(c))
		})
	}
}

func TestCalicoNodePools(t *testing.T) {
	const stated, stock = "CALICO_IPV4POOL_CIDR=10.32.0.0/16", "FELIX_IPV6SUPPORT=false"
	dual := kubeadm("networking: {podSubnet: '10.32.0.0/16,fd00::/56'}")
	patch := func(variables ...string) string { return daemonSet("c", "", "name: calico-node, "+envOf(variables...)) }
	var everywhere []string
	for i := 16; i < 32; i++ {
		everywhere = append(everywhere, fmt.Sprintf("172.%d.0.1", i))
	}
	checkPools(t, plan.Calico, []poolReading{
		{"a host is in the default", calicoNode() + nodeAt("a", "192.168.1.1"), "172.16.0.0/16,default", ""},
		{"and in the next", calicoNode() + nodeAt("a", "192.168.1.1", "172.16.9.9"), "172.17.0.0/16,default", ""},
		{"and in all but the last", calicoNode() + nodeAt("a", append(everywhere[:15:15], "192.168.1.1")...), "172.31.0.0/16,default", ""},
		{"and in all", calicoNode() + nodeAt("a", append(everywhere, "192.168.1.1")...), "192.168.0.0/16,default", ""},
		{"a VIP is a host's address", calicoNode() + kubeadm("controlPlaneEndpoint: 192.168.1.1"), "172.16.0.0/16,default", ""},
		{"a stated pool stays", calicoNode("CALICO_IPV4POOL_CIDR=192.168.0.0/16") + nodeAt("a", "192.168.1.1"), "192.168.0.0/16", ""},
		{"so does kubeadm's", calicoNode() + kubeadm("networking: {podSubnet: 192.168.0.0/16}") + nodeAt("a", "192.168.1.1"), "192.168.0.0/16,default", ""},
		{"kubeadm's, not the flag", calicoNode(stock) + dual + component("kube-controller-manager", "--cluster-cidr=10.9.0.0/16"), "10.32.0.0/16,default", "contradiction?"},
		{"the flag, for want of kubeadm's", calicoNode() + component("kube-controller-manager", "--cluster-cidr=10.9.0.0/16"), "10.9.0.0/16,default", ""},
		{"not RKE2's", "cni: none\n" + calicoNode(), "192.168.0.0/16,default", ""},
		{"an unknown pod range", calicoNode() + kubeadm("networking: {podSubnet: '${PODS}'}"), "", "unresolved-value"},

		{"both families", calicoNode("CALICO_IPV6POOL_BLOCK_SIZE=120") + dual, "10.32.0.0/16,default fd00::/56x120,default", "family-mismatch?"},
		{"each family by itself", calicoNode("CALICO_IPV4POOL_CIDR=10.32.0.0/17") + dual, "10.32.0.0/17 fd00::/56,default", "family-mismatch?"},
		{"IPv4 even so", calicoNode() + kubeadm("networking: {podSubnet: 'fd00::/56'}"), "192.168.0.0/16,default fd00::/56,default", "family-mismatch"},
		{"IPv6 off", calicoNode("FELIX_IPV6SUPPORT=No") + dual, "10.32.0.0/16,default", "family-mismatch?"},
		{"IPv6 off, with a pool", calicoNode(stock, stated, "CALICO_IPV6POOL_CIDR=fd00::/56"), "10.32.0.0/16", "contradiction?"},
		{"a patch turns it on", patch("FELIX_IPV6SUPPORT=true") + calicoNode(stock) + dual, "10.32.0.0/16,default fd00::/56,default", "family-mismatch?"},
		{"a patch alone has no default", patch("FELIX_IPV6SUPPORT=true"), "", ""},
		{"a stated pool needs no pod range", calicoNode(stated) + kubeadm("networking: {podSubnet: '${PODS}'}"), "10.32.0.0/16", "unresolved-value"},
		{"a placeholder has none", calicoNode("CALICO_IPV4POOL_CIDR=${PODS}"), "", "unresolved-value"},

		{"none", calicoNode("CALICO_IPV4POOL_CIDR=none") + dual, "fd00::/56,default", "family-mismatch?"},
		{"none, too early", strings.Replace(calicoNode("CALICO_IPV4POOL_CIDR=none"), "3.29.0", "3.28.5", 1), "", "refused-value"},
		{"no default pools", calicoNode("NO_DEFAULT_POOLS=true") + dual, "", "family-mismatch?"},
		{"no default pools, but one", calicoNode("NO_DEFAULT_POOLS=true", stated), "", "flag-conflict"},
		{"policy only", calicoNode("CALICO_NETWORKING_BACKEND=none"), "", ""},

		{"a pool exists", calicoNode(stated) + ipPool("a", "cidr: 10.50.0.0/16"), "10.50.0.0/16", ""},
		{"of the other family", calicoNode(stated) + ipPool("a", "cidr: 'fd00::/56'"), "fd00::/56 10.32.0.0/16", ""},
		{"and is disabled", calicoNode(stated) + ipPool("a", "cidr: 10.32.0.0/16, disabled: true"), "10.32.0.0/16,draining", ""},
		{"an outside network is added later", calicoNode(stated) + ipPool("a", "cidr: 192.0.2.0/24, disabled: true"), "192.0.2.0/24,draining 10.32.0.0/16", ""},
	})
}

func TestCalicoOperatorPools(t *testing.T) {
	const outside, balancer = "{name: new, cidr: 10.50.0.0/16}", "cidr: 192.0.2.0/26, allowedUses: [LoadBalancer]"
	bounded := kubeadm("networking: {podSubnet: 10.32.0.0/16}")
	release := func(spec string) string {
		return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "tigera-operator", "spec: {"+spec+"}")
	}
	checkPools(t, plan.Calico, []poolReading{
		{"it ignores hosts", installation("") + nodeAt("a", "192.168.1.1"), "192.168.0.0/16,default", ""},
		{"on EKS", installation("kubernetesProvider: EKS, cni: {type: Calico}"), "172.16.0.0/16,default", ""},
		{"on EKS, with its CNI", installation("kubernetesProvider: EKS"), "", ""},
		{"only the families of kubeadm", installation("") + kubeadm("networking: {podSubnet: 'fd00::/56'}"), "fd00::/56,default", "family-mismatch"},
		{"kind's default", installation("") + object("kind.x-k8s.io/v1alpha4", "Cluster", "k", "networking: {}"), "10.244.0.0/16,default", ""},
		{"a flag overrides kind's default", operatorPools("{cidr: 10.244.0.0/16}") + object("kind.x-k8s.io/v1alpha4", "Cluster", "k", "networking: {}") +
			component("kube-controller-manager", "--cluster-cidr=10.244.0.0/16"), "10.244.0.0/16", ""},
		{"bundled with RKE2", "cni: calico\ncluster-cidr: 10.32.0.0/16,fd00::/56\nservice-cidr: 10.40.0.0/16,fd00:1::/112\n", "10.32.0.0/16,default fd00::/56,default", ""},
		{"and configured", "cni: calico\n" + installation("calicoNetwork: {mtu: 1400}"), "10.42.0.0/16,default", ""},
		{"and given a pool", "cni: calico\n" + operatorPools(outside), "10.50.0.0/16", ""},
		{"the chart's defaults", release("values: {installation: {registry: r}}"), "192.168.0.0/16,default", ""},
		{"with values elsewhere", release("valuesFrom: [{name: v}], values: {installation: {registry: r}}"), "", ""},
		{"no Installation", "installation: {enabled: false, kubernetesProvider: ''}", "", ""},

		{"no podSubnet", operatorPools(outside) + kubeadm(""), "10.50.0.0/16", "pod-range-mismatch"},
		{"no podSubnet and no pool", installation("") + kubeadm(""), "", "pod-range-mismatch"},
		{"no podSubnet, but pools are made by hand", operatorPools("") + kubeadm(""), "", ""},
		{"no podSubnet, but another CNI", installation("cni: {type: AmazonVPC}") + kubeadm(""), "", ""},
		{"an IPPool exists", bounded + operatorPools(outside) + ipPool("x", "cidr: 10.50.0.0/16"), "10.50.0.0/16", ""},
		{"a pool is draining", bounded + operatorPools("{cidr: 10.32.0.0/16, disableNewAllocations: true}, "+outside), "10.32.0.0/16,draining 10.50.0.0/16", ""},
		{"it has a status", bounded + strings.Replace(operatorPools(outside), "spec:", "status: {computed: {}}, spec:", 1), "10.50.0.0/16", ""},
		{"a pool for load balancers", bounded + operatorPools("{cidr: 10.32.0.0/16}, {encapsulation: None, "+balancer+"}"), "10.32.0.0/16 loadbalancer=192.0.2.0/26", "pod-range-mismatch?"},
		{"added to the default", bounded + installation("") + ipPool("x", balancer), "10.32.0.0/16,default loadbalancer=192.0.2.0/26", ""},

		{"values and dump", operatorPools("{cidr: 10.50.0.0/16}") + operatorPools(outside), "10.50.0.0/16", ""},
		{"listed twice", operatorPools("{cidr: 10.50.0.0/16}, {cidr: 10.50.0.0/16}"), "10.50.0.0/16 10.50.0.0/16", "refused-value"},
		{"it selects no node", ipPool("x", "cidr: 10.32.0.0/16, nodeSelector: '! all()'"), "10.32.0.0/16,draining", ""},
		{"smaller than its blocks", ipPool("x", "cidr: 192.0.2.0/27, allowedUses: [LoadBalancer]"), "loadbalancer=192.0.2.0/27", "refused-value"},
		{"two uses", ipPool("x", "cidr: 192.0.2.0/26, allowedUses: [Workload, LoadBalancer]"), "loadbalancer=192.0.2.0/26", "refused-value"},
	})
}

func TestCiliumPools(t *testing.T) {
	const auto = "operator: {autoCreateCiliumPodIPPools: {a: {ipv4: {cidrs: [10.32.0.0/16], maskSize: 27}}}}"
	podPool := object("cilium.io/v2", "CiliumPodIPPool", "a", "spec: {ipv4: {cidrs: [10.50.0.0/16], maskSize: 24}}")
	single := kubeadm("networking: {podSubnet: 10.32.0.0/16}")
	checkPools(t, plan.Cilium, []poolReading{
		{"chained", ciliumConfig("ipam: cluster-pool, cluster-pool-ipv4-cidr: 10.0.0.0/8, cni-chaining-mode: generic-veth"), "", ""},
		{"chained by its target", "ipam: {mode: cluster-pool}\ncni: {chainingTarget: cbr0}", "", ""},
		{"portmap is no IPAM", "hubble: {}\ncni: {chainingMode: portmap}", "10.0.0.0/8,default", ""},
		{"ENI overrides the mode", "ipam: {mode: cluster-pool}\neni: {enabled: true}", "", ""},
		{"its default ignores the pod range", "hubble: {}\n" + kubeadm("networking: {podSubnet: '${PODS}'}"), "10.0.0.0/8,default", "unresolved-value"},
		{"GKE does not", "hubble: {}\ngke: {enabled: true}", "10.0.0.0/8,default", ""},
		{"the list keeps its order", "ipam: {operator: {clusterPoolIPv4PodCIDRList: [10.50.0.0/16, 10.32.0.0/16]}}", "10.50.0.0/16 10.32.0.0/16", ""},
		{"listed twice", "ipam: {operator: {clusterPoolIPv4PodCIDRList: [10.32.0.0/16, 10.32.0.0/16]}}", "10.32.0.0/16", "refused-value"},

		{"rendered multi-pool", ciliumConfig("ipam: multi-pool, enable-ipv4: 'true', auto-create-cilium-pod-ip-pools: " +
			"'a=ipv4-cidrs:10.10.0.0/16,10.11.0.0/16;ipv4-mask-size:27;allow-first-ip:true,b=ipv6-cidrs:fd00::/80;ipv6-mask-size:96,c=ipv4-mask-size:28;ipv4-cidrs:10.12.0.0/16'"),
			"10.10.0.0/16x27,on demand 10.11.0.0/16x27,on demand fd00::/80x96,on demand 10.12.0.0/16x28,on demand", ""},
		{"the mode is in another file", "ipam: {" + auto + "}\n---\nipam: {mode: multi-pool}", "10.32.0.0/16x27,on demand", ""},
		{"an object is not created again", "ipam: {mode: multi-pool, " + auto + "}\n" + podPool, "10.50.0.0/16x24,on demand", ""},
		{"an object in another mode", "ipam: {mode: cluster-pool}\n" + podPool, "10.0.0.0/8,default", ""},

		{"it waits for IPv6", "ipam: {mode: kubernetes}\nipv6: {enabled: true}\n" + single, "", "family-mismatch?"},
		{"it waits for IPv4", "ipam: {mode: kubernetes}\nipv6: {enabled: true}\n" + kubeadm("networking: {podSubnet: 'fd00::/56'}"), "", "family-mismatch family-mismatch?"},
		{"it waits for nothing", "ipam: {mode: kubernetes}\n" + single, "", ""},
	})
}

func TestPlugin(t *testing.T) {
	flannel := "---\n{Network: 10.32.0.0/16}\n"
	canal := daemonSet("canal", "", "name: calico-node, image: n, "+envOf("USE_POD_CIDR=true")+"}, {name: kube-flannel")
	for files, want := range map[string]string{
		kubeadm(""):                          "",
		flannel:                              "flannel podCIDRs",
		canal + flannel:                      "canal podCIDRs",
		calicoNode("NO_DEFAULT_POOLS=true"):  "calico pools",
		calicoNode("USE_POD_CIDR=true"):      "calico podCIDRs",
		ipPool("a", "cidr: 10.32.0.0/16"):    "calico",
		operatorPools("{cidr: 10.0.0.0/16}"): "calico pools tigera-operator",

		installation("cni: {type: Calico, ipam: {type: HostLocal}}"):                    "calico podCIDRs",
		installation("kubernetesProvider: GKE"):                                         "calico podCIDRs",
		installation("kubernetesProvider: AKS"):                                         "calico external",
		calicoNode() + configMap("c", "cni_network_config", `{"subnet": "usePodCidr"}`): "calico podCIDRs",
		"cni: calico\n" + installation(""):                                              "calico pools rke2",

		"hubble: {}":              "cilium pools",
		pod("name: cilium-agent"): "cilium pools",
		"ipam: {mode: kubernetes}\n" + pod("name: cilium-agent"): "cilium podCIDRs",
		"ipam: {mode: kubernetes}":                               "cilium podCIDRs",
		"ipam: {mode: delegated-plugin}":                         "cilium",
		"hubble: {}\nazure: {enabled: true}":                     "cilium external",
		"hubble: {}\ncni: {chainingMode: aws-cni}":               "cilium external",
		"hubble: {}\ncni: {chainingMode: x}\n" + flannel:         "flannel podCIDRs",
		"cni: calico\n---\nhubble: {}":                           "cilium pools",

		calicoNode() + configMap("c", "cni_network_config", `{"subnet": "usePodCidr"}`) + configMap("d", "cni_network_config", "{}"): "calico podCIDRs",

		calicoNode() + flannel:                      "", // a migration
		ipPool("a", "cidr: 10.50.0.0/16") + flannel: "",
	} {
		c := read(t, files)
		assert.Equal(t, want, strings.Join(strings.Fields(fmt.Sprint(c.CNI.Name, " ", c.CNI.IPAM, " ", c.CNI.Manager)), " "), files)
		assert.Equal(t, want != "", c.Sources["cni"].Line > 0, files)
	}
}

func TestNativeRouting(t *testing.T) {
	c := read(t, "hubble: {}\nipv4NativeRoutingCIDR: 10.32.0.1/16\nipv6NativeRoutingCIDR: ${PODS}\n"+ciliumConfig("kube-proxy-replacement: 'false', ipv6-native-routing-cidr: 'fd00::/56'"))
	assert.Equal(t, "10.32.0.0/16,fd00::/56", c.CNI.NativeRouting.String())
	assert.Equal(t, []int{2, 5}, []int{c.Sources["cni.nativeRouting.ipv4"].Line, c.Sources["cni.nativeRouting.ipv6"].Line})
	assert.Empty(t, c.Findings)
}

func TestCiliumNodes(t *testing.T) {
	ciliumNode := func(ipam string) string {
		return object("cilium.io/v2", "CiliumNode", "a", "spec: {addresses: [{type: CiliumInternalIP, ip: 10.32.0.7}, {type: InternalIP, ip: 192.0.2.1}], ipam: {"+ipam+"}}")
	}
	const held = "nodes:[{name:a,cniBlocks:[10.32.0.0/24],addresses:[192.0.2.1]}]"
	one := ciliumNode("podCIDRs: [10.32.0.0/24], pool: {}")
	checkReadings(t, []reading{
		{"with its Node", one + node("a", ""), "", held, ""},
		{"twice", one + node("a", "") + one, "", held, ""},
		{"alone, so podCIDRs are unknown", one, "", strings.Replace(held, "a,", "a,unreadable:true,", 1), ""},
		{"multi-pool", node("a", "") + ciliumNode("pools: {allocated: [{pool: p, cidrs: [10.32.0.0/24]}]}"), "", held, ""},
		{"copies of podCIDRs", one + ciliumConfig("ipam: kubernetes, enable-ipv4: 'true'"), "", "held:[{role:pod,name:a,range:10.32.0.0/24,component:cilium}]", ""},
		{"a cloud's addresses", ciliumNode("podCIDRs: [10.1.0.0/16], pool: {192.0.2.9: {resource: eni-1}}"), "", "", ""},
	})
}

func TestServices(t *testing.T) {
	service := func(fields string) string { return object("v1", "Service", "web", fields) }
	checkReadings(t, []reading{
		{"externalIPs", service("spec: {externalIPs: [192.0.2.1, '${IP}']}"), "", "externalIPs:[{service:default/web,addr:192.0.2.1}]", ""},
		{"a load balancer's", service("status: {loadBalancer: {ingress: [{ip: 192.0.2.1, ipMode: Proxy}, {ip: 192.0.2.2, ipMode: VIP}, {hostname: h}]}}"),
			"", "held:[{role:loadbalancer,name:default/web,range:192.0.2.1/32}],externalIPs:[{service:default/web,addr:192.0.2.2}]", ""},
		{"a string for the list", service("spec: {externalIPs: 192.0.2.2}"), "", "externalIPs:[{service:default/web,addr:192.0.2.2}]", "refused-value"},
	})
	c := read(t, service("spec: {externalIPs: [192.0.2.1]}")+nodeAt("a", "192.0.2.1")+nodeAt("b", "192.0.2.2")+proxyConfig("mode: ipvs"))
	assert.Equal(t, "ipvs-external-ip", codes(errorsOf(c)))
}
