package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

func ExampleCheckUpgrade() {
	c := plan.Cluster{
		Version: proxymode.Version{Major: 1, Minor: 25},
		Proxy:   &proxymode.Config{Mode: "userspace"},
	}
	for _, f := range plan.CheckUpgrade(c, proxymode.Version{Major: 1, Minor: 26}) {
		fmt.Println(f.Severity, f.Code)
	}
	// Output: error mode-unavailable
}

func TestCheckUpgrade(t *testing.T) {
	userspace := &proxymode.Config{Mode: "userspace"}
	gated := &proxymode.Config{Mode: "nftables", FeatureGates: map[string]bool{"NFTablesProxyMode": true}}
	huge := nets(services("10.0.0.0/8", plan.KubeAPIServer))
	for name, c := range map[string]struct {
		cluster plan.Cluster
		to      int
		want    []string
	}{
		"kube-proxy's image moves too": {plan.Cluster{Version: v1(25), ProxyVersion: v1(25), Proxy: userspace}, 26, []string{"error mode-unavailable"}},
		"from an unknown version":      {plan.Cluster{Proxy: userspace}, 26, []string{"error mode-unavailable"}},
		"on Windows":                   {plan.Cluster{Version: v1(25), Windows: plan.Windows{Proxy: userspace}}, 26, []string{"error mode-unavailable", "error windows-network-name"}},
		"already broken":               {plan.Cluster{Version: v1(26), Proxy: userspace, Findings: []plan.Finding{{Code: "x"}}}, 27, nil},
		"kube-proxy does not run":      {plan.Cluster{Version: v1(25), Proxy: userspace, ProxyDisabled: true}, 26, nil},
		"a default changes":            {plan.Cluster{Version: v1(29), Proxy: gated}, 30, []string{"warning default-changed"}},
		"kubelets move too": {plan.Cluster{
			Version: v1(28), ProxyVersion: v1(28), Proxy: &proxymode.Config{Mode: "iptables"}, Nodes: nodes(plan.Node{Name: "a", Kubelet: v1(28)}),
		}, 34, nil},
		"a limit of that release": {plan.Cluster{Networks: huge}, 30, []string{"error service-size"}},
		"a limit that is known":   {plan.Cluster{Version: v1(29), Networks: huge}, 30, nil},
	} {
		findings := plan.CheckUpgrade(c.cluster, v1(c.to))
		assert.Equal(t, c.want, summary(findings), name)
		for _, f := range findings {
			assert.Contains(t, f.Message, "after the upgrade to "+v1(c.to).String(), name)
		}
		assert.Nil(t, plan.CheckUpgrade(c.cluster, proxymode.Version{}), name)
	}
}

func TestCheckUpgradeNamesTheNodesThatBreak(t *testing.T) {
	findings := plan.CheckUpgrade(plan.Cluster{
		Proxy: &proxymode.Config{Mode: "nftables"}, Version: v1(28),
		Nodes: nodes(plan.Node{Name: "old", Kernel: "5.4.0"}, plan.Node{Name: "new", Kernel: "6.8.0"}),
	}, v1(33))
	if assert.Equal(t, []string{"error kernel-too-old"}, summary(findings)) {
		assert.Contains(t, findings[0].Message, `(on node "old")`)
	}
}
