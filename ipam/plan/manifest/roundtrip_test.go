package manifest_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
	"example.com/cidrplan/proxymode"
)

// A writtenPlan is a plan, and files that are to say the same.
type writtenPlan struct {
	cluster plan.Cluster
	files   []string
}

func drawPrefixes(t *rapid.T, families []cidr.Family) cidr.DualStack {
	var prefixes []netip.Prefix
	for _, f := range families {
		prefixes = append(prefixes, iptest.Prefix(f).Draw(t, "prefix"))
	}
	stack, err := cidr.NewDualStack(prefixes...)
	require.NoError(t, err)
	return stack
}

func yamlList(stack cidr.DualStack) string {
	return "['" + strings.Join(stack.Strings(), "', '") + "']"
}

func (w *writtenPlan) drawInstaller(t *rapid.T, families []cidr.Family) {
	installer := rapid.SampledFrom([]plan.Component{plan.Kubeadm, plan.K3s, plan.Talos, plan.ClusterAPI}).Draw(t, "installer")
	pods, services := drawPrefixes(t, families), drawPrefixes(t, families)
	for i, stack := range []cidr.DualStack{pods, services} {
		for _, p := range stack.Prefixes() {
			role := []plan.Role{plan.RolePod, plan.RoleService}[i]
			w.cluster.Networks = append(w.cluster.Networks, plan.Network{Role: role, Range: cidr.RangeOfPrefix(p), Component: installer})
		}
	}
	if installer == plan.K3s {
		w.cluster.CNI = plan.Plugin{Name: plan.Flannel, IPAM: plan.IPAMPodCIDRs, Manager: plan.K3s}
	}
	bits := rapid.IntRange(1, families[0].BitLen()).Draw(t, "bits")
	*map[cidr.Family]*int{cidr.IPv4: &w.cluster.IPv4Bits, cidr.IPv6: &w.cluster.IPv6Bits}[families[0]] = bits
	flag := "node-cidr-mask-size-" + strings.ToLower(families[0].String())
	manager := fmt.Sprintf("controllerManager: {extraArgs: [{name: %s, value: '%d'}]}", flag, bits)
	w.files = append(w.files, map[plan.Component]string{
		plan.Kubeadm: kubeadm(fmt.Sprintf("networking: {podSubnet: '%s', serviceSubnet: '%s'}, %s", pods, services, manager)),
		plan.K3s:     fmt.Sprintf("cluster-cidr: '%s'\nservice-cidr: %s\nkube-controller-manager-arg: %s=%d", pods, yamlList(services), flag, bits),
		plan.Talos: fmt.Sprintf("cluster: {network: {podSubnets: %s, serviceSubnets: %s}, controllerManager: {extraArgs: {%s: %d}}}",
			yamlList(pods), yamlList(services), flag, bits),
		plan.ClusterAPI: object("cluster.x-k8s.io/v1beta2", "Cluster", "c",
			fmt.Sprintf("spec: {clusterNetwork: {pods: {cidrBlocks: %s}, services: {cidrBlocks: %s}}}", yamlList(pods), yamlList(services))) +
			object("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", "c", "spec: {kubeadmConfigSpec: {clusterConfiguration: {"+manager+"}}}"),
	}[installer])
}

func drawPlan(t *rapid.T) writtenPlan {
	var w writtenPlan
	families := rapid.SliceOfNDistinct(iptest.Family(), 1, 2, rapid.ID).Draw(t, "families")
	w.drawInstaller(t, families)

	mode := rapid.SampledFrom([]proxymode.Mode{proxymode.IPTables, proxymode.IPVS, proxymode.NFTables}).Draw(t, "mode")
	w.cluster.Proxy = &proxymode.Config{Mode: mode}
	addons := configMap("kube-proxy", "config.conf", proxyConfig("mode: "+string(mode)))
	for i, r := range rapid.SliceOfN(iptest.AnyRange(), 0, 3).Draw(t, "pools") {
		name := fmt.Sprint("pool-", i)
		w.cluster.Networks = append(w.cluster.Networks, plan.Network{Role: plan.RoleLoadBalancer, Name: name, Range: r, Component: plan.MetalLB})
		addons += metalLB(name, "'"+r.String()+"'")
	}
	nodes := object("v1", "List", "", "items: []")
	for i := range rapid.IntRange(0, 4).Draw(t, "nodes") {
		n := plan.Node{Name: fmt.Sprint("node-", i), PodCIDRs: drawPrefixes(t, families)}
		w.cluster.Nodes = append(w.cluster.Nodes, n)
		nodes += node(n.Name, "podCIDRs: "+yamlList(n.PodCIDRs))
	}
	w.files = append(w.files, addons, nodes)
	return w
}

func TestPlanWrittenAsFilesReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawPlan(t)
		var files []manifest.File
		for i, text := range rapid.Permutation(w.files).Draw(t, "order") {
			form := forms()[rapid.IntRange(0, len(forms())-1).Draw(t, "form")]
			files = append(files, manifest.File{Name: fmt.Sprint(i), Data: []byte(form.write(text))})
		}
		got, err := manifest.Read(files...)
		require.NoError(t, err)
		require.Equal(t, w.cluster, withoutPlaces(got))
	})
}
