package plan_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// stock returns a healthy cluster of a control-plane node, n0, and a worker, n1, in 10.32.0.0/16.
func stock(installer plan.Component, cni string, changes ...func(*plan.Cluster)) plan.Cluster {
	c := scenario{installer: installer, cni: cni, proxy: "read", nodes: 2, servers: 1, kubernetesMinor: 34}.cluster()
	for _, change := range changes {
		change(&c)
	}
	return c
}

func adding(networks ...plan.Network) func(*plan.Cluster) {
	return func(c *plan.Cluster) { c.Networks = append(c.Networks, networks...) }
}

func managedBy(manager plan.Component) func(*plan.Cluster) {
	return func(c *plan.Cluster) { c.CNI.Manager = manager }
}

func running(current bool) func(*plan.Cluster) {
	return func(c *plan.Cluster) {
		c.Running = map[plan.Component]bool{plan.KubeProxy: current, plan.Flannel: current, plan.KubeControllerManager: current}
	}
}

func managerIPAM(on bool) func(*plan.Cluster) {
	return func(c *plan.Cluster) { c.Allocator, c.ControllerManagerIPAM = plan.Tolerant, &on }
}

func withoutProxy(c *plan.Cluster) { c.ProxyDisabled = true }

func withoutCNIBlocks(c *plan.Cluster) { c.Nodes[0].CNIBlocks, c.Nodes[1].CNIBlocks = nil, nil }

func nativeRouting(text string) func(*plan.Cluster) {
	return func(c *plan.Cluster) {
		c.CNI.NativeRouting = cidr.MustParseDualStack(text)
		c.Sources = map[string]plan.Source{"cni.nativeRouting.ipv4": {File: "values.yaml", Line: 3}}
	}
}

