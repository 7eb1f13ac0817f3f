// The program that .ci/install builds outside the checkout.
package main

import (
	"fmt"
	"log"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

func main() {
	a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{{Name: "pods", Ranges: []cidr.Range{cidr.MustParseRange("10.32.0.0/16")}}}})
	if err != nil {
		log.Fatal(err)
	}
	got, err := a.Allocate(ipam.Request{Owner: "node"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(got.CIDRs)
}
