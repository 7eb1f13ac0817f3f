package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
)

func TestK0s(t *testing.T) {
	const defaults, dual = "pod=10.244.0.0/16,default " + defaultServices, "dualStack: {enabled: true, IPv6podCIDR: 'fd00::/108', IPv6serviceCIDR: 'fd01::/108'}"
	config := func(spec string) string {
		return object("k0s.k0sproject.io/v1beta1", "ClusterConfig", "k0s", "spec: {"+spec+"}")
	}
	k0sctl := func(name, spec string) string {
		return object("k0sctl.k0sproject.io/v1beta1", "Cluster", name, "spec: {"+spec+"}")
	}
	const ipv4First, ipv6First = "pod=10.244.0.0/16,default pod=fd00::/108 " + defaultServices + " service=fd01::/108", "pod=fd00::/108 pod=10.244.0.0/16,default service=fd01::/108 " + defaultServices
	checkReadings(t, []reading{
		{"defaults", config(""), defaults, "", ""},
		{"k0sctl takes its kind in lower case", strings.Replace(config(""), "ClusterConfig", "clusterconfig", 1), defaults, "", ""},
		{"hosts", k0sctl("a", "k0s: {version: v1.34.1+k0s.0}, hosts: [{role: controller, ssh: {address: 203.0.113.1}, privateAddress: 192.0.2.1}, "+
			"{role: worker, openSSH: {address: 192.0.2.2}}, {role: single, ssh: {address: 127.0.0.1}}, {role: worker, ssh: {address: w.example.test}}]"),
			defaults + " node=192.0.2.1/32 node=192.0.2.2/32", "version:1.34,expectedNodes:3", ""},
		{"a config within", k0sctl("a", "k0s: {config: {spec: {network: {podCIDR: 10.32.0.0/16, serviceCIDR: 10.40.0.0/16}}}}"), "pod=10.32.0.0/16 service=10.40.0.0/16", "", ""},
		{"a config beside it", k0sctl("a", "") + config("network: {"+dual+"}"), ipv4First, "ipv6Bits:117", ""},
		{"an older mask", k0sctl("a", "k0s: {version: 1.33.4+k0s.0}") + config("network: {"+dual+"}"), ipv4First, "version:1.33,ipv6Bits:110", ""},
		{"the first with the newer", k0sctl("a", "k0s: {version: 1.34.0+k0s.0}") + config("network: {"+dual+"}"), ipv4First, "version:1.34,ipv6Bits:117", ""},
		{"IPv6 first", config("network: {primaryAddressFamily: IPv6, " + dual + "}"), ipv6First, "ipv6Bits:117", ""},
		{"by its address", config("api: {address: '2001:db8::1'}, network: {" + dual + "}"), ipv6First + " node=2001:db8::1/128", "ipv6Bits:117", ""},
		{"dual-stack is off", config("network: {dualStack: {IPv6podCIDR: 'fd00::/108'}}"), defaults, "", ""},
		{"only IPv6", config("network: {podCIDR: 'fd00::/108', serviceCIDR: 'fd01::/108'}"), "pod=fd00::/108 service=fd01::/108", "ipv6Bits:117", ""},
		{"a family is missing", config("network: {dualStack: {enabled: true, IPv6podCIDR: 'fd00::/108'}}"), "pod=10.244.0.0/16,default pod=fd00::/108 " + defaultServices, "ipv6Bits:117", "refused-value family-mismatch?"},
		{"Calico", config("network: {provider: calico, kubeProxy: {disabled: true}}"), "pod=10.244.0.0/16,default " + defaults, "proxyDisabled:true", ""},
		{"kube-proxy", config("network: {kubeProxy: {nodePortAddresses: [primary]}}"), defaults, "proxy:{mode:iptables,nodePortAddresses:[primary]}", ""},
		{"the control plane", config("api: {externalAddress: k.example.test, port: 443}, controllerManager: {extraArgs: {node-cidr-mask-size: '23'}}, workerProfiles: [{values: {maxPods: 300}}], " +
			"network: {controlPlaneLoadBalancing: {enabled: true, keepalived: {vrrpInstances: [{virtualIPs: [192.0.2.9/24]}]}}}"),
			defaults + " vip=192.0.2.9/32", "ipv4Bits:23,podsPerNode:300,apiPort:443,endpoint:k.example.test", ""},
		{"charts", config(`extensions: {helm: {charts: [{chartname: bitnami/metallb, values: "configInline: {address-pools: [{addresses: [192.0.2.16/28]}]}"}]}}`),
			defaults + " loadbalancer=192.0.2.16/28", "", ""},
		{"two clusters", k0sctl("a", "") + k0sctl("b", ""), defaults, "", "several-clusters"},
	})
	checkOutcomes(t, []outcome{
		{"its own mask flag", config("controllerManager: {extraArgs: {node-cidr-mask-size-ipv4: '25'}}"), "flag-conflict", "use --node-cidr-mask-size instead"},
		{"a range too wide for its mask", config("network: {dualStack: {enabled: true, IPv6podCIDR: 'fd00::/56', IPv6serviceCIDR: 'fd01::/108'}}"), "node-mask", "/117"},
	})
	checkCNIs(t, map[string]string{config(""): "kuberouter podCIDRs k0s", config("network: {provider: custom}"): "custom"})
}

