package installer

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// talosKinds are the documents that accompany a machine config.
const talosKinds = "KubeNetworkConfig KubeProxyConfig KubeClusterConfig KubeAPIServerConfig KubeControllerManagerConfig " +
	"KubeletConfig KubeNodeConfig KubeFlannelCNIConfig KubeInlineManifestConfig Layer2VIPConfig HCloudVIPConfig DHCPv4Config DHCPv6Config " +
	"LinkConfig BondConfig BridgeConfig VLANConfig DummyLinkConfig WireguardConfig"

// document reads one of talosKinds. It is a patch unless it follows a whole config.
func (r *talos) document(doc tree.Node) {
	rank := statement.Patch
	if r.whole.Exists() && r.whole.File == doc.File {
		rank = statement.Config
	}
	r.documents = append(r.documents, statement.Value{At: doc, Rank: rank})
	kind := doc.Get("kind")
	if strings.HasPrefix(kind.Text(), "Kube") {
		passesMasks(r.Context, kind, plan.TalosNetwork)
	}
	switch kind.Text() {
	case "KubeNetworkConfig":
		r.network(doc, rank)
	case "KubeProxyConfig":
		if enabled := doc.Get("enabled"); enabled.IsTrue() || enabled.IsFalse() {
			r.SetTo(statement.ProxyDisabled, enabled.IsFalse(), enabled, rank)
		}
		// Talos starts it with --config, which makes it ignore extraArgs.
		flags := kube.ProxyConfigAsFlags(doc.Get("config"))
		flags["proxy-mode"] = flags["proxy-mode"].Or(kept(doc.Get("mode")))
		r.proxy(doc, flags, rank)
	case "KubeFlannelCNIConfig":
		if name := kind.WithText(string(plan.Flannel)); kept(doc).Exists() {
			r.own.Set(talosCNI, name, rank)
		} else {
			r.own.Set(talosCNI, name.WithText(noCNI), rank)
		}
	case "KubeClusterConfig":
		if r.SameCluster(plan.Talos, doc.Get("clusterName")) {
			r.Endpoint(doc.Get("endpoint"), plan.Talos)
		}
	case "KubeAPIServerConfig":
		r.apiServer(doc, rank)
	case "KubeControllerManagerConfig":
		kube.ControllerManagerFlags(r.Context, talosArgs(doc), rank)
	case "DHCPv4Config", "DHCPv6Config":
		r.nodeAt(doc).dynamic = true
	case "KubeletConfig", "KubeNodeConfig":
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
	if rank == statement.Config { // Such a config has Flannel only as a document.
		r.own.Set(talosCNI, doc.Get("kind").WithText(noCNI), statement.Default)
	}
}
