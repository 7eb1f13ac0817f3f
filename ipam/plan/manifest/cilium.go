package manifest

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

const (
	ciliumMode     setting = "Cilium's IPAM mode"
	ciliumReplaces setting = "Cilium's kube-proxy replacement"
)

func ciliumEnabled(f cidr.Family) setting { return setting("Cilium's " + f.String() + " support") }
func ciliumPool(f cidr.Family) setting    { return setting("Cilium's " + f.String() + " pool") }
func ciliumMask(f cidr.Family) setting    { return setting("Cilium's " + f.String() + " mask size") }

// rke2Cilium is RKE2's copy of the chart, which takes blocks from podCIDRs.
const rke2Cilium = "rke2-cilium"

func ciliumSyntax(role plan.Role) syntax {
	return syntax{component: plan.Cilium, role: role, rules: noZeros}
}

func isCiliumValues(values tree.Node) bool {
	ipam := values.Get("ipam")
	modes := []string{"cluster-pool", "cluster-pool-v2beta", "multi-pool", "kubernetes", "eni", "azure", "alibabacloud", "crd", "delegated-plugin"}
	return ipam.Get("operator").IsMap() || slices.Contains(modes, ipam.Get("mode").Text()) || values.Get("hubble").IsMap() ||
		hasAny(values, "kubeProxyReplacement", "k8sServiceHost", "ipv4NativeRoutingCIDR", "autoDirectNodeRoutes", "l2announcements", "bgpControlPlane")
}

// ciliumValues reads Helm values, which override the chart's and each other.
func (r *reader) ciliumValues(values tree.Node, from chart) bool {
	if inner := values.Get("cilium"); from.name == "cilium" && inner.IsMap() {
		values = inner // The chart only wraps Cilium's.
	}
	if from.name != "cilium" && from.name != rke2Cilium && !isCiliumValues(values) {
		return false
	}
	if !r.ofThisCluster(plan.Cilium, values.Get("cluster", "name")) {
		return true
	}
	operator := values.Get("ipam", "operator")
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		prefix := "clusterPool" + f.String()
		pool := operator.Get(prefix + "PodCIDRList")
		if isEmpty(pool) {
			pool = operator.Get(prefix + "PodCIDR")
		}
		r.claimCiliumPool(f, pool, operator.Get(prefix+"MaskSize"), patched)
		r.claimBool(ciliumEnabled(f), values.Get(strings.ToLower(f.String()), "enabled"), patched)
	}
	r.claimCiliumReplaces(values.Get("kubeProxyReplacement"), patched)
	r.claim(ciliumMode, values.Get("ipam", "mode"), patched)
	if from.name == rke2Cilium || usesOthersIPAM(values) {
		r.claim(ciliumMode, values.WithText("external"), byDefault)
	}
	if values.Get("ipam", "mode").Text() == "multi-pool" {
		for name, pool := range operator.Get("autoCreateCiliumPodIPPools").Entries() {
			r.ciliumPodPoolSpec(pool.WithText(name), pool)
		}
	}
	if !from.partial {
		r.seen.cilium = operator.Get("clusterPoolIPv4PodCIDRList").WithText("default")
	}
	return true
}

// usesOthersIPAM reports whether values leave pod addresses to a cloud or another CNI.
func usesOthersIPAM(values tree.Node) bool {
	chained := !slices.Contains([]string{"", "none", "portmap"}, values.Get("cni", "chainingMode").Text())
	return chained || slices.ContainsFunc([]string{"eni", "azure", "gke", "alibabacloud"},
		func(cloud string) bool { return values.Get(cloud, "enabled").IsTrue() })
}

