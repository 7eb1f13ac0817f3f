package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func metalLB(name, addresses string) string {
	return object("metallb.io/v1beta1", "IPAddressPool", name, "spec: {addresses: ["+addresses+"]}")
}

func TestMetalLBValues(t *testing.T) {
	const pool = "loadbalancer=192.0.2.0/28"
	checkReadings(t, []reading{
		{"config as text", "configInline: |\n  address-pools: [{name: a, addresses: [192.0.2.0/28]}]", pool, "", ""},
		{"pools", "ipAddressPools: [{name: a, addresses: [192.0.2.0/28]}, b]", pool, "", ""},
		{"objects", "extraDeploy: [{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, spec: {addresses: [192.0.2.0/28]}}, text]", pool, "", ""},
	})
}

func TestMetalLB(t *testing.T) {
	checkReadings(t, []reading{
		{"forms", metalLB("a", "192.0.2.16/28, 192.0.2.40 - 192.0.2.50, '2001:db8::1-2001:db8::5'"),
			"loadbalancer=192.0.2.16/28 loadbalancer=192.0.2.40-192.0.2.50 loadbalancer=2001:db8::1-2001:db8::5", "", ""},
		{"a bare address", metalLB("a", "192.0.2.7"), "loadbalancer=192.0.2.7/32", "", "refused-value"},
		{"a bad item hides no other", metalLB("a", "192.0.2.20-192.0.2.10, {a: b}, 192.0.2.32/28"), "loadbalancer=192.0.2.32/28", "", "invalid-value invalid-value"},
		{"the same pool twice", metalLB("a", "192.0.2.16/28") + metalLB("a", "192.0.2.16/28"), "loadbalancer=192.0.2.16/28", "", ""},
		{"one range twice", metalLB("a", "192.0.2.16/28, 192.0.2.16-192.0.2.31"), "loadbalancer=192.0.2.16/28 loadbalancer=192.0.2.16/28", "", "refused-value"},
		{"two pools alike", metalLB("a", "192.0.2.16/28") + metalLB("b", "192.0.2.16/28"), "loadbalancer=192.0.2.16/28 loadbalancer=192.0.2.16/28", "", ""},
		{"one pool, differently", metalLB("a", "192.0.2.16/28") + metalLB("a", "192.0.2.32/28"), "loadbalancer=192.0.2.16/28 loadbalancer=192.0.2.32/28", "", "contradiction"},
		{"the old ConfigMap", configMap("config", "config", "address-pools: [{name: a, protocol: layer2, addresses: [192.0.2.16/28]}]"), "loadbalancer=192.0.2.16/28", "layer2:true", ""},
		{"the old values", "configInline: {address-pools: [{protocol: bgp, addresses: [192.0.2.16/28]}]}", "loadbalancer=192.0.2.16/28", "", ""},
	})
}

func TestARepeatNamesItsTool(t *testing.T) {
	assert.Contains(t, read(t, metalLB("a", "192.0.2.16/28, 192.0.2.16/28")).Findings[0].Message, "192.0.2.16/28 is listed twice, which MetalLB refuses")
}

func TestKubeVIP(t *testing.T) {
	pools := func(name, data string) string { return object("v1", "ConfigMap", name, "data: {"+data+"}") }
	vip := func(env string) string { return pod("image: 'g/kube-vip:v1.0.0', args: [manager], env: [" + env + "]") }
	checkReadings(t, []reading{
		{"address wins", vip("{name: vip_address, value: 192.0.2.8}, {name: address, value: '192.0.2.9, 2001:db8::9'}, {name: lb_enable, value: 'true'}, {name: vip_subnet, value: '24'}"),
			"vip=192.0.2.9/32,ipvs vip=2001:db8::9/128,ipvs", "", ""},
		{"flags", pod("image: g/kube-vip, args: [manager, --vip, 192.0.2.9, --arp]"), "vip=192.0.2.9/32", "layer2:true", ""},
		{"no control plane to balance", vip("{name: address, value: 192.0.2.9}, {name: lb_enable, value: 'true'}, {name: cp_enable, value: 'false'}"), "vip=192.0.2.9/32", "", ""},
		{"no value", vip("{name: vip_address}"), "", "", ""},
		{"a name", vip("{name: address, value: k8s.example.test}"), "", "", ""},
		{"variables in a ConfigMap", pools("any", "vip_address: 192.0.2.9"), "vip=192.0.2.9/32", "", ""},
		{"values", "config: {address: 192.0.2.9}\nenv: {vip_arp: 'true'}", "vip=192.0.2.9/32", "layer2:true", ""},
		{"the chart balances the control plane by default", "config: {address: 192.0.2.9}\nenv: {cp_enable: 'true'}", "vip=192.0.2.9/32,ipvs", "layer2:true", ""},
		{"an empty variable leaves the flag", pod("image: g/kube-vip, args: [--address=192.0.2.9], env: [{name: address, value: ''}]"), "vip=192.0.2.9/32", "", ""},
		{"the value picks the syntax", pools("any", "cidr-a: 192.0.2.10-192.0.2.20, range-b: '192.0.2.32/28,192.0.2.64/28', cidr-dhcp: 0.0.0.0/32, allow-share-a: 'true'"),
			"loadbalancer=192.0.2.10-192.0.2.20 loadbalancer=192.0.2.32/28 loadbalancer=192.0.2.64/28", "", ""},
		{"spaces", pools("kubevip", "range-a: 192.0.2.10 - 192.0.2.20"), "loadbalancer=192.0.2.10-192.0.2.20", "", "refused-value"},
		{"mixed forms", pools("kubevip", "cidr-a: '192.0.2.10-192.0.2.20,192.0.2.32/28'"), "loadbalancer=192.0.2.10-192.0.2.20 loadbalancer=192.0.2.32/28", "", "refused-value"},
		{"cidr-global hides ranges", pools("kubevip", "cidr-global: 192.0.2.32/28, range-a: 192.0.2.10-192.0.2.20"),
			"loadbalancer=192.0.2.32/28 loadbalancer=192.0.2.10-192.0.2.20,draining", "", "contradiction?"},
	})
}