func TestMigrateSteps(t *testing.T) {
	const (
		nodeCIDR   = `detectLocalMode to "NodeCIDR"`
		start      = "start nodeipam … deploy/rbac.yaml … rollout status daemonset nodeipam … wait pod … condition=Ready"
		stop       = "Stop nodeipam … delete daemonset nodeipam … delete -f deploy/rbac.yaml … delete lease … delete configmap nodeipam"
		worker     = `node "n1" … kubectl drain … kubectl delete node`
		server     = `control-plane node "n0"`
		restoreCNI = "rollout restart deployment/cilium-operator daemonset/cilium"
	)
	moved, wider, dual := target("10.33.0.0/16"), target("10.32.0.0/15"), target(oldIPv4+","+oldIPv6)
	dualStack := func(installer plan.Component, minor int, dumped bool) plan.Cluster {
		return scenario{installer: installer, cni: flannel, proxy: "disabled", dualStack: true, dumped: dumped, nodes: 1, kubernetesMinor: minor}.cluster()
	}
	for _, tc := range []struct {
		name    string
		cluster plan.Cluster
		to      plan.Target
		steps   []string // parts of each, between "…", after "+" if it is done, or "?" if it is unconfirmed
	}{
		{"kubeadm and Flannel", stock(plan.Kubeadm, flannel), moved, []string{
			nodeCIDR + " … edit configmap kube-proxy … restart daemonset kube-proxy",
			"Flannel's Network to 10.32.0.0/15 … kube-flannel-cfg … -n kube-flannel rollout restart daemonset kube-flannel-ds",
			`allocate-node-cidrs to "false" in controllerManager.extraArgs … edit configmap kubeadm-config … init phase control-plane controller-manager`,
			start, worker + " … systemctl reboot … cri-socket … has its block … its CNI pod",
			server + " … label node NODE node-role.kubernetes.io/control-plane= … taint node",
			"Network to 10.33.0.0/16", `clusterCIDR to "10.33.0.0/16"`, stop,
			`networking.podSubnet to 10.33.0.0/16; set allocate-node-cidrs to "true"`,
		}},
		{"no installer and no CNI", stock("", otherCNI, func(c *plan.Cluster) { c.CNI = plan.Plugin{} }), wider, []string{
			`clusterCIDR to "10.32.0.0/15" … Restart kube-proxy`, "accept 10.32.0.0/15 … does not show that this one does",
			"--cluster-cidr to 10.32.0.0/15 … No installer is in the input",
		}},
		{"flags beside the installer's config", stock(plan.Kubeadm, canal, withoutProxy,
			adding(pods(oldIPv4, plan.KubeControllerManager, plan.Source{File: "kcm.yaml", Line: 9}))), wider, []string{
			"Network to 10.32.0.0/15 … canal-config … restart daemonset canal",
			"podSubnet to 10.32.0.0/15; set kube-controller-manager's --cluster-cidr (kcm.yaml:9) to 10.32.0.0/15",
		}},
		{"smaller blocks", stock(plan.Kubeadm, flannel), plan.Target{IPv4Bits: 25}, []string{
			`node-cidr-mask-size-ipv4 to "25" in controllerManager.extraArgs; remove node-cidr-mask-size if`,
			worker, server,
		}},
		{"larger blocks under Talos' documents", stock(plan.TalosNetwork, builtIn), plan.Target{IPv4Bits: 23}, []string{
			`allocate-node-cidrs to "false" in KubeControllerManagerConfig's extraArgs`, "/23 blocks of 10.32.0.0/16", worker, server, stop,
			`KubeNetworkConfig's nodeCIDRMaskSizeIPv4 to 23 … allocate-node-cidrs to "true"`,
		}},
		{"k3s, whose Flannel is assumed", stock(plan.K3s, builtIn, func(c *plan.Cluster) { c.CNI = plan.Plugin{} }), moved, []string{
			"detect-local-mode=NodeCIDR in kube-proxy-arg … systemctl restart k3s` … k3s-agent",
			"cluster-cidr to 10.32.0.0/15; set allocate-node-cidrs=false in kube-controller-manager-arg … built-in Flannel … on every server … k3s-agent",
			start, worker + " … systemctl reboot … runs only etcd", server + " … etcd member … k3s etcd-snapshot save … /var/lib/rancher/k3s/server/db", stop,
			"cluster-cidr to 10.33.0.0/16; set allocate-node-cidrs=true",
		}},
		{"RKE2, whose Canal is assumed", stock(plan.RKE2, builtIn, func(c *plan.Cluster) { c.CNI = plan.Plugin{} }), wider, []string{
			"cluster-cidr to 10.32.0.0/15 … restart rke2-server … restart rke2-agent … restart daemonset rke2-canal",
		}},
		{"RKE2's Flannel", stock(plan.RKE2, flannel, managedBy(plan.RKE2)), wider, []string{"-n kube-system rollout restart daemonset kube-flannel-ds"}},
		{"Talos, whose Flannel is assumed", stock(plan.Talos, builtIn, func(c *plan.Cluster) { c.CNI = plan.Plugin{} }), moved, []string{
			`detect-local-mode to "NodeCIDR" in cluster.proxy.extraArgs … upgrade-k8s`,
			`cluster.network.podSubnets to [10.32.0.0/15] … "false" in cluster.controllerManager.extraArgs … apply-config … upgrade-k8s … daemonset kube-flannel` + "`",
			start, worker + " … talosctl reboot", server + " … Talos restores", stop, "podSubnets to [10.33.0.0/16]",
		}},
		{"a second family under Talos' Flannel", stock(plan.Talos, builtIn, withoutProxy), dual, []string{
			"IPv6 address and default route", `"false"`, "/64 blocks of fd00:32::/56", worker, server,
			"podSubnets to [10.32.0.0/16, fd00:32::/56]; set cluster.network.serviceSubnets to [10.43.0.0/16, fd00:10::/112]",
			"a second time … -n kube-system rollout restart daemonset kube-flannel", "Restart the pods", stop, `"true"`,
		}},
		{"a second family under Flannel", stock(plan.Kubeadm, flannel, withoutProxy, func(c *plan.Cluster) { c.IPv4Bits = 24 }), dual, []string{
			"IPv6 address", "podSubnet to 10.32.0.0/16,fd00:32::/56; remove node-cidr-mask-size if", worker, server,
			"IPv6Network to fd00:32::/56; set Flannel's EnableIPv6 to true", "restart Flannel a second time … rollout restart", "Restart the pods",
			"networking.serviceSubnet to 10.43.0.0/16,fd00:10::/112 … control-plane apiserver",
		}},
		{"a second family under Cilium's pools", stock(plan.TalosNetwork, clusterPool, withoutProxy), target(oldIPv4 + ",fd00::/104"), []string{
			"IPv6 address", "clusterPoolIPv6PodCIDRList to [fd00::/104]; set ipam.operator.clusterPoolIPv6MaskSize to 120; set Cilium's ipv6.enabled to true",
			"Restart the pods", "KubeNetworkConfig's podSubnets … KubeNetworkConfig's serviceSubnets … nodeCIDRMaskSizeIPv6 to 104",
		}},
		{"a second family in a CiliumPodIPPool", stock("", multiPool, withoutProxy), target(oldIPv4 + ",fd00::/104"), []string{
			"IPv6 address", "spec.ipv6.cidrs to [fd00::/104]; set spec.ipv6.maskSize to 120", "ipv6.enabled to true", "Restart the pods",
			"--service-cluster-ip-range to 10.43.0.0/16,fd00:10::/112 … --allocate-node-cidrs=false … flag of kube-apiserver too",
		}},
		{"one family fewer", dualStack(plan.Kubeadm, 33, true), target(oldIPv4), []string{
			"SingleStack", "Flannel's EnableIPv6 to false, and remove Flannel's IPv6Network",
			`serviceSubnet to 10.43.0.0/16 … "false" … remove node-cidr-mask-size-ipv6`, start,
			"ServiceCIDR named kubernetes … spec.cidrs [10.43.0.0/16] … delete servicecidr kubernetes … delete servicecidr temporary",
			`node "n0" … does not say which nodes run the control plane … label node`, stop, `"true"`,
		}},
		{"and the ServiceCIDR is not read", dualStack(plan.Kubeadm, 33, false), target(oldIPv4), []string{
			"SingleStack", "EnableIPv6", "serviceSubnet", start, "ServiceCIDR named kubernetes … kubectl get servicecidrs", "n0", stop, `"true"`,
		}},
		{"and there is no ServiceCIDR yet", dualStack(plan.Kubeadm, 32, false), target(oldIPv4), []string{
			"SingleStack", "EnableIPv6", "serviceSubnet", start, "n0", stop, `"true"`,
		}},
		{"and the allocator is tolerant", with(dualStack(plan.Kubeadm, 32, false), func(c *plan.Cluster) { c.Allocator = plan.Tolerant }), target(oldIPv4), []string{
			"SingleStack", "EnableIPv6", "serviceSubnet", "Reconfigure in package ipam", "n0", "draining pools",
		}},
		{"Calico", stock(plan.Kubeadm, calico), moved, []string{
			`detectLocalMode to "InterfaceNamePrefix" … interfaceNamePrefix to "cali"`,
			`Add the pool "pods-10-33-0-0-16" with cidr 10.33.0.0/16 and blockSize 26 … calicoctl`, `Disable the pool "default" … "!all()"`,
			"Delete the pods that have an address in 10.32.0.0/16", `delete the pool "default"`, "clusterCIDR",
			`podSubnet to 10.33.0.0/16; set allocate-node-cidrs to "false"`,
		}},
		{"Calico's operator, widened", stock(plan.Kubeadm, calico, withoutProxy, managedBy(plan.TigeraOperator)), target("10.32.0.0/14"), []string{
			"cidr 10.33.0.0/16 … cidr 10.34.0.0/15 … kubectl edit installation default", "podSubnet to 10.32.0.0/14. Do so",
		}},
		{"RKE2's Calico, with a new block size", stock(plan.RKE2, calico, managedBy(plan.RKE2)), plan.Target{IPv4Bits: 28, Unused: cidr.MustParseDualStack("10.200.0.0/14")}, []string{
			"pod-interface-name-prefix=cali", `"temporary-10-200-0-0-16" … HelmChartConfig rke2-calico … apiServer.enabled`,
			`Disable the pool "default"`, "10.32.0.0/16", `delete the pool "default"`,
			"cidr 10.32.0.0/16 and blockSize 28", `Disable the pool "temporary`, "10.200.0.0/16", `delete the pool "temporary`,
		}},
		{"Calico, back to a disabled pool, beside one that marks another network", plan.Cluster{ProxyDisabled: true, Networks: nets(
			pods("10.33.0.0/16", plan.Calico, "a", draining), pods(oldIPv4, plan.Calico, "b"), pods("172.16.0.0/16", plan.Calico, draining), reserved("172.16.0.0/12"),
		)}, moved, []string{`Enable the pool "a"`, `Disable the pool "b",`, "Delete the pods", `delete the pool "b".`}},
		{"Calico on podCIDRs", stock(plan.Kubeadm, otherCNI, withoutProxy, func(c *plan.Cluster) {
			c.CNI = plan.Plugin{Name: plan.Calico, IPAM: plan.IPAMPodCIDRs}
		}), wider, []string{"Add a pool for each part of 10.32.0.0/15", "podSubnet"}},
		{"Cilium's cluster-pool", stock(plan.TalosNetwork, clusterPool, nativeRouting(oldIPv4)), moved, []string{
			`KubeProxyConfig's config.detectLocal.interfaceNamePrefix to "lxc"`, "ipv4NativeRoutingCIDR (values.yaml:3) to 10.32.0.0/15",
			"clusterPoolIPv4PodCIDRList to [10.33.0.0/16, 10.32.0.0/16] … " + restoreCNI, `"n0" and "n1" … kubectl delete ciliumnode`,
			"clusterPoolIPv4PodCIDRList to [10.33.0.0/16]", "ipv4NativeRoutingCIDR (values.yaml:3) to 10.33.0.0/16", "podSubnets",
		}},
		{"Cilium's cluster-pool, widened inside its native routing CIDR", stock(plan.RKE2, clusterPool, withoutProxy, withoutCNIBlocks,
			nativeRouting("10.0.0.0/8"), managedBy(plan.RKE2)), wider, []string{
			"?ipv4NativeRoutingCIDR … 10.0.0.0/8", "[10.32.0.0/16, 10.33.0.0/16] … HelmChartConfig rke2-cilium", "cluster-cidr",
		}},
		{"Cilium's list is changed, and its nodes' blocks are not read", stock(plan.Kubeadm, clusterPool, withoutProxy, withoutCNIBlocks), target(oldIPv4), []string{
			"?[10.32.0.0/16]", "does not show the blocks", "?podSubnet",
		}},
		{"Cilium's multi-pool", stock(plan.Kubeadm, multiPool, withoutProxy), moved, []string{
			"spec.ipv4.cidrs to [10.33.0.0/16] … edit ciliumpodippool default", "delete ciliumnode", "podSubnet",
		}},
		{"an old kube-proxy", stock(plan.Kubeadm, ciliumNodes, func(c *plan.Cluster) { c.Version, c.ProxyVersion = proxymode.Version{}, v1(17) }), moved, []string{
			`clusterCIDR to "10.32.0.0/15"`, `"false"`, start, worker, server, `clusterCIDR to "10.33.0.0/16"`, stop, "podSubnet",
		}},
		{"an allocator that needs kube-proxy", stock(plan.Kubeadm, canal, adding(pods(oldIPv4, plan.NodeIPAM)), func(c *plan.Cluster) {
			c.Bootstrap = []plan.Workload{{HostNetwork: true, ToleratesNotReady: true, AssignsPodCIDRs: true}}
		}), moved, []string{
			`interfaceNamePrefix to "cali"`, "Network", "give new nodes /24 blocks of 10.33.0.0/16 … --pools-file", worker, server,
			"Network", "clusterCIDR", "podSubnet to 10.33.0.0/16. Do so", "Remove the allocator's draining pools",
		}},
		{"ClusterCIDR objects", stock(plan.Kubeadm, ciliumNodes, withoutProxy, adding(pods(oldIPv4, plan.ClusterCIDR, 24))), wider, []string{
			"ClusterCIDR for the target with perNodeHostBits 8", "podSubnet",
		}},
		{"halfway, in a program that embeds the allocator", plan.Cluster{
			Allocator: plan.Tolerant, Proxy: &proxyConfig{DetectLocalMode: "NodeCIDR"}, Running: map[plan.Component]bool{plan.KubeProxy: true},
			Networks: nets(pods("10.33.0.0/16"), pods(oldIPv4, draining), pods("10.32.0.0/15", plan.Flannel)),
			Nodes:    nodes(node("a", "10.33.0.0/24"), node("b", "10.32.0.0/24"), node("c", "")),
		}, moved, []string{"+NodeCIDR", "?Network to 10.32.0.0/15 … --show-managed-fields", "+Migration.Config", `block to node "c"`, `node "b"`, "Network to 10.33.0.0/16", "draining pools"}},
		{"nodes that share a block", stock(plan.Kubeadm, ciliumNodes, withoutProxy, func(c *plan.Cluster) { c.Nodes[1].PodCIDRs = c.Nodes[0].PodCIDRs }),
			plan.Target{}, []string{`"false"`, start, worker, stop, `"true"`}},
		{"no nodes are read", stock(plan.Kubeadm, ciliumNodes, withoutProxy, func(c *plan.Cluster) { c.Nodes = nil }), moved, []string{
			`"false"`, start, "each node whose podCIDRs do not match … control-plane=", stop, "podSubnet",
		}},
		{"nothing to do", stock(plan.Kubeadm, flannel, running(true)), plan.Target{}, []string{"+clusterCIDR", "+Network", "+podSubnet"}},
		{"every edit is made, and nothing is restarted", stock(plan.Kubeadm, flannel, running(false)), plan.Target{}, []string{
			"?clusterCIDR … kube-proxy does not yet", "?Network … Flannel does not yet", "?podSubnet … kube-controller-manager does not yet",
		}},
		{"k3s has no pods to show a restart", stock(plan.K3s, builtIn), plan.Target{}, []string{"?cluster-cidr … k3s-agent … systemctl status k3s"}},
		{"one family fewer under Cilium", with(dualStack(plan.Kubeadm, 32, false), func(c *plan.Cluster) {
			c.CNI.Name, c.Networks = plan.Cilium, c.Networks[:4]
		}), target(oldIPv4), []string{"SingleStack", "ipv6.enabled to false, and remove k8s.requireIPv6PodCIDR", "serviceSubnet", start, "n0", stop, `"true"`}},
		{"the pools file lies beside the configs", stock(plan.Kubeadm, ciliumNodes, withoutProxy, managerIPAM(true),
			adding(pods("10.33.0.0/16", plan.NodeIPAM, "target"), pods(oldIPv4, plan.NodeIPAM, "old", draining))), moved, []string{
			`"false"`, start, worker, server, stop, `"true"`,
		}},
		{"two allocators", stock(plan.Kubeadm, ciliumNodes, withoutProxy, managerIPAM(true), adding(pods(oldIPv4, plan.NodeIPAM, "main"))), wider, []string{
			`"false"`, start + " … if it runs already", "podSubnet",
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m, err := plan.Migrate(tc.cluster, tc.to)
			require.NoError(t, err)
			require.True(t, m.Fits, "%v", m.Findings)
			var all strings.Builder
			for _, step := range m.Steps {
				fmt.Fprintln(&all, step.Done, step.Text)
			}
			require.Len(t, m.Steps, len(tc.steps), all.String())
			for i, want := range tc.steps {
				parts, done := strings.CutPrefix(want, "+")
				parts, unconfirmed := strings.CutPrefix(parts, "?")
				assert.Equal(t, unconfirmed, m.Steps[i].Unconfirmed, m.Steps[i].Text)
				assert.Regexp(t, strings.ReplaceAll(regexp.QuoteMeta(parts), " … ", ".*"), m.Steps[i].Text)
				assert.Equal(t, done, m.Steps[i].Done, m.Steps[i].Text)
			}
			assert.Equal(t, regexp.MustCompile(`(?m)^false.*Migration\.Config`).MatchString(all.String()), m.UsesConfig)
		})
	}
}

