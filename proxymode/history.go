package proxymode

// history is every fact that depends on the Kubernetes version, oldest first.
// A row lists what changed in its release, and each entry holds until a later
// row replaces it. The last row that is not planned is the newest release known.
var history = []release{
	{minor: 0, linux: modes{Userspace: {Stage: Stable}}, defaults: defaults{Linux: Userspace}, maxSkew: 2},
	{minor: 1, linux: modes{IPTables: {Stage: Alpha}}},
	{minor: 2, linux: modes{IPTables: {Stage: Stable}}, defaults: defaults{Linux: IPTables}},
	// Windows modes have no stages of their own, so they take those of Windows nodes.
	{minor: 5, windows: modes{Userspace: {Stage: Alpha}}, defaults: defaults{Windows: Userspace}},
	{
		minor:   8,
		linux:   modes{IPVS: {Stage: Alpha, Gate: gateSupportIPVS}},
		windows: modes{KernelSpace: {Stage: Alpha}},
		gates:   gates{gateSupportIPVS: off},
	},
	{
		minor:   9,
		linux:   modes{IPVS: {Stage: Beta, Gate: gateSupportIPVS}},
		windows: modes{Userspace: {Stage: Beta}, KernelSpace: {Stage: Beta}},
	},
	{minor: 10, gates: gates{gateSupportIPVS: on}, traits: traits{nodePortAddresses: true}},
	{minor: 11, linux: modes{IPVS: {Stage: Stable}}, traits: traits{excludeCIDRs: true}},
	{
		minor:   14,
		windows: modes{Userspace: {Stage: Stable}, KernelSpace: {Stage: Stable}},
		gates:   gates{gateWinOverlay: off, gateWinDSR: off},
	},
	{minor: 15, gates: gates{gateDualStack: off}, traits: traits{strictARP: true}},
	{minor: 18, traits: traits{detectLocalMode: true, toleratesOtherFamily: true}},
	{minor: 19, traits: traits{watchesBetaSlices: true}},
	{minor: 20, gates: gates{gateSupportIPVS: retired, gateWinOverlay: on}},
	{minor: 21, gates: gates{gateDualStack: on}},
	{minor: 22, traits: traits{watchesBetaSlices: false}},
	{
		minor:   23,
		linux:   modes{Userspace: {Stage: Deprecated}},
		windows: modes{Userspace: {Stage: Deprecated}},
		gates:   gates{gateDualStack: lockedOn},
	},
	{minor: 24, traits: traits{detectByInterface: true}},
	{minor: 25, gates: gates{gateDualStack: retired}, traits: traits{dropsBetaSlices: true}, maxSkew: 3},
	{
		minor:    26,
		linux:    modes{Userspace: {Stage: Removed}},
		windows:  modes{Userspace: {Stage: Removed}},
		defaults: defaults{Windows: KernelSpace},
	},
	{
		minor:   29,
		linux:   modes{NFTables: {Stage: Alpha, Gate: gateNFTables}},
		gates:   gates{gateNFTables: off},
		kernels: kernels{NFTables: {5, 13}},
	},
	{minor: 30, traits: traits{nftablesPrimaryOnly: true}},
	{
		minor:  31,
		linux:  modes{NFTables: {Stage: Beta, Gate: gateNFTables}},
		gates:  gates{gateNFTables: on},
		traits: traits{nodePortPrimary: true, skipsUnusedClusterCIDR: true, kernelCheckOverride: true},
	},
	{minor: 33, linux: modes{NFTables: {Stage: Stable}}, gates: gates{gateNFTables: lockedOn, gateWinDSR: on}},
	{minor: 35, linux: modes{IPVS: {Stage: Deprecated}}},
	{
		minor:  37,
		linux:  modes{IPVS: {Stage: Deprecated, Gate: gateIPVS}},
		gates:  gates{gateIPVS: on},
		traits: traits{nodePortKeywords: true, warnsOfUnsetMode: true},
	},
	{minor: 38},
	// Announced in KEP-5495 and in the warnings that 1.37 logs.
	{minor: 40, planned: true, gates: gates{gateIPVS: off}, defaults: defaults{Linux: NFTables}},
	{minor: 43, planned: true, linux: modes{IPVS: {Stage: Removed}}, gates: gates{gateIPVS: lockedOff}},
}

// A release is what changed in Kubernetes 1.minor.
type release struct {
	minor          int
	planned        bool
	linux, windows modes
	defaults       defaults
	gates          gates
	traits         traits
	kernels        kernels // the oldest Linux on which a mode works
	maxSkew        int     // how many minors this kube-proxy may be from its peers
}

type (
	modes    map[Mode]Support // Stage and Gate only; Lookup derives the rest
	defaults map[OS]Mode
	gates    map[string]gateState
	traits   map[trait]bool
	kernels  map[Mode]Version
)

// The feature gates that bear on Config. Others are not judged.
const (
	gateSupportIPVS = "SupportIPVSProxyMode"
	gateIPVS        = "KubeProxyIPVS"
	gateNFTables    = "NFTablesProxyMode"
	gateDualStack   = "IPv6DualStack"
	gateWinOverlay  = "WinOverlay"
	gateWinDSR      = "WinDSR"
)

type gateState int

const (
	unborn    gateState = iota // the feature is absent, and naming the gate is fatal
	off                        // by default
	on                         // by default
	lockedOn                   // setting it false is fatal
	lockedOff                  // setting it true is fatal
	retired                    // the feature is always on, and naming the gate is fatal
)

// A trait is something that a release does or accepts.
type trait int

const (
	excludeCIDRs           trait = iota // has ipvs.excludeCIDRs
	strictARP                           // has ipvs.strictARP
	detectLocalMode                     // has detectLocalMode, with ClusterCIDR and NodeCIDR
	detectByInterface                   // ... and BridgeInterface and InterfaceNamePrefix
	toleratesOtherFamily                // starts though clusterCIDR is not of the node's family
	skipsUnusedClusterCIDR              // validates clusterCIDR only if local detection uses it
	nodePortAddresses                   // has nodePortAddresses
	nodePortPrimary                     // ... which may be "primary", alone
	nodePortKeywords                    // ... or mix "primary", "localhost", "all" and CIDRs
	nftablesPrimaryOnly                 // nftables mode defaults nodePortAddresses to "primary"
	kernelCheckOverride                 // a variable turns off the nftables kernel check
	warnsOfUnsetMode                    // the Linux default is announced to change
	watchesBetaSlices                   // kube-proxy on Linux needs v1beta1 EndpointSlices
	dropsBetaSlices                     // the API server no longer serves them
)