func TestCalico(t *testing.T) {
	const withKubeadm = "pod=10.32.0.0/16 "
	installer := kubeadm("networking: {podSubnet: 10.32.0.0/16}")
	pool := func(group, spec string) string { return object(group, "IPPool", "p", "spec: {"+spec+"}") }
	agent := func(env string) string { return daemonSet("c", "", "image: 'q/calico/node:v3.29.0', env: ["+env+"]") }
	checkReadings(t, []reading{
		{"pool", pool("projectcalico.org/v3", "cidr: 10.32.0.0/16, blockSize: 28, disabled: true"), "pod=10.32.0.0/16x28,draining", "", ""},
		{"for load balancers", pool("projectcalico.org/v3", "cidr: 192.0.2.16/28, blockSize: 28, allowedUses: [LoadBalancer]"), "loadbalancer=192.0.2.16/28", "", ""},
		{"the client refuses host bits", pool("projectcalico.org/v3", "cidr: 10.32.0.1/16"), "pod=10.32.0.0/16", "", "refused-value"},
		{"the CRD does not", pool("crd.projectcalico.org/v1", "cidr: 10.32.0.1/16"), "pod=10.32.0.0/16", "", ""},
		{"a block size beyond the family", pool("projectcalico.org/v3", "cidr: 10.32.0.0/16, blockSize: 122"), "pod=10.32.0.0/16", "", "node-mask"},
		{"the operator's default", installation("serviceCIDRs: [10.40.0.0/16]"), "pod=192.168.0.0/16,default service=10.40.0.0/16", "", ""},
		{"follows kubeadm", installer + installation(""), withKubeadm + "pod=10.32.0.0/16,default " + defaultServices, "", ""},
		{"but not k3s", "cluster-init: true\n" + installation(""), "pod=10.42.0.0/16,default pod=192.168.0.0/16,default service=10.43.0.0/16,default", "", ""},
		{"and yields to a pool", installation("") + pool("projectcalico.org/v3", "cidr: 10.32.0.0/16"), "pod=10.32.0.0/16", "", ""},
		{"no pools", installation("calicoNetwork: {ipPools: []}"), "", "", ""},
		{"another CNI", installation("cni: {type: AmazonVPC}"), "", "", ""},
		{"outside kubeadm's range", installer + installation("calicoNetwork: {ipPools: [{cidr: 192.168.0.0/16}, {cidr: 10.32.0.0/17}]}"),
			withKubeadm + "pod=192.168.0.0/16 pod=10.32.0.0/17 " + defaultServices, "", "pod-range-mismatch"},
		{"values, with Windows", "installation: {calicoNetwork: {windowsDataplane: HNS, ipPools: [{cidr: 10.32.0.0/16, encapsulation: VXLAN}]}}",
			"pod=10.32.0.0/16", "windows:{networkName:Calico,overlay:true}", ""},
		{"variables", agent("{name: CALICO_IPV4POOL_CIDR, value: 10.32.0.0/16}, {name: CALICO_IPV6POOL_CIDR, value: 'fd00::/48'}, {name: CALICO_IPV4POOL_BLOCK_SIZE, value: '24'}"),
			"pod=10.32.0.0/16x24 pod=fd00::/48", "", ""},
		{"no variables", agent(""), "pod=192.168.0.0/16,default", "", ""},
		{"Canal", agent("{name: USE_POD_CIDR, value: 'true'}"), "", "", ""},
	})
}