func TestMigrateRefuses(t *testing.T) {
	moved, dual := target("10.33.0.0/16"), target(oldIPv4+","+oldIPv6)
	plugin := func(p plan.Plugin) func(*plan.Cluster) { return func(c *plan.Cluster) { c.CNI = p } }
	for _, tc := range []struct {
		cluster  plan.Cluster
		to       plan.Target
		why, fix string
	}{
		{stock(plan.Kubeadm, flannel), target("172.20.0.0/16"), "0.0.0.0/0, includes public addresses", "such as 10.33.0.0/16;"},
		{stock(plan.Kubeadm, flannel), target("100.64.0.0/16"), "0.0.0.0/1, includes public addresses", "such as 10.33.0.0/16;"},
		{stock(plan.Talos, builtIn, adding(hosts("10.40.0.0/24"))), target("10.50.0.0/16"), "10.32.0.0/11, includes nodes", "such as 10.33.0.0/16;"},
		{stock(plan.TalosNetwork, builtIn, func(c *plan.Cluster) { c.IPv4Bits = 26 }), target("10.200.0.0/16"), "talos refuses more than 16", "such as 10.33.0.0/16;"},
		{stock(plan.K3s, builtIn), dual, "k3s does not support", "such as 10.32.0.0/15;"},
		{stock(plan.K3s, builtIn, adding(services("10.33.0.0/16", plan.ServiceCIDR))), dual, "k3s does not support", "such as 10.34.0.0/15;"},
		{stock(plan.Kubeadm, calico), target(oldIPv4 + ",fd00::/104"), "IP family under Calico", "such as 10.32.0.0/15;"},
		{stock(plan.Kubeadm, canal), dual, "IP family under Canal", "such as"},
		{stock(plan.Kubeadm, clusterPool), plan.Target{IPv4Bits: 25}, "cannot change the size of its blocks", "10.32.0.0/15 with the present block size"},
		{plan.Cluster{Networks: nets(pods("10.0.0.0/8", plan.Cilium))}, moved, "refuses a range that overlaps", "such as 172.16.0.0/16;"},
		{stock(plan.Kubeadm, multiPool, adding(pods("10.90.0.0/16", plan.Cilium, "blue", func(n *plan.Network) { n.OnDemand = true }))), moved, `"blue"`, "new cluster"},
		{stock(plan.Kubeadm, flannel, func(c *plan.Cluster) { c.Allocator = plan.Cloud }), moved, "a cloud controller assigns", "own guide"},
		{stock(plan.Kubeadm, flannel, adding(pods(oldIPv4, plan.Component("talos-cloud-controller-manager")))), moved, "a cloud controller assigns", "own guide"},
		{stock(plan.Talos, builtIn, func(c *plan.Cluster) {
			c.Bootstrap = []plan.Workload{{HostNetwork: true, ToleratesNotReady: true, AssignsPodCIDRs: true}}
		}), moved, "a cloud controller assigns", "own guide"},
		{stock(plan.Kubeadm, flannel, func(c *plan.Cluster) { c.Version = v1(18) }), moved, "from Kubernetes 1.18 to 1.19", "such as 10.32.0.0/15;"},
		{stock(plan.Kind, otherCNI), moved, "running kind cluster", "installer's own guide"},
		{stock(plan.Kubeadm, flannel, adding(pods(oldIPv4, plan.ClusterAPI))), moved, "running cluster-api cluster", "installer's own guide"},
		{stock(plan.Kubeadm, otherCNI, plugin(plan.Plugin{Name: plan.Cilium, IPAM: plan.IPAMExternal})), moved, "no procedure is known for this CNI", "CNI's own guide"},
		{plan.Cluster{Allocator: plan.CNI, Networks: nets(pods(oldIPv4, plan.Component("weave")))}, moved, "no procedure is known for this CNI", "CNI's own guide"},
		{stock(plan.Kubeadm, otherCNI, plugin(plan.Plugin{Name: plan.Calico, IPAM: plan.IPAMPools})), moved, "ranges of Calico, which are not in the input", "add its config"},
		{stock(plan.Kubeadm, otherCNI, plugin(plan.Plugin{Name: plan.Flannel})), moved, "ranges of Flannel, which are not in the input", "add its config"},
		{stock(plan.Kubeadm, calico, adding(pods("10.90.0.0/16", plan.Cilium))), moved, "more than one CNI", "leave out"},
		{stock(plan.Kubeadm, flannel, func(c *plan.Cluster) { c.Nodes[1].OS = proxymode.Windows }), moved, "Windows node", "such as 10.32.0.0/15;"},
		{stock(plan.K3s, calico, func(c *plan.Cluster) { c.Version = v1(23) }), moved, "kube-proxy has no mode", "new cluster"},
		{stock(plan.Kubeadm, otherCNI, adding(pods(oldIPv4, plan.ClusterCIDR, 24))), dual, "same size in both families", "IPv6 node mask of /120"},
		{scenario{installer: plan.Kubeadm, cni: flannel, dualStack: true, kubernetesMinor: 34}.cluster(), target(oldIPv6), "cannot lose its primary family", "such as"},
	} {
		m, err := plan.Migrate(tc.cluster, tc.to)
		require.NoError(t, err, tc.why)
		assert.False(t, m.Fits, tc.why)
		assert.Empty(t, m.Steps, tc.why)
		if assert.Equal(t, []string{"error migration-unsupported"}, summary(errorsOf(m.Findings)), "%s: %v", tc.why, m.Findings) {
			assert.Contains(t, m.Findings[0].Message, tc.why)
			assert.Contains(t, m.Findings[0].Fix, tc.fix, tc.why)
		}
	}
}

