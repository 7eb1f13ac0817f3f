package manifest

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

func kubeadmSyntax(installer plan.Component, role plan.Role) syntax {
	s := syntax{component: installer, role: role, rules: commas | onePerFamily}
	if role == plan.RolePod {
		return s.with(noMapped) // It keeps the IPv6 length, so no node mask fits.
	}
	return s
}

// kubeadm reads a whole document of kubeadm's own.
func (r *reader) kubeadm(doc tree.Node) {
	if name := doc.Get("kind").Text(); name == "InitConfiguration" || name == "JoinConfiguration" {
		r.kubeadmNode(doc, plan.Kubeadm)
		r.checkExtraArgs(doc, doc.Get("nodeRegistration", "kubeletExtraArgs"))
		return
	}
	if !r.ofThisCluster(plan.Kubeadm, doc.Get("clusterName")) {
		return
	}
	r.seen.kubeadm = doc
	pods := r.kubeadmCluster(doc, plan.Kubeadm, stated)
	r.claimDefault(installerServices, doc.Get("networking", "serviceSubnet"), kubeadmSyntax(plan.Kubeadm, plan.RoleService), customaryServices)
	for _, field := range []tree.Node{doc.Get("networking", "podSubnet"), doc.Get("networking", "serviceSubnet")} {
		if field.IsList() {
			r.refused(field, "kubeadm takes a string here, not a list", "write "+quote(strings.Join(texts(field), ",")))
		}
	}
	r.checkExtraArgs(doc, doc.Get("apiServer", "extraArgs"))
	r.checkExtraArgs(doc, doc.Get("controllerManager", "extraArgs"))
	r.checkKubeadmMask(doc, pods)
}

// kubeadmCluster reads a ClusterConfiguration, which kind and Cluster API also
// take in part, and returns its pod ranges.
func (r *reader) kubeadmCluster(doc tree.Node, installer plan.Component, rank rank) []plan.Network {
	r.checkNetworking(doc)
	r.claimRanges(installerServices, doc.Get("networking", "serviceSubnet"), rank, kubeadmSyntax(installer, plan.RoleService))
	r.claimVersion(clusterVersion, doc.Get("kubernetesVersion"), rank)
	r.endpoint(doc.Get("controlPlaneEndpoint"), installer)
	r.apiServerFlags(extraArgs(doc.Get("apiServer", "extraArgs")), rank)
	r.controllerManagerFlags(extraArgs(doc.Get("controllerManager", "extraArgs")), rank)
	if disabled := doc.Get("proxy", "disabled"); disabled.IsTrue() {
		r.claimBool(proxyDisabled, disabled, rank)
	}
	return r.claimRanges(installerPods, doc.Get("networking", "podSubnet"), rank, kubeadmSyntax(installer, plan.RolePod))
}

// checkNetworking warns of ranges that miss their place in kubeadm's or kind's config.
func (r *reader) checkNetworking(doc tree.Node) {
	keys := []string{"podSubnet", "serviceSubnet"}
	r.checkKeys(doc, "networking")
	r.checkKeys(doc.Get("networking"), keys...)
	for _, key := range keys {
		if n := doc.Get(key); n.Exists() {
			r.ignoredKey(n, "indent it under networking")
		}
	}
}

// kubeadmNode reads an InitConfiguration or a JoinConfiguration.
func (r *reader) kubeadmNode(doc tree.Node, installer plan.Component) {
	local := doc.Get("localAPIEndpoint").Or(doc.Get("controlPlane", "localAPIEndpoint"))
	r.addAddresses(local.Get("advertiseAddress"), plan.Network{Role: plan.RoleNode, Component: installer, Advertised: true})
	r.apiPort(local.Get("bindPort"))
	r.kubeletFlags(extraArgs(doc.Get("nodeRegistration", "kubeletExtraArgs")), installer)
	for phase := range doc.Get("skipPhases").Items() {
		if slices.Contains([]string{"addon", "addon/all", "addon/kube-proxy"}, phase.Text()) {
			r.claimBool(proxyDisabled, phase.WithText("true"), stated)
		}
	}
}

func apiVersion(doc tree.Node) string { return path.Base(doc.Get("apiVersion").Text()) }

// checkExtraArgs reports flags about addresses that are in a shape which this
// version of kubeadm's API refuses.
func (r *reader) checkExtraArgs(doc, args tree.Node) {
	f, relevant := extraArgs(args), false
	for _, name := range []string{
		flagAllocate, flagClusterCIDR, flagServiceRange, flagMask, flagMaskIPv4, flagMaskIPv6,
		"advertise-address", "node-ip", "cluster-dns", "max-pods",
	} {
		value := f[name]
		relevant = relevant || value.Exists()
		if value.IsScalar() && !value.IsString() {
			r.refused(value, "kubeadm takes only strings as the values of flags", "put it in quotes: "+quote(value.Text()))
		}
	}
	switch version := apiVersion(doc); {
	case !relevant:
	case version == "v1beta4" && args.IsMap():
		r.refused(args, "kubeadm's v1beta4 takes a list here, not a mapping", `write each flag as an item: {name: FLAG, value: "VALUE"}`)
	case (version == "v1beta2" || version == "v1beta3") && args.IsList():
		r.refused(args, "kubeadm's "+version+" takes a mapping here, not a list", `write each flag as FLAG: "VALUE", or move to v1beta4`)
	}
}

// maxMaskDifference is how much longer than the pod range kubeadm lets a mask be.
const maxMaskDifference = 16

// checkKubeadmMask reports where kubeadm's validator reads the flags otherwise
// than kube-controller-manager does, and so refuses a plan that would work.
func (r *reader) checkKubeadmMask(doc tree.Node, pods []plan.Network) {
	f := extraArgs(doc.Get("controllerManager", "extraArgs"))
	if f[flagAllocate].Text() == "false" {
		return
	}
	for i, pod := range pods {
		family := pod.Range.Family()
		own := f[maskFlag(family)]
		mask, ok := r.number(own)
		if !ok {
			mask = defaultMask(family)
		}
		prefix, _ := pod.Range.Prefix()
		misfit := fmt.Sprintf("so it checks %s against a node mask of /%d, and refuses it", prefix, mask)
		switch {
		case mask == 0:
			r.refused(own, "kubeadm takes 0 for a length, not for the default", "remove the flag")
		case mask >= prefix.Bits() && mask-prefix.Bits() <= maxMaskDifference:
			if generic, _ := r.number(f[flagMask]); generic-prefix.Bits() > maxMaskDifference {
				pods[i].Bits = mask
				r.claimRanges(managerPods, doc.Get("networking", "podSubnet"), stated, kubeadmSyntax(plan.KubeControllerManager, plan.RolePod))
			}
		case f[flagAllocate].IsFalse():
			r.refused(f[flagAllocate], `kubeadm knows only the spelling "false", `+misfit, `write "false"`)
		case f[flagMask].Exists() && !own.Exists() && apiVersion(doc) >= "v1beta3":
			r.refused(f[flagMask], "kubeadm's validation ignores this flag, "+misfit, "use "+maskFlag(family)+" instead")
		}
	}
}
