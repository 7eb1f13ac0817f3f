package proxymode

import (
	"net/netip"

	"example.com/cidrplan/cidr"
)

// Config is the network part of KubeProxyConfiguration, under its JSON names.
// Values are kept as written, so that bad ones can be reported. Unset fields
// are omitted, so its JSON is a merge patch for the whole configuration.
//
// The zero Config is kube-proxy's defaults.
type Config struct {
	Mode              Mode              `json:"mode,omitempty"`
	ClusterCIDR       string            `json:"clusterCIDR,omitempty"`     // one CIDR, or one per IP family, comma-separated
	DetectLocalMode   string            `json:"detectLocalMode,omitempty"` // ClusterCIDR (the default), NodeCIDR, BridgeInterface or InterfaceNamePrefix
	NodePortAddresses []string          `json:"nodePortAddresses,omitempty"`
	FeatureGates      map[string]bool   `json:"featureGates,omitempty"`
	IPVS              IPVSConfig        `json:"ipvs,omitzero"`
	DetectLocal       DetectLocalConfig `json:"detectLocal,omitzero"`
	Winkernel         WinkernelConfig   `json:"winkernel,omitzero"`
}

// IPVSConfig holds the settings of ipvs mode.
type IPVSConfig struct {
	ExcludeCIDRs []string `json:"excludeCIDRs,omitempty"` // virtual servers that kube-proxy leaves alone
	StrictARP    bool     `json:"strictARP,omitempty"`    // do not answer ARP for Service addresses
}

// DetectLocalConfig names the interfaces by which pod traffic is recognized.
type DetectLocalConfig struct {
	BridgeInterface     string `json:"bridgeInterface,omitempty"`
	InterfaceNamePrefix string `json:"interfaceNamePrefix,omitempty"`
}

// WinkernelConfig holds the settings of kernelspace mode.
type WinkernelConfig struct {
	// NetworkName is the HNS network to program. If kube-proxy takes the name
	// from the KUBE_NETWORK variable instead, put that value here.
	NetworkName string `json:"networkName,omitempty"`
	SourceVIP   string `json:"sourceVip,omitempty"` // an address reserved on each node of an overlay
	EnableDSR   bool   `json:"enableDSR,omitempty"`
}

// OS returns the operating system that c is written for, as its mode or else
// its winkernel settings show, or "" if it could be meant for either. In a
// mixed cluster, check c against the nodes of that OS only.
func (c Config) OS() OS {
	switch m, _ := matchWord(c.Mode, allModes...); m {
	case IPTables, IPVS, NFTables:
		return Linux
	case KernelSpace:
		return Windows
	}
	if c.Winkernel != (WinkernelConfig{}) {
		return Windows
	}
	return ""
}

// Environment describes the node and cluster in which one kube-proxy runs.
// Every field is optional: a check is skipped when its inputs are unset.
type Environment struct {
	Version   Version `json:"version,omitzero"` // kube-proxy's own
	APIServer Version `json:"apiServer,omitzero"`
	Kubelet   Version `json:"kubelet,omitzero"` // on the same node
	OS        OS      `json:"os,omitempty"`     // if unknown, Config.OS is used
	Kernel    string  `json:"kernel,omitempty"` // as a Node reports it: "5.15.0-91-generic"
	// SkipKernelCheck says that KUBE_PROXY_NFTABLES_SKIP_KERNEL_VERSION_CHECK is set, as for a
	// kernel with backports. It has that effect from 1.33.
	SkipKernelCheck bool `json:"skipKernelCheck,omitempty"`

	// PodRanges are the pod addresses in use. Ranges of both families make the
	// cluster dual-stack.
	PodRanges []cidr.Range `json:"podRanges,omitempty"`
	// NodeCIDRs says that the CNI takes each pod's address from its node's
	// spec.podCIDRs, which makes detectLocalMode NodeCIDR a safe fix.
	NodeCIDRs bool `json:"nodeCIDRs,omitempty"`
	// VirtualServers are the IPVS virtual servers that other programs manage, such
	// as kube-vip's control-plane VIP when lb_enable is set.
	VirtualServers []netip.Addr `json:"virtualServers,omitempty"`
	// Layer2 says that a load balancer answers ARP.
	Layer2 bool `json:"layer2,omitempty"`

	// NetworkName is the HNS network that the CNI creates on Windows nodes.
	NetworkName string `json:"networkName,omitempty"`
	// Overlay says that this network is an overlay (VXLAN), not an L2 bridge.
	Overlay bool `json:"overlay,omitempty"`
}
