package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

func ExampleUnchecked() {
	c := plan.Cluster{Networks: []plan.Network{
		{Role: plan.RoleService, Range: cidr.MustParseRange("10.96.0.0/12")},
		{Role: plan.RoleLoadBalancer, Range: cidr.MustParseRange("10.244.4.0/28")},
	}}
	fmt.Println(len(plan.Check(c)), "findings")
	for _, gap := range plan.Unchecked(c) {
		fmt.Println("not checked:", gap.Check)
	}
	// Output:
	// 0 findings
	// not checked: pod-range
	// not checked: version
}

func TestUnchecked(t *testing.T) {
	service := services("10.96.0.0/12")
	for _, c := range []struct {
		networks []plan.Network
		want     string
	}{
		{nil, "pod-range service-range"},
		{nets(pods("10.0.0.0/16")), "service-range"},
		{nets(pods("10.0.0.0/16"), service), ""},
		{nets(pods("10.0.0.0/16", plan.Calico), service), ""},
		{nets(pods("10.0.0.0/16", plan.Calico, draining), service), "pod-range"},
		{nets(plan.Network{Role: plan.RolePod}, service), "pod-range"},
	} {
		var checks []string
		for _, gap := range plan.Unchecked(plan.Cluster{Version: v1(34), Networks: c.networks}) {
			checks = append(checks, gap.Check)
			assert.Equal(t, gap.Reason+" ["+gap.Check+"]; fix: "+gap.Fix, gap.String())
		}
		assert.Equal(t, c.want, strings.Join(checks, " "), c.networks)
	}
}

func TestAStoredPlaceholderIsAGapAndNoFinding(t *testing.T) {
	at := []plan.Source{{File: "a"}}
	c := plan.Cluster{Version: v1(34), Networks: nets(pods("10.0.0.0/16"), services("10.96.0.0/12")), Findings: []plan.Finding{
		{Code: "unresolved-value", Severity: plan.SeverityWarning, Message: "m", Fix: "f", Sources: at},
	}}
	assert.Equal(t, []plan.Gap{{Check: "unresolved-value", Reason: "m", Fix: "f", Sources: at}}, plan.Unchecked(c))
	assert.Empty(t, plan.Check(c))
	assert.ErrorIs(t, plan.Verify(c), plan.ErrFailed)
}

func TestUncheckedKnowsWhichCNIsHavePools(t *testing.T) {
	for cni, want := range map[plan.Plugin]int{
		{Name: plan.Cilium}:                          1,
		{Name: plan.Calico}:                          1,
		{Name: "antrea", IPAM: plan.IPAMPools}:       1,
		{Name: plan.Cilium, IPAM: plan.IPAMPodCIDRs}: 0,
		{Name: plan.Flannel}:                         0,
	} {
		c := plan.Cluster{Version: v1(34), CNI: cni, Networks: nets(pods("10.32.0.0/16"), services("10.40.0.0/16"))}
		assert.Len(t, plan.Unchecked(c), want, cni)
		c.Networks = append(c.Networks, pods("10.32.0.0/16", plan.Cilium))
		assert.Empty(t, plan.Unchecked(c), cni)
	}
}
