package statement

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// CNIs holds what readers say of CNI plugins, apart from their ranges.
type CNIs struct {
	Plugins []Plugin
	// FallbackPools holds the pools that a CNI creates unless it has one of that family.
	FallbackPools []plan.Network
	// CNINodes holds a CNI's own records of nodes.
	CNINodes []plan.Node
}

// A Plugin says that a CNI runs.
type Plugin struct {
	plan.Plugin
	At   tree.Node
	Rank Rank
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

// CNISwitch records where a CNI turns family f on or off, and returns which.
func (r *Recorder) CNISwitch(f cidr.Family, on bool, at tree.Node) plan.Switch {
	r.set.Locate("cni."+strings.ToLower(f.String()), at)
	if on {
		return plan.On
	}
	return plan.Off
}

// FallbackPool records a pool that a CNI creates unless it has one of that family.
func (r *Recorder) FallbackPool(pool plan.Network) {
	r.set.FallbackPools = append(r.set.FallbackPools, pool)
}

// DefaultPool records such a pool that depends on the pod range.
func (r *Recorder) DefaultPool(pool plan.DefaultPool) {
	r.set.Cluster.DefaultPools = append(r.set.Cluster.DefaultPools, pool)
}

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
