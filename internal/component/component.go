// Package component is the one table of what each installer, CNI and load
// balancer does with the ranges that it is given. Packages plan and manifest
// ask it, and hold no such fact of their own.
package component

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/proxymode"
)

// A Row describes one component. The zero value of a column means that the rule
// does not apply.
type Row struct {
	Name     string // the value of a plan.Component
	Title    string // how messages name it; Name if empty
	Tool     string // the component whose files these patch, and are patched by; Name if empty
	Upstream string // the repository and path that the row is taken from

	Pods, Services Precedence // of its ranges over other components'
	PrimaryName    string     // only the object of this name sets the range; others add to it
	Unordered      bool       // its ranges are separate objects, so no family is primary

	DefaultPods, DefaultServices PerFamily[string]
	DefaultNetwork               string         // the one that its nodes are on or, for kOps, that it takes its pod range from
	DefaultReserved              []string       // ranges that it may come to use on each host, or keeps for itself
	DefaultBits                  PerFamily[int] // if its blocks do not follow the cluster's node mask

	NodeMask                 ByVersion[PerFamily[int]] // the cluster's node mask, if it sets that by itself
	GenericMaskIfSingleStack bool                      // it passes that in the flag with no family, unless there are two

	RunsNodeIPAM      bool // as a cloud controller, unless --controllers turns that off
	KeepsForeignNodes bool // it goes on when a node's block is outside its range
	FamilyMasksOnly   bool // it ignores --node-cidr-mask-size, and the mask of a family that it lacks
	ServicesIfPods    bool // it tells kube-controller-manager of its service range only if it has a pod range
	AllocatorUnknown  bool // nothing shows what cuts its pod range into blocks, so no allocator's rules apply

	Blocks    BlockLimits // apply if it is what cuts a range into blocks
	Validates Validation  // applies to every range that it is given

	PodUse       PodUse
	SharesBlocks bool              // a node takes as many blocks of its pools as it needs
	LowestFirst  bool              // it gives each node the lowest free block of its first pool that has one
	RenewBlock   string            // how to give a node another block of its pools
	OnePoolKind  bool              // its pod and load-balancer pools are one kind of object, and none may overlap
	PodKeys      PerFamily[string] // the settings that hold its pod ranges

	WaitsForPodCIDRs bool   // if it uses podCIDRs, it waits for one of each family that is on
	EnableIPv6       string // how a CNI is made to give pods IPv6 addresses

	PodsWithin string // the setting that must cover its pod range

	SharesPodRange bool   // a CNI's default pool can follow its pod range; BoundsPools implies it
	FollowsPods    bool   // its default pool is such a pod range, or that of an installer that bundles it
	SparePods      string // where its default pool moves if a host has an address in it
	OperatorPods   string // the default pool of a CNI's operator that finds itself in this installer's cloud
	BoundsPools    bool   // pools that an operator creates must lie in its pod range

	SetsNodeIP bool // it always gives the kubelet an address

	DefaultCNI      string                    // that it deploys
	ProxyMode       ByVersion[proxymode.Mode] // that it picks for kube-proxy
	WindowsNetwork  string                    // the name that it gives its HNS network
	WindowsNetworks map[string]string         // the names that it gives kube-proxy on Windows, by CNI

	PoolsMayOverlap      bool   // it accepts load-balancer pools that overlap
	DisabledPoolsCollide bool   // it refuses a load-balancer pool that overlaps even a disabled one
	PoolSpan             string // how one of its load-balancer pools takes a range that is no CIDR, if not in a CIDR's place
	BridgeConfig         string // if it routes its reserved ranges to a bridge on each host, the file that sets them

	Programs  []string // the names of its containers, if a migration restarts them
	ConfigMap string   // that they read without mounting it

	// These say how it is changed on a live cluster. If they are zero, no way is known.
	Reconfigure  *Reconfiguration // of an installer
	Procedure    *CNIProcedure    // of a CNI
	SetPools     string           // of a tolerant allocator
	OneBlockSize bool             // its pools are its own objects, with one number of host bits for both families

	order int // in the table
}

// PerFamily holds a value for each IP family.
type PerFamily[T comparable] struct{ IPv4, IPv6 T }

// Of returns the value for f.
func (p PerFamily[T]) Of(f cidr.Family) T {
	if f == cidr.IPv4 {
		return p.IPv4
	}
	return p.IPv6
}

// ByVersion holds a value that may have changed in one Kubernetes release.
type ByVersion[T any] struct {
	Value  T
	Since  proxymode.Version // zero if it never changed
	Before T
}

// At returns the value in release v. An unknown one is taken as recent.
func (b ByVersion[T]) At(v proxymode.Version) T {
	if !v.IsZero() && v.Compare(b.Since) < 0 {
		return b.Before
	}
	return b.Value
}

func always(m proxymode.Mode) ByVersion[proxymode.Mode] { return ByVersion[proxymode.Mode]{Value: m} }

func masks(ipv4, ipv6 int) ByVersion[PerFamily[int]] {
	return ByVersion[PerFamily[int]]{Value: PerFamily[int]{ipv4, ipv6}}
}

func release(minor int) proxymode.Version { return proxymode.Version{Major: 1, Minor: minor} }

// A PodUse says what a component does with a pod range.
type PodUse int

const (
	// Allocates means that nodes' podCIDRs come from the range, if it takes precedence.
	Allocates PodUse = iota
	// CoversNodes means that the component exits on a node whose podCIDRs are outside it.
	CoversNodes
	// MatchesTraffic means that it only tells pod traffic from other traffic.
	MatchesTraffic
	// OwnPool means that pods get their addresses from it, whatever their node's podCIDRs.
	OwnPool
)

// BlockLimits are the sizes of block that a component can cut.
type BlockLimits struct {
	MinHostBits, MaxHostBits int
	MaxGap                   PerFamily[int] // between the prefix lengths of a range and its blocks
}

// A Validation is what a component refuses at startup.
type Validation struct {
	By string // the tool that refuses, if it is not the component itself

	MinHostBits        int      // of a pod or service range
	MaxServiceHostBits int      // of a service range
	ServicesWithin     []string // an IPv4 service range must lie in one of these
	DNSAtTenth         bool     // DNS gets the tenth service address unless it is set

	MaxMaskGap         int  // between the prefix lengths of the pod range and the node mask
	MaskIfAllocating   bool // the mask is checked only if kube-controller-manager allocates
	IgnoresGenericMask bool // --node-cidr-mask-size is not taken for the mask
	IgnoresMaskFlags   bool // nor is any other flag: it has a setting of its own

	NoPodsIn        []string // the roles of its own ranges that its pod range may not overlap
	NoNodesInOwn    string   // if it refuses a node subnet on a range that it reserves, the remedy
	PodsForServices bool     // the pod range must have each IP family of the service range

	SameFamilies    bool // the pod and service ranges must have the same IP families
	SamePrimary     bool // and in the same order
	NoIPv6OnWindows bool // it exits on a Windows node if the pod range has IPv6
	NodeIPPerFamily bool // node-ip, if set, needs an address in each family of the pod range
}

// Of returns the row of a component. All unknown components share one.
func Of[Name ~string](name Name) *Row {
	if row, ok := byName[string(name)]; ok {
		return row
	}
	return byName[unknown]
}

// RunningAs returns the row of the component whose container has one of the names, or nil.
func RunningAs(names []string) *Row {
	for _, name := range names {
		if row, ok := byProgram[name]; ok {
			return row
		}
	}
	return nil
}
