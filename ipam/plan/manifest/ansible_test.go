package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan/manifest"
)

const groupVars, roleDefaults = "-- inventory/group_vars/all.yml --\n", "-- roles/a/defaults/main.yml --\n"

func TestKubespray(t *testing.T) {
	const flannel, services, ipvs = groupVars + "kube_network_plugin: flannel\n", "service=10.233.0.0/18,default", "proxy:{mode:ipvs}"
	const defaults = "pod=10.233.64.0/18,default " + services
	const pods6, services6 = "pod=fd85:ee78:d8a6:8607::1:0/112,default", "service=fd85:ee78:d8a6:8607::1000/116,default"
	checkReadings(t, []reading{
		{"Calico has the pool", "kube_pods_subnet: 10.32.0.0/16\nkube_version: 1.33.1", "pod=10.32.0.0/16 pod=10.32.0.0/16,default " + services, "version:1.33,allocator:cni," + ipvs, ""},
		{"Flannel uses podCIDRs", flannel + "kube_network_node_prefix: 25\nkubelet_max_pods: 60\nkube_apiserver_port: 443\nloadbalancer_apiserver: {address: 192.0.2.9}",
			defaults + " vip=192.0.2.9/32", "ipv4Bits:25,podsPerNode:60,apiPort:443,endpoint:192.0.2.9," + ipvs, ""},
		{"IPv6 is off", flannel + "kube_pods_subnet_ipv6: fd00::/112", defaults, ipvs, ""},
		{"dual-stack", flannel + "enable_dual_stack_networks: true", "pod=10.233.64.0/18,default " + pods6 + " " + services + " " + services6, "ipv6Bits:120," + ipvs, ""},
		{"only IPv6", flannel + "ipv4_stack: false", pods6 + " " + services6, "ipv6Bits:120," + ipvs, ""},
		{"Calico's own pool", groupVars + "kube_network_plugin: calico\ncalico_pool_cidr: 10.233.64.0/20\ncalico_pool_blocksize: 27\ncalico_bpf_enabled: true",
			"pod=10.233.64.0/18,default pod=10.233.64.0/20x27 " + services, "allocator:cni,proxyDisabled:true", ""},
		{"Cilium's takes the node mask", groupVars + "kube_network_plugin: cilium\nkube_network_node_prefix: 23\ncilium_kube_proxy_replacement: strict",
			"pod=10.233.64.0/18,default pod=10.233.64.0/18x23,default " + services, "ipv4Bits:23,allocator:cni,proxyDisabled:true", ""},
		{"an inventory overrides a role", roleDefaults + "kube_pods_subnet: 10.30.0.0/16\nkube_proxy_mode: nftables\nipv6_stack: '{{ dual }}'\n" +
			flannel + "kube_pods_subnet: 10.32.0.0/16\nkube_proxy_nodeport_addresses: '{{ a }}'", "pod=10.32.0.0/16 " + services, "proxy:{mode:nftables}", ""},
		{"two inventories", "-- a/group_vars/all.yml --\nkube_pods_subnet: 10.30.0.0/16\n" + flannel + "kube_pods_subnet: 10.32.0.0/16", "pod=10.32.0.0/16 " + services, ipvs, "contradiction?"},
		{"hosts may differ", flannel + "kubelet_max_pods: 50\n-- inventory/host_vars/a.yml --\nkubelet_max_pods: 60", defaults, "podsPerNode:60," + ipvs, ""},
		{"a template", flannel + "kube_pods_subnet: '{{ pods }}'", services, ipvs, "unresolved-value"},
		{"load balancers", groupVars + "metallb_config: {address_pools: {a: {ip_range: [192.0.2.16/28]}}}\nkube_vip_address: 192.0.2.9\nkube_vip_lb_enable: true\n" +
			"cilium_loadbalancer_ip_pools: [{name: b, cidrs: [192.0.2.32/28], ranges: [{start: 192.0.2.50, stop: 192.0.2.52}, {start: 192.0.2.60}]}]",
			"loadbalancer=192.0.2.16/28 loadbalancer=192.0.2.32/28 loadbalancer=192.0.2.50-192.0.2.52 loadbalancer=192.0.2.60/32 vip=192.0.2.9/32,ipvs", "", ""},
		{"that are off", groupVars + "{metallb_enabled: false, metallb_ip_range: [192.0.2.16/28], kube_vip_enabled: false, kube_vip_address: 192.0.2.9}", "", "", ""},
		{"hosts", "all: {hosts: {a: {ansible_host: 203.0.113.1, ip: 192.0.2.1}, b: {ansible_host: b.example.test}}, children: {kube_control_plane: {hosts: {a: }}}}", "node=192.0.2.1/32", "", ""},
	})
	checkOutcomes(t, []outcome{
		{"a pool outside the pod range", groupVars + "kube_network_plugin: calico\ncalico_pool_cidr: 10.32.0.0/16", "flag-conflict", "within 10.233.64.0/18"},
		{"MetalLB needs strict ARP", flannel + "metallb_enabled: true", "flag-conflict", "kube_proxy_strict_arp: true"},
		{"so does kube-vip", flannel + "kube_vip_enabled: true\nkube_vip_arp_enabled: true", "flag-conflict", ""},
		{"only in ipvs mode", flannel + "metallb_enabled: true\nkube_proxy_mode: iptables", "", ""},
		{"the default mode deletes a VIP", flannel + "kube_vip_address: 192.0.2.9\nkube_vip_lb_enable: true", "ipvs-deletes-vip", ""},
		{"unless it is excluded", flannel + "kube_vip_address: 192.0.2.9\nkube_vip_lb_enable: true\nkube_proxy_exclude_cidrs: [192.0.2.9/32]", "", ""},
	})
	checkCNIs(t, map[string]string{
		"kube_pods_subnet: 10.32.0.0/16":                                        "calico pools kubespray",
		"kube_pods_subnet: 10.32.0.0/16\ncalico_ipam_host_local: true":          "calico podCIDRs kubespray",
		groupVars + "kube_network_plugin: cilium\ncilium_ipam_mode: kubernetes": "cilium podCIDRs kubespray",
		groupVars + "kube_network_plugin: cni":                                  "custom",
	})
}

