package manifest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
)

var kubeadmDualStack = kubeadm("networking: {podSubnet: '10.32.0.0/16,fd00:32::/56', serviceSubnet: '10.40.0.0/16,fd00:40::/112'}")

func helmRelease(chart, version, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", chart, fmt.Sprintf("spec: {chart: {spec: {chart: %s, version: %q}}, %s}", chart, version, spec))
}

func rke2Chart(chart, values string) string {
	return object("helm.cattle.io/v1", "HelmChartConfig", chart, fmt.Sprintf("spec: {valuesContent: %q}", values))
}

const wholeConfigMap = "identity-allocation-mode: crd, "

func TestCiliumNativeRoutingNeedsItsCIDR(t *testing.T) {
	const native, rendered = "hubble: {}\nroutingMode: native\n", "ipam: kubernetes, enable-ipv4: 'true', routing-mode: native, enable-ipv4-masquerade: "
	checkOutcomes(t, []outcome{
		{"in values", native, "flag-conflict?", "set ipv4NativeRoutingCIDR"},
		{"by the older key", "hubble: {}\ntunnel: disabled", "flag-conflict?", ""},
		{"in a tunnel", "hubble: {}\ntunnel: vxlan", "", ""},
		{"with one", native + "ipv4NativeRoutingCIDR: 10.0.0.0/8", "", ""},
		{"with one to fill in", native + "ipv4NativeRoutingCIDR: ${PODS}", "", ""},
		{"for each family", native + "ipv4NativeRoutingCIDR: 10.0.0.0/8\nipv6: {enabled: true}", "flag-conflict?", "set ipv6NativeRoutingCIDR"},
		{"from the pool", native + "nativeRoutingCIDRFromClusterPool: true", "", ""},
		{"without masquerading", native + "enableIPv4Masquerade: false", "", ""},
		{"with ip-masq-agent", native + "ipMasqAgent: {enabled: true}", "", ""},
		{"on ENI", native + "eni: {enabled: true}", "", ""},
		{"with more values elsewhere", helmRelease("cilium", "", "values: {routingMode: native, ipam: {mode: kubernetes}}, valuesFrom: [{name: v}]"), "", ""},
		{"in the ConfigMap", ciliumConfig(wholeConfigMap + rendered + "'true'"), "flag-conflict", "set ipv4-native-routing-cidr"},
		{"in what may be a patch", ciliumConfig(rendered + "'true'"), "flag-conflict?", ""},
		{"the CIDR by its older key, and none for IPv6", "hubble: {}\ntunnel: disabled\nnativeRoutingCIDR: 10.0.0.0/8\nipv6: {enabled: true}", "", ""},
		{"a layer that is overridden", native + "ipv4NativeRoutingCIDR: changeme\n---\nipv4NativeRoutingCIDR: 10.0.0.0/8", "", ""},
		{"and without masquerading there", ciliumConfig(rendered + "'false'"), "", ""},
		{"two CIDRs", native + "ipv4NativeRoutingCIDR: 10.0.0.0/8,172.16.0.0/12", "refused-value", "one IPv4 CIDR"},
		{"the other family", native + "ipv4NativeRoutingCIDR: 'fd00::/8'", "refused-value", ""},
	})
}

