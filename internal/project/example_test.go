package project

import (
	"fmt"
	"log"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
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
