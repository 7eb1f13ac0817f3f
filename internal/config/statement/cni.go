package statement

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// CNIs holds what readers say of CNI plugins, apart from their ranges.
type CNIs struct {
	Plugins      []Plugin
	DefaultPools []DefaultPool
	// OperatorPools holds the pools that a CNI's operator is to create in a cluster that has none.
	OperatorPools []Ranges
	// CNINodes holds a CNI's own records of nodes.
	CNINodes []plan.Node
	// NeededFamilies holds where a CNI is told to wait for podCIDRs of a family.
	NeededFamilies map[cidr.Family]tree.Node
	// IPv4Only holds the CNIs that are set to give pods no IPv6 address.
	IPv4Only []IPv4Only
	// FamilyPools holds the pools that apply only if the pod range has their family.
	FamilyPools []plan.Network
}

// An IPv4Only says where a CNI leaves IPv6 off, and how to turn it on.
type IPv4Only struct {
	CNI plan.Component
	At  tree.Node
	Fix string
}

// A Plugin says that a CNI runs.
type Plugin struct {
	plan.Plugin
	At   tree.Node
	Rank Rank
}

// A DefaultPool is the pool that a CNI creates unless it has one of that family.
type DefaultPool struct {
	// Network is the pool. Without a Range, or with Default set, it follows the
	// pod range if the CNI does that and can find it.
	plan.Network
	Family cidr.Family
	// AvoidsHosts says that a default Range is used even if the pod range is of
	// the other family, and that it moves away from the hosts' addresses.
	AvoidsHosts bool
}

// RunsCNI records that a CNI runs. An installer says so of the one that it
// bundles with the rank Default, which the files of any CNI override.
func (r *Recorder) RunsCNI(at tree.Node, rank Rank, p plan.Plugin) {
	r.set.Plugins = append(r.set.Plugins, Plugin{p, at, rank})
}

// NativeRouting records where one of a Plugin's NativeRouting ranges is written.
func (r *Recorder) NativeRouting(f cidr.Family, at tree.Node) {
	r.set.Locate("cni.nativeRouting."+strings.ToLower(f.String()), at)
}

// NeedsPodCIDRs records that the CNI waits for each node's podCIDR of family f.
func (r *Recorder) NeedsPodCIDRs(f cidr.Family, at tree.Node) {
	if r.set.NeededFamilies == nil {
		r.set.NeededFamilies = map[cidr.Family]tree.Node{}
	}
	r.set.NeededFamilies[f] = at
}

// LeavesIPv6Off records that a CNI gives pods no IPv6 address, whatever ranges there are.
func (r *Recorder) LeavesIPv6Off(cni plan.Component, at tree.Node, fix string) {
	r.set.IPv4Only = append(r.set.IPv4Only, IPv4Only{cni, at, fix})
}

// AddFamilyPools records pools of a CNI whose installer turns a family on if the pod range has it.
func (r *Recorder) AddFamilyPools(pools ...plan.Network) {
	r.set.FamilyPools = append(r.set.FamilyPools, pools...)
}

// DefaultPool records a pool that a CNI creates if it needs one.
func (r *Recorder) DefaultPool(pool DefaultPool) {
	r.set.DefaultPools = append(r.set.DefaultPools, pool)
}

// OperatorPool records a pool that a CNI's operator is to create, or with no
// networks that it is to choose one.
func (r *Recorder) OperatorPool(pool Ranges) { r.set.OperatorPools = append(r.set.OperatorPools, pool) }

// AddCNINode records a node's name, addresses and CNIBlocks.
func (r *Recorder) AddCNINode(node plan.Node) { r.set.CNINodes = append(r.set.CNINodes, node) }

// Hold records blocks or reservations of a CNI that only allocation has to know of.
func (r *Recorder) Hold(name string, networks ...plan.Network) {
	for _, n := range networks {
		n.Name = name
		r.set.Cluster.Held = append(r.set.Cluster.Held, n)
	}
}

// AddExternalIP records an address of a Service.
func (r *Recorder) AddExternalIP(ip plan.ExternalIP) {
	r.set.Cluster.ExternalIPs = append(r.set.Cluster.ExternalIPs, ip)
}