func TestMigrateWarns(t *testing.T) {
	servers := func(installer plan.Component, n int) plan.Cluster {
		return scenario{installer: installer, cni: otherCNI, nodes: 3, servers: n, kubernetesMinor: 34}.cluster()
	}
	for _, tc := range []struct {
		cluster plan.Cluster
		want    string
	}{
		{servers(plan.Kubeadm, 1), `"n0" is the only control-plane node`},
		{servers(plan.Kubeadm, 2), ""},
		{servers(plan.Talos, 2), ""},
		{servers(plan.K3s, 1), "a member that the cluster cannot spare"},
		{servers(plan.RKE2, 2), "a member that the cluster cannot spare"},
		{servers(plan.RKE2, 3), ""},
		{stock(plan.Kubeadm, calico), ""},
		{cluster(pods("192.168.0.0/16", plan.Calico, byDefault)), "no pool is in the input"},
		{stock(plan.Kubeadm, clusterPool), "guide covers only adding a range"},
		{with(servers(plan.Kubeadm, 3), func(c *plan.Cluster) { c.Allocator = plan.CNI }), "nothing in the input assigns podCIDRs"},
	} {
		m, err := plan.Migrate(tc.cluster, target("10.33.0.0/16"))
		require.NoError(t, err)
		assert.True(t, m.Fits)
		m.Findings = slices.DeleteFunc(m.Findings, isUntested)
		if tc.want == "" {
			assert.Empty(t, m.Findings)
		} else if assert.Equal(t, []string{"warning migration-risk"}, summary(m.Findings), tc.want) {
			assert.Contains(t, m.Findings[0].Message, tc.want)
		}
	}
}

