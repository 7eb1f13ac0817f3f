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
	if err := plan.Verify(c); err != nil { // a fault, or a range that is unknown
		fmt.Println(err) // each on a line, with its fix
	}
	// Output:
	// plan: the cluster does not pass:
	// error: service range 10.96.0.0/12 (kubeadm) overlaps pod range 10.100.0.0/16 (kubeadm): the allocator skips the service range, which leaves 0 blocks, so no node gets one [overlap-pod-service]; fix: move the pod range to free addresses, such as 10.192.0.0/16
}
