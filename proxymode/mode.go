package proxymode

// A Mode is the way in which kube-proxy programs a node. The empty Mode stands
// for the [Default] of the OS and version.
type Mode string

// The modes, spelled as kube-proxy requires.
const (
	Userspace   Mode = "userspace"
	IPTables    Mode = "iptables"
	IPVS        Mode = "ipvs"
	NFTables    Mode = "nftables"
	KernelSpace Mode = "kernelspace"
)

// An OS is a node's operating system, as in its kubernetes.io/os label. The
// empty OS means unknown.
type OS string

// The operating systems on which kube-proxy runs.
const (
	Linux   OS = "linux"
	Windows OS = "windows"
)

// A Stage is the maturity of a mode.
type Stage string

// The stages, in the order in which a mode passes through them.
const (
	Unavailable Stage = "unavailable" // not yet, or never on this OS
	Alpha       Stage = "alpha"
	Beta        Stage = "beta"
	Stable      Stage = "stable"
	Deprecated  Stage = "deprecated"
	Removed     Stage = "removed"
)

// Support is the status of a mode in one release on one OS.
type Support struct {
	Stage     Stage  `json:"stage"`
	Gate      string `json:"gate,omitempty"`      // the feature gate that it depends on, if any
	NeedsGate bool   `json:"needsGate,omitempty"` // that gate is off by default
	Planned   bool   `json:"planned,omitempty"`   // announced, but not released yet
}