func isUntested(f plan.Finding) bool { return f.Code == plan.CodeMigrationUntested }

func TestMigrateSaysWhatHasNeverBeenRun(t *testing.T) {
	run := []string{moveNear, widenRange, narrowRange, smallerBlocks, largerBlocks, addFamily, dropFamily}
	for _, installer := range allInstallers {
		for _, cni := range allCNIs {
			for _, change := range allChanges {
				s := scenario{installer: installer, cni: cni, change: change, proxy: "read", nodes: 1, kubernetesMinor: 34}.normalized()
				m, err := plan.Migrate(s.cluster(), s.target())
				require.NoError(t, err)
				wasRun := installer == plan.Kubeadm && s.cni == flannel && slices.Contains(run, change)
				assert.Equal(t, m.Fits && !wasRun, slices.ContainsFunc(m.Findings, isUntested), "%+v", s)
			}
		}
	}
	m, err := plan.Migrate(stock(plan.Kubeadm, flannel), target("10.33.0.0/16,"+oldIPv6))
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(m.Findings), "the steps to move IPv4 and add IPv6 have never been run")
}

// Whatever the steps borrow beyond the old range, the target and the Services needs the user's word.
func TestMigrateBorrowsOnlyWhatIsUnused(t *testing.T) {
	far := target("10.50.0.0/16")
	oldProxy := func(c *plan.Cluster) { c.Version, c.ProxyVersion = proxymode.Version{}, v1(17) }
	dualFlannel := scenario{installer: plan.Kubeadm, cni: flannel, dualStack: true, nodes: 1, kubernetesMinor: 34}.cluster()
	for name, tc := range map[string]struct {
		cluster        plan.Cluster
		to             plan.Target
		unused, nearby string
	}{
		"Flannel":          {stock(plan.Kubeadm, flannel), far, "10.32.0.0/11", "10.33.0.0/16"},
		"Canal":            {stock(plan.Kubeadm, canal), far, "10.32.0.0/11", "10.33.0.0/16"},
		"k3s":              {stock(plan.K3s, builtIn), far, "10.32.0.0/11", "10.33.0.0/16"},
		"RKE2":             {stock(plan.RKE2, builtIn), far, "10.32.0.0/11", "10.33.0.0/16"},
		"Talos":            {stock(plan.Talos, builtIn), far, "10.32.0.0/11", "10.33.0.0/16"},
		"native routing":   {stock(plan.Kubeadm, ciliumNodes, nativeRouting(oldIPv4)), far, "10.32.0.0/11", "10.33.0.0/16"},
		"and its own pool": {stock(plan.Kubeadm, clusterPool, nativeRouting(oldIPv4)), far, "10.32.0.0/11", "10.33.0.0/16"},
		"kube-proxy":       {stock(plan.Kubeadm, ciliumNodes, oldProxy), far, "10.32.0.0/11", "10.33.0.0/16"},
		"a smaller target": {stock(plan.Kubeadm, flannel), target("10.33.0.0/17"), "10.32.0.0/15", "10.33.0.0/16"},
		"a larger target":  {stock(plan.Kubeadm, flannel), target("10.48.0.0/14"), "10.32.0.0/11", "10.32.0.0/14"},
		"both families":    {dualFlannel, target("10.50.0.0/16,fd00:32:1::/56"), "10.32.0.0/11,fd00:32::/47", "10.33.0.0/16,fd00:32:0:100::/56"},
		"a temporary pool": {stock(plan.Kubeadm, calico), target("10.32.0.0/18"), "10.192.0.0/18", "10.33.0.0/18"},
	} {
		t.Run(name, func(t *testing.T) {
			migrate := func(to plan.Target) plan.Migration {
				m, err := plan.Migrate(tc.cluster, to)
				require.NoError(t, err)
				return m
			}
			refused := migrate(tc.to)
			require.False(t, refused.Fits)
			assert.Equal(t, plan.CodeMigrationUnsupported, refused.Findings[0].Code)
			assert.Contains(t, refused.Findings[0].Fix, "such as "+tc.nearby+";")
			assert.Contains(t, refused.Findings[0].Fix, "--unused "+tc.unused+" ")
			assert.True(t, migrate(target(tc.nearby)).Fits)

			tc.to.Unused = cidr.MustParseDualStack("172.16.0.0/24")
			assert.False(t, migrate(tc.to).Fits, "other addresses are no help")
			tc.to.Unused = cidr.MustParseDualStack(tc.unused)
			assert.True(t, migrate(tc.to).Fits)
		})
	}

	besideServices := cluster(pods("10.42.0.0/16", plan.K3s), services("10.43.0.0/16", plan.K3s))
	m, err := plan.Migrate(besideServices, target("10.40.0.0/15"))
	require.NoError(t, err)
	assert.True(t, m.Fits, "the Services may be covered: %v", m.Findings)

	far.Unused = cidr.MustParseDualStack("10.0.0.0/8")
	m, err = plan.Migrate(stock(plan.Kubeadm, flannel, adding(hosts("10.40.0.0/24"))), far)
	require.NoError(t, err)
	assert.False(t, m.Fits, "the cluster shows hosts there")

	m, err = plan.Migrate(stock(plan.Kubeadm, ciliumNodes, oldProxy, func(c *plan.Cluster) { c.Proxy.Mode = proxymode.IPVS }), far)
	require.NoError(t, err)
	assert.Contains(t, m.Findings[0].Message, "in ipvs mode")
}

