package statement

import (
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// The settings that readers share.
const (
	ClusterVersion  Setting = "the Kubernetes version"
	EmulatedVersion Setting = "kube-apiserver's --emulated-version"

	// ManagerKnown is set where a pod range would be written, if there were one.
	ManagerKnown  Setting = "whether kube-controller-manager's flags are all known"
	NodeIPAMRuns  Setting = "whether kube-controller-manager runs node IPAM"
	CloudIPAM     Setting = "the cloud controller that runs node IPAM"
	MaskInstaller Setting = "the installer that passes the node masks"

	// A CNI's operator goes by the cloud that it finds itself in, for what its config leaves unset.
	CloudPicksIPAM Setting = "whether the cloud decides where pods get their addresses"
	CloudPicksPool Setting = "whether the cloud decides the CNI's default pool"

	ProxyDisabled Setting = "whether kube-proxy is disabled"
	ProxyReplaced Setting = "whether the CNI replaces kube-proxy"

	WindowsNetwork Setting = "the name of the Windows network"
	WindowsCNI     Setting = "the CNI on Windows"
	WindowsOverlay Setting = "whether the Windows network is an overlay"
)

// Flags of the control plane.
const (
	FlagAllocate      = "allocate-node-cidrs"
	FlagAllocatorType = "cidr-allocator-type"
	FlagClusterCIDR   = "cluster-cidr"
	FlagControllers   = "controllers"
	FlagServiceRange  = "service-cluster-ip-range"
	FlagMask          = component.GenericMaskFlag
	FlagMaskIPv4      = FlagMask + "-ipv4"
	FlagMaskIPv6      = FlagMask + "-ipv6"
)

// ManagerFlag is the setting that one of kube-controller-manager's flags is.
func ManagerFlag(name string) Setting { return Setting("kube-controller-manager's --" + name) }

// CloudFlag is the setting that one of the flags of a cloud controller's node IPAM is.
func CloudFlag(name string) Setting { return Setting("the cloud controller's --" + name) }

// APIServerGate is the setting that one of kube-apiserver's feature gates is.
func APIServerGate(name string) Setting { return Setting("kube-apiserver's feature gate " + name) }

// InstallerMask is a node mask in the config of a MaskInstaller.
func InstallerMask(f cidr.Family) Setting { return Setting("the " + f.String() + " node mask") }

// Paths for ProxyField. The first six are not fields of kube-proxy's config.
const (
	PathConfig      = "config"    // all of it is known, even if it sets nothing
	PathWorkload    = "workload"  // its pod or DaemonSet is among the files
	PathInstaller   = "installer" // the component that starts it
	PathVersion     = "version"
	PathSharedGates = "shared feature gates" // those that an installer gives to every component
	PathKernelCheck = "kernel check"
	PathMode        = "mode"
	PathClusterCIDR = "clusterCIDR"
	PathNetworkName = "winkernel.networkName"
	PathSourceVIP   = "winkernel.sourceVip"
)

// ProxyField is the setting at a path of KubeProxyConfiguration, for one OS.
func ProxyField(os proxymode.OS, path string) Setting {
	if os == proxymode.Windows {
		return Setting("kube-proxy's " + path + " on Windows")
	}
	return Setting("kube-proxy's " + path)
}

// A ProxyOption is a field of KubeProxyConfiguration and the flag for it.
type ProxyOption struct {
	Path, Flag string
	IsSwitch   bool
	Apply      func(*proxymode.Config, tree.Node)
}

// ProxyOptions lists the options that proxymode checks.
func ProxyOptions() []ProxyOption {
	type config = proxymode.Config
	joined := func(n tree.Node) string { return strings.Join(n.Texts(), ",") }
	list := func(n tree.Node) []string {
		if n.IsList() {
			return n.Texts()
		}
		return strings.Split(n.Text(), ",")
	}
	return []ProxyOption{
		{PathMode, "proxy-mode", false, func(c *config, n tree.Node) { c.Mode = proxymode.Mode(n.Text()) }},
		{PathClusterCIDR, FlagClusterCIDR, false, func(c *config, n tree.Node) { c.ClusterCIDR = joined(n) }},
		{"detectLocalMode", "detect-local-mode", false, func(c *config, n tree.Node) { c.DetectLocalMode = n.Text() }},
		{"nodePortAddresses", "nodeport-addresses", false, func(c *config, n tree.Node) { c.NodePortAddresses = list(n) }},
		{"featureGates", "feature-gates", false, func(c *config, n tree.Node) { c.FeatureGates = ParseGates(joined(n)) }},
		{"ipvs.excludeCIDRs", "ipvs-exclude-cidrs", false, func(c *config, n tree.Node) { c.IPVS.ExcludeCIDRs = list(n) }},
		{"ipvs.strictARP", "ipvs-strict-arp", true, func(c *config, n tree.Node) { c.IPVS.StrictARP = n.IsTrue() }},
		{"detectLocal.bridgeInterface", "pod-bridge-interface", false, func(c *config, n tree.Node) { c.DetectLocal.BridgeInterface = n.Text() }},
		{"detectLocal.interfaceNamePrefix", "pod-interface-name-prefix", false, func(c *config, n tree.Node) { c.DetectLocal.InterfaceNamePrefix = n.Text() }},
		{PathNetworkName, "network-name", false, func(c *config, n tree.Node) { c.Winkernel.NetworkName = n.Text() }},
		{PathSourceVIP, "source-vip", false, func(c *config, n tree.Node) { c.Winkernel.SourceVIP = n.Text() }},
		{"winkernel.enableDSR", "enable-dsr", true, func(c *config, n tree.Node) { c.Winkernel.EnableDSR = n.IsTrue() }},
	}
}

// ParseGates reads the value of --feature-gates.
func ParseGates(flag string) map[string]bool {
	gates := map[string]bool{}
	for pair := range strings.SplitSeq(flag, ",") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			gates[phrase.Excerpt(strings.TrimSpace(name))], _ = strconv.ParseBool(strings.TrimSpace(value))
		}
	}
	return gates
}
