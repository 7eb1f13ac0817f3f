package installer

import (
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// kops reads kOps' Cluster.
type kops struct{ *reader.Context }

func newKops(c *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Pods: "nonMasqueradeCIDR", Services: "serviceClusterIPRange"},
		Kinds: []reader.Kind{reader.On(kops{c}.cluster, "Cluster", "kops.k8s.io", "kops")},
	}
}

func kopsSyntax(role plan.Role) field.Syntax {
	return field.Syntax{Component: plan.Kops, Role: role, Rules: field.NoZeros}
}

// kopsField returns a field that v1alpha3 moved from spec to spec.networking.
func kopsField(spec tree.Node, key string) tree.Node {
	return spec.Get("networking", key).Or(spec.Get(key))
}

func (r kops) cluster(doc tree.Node) {
	if !r.SameCluster(plan.Kops, doc.Get("metadata", "name")) {
		return
	}
	spec := doc.Get("spec")
	r.SetVersion(statement.ClusterVersion, spec.Get("kubernetesVersion"), statement.Config)
	vpc := r.Ranges(tree.Join(kopsField(spec, "networkCIDR"), kopsField(spec, "additionalNetworkCIDRs")), kopsSyntax(plan.RoleNode))
	var subnets []plan.Network
	for subnet := range kopsField(spec, "subnets").Items() {
		subnets = append(subnets, r.Ranges(subnet.Get("cidr"), kopsSyntax(plan.RoleNode))...)
	}
	if len(subnets) == 0 {
		subnets = vpc // It cuts them from that.
	}
	r.Add(subnets...)
	r.ranges(spec, vpc)

	manager, proxy := spec.Get("kubeControllerManager"), spec.Get("kubeProxy")
	kube.ControllerManagerFlags(r.Context, field.Flags{statement.FlagClusterCIDR: manager.Get("clusterCIDR"), statement.FlagMask: manager.Get("nodeCIDRMaskSize")}, statement.Config)
	kube.APIServerFlags(r.Context, field.Flags{statement.FlagServiceRange: spec.Get("kubeAPIServer", "serviceClusterIPRange")}, statement.Config)
	kube.APIServerGates(r.Context, spec.Get("kubeAPIServer", "featureGates"), statement.Config)
	kube.SharedProxyGates(r.Context, proxy.Get("featureGates"))
	kube.KubeletConfig(r.Context, spec.Get("kubelet"))
	kube.ProxyFlags(r.Context, field.Flags{
		"proxy-mode": proxy.Get("proxyMode"), "ipvs-exclude-cidrs": proxy.Get("ipvsExcludeCidrs").Or(proxy.Get("ipvsExcludeCIDRs")),
	}, proxymode.Linux, statement.Config)
	if enabled := proxy.Get("enabled"); enabled.IsFalse() {
		r.SetTo(statement.ProxyDisabled, true, enabled, statement.Config)
	}
}

// ranges reads the pod and service ranges, which depend on the CNI and on nonMasqueradeCIDR.
func (r kops) ranges(spec tree.Node, vpc []plan.Network) {
	networking, pods, services := spec.Get("networking"), kopsField(spec, "podCIDR"), kopsField(spec, "serviceClusterIPRange")
	outer, family := kopsField(spec, "nonMasqueradeCIDR"), cidr.IPv4
	if strings.Contains(outer.Text(), ":") {
		family = cidr.IPv6
	}
	r.SetRanges(services, statement.Config, kopsSyntax(plan.RoleService))
	aliases := networking.HasAny("gce", "gcp") // It picks free ranges in the cloud's network.
	if !aliases {
		r.DefaultRanges(services, kopsSyntax(plan.RoleService), family)
	}
	if family == cidr.IPv6 || networking.HasAny("amazonvpc", "amazonVPC", "lyftvpc") || networking.Get("cilium", "ipam").Text() == "eni" {
		r.RunsCNI(networking, statement.Config, plan.Plugin{Name: "vpc", IPAM: plan.IPAMExternal, Manager: plan.Kops})
		return
	}
	cni := ""
	for key := range networking.Entries() {
		if name := strings.ToLower(key); slices.Contains([]string{"calico", "canal", "cilium", "flannel", "kindnet", "kuberouter"}, name) {
			cni = name
		} else if name == "cni" || name == "external" {
			cni = noCNI
		}
	}
	bundleCNI(r.Context, networking, plan.Kops, cni)
	if stated := r.SetRanges(pods, statement.Config, kopsSyntax(plan.RolePod)); !aliases {
		r.checkNonMasquerade(outer, pods, stated, vpc)
	}
}

// checkNonMasquerade checks the range that has to hold the pods and avoid the VPC.
// Its upper half is the default pod range.
func (r kops) checkNonMasquerade(at, podsAt tree.Node, pods, vpc []plan.Network) {
	if at.IsEmpty() {
		at = at.WithText(component.Of(plan.Kops).DefaultNetwork)
	}
	for _, outer := range r.Ranges(at, kopsSyntax(plan.RoleReserved)) {
		prefix, _ := outer.Range.Prefix()
		if half, err := cidr.Subnet(prefix, prefix.Bits()+1, 1); err == nil {
			r.PutRanges(statement.NewRanges(podsAt.WithText(half.String()), statement.Default, kopsSyntax(plan.RolePod), kopsSyntax(plan.RolePod).Defaults(podsAt, half.String())))
		}
		for _, n := range pods {
			if !outer.Range.Covers(n.Range) {
				r.Conflict(podsAt, outer.Source, "kOps refuses a pod range outside nonMasqueradeCIDR, which is "+outer.Range.String(), "set nonMasqueradeCIDR to a range that covers it")
			}
		}
		for _, n := range vpc {
			if outer.Range.Overlaps(n.Range) {
				r.Conflict(at, n.Source, "kOps refuses it, since it overlaps the network "+n.Range.String(), "move nonMasqueradeCIDR, and the pod range in it, off that network")
			}
		}
	}
}