func TestMigrateKeepsTheServiceRangeThatIsWritten(t *testing.T) {
	c := stock(plan.Kubeadm, flannel, adding(services("fd00:77::/112", plan.Kubeadm), services("10.43.0.0/16", plan.KubeAPIServer)))
	m, err := plan.Migrate(c, target(oldIPv4+","+oldIPv6))
	require.NoError(t, err)
	assert.Contains(t, m.Steps[len(m.Steps)-1].Text, "to 10.43.0.0/16,fd00:77::/112")
}

func TestMigrateMovesTheControlPlaneEarlyOnlyForRoom(t *testing.T) {
	c := plan.Cluster{Networks: nets(pods("10.32.0.0/23")), Nodes: nodes(node("a", "10.32.0.0/25"), node("b", "10.32.0.128/25"), node("c", "10.32.1.0/24"))}
	c.Nodes[2].ControlPlane = true
	for bits, want := range map[int]string{26: "[a b c]", 25: "[c]"} {
		m, err := plan.Migrate(c, plan.Target{IPv4Bits: bits})
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(m.Recreate))
	}
	c.Nodes[2].PodCIDRs = cidr.MustParseDualStack("10.32.0.0/22")
	c.Nodes[0].PodCIDRs, c.Nodes[1].PodCIDRs = cidr.MustParseDualStack("10.40.0.0/24"), cidr.MustParseDualStack("10.40.1.0/24")
	m, err := plan.Migrate(c, plan.Target{Pods: cidr.MustParseDualStack("10.32.0.0/22"), IPv4Bits: 24})
	require.NoError(t, err)
	assert.True(t, m.Fits, "%v", m.Findings)
	assert.Equal(t, []string{"c", "a", "b"}, m.Recreate)
}

