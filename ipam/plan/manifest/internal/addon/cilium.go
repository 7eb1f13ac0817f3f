package addon

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// cilium reads Cilium's Helm values, ConfigMap and pools.
type cilium struct {
	*reader.Context
	own      statement.Settings // which pools are in use depends on the mode that takes effect
	defaults tree.Node          // values to which the chart's defaults apply
}

func newCilium(c *reader.Context) reader.Reader {
	r := &cilium{Context: c, own: statement.NewSettings(c.Parser)}
	return reader.Reader{
		Kinds: []reader.Kind{
			reader.On(r.balancerPool, "CiliumLoadBalancerIPPool", "cilium.io"),
			reader.On(r.podPool, "CiliumPodIPPool", "cilium.io"),
			reader.On(r.Layer2, "CiliumL2AnnouncementPolicy", "cilium.io"),
		},
		ConfigMap: r.config, Finish: r.finish,
		Values: r.values, Charts: []string{"cilium", rke2Cilium}, Subcharts: []string{rke2Cilium},
	}
}

const ciliumMode statement.Setting = "Cilium's IPAM mode"

func ciliumSetting(f cidr.Family, what string) statement.Setting {
	return statement.Setting("Cilium's " + f.String() + " " + what)
}

// rke2Cilium is RKE2's copy of the chart, which takes blocks from podCIDRs.
const rke2Cilium = "rke2-cilium"

func ciliumSyntax(role plan.Role) field.Syntax {
	return field.Syntax{Component: plan.Cilium, Role: role, Rules: field.NoZeros}
}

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
		r.own.SetBool(ciliumSetting(f, "support"), values.Get(strings.ToLower(f.String()), "enabled"), statement.Patch)
	}
	r.setReplacesProxy(values.Get("kubeProxyReplacement"), statement.Patch)
	r.own.Set(ciliumMode, values.Get("ipam", "mode"), statement.Patch)
	if from.Name == rke2Cilium || usesOthersIPAM(values) {
		r.own.Set(ciliumMode, values.WithText("external"), statement.Default)
	}
	if values.Get("ipam", "mode").Text() == "multi-pool" {
		for name, pool := range operator.Get("autoCreateCiliumPodIPPools").Entries() {
			r.podPoolSpec(pool.WithText(name), pool)
		}
	}
	if !from.Partial {
		r.defaults = operator.Get("clusterPoolIPv4PodCIDRList").WithText("default")
	}
	return true
}

// usesOthersIPAM reports whether values leave pod addresses to a cloud or another CNI.
func usesOthersIPAM(values tree.Node) bool {
	chained := !slices.Contains([]string{"", "none", "portmap"}, values.Get("cni", "chainingMode").Text())
	return chained || slices.ContainsFunc([]string{"eni", "azure", "gke", "alibabacloud"},
		func(cloud string) bool { return values.Get(cloud, "enabled").IsTrue() })
}

// config reads the ConfigMap that the chart renders.
func (r *cilium) config(_ string, data tree.Node) bool {
	if !data.HasAny("cluster-pool-ipv4-cidr", "cluster-pool-ipv6-cidr", "identity-allocation-mode", "kube-proxy-replacement") &&
		(!data.HasAny("ipam") || !data.HasAny("enable-ipv4", "enable-ipv6", "routing-mode", "tunnel")) {
		return false
	}
	for _, f := range field.Families {
		family := strings.ToLower(f.String())
		pool, enabled := data.Get("cluster-pool-"+family+"-cidr"), data.Get("enable-"+family)
		if pool.Exists() && !enabled.Exists() {
			enabled = pool.WithText("true")
		}
		r.setPool(f, pool, data.Get("cluster-pool-"+family+"-mask-size"), statement.Running)
		r.own.SetBool(ciliumSetting(f, "support"), enabled, statement.Running)
	}
	r.setReplacesProxy(data.Get("kube-proxy-replacement"), statement.Running)
	r.own.Set(ciliumMode, data.Get("ipam"), statement.Running)
	return true
}

// setPool leaves the pool unparsed, since the mode may make it idle.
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

func (r *cilium) finish() {
	if mode := r.own.Get(ciliumMode); mode.Exists() && !strings.HasPrefix(mode.Text, "cluster-pool") {
		return
	}
	for _, f := range field.Families {
		enabled := r.own.Get(ciliumSetting(f, "support")).At
		if enabled.IsFalse() || f == cidr.IPv6 && !enabled.Exists() {
			continue
		}
		s := ciliumSyntax(plan.RolePod).Only(f)
		pool := r.own.Get(ciliumSetting(f, "pool")).At
		networks := r.Ranges(pool, s)
		if at := r.defaults; !pool.Exists() && at.Exists() {
			at.Field = strings.Replace(at.Field, "IPv4", f.String(), 1)
			networks = s.Defaults(at, component.Of(plan.Cilium).DefaultPods.Of(f))
		}
		r.Add(r.Sized(networks, r.own.Get(ciliumSetting(f, "mask size")).Known())...)
	}
}

func (r *cilium) podPool(doc tree.Node) {
	r.podPoolSpec(doc.Get("metadata", "name"), doc.Get("spec"))
}

func (r *cilium) podPoolSpec(name, spec tree.Node) {
	var networks []plan.Network
	for _, f := range field.Families {
		part := spec.Get(strings.ToLower(f.String()))
		networks = append(networks, r.Sized(r.Ranges(part.Get("cidrs"), ciliumSyntax(plan.RolePod).Only(f)), part.Get("maskSize"))...)
	}
	r.AddObject("CiliumPodIPPool", name, networks)
}

func (r *cilium) balancerPool(doc tree.Node) {
	spec, s := doc.Get("spec"), ciliumSyntax(plan.RoleLoadBalancer)
	var networks []plan.Network
	for block := range tree.Join(spec.Get("blocks"), spec.Get("cidrs")).Items() {
		start, stop := block.Get("start"), block.Get("stop")
		switch {
		case !block.IsMap():
			networks = append(networks, r.Ranges(block, s)...)
		case !block.Get("cidr").IsEmpty():
			networks = append(networks, r.Ranges(block.Get("cidr"), s)...)
		case r.Usable(start):
			span := start.WithText(start.Text() + "-" + cmp.Or(stop.Text(), start.Text()))
			networks = append(networks, r.Ranges(span, s.With(field.Spans))...)
		}
	}
	r.AddObject("CiliumLoadBalancerIPPool", doc.Get("metadata", "name"), field.Draining(networks, spec.Get("disabled").IsTrue()))
}
