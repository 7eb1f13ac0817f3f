package proxymode

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
)

func TestFix(t *testing.T) {
	moving := Environment{PodRanges: ranges("10.42.1.0/24")}
	byNode := Environment{PodRanges: moving.PodRanges, NodeCIDRs: true}
	const same = ""
	for _, c := range []struct {
		name, given string
		env         Environment
		want        string
	}{
		{"case", `{"mode":" IPTables","detectLocalMode":"nodecidr"}`, linux(34), `{"mode":"iptables","detectLocalMode":"NodeCIDR"}`},
		{"misspelling", `{"mode":"iptable"}`, linux(34), same},
		{"unset mode", `{}`, linux(37), `{"mode":"iptables"}`},
		{"unset mode before the warning", `{}`, linux(36), same},
		{"userspace", `{"mode":"userspace"}`, linux(40), `{"mode":"iptables"}`},
		{"userspace on an unknown OS", `{"mode":"userspace"}`, Environment{Version: v1(26)}, `{}`},
		{"userspace on Windows", `{"mode":"userspace"}`, Environment{OS: Windows, Version: v1(26), NetworkName: "Calico"},
			`{"mode":"kernelspace","winkernel":{"networkName":"Calico"}}`},
		{"deprecated mode", `{"mode":"ipvs"}`, linux(40), same},
		{"mode of another OS", `{"mode":"iptables"}`, windows(34), same},
		{"gate off by default", `{"mode":"nftables"}`, linux(30), `{"mode":"nftables","featureGates":{"NFTablesProxyMode":true}}`},
		{"gate turned off", `{"mode":"nftables","featureGates":{"NFTablesProxyMode":false}}`, linux(31), same},
		{"retired gate", `{"featureGates":{"SupportIPVSProxyMode":true,"Other":true}}`, linux(20), `{"featureGates":{"Other":true}}`},
		{"stray space", `{"clusterCIDR":"10.42.0.0/16, fd00::/56,"}`, linux(34), `{"clusterCIDR":"10.42.0.0/16,fd00::/56"}`},
		{"pods missed", `{"clusterCIDR":"10.50.0.0/16"}`, byNode, `{"clusterCIDR":"10.50.0.0/16","detectLocalMode":"NodeCIDR"}`},
		{"pods missed, CNI unknown", `{"clusterCIDR":"10.50.0.0/16"}`, moving, same},
		{"node ports", `{"nodePortAddresses":["Primary","primary","","192.0.2.10","x"]}`, Environment{Version: v1(37)}, `{"nodePortAddresses":["primary","192.0.2.10/32","x"]}`},
		{"kube-vip", `{"mode":"ipvs","ipvs":{"excludeCIDRs":["192.0.2.10-192.0.2.20","10.0.0.1/8"]}}`,
			Environment{VirtualServers: addrs("2001:db8::1", "192.0.2.200", "192.0.2.15"), Layer2: true},
			`{"mode":"ipvs","ipvs":{"strictARP":true,"excludeCIDRs":
			["192.0.2.10/31","192.0.2.12/30","192.0.2.16/30","192.0.2.20/32","10.0.0.1/8","192.0.2.200/32","2001:db8::1/128"]}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var cfg Config
			require.NoError(t, json.Unmarshal([]byte(c.given), &cfg))
			if c.want == same {
				c.want = c.given
			}
			assert.JSONEq(t, c.want, jsonOf(t, Fix(cfg, c.env)))
		})
	}
}

func jsonOf[T Config | Environment](t require.TestingT, v T) string {
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

func TestFixProperties(t *testing.T) {
	// One draw meets few of the combinations that matter, so each check makes many.
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			checkFix(t, drawConfig(t), drawEnvironment(t))
		}
	})
}

func checkFix(t *rapid.T, cfg Config, env Environment) {
	given := jsonOf(t, cfg) + jsonOf(t, env)
	before := Check(cfg, env)
	fixed := Fix(cfg, env)
	after := Check(fixed, env)

	require.Equal(t, fixed, Fix(fixed, env), "idempotent")
	for _, p := range after {
		require.True(t, slices.ContainsFunc(before, func(old Problem) bool {
			return old.Code == p.Code && old.Field == p.Field && old.Fatal == p.Fatal
		}), "Fix added %v", p)
	}
	if len(after) >= len(before) {
		require.Equal(t, cfg, fixed, "a change must fix something")
	}
	for _, p := range before {
		require.NotEmpty(t, p.Fix)
		require.False(t, slices.ContainsFunc([]rune(p.Message+p.Fix), func(r rune) bool { return !strconv.IsPrint(r) }), "%q", p)
	}

	clear(fixed.NodePortAddresses[:cap(fixed.NodePortAddresses)])
	clear(fixed.IPVS.ExcludeCIDRs[:cap(fixed.IPVS.ExcludeCIDRs)])
	clear(fixed.FeatureGates)
	require.Equal(t, given, jsonOf(t, cfg)+jsonOf(t, env), "the input is neither changed nor aliased")
}

// A stray quote in YAML makes one value of several lines, which may hold a secret.
func TestProblemsNeverQuoteASwallowedLine(t *testing.T) {
	for _, rest := range []string{" token: hunter2", "\nhunter2"} {
		for _, cfg := range []Config{
			{Mode: Mode("ipvs" + rest), ClusterCIDR: "10.0.0.0/8" + rest, NodePortAddresses: []string{"primary" + rest}},
			{Mode: IPVS, DetectLocalMode: "NodeCIDR" + rest, IPVS: IPVSConfig{ExcludeCIDRs: []string{"10.0.0.0/8" + rest}}},
			{Mode: KernelSpace, Winkernel: WinkernelConfig{NetworkName: "a" + rest, SourceVIP: "10.0.0.2" + rest}},
			{Mode: NFTables},
		} {
			problems := Check(cfg, Environment{Kernel: "4.18" + rest, NetworkName: "b" + rest, Overlay: true})
			require.NotEmpty(t, problems)
			assert.NotContains(t, fmt.Sprint(problems), "hunter2")
		}
		_, err := ParseVersion("one" + rest)
		require.ErrorIs(t, err, ErrInvalidVersion)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestFixExcludesExactlyTheUncoveredVIPs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		excluded := rapid.SliceOf(iptest.AnyRange()).Draw(t, "excluded")
		vips := rapid.SliceOf(rapid.OneOf(iptest.Addr(cidr.IPv4), iptest.Addr(cidr.IPv6))).Draw(t, "vips")
		for _, r := range excluded {
			vips = append(vips, r.From(), r.To(), r.To().Next())
		}
		cfg := Config{Mode: IPVS, IPVS: IPVSConfig{ExcludeCIDRs: cidrsOf(excluded)}}
		want := map[string]bool{}
		for _, vip := range vips {
			if vip = vip.Unmap(); vip.IsValid() && !slices.ContainsFunc(excluded, func(r cidr.Range) bool { return r.Contains(vip) }) {
				want[netip.PrefixFrom(vip, vip.BitLen()).String()] = true
			}
		}
		added := Fix(cfg, Environment{VirtualServers: vips}).IPVS.ExcludeCIDRs[len(cfg.IPVS.ExcludeCIDRs):]
		require.ElementsMatch(t, slices.Collect(maps.Keys(want)), added)
	})
}

func BenchmarkCheckVirtualServers(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		cfg, env := Config{Mode: IPVS}, Environment{}
		for vip := netip.MustParseAddr("10.0.0.0"); len(env.VirtualServers) < n; vip = vip.Next().Next() {
			env.VirtualServers = append(env.VirtualServers, vip)
			cfg.IPVS.ExcludeCIDRs = append(cfg.IPVS.ExcludeCIDRs, vip.String()+"/32")
		}
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				Check(cfg, env)
			}
		})
	}
}

func TestOrderOfTheEnvironmentDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg, env := drawConfig(t), drawEnvironment(t)
		shuffled := env
		shuffled.PodRanges = rapid.Permutation(env.PodRanges).Draw(t, "pods")
		shuffled.VirtualServers = rapid.Permutation(env.VirtualServers).Draw(t, "vips")
		require.Equal(t, Check(cfg, env), Check(cfg, shuffled))
		require.Equal(t, Fix(cfg, env), Fix(cfg, shuffled))
	})
}

func oneOf[T any](values ...T) *rapid.Generator[T] { return rapid.SampledFrom(values) }

func drawConfig(t *rapid.T) Config {
	entry := rapid.OneOf(
		oneOf("", "x\x1b", ",", "primary", "Primary", "all", "localhost", "127.0.0.1", "::1/128", "10.0.0.1", "010.0.0.1/8", " 10.0.0.0/8", "10.0.0.0/24,fd00::/64"),
		rapid.Map(iptest.Range(cidr.IPv4), cidr.Range.String),
	)
	return Config{
		Mode: oneOf(IPVS, NFTables, "", KernelSpace, Userspace, IPTables, "IPVS", "NFTables", "Userspace", "KernelSpace ", "x\n").Draw(t, "mode"),
		ClusterCIDR: oneOf("", "10.0.0.0/16", " 10.0.0.0/16", "fd00::/56,", "10.0.0.0/8,fd00::/56", "10.0.0.0/8, fd00::/56",
			"10.0.0.0/16,10.1.0.0/16", "x\a", " ").Draw(t, "clusterCIDR"),
		DetectLocalMode:   oneOf("", "ClusterCIDR", "clustercidr", "NodeCIDR", "nodecidr", "bridgeinterface", "InterfaceNamePrefix", "x\r").Draw(t, "detect"),
		DetectLocal:       oneOf(DetectLocalConfig{}, DetectLocalConfig{"cni0", "cali"}).Draw(t, "interfaces"),
		NodePortAddresses: rapid.SliceOfN(entry, 0, 3).Draw(t, "nodePorts"),
		FeatureGates: rapid.MapOfN(oneOf(gateSupportIPVS, gateIPVS, gateNFTables, gateDualStack, gateWinOverlay, gateWinDSR,
			gateSlices, gateWinSlices, gateNFTablesLoopback, "AllAlpha", "AllBeta", "Other"),
			rapid.Bool(), 0, 2).Draw(t, "gates"),
		IPVS: IPVSConfig{rapid.SliceOfN(entry, 0, 3).Draw(t, "exclude"), rapid.Bool().Draw(t, "strictARP")},
		Winkernel: oneOf(WinkernelConfig{}, WinkernelConfig{"calico", "", true}, WinkernelConfig{"Calico", "10.0.0.2", false},
			WinkernelConfig{"\x1b", "\x1b", false}).Draw(t, "winkernel"),
	}
}

func drawVersion(t *rapid.T, label string) Version {
	// Counting down makes recent releases, where most rules apply, the likeliest.
	return rapid.OneOf(rapid.Map(rapid.IntRange(0, 44), func(n int) Version { return v1(44 - n) }),
		rapid.Map(rapid.IntRange(0, 34), func(n int) Version { return v1(34 - n) }),
		rapid.Just(Version{})).Draw(t, label)
}

func drawEnvironment(t *rapid.T) Environment {
	vip := rapid.OneOf(iptest.Addr(cidr.IPv4), iptest.Addr(cidr.IPv6), oneOf(netip.Addr{}, netip.MustParseAddr("fe80::1%eth0")))
	return Environment{
		Version:        drawVersion(t, "version"),
		APIServer:      drawVersion(t, "apiServer"),
		Kubelet:        drawVersion(t, "kubelet"),
		OS:             oneOf(Linux, Windows, "").Draw(t, "os"),
		Kernel:         oneOf("", "4.18\x1b", "6.1").Draw(t, "kernel"),
		PodRanges:      rapid.SliceOfN(rapid.OneOf(iptest.AnyRange(), rapid.Just(cidr.Range{})), 0, 3).Draw(t, "pods"),
		NodeCIDRs:      rapid.Bool().Draw(t, "nodeCIDRs"),
		VirtualServers: rapid.SliceOfN(vip, 0, 2).Draw(t, "vips"),
		Layer2:         rapid.Bool().Draw(t, "layer2"),
		NetworkName:    oneOf("", "Calico", "a\n").Draw(t, "network"),
		Overlay:        rapid.Bool().Draw(t, "overlay"),
	}
}