// BenchmarkMigrate moves a cluster that has a pool for each node.
func BenchmarkMigrate(b *testing.B) {
	for _, bench := range []struct {
		name string
		by   plan.Component
		all  string // the range of every pool, if they share one
	}{
		{"nodeipam", plan.NodeIPAM, ""},
		{"overlapping", plan.ClusterCIDR, "10.0.0.0/9"},
		{"calico", plan.Calico, ""},
		{"cilium", plan.Cilium, ""},
	} {
		for _, n := range []int{500, 5000} {
			c := cluster(services("192.168.0.0/16", plan.Kubeadm))
			for i := range n {
				block, err := cidr.Subnet(netip.MustParsePrefix("10.0.0.0/9"), 24, uint64(2*i))
				require.NoError(b, err)
				c.Networks = append(c.Networks, pods(cmp.Or(bench.all, block.String()), bench.by, fmt.Sprint("pool-", i)))
				c.Nodes = append(c.Nodes, node(fmt.Sprint("node-", i), block.String()))
			}
			b.Run(fmt.Sprintf("%s/%d", bench.name, n), func(b *testing.B) {
				for b.Loop() {
					m, err := plan.Migrate(c, target("10.128.0.0/9"))
					require.NoError(b, err)
					require.True(b, m.Fits)
				}
			})
		}
	}
}
