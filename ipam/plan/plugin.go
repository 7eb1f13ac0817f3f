package plan

import "example.com/cidrplan/cidr"

// A Plugin describes a cluster's CNI plugin, apart from its ranges, which are
// in [Cluster.Networks]. Zero fields are unknown.
type Plugin struct {
	// Name is [Flannel], [Canal], [Calico], [Cilium] or the name of another plugin, in
	// lower case. It implies neither IPAM nor a range: add the plugin's range to
	// Networks, with [RolePod] and the plugin as its Component.
	Name Component `json:"name,omitempty"`
	IPAM IPAM      `json:"ipam,omitempty"`
	// Manager deploys the plugin and owns its settings: an installer that bundles
	// it, or [TigeraOperator].
	Manager Component `json:"manager,omitempty"`
	// NativeRouting holds the destinations that pods reach without masquerading,
	// as Cilium's ipv4NativeRoutingCIDR and ipv6NativeRoutingCIDR do. Their keys
	// in [Cluster.Sources] are "cni.nativeRouting.ipv4" and "cni.nativeRouting.ipv6".
	NativeRouting cidr.DualStack `json:"nativeRouting,omitzero"`
}

// An IPAM says where a [Plugin] gets pods' addresses.
type IPAM string

// The sources of pods' addresses.
const (
	IPAMPodCIDRs IPAM = "podCIDRs" // the node's spec.podCIDRs
	IPAMPools    IPAM = "pools"    // the plugin's own pools
	IPAMExternal IPAM = "external" // a cloud network, or another plugin in the chain
)
