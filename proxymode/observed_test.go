package proxymode

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestAgreesWithRealBinaries holds what Linux kube-proxy binaries of fifteen
// releases did with each configuration, on an IPv4 host.
func TestAgreesWithRealBinaries(t *testing.T) {
	type minors []int
	observed := []struct {
		cfg                Config
		accepted, rejected minors
	}{
		{Config{Mode: "IPTables"},
			nil, minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}},
		{Config{Mode: "IPVS"},
			nil, minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}},
		{Config{Mode: "bogus"},
			nil, minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}},
		{Config{Mode: IPTables, ClusterCIDR: "010.042.0.0/16"},
			minors{34, 37}, nil},
		{Config{Mode: IPTables, ClusterCIDR: "10.42.0.0/16, fd00:42::/56"},
			nil, minors{34, 37}},
		{Config{Mode: IPTables, ClusterCIDR: "10.42.0.0/16,10.50.0.0/16", DetectLocalMode: "NodeCIDR"},
			minors{31, 32, 33, 34, 37}, minors{18, 20, 21, 22, 23, 24, 25, 29, 30}},
		{Config{Mode: IPTables, ClusterCIDR: "10.42.0.0/16,10.50.0.0/16"},
			nil, minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}},
		{Config{Mode: IPTables, ClusterCIDR: "10.42.0.0/16,fd00:42::/56"},
			minors{21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}, minors{17, 18, 20}},
		{Config{Mode: IPTables, ClusterCIDR: "10.42.0.0/16,fd00:42::/56,10.50.0.0/16"},
			nil, minors{34, 37}},
		{Config{Mode: IPTables, ClusterCIDR: "10.42.0.2/16"},
			minors{17, 25, 29, 34, 37}, nil},
		{Config{Mode: IPTables, ClusterCIDR: "fd00:42::/56"},
			minors{25, 29, 34, 37}, minors{17}},
		{Config{Mode: IPTables, DetectLocalMode: "BridgeInterface"},
			nil, minors{34, 37}},
		{Config{Mode: IPTables, DetectLocalMode: "InterfaceNamePrefix", DetectLocal: DetectLocalConfig{InterfaceNamePrefix: "pod"}},
			minors{24, 34}, minors{23}},
		{Config{Mode: IPTables, DetectLocalMode: "NodeCIDR"},
			minors{18, 20}, nil},
		{Config{Mode: IPTables, DetectLocalMode: "nodecidr"},
			minors{17}, minors{25, 29, 34, 37}},
		{Config{Mode: IPTables, FeatureGates: map[string]bool{"IPv6DualStack": true}, ClusterCIDR: "10.42.0.0/16,fd00:42::/56"},
			minors{20}, nil},
		{Config{Mode: IPTables, IPVS: IPVSConfig{ExcludeCIDRs: []string{"10.18.0.100-10.18.0.125"}}},
			minors{17, 25, 29, 34, 37}, nil},
		{Config{Mode: IPTables, NodePortAddresses: []string{"primary"}},
			minors{31, 32, 33, 34, 37}, minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30}},
		{Config{Mode: IPTables},
			minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}, nil},
		{Config{Mode: IPVS, FeatureGates: map[string]bool{"KubeProxyIPVS": false}},
			nil, minors{34, 37}},
		{Config{Mode: IPVS, FeatureGates: map[string]bool{"KubeProxyIPVS": true}},
			minors{37}, minors{34}},
		{Config{Mode: IPVS, FeatureGates: map[string]bool{"SupportIPVSProxyMode": false}},
			minors{17, 18}, minors{20, 21}},
		{Config{Mode: IPVS, FeatureGates: map[string]bool{"SupportIPVSProxyMode": true}},
			minors{17, 18}, minors{20, 21}},
		{Config{Mode: IPVS, IPVS: IPVSConfig{ExcludeCIDRs: []string{"10.18.0.100"}}},
			nil, minors{17, 25, 29, 34, 37}},
		{Config{Mode: IPVS, IPVS: IPVSConfig{ExcludeCIDRs: []string{"10.18.0.100-10.18.0.125"}}},
			nil, minors{17, 25, 29, 34, 37}},
		{Config{Mode: IPVS, IPVS: IPVSConfig{ExcludeCIDRs: []string{"10.18.0.100/32"}}},
			minors{17, 25}, nil},
		{Config{Mode: IPVS},
			minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}, nil},
		{Config{FeatureGates: gate("WinDSR", false)},
			minors{17, 20, 25, 32, 33}, minors{34}},
		{Config{FeatureGates: gate("WinOverlay", false)},
			minors{17, 20, 25, 32, 33}, minors{34}},
		{Config{FeatureGates: gate("IPv6DualStack", false)},
			minors{17, 18, 20, 21, 22}, minors{23, 24, 25, 34}},
		{Config{FeatureGates: gate("EndpointSliceProxying", true)},
			minors{18, 20, 21, 22, 23, 24}, minors{17, 25, 34}},
		{Config{FeatureGates: gate("EndpointSliceProxying", false)},
			minors{18, 20, 21}, minors{17, 22, 23, 24, 25, 34}},
		{Config{FeatureGates: gate("WindowsEndpointSliceProxying", true)},
			minors{20, 21, 22, 23, 24}, minors{17, 18, 25, 34}},
		{Config{FeatureGates: gate("WindowsEndpointSliceProxying", false)},
			minors{20, 21}, minors{17, 18, 22, 23, 24, 25, 34}},
		{Config{Mode: NFTables, FeatureGates: gate("AllAlpha", true)},
			minors{29, 30, 31, 32, 33, 34}, minors{25}},
		{Config{Mode: NFTables, FeatureGates: gate("AllBeta", false)},
			minors{33, 34}, minors{29, 30, 31, 32}},
		{Config{ClusterCIDR: "10.42.0.0/16,fd00::/56", FeatureGates: gate("AllAlpha", true)},
			minors{18, 20, 21, 34}, nil},
		{Config{ClusterCIDR: "10.42.0.0/16,fd00::/56", FeatureGates: gate("AllBeta", false)},
			minors{23, 24, 25, 34}, minors{17, 18, 20, 21, 22}},
		{Config{ClusterCIDR: "::ffff:10.42.0.0/112"},
			minors{17, 25, 34}, nil},
		{Config{Mode: KernelSpace},
			nil, minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}},
		{Config{Mode: NFTables, FeatureGates: map[string]bool{"NFTablesProxyMode": false}},
			nil, minors{25, 29, 30, 31, 32, 33, 34, 37}},
		{Config{Mode: NFTables, FeatureGates: map[string]bool{"NFTablesProxyMode": true}},
			minors{29, 30, 31, 32, 33, 34, 37}, minors{25}},
		{Config{Mode: NFTables, NodePortAddresses: []string{"192.0.2.10"}},
			nil, minors{34, 37}},
		{Config{Mode: NFTables, NodePortAddresses: []string{"Primary"}},
			nil, minors{34, 37}},
		{Config{Mode: NFTables, NodePortAddresses: []string{"all"}},
			minors{37}, minors{34}},
		{Config{Mode: NFTables, NodePortAddresses: []string{"localhost"}},
			minors{37}, minors{34}},
		{Config{Mode: NFTables, NodePortAddresses: []string{"primary", "10.0.0.0/8"}},
			minors{37}, minors{34}},
		{Config{Mode: NFTables, NodePortAddresses: []string{"primary", "primary"}},
			nil, minors{34, 37}},
		{Config{Mode: NFTables},
			minors{31, 32, 33, 34, 37}, minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30}},
		{Config{Mode: Userspace},
			minors{17, 18, 20, 21, 22, 23, 24, 25}, minors{29, 30, 31, 32, 33, 34, 37}},
		{Config{},
			minors{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34, 37}, nil},
	}
	for _, o := range observed {
		for _, minor := range slices.Concat(o.accepted, o.rejected) {
			problems := Check(o.cfg, Environment{Version: v1(minor), OS: Linux, PodRanges: ranges("10.42.0.0/16")})
			fatal := slices.ContainsFunc(problems, func(p Problem) bool { return p.Fatal })
			assert.Equal(t, slices.Contains(o.rejected, minor), fatal, "1.%d with %+v: %v", minor, o.cfg, problems)
		}
	}
}
