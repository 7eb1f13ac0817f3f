package plan

import "example.com/cidrplan/cidr"

// A Plugin describes a cluster's CNI plugin, apart from its ranges, which are
// in [Cluster.Networks]. Zero fields are unknown.
type Plugin struct {
	// Name is [Flannel], [Canal], [Calico], [Cilium] or the name of another plugin, in
	// lower case. If it is empty, it is the plugin whose range is in Networks, or else
	// the Flannel that the installer bundles. It implies neither IPAM nor a range: add
	// the plugin's range to Networks, with [RolePod] and the plugin as its Component.
	Name Component `json:"name,omitempty"`
	IPAM IPAM      `json:"ipam,omitempty"`
	// Manager deploys the plugin and owns its settings: an installer that bundles
	// it, or [TigeraOperator].
	Manager Component `json:"manager,omitempty"`
	// NativeRouting holds the destinations that pods reach without masquerading,
	// as Cilium's ipv4NativeRoutingCIDR and ipv6NativeRoutingCIDR do. Their keys
	// in [Cluster.Sources] are "cni.nativeRouting.ipv4" and "cni.nativeRouting.ipv6".
	NativeRouting cidr.DualStack `json:"nativeRouting,omitzero"`
	// IPv4 and IPv6 say whether the plugin gives pods addresses of that family.
	IPv4 Switch `json:"ipv4,omitempty"`
	IPv6 Switch `json:"ipv6,omitempty"`
	// Installing says that the plugin's operator has yet to create its first pools.
	Installing bool `json:"installing,omitempty"`
}

// A Switch is a setting that is On, Off or, if it is empty, unknown.
type Switch string

// The known states of a Switch.
const (
	On  Switch = "on"
	Off Switch = "off"
)

// A DefaultPool is a pod pool that a CNI creates if it has none of that family, in a
// way that depends on the cluster's pod range.
type DefaultPool struct {
	Family cidr.Family `json:"family"`
	// Pool is created if the pod range has its family.
	Pool Network `json:"pool"`
	// FollowsPods says that the pool is the pod range, if the CNI can find that. If
	// it cannot, it is Pool's Range, which may be zero for none.
	FollowsPods bool `json:"followsPods,omitempty"`
	// AvoidsHosts says that Pool's Range is used even if the pod range is of the
	// other family, and that the CNI takes another if a host is in it.
	AvoidsHosts bool `json:"avoidsHosts,omitempty"`
	// Current is the range under which Networks lists the pool, if it does. That network
	// is kept up to date. One that was given another range counts as written.
	Current cidr.Range `json:"current,omitzero"`
}

// An IPAM says where a [Plugin] gets pods' addresses.
type IPAM string

// The sources of pods' addresses.
const (
	IPAMPodCIDRs IPAM = "podCIDRs" // the node's spec.podCIDRs
	IPAMPools    IPAM = "pools"    // the plugin's own pools
	IPAMExternal IPAM = "external" // a cloud network, or another plugin in the chain
)