func TestCiliumClusterPoolKeys(t *testing.T) {
	const single, empty = "values: {ipam: {operator: {clusterPoolIPv4PodCIDR: 10.32.0.0/16}}}", "values: {ipam: {operator: {clusterPoolIPv4PodCIDRList: []}}}"
	const rendered = "ipam: cluster-pool, cluster-pool-ipv4-cidr: 10.32.0.0/16, "
	checkPools(t, plan.Cilium, []poolReading{
		{"the single key in its time", helmRelease("cilium", "1.13.4", single), "10.32.0.0/16", ""},
		{"after it", helmRelease("cilium", "1.14.0", single), "10.0.0.0/8,default", "refused-value?"},
		{"in an unknown version", helmRelease("cilium", "", single), "10.32.0.0/16", "refused-value?"},
		{"an empty list was the default", helmRelease("cilium", "1.13.4", empty), "10.0.0.0/8,default", ""},
		{"and is not", helmRelease("cilium", "1.16.2", empty), "", "refused-value"},
		{"extraConfig overrides the chart", "hubble: {}\nextraConfig: {ipam: kubernetes}", "", ""},
		{"a family without a pool", ciliumConfig(wholeConfigMap + rendered + "enable-ipv6: 'true'"), "10.32.0.0/16", "refused-value"},
		{"in what may be a patch", ciliumConfig(rendered + "enable-ipv6: 'true'"), "10.32.0.0/16", "refused-value?"},
		{"a Git revision is no version", object("argoproj.io/v1alpha1", "Application", "a", "spec: {source: {targetRevision: v1.20.0, helm: {"+
			"valuesObject: {image: {tag: v1.13.4}, ipam: {operator: {clusterPoolIPv4PodCIDR: 10.32.0.0/16}}}}}}"), "10.32.0.0/16", ""},
		{"a pool without its family", ciliumConfig(rendered + "enable-ipv6: 'false', cluster-pool-ipv6-cidr: 'fd00::/104'"), "10.32.0.0/16", "flag-conflict"},
	})
}

func TestRKE2PassesItsPodRangeToItsCharts(t *testing.T) {
	const ipv6Only = "cluster-cidr: fd00::/56\nservice-cidr: fd01::/112\n"
	pools := "cni: cilium\n" + rke2Chart("rke2-cilium", "ipam: {mode: cluster-pool, operator: {clusterPoolIPv6PodCIDRList: ['fd00::/104']}}")
	checkPools(t, plan.Cilium, []poolReading{
		{"IPv4", pools, "10.0.0.0/8,default", ""},
		{"both", k3sDualStack + pools, "10.0.0.0/8,default fd00::/104", ""},
		{"IPv6", ipv6Only + pools, "fd00::/104", ""},
	})
	checkOutcomes(t, []outcome{
		{"Cilium waits for no IPv4", ipv6Only + "cni: cilium\n" + rke2Chart("rke2-cilium", "hubble: {}"), "", ""},
		{"and uses IPv6", k3sDualStack + "cni: cilium\n" + rke2Chart("rke2-cilium", "hubble: {}"), "", ""},
		{"Canal", "cni: canal\ncluster-cidr: 10.32.0.0/16\n" + rke2Chart("rke2-canal", "{flannel: {iface: eth1}, podCidr: 10.42.0.0/16}"), "", ""},
		{"Flannel", "cni: flannel\ncluster-cidr: 10.32.0.0/16\n" + rke2Chart("rke2-flannel", "{flannel: {backend: vxlan}, podCidr: 10.42.0.0/16}"), "", ""},
	})
}

func TestCNIFamiliesInADualStackCluster(t *testing.T) {
	const onPodCIDRs, off = "---\nipam: {mode: kubernetes}\n", "pods get no IPv6 address"
	calico := func(ipam string) string {
		return calicoNode() + configMap("calico-config", "cni_network_config", `{"ipam": {"type": "calico-ipam"`+ipam+`}}`)
	}
	checkOutcomes(t, []outcome{
		{"Flannel", kubeadmDualStack + flannelNetwork, "family-mismatch?", `"EnableIPv6": true`},
		{"with IPv6", kubeadmDualStack + "---\n{Network: 10.32.0.0/16, EnableIPv6: true, IPv6Network: 'fd00:32::/56'}", "", ""},
		{"its chart", kubeadmDualStack + helmRelease("flannel", "", "values: {podCidr: 10.32.0.0/16}"), "family-mismatch?", off},
		{"with IPv6 there", kubeadmDualStack + helmRelease("flannel", "", "values: {podCidr: 10.32.0.0/16, podCidrv6: 'fd00:32::/56'}"), "", ""},
		{"Calico", kubeadmDualStack + calico(""), "family-mismatch?", "assign_ipv6"},
		{"that assigns IPv6", kubeadmDualStack + calico(`, "assign_ipv6": "true"`), "", ""},
		{"Cilium", kubeadmDualStack + onPodCIDRs, "family-mismatch?", "set ipv6.enabled to true"},
		{"with IPv6 on", kubeadmDualStack + onPodCIDRs + "ipv6: {enabled: true}", "", ""},
		{"and a node that lacks it", kubeadmDualStack + onPodCIDRs + "ipv6: {enabled: true}\n" + node("a", "podCIDR: 10.32.0.0/24"),
			"node-missing-family? node-missing-family?", "no new pod starts there"},
		{"with pools of its own", kubeadmDualStack + "---\nipam: {operator: {clusterPoolIPv4PodCIDRList: [10.32.0.0/16]}}", "family-mismatch?", "and set Cilium's ipv6.enabled to true"},
	})
}

