package proxymode

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestCheckUpgrade(t *testing.T) {
	alphaNFT := Config{Mode: NFTables, FeatureGates: gate("NFTablesProxyMode", true)}
	listed := alphaNFT
	listed.NodePortAddresses = []string{"10.0.0.0/8"}
	twoGates := Config{FeatureGates: map[string]bool{"SupportIPVSProxyMode": true, "IPv6DualStack": true}}
	oldKernel := linux(36)
	oldKernel.Kernel = "5.4.0"
	for _, c := range []struct {
		checkCase
		to Version
	}{
		{checkCase{"nothing changes", Config{Mode: IPTables}, Environment{Version: v1(30), APIServer: v1(30), Kubelet: v1(29)}, "", ""}, v1(43)},
		{checkCase{"no target", Config{Mode: Userspace}, linux(25), "", ""}, Version{}},
		{checkCase{"mode removed", Config{Mode: Userspace}, linux(25), "mode-unavailable!", ""}, v1(26)},
		{checkCase{"from an unknown version", Config{Mode: Userspace}, Environment{}, "mode-unavailable!", ""}, v1(26)},
		{checkCase{"newly deprecated", Config{Mode: IPVS}, linux(34), "mode-deprecated", ""}, v1(35)},
		{checkCase{"deprecated already", Config{Mode: IPVS}, linux(35), "", ""}, v1(37)},
		{checkCase{"gate turns off", Config{Mode: IPVS}, linux(37), "mode-gate!", "(planned)"}, v1(40)},
		{checkCase{"an old fault hides no new one", twoGates, linux(24), "invalid-field!", "IPv6DualStack"}, v1(25)},
		{checkCase{"Linux default", Config{}, linux(37), "mode-unset default-changed",
			"from iptables to nftables, the default from 1.40 (planned) | set mode: iptables before"}, v1(40)},
		{checkCase{"Linux default on an old kernel", Config{}, oldKernel, "kernel-too-old! mode-unset default-changed", ""}, v1(40)},
		{checkCase{"Windows default", Config{Winkernel: WinkernelConfig{NetworkName: "n"}}, windows(25), "mode-unset", "1.26 has no userspace"}, v1(26)},
		{checkCase{"Windows default needs a name", Config{}, windows(25), "windows-network-name! mode-unset", ""}, v1(26)},
		{checkCase{"NodePort default", alphaNFT, linux(29), "default-changed", "primary address only"}, v1(30)},
		{checkCase{"NodePort default changed already", alphaNFT, linux(30), "", ""}, v1(31)},
		{checkCase{"NodePorts listed", listed, linux(29), "", ""}, v1(30)},
		{checkCase{"too short a step", Config{}, Environment{Version: v1(18), APIServer: v1(34)}, "version-skew!", ""}, v1(20)},
	} {
		t.Run(c.name, func(t *testing.T) {
			problems := CheckUpgrade(c.cfg, c.env, c.to)
			assert.Equal(t, c.want, strings.Join(summary(problems), " "), "%v", problems)
			if len(problems) > 0 {
				assert.Contains(t, problems[0].Message+" | "+problems[0].Fix, c.says)
			}
		})
	}
}

func TestUpgradeMissesNothingFatal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg, env := drawConfig(t), drawEnvironment(t)
		require.Empty(t, CheckUpgrade(cfg, env, env.Version), "staying put changes nothing")

		env.APIServer, env.Kubelet = Version{}, Version{}
		moved := env
		moved.Version = v1(rapid.IntRange(0, 44).Draw(t, "to"))
		told := summary(slices.Concat(Check(cfg, env), CheckUpgrade(cfg, env, moved.Version)))
		require.Subset(t, told, summary(Check(cfg, moved)))
	})
}
