package installer

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// k0s reads k0s' ClusterConfig, and the k0sctl file that may hold one.
type k0s struct {
	*reader.Context
	specs  []tree.Node // of the ClusterConfigs
	k0sctl tree.Node   // the section in which it would have one
}

func newK0s(c *reader.Context) reader.Reader {
	r := &k0s{Context: c}
	return reader.Reader{
		Marks: reader.Marks{Pods: "podCIDR IPv6podCIDR", Services: "serviceCIDR IPv6serviceCIDR"},
		Kinds: []reader.Kind{
			reader.On(func(doc tree.Node) { r.specs = append(r.specs, doc.Get("spec")) }, "ClusterConfig clusterconfig Cluster", "k0s.k0sproject.io"),
			reader.On(r.cluster, "Cluster cluster", "k0sctl.k0sproject.io"),
		},
		Finish: r.finish,
	}
}

func (r *k0s) cluster(doc tree.Node) {
	if !r.SameCluster(plan.K0s, doc.Get("metadata", "name")) {
		return
	}
	r.k0sctl = doc.Get("spec", "k0s").Or(doc)
	r.SetVersion(statement.ClusterVersion, r.k0sctl.Get("version"), statement.Config)
	if spec := r.k0sctl.Get("config", "spec"); spec.Exists() {
		r.specs = append(r.specs, spec)
	}
	workers := 0
	for host := range doc.Get("spec", "hosts").Items() {
		hostAddress(r.Context, host.Get("privateAddress").Or(host.Get("ssh", "address")).Or(host.Get("openSSH", "address")))
		if host.Get("role").Text() != "controller" {
			workers++
		}
	}
	r.ExpectNodes(workers, doc.Get("spec", "hosts"))
}

func (r *k0s) finish() {
	if len(r.specs) == 0 && r.k0sctl.Exists() {
		r.spec(r.k0sctl.Get("config", "spec"))
	}
	for _, spec := range r.specs {
		r.spec(spec)
	}
}

func (r *k0s) spec(spec tree.Node) {
	network, api := spec.Get("network"), spec.Get("api")
	r.CheckTypes(network, field.Types{Decoder: "k0s", Strings: "dualStack.IPv6podCIDR dualStack.IPv6serviceCIDR", Bools: "dualStack.enabled"})
	r.ranges(spec, plan.RolePod, "podCIDR")
	r.ranges(spec, plan.RoleService, "serviceCIDR")
	passesMasks(r.Context, network.Get("podCIDR"), plan.K0s)
	bundleCNI(r.Context, network.Get("provider"), plan.K0s, network.Get("provider").Text())

	proxy := network.Get("kubeProxy")
	r.SetBool(statement.ProxyDisabled, proxy.Get("disabled"), statement.Config)
	kube.ProxyConfig(r.Context, proxy, statement.Config)
	kube.ProxyInstaller(r.Context, proxymode.Linux, proxy, plan.K0s)
	kube.APIServerFlags(r.Context, field.ExtraArgs(api.Get("extraArgs")), statement.Config)
	kube.ControllerManagerFlags(r.Context, field.ExtraArgs(spec.Get("controllerManager", "extraArgs")), statement.Config)
	kube.SharedProxyGates(r.Context, k0sGates(spec.Get("featureGates"), plan.KubeProxy))
	kube.APIServerGates(r.Context, k0sGates(spec.Get("featureGates"), plan.KubeAPIServer), statement.Default)
	r.NodeIP(api.Get("address"), plan.K0s)
	r.APIPort(api.Get("port"))
	r.Endpoint(api.Get("externalAddress"), plan.K0s)
	if balancer := network.Get("controlPlaneLoadBalancing"); balancer.Get("enabled").IsTrue() {
		for instance := range balancer.Get("keepalived", "vrrpInstances").Items() {
			for vip := range instance.Get("virtualIPs").Items() {
				address, _, _ := strings.Cut(vip.Text(), "/")
				r.AddAddresses(vip.WithText(address), plan.Network{Role: plan.RoleVIP, Component: plan.K0s})
			}
		}
	}
	for profile := range spec.Get("workerProfiles").Items() {
		kube.KubeletConfig(r.Context, profile.Get("values"))
	}
	for chart := range spec.Get("extensions", "helm", "charts").Items() {
		r.Release(chart, chart.Get("chartname"), chart.Get("version"))
	}
}

// ranges reads the range at key and, if the cluster is dual-stack, the IPv6 one beside it.
func (r *k0s) ranges(spec tree.Node, role plan.Role, key string) {
	s, network := field.Syntax{Component: plan.K0s, Role: role, Rules: field.NoZeros | field.OnePerFamily}, spec.Get("network")
	dual := network.Get("dualStack")
	if enabled := dual.Get("enabled"); !r.Usable(enabled) || !enabled.IsTrue() {
		rangesByFamily(r.Context, s, map[cidr.Family]tree.Node{cidr.IPv4: network.Get(key)}, cidr.IPv4)
		return
	}
	ipv6 := dual.Get("IPv6" + key)
	if ipv6.IsEmpty() {
		r.Refused(ipv6, "missing, and k0s needs it in a dual-stack cluster", "add it, or turn dualStack off")
	}
	order := []cidr.Family{cidr.IPv4, cidr.IPv6}
	address, _ := field.ParseAddress(spec.Get("api", "externalAddress").Or(spec.Get("api", "address")).Text())
	if primary := network.Get("primaryAddressFamily").Text(); primary == "IPv6" || primary == "" && address.Is6() {
		slices.Reverse(order)
	}
	rangesByFamily(r.Context, s, map[cidr.Family]tree.Node{cidr.IPv4: network.Get(key), cidr.IPv6: ipv6}, order...)
}

// k0sGates returns the feature gates of one program as a flag. A gate that names no components is for all.
func k0sGates(list tree.Node, program plan.Component) tree.Node {
	var pairs []string
	for gate := range list.Items() {
		if only := gate.Get("components").Texts(); len(only) == 0 || slices.Contains(only, string(program)) {
			pairs = append(pairs, gate.Get("name").Text()+"="+cmp.Or(gate.Get("enabled").Text(), "false"))
		}
	}
	return list.WithText(strings.Join(pairs, ","))
}
