package proxymode

// history is every fact that depends on the Kubernetes version, oldest first.
// A row lists what changed in its release, and each entry holds until a later
// row replaces it. The last row that is not planned is the latest known release.
//
// The sources are in kubernetes/kubernetes: pkg/features/kube_features.go for
// gates, pkg/proxy/apis/config/validation for fields, and cmd/kube-proxy/app for
// defaults. The skew limits are those of the version skew policy.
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
		gates:   gates{gateSupportIPVS: alpha},
	},
	{
		minor:   9,
		linux:   modes{IPVS: {Stage: Beta, Gate: gateSupportIPVS}},
		windows: modes{Userspace: {Stage: Beta}, KernelSpace: {Stage: Beta}},
		gates:   gates{gateSupportIPVS: off},
	},
	{minor: 10, gates: gates{gateSupportIPVS: beta}, traits: traits{nodePortAddresses: true}},
	{minor: 11, linux: modes{IPVS: {Stage: Stable}}, gates: gates{gateSupportIPVS: on}, traits: traits{excludeCIDRs: true}},
	{
		minor:   14,
		windows: modes{Userspace: {Stage: Stable}, KernelSpace: {Stage: Stable}},
		gates:   gates{gateWinOverlay: alpha, gateWinDSR: alpha},
	},
	{minor: 15, gates: gates{gateDualStack: alpha}, traits: traits{strictARP: true}},
	{minor: 18, gates: gates{gateSlices: alpha}, traits: traits{detectLocalMode: true, toleratesOtherFamily: true}},
	{minor: 19, gates: gates{gateSlices: beta, gateWinSlices: alpha}},
	{minor: 20, gates: gates{gateSupportIPVS: retired, gateWinOverlay: beta}},
	{minor: 21, gates: gates{gateDualStack: beta, gateWinSlices: beta}},
	{minor: 22, gates: gates{gateSlices: lockedOn, gateWinSlices: lockedOn}, traits: traits{watchesV1Slices: true}},
	{
		minor:   23,
		linux:   modes{Userspace: {Stage: Deprecated}},
		windows: modes{Userspace: {Stage: Deprecated}},
		gates:   gates{gateDualStack: lockedOn},
	},
	{minor: 24, traits: traits{detectByInterface: true}},
	{
		minor:   25,
		gates:   gates{gateDualStack: retired, gateSlices: retired, gateWinSlices: retired},
		traits:  traits{dropsBetaSlices: true},
		maxSkew: 3,
	},
	{
		minor:    26,
		linux:    modes{Userspace: {Stage: Removed}},
		windows:  modes{Userspace: {Stage: Removed}},
		defaults: defaults{Windows: KernelSpace},
	},
	{
		minor:   29,
		linux:   modes{NFTables: {Stage: Alpha, Gate: gateNFTables}},
		gates:   gates{gateNFTables: alpha},
		kernels: kernels{NFTables: {5, 13}},
	},
	{minor: 30, traits: traits{nftablesPrimaryOnly: true}},
	{
		minor:  31,
		linux:  modes{NFTables: {Stage: Beta, Gate: gateNFTables}},
		gates:  gates{gateNFTables: beta},
		traits: traits{nodePortPrimary: true, skipsUnusedClusterCIDR: true},
	},
	{
		minor: 33,
		linux: modes{NFTables: {Stage: Stable}},
		gates: gates{gateNFTables: lockedOn, gateWinDSR: beta},
		// 1.31.4 and 1.32.3 know the variable, but check the kernel if it is set.
		traits: traits{kernelCheckOverride: true},
	},
	{minor: 34, gates: gates{gateWinOverlay: lockedOn, gateWinDSR: lockedOn}},
	{minor: 35, linux: modes{IPVS: {Stage: Deprecated}}},
	{
		minor:  37,
		linux:  modes{IPVS: {Stage: Deprecated, Gate: gateIPVS}},
		gates:  gates{gateIPVS: on, gateNFTablesLoopback: alpha},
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

// The feature gates that affect a check. Others are ignored.
const (
	gateSupportIPVS = "SupportIPVSProxyMode"
	gateIPVS        = "KubeProxyIPVS"
	gateNFTables    = "NFTablesProxyMode"
	gateDualStack   = "IPv6DualStack"
	gateWinOverlay  = "WinOverlay"
	gateWinDSR      = "WinDSR"
	gateSlices      = "EndpointSliceProxying"
	gateWinSlices   = "WindowsEndpointSliceProxying"

	gateNFTablesLoopback = "KubeProxyNFTablesLocalhostNodePorts"
)

type gateState int

const (
	absent    gateState = iota // the feature is absent, and naming the gate is fatal
	alpha                      // off by default, and follows AllAlpha
	beta                       // on by default, and follows AllBeta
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
	watchesV1Slices                     // kube-proxy watches v1 EndpointSlices, not v1beta1
	dropsBetaSlices                     // the API server does not serve v1beta1 EndpointSlices
)
