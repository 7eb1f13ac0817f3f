package installer

import (
	"cmp"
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

// kind reads kind's cluster config.
type kind struct{ kubeadm }

func newKind(c *reader.Context) reader.Reader {
	return reader.Reader{Kinds: []reader.Kind{reader.On(kind{kubeadm{c}}.cluster, "Cluster", "kind.x-k8s.io", "kind.sigs.k8s.io")}}
}

func (r kind) cluster(doc tree.Node) {
	if !r.SameCluster(plan.Kind, doc.Get("name")) {
		return
	}
	r.checkNetworking(doc)
	networking := doc.Get("networking")
	r.CheckTypes(networking, field.Types{Decoder: "kind", Strings: "podSubnet serviceSubnet"})
	family := networking.Get("ipFamily")
	r.subnets(networking.Get("podSubnet"), family, plan.RolePod)
	r.subnets(networking.Get("serviceSubnet"), family, plan.RoleService)

	if mode := networking.Get("kubeProxyMode"); mode.Text() == "none" {
		r.SetTo(statement.ProxyDisabled, true, mode, statement.Config)
	} else {
		r.Set(statement.ProxyField(proxymode.Linux, statement.PathMode), mode, statement.Config)
		kube.ProxyInstaller(r.Context, proxymode.Linux, mode, plan.Kind)
	}

	kube.SharedProxyGates(r.Context, doc.Get("featureGates"))
	kube.APIServerGates(r.Context, doc.Get("featureGates"), statement.Default)
	r.patches(doc)
	count := 0
	for node := range doc.Get("nodes").Items() {
		count++
		r.SetVersion(statement.ClusterVersion, field.ImageTag(node.Get("image")), statement.Config)
		r.patches(node)
	}
	// Another CNI may not use the nodes' blocks.
	if !networking.Get("disableDefaultCNI").IsTrue() {
		r.ExpectNodes(count, doc.Get("nodes"))
		bundleCNI(r.Context, networking.Or(doc), plan.Kind, "")
	}
}

// subnets reads a range that has to match ipFamily, which also picks its default.
func (r kind) subnets(n, family tree.Node, role plan.Role) {
	syntax := field.Syntax{Component: plan.Kind, Role: role, Rules: field.Commas | field.OnePerFamily | field.NoZeros}
	networks := r.SetRanges(n, statement.Config, syntax)
	var wrong cidr.Family
	switch name := cmp.Or(family.Text(), "ipv4"); name {
	case "ipv4":
		wrong = cidr.IPv6
		r.DefaultRanges(n, syntax, cidr.IPv4)
	case "ipv6":
		wrong = cidr.IPv4
		r.DefaultRanges(n, syntax, cidr.IPv6)
	case "dual":
		r.DefaultRanges(n, syntax, field.Families...)
	default:
		if r.Usable(family) {
			r.Invalid(family, "not an IP family that kind accepts", "write ipv4, ipv6 or dual")
		}
	}
	if field.HasFamily(networks, wrong) {
		right := strings.ToLower(wrong.String())
		if field.IsDualStack(networks) {
			right = "dual"
		}
		r.Conflict(n, field.Source(family), "kind refuses an "+wrong.String()+" range while ipFamily is "+cmp.Or(family.Text(), "unset"),
			"set networking.ipFamily to "+right)
	}
}

// patches reads the patches to kubeadm's config, of the cluster or of a node.
func (r kind) patches(parent tree.Node) {
	for text := range parent.Get("kubeadmConfigPatches").Items() {
		r.Embedded(text, func(patch tree.Node) { r.patch(patch.Get("kind").Text(), patch) })
	}
	for target := range parent.Get("kubeadmConfigPatchesJSON6902").Or(parent.Get("kubeadmConfigPatchesJson6902")).Items() {
		r.Embedded(target.Get("patch"), func(operations tree.Node) {
			for patch := range field.MergePatches(operations) {
				r.patch(target.Get("kind").Text(), patch)
			}
		})
	}
}

func (r kind) patch(kind string, patch tree.Node) {
	switch kind {
	case "ClusterConfiguration":
		r.kubeadmCluster(patch, plan.Kind, statement.Patch)
	case "InitConfiguration", "JoinConfiguration":
		r.kubeadmNode(patch, plan.Kind)
	case "KubeletConfiguration":
		kube.KubeletConfig(r.Context, patch)
	case "KubeProxyConfiguration":
		kube.ProxyConfig(r.Context, patch, statement.Patch)
	}
}
