package manifest

import (
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// A readFunc reads a document, and reports whether it was of its format.
type readFunc func(*reader, tree.Node) bool

// always makes a readFunc for a kind that every object of it is known by.
func always(read func(*reader, tree.Node)) readFunc {
	return func(r *reader, doc tree.Node) bool {
		read(r, doc)
		return true
	}
}

// A kind is a type of object. Its group is empty for Kubernetes' core, for
// Talos, and where apiVersion is left out.
type kind struct{ group, name string }

func kindOf(doc tree.Node) kind {
	group, _, ok := strings.Cut(doc.Get("apiVersion").Text(), "/")
	if !ok {
		group = ""
	}
	return kind{group, doc.Get("kind").Text()}
}

// kinds is the table of the formats that state their kind.
func kinds() map[kind]readFunc {
	table := map[kind]readFunc{}
	row := func(read readFunc, names string, groups ...string) {
		for name := range strings.FieldsSeq(names) {
			for _, group := range groups {
				table[kind{group, name}] = read
			}
		}
	}
	row(always((*reader).node), "Node", "")
	row((*reader).configMap, "ConfigMap", "")
	row((*reader).workload, "Pod Deployment DaemonSet StatefulSet", "", "apps", "extensions")
	row(always((*reader).serviceCIDR), "ServiceCIDR", "", "networking.k8s.io")
	row(always((*reader).clusterCIDR), "ClusterCIDR", "", "networking.k8s.io", "networking.x-k8s.io")

	row(always((*reader).kubeadm), "ClusterConfiguration InitConfiguration JoinConfiguration", "", "kubeadm.k8s.io")
	row(always((*reader).kubeletConfig), "KubeletConfiguration", "", "kubelet.config.k8s.io")
	row(always((*reader).kubeProxyConfig), "KubeProxyConfiguration", "", "kubeproxy.config.k8s.io", "componentconfig")
	row(always((*reader).kind), "Cluster", "kind.x-k8s.io", "kind.sigs.k8s.io")
	row(always((*reader).clusterAPICluster), "Cluster", "cluster.x-k8s.io")
	row(always((*reader).deferMachines), "MachineDeployment MachinePool", "cluster.x-k8s.io")
	row(always((*reader).deferControlPlane), "KubeadmControlPlane", "controlplane.cluster.x-k8s.io")
	row((*reader).rancherCluster, "Cluster", "provisioning.cattle.io")
	row(always((*reader).talosDocument), talosKinds, "")

	row(always((*reader).metalLBPool), "IPAddressPool AddressPool", "metallb.io")
	row(always((*reader).layer2), "L2Advertisement", "metallb.io")
	row(always((*reader).calicoPool), "IPPool", "projectcalico.org", "crd.projectcalico.org")
	row(always((*reader).calicoOperator), "Installation", "operator.tigera.io")
	row(always((*reader).ciliumBalancerPool), "CiliumLoadBalancerIPPool", "cilium.io")
	row(always((*reader).ciliumPodPool), "CiliumPodIPPool", "cilium.io")
	row(always((*reader).layer2), "CiliumL2AnnouncementPolicy", "cilium.io")

	row((*reader).helmRelease, "HelmRelease", "helm.toolkit.fluxcd.io", "helm.fluxcd.io")
	row((*reader).helmRelease, "HelmChart HelmChartConfig", "helm.cattle.io")
	row((*reader).helmRelease, "HelmChartProxy", "addons.cluster.x-k8s.io")
	row((*reader).helmRelease, "Application", "argoproj.io")
	row((*reader).helmValues, "Kustomization", "", "kustomize.config.k8s.io")
	return table
}

// keyedFormats is the table of the formats that are told by their keys, the
// most distinct first. A ConfigMap may hold any text, so only those marked are
// looked for there.
func keyedFormats() []keyedFormat {
	return []keyedFormat{
		{(*reader).kindlessNode, false},
		{(*reader).talosMachine, false},
		{(*reader).talosResource, false},
		{(*reader).talhelper, false},
		{(*reader).flannel, true},
		{(*reader).windowsCNI, true},
		{(*reader).nodeIPAMPools, true},
		{(*reader).deferK3s, false},
		{(*reader).docker, false},
		{(*reader).helmValues, true},
	}
}

type keyedFormat struct {
	read        readFunc
	inConfigMap bool
}

// document reads doc, and reports whether any of it was understood.
func (r *reader) document(doc tree.Node) bool {
	k := kindOf(doc)
	switch {
	case doc.IsList():
		return r.talosOperations(doc) || r.items(doc, kind{})
	case strings.HasSuffix(k.name, "List"), r.kinds[k] == nil && doc.Get("items").IsList():
		return r.list(doc, k)
	case k.name == "":
		return r.keyed(doc, false)
	}
	return r.object(doc, k)
}

func (r *reader) object(doc tree.Node, k kind) bool {
	if read, ok := r.kinds[k]; ok {
		return read(r, doc)
	}
	return r.deferInfrastructure(doc, k) || r.misspelledKind(doc, k)
}

func (r *reader) keyed(doc tree.Node, inConfigMap bool) bool {
	for _, format := range keyedFormats() {
		if (format.inConfigMap || !inConfigMap) && format.read(r, doc) {
			return true
		}
	}
	return false
}

// list reads a List, or a list of one kind such as a NodeList. An empty one is
// understood: it is what kubectl prints of a cluster with no nodes.
func (r *reader) list(doc tree.Node, k kind) bool {
	items, isList := doc.Get("items"), k.name == "List"
	if k.name != "NodeList" && sameWord(k.name, "NodeList") {
		r.misspelling(plan.SeverityWarning, doc.Get("kind"), "NodeList")
		k.name = "NodeList"
	}
	k.name = strings.TrimSuffix(k.name, "List")
	return r.items(items, k) || (isList || r.kinds[k] != nil) && isEmpty(items)
}

// items reads each item of a list. Those of a raw list leave their kind implied.
func (r *reader) items(list tree.Node, implied kind) bool {
	understood := false
	for item := range list.Items() {
		switch {
		case implied.name != "" && item.IsMap() && !item.Get("kind").Exists():
			understood = r.object(item, implied) || understood
		case isBareNode(item):
			r.node(item)
			understood = true
		default:
			understood = r.document(item) || understood
		}
	}
	return understood
}

// manifests reads the objects in a string that a tool applies to its cluster.
func (r *reader) manifests(n tree.Node) {
	r.embedded(n, func(doc tree.Node) { r.object(doc, kindOf(doc)) })
}
