package manifest

import (
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// talosKinds are the documents that stand beside a machine config.
const talosKinds = "KubeNetworkConfig KubeProxyConfig KubeClusterConfig KubeAPIServerConfig KubeControllerManagerConfig " +
	"KubeletConfig KubeInlineManifestConfig Layer2VIPConfig HCloudVIPConfig LinkConfig BondConfig BridgeConfig VLANConfig"

// talosDocument reads one of talosKinds. It is a patch unless it follows a whole config.
func (r *reader) talosDocument(doc tree.Node) {
	rank := patched
	if whole := r.seen.talosConfig; whole.Exists() && whole.File == doc.File {
		rank = stated
	}
	switch doc.Get("kind").Text() {
	case "KubeNetworkConfig":
		r.talosNetwork(doc, rank)
	case "KubeProxyConfig":
		if enabled := doc.Get("enabled"); enabled.IsTrue() || enabled.IsFalse() {
			r.claimBool(proxyDisabled, enabled.WithText(strconv.FormatBool(enabled.IsFalse())), rank)
		}
		r.talosProxy(doc, rank)
	case "KubeClusterConfig":
		if r.ofThisCluster(plan.Talos, doc.Get("clusterName")) {
			r.endpoint(doc.Get("endpoint"), plan.Talos)
		}
	case "KubeAPIServerConfig":
		r.talosAPIServer(doc, rank)
	case "KubeControllerManagerConfig":
		r.controllerManagerFlags(talosArgs(doc), rank)
	case "KubeletConfig":
		r.talosKubelet(doc)
	case "KubeInlineManifestConfig":
		r.manifests(doc.Get("manifest"))
	case "Layer2VIPConfig", "HCloudVIPConfig":
		r.addAddresses(doc.Get("name"), plan.Network{Role: plan.RoleVIP, Component: plan.Talos})
	default:
		r.linkAddresses(kept(doc.Get("addresses")))
	}
}

func (r *reader) talosNetwork(doc tree.Node, rank rank) {
	s := syntax{component: plan.TalosNetwork, rules: onePerItem | onePerFamily | noHostBits | noZeros}
	r.talosSubnets(doc.Get("podSubnets"), doc.Get("serviceSubnets"), rank, s)
	r.claim(installerMask(cidr.IPv4), doc.Get("nodeCIDRMaskSizeIPv4"), rank)
	r.claim(installerMask(cidr.IPv6), doc.Get("nodeCIDRMaskSizeIPv6"), rank)
	if legacy := r.seen.talosNetwork; rank == stated && legacy.Exists() {
		r.conflict(legacy, source(doc.Get("kind")), "Talos refuses this section beside a KubeNetworkConfig document", "remove cluster.network")
	}
}
