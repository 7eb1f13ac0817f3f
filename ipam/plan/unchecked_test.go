package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func placeholder(file string, line int, variable string, role plan.Role) plan.Gap {
	return plan.Gap{
		Check: plan.GapUnresolvedValue, Reason: "one value", Fix: "fill it in", Role: role,
		Variables: strings.Fields(variable), Sources: []plan.Source{{File: file, Line: line, Field: "spec.cidr"}},
	}
}

func TestUncheckedGathersUnresolvedValues(t *testing.T) {
	c := plan.Cluster{Version: v1(34), Networks: nets(pods("10.0.0.0/16"), services("10.96.0.0/12"))}
	for i := range 1000 {
		c.Gaps = append(c.Gaps, placeholder("a", i+1, fmt.Sprint("V", i%5), ""))
	}
	host, pool, other := placeholder("b", 1, "IP", ""), placeholder("c", 1, "", plan.RolePod), plan.Gap{Check: plan.GapKustomize, Fix: "fill it in"}
	host.Minor = true
	c.Gaps = append(c.Gaps, host, pool, placeholder("c", 2, "", plan.RolePod), other, other)

	gaps := plan.Unchecked(c)
	require.Len(t, gaps, 5)
	assert.Equal(t, "a:1, a:2, a:3 and 997 more: 1000 values could not be read (V0, V1, V2 and 2 more)", gaps[0].Reason)
	assert.Len(t, gaps[0].Sources, 1000)
	assert.Len(t, gaps[0].Variables, 5)
	assert.False(t, gaps[0].Minor)
	assert.Equal(t, host, gaps[1])
	assert.Equal(t, "c:1 and c:2: 2 values could not be read (spec.cidr)", gaps[2].Reason)
	assert.Equal(t, plan.RolePod, gaps[2].Role)
	assert.Len(t, c.Gaps, 1005)
}

func TestAnUnknownRangeIsOneGap(t *testing.T) {
	c := plan.Cluster{Version: v1(34), Networks: nets(services("10.96.0.0/12")), Gaps: []plan.Gap{
		placeholder("a", 1, "PODS", plan.RolePod), placeholder("b", 2, "PODS", plan.RolePod),
	}}
	assert.Equal(t, []plan.Gap{{
		Check: plan.GapPodRange, Role: plan.RolePod, Reason: "the pod range is unknown: a:1 and b:2: 2 values could not be read (PODS)",
		Fix: "fill it in", Variables: []string{"PODS"}, Sources: append(c.Gaps[0].Sources, c.Gaps[1].Sources...),
	}}, plan.Unchecked(c))
	assert.NoError(t, plan.Verify(c.WithRanges(plan.RolePod, []cidr.Range{cidr.MustParseRange("10.0.0.0/16")}, plan.Source{})))
}

func TestUnreadFilesAreNamedOnlyForAnUnknownRange(t *testing.T) {
	files := []plan.Source{{File: "main.tf"}}
	gaps := plan.Unchecked(plan.Cluster{Version: v1(34), Networks: nets(services("10.96.0.0/12")), Gaps: []plan.Gap{
		{Check: plan.GapPodRange, Sources: files}, {Check: plan.GapServiceRange, Sources: files},
	}})
	require.Len(t, gaps, 1)
	assert.Contains(t, gaps[0].Reason, "; it may be set in main.tf")
	assert.Equal(t, files, gaps[0].Sources)
}
