package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

// The ranges are in a file that cannot be read, so the user states them.
func ExampleCluster_WithRanges() {
	var c plan.Cluster
	c = c.WithRanges(plan.RolePod, []cidr.Range{cidr.MustParseRange("10.0.0.0/14")}, plan.Source{Field: "--pods"})
	c = c.WithRanges(plan.RoleService, []cidr.Range{cidr.MustParseRange("10.0.0.0/16")}, plan.Source{Field: "--services"})
	for _, f := range plan.Check(c) {
		fmt.Println(f.Severity, f.Code, f.Sources)
	}
	// Output: error overlap-pod-service [--pods --services]
}

func TestWithRanges(t *testing.T) {
	const old = "10.32.0.0/16"
	withPods := func(c plan.Cluster, given string) plan.Cluster {
		return c.WithRanges(plan.RolePod, ranges(strings.Split(given, ",")...), plan.Source{Field: "--pods"})
	}
	balancer := pool("10.50.1.0/28")
	runCases(t, []checkCase{
		{"in place of the installer's", withPods(cluster(pods("10.50.0.0/16", plan.Kubeadm), balancer), old), "", ""},
		{"whose rules apply", withPods(cluster(pods(old, plan.Kubeadm)), "10.50.0.0/25"), "error node-mask", ""},
		{"a copy stays", withPods(cluster(pods(old, plan.Kubeadm), pods(old, plan.Flannel)), "10.50.0.0/16"), "error pod-range-mismatch", ""},
		{"in place of the CNI's pool", withPods(cluster(pods(old, plan.Kubeadm), pods(old, plan.Calico), balancer), "10.50.0.0/16"), "warning overlap-pod-loadbalancer", "calico --pods"},
		{"pools that were not found", withPods(plan.Cluster{CNI: plan.Plugin{IPAM: plan.IPAMPools}, Networks: nets(balancer)}, "10.50.0.0/16"), "warning overlap-pod-loadbalancer", ""},
		{"pods on a cloud's network", withPods(plan.Cluster{CNI: plan.Plugin{IPAM: plan.IPAMExternal}, Networks: nets(services(old))}, old), "error overlap-service-node", ""},
		{"nodes outside them", withPods(plan.Cluster{Nodes: nodes(node("a", "10.32.0.0/24"))}, "10.50.0.0/16"), "error node-foreign", ""},

		{"Services keep the installer's rules", plan.Cluster{CNI: plan.Plugin{Manager: plan.Eksctl}}.WithRanges(plan.RoleService, ranges("100.64.0.0/16"), plan.Source{}), "error refused-value", "EKS"},

		{"no allocator is assumed to skip Services", withPods(cluster(services("10.32.0.0/24")), old), "error overlap-pod-service", ""},
		{"nor to take one range", withPods(plan.Cluster{}, old+",10.50.0.0/16"), "", ""},
		{"nor to have a mask", withPods(plan.Cluster{ExpectedNodes: 9}, "10.50.0.0/23,fd00::/104"), "", ""},
		{"unless that is stated", withPods(plan.Cluster{IPv4Bits: 24}, "10.50.0.0/25"), "error node-mask", ""},
	})
}

func TestWithRangesClosesOnlyItsOwnGaps(t *testing.T) {
	c := plan.Cluster{Version: v1(34), Networks: nets(services("10.96.0.0/12")), Gaps: []plan.Gap{
		{Check: plan.GapUnresolvedValue, Role: plan.RolePod, Reason: "pods"},
		{Check: plan.GapUnresolvedValue, Role: plan.RoleLoadBalancer, Reason: "a pool"},
	}}
	assert.Equal(t, c, c.WithRanges(plan.RolePod, nil, plan.Source{}))
	assert.Equal(t, c.Gaps[1:], plan.Unchecked(c.WithRanges(plan.RolePod, ranges("10.32.0.0/16"), plan.Source{})))
}
