package addon

import (
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// cilium reads Cilium's Helm values, ConfigMap and objects. Which pools are in
// use depends on the IPAM mode, so they wait for finish.
type cilium struct {
	*reader.Context
	own         statement.Settings
	seen        tree.Node // its config, or else one of its objects
	agent       tree.Node
	defaults    tree.Node // values to which the chart's defaults apply
	poolObjects []tree.Node
	autoPools   map[string][]tree.Node
	nodes       []plan.Node
}

func newCilium(c *reader.Context) reader.Reader {
	r := &cilium{Context: c, own: statement.NewSettings(c.Parser), autoPools: map[string][]tree.Node{}}
	return reader.Reader{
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
		values.HasAny("kubeProxyReplacement", "k8sServiceHost", "ipv4NativeRoutingCIDR", "autoDirectNodeRoutes", "l2announcements", "bgpControlPlane")
}

// values reads Helm values, which override the chart's and each other.
func (r *cilium) values(values tree.Node, from reader.Chart) bool {
	if inner := values.Get("cilium"); from.Name == "cilium" && inner.IsMap() {
		values = inner // The chart only wraps Cilium's.
	}
	if from.Name != "cilium" && from.Name != rke2Cilium && !isCiliumValues(values) {
		return false
	}
	if !r.SameCluster(plan.Cilium, values.Get("cluster", "name")) {
		return true
	}
	operator := values.Get("ipam", "operator")
	for _, f := range field.Families {
		prefix := "clusterPool" + f.String()
		pool := operator.Get(prefix + "PodCIDRList")
		if pool.IsEmpty() {
			pool = operator.Get(prefix + "PodCIDR")
		}
		r.setPool(f, pool, operator.Get(prefix+"MaskSize"), statement.Patch)
		r.own.SetBool(ciliumSetting(f, "support"), values.Get(familyKey(f), "enabled"), statement.Patch)
		r.setNativeRouting(f, values.Get(familyKey(f)+"NativeRoutingCIDR"), statement.Patch)
	}
	r.setReplacesProxy(values.Get("kubeProxyReplacement"), statement.Patch)
	r.setMode(values, from)
	for name, pool := range operator.Get("autoCreateCiliumPodIPPools").Entries() {
		r.autoPools[name] = append(r.autoPools[name], pool)
	}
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
	for _, f := range field.Families {
		family := familyKey(f)
		pool, enabled := data.Get("cluster-pool-"+family+"-cidr"), data.Get("enable-"+family)
		if pool.Exists() && !enabled.Exists() {
			enabled = pool.WithText("true")
		}
		r.setPool(f, pool, data.Get("cluster-pool-"+family+"-mask-size"), statement.Running)
		r.own.SetBool(ciliumSetting(f, "support"), enabled, statement.Running)
		r.setNativeRouting(f, data.Get(family+"-native-routing-cidr"), statement.Running)
	}
	r.setReplacesProxy(data.Get("kube-proxy-replacement"), statement.Running)
	r.own.Set(ciliumMode, data.Get("ipam"), statement.Running)
	r.own.Set(ciliumChaining, data.Get("cni-chaining-mode"), statement.Running)
	r.autoPoolFlag(data.Get("auto-create-cilium-pod-ip-pools"))
	r.seen = data
	return true
}

// setPool leaves the pool unparsed, since the mode may leave it unused.
func (r *cilium) setPool(f cidr.Family, pool, mask tree.Node, rank statement.Rank) {
	if !pool.IsEmpty() {
		text := strings.Join(field.SplitList(strings.Join(pool.Texts(), ",")), ",")
		r.own.Put(ciliumSetting(f, "pool"), statement.Value{At: pool, Rank: rank, Text: text})
	}
	r.own.Set(ciliumSetting(f, "mask size"), mask, rank)
}

func (r *cilium) setReplacesProxy(n tree.Node, rank statement.Rank) {
	if n.Text() == "strict" {
		n = n.WithText("true")
	}
	r.SetBool(statement.ProxyReplaced, n, rank)
}

// setNativeRouting skips what is not a CIDR, since only advice depends on it.
func (r *cilium) setNativeRouting(f cidr.Family, n tree.Node, rank statement.Rank) {
	if p, err := cidr.ParsePrefixLenient(n.Text()); err == nil && cidr.FamilyOf(p.Addr()) == f {
		r.own.Set(ciliumSetting(f, "native routing CIDR"), n.WithText(p.String()), rank)
	}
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
		for f, at := range r.families() {
			r.NeedsPodCIDRs(f, at)
		}
	case mode.Text == "multi-pool", strings.HasPrefix(mode.Text, "cluster-pool"), !mode.Exists():
		if mode.Exists() || r.defaults.Exists() {
			plugin.IPAM = plan.IPAMPools
		}
		r.ownPools(mode)
	}
	r.RunsCNI(mode.At.Or(r.seen), statement.Config, plugin)
}

// ownPools adds the pools and the nodes' blocks. With no mode, it goes by what is there.
func (r *cilium) ownPools(mode statement.Value) {
	if mode.Text == "multi-pool" || !mode.Exists() && len(r.poolObjects) > 0 {
		r.podPools()
	} else {
		r.clusterPool()
	}
	for _, n := range r.nodes {
		r.AddCNINode(n)
	}
}

func (r *cilium) clusterPool() {
	for _, f := range field.Families {
		enabled := r.own.Get(ciliumSetting(f, "support")).At
		if enabled.IsFalse() || f == cidr.IPv6 && !enabled.Exists() {
			continue
		}
		s := ciliumSyntax.Only(f)
		pool, mask := r.own.Get(ciliumSetting(f, "pool")).At, r.own.Get(ciliumSetting(f, "mask size")).Known()
		r.Add(r.Sized(refuseRepeats(r.Parser, r.Ranges(pool, s)), mask)...)
		if at := r.defaults; !pool.Exists() && at.Exists() {
			at.Field = strings.Replace(at.Field, "IPv4", f.String(), 1)
			r.DefaultPool(statement.DefaultPool{Network: r.Sized(s.ComponentDefaults(at, f), mask)[0], Family: f})
		}
	}
}

// families returns the families that are known to be enabled, and where.
func (r *cilium) families() map[cidr.Family]tree.Node {
	families := map[cidr.Family]tree.Node{}
	for _, f := range field.Families {
		enabled := r.own.Get(ciliumSetting(f, "support")).At
		if f == cidr.IPv4 && !enabled.Exists() && r.defaults.Exists() {
			enabled = r.seen.Get("ipv4", "enabled").WithText("true")
		}
		if enabled.IsTrue() {
			families[f] = enabled
		}
	}
	return families
}

func (r *cilium) nativeRouting() cidr.DualStack {
	var prefixes []netip.Prefix
	for _, f := range field.Families {
		if v := r.own.Get(ciliumSetting(f, "native routing CIDR")); v.Exists() {
			prefixes = append(prefixes, netip.MustParsePrefix(v.Text))
			r.NativeRouting(f, v.At)
		}
	}
	ranges, _ := cidr.NewDualStack(prefixes...) // They are valid, and one per family.
	return ranges
}
