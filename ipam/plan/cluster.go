package plan

import (
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/proxymode"
)

// A Cluster is what is stated of one cluster's network. What follows from its version or
// from another component is worked out on every call, so any field may be edited:
// see [Cluster.Resolved]. It round-trips through JSON. Every field is optional, and the
// zero Cluster is valid and has no findings.
type Cluster struct {
	// Version is the API server's version.
	Version proxymode.Version `json:"version,omitzero"`
	// FeatureGates are the API server's. Only those that let it take a larger service range matter.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`

	// Networks may state one range several times, once for each component that
	// is configured with it. Their order matters only among one component's pod or
	// service ranges: the first is of the primary family, and pools are used in turn.
	Networks []Network `json:"networks,omitempty"`

	// IPv4Bits and IPv6Bits are the prefix lengths of a node's block, its "node
	// mask". Zero means 24 and 64, unless AllocatorFlags names a component with others.
	IPv4Bits  int       `json:"ipv4Bits,omitempty"`
	IPv6Bits  int       `json:"ipv6Bits,omitempty"`
	Allocator Allocator `json:"allocator,omitempty"`
	CNI       Plugin    `json:"cni,omitzero"`
	PoolsFile PoolsFile `json:"poolsFile,omitzero"`

	AllocatorFlags AllocatorFlags `json:"allocatorFlags,omitzero"`
	// DefaultPools are those that the CNI creates by itself.
	DefaultPools []DefaultPool `json:"defaultPools,omitempty"`

	// CloudRoutes is the --cluster-cidr of a cloud controller that makes a route for each node's block.
	CloudRoutes cidr.DualStack `json:"cloudRoutes,omitzero"`

	// ControllerManagerIPAM says whether kube-controller-manager's own node IPAM is on
	// beside a Tolerant allocator. It is nil if that is unknown.
	ControllerManagerIPAM *bool `json:"controllerManagerIPAM,omitempty"`
	// Running says of each program whether its pods are ready, and have the settings
	// that the Cluster has for it. If it is left out, that is unknown, and [Migrate]
	// leaves the steps that restart it open. The keys are KubeAPIServer,
	// KubeControllerManager, KubeProxy, Flannel, Cilium and NodeIPAM.
	Running map[Component]bool `json:"running,omitempty"`

	Nodes []Node `json:"nodes,omitempty"`
	// NodeFamilies holds the families that the first address of a control-plane node
	// seems to have, where the address that it advertises is not known.
	NodeFamilies []cidr.Family `json:"nodeFamilies,omitempty"`
	// Held lists what is taken beyond the Nodes' blocks, such as Calico's blocks and the
	// cluster IPs of Services. It counts for [Cluster.InUse], and shows which Service has the DNS address.
	Held []Network `json:"held,omitempty"`
	// ExpectedNodes is the total number of nodes planned, including those in Nodes.
	ExpectedNodes int `json:"expectedNodes,omitempty"`
	// PodsPerNode is the kubelet's maxPods.
	PodsPerNode int `json:"podsPerNode,omitempty"`

	// DNS holds the addresses that pods are given as name servers.
	DNS []netip.Addr `json:"dns,omitempty"`
	// APIPort is the port of each API server on its own node. Zero means 6443.
	APIPort uint16 `json:"apiPort,omitempty"`
	// Endpoint is the "host" or "host:port" that stands for all API servers, as
	// kubeadm's controlPlaneEndpoint does. To have an address checked for
	// overlaps, list it in Networks too, with RoleVIP.
	Endpoint string `json:"endpoint,omitempty"`

	// Proxy is kube-proxy's configuration on Linux nodes. If it is nil, kube-proxy is
	// not checked. A configuration written for Windows is used in place of a nil
	// Windows.Proxy, unless all Nodes run Linux.
	Proxy *proxymode.Config `json:"proxy,omitempty"`
	// ProxyInstaller starts kube-proxy on Linux nodes, and picks its mode if Proxy has none.
	ProxyInstaller Component `json:"proxyInstaller,omitempty"`
	// ProxyVersion is kube-proxy's version on Linux nodes. If it is zero, Proxy is
	// checked against Version, and version skew is not checked.
	ProxyVersion proxymode.Version `json:"proxyVersion,omitzero"`
	// ProxySkipsKernelCheck is [proxymode.Environment.SkipKernelCheck].
	ProxySkipsKernelCheck bool `json:"proxySkipsKernelCheck,omitempty"`
	// ProxyFields lists what is written otherwise than Proxy and Windows.Proxy show.
	ProxyFields []ProxyField `json:"proxyFields,omitempty"`
	// ProxyDisabled says that kube-proxy does not run, as when the CNI replaces
	// it. Nothing then serves a Service's address until the CNI is up.
	ProxyDisabled bool `json:"proxyDisabled,omitempty"`
	// Layer2 says that a load balancer answers ARP, as MetalLB's layer-2 mode and
	// kube-vip's ARP mode do.
	Layer2  bool    `json:"layer2,omitempty"`
	Windows Windows `json:"windows,omitzero"`

	// ExternalIPs are the addresses that Services have outside the service range.
	ExternalIPs []ExternalIP `json:"externalIPs,omitempty"`

	// Bootstrap lists the workloads that the CNI waits for.
	Bootstrap []Workload `json:"bootstrap,omitempty"`

	// Sources says where the values that have no Source field were written. A key
	// is the value's path in this JSON: "version", "ipv4Bits", "dns",
	// "proxy.ipvs.excludeCIDRs". A path that is missing falls back on its parent,
	// so "proxy" covers every field of Proxy.
	Sources map[string]Source `json:"sources,omitempty"`
	// Files names the files that the Cluster was read from.
	Files []string `json:"files,omitempty"`
	// Findings holds what is wrong with the files themselves, such as a value that is
	// not an address. Check passes them on.
	Findings []Finding `json:"findings,omitempty"`
	// Gaps holds what could not be read. Unchecked passes them on.
	Gaps []Gap `json:"gaps,omitempty"`
}

