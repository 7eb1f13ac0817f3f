package installer

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/kube"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// kubeadm reads kubeadm's config, which kind and Cluster API also take in part.
type kubeadm struct{ *reader.Context }

func newKubeadm(c *reader.Context) reader.Reader {
	r := kubeadm{c}
	return reader.Reader{
		Kinds: []reader.Kind{
			reader.On(r.clusterConfig, "ClusterConfiguration", "", "kubeadm.k8s.io"),
			reader.On(r.nodeConfig, "InitConfiguration JoinConfiguration", "", "kubeadm.k8s.io"),
		},
		Entry: func(_, key, _ string) (string, bool) { return key, key == "ClusterConfiguration" },
	}
}

func kubeadmSyntax(installer plan.Component, role plan.Role) field.Syntax {
	s := field.Syntax{Component: installer, Role: role, Rules: field.Commas | field.OnePerFamily}
	if role == plan.RolePod {
		return s.With(field.NoMapped) // It keeps the IPv6 length, so no node mask fits.
	}
	return s
}

func (r kubeadm) nodeConfig(doc tree.Node) {
	r.kubeadmNode(doc, plan.Kubeadm)
	r.checkExtraArgs(doc, doc.Get("nodeRegistration", "kubeletExtraArgs"))
}

func (r kubeadm) clusterConfig(doc tree.Node) {
	if !r.SameCluster(plan.Kubeadm, doc.Get("clusterName")) {
		return
	}
	r.SetTo(statement.ManagerKnown, true, doc, statement.Config)
	pods := r.kubeadmCluster(doc, plan.Kubeadm, statement.Config)
	r.DefaultRanges(doc.Get("networking", "serviceSubnet"), kubeadmSyntax(plan.Kubeadm, plan.RoleService), cidr.IPv4)
	for _, n := range []tree.Node{doc.Get("networking", "podSubnet"), doc.Get("networking", "serviceSubnet")} {
		if n.IsList() {
			r.Refused(n, "kubeadm takes a string here, not a list", "write "+phrase.Quote(strings.Join(n.Texts(), ",")))
		}
	}
	r.checkExtraArgs(doc, doc.Get("apiServer", "extraArgs"))
	r.checkExtraArgs(doc, doc.Get("controllerManager", "extraArgs"))
	r.checkKubeadmMask(doc, pods)
}

// kubeadmCluster reads a ClusterConfiguration, or a part of one, and returns its pod ranges.
func (r kubeadm) kubeadmCluster(doc tree.Node, installer plan.Component, rank statement.Rank) []plan.Network {
	r.checkNetworking(doc)
	r.SetRanges(doc.Get("networking", "serviceSubnet"), rank, kubeadmSyntax(installer, plan.RoleService))
	r.SetVersion(statement.ClusterVersion, doc.Get("kubernetesVersion"), rank)
	r.Endpoint(doc.Get("controlPlaneEndpoint"), installer)
	kube.APIServerFlags(r.Context, field.ExtraArgs(doc.Get("apiServer", "extraArgs")), rank)
	kube.ControllerManagerFlags(r.Context, field.ExtraArgs(doc.Get("controllerManager", "extraArgs")), rank)
	if disabled := doc.Get("proxy", "disabled"); disabled.IsTrue() {
		r.SetBool(statement.ProxyDisabled, disabled, rank)
	}
	return r.SetRanges(doc.Get("networking", "podSubnet"), rank, kubeadmSyntax(installer, plan.RolePod))
}

// checkNetworking warns about misplaced or misspelled ranges in kubeadm's or kind's config.
func (r kubeadm) checkNetworking(doc tree.Node) {
	keys := []string{"podSubnet", "serviceSubnet"}
	r.CheckKeys(doc, "networking")
	r.CheckKeys(doc.Get("networking"), keys...)
	for _, key := range keys {
		if n := doc.Get(key); n.Exists() {
			r.IgnoredKey(n, "indent it under networking")
		}
	}
}

// kubeadmNode reads an InitConfiguration or a JoinConfiguration.
func (r kubeadm) kubeadmNode(doc tree.Node, installer plan.Component) {
	local := doc.Get("localAPIEndpoint").Or(doc.Get("controlPlane", "localAPIEndpoint"))
	r.AddAddresses(local.Get("advertiseAddress"), plan.Network{Role: plan.RoleNode, Component: installer, Advertised: true})
	r.APIPort(local.Get("bindPort"))
	kube.KubeletFlags(r.Context, field.ExtraArgs(doc.Get("nodeRegistration", "kubeletExtraArgs")), installer)
	for phase := range doc.Get("skipPhases").Items() {
		if slices.Contains([]string{"addon", "addon/all", "addon/kube-proxy"}, phase.Text()) {
			r.SetTo(statement.ProxyDisabled, true, phase, statement.Config)
		}
	}
}

func apiVersion(doc tree.Node) string { return path.Base(doc.Get("apiVersion").Text()) }

// checkExtraArgs reports flags about addresses that are in a shape which this
// version of kubeadm's API refuses.
func (r kubeadm) checkExtraArgs(doc, args tree.Node) {
	f, relevant := field.ExtraArgs(args), false
	for _, name := range []string{
		statement.FlagAllocate, statement.FlagClusterCIDR, statement.FlagServiceRange, statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6,
		"advertise-address", "node-ip", "cluster-dns", "max-pods",
	} {
		value := f[name]
		relevant = relevant || value.Exists()
		if value.IsScalar() && !value.IsString() {
			r.Refused(value, "kubeadm takes only strings as the values of flags", "put it in quotes: "+phrase.Quote(value.Text()))
		}
	}
	switch version := apiVersion(doc); {
	case !relevant:
	case version == "v1beta4" && args.IsMap():
		r.Refused(args, "kubeadm's v1beta4 takes a list here, not a mapping", `write each flag as an item: {name: FLAG, value: "VALUE"}`)
	case (version == "v1beta2" || version == "v1beta3") && args.IsList():
		r.Refused(args, "kubeadm's "+version+" takes a mapping here, not a list", `write each flag as FLAG: "VALUE", or move to v1beta4`)
	}
}

// checkKubeadmMask reports where kubeadm's validator reads the flags differently
// than kube-controller-manager does, and so refuses a plan that would work.
func (r kubeadm) checkKubeadmMask(doc tree.Node, pods []plan.Network) {
	f := field.ExtraArgs(doc.Get("controllerManager", "extraArgs"))
	if f[statement.FlagAllocate].Text() == "false" {
		return
	}
	for _, pod := range pods {
		family := pod.Range.Family()
		own := f[component.MaskFlag(family)]
		mask, ok := r.Number(own)
		if !ok {
			mask = component.NodeMask.Of(family)
		}
		prefix, _ := pod.Range.Prefix()
		misfit := fmt.Sprintf("so it checks %s against a node mask of /%d, and refuses it", prefix, mask)
		switch {
		case mask == 0:
			r.Refused(own, "kubeadm takes 0 for a length, not for the default", "remove the flag")
		case mask >= prefix.Bits() && mask-prefix.Bits() <= component.Of(plan.Kubeadm).Validates.MaxMaskGap:
		case f[statement.FlagAllocate].IsFalse():
			r.Refused(f[statement.FlagAllocate], `kubeadm recognizes only the spelling "false", `+misfit, `write "false"`)
		case f[statement.FlagMask].Exists() && !own.Exists() && apiVersion(doc) >= "v1beta3":
			r.Refused(f[statement.FlagMask], "kubeadm's validation ignores this flag, "+misfit, "use "+component.MaskFlag(family)+" instead")
		}
	}
}
