package plan

import (
	"slices"

	"example.com/cidrplan/cidr"
)

// A Network is a range of addresses and what it is for. Role and Range are
// required.
type Network struct {
	Role  Role       `json:"role"`
	Name  string     `json:"name,omitempty"` // of the pool or object, if it has one
	Range cidr.Range `json:"range,omitzero"`
	// Written is Range as its source spells it, if that is not canonical, as after
	// [cidr.ParsePrefixLenient]. Check then reports [CodeNonCanonical]. It is never
	// set for a field that is meant to have host bits, such as Docker's bip.
	Written string `json:"written,omitempty"`

	// Component is the program or object that is configured with the range. Its rules,
	// such as kubeadm's size limits, apply to the range.
	Component Component `json:"component,omitempty"`
	// Default says that no one wrote the range: it is the component's default.
	Default bool `json:"default,omitempty"`

	// Bits is the prefix length of the blocks of a pod range, if it has its own.
	// Zero means the Cluster's, or for Calico and Cilium their own default.
	Bits int `json:"bits,omitempty"`
	// OnDemand marks a pool from which a node takes any number of blocks, such as
	// a CiliumPodIPPool. Calico's pools work that way without it.
	OnDemand bool `json:"onDemand,omitempty"`
	// Draining marks a pool that keeps its users, but takes no new ones.
	Draining bool `json:"draining,omitempty"`
	// Advertised marks the node address that an API server advertises.
	Advertised bool `json:"advertised,omitempty"`
	// VirtualServer marks a VIP that is balanced with IPVS, as by kube-vip's
	// lb_enable. Only such a VIP is checked against kube-proxy's ipvs.excludeCIDRs.
	VirtualServer bool `json:"virtualServer,omitempty"`
	// Tentative marks a reserved range that is not in use yet but may be later, such
	// as one of Docker's default-address-pools.
	Tentative bool `json:"tentative,omitempty"`

	Source Source `json:"source,omitzero"`
}

// A Role is what a [Network] is for.
type Role string

// The roles, in the order in which an overlap's code names them.
const (
	RolePod     Role = "pod"
	RoleService Role = "service"
	// RoleNode is a node's address if the range holds one address, and otherwise a
	// subnet that nodes are on.
	RoleNode         Role = "node"
	RoleLoadBalancer Role = "loadbalancer" // a pool for Services of type LoadBalancer
	RoleVIP          Role = "vip"          // the control plane's virtual address
	RoleReserved     Role = "reserved"     // in use elsewhere: a VPN, Docker, an office
)

var roles = []Role{RolePod, RoleService, RoleNode, RoleLoadBalancer, RoleVIP, RoleReserved}

func (r Role) rank() int { return slices.Index(roles, r) }

// A Component is a program or API object that is configured with a range. The zero
// Component stands for the cluster as a whole, and only Kubernetes' own rules
// apply to it, as they do to a Component that is not listed here.
//
// If several components state the pod or service range, an API object takes
// precedence, then the flag of the program that serves the range, the zero
// Component, an installer, a component that is not listed, and last a default.
type Component string

// The components that have rules of their own, or that package manifest reads.
const (
	// Kubernetes itself. The flags of the first two override what an installer says.
	KubeAPIServer         Component = "kube-apiserver"
	KubeControllerManager Component = "kube-controller-manager"
	KubeProxy             Component = "kube-proxy" // holds only a copy of the pod range
	ServiceCIDR           Component = "servicecidr"

	// Installers.
	Kubeadm      Component = "kubeadm"
	Kind         Component = "kind"
	ClusterAPI   Component = "cluster-api"
	K3s          Component = "k3s"
	RKE2         Component = "rke2"
	Talos        Component = "talos"
	TalosNetwork Component = "talos-network" // its KubeNetworkConfig document, which is stricter
	K0s          Component = "k0s"
	Kops         Component = "kops"
	OpenShift    Component = "openshift"
	Eksctl       Component = "eksctl"
	Kubespray    Component = "kubespray"
	// ClusterAPIProvider is Cluster API with a control plane other than kubeadm's.
	ClusterAPIProvider Component = "cluster-api-provider"

	// Pools of a Tolerant allocator. They take the place of an installer's range.
	ClusterCIDR Component = "clustercidr"
	NodeIPAM    Component = "node-ipam"

	// CNIs. A pod range of Calico or Cilium is a pool of its own, from which pods
	// get addresses whatever their node's podCIDRs. Flannel's must cover podCIDRs.
	Calico  Component = "calico"
	Cilium  Component = "cilium"
	Flannel Component = "flannel"

	// These appear only in a [Plugin]. Canal's range is Flannel's, and the
	// operator's pools are Calico's.
	Canal          Component = "canal"
	TigeraOperator Component = "tigera-operator"

	// Others.
	MetalLB Component = "metallb"
	KubeVIP Component = "kube-vip"
	Docker  Component = "docker"
)