func TestK3sPlaybooks(t *testing.T) {
	const stated = "pod=10.32.0.0/16 service=10.43.0.0/16,default"
	const conditional = groupVars + "cluster_cidr: 10.32.0.0/16\nextra_args: --disable traefik\nextra_server_args: >-\n  {{ extra_args }} {% if calico_iface is defined %}\n" +
		"  --flannel-backend=none --cluster-cidr={{ cluster_cidr }} {% endif %} --node-ip {{ ip }} --disable servicelb\n"
	checkReadings(t, []reading{
		{"an inventory", "k3s_cluster: {children: {server: {hosts: {192.0.2.1: }}}, vars: {k3s_version: v1.31.2+k3s1, api_endpoint: '{{ first }}'}}",
			k3sDefaults + " node=192.0.2.1/32", "version:1.31", "unresolved-value"},
		{"config.yaml as text", "all: {vars: {server_config_yaml: 'cluster-cidr: 10.32.0.0/16'}}", stated, "", ""},
		{"flags", "extra_server_args: --cluster-cidr 10.32.0.0/16 --kube-proxy-arg proxy-mode=ipvs --kube-proxy-arg=ipvs-strict-arp", stated, "proxy:{mode:ipvs,ipvs:{strictARP:true}}", ""},
		{"a flag from a variable", "extra_server_args: --cluster-cidr={{ cluster_cidr }} --service-cidr={{ s }}\ncluster_cidr: 10.32.0.0/16", "pod=10.32.0.0/16", "", "unresolved-value"},
		{"the variable alone", groupVars + "k3s_version: v1.33.2+k3s1\ncluster_cidr: 10.32.0.0/16\napiserver_endpoint: 192.0.2.9\nmetal_lb_ip_range: 192.0.2.16/28\nmetal_lb_mode: layer2",
			stated + " loadbalancer=192.0.2.16/28 vip=192.0.2.9/32", "version:1.33,endpoint:192.0.2.9,layer2:true", ""},
		{"Flannel is not given it", conditional, k3sDefaults, "", "refused-value"},
		{"Calico is", conditional + "calico_iface: eth0\nkube_vip_lb_ip_range: 192.0.2.16/28\nmetal_lb_ip_range: 192.0.2.32/28", "pod=10.32.0.0/16 " + stated + " loadbalancer=192.0.2.16/28", "", ""},
		{"Cilium with BGP", conditional + "cilium_iface: eth0\ncilium_bgp: true\ncilium_bgp_lb_cidr: 192.0.2.16/28\nmetal_lb_ip_range: 192.0.2.32/28",
			"pod=10.32.0.0/16 " + stated + " loadbalancer=192.0.2.16/28", "", ""},
		{"a version alone", groupVars + "k3s_version: v1.33.2+k3s1", "", "", ""},
		{"its own keys", "k3s_server: {cluster-cidr: 10.32.0.0/16}\nk3s_agent: {node-ip: 192.0.2.2}\nk3s_release_version: v1.32.1+k3s1", stated + " node=192.0.2.2/32", "version:1.32", ""},
		{"under any variable of a play", "- {hosts: all, vars: {server_settings: {cluster-cidr: 10.32.0.0/16}}}", stated, "", ""},
		{"over a role's", roleDefaults + "k3s_server: {cluster-cidr: 10.30.0.0/16}\n" + groupVars + "k3s_server: {cluster-cidr: 10.32.0.0/16}", stated, "", ""},
		{"a role's alone", roleDefaults + "k3s_server_config: {disable-kube-proxy: true}", k3sDefaults, "proxyDisabled:true", ""},
		{"RKE2's role", roleDefaults + "rke2_service_cidr: [10.43.0.0/16]\n" + groupVars + "rke2_version: v1.33.1+rke2r1\nrke2_cluster_cidr: [10.32.0.0/16]\nrke2_cni: [calico]\n" +
			"rke2_server_options: ['service-cidr: 10.40.0.0/16', 'node-ip: {{ ip }}', {cluster-dns: 10.40.0.10}]\nrke2_loadbalancer_ip_range: {range-global: 192.0.2.16-192.0.2.31}",
			"pod=10.32.0.0/16 pod=10.32.0.0/16,default service=10.40.0.0/16 loadbalancer=192.0.2.16/28", "version:1.33,dns:[10.40.0.10]", "unresolved-value"},
		{"a name that may mean any network", groupVars + "cluster_cidr: 192.0.2.0/24", "", "", ""},
		{"but not beside the other", groupVars + "cluster_cidr: 10.32.0.0/16\nservice_cidr: 10.40.0.0/16", "pod=10.32.0.0/16 service=10.40.0.0/16", "", ""},
		{"another playbook", groupVars + "cluster_pod_subnet: 10.32.0.0/16\nservice_cidr: 10.40.0.0/16", "pod=10.32.0.0/16 service=10.40.0.0/16", "", ""},
	})
	checkCNIs(t, map[string]string{"cluster_rke2_config: {tls-san: [a]}": "canal podCIDRs rke2", conditional + "cilium_iface: eth0": "cilium pools"})
	for _, other := range []string{"cluster_cidr: 10.32.0.0/16", "kube_network_plugin: calico", "extraArgs: {cluster-cidr: 10.32.0.0/16}", "web: {hosts: {192.0.2.1: }}"} {
		_, err := manifest.Read(split(other)...)
		assert.ErrorIs(t, err, manifest.ErrUnrecognized, other)
	}
}
