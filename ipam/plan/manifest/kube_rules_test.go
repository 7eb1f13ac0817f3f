package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

// extraArgs writes names and values as the section of kubeadm's config for one program.
func extraArgs(program string, pairs ...string) string {
	text := program + ": {extraArgs: ["
	for i := 0; i < len(pairs); i += 2 {
		text += "{name: " + pairs[i] + ", value: '" + pairs[i+1] + "'}, "
	}
	return text + "]}, "
}

const flannelNetwork = "---\n{Network: 10.32.0.0/16, Backend: {Type: vxlan}}\n"

// These were observed with kubeadm 1.34, but for the mode that 1.37 writes.
func TestWhatKubeadmPassesByItself(t *testing.T) {
	services := func(cidrs string) string { return extraArgs("apiServer", "service-cluster-ip-range", cidrs) }
	manager := func(pairs ...string) string { return extraArgs("controllerManager", pairs...) }
	const pods, small = "networking: {podSubnet: 10.32.0.0/16}", "networking: {podSubnet: 'fd00::/112', serviceSubnet: 'fd01::/112'}"
	waiting := flannelNetwork + node("a", "")
	advertises := object("kubeadm.k8s.io/v1beta4", "InitConfiguration", "", "localAPIEndpoint: {advertiseAddress: '2001:db8::1'}")
	checkOutcomes(t, []outcome{
		{"a service range only in the flag", kubeadm(services("10.40.0.0/16")), "flag-conflict", "set networking.serviceSubnet to 10.40.0.0/16"},
		{"another in the flag", kubeadm(services("10.40.0.0/16") + "networking: {serviceSubnet: 10.41.0.0/16}"), "flag-conflict contradiction?", "10.41.0.10"},
		{"a narrower one that has the DNS address", kubeadm(services("10.96.0.0/16")), "", ""},
		{"its phase is skipped", kubeadm(services("10.40.0.0/16")) + object("kubeadm.k8s.io/v1beta4", "InitConfiguration", "", "skipPhases: [addon/coredns]"), "", ""},
		{"no DNS", kubeadm(services("10.40.0.0/16") + "dns: {disabled: true}"), "", ""},

		{"a pod range only in the flag", kubeadm(manager("cluster-cidr", "10.32.0.0/16")) + waiting, "pod-range-mismatch", "nothing here assigns them"},
		{"with allocation on", kubeadm(manager("cluster-cidr", "10.32.0.0/16", "allocate-node-cidrs", "true")) + waiting, "", ""},
		{"which is not told of the service range", kubeadm(manager("cluster-cidr", "10.0.0.0/8", "allocate-node-cidrs", "true")), "overlap-pod-service", "in use"},
		{"as it is with podSubnet", kubeadm("networking: {podSubnet: 10.0.0.0/8}"), "overlap-pod-service?", "skips the service range"},

		{"controllers without a star", kubeadm(manager("controllers", "bootstrapsigner,tokencleaner")+pods) + waiting, "pod-range-mismatch", ""},
		{"with one", kubeadm(manager("controllers", "*,tokencleaner")+pods) + waiting, "", ""},
		{"node IPAM off still has its mask checked", kubeadm(manager("controllers", "*,-node-ipam-controller") + small), "refused-value", `allocate-node-cidrs to "false"`},
		{"until allocation is off", kubeadm(manager("controllers", "*,-node-ipam-controller", "allocate-node-cidrs", "false") + small), "", ""},

		{"an advertise address of the wrong family", kubeadm(pods) + advertises, "family-mismatch", ""},
		{"that a flag replaces", kubeadm(extraArgs("apiServer", "advertise-address", "192.0.2.1")+pods) + advertises, "", ""},

		{"1.37 writes the mode", kubeadm("kubernetesVersion: v1.37.0") + proxyConfig(""), "", ""},
		{"but a ConfigMap shows what it is", configMap("kubeadm-config", "ClusterConfiguration", "kubernetesVersion: v1.37.0") + proxyConfig(""), "mode-unset?", ""},
	})
	assert.Empty(t, read(t, kubeadm("kubernetesVersion: v1.36.0")+proxyConfig("")).Resolved().Proxy.Mode)
	assert.EqualValues(t, "iptables", read(t, kubeadm("kubernetesVersion: v1.37.0")+proxyConfig("")).Resolved().Proxy.Mode)
}