func TestCilium(t *testing.T) {
	const values, pool = "{ipam: {operator: {clusterPoolIPv4PodCIDRList: [10.32.0.0/16]}}}", "pod=10.32.0.0/16"
	flux := func(spec string) string {
		return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "cilium", "spec: {"+spec+"}")
	}
	checkReadings(t, []reading{
		{"defaults", "kubeProxyReplacement: strict\nipv6: {enabled: true}", "pod=10.0.0.0/8,default pod=fd00::/104,default", "proxyDisabled:true", ""},
		{"kube-proxy may run beside it", "kubeProxyReplacement: true\nipam: {mode: kubernetes}\n" + proxyConfig("mode: ipvs"), "", "proxy:{mode:ipvs}", ""},
		{"pools are unused in other modes", "ipam: {mode: kubernetes, operator: {clusterPoolIPv4PodCIDRList: [bogus]}}", "", "", ""},
		{"or a cloud's addresses", "eni: {enabled: true}\nhubble: {}", "", "", ""},
		{"IPv6 has to be enabled", "image: {tag: v1.13.4}\nipam: {operator: {clusterPoolIPv4PodCIDR: 10.32.0.0/16, clusterPoolIPv4MaskSize: 25, clusterPoolIPv6PodCIDRList: ['fd00::/104']}}", pool + "x25", "", ""},
		{"another file states the pool", "-- a.yaml --\n" + values + "\n-- b.yaml --\nhubble: {}\n", pool, "", ""},
		{"ConfigMap", ciliumConfig("ipam: cluster-pool, enable-ipv4: 'true', cluster-pool-ipv4-cidr: 10.32.0.0/16 10.33.0.0/16, cluster-pool-ipv6-cidr: 'fd00::/104', cluster-pool-ipv6-mask-size: '112'"),
			pool + " pod=10.33.0.0/16 pod=fd00::/104x112", "", ""},
		{"ConfigMap against values", values + "\n" + ciliumConfig("cluster-pool-ipv4-cidr: 10.33.0.0/16"), "pod=10.33.0.0/16", "", "contradiction?"},
		{"two clusters", "{hubble: {}, cluster: {name: a, id: 1}}\n---\n{hubble: {}, cluster: {name: b, id: 2}}", "pod=10.0.0.0/8,default", "", "several-clusters"},
		{"two names for one", "{hubble: {}, cluster: {name: a, id: 1}}\n---\n{hubble: {}, cluster: {name: b, id: 1}}", "pod=10.0.0.0/8,default", "", ""},
		{"subchart", "cilium: " + values, pool, "", ""},
		{"helmfile", "releases: [{name: cilium, values: [" + values + "]}]", pool, "", ""},
		{"kustomize", "kind: Kustomization\nhelmCharts: [{valuesInline: " + values + "}]", pool, "", ""},
		{"Flux", flux("values: " + values), pool, "", ""},
		{"Flux, told by the chart", flux("chart: {spec: {chart: cilium}}, values: {debug: {enabled: true}}"), "pod=10.0.0.0/8,default", "", ""},
		{"Flux, with values elsewhere", flux("valuesFrom: [{name: v}], values: {hubble: {}}"), "", "", ""},
		{"Flux, a wrapping chart", flux("values: {cilium: " + values + "}"), pool, "", ""},
		{"values in a ConfigMap", configMap("v", "values.yaml", values), pool, "", ""},
		{"Argo CD", object("argoproj.io/v1alpha1", "Application", "net", "spec: {sources: [{chart: other, helm: {values: '"+values+"'}}]}"), pool, "", ""},
		{"set", object("helm.cattle.io/v1", "HelmChart", "net", "spec: {chart: repo/cilium, set: {ipam.operator.clusterPoolIPv4PodCIDRList: '{10.32.0.0/16}'}}"), pool, "", ""},
		{"RKE2's chart has no pool", object("helm.cattle.io/v1", "HelmChartConfig", "rke2-cilium", "spec: {valuesContent: 'hubble: {}'}"), "", "", ""},
		{"multi-pool", "ipam: {mode: multi-pool, operator: {autoCreateCiliumPodIPPools: {a: {ipv4: {cidrs: [10.32.0.0/16], maskSize: 27}}}}}\n" +
			object("cilium.io/v2alpha1", "CiliumPodIPPool", "b", "spec: {ipv6: {cidrs: ['fd00::/80'], maskSize: 96}}"), "pod=fd00::/80x96,on demand " + pool + "x27,on demand", "", ""},
		{"load-balancer pool", object("cilium.io/v2", "CiliumLoadBalancerIPPool", "a", "spec: {cidrs: [{cidr: 192.0.2.64/28}], "+
			"blocks: [{start: 192.0.2.10, stop: 192.0.2.20}, {start: 192.0.2.30}, {cidr: 192.0.2.32/28, start: 192.0.2.1}, 192.0.2.48/28]}"),
			"loadbalancer=192.0.2.10-192.0.2.20 loadbalancer=192.0.2.30/32 loadbalancer=192.0.2.32/28 loadbalancer=192.0.2.48/28 loadbalancer=192.0.2.64/28", "", "refused-value"},
	})
}

