package manifest

import (
	"cmp"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
	"example.com/cidrplan/proxymode"
)

func (r *reader) kind(doc tree.Node) {
	if !r.ofThisCluster(plan.Kind, doc.Get("name")) {
		return
	}
	r.checkNetworking(doc)
	networking := doc.Get("networking")
	family := networking.Get("ipFamily")
	r.kindRanges(installerPods, networking.Get("podSubnet"), family, plan.RolePod, customaryPods, "fd00:10:244::/56")
	r.kindRanges(installerServices, networking.Get("serviceSubnet"), family, plan.RoleService, "10.96.0.0/16", "fd00:10:96::/112")

	if mode := networking.Get("kubeProxyMode"); mode.Text() == "none" {
		r.claimBool(proxyDisabled, mode.WithText("true"), stated)
	} else {
		r.claim(proxyField(proxymode.Linux, "mode"), mode, stated)
		r.defaultProxyMode(mode, proxymode.IPTables)
	}

	r.kindPatches(doc)
	count := 0
	for node := range doc.Get("nodes").Items() {
		count++
		r.claimVersion(clusterVersion, imageTag(node.Get("image")), stated)
		r.kindPatches(node)
	}
	// Another CNI may well do without the nodes' blocks.
	if !networking.Get("disableDefaultCNI").IsTrue() {
		r.expectNodes(count, doc.Get("nodes"))
	}
}

func (r *reader) expectNodes(count int, at tree.Node) {
	if count > r.cluster.ExpectedNodes {
		r.cluster.ExpectedNodes = count
		r.locate("expectedNodes", at)
	}
}

// kindRanges reads a range that has to suit ipFamily, which also picks its default.
func (r *reader) kindRanges(s setting, n, family tree.Node, role plan.Role, ipv4, ipv6 string) {
	syntax := syntax{component: plan.Kind, role: role, rules: commas | onePerFamily | noZeros}
	networks := r.claimRanges(s, n, stated, syntax)
	var wrong cidr.Family
	switch name := cmp.Or(family.Text(), "ipv4"); name {
	case "ipv4":
		wrong = cidr.IPv6
		r.claimDefault(s, n, syntax, ipv4)
	case "ipv6":
		wrong = cidr.IPv4
		r.claimDefault(s, n, syntax, ipv6)
	case "dual":
		r.claimDefault(s, n, syntax, ipv4, ipv6)
	default:
		if r.usable(family) {
			r.invalid(family, "kind knows no such family", "write ipv4, ipv6 or dual")
		}
	}
	if hasFamily(networks, wrong) {
		right := strings.ToLower(wrong.String())
		if isDualStack(networks) {
			right = "dual"
		}
		r.conflict(n, source(family), "kind refuses an "+wrong.String()+" range while ipFamily is "+cmp.Or(family.Text(), "unset"),
			"set networking.ipFamily to "+right)
	}
}

// kindPatches reads the patches to kubeadm's config, of the cluster or of a node.
func (r *reader) kindPatches(parent tree.Node) {
	for text := range parent.Get("kubeadmConfigPatches").Items() {
		r.embedded(text, func(patch tree.Node) { r.kindPatch(patch.Get("kind").Text(), patch) })
	}
	for target := range parent.Get("kubeadmConfigPatchesJSON6902").Or(parent.Get("kubeadmConfigPatchesJson6902")).Items() {
		r.embedded(target.Get("patch"), func(operations tree.Node) {
			for patch := range mergePatches(operations) {
				r.kindPatch(target.Get("kind").Text(), patch)
			}
		})
	}
}

func (r *reader) kindPatch(kind string, patch tree.Node) {
	switch kind {
	case "ClusterConfiguration":
		r.kubeadmCluster(patch, plan.Kind, patched)
	case "InitConfiguration", "JoinConfiguration":
		r.kubeadmNode(patch, plan.Kind)
	case "KubeletConfiguration":
		r.kubeletConfig(patch)
	case "KubeProxyConfiguration":
		r.claimProxyConfig(patch, patched)
	}
}