func TestKubeProxyBehindPowerShell(t *testing.T) {
	const cni = "---\n{name: Calico, type: calico, mode: vxlan, windows_use_single_network: true}\n"
	proxy := func(command string) string {
		return cni + daemonSet("p", "nodeSelector: {kubernetes.io/os: windows}", "image: 'kube-proxy:v1.34.3', command: ["+command+"], "+envOf("KUBE_NETWORK=Calico"))
	}
	checkOutcomes(t, []outcome{
		{"a script", proxy("pwsh, -file, run.ps1"), "", ""},
		{"the older edition", proxy("PowerShell.exe, -NoProfile, -Command, ./start.ps1"), "", ""},
		{"its own flags in a command", proxy("pwsh, -Command, 'kube-proxy.exe --proxy-mode=kernelspace'"), "windows-source-vip", ""},
		{"no shell", proxy("kube-proxy.exe, --v=4"), "windows-source-vip", ""},
	})
}

func TestCloudControllerFlags(t *testing.T) {
	controller := func(pod, flags string) string {
		return daemonSet("c", pod+"tolerations: [{operator: Exists}]", "image: cloud-controller-manager, args: [--allocate-node-cidrs, "+flags+"]")
	}
	azure := func(flags string) string {
		return kubeadm(extraArgs("controllerManager", "allocate-node-cidrs", "false")) + controller("hostNetwork: true, ", "--cloud-provider=azure, "+flags)
	}
	const pods = "--cluster-cidr=10.32.0.0/16, "
	checkOutcomes(t, []outcome{
		{"routes need the host's network", controller("", ""), "bootstrap-deadlock", ""},
		{"unless it makes none", controller("", "--configure-cloud-routes=false"), "bootstrap-deadlock?", ""},
		{"Azure's runs node IPAM by default", azure(pods+"'--controllers=*,-cloud-node'") + flannelNetwork + node("a", ""), "", ""},
		{"unless that is turned off", azure(pods+"'--controllers=*,-node-ipam'") + flannelNetwork + node("a", ""), "pod-range-mismatch", ""},
		{"so its range is checked", azure("--cluster-cidr=10.96.0.0/16"), "overlap-pod-service", ""},
		{"it ignores a mask that others refuse", azure(pods + "--node-cidr-mask-size=8, --node-cidr-mask-size-ipv6=64"), "", ""},
		{"and takes 0 for the default", azure(pods + "--node-cidr-mask-size-ipv4=0"), "", ""},
		{"but not its family's", azure(pods + "--node-cidr-mask-size-ipv4=8"), "node-mask", ""},
	})
	foreign := node("a", "podCIDR: 10.33.0.0/24")
	assert.Empty(t, errorsOf(read(t, azure(pods)+foreign)), "Azure's goes on")
	checkOutcomes(t, []outcome{{
		"another exits", controller("hostNetwork: true, ", pods+"--cidr-allocator-type=RangeAllocator") + foreign, "node-foreign", "the cloud controller exits",
	}})
}

func TestTheCloudsRoutes(t *testing.T) {
	pods := kubeadm("networking: {podSubnet: 10.32.0.0/16}")
	controller := func(routes, env string) string {
		return pods + daemonSet("c", "hostNetwork: true, tolerations: [{operator: Exists}]",
			"image: k/hcloud-cloud-controller-manager, args: [--allocate-node-cidrs, --cluster-cidr="+routes+"], env: ["+env+"]")
	}
	chart := func(values string) string {
		return pods + helmRelease("hcloud-cloud-controller-manager", "", "values: {"+values+"}")
	}
	const other = "pod-range-mismatch?"
	checkOutcomes(t, []outcome{
		{"another range", controller("10.33.0.0/16", ""), other, "10.33.0.0/16"},
		{"the same", controller("10.32.0.0/16", ""), "", ""},
		{"turned off", controller("10.33.0.0/16", "{name: HCLOUD_NETWORK_ROUTES_ENABLED, value: 'false'}"), "", ""},
		{"the chart's default", chart("networking: {enabled: true}"), other, "10.244.0.0/16"},
		{"set there", chart("networking: {enabled: true, clusterCIDR: 10.32.0.0/16}"), "", ""},
		{"turned off there", chart("networking: {enabled: true}, env: {HCLOUD_NETWORK_ROUTES_ENABLED: {value: 'false'}}"), "", ""},
	})
}

func TestStatingThePodRangeLeavesItsCopiesUnknown(t *testing.T) {
	for _, copied := range []string{`{"Network": "${NET}", "Backend": {"Type": "vxlan"}}`, proxyConfig("clusterCIDR: '${NET}'")} {
		c := read(t, "-- a --\n"+kubeadm("")+"-- b --\n"+copied).WithRanges(plan.RolePod, []cidr.Range{cidr.MustParseRange("10.32.0.0/16")}, plan.Source{})
		assert.ErrorContains(t, plan.Verify(c), "${NET}")
	}
}