// An Allocator is what gives nodes their spec.podCIDRs. Its zero value is
// ControllerManager.
//
// Pod networks of [Calico] and [Cilium] are the CNI's own pools under any
// Allocator. Pods then take their addresses from those, though
// kube-controller-manager may still assign blocks that go unused.
type Allocator string

// The allocators.
const (
	// ControllerManager is kube-controller-manager. It takes one range per IP family,
	// and exits at startup if a node's block lies outside it.
	ControllerManager Allocator = ""
	// Tolerant is a controller that keeps running when a node's block is outside its
	// ranges, and lets the node keep it, as package ipam does.
	Tolerant Allocator = "tolerant"
	// Cloud is a cloud controller that behaves like Tolerant, such as one with
	// --cidr-allocator-type=CloudAllocator. It may take a node's IPv6 block from the
	// subnet that the node is on.
	Cloud Allocator = "cloud"
	// CNI means that podCIDRs are ignored: the CNI manages the pod ranges itself.
	CNI Allocator = "cni"
)

// A Node is one machine of a cluster. The zero Node is a Linux worker that has
// no block yet.
type Node struct {
	Name     string         `json:"name"`
	PodCIDRs cidr.DualStack `json:"podCIDRs,omitzero"`
	// Written is PodCIDRs as its source spells it, if that is not canonical.
	Written string `json:"written,omitempty"`
	// Unreadable says that the node has podCIDRs which could not be read. It is
	// not waiting for a block, and cannot be given one.
	Unreadable bool `json:"unreadable,omitempty"`
	// CNIBlocks are the blocks of the CNI's own pools that the node holds, as its
	// CiliumNode lists them.
	CNIBlocks []netip.Prefix `json:"cniBlocks,omitempty"`

	// Addresses are the node's own, internal ones first.
	Addresses    []netip.Addr      `json:"addresses,omitempty"`
	ControlPlane bool              `json:"controlPlane,omitempty"` // it runs an API server
	OS           proxymode.OS      `json:"os,omitempty"`           // empty means Linux
	Kernel       string            `json:"kernel,omitempty"`       // as the Node reports it
	Kubelet      proxymode.Version `json:"kubelet,omitzero"`
	Source       Source            `json:"source,omitzero"`
}

// Windows holds what is particular to a cluster's Windows nodes.
type Windows struct {
	// Proxy and ProxyVersion are as in [Cluster], for Windows nodes.
	Proxy        *proxymode.Config `json:"proxy,omitempty"`
	ProxyVersion proxymode.Version `json:"proxyVersion,omitzero"`
	// NetworkName is the HNS network that the CNI makes.
	NetworkName string `json:"networkName,omitempty"`
	// Overlay says that this network is an overlay (VXLAN), not an L2 bridge.
	Overlay bool `json:"overlay,omitempty"`
}

// An ExternalIP is an address from a Service's spec.externalIPs, or one that its
// load balancer reports with the ipMode VIP.
type ExternalIP struct {
	Service string     `json:"service"` // "namespace/name"
	Addr    netip.Addr `json:"addr"`
	Source  Source     `json:"source,omitzero"`
}

// A Workload is a controller that must run before the CNI can, such as a cloud
// controller or a node IPAM controller. The zero Workload is an ordinary pod,
// which cannot start without the CNI.
type Workload struct {
	Name        string `json:"name"`
	HostNetwork bool   `json:"hostNetwork,omitempty"`
	// ToleratesNotReady says that it tolerates the taint
	// node.kubernetes.io/not-ready:NoSchedule. Set it for a static pod too, which no
	// taint stops.
	ToleratesNotReady bool `json:"toleratesNotReady,omitempty"`
	// AwaitsCloud says that it is the cloud controller, but does not tolerate
	// node.cloudprovider.kubernetes.io/uninitialized, the taint that it removes.
	AwaitsCloud bool `json:"awaitsCloud,omitempty"`
	// DirectAPI says that the workload has an address for the API server other than
	// that of the Service "kubernetes", as from KUBERNETES_SERVICE_HOST or a
	// kubeconfig.
	DirectAPI bool `json:"directAPI,omitempty"`
	// AssignsPodCIDRs says that nodes get their blocks from it.
	AssignsPodCIDRs bool `json:"assignsPodCIDRs,omitempty"`
	// Optional marks a cloud controller that the CNI waits for only if it needs the node's address from it.
	Optional bool   `json:"optional,omitempty"`
	Source   Source `json:"source,omitzero"`
}
