package overlap_test

import (
	"fmt"
	"log"
	"net/netip"
	"sync"
	"sync/atomic"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/overlap"
)

// Find every overlap in an address plan.
func Example() {
	index, err := overlap.NewIndex([]overlap.Entry[string]{
		{Range: cidr.MustParseRange("10.0.0.0/8"), Value: "pods"},
		{Range: cidr.MustParseRange("fd00:10::/56"), Value: "pods"},
		{Range: cidr.MustParseRange("10.96.0.0/12"), Value: "services"},
		{Range: cidr.MustParseRange("192.0.2.10-192.0.2.50"), Value: "load balancers"},
		{Range: cidr.MustParseRange("192.0.2.40-192.0.2.200"), Value: "DHCP"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for c := range index.Conflicts() {
		fmt.Println(c.A.Value, "and", c.B.Value, "share", c.Shared)
	}
	// Output:
	// pods and services share 10.96.0.0/12
	// load balancers and DHCP share 192.0.2.40-192.0.2.50
}

func ExampleIndex_Search() {
	index, err := overlap.NewIndex([]overlap.Entry[string]{
		{Range: cidr.MustParseRange("10.244.2.0/24"), Value: "node-b"},
		{Range: cidr.MustParseRange("10.244.1.0/24"), Value: "node-a"},
		{Range: cidr.MustParseRange("10.244.0.0/16"), Value: "cluster"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for e := range index.Search(cidr.MustParseRange("10.244.2.17")) {
		fmt.Println(e.Range, e.Value)
	}
	fmt.Println(index.OverlapsPrefix(netip.MustParsePrefix("10.245.0.0/16")))
	// Output:
	// 10.244.0.0/16 cluster
	// 10.244.2.0/24 node-b
	// false
}

// Readers need no lock: each uses whichever index is current, while a writer
// builds the next.
func ExampleIndex_swap() {
	var allowed atomic.Pointer[overlap.Index[struct{}]] // a nil index is empty
	allow := func(ranges ...string) {
		var entries []overlap.Entry[struct{}]
		for _, r := range ranges {
			entries = append(entries, overlap.Entry[struct{}]{Range: cidr.MustParseRange(r)})
		}
		index, err := overlap.NewIndex(entries)
		if err != nil {
			log.Fatal(err)
		}
		allowed.Store(index)
	}
	allow("10.0.0.0/8")

	var readers sync.WaitGroup
	var denied atomic.Int64
	for range 4 {
		readers.Add(1)
		go func() {
			defer readers.Done()
			for range 1000 {
				if !allowed.Load().Contains(netip.MustParseAddr("10.1.2.3")) {
					denied.Add(1)
				}
			}
		}()
	}
	allow("10.0.0.0/8", "fd00::/8")
	readers.Wait()

	fmt.Println("denied during the swap:", denied.Load())
	fmt.Println("fd00::1 allowed:", allowed.Load().Contains(netip.MustParseAddr("fd00::1")))
	// Output:
	// denied during the swap: 0
	// fd00::1 allowed: true
}

// Admit a tenant's range only if it overlaps no other.
func ExampleTree() {
	var tenants overlap.Tree[string]
	admit := func(name string, r cidr.Range) {
		for other := range tenants.Search(r) {
			fmt.Printf("%s: %v overlaps %v of %s\n", name, r, other.Range, other.Value)
			return
		}
		if err := tenants.Insert(r, name); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: admitted\n", name)
	}
	blue, green := cidr.MustParseRange("10.1.0.0/16"), cidr.MustParseRange("10.1.128.0/20")
	admit("blue", blue)
	admit("green", green)
	tenants.DeleteFunc(blue, nil)
	admit("green", green)
	// Output:
	// blue: admitted
	// green: 10.1.128.0/20 overlaps 10.1.0.0/16 of blue
	// green: admitted
}

func ExampleTree_DeleteFunc() {
	var holders overlap.Tree[string]
	block := cidr.MustParseRange("10.244.1.0/24")
	for _, node := range []string{"node-a", "node-b", "node-c"} {
		if err := holders.Insert(block, node); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(holders.DeleteFunc(block, func(node string) bool { return node == "node-b" }), "deleted")
	for e := range holders.All() {
		fmt.Println(e.Range, e.Value)
	}
	// Output:
	// 1 deleted
	// 10.244.1.0/24 node-a
	// 10.244.1.0/24 node-c
}
