package plan_test

import (
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// An installer checks what its user typed, and decides whether to continue.
func Example_preflight() {
	c := plan.Cluster{
		ExpectedNodes: 300,
		CNI:           plan.Plugin{Name: plan.Calico},
		Proxy:         &proxymode.Config{Mode: "iptables"},
	}
	add := func(role plan.Role, component plan.Component, typed string) {
		cidrs, err := cidr.ParseDualStack(typed)
		if err != nil {
			c.Findings = append(c.Findings, plan.Finding{
				Code: plan.CodeInvalidValue, Severity: plan.SeverityError, Message: err.Error(),
			})
		}
		for _, r := range cidrs.Ranges() {
			c.Networks = append(c.Networks, plan.Network{Role: role, Range: r, Component: component})
		}
	}
	add(plan.RolePod, plan.Kubeadm, "10.244.0.0/16")
	add(plan.RolePod, plan.Calico, "10.244.0.0/16") // CNI.Name does not imply a pool
	add(plan.RoleService, plan.Kubeadm, "10.96.0.1/12")

	for _, f := range plan.Check(c) {
		fmt.Printf("%s: %s\n", f.Severity, f.Code)
	}
	for _, gap := range plan.Unchecked(c) {
		fmt.Println("not checked:", gap.Check)
	}
	fmt.Println("continue:", plan.Verify(c) == nil)
	// Output:
	// error: invalid-value
	// warning: pod-capacity
	// not checked: service-range
	// not checked: version
	// continue: false
}

// Check finds nothing here, since the service range is missing. Verify does not let that pass.
func ExampleVerify() {
	c := plan.Cluster{Networks: []plan.Network{{Role: plan.RolePod, Range: cidr.MustParseRange("10.244.0.0/16")}}}
	fmt.Println(len(plan.Check(c)), plan.Verify(c) == nil)

	c.Networks = append(c.Networks, plan.Network{Role: plan.RoleService, Range: cidr.MustParseRange("10.96.0.0/12")})
	fmt.Println(len(plan.Check(c)), plan.Verify(c) == nil)
	// Output:
	// 0 false
	// 0 true
}