func TestKops(t *testing.T) {
	const services = "service=100.64.0.0/13,default"
	const defaults = "pod=100.96.0.0/11,default " + services
	cluster := func(spec string) string { return object("kops.k8s.io/v1alpha2", "Cluster", "a", "spec: {"+spec+"}") }
	checkReadings(t, []reading{
		{"defaults", cluster("kubernetesVersion: 1.33.2, networkCIDR: 172.20.0.0/16, subnets: [{zone: a}]"), defaults + " node=172.20.0.0/16", "version:1.33", ""},
		{"the upper half", cluster("nonMasqueradeCIDR: 10.32.0.0/14, networkCIDR: 172.20.0.0/16, subnets: [{cidr: 172.20.32.0/19}]"), "pod=10.34.0.0/15,default " + services + " node=172.20.32.0/19", "", ""},
		{"v1alpha3", cluster("networking: {podCIDR: 100.80.0.0/16, serviceClusterIPRange: 10.40.0.0/16, calico: {}}"), "pod=100.80.0.0/16 pod=100.80.0.0/16,default service=10.40.0.0/16", "", ""},
		{"pods on the VPC", cluster("nonMasqueradeCIDR: 172.20.0.0/16, networkCIDR: 172.20.0.0/16, networking: {amazonvpc: {}}"), services + " node=172.20.0.0/16", "", ""},
		{"Cilium's ENI mode", cluster("networking: {cilium: {ipam: eni}}, kubeProxy: {enabled: false}"), services, "proxyDisabled:true", ""},
		{"IPv6", cluster("nonMasqueradeCIDR: '::/0'"), "service=fd00:5e4f:ce::/108,default", "", ""},
		{"alias ranges", cluster("networking: {gce: {}}"), "", "", ""},
		{"components", cluster("kubeControllerManager: {clusterCIDR: 100.80.0.0/16, nodeCIDRMaskSize: 25}, kubelet: {maxPods: 60}, kubeProxy: {proxyMode: ipvs, ipvsExcludeCidrs: [10.0.0.0/8]}"),
			"pod=100.80.0.0/16 " + services, "ipv4Bits:25,podsPerNode:60,proxy:{mode:ipvs,ipvs:{excludeCIDRs:[10.0.0.0/8]}}", ""},
	})
	checkOutcomes(t, []outcome{
		{"pods outside nonMasqueradeCIDR", cluster("podCIDR: 10.32.0.0/16"), "flag-conflict", "which is 100.64.0.0/10"},
		{"that on the VPC", cluster("networkCIDR: 172.20.0.0/16, additionalNetworkCIDRs: [100.72.0.0/16]"), "flag-conflict", "overlaps the network 100.72.0.0/16"},
		{"a subnet in Calico's pool", cluster("networking: {calico: {}}, subnets: [{cidr: 100.100.0.0/24}]"), "overlap-pod-node", "kOps refuses that"},
		{"it accepts services among the pods", cluster("serviceClusterIPRange: 100.96.0.0/20"), "overlap-pod-service?", ""},
	})
	checkCNIs(t, map[string]string{
		cluster(""): "kubenet podCIDRs kops", cluster("networking: {cilium: {}}"): "cilium podCIDRs kops",
		cluster("networking: {cni: {}}"): "custom", cluster("networking: {amazonVPC: {}}"): "vpc external kops",
	})
}