// ciliumConfig reads the ConfigMap that the chart renders.
func (r *reader) ciliumConfig(data tree.Node) bool {
	if !hasAny(data, "cluster-pool-ipv4-cidr", "cluster-pool-ipv6-cidr", "identity-allocation-mode", "kube-proxy-replacement") &&
		(!hasAny(data, "ipam") || !hasAny(data, "enable-ipv4", "enable-ipv6", "routing-mode", "tunnel")) {
		return false
	}
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		family := strings.ToLower(f.String())
		pool, enabled := data.Get("cluster-pool-"+family+"-cidr"), data.Get("enable-"+family)
		if pool.Exists() && !enabled.Exists() {
			enabled = pool.WithText("true")
		}
		r.claimCiliumPool(f, pool, data.Get("cluster-pool-"+family+"-mask-size"), running)
		r.claimBool(ciliumEnabled(f), enabled, running)
	}
	r.claimCiliumReplaces(data.Get("kube-proxy-replacement"), running)
	r.claim(ciliumMode, data.Get("ipam"), running)
	return true
}

// claimCiliumPool leaves the pool unparsed, since the mode may make it idle.
func (r *reader) claimCiliumPool(f cidr.Family, pool, mask tree.Node, rank rank) {
	if !isEmpty(pool) {
		text := strings.Join(splitList(strings.Join(texts(pool), ",")), ",")
		r.claims[ciliumPool(f)] = append(r.claims[ciliumPool(f)], claim{at: pool, rank: rank, text: text})
	}
	r.claim(ciliumMask(f), mask, rank)
}

func (r *reader) claimCiliumReplaces(n tree.Node, rank rank) {
	if n.Text() == "strict" {
		n = n.WithText("true")
	}
	r.claimBool(ciliumReplaces, n, rank)
}

func (r *reader) ciliumReplacesProxy() bool {
	return r.settle(ciliumReplaces, plan.SeverityError).at.IsTrue()
}

func (r *reader) finishCilium() {
	if mode := r.settle(ciliumMode, plan.SeverityError); mode.made() && !strings.HasPrefix(mode.text, "cluster-pool") {
		return
	}
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		enabled := r.settle(ciliumEnabled(f), plan.SeverityError).at
		if enabled.IsFalse() || f == cidr.IPv6 && !enabled.Exists() {
			continue
		}
		s := ciliumSyntax(plan.RolePod).only(f)
		pool := r.settle(ciliumPool(f), plan.SeverityError).at
		networks := r.ranges(pool, s)
		if at := r.seen.cilium; !pool.Exists() && at.Exists() {
			at.Field = strings.Replace(at.Field, "IPv4", f.String(), 1)
			networks = defaults(at, s, map[cidr.Family]string{cidr.IPv4: "10.0.0.0/8", cidr.IPv6: "fd00::/104"}[f])
		}
		r.add(r.sized(networks, r.settle(ciliumMask(f), plan.SeverityError).value())...)
	}
}

func (r *reader) ciliumPodPool(doc tree.Node) {
	r.ciliumPodPoolSpec(doc.Get("metadata", "name"), doc.Get("spec"))
}

func (r *reader) ciliumPodPoolSpec(name, spec tree.Node) {
	var networks []plan.Network
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		part := spec.Get(strings.ToLower(f.String()))
		networks = append(networks, r.sized(r.ranges(part.Get("cidrs"), ciliumSyntax(plan.RolePod).only(f)), part.Get("maskSize"))...)
	}
	r.addObject("CiliumPodIPPool", name, networks)
}

func (r *reader) ciliumBalancerPool(doc tree.Node) {
	spec, s := doc.Get("spec"), ciliumSyntax(plan.RoleLoadBalancer)
	var networks []plan.Network
	for block := range tree.Join(spec.Get("blocks"), spec.Get("cidrs")).Items() {
		start, stop := block.Get("start"), block.Get("stop")
		switch {
		case !block.IsMap():
			networks = append(networks, r.ranges(block, s)...)
		case !isEmpty(block.Get("cidr")):
			networks = append(networks, r.ranges(block.Get("cidr"), s)...)
		case r.usable(start):
			span := start.WithText(start.Text() + "-" + cmp.Or(stop.Text(), start.Text()))
			networks = append(networks, r.ranges(span, s.with(spans))...)
		}
	}
	r.addObject("CiliumLoadBalancerIPPool", doc.Get("metadata", "name"), draining(networks, spec.Get("disabled").IsTrue()))
}
