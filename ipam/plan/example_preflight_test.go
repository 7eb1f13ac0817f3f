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

	ok := true
	for _, f := range plan.Check(c) {
		fmt.Printf("%s: %s\n", f.Severity, f.Code)
		ok = ok && f.Severity != plan.SeverityError
	}
	for _, gap := range plan.Unchecked(c) {
		fmt.Println("not checked:", gap.Check)
		ok = ok && gap.Check != "pod-range" && gap.Check != "service-range"
	}
	fmt.Println("continue:", ok)
	// Output:
	// error: invalid-value
	// warning: pod-capacity
	// not checked: service-range
	// not checked: version
	// continue: false
}