func TestFlannelTakesOnlyJSON(t *testing.T) {
	config := func(text string) string { return configMap("kube-flannel-cfg", "net-conf.json", text) }
	checkOutcomes(t, []outcome{
		{"a trailing comma", config(`{"Network": "10.32.0.0/16",}`), "refused-value", "not valid JSON"},
		{"no YAML either", config(`{"Network": "10.32.0.0/16"`), "invalid-value", ""},
		{"a quoted switch", config(`{"Network": "10.32.0.0/16", "EnableIPv6": "false"}`), "refused-value", "write false, without quotes"},
	})
}

func TestCalicoOperatorDefaults(t *testing.T) {
	eks := object("eksctl.io/v1alpha5", "ClusterConfig", "c", "")
	balancer := func(fields string) string {
		return operatorPools("{cidr: 10.32.0.0/16}, {allowedUses: [LoadBalancer], " + fields + "}")
	}
	checkPools(t, plan.Calico, []poolReading{
		{"it finds itself on EKS", eks + installation(""), "", ""},
		{"with its own plugin", eks + installation("cni: {type: Calico}"), "172.16.0.0/16,default", ""},
		{"a load balancer's pool gets IPIP", balancer("cidr: 192.0.2.0/26"), "10.32.0.0/16 loadbalancer=192.0.2.0/26", "refused-value"},
		{"unless it is IPv6", balancer("cidr: 'fd00::/122'"), "10.32.0.0/16 loadbalancer=fd00::/122", ""},
		{"it takes no VXLAN", balancer("cidr: 'fd00::/122', encapsulation: VXLAN"), "10.32.0.0/16 loadbalancer=fd00::/122", "refused-value"},
	})
	assert.Equal(t, plan.IPAMExternal, read(t, eks+installation("")).CNI.IPAM)
}

func TestAdviceNamesWhatMustCoverTheNewRange(t *testing.T) {
	balancer := object("metallb.io/v1beta1", "IPAddressPool", "p", "spec: {addresses: [100.96.1.0/28]}")
	calico := func(pods string) string {
		return kubeadm("networking: {podSubnet: "+pods+"}") + operatorPools("{cidr: "+pods+"}") + balancer
	}
	kops := func(fields string) string {
		return object("kops.k8s.io/v1alpha2", "Cluster", "c", "spec: {"+fields+"}") + balancer
	}
	checkOutcomes(t, []outcome{
		{"Calico's operator", calico("100.96.0.0/16"), "overlap-pod-loadbalancer?", "such as 10.192.0.0/16, and make kubeadm's pod range cover it"},
		{"followed", calico("10.192.0.0/16"), "", ""},
		{"kOps", kops(""), "overlap-pod-loadbalancer", "such as 10.192.0.0/11, and make nonMasqueradeCIDR cover it"},
		{"followed there", kops("podCIDR: 10.192.0.0/11, nonMasqueradeCIDR: 10.192.0.0/11"), "", ""},
		{"a mask that leaves little room", "cluster-cidr: 10.32.0.0/25", "node-mask", "use a node mask of /25, which leaves room for 1 node"},
	})
}
