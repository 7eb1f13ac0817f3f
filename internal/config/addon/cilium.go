package addon

import (
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// cilium reads Cilium's Helm values, ConfigMap and objects. Which pools are in
// use depends on the IPAM mode, so they wait for finish.
type cilium struct {
	*reader.Context
	own         statement.Settings
	seen        tree.Node // its config, or else one of its objects
	agent       tree.Node
	defaults    tree.Node // values to which the chart's defaults apply
	rendered    tree.Node // its ConfigMap's data
	partial     bool      // some values are not among the files
	byTunnel    bool      // the routing mode is set as it was before 1.14
	onRKE2      bool      // the chart is rke2Cilium
	poolObjects []tree.Node
	autoPools   map[string][]tree.Node
	nodes       []plan.Node
}

func newCilium(c *reader.Context) reader.Reader {
	r := &cilium{Context: c, own: statement.NewSettings(c.Parser), autoPools: map[string][]tree.Node{}}
	return reader.Reader{
		Marks: reader.Marks{
			Pods:  "clusterPoolIPv4PodCIDRList clusterPoolIPv6PodCIDRList cluster-pool-ipv4-cidr cluster-pool-ipv6-cidr",
			Keys:  "kubeProxyReplacement k8sServiceHost ipv4NativeRoutingCIDR ipv6NativeRoutingCIDR",
			Signs: "ipam+mode ipam+operator hubble autoDirectNodeRoutes l2announcements bgpControlPlane identity-allocation-mode kube-proxy-replacement",
		},
		Kinds: []reader.Kind{
			reader.On(r.balancerPool, "CiliumLoadBalancerIPPool", "cilium.io"),
			reader.On(func(doc tree.Node) { r.poolObjects, r.seen = append(r.poolObjects, doc), r.seen.Or(doc) }, "CiliumPodIPPool", "cilium.io"),
			reader.On(r.node, "CiliumNode", "cilium.io"),
			reader.On(r.Layer2, "CiliumL2AnnouncementPolicy", "cilium.io"),
		},
		Container: reader.OnContainer(func(c reader.Container) { r.agent = c.Node }, "cilium-agent"),
		ConfigMap: r.config, Finish: r.finish,
		Values: r.values, Charts: []string{"cilium", rke2Cilium}, Subcharts: []string{rke2Cilium},
	}
}

const (
	ciliumMode     statement.Setting = "Cilium's IPAM mode"
	ciliumChaining statement.Setting = "Cilium's chaining mode"
)

func ciliumSetting(f cidr.Family, what string) statement.Setting {
	return statement.Setting("Cilium's " + f.String() + " " + what)
}

func familyKey(f cidr.Family) string { return strings.ToLower(f.String()) }

// rke2Cilium is RKE2's copy of the chart, whose default IPAM mode is kubernetes.
const rke2Cilium = "rke2-cilium"

var ciliumSyntax = field.Syntax{Component: plan.Cilium, Role: plan.RolePod, Rules: field.NoZeros}

func isCiliumValues(values tree.Node) bool {
	ipam := values.Get("ipam")
	modes := []string{"cluster-pool", "cluster-pool-v2beta", "multi-pool", "kubernetes", "eni", "azure", "alibabacloud", "crd", "delegated-plugin"}
	return ipam.Get("operator").IsMap() || slices.Contains(modes, ipam.Get("mode").Text()) || values.Get("hubble").IsMap() ||
		values.GetFold("kubeProxyReplacement").Exists() || values.HasAny("k8sServiceHost", "ipv4NativeRoutingCIDR", "autoDirectNodeRoutes", "l2announcements", "bgpControlPlane")
}

// values reads Helm values, which override the chart's and each other.
func (r *cilium) values(values tree.Node, from reader.Chart) bool {
	if inner := values.Get("cilium"); from.Name == "cilium" && inner.IsMap() {
		values = inner // The chart only wraps Cilium's.
	}
	if from.Name != "cilium" && from.Name != rke2Cilium && !isCiliumValues(values) {
		return false
	}
	operator := values.Get("ipam", "operator")
	// Bootstrap and GitOps values of one cluster may name it differently.
	if !r.SameCluster(plan.Cilium, values.Get("cluster", "name"), values.Get("cluster", "id"), values.Get("ipv4NativeRoutingCIDR"),
		operator.Get("clusterPoolIPv4PodCIDRList"), operator.Get("clusterPoolIPv6PodCIDRList")) {
		return true
	}
	for _, f := range field.Families {
		prefix := "clusterPool" + f.String()
		r.setPool(f, r.poolInValues(values, prefix, from), operator.Get(prefix+"MaskSize"), statement.Patch)
		r.own.SetBool(ciliumSetting(f, "support"), values.Get(familyKey(f), "enabled"), statement.Patch)
	}
	r.setReplacesProxy(values.Get("kubeProxyReplacement"), statement.Patch)
	r.setMode(values, from)
	r.routingValues(values)
	r.settings(values.Get("extraConfig"), statement.Patch) // The chart renders these last.
	for name, pool := range operator.Get("autoCreateCiliumPodIPPools").Entries() {
		r.autoPools[name] = append(r.autoPools[name], pool)
	}
	r.partial, r.onRKE2 = r.partial || from.Partial, r.onRKE2 || from.Name == rke2Cilium
	if r.seen = values; !from.Partial {
		r.defaults = operator.Get("clusterPoolIPv4PodCIDRList").WithText("default")
	}
	return true
}

// setMode follows the chart's templates/cilium-configmap.yaml.
func (r *cilium) setMode(values tree.Node, from reader.Chart) {
	mode, chaining := values.Get("ipam", "mode"), values.Get("cni", "chainingMode")
	for _, cloud := range []string{"eni", "azure", "alibabacloud"} {
		// Each cloud has an operator of its own, which serves no cluster pool.
		if enabled := values.Get(cloud, "enabled"); enabled.IsTrue() {
			mode = enabled.WithText(cloud)
		}
	}
	if target := values.Get("cni", "chainingTarget"); !chaining.Exists() && !target.IsEmpty() {
		chaining = target.WithText("generic-veth")
	}
	r.own.Set(ciliumMode, mode, statement.Patch)
	r.own.Set(ciliumChaining, chaining, statement.Patch)
	if from.Name == rke2Cilium {
		r.own.Set(ciliumMode, values.WithText("kubernetes"), statement.Default)
	}
}

// config reads the ConfigMap that the chart renders.
func (r *cilium) config(_ string, data tree.Node) bool {
	if !data.HasAny("cluster-pool-ipv4-cidr", "cluster-pool-ipv6-cidr", "identity-allocation-mode", "kube-proxy-replacement") &&
		(!data.HasAny("ipam") || !data.HasAny("enable-ipv4", "enable-ipv6", "routing-mode", "tunnel")) {
		return false
	}
	r.settings(data, statement.Running)
	r.seen, r.rendered = data, data
	return true
}

// settings reads keys as the ConfigMap has them.
func (r *cilium) settings(data tree.Node, rank statement.Rank) {
	for _, f := range field.Families {
		family := familyKey(f)
		pool, enabled := r.CheckSpelling(data.Get("cluster-pool-"+family+"-cidr")), data.Get("enable-"+family)
		if pool.Exists() && !enabled.Exists() && rank == statement.Running {
			enabled = pool.WithText("true")
		}
		r.setPool(f, pool, data.Get("cluster-pool-"+family+"-mask-size"), rank)
		r.own.SetBool(ciliumSetting(f, "support"), enabled, rank)
	}
	r.setReplacesProxy(data.Get("kube-proxy-replacement"), rank)
	r.own.Set(ciliumMode, data.Get("ipam"), rank)
	r.own.Set(ciliumChaining, data.Get("cni-chaining-mode"), rank)
	r.autoPoolFlag(data.Get("auto-create-cilium-pod-ip-pools"))
	r.routingSettings(data, rank)
}

// setReplacesProxy reads the value as it is meant. The chart, and the agent for as long as
// this is a string to it, take each word only in lower case.
func (r *cilium) setReplacesProxy(n tree.Node, rank statement.Rank) {
	word := strings.ToLower(r.CheckSpelling(n).Text())
	if n.IsString() && !n.IsBool() && word != n.Text() && slices.Contains([]string{"true", "false", "strict", "partial", "probe", "disabled"}, word) {
		r.Report(plan.SeverityWarning, plan.CodeRefusedValue, field.Describe(n)+": Cilium's chart and agent can refuse it in this letter case",
			"write "+strconv.FormatBool(n.IsTrue() || word == "strict")+"; before Cilium 1.14, write the word in lower case", field.Source(n))
	}
	if word == "strict" {
		n = n.WithText("true")
	}
	r.SetBool(statement.ProxyReplaced, n, rank)
}

func (r *cilium) finish() {
	mode := r.own.Get(ciliumMode)
	if r.agent.Exists() && !mode.Exists() {
		r.RunsCNI(r.agent, statement.Default, plan.Plugin{Name: plan.Cilium, IPAM: plan.IPAMPools})
	}
	if !r.seen.Exists() {
		return
	}
	plugin := plan.Plugin{Name: plan.Cilium, NativeRouting: r.nativeRouting()}
	switch chaining := r.own.Get(ciliumChaining).Text; {
	case chaining == "aws-cni", slices.Contains([]string{"eni", "azure", "alibabacloud"}, mode.Text):
		plugin.IPAM = plan.IPAMExternal
	case !slices.Contains([]string{"", "none", "portmap"}, chaining): // The other plugin decides.
	case mode.Text == "kubernetes":
		plugin.IPAM = plan.IPAMPodCIDRs
		plugin.IPv4, plugin.IPv6 = r.familySwitch(cidr.IPv4), r.familySwitch(cidr.IPv6)
		for _, n := range r.nodes { // They copy the podCIDRs of Nodes, which may not be among the files.
			for _, block := range n.CNIBlocks {
				r.Hold(n.Name, plan.Network{Role: plan.RolePod, Range: cidr.RangeOfPrefix(block), Component: plan.Cilium, Source: n.Source})
			}
		}
	case mode.Text == "multi-pool", strings.HasPrefix(mode.Text, "cluster-pool"), !mode.Exists():
		if mode.Exists() || r.defaults.Exists() {
			plugin.IPAM = plan.IPAMPools
		}
		r.ownPools(mode)
	}
	if plugin.IPAM == plan.IPAMPools || plugin.IPAM == plan.IPAMPodCIDRs {
		r.checkNativeRouting()
	}
	r.RunsCNI(mode.At.Or(r.seen), statement.Config, plugin)
}

// ifMissing returns the severity for a key that the ConfigMap lacks. The chart always
// renders identity-allocation-mode, so one without that may be a patch.
func (r *cilium) ifMissing() plan.Severity {
	if r.rendered.HasAny("identity-allocation-mode") {
		return plan.SeverityError
	}
	return plan.SeverityWarning
}

// enabled returns the switch of family f, or its default in the chart if that applies.
func (r *cilium) enabled(f cidr.Family) tree.Node {
	on := r.own.Get(ciliumSetting(f, "support")).At
	if !on.Exists() && r.defaults.Exists() {
		return r.seen.Get(familyKey(f), "enabled").WithText(strconv.FormatBool(f == cidr.IPv4))
	}
	return on
}

// followsPodRange reports whether RKE2's chart sets the switch of family f by cluster-cidr.
// It can only turn IPv4 off, and IPv6 on.
func (r *cilium) followsPodRange(f cidr.Family) bool {
	on := r.own.Get(ciliumSetting(f, "support"))
	if !r.onRKE2 || on.Rank == statement.Running {
		return false
	}
	return f == cidr.IPv4 && !on.At.IsFalse() || f == cidr.IPv6 && !on.At.IsTrue()
}

// familySwitch says whether the agent uses a node's podCIDR of family f, if the files show it.
func (r *cilium) familySwitch(f cidr.Family) plan.Switch {
	if on := r.enabled(f); !r.followsPodRange(f) && (on.IsTrue() || on.IsFalse() && !r.partial) {
		return r.CNISwitch(f, on.IsTrue(), on)
	}
	return ""
}