func TestFlannel(t *testing.T) {
	checkReadings(t, []reading{
		{"any case", `{"network": "10.32.0.0/16", "backend": {"type": "vxlan"}, "IPv6Network": "fd00::/56"}`, "pod=10.32.0.0/16", "", ""},
		{"IPv6 off, and its network left", `{"Network": "10.32.0.0/16", "EnableIPv6": false, "IPv6Network": "fd00::/56"}`, "pod=10.32.0.0/16", "", "refused-value?"},
		{"IPv6 only", `{"EnableIPv4": false, "Network": "10.32.0.0/16", "EnableIPv6": true, "IPv6Network": "fd00::/56"}`, "pod=fd00::/56", "", ""},
		{"it displaces no default", "cluster-init: true\n" + configMap("f", "net-conf.json", `{"Network": "10.244.0.0/16"}`),
			"pod=10.42.0.0/16,default pod=10.244.0.0/16 service=10.43.0.0/16,default", "", "pod-range-mismatch"},
		{"IPv6 without its network", `{"Network": "10.32.0.0/16", "EnableIPv6": true}`, "pod=10.32.0.0/16", "", "refused-value"},
		{"IPv4 without its network", `{"EnableIPv6": true, "IPv6Network": "fd00::/56"}`, "pod=fd00::/56", "", "refused-value"},
		{"the chart's default", "podCidrv6: fd00::/56\nflannel: {}", "pod=10.244.0.0/16,default pod=fd00::/56", "", ""},
		{"IPv6 only, in values", "podCidr: ''\npodCidrv6: fd00::/56\nflannel: {}", "pod=fd00::/56", "", ""},
		{"a release with no range", object("helm.cattle.io/v1", "HelmChart", "flannel", "spec: {valuesContent: 'flannel: {backend: host-gw}'}"), "pod=10.244.0.0/16,default", "", ""},
		{"values", "podCidr: 10.32.0.0/16\npodCidrv6: ''\nflannel: {backend: vxlan}", "pod=10.32.0.0/16", "", ""},
	})
}

func TestDocker(t *testing.T) {
	const defaults = "reserved=172.17.0.0-172.31.255.255,default,tentative reserved=192.168.0.0/16,default,tentative"
	checkReadings(t, []reading{
		{"defaults", `{"log-driver": "local"}`, defaults, "", ""},
		{"IPv6 is off", `{"fixed-cidr-v6": "fd00::/80"}`, "reserved=fd00::/80,tentative " + defaults, "", ""},
		{"networks larger than the pool", `{"default-address-pools": [{"base": "10.201.0.0/16", "size": 15}, {"base": "10.202.0.0/16", "size": 16}, {"base": "10.203.0.0/16"}]}`,
			"reserved=10.201.0.0/16,tentative reserved=10.202.0.0/16,tentative reserved=10.203.0.0/16,tentative", "", "refused-value refused-value"},
		{"all fields", `{"ipv6": true, "bip": "10.200.0.1/24", "bip6": "fd00::1/64", "fixed-cidr": "10.200.0.0/25", "fixed-cidr-v6": "fd00::/80", "default-address-pools": [{"Base": "10.201.0.0/16", "size": 24}]}`,
			"reserved=10.200.0.0/24 reserved=fd00::/64 reserved=10.200.0.0/25 reserved=fd00::/80 reserved=10.201.0.0/16,tentative", "", ""},
	})
}

func TestCalicoImpliesItsWindowsNetwork(t *testing.T) {
	pool := object("projectcalico.org/v3", "IPPool", "p", "spec: {cidr: 10.32.0.0/16}")
	for name, want := range map[string]string{"calico": "windows-network-name", "Calico": "", "renamed": ""} {
		c := read(t, pool+proxyConfig("mode: kernelspace, winkernel: {networkName: "+name+"}"))
		assert.Equal(t, want, codes(errorsOf(c)), name)
	}
}
