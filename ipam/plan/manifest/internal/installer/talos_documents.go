package installer

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/kube"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// talosKinds are the documents that stand beside a machine config.
const talosKinds = "KubeNetworkConfig KubeProxyConfig KubeClusterConfig KubeAPIServerConfig KubeControllerManagerConfig " +
	"KubeletConfig KubeInlineManifestConfig Layer2VIPConfig HCloudVIPConfig LinkConfig BondConfig BridgeConfig VLANConfig"

// document reads one of talosKinds. It is a patch unless it follows a whole config.
func (r *talos) document(doc tree.Node) {
	rank := statement.Patch
	if r.whole.Exists() && r.whole.File == doc.File {
		rank = statement.Config
	}
	switch doc.Get("kind").Text() {
	case "KubeNetworkConfig":
		r.network(doc, rank)
	case "KubeProxyConfig":
		if enabled := doc.Get("enabled"); enabled.IsTrue() || enabled.IsFalse() {
			r.SetTo(statement.ProxyDisabled, enabled.IsFalse(), enabled, rank)
		}
		r.proxy(doc, rank)
	case "KubeClusterConfig":
		if r.SameCluster(plan.Talos, doc.Get("clusterName")) {
			r.Endpoint(doc.Get("endpoint"), plan.Talos)
		}
	case "KubeAPIServerConfig":
		r.apiServer(doc, rank)
	case "KubeControllerManagerConfig":
		kube.ControllerManagerFlags(r.Context, talosArgs(doc), rank)
	case "KubeletConfig":
		r.kubelet(doc)
	case "KubeInlineManifestConfig":
		r.Manifests(doc.Get("manifest"))
	case "Layer2VIPConfig", "HCloudVIPConfig":
		r.AddAddresses(doc.Get("name"), plan.Network{Role: plan.RoleVIP, Component: plan.Talos})
	default:
		r.linkAddresses(kept(doc.Get("addresses")))
	}
}

func (r *talos) network(doc tree.Node, rank statement.Rank) {
	s := field.Syntax{Component: plan.TalosNetwork, Rules: field.OnePerItem | field.OnePerFamily | field.NoHostBits | field.NoZeros}
	r.subnets(doc.Get("podSubnets"), doc.Get("serviceSubnets"), rank, s)
	r.Set(statement.InstallerMask(cidr.IPv4), doc.Get("nodeCIDRMaskSizeIPv4"), rank)
	r.Set(statement.InstallerMask(cidr.IPv6), doc.Get("nodeCIDRMaskSizeIPv6"), rank)
	if legacy := r.whole.Get("cluster", "network"); rank == statement.Config && legacy.Exists() {
		r.Conflict(legacy, field.Source(doc.Get("kind")), "Talos refuses this section beside a KubeNetworkConfig document", "remove cluster.network")
	}
}
