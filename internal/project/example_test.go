package project

import (
	"fmt"
	"log"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// This is the README's snippet.
func Example() {
	pods := ipam.Pool{Name: "pods", Ranges: []cidr.Range{
		cidr.MustParseRange("10.50.0.0/16"), cidr.MustParseRange("fd00:50::/56"),
	}}
	// Load what nodes already hold. Blocks outside the pool are fine.
	a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{pods}},
		ipam.Allocation{Owner: "uid-1", CIDRs: cidr.MustParseDualStack("10.42.7.0/24")})
	if err != nil {
		log.Fatal(err)
	}
	got, err := a.Allocate(ipam.Request{Owner: "uid-2"})
	fmt.Println(got.CIDRs, err) // 10.50.0.0/24,fd00:50::/64 <nil>
	// Output: 10.50.0.0/24,fd00:50::/64 <nil>
}

// This is the README's preflight.
func Example_preflight() {
	c := plan.Cluster{
		Version: proxymode.Version{Major: 1, Minor: 34},
		Networks: []plan.Network{
			{Role: plan.RolePod, Range: cidr.MustParseRange("10.100.0.0/16"), Component: plan.Kubeadm},
			{Role: plan.RoleService, Range: cidr.MustParseRange("10.96.0.0/12"), Component: plan.Kubeadm},
			{Role: plan.RoleNode, Range: cidr.MustParseRange("192.0.2.0/24")},
		},
	}
	for _, f := range plan.Check(c) { // worst first; stop on plan.SeverityError
		fmt.Println(f.Severity, f.Code, "-", f.Fix)
	}
	for _, gap := range plan.Unchecked(c) { // a range or the version is unknown
		fmt.Println("not checked:", gap.Reason)
	}
	// Output: error overlap-pod-service - move the pod range to free addresses, such as 10.192.0.0/16
}
