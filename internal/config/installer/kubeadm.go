package installer

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// kubeadm reads kubeadm's config, which kind and Cluster API also take in part.
type kubeadm struct{ *reader.Context }

// kubeadmFiles reads the documents that kubeadm itself is given.
type kubeadmFiles struct {
	kubeadm
	clusters []tree.Node
	skipsDNS bool
}

func newKubeadm(c *reader.Context) reader.Reader {
	r := &kubeadmFiles{kubeadm: kubeadm{c}}
	return reader.Reader{
		Marks: reader.Marks{Pods: "podSubnet", Services: "serviceSubnet", Tools: "kubeadm-config"},
		Kinds: []reader.Kind{
			reader.On(r.clusterConfig, "ClusterConfiguration", "", "kubeadm.k8s.io"),
			reader.On(r.nodeConfig, "InitConfiguration JoinConfiguration", "", "kubeadm.k8s.io"),
		},
		Entry:  func(_, key, _ string) (string, bool) { return key, key == "ClusterConfiguration" },
		Finish: r.finish,
	}
}

func (r *kubeadmFiles) finish() {
	for _, doc := range r.clusters {
		if !r.skipsDNS && !doc.Get("dns", "disabled").IsTrue() {
			r.checkServiceFlag(doc)
		}
	}
}

// skippedAddon returns the item of skipPhases that leaves an add-on out, if any.
func skippedAddon(doc tree.Node, name string) tree.Node {
	for phase := range doc.Get("skipPhases").Items() {
		if slices.Contains([]string{"addon", "addon/all", "addon/" + name}, phase.Text()) {
			return phase
		}
	}
	return tree.Node{}
}

func kubeadmSyntax(installer plan.Component, role plan.Role) field.Syntax {
	s := field.Syntax{Component: installer, Role: role, Rules: field.Commas | field.OnePerFamily}
	if role == plan.RolePod {
		return s.With(field.NoMapped) // It keeps the IPv6 length, so no node mask fits.
	}
	return s
}

func (r *kubeadmFiles) nodeConfig(doc tree.Node) {
	r.skipsDNS = r.skipsDNS || skippedAddon(doc, "coredns").Exists()
	r.kubeadmNode(doc, plan.Kubeadm)
	r.checkExtraArgs(doc, doc.Get("nodeRegistration", "kubeletExtraArgs"))
}

func (r *kubeadmFiles) clusterConfig(doc tree.Node) {
	if !r.SameCluster(plan.Kubeadm, doc.Get("clusterName")) {
		return
	}
	r.SetTo(statement.ManagerKnown, true, doc, statement.Config)
	pods := r.kubeadmCluster(doc, plan.Kubeadm, statement.Config)
	r.DefaultRanges(doc.Get("networking", "serviceSubnet"), kubeadmSyntax(plan.Kubeadm, plan.RoleService), cidr.IPv4)
	r.CheckTypes(doc, field.Types{Decoder: "kubeadm", Strings: "networking.podSubnet networking.serviceSubnet controlPlaneEndpoint", Bools: "proxy.disabled"})
	r.checkExtraArgs(doc, doc.Get("apiServer", "extraArgs"))
	r.checkExtraArgs(doc, doc.Get("controllerManager", "extraArgs"))
	r.checkKubeadmMask(doc, pods)
	r.ownSettings(doc)
	r.clusters = append(r.clusters, doc)
}

// ownSettings states what kubeadm passes, or leaves out, by itself.
func (r kubeadm) ownSettings(doc tree.Node) {
	flag := field.ExtraArgs(doc.Get("controllerManager", "extraArgs"))[statement.FlagClusterCIDR]
	if flag.Exists() && doc.Get("networking", "podSubnet").IsEmpty() { // Only podSubnet turns node IPAM on.
		r.SetTo(statement.ManagerFlag(statement.FlagAllocate), false, flag, statement.Default)
	}
	// In a ConfigMap it stands beside kube-proxy's config as that really is.
	if doc.Field == "" {
		kube.ProxyInstaller(r.Context, proxymode.Linux, doc, plan.Kubeadm)
	}
}

// kubeadmCluster reads a ClusterConfiguration, or a part of one, and returns its pod ranges.
func (r kubeadm) kubeadmCluster(doc tree.Node, installer plan.Component, rank statement.Rank) []plan.Network {
	r.checkNetworking(doc)
	r.SetRanges(doc.Get("networking", "serviceSubnet"), rank, kubeadmSyntax(installer, plan.RoleService))
	r.controlPlane(doc, installer, rank)
	return r.SetRanges(doc.Get("networking", "podSubnet"), rank, kubeadmSyntax(installer, plan.RolePod))
}

// controlPlane reads all of a ClusterConfiguration but its networking.
func (r kubeadm) controlPlane(doc tree.Node, installer plan.Component, rank statement.Rank) {
	r.SetVersion(statement.ClusterVersion, doc.Get("kubernetesVersion"), rank)
	r.Endpoint(doc.Get("controlPlaneEndpoint"), installer)
	kube.APIServerFlags(r.Context, field.ExtraArgs(doc.Get("apiServer", "extraArgs")), rank)
	manager := field.ExtraArgs(doc.Get("controllerManager", "extraArgs"))
	if controllers := manager[statement.FlagControllers]; controllers.Exists() { // It replaces kubeadm's, "*" and all.
		r.SetTo(statement.NodeIPAMRuns, kube.RunsNodeIPAM(controllers), controllers, rank)
		delete(manager, statement.FlagControllers)
	}
	kube.ControllerManagerFlags(r.Context, manager, rank)
	if disabled := doc.Get("proxy", "disabled"); disabled.IsTrue() {
		r.SetBool(statement.ProxyDisabled, disabled, rank)
	}
}

// checkNetworking warns about misplaced ranges in kubeadm's or kind's config.
func (r kubeadm) checkNetworking(doc tree.Node) {
	for _, key := range []string{"podSubnet", "serviceSubnet"} {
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
	if phase := skippedAddon(doc, "kube-proxy"); phase.Exists() {
		r.SetTo(statement.ProxyDisabled, true, phase, statement.Config)
	}
}