func TestOpenShift(t *testing.T) {
	const machines, internal = " node=10.0.0.0/16,default", " reserved=100.64.0.0/16,default reserved=100.88.0.0/16,default reserved=169.254.0.0/17,default"
	const defaults, ovn = "pod=10.128.0.0/14,default service=172.30.0.0/16,default", "allocator:cni,proxyDisabled:true"
	config := func(networking, more string) string {
		return "{apiVersion: v1, baseDomain: example.test, networking: {" + networking + "}, " + more + "}"
	}
	const dual = "clusterNetwork: [{cidr: 10.32.0.0/16, hostPrefix: 24}, {cidr: 'fd00::/48', hostPrefix: 64}], serviceNetwork: [10.40.0.0/16, 'fd01::/112']"
	checkReadings(t, []reading{
		{"defaults", config("", ""), defaults + machines + internal, ovn, ""},
		{"bare metal", config(dual+", machineNetwork: [{cidr: 192.0.2.0/24}, {cidr: '2001:db8::/64'}], ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 100.65.0.0/16}}",
			"controlPlane: {replicas: 3}, compute: [{replicas: 2}], platform: {baremetal: {apiVIPs: [192.0.2.5], ingressVIP: 192.0.2.6}}"),
			"pod=10.32.0.0/16x24 pod=fd00::/48x64 service=10.40.0.0/16 service=fd01::/112 node=192.0.2.0/24 node=2001:db8::/64 loadbalancer=192.0.2.6/32 vip=192.0.2.5/32 " +
				"reserved=100.65.0.0/16 reserved=100.88.0.0/16,default reserved=169.254.0.0/17,default reserved=fd98::/64,default reserved=fd97::/64,default reserved=fd69::/112,default",
			"allocator:cni,expectedNodes:5,proxyDisabled:true", ""},
		{"another CNI", config("networkType: Calico, machineCIDR: 192.0.2.0/24", ""), defaults + " node=192.0.2.0/24", "allocator:cni", ""},
	})
	pods := func(entries string) string { return config("clusterNetwork: ["+entries+"]", "") }
	checkOutcomes(t, []outcome{
		{"two pod ranges", pods("{cidr: 10.32.0.0/16, hostPrefix: 24}, {cidr: 10.33.0.0/16, hostPrefix: 24}"), "", ""},
		{"that overlap", pods("{cidr: 10.32.0.0/15, hostPrefix: 24}, {cidr: 10.33.0.0/16, hostPrefix: 24}"), "overlap-pod-pod", "OpenShift refuses"},
		{"with two sizes", pods("{cidr: 10.32.0.0/16, hostPrefix: 24}, {cidr: 10.33.0.0/16, hostPrefix: 23}"), "refused-value", "write 24"},
		{"an IPv6 size", config("clusterNetwork: [{cidr: 'fd00::/56', hostPrefix: 72}], serviceNetwork: ['fd01::/112'], machineNetwork: [{cidr: '2001:db8::/64'}]", ""), "refused-value", "write 64"},
		{"over the default machines", pods("{cidr: 10.0.0.0/14, hostPrefix: 23}"), "overlap-pod-node", "OpenShift refuses that"},
		{"over the services", pods("{cidr: 172.28.0.0/14, hostPrefix: 23}"), "overlap-pod-service", "OpenShift refuses that"},
		{"over OVN's subnet", pods("{cidr: 100.64.0.0/14, hostPrefix: 23}"), "overlap-pod-reserved", "OpenShift refuses that"},
		{"machines of one family", config(dual, ""), "flag-conflict", "networking.machineNetwork"},
		{"host bits", config("serviceNetwork: [172.30.0.1/16]", ""), "refused-value", "write 172.30.0.0/16"},
		{"too few blocks", config("", "compute: [{replicas: 513}]"), "pod-capacity", "512 blocks of /23"},
	})
	checkCNIs(t, map[string]string{config("", ""): "ovn-kubernetes pools openshift"})
}

func TestEksctl(t *testing.T) {
	config := func(fields string) string { return object("eksctl.io/v1alpha5", "ClusterConfig", "a", fields) }
	services := func(r string) string { return config("kubernetesNetworkConfig: {serviceIPv4CIDR: " + r + "}") }
	checkReadings(t, []reading{
		{"defaults", "{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {version: '1.30'}}", "node=192.168.0.0/16,default", "version:1.30,allocator:cni", ""},
		{"a new VPC", config("vpc: {cidr: 10.10.0.0/16}, kubernetesNetworkConfig: {serviceIPv4CIDR: 10.40.0.0/24}"), "service=10.40.0.0/24 node=10.10.0.0/16", "allocator:cni", ""},
		{"one that exists", config("vpc: {subnets: {private: {a: {cidr: 10.10.0.0/20}, b: {id: x}}}}"), "node=10.10.0.0/20", "allocator:cni", ""},
		{"hybrid nodes", config("vpc: {id: x}, remoteNetworkConfig: {remoteNodeNetworks: [{cidrs: [10.80.0.0/16]}], remotePodNetworks: [{cidrs: [10.85.0.0/16]}]}"),
			"pod=10.85.0.0/16 node=10.80.0.0/16", "allocator:cni", ""},
	})
	checkOutcomes(t, []outcome{
		{"services in the VPC", services("192.168.8.0/24"), "overlap-service-node", ""},
		{"a /24", services("10.40.0.0/24"), "", ""},
		{"a /25", services("10.40.0.0/25"), "service-size", "EKS refuses less than a /24"},
		{"IPv6", config("kubernetesNetworkConfig: {ipFamily: ipv6, serviceIPv4CIDR: 10.40.0.0/16}"), "flag-conflict", ""},
	})
	gaps := func(files string) (checks []string) {
		for _, gap := range plan.Unchecked(read(t, files)) {
			checks = append(checks, gap.Check)
		}
		return checks
	}
	assert.NotContains(t, gaps(config("")), "pod-range", "pods are on the VPC")
	assert.Contains(t, gaps(config("vpc: {id: x}")), "pod-range", "which is unknown")
	checkCNIs(t, map[string]string{config(""): "vpc external eksctl", config("addonsConfig: {disableDefaultAddons: true}"): "custom"})
}
