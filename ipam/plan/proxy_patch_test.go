package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

func ExampleFixProxy() {
	cluster := plan.Cluster{Proxy: &proxymode.Config{Mode: "IPVS"}, Layer2: true}
	for _, p := range plan.FixProxy(cluster) {
		fmt.Printf("%s: %s\n", p.OS, p.Patch)
	}
	// Output: linux: {"ipvs":{"strictARP":true},"mode":"ipvs"}
}

func TestFixProxyCorrectsTypesAndKeepsWhatWasNotRead(t *testing.T) {
	at := plan.Source{File: "proxy.yaml", Line: 5, Field: "ipvs.excludeCIDRs"}
	c := plan.Cluster{
		Proxy:    &proxymode.Config{Mode: proxymode.IPVS},
		Networks: []plan.Network{{Role: plan.RoleVIP, Range: cidr.MustParseRange("192.0.2.200"), VirtualServer: true}},
		ProxyFields: []plan.ProxyField{
			{Path: "proxy.ipvs.excludeCIDRs", Source: at},
			{Path: "proxy.iptables.masqueradeAll", Correction: "true"},
			{Path: "windows.proxy.winkernel.enableDSR", Correction: "true"},
		},
		Findings: []plan.Finding{{Code: plan.CodeInvalidValue, Severity: plan.SeverityWarning, Sources: []plan.Source{at}}},
	}
	patches := plan.FixProxy(c)
	require.Len(t, patches, 1)
	assert.JSONEq(t, `{"iptables": {"masqueradeAll": true}}`, string(patches[0].Patch))
	assert.Equal(t, []string{"ipvs.excludeCIDRs"}, patches[0].Withheld)
	require.Len(t, patches[0].Findings, 2)
	assert.Equal(t, proxymode.CodeIPVSDeletesVIP, patches[0].Findings[1].Code)
	assert.Len(t, plan.Check(c), 1, "the VIP may be in the list")
}
