package assign_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/assigntest"
)

func ExampleLead() {
	ctx, store := context.Background(), new(assigntest.Store)
	node := store.Put(assigntest.Object{Name: "node-1"})
	cfg := ipam.Config{Pools: []ipam.Pool{{Name: "pods", Ranges: []cidr.Range{
		cidr.MustParseRange("10.50.0.0/16"), cidr.MustParseRange("fd00:50::/56"),
	}}}}

	tracker, err := assign.New(cfg, assign.Options{})
	if err != nil {
		log.Fatal(err)
	}
	leader, err := assign.Lead(ctx, tracker, store) // no earlier leader can write after this
	if err != nil {
		log.Fatal(err)
	}
	node, _ = store.Get(node.Name)
	node, err = leader.Ensure(ctx, node, assign.Want{}) // writes only what is missing
	fmt.Println(node.Blocks, err)                       // [10.50.0.0/24 fd00:50::/64] <nil>

	// Another process takes over, and the first finds out before it writes.
	other, _ := assign.New(cfg, assign.Options{})
	if _, err := assign.Lead(ctx, other, store); err != nil {
		log.Fatal(err)
	}
	_, err = leader.Ensure(ctx, store.Put(assigntest.Object{Name: "node-2"}), assign.Want{})
	fmt.Println(errors.Is(err, assign.ErrFenced))
	// Output:
	// [10.50.0.0/24 fd00:50::/64] <nil>
	// true
}

// A load balancer adds a family, asks for an address, and leaves a draining pool.
func ExampleLeader_Ensure() {
	ctx, store := context.Background(), new(assigntest.Store)
	pools := []ipam.Pool{
		{Name: "old", Ranges: []cidr.Range{cidr.MustParseRange("192.0.2.10-192.0.2.20")}, IPv4Bits: 32},
		{Name: "new", Ranges: []cidr.Range{cidr.MustParseRange("198.51.100.1-198.51.100.9")}, IPv4Bits: 32},
		{Name: "six", Ranges: []cidr.Range{cidr.MustParseRange("2001:db8::10/124")}, IPv6Bits: 128},
	}
	tracker, _ := assign.New(ipam.Config{Pools: pools}, assign.Options{})
	leader, _ := assign.Lead(ctx, tracker, store)
	web := store.Put(assigntest.Object{Name: "web"})
	ensure := func(wants ...assign.Want) {
		var err error
		web, err = leader.Ensure(ctx, web, wants...)
		fmt.Println(web.Blocks, err)
	}

	v4 := assign.Want{Request: ipam.Request{Families: []cidr.Family{cidr.IPv4}}, Move: true}
	v6 := assign.Want{Request: ipam.Request{Families: []cidr.Family{cidr.IPv6}}}
	ensure(v4)
	ensure(v4, v6)
	ensure(v4, assign.Want{CIDRs: cidr.MustParseDualStack("2001:db8::1f/128")})

	pools[0].Draining = true
	_ = tracker.Reconfigure(ipam.Config{Pools: pools})
	ensure(v4, v6)
	ensure()
	// Output:
	// [192.0.2.10/32] <nil>
	// [192.0.2.10/32 2001:db8::10/128] <nil>
	// [192.0.2.10/32 2001:db8::1f/128] <nil>
	// [198.51.100.1/32 2001:db8::1f/128] <nil>
	// [] <nil>
}

// A pod of a StatefulSet gets a new UID each time it is re-created. So its address
// belongs to a claim that has the pod's name and outlives it, as its volume does.
func ExampleLeader_Ensure_statefulSet() {
	ctx, claims := context.Background(), new(assigntest.Store)
	tracker, _ := assign.New(ipam.Config{Pools: []ipam.Pool{{
		Name: "pods", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.1-10.0.0.2")}, IPv4Bits: 32,
	}}}, assign.Options{})
	leader, _ := assign.Lead(ctx, tracker, claims)
	startPod := func(name string) {
		claim, ok := claims.Get(name)
		if !ok {
			claim = claims.Put(assigntest.Object{Name: name})
		}
		claim, err := leader.Ensure(ctx, claim, assign.Want{})
		fmt.Println(name, claim.Blocks, errors.Is(err, ipam.ErrExhausted))
	}

	startPod("db-0")
	startPod("db-1")
	_ = leader.Sync(ctx) // both pods are deleted, but their claims are not
	startPod("web-0")
	startPod("db-1")

	claims.Delete("db-1") // the set is scaled down
	_ = leader.Sync(ctx)
	startPod("web-0")
	// Output:
	// db-0 [10.0.0.1/32] false
	// db-1 [10.0.0.2/32] false
	// web-0 [] true
	// db-1 [10.0.0.2/32] false
	// web-0 [10.0.0.2/32] false
}

// Pinned addresses wait for their owners in a manual pool, which the general pool
// leaves out. Only the program decides whose Want names that pool.
func ExampleLeader_Ensure_pinned() {
	ctx, store := context.Background(), new(assigntest.Store)
	pins := map[string]cidr.DualStack{"dns": cidr.MustParseDualStack("10.0.0.1/32")}
	var pinned []cidr.Range
	for _, pin := range pins {
		pinned = append(pinned, pin.Ranges()...)
	}
	tracker, _ := assign.New(ipam.Config{Pools: []ipam.Pool{
		{Name: "general", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.1-10.0.0.99")}, IPv4Bits: 32, Exclude: pinned},
		{Name: "pinned", Ranges: pinned, IPv4Bits: 32, Manual: true},
	}}, assign.Options{})
	leader, _ := assign.Lead(ctx, tracker, store)

	for _, name := range []string{"web", "dns"} {
		var want assign.Want
		if pin, ok := pins[name]; ok {
			want = assign.Want{Request: ipam.Request{Pools: []string{"pinned"}}, CIDRs: pin}
		}
		obj, err := leader.Ensure(ctx, store.Put(assigntest.Object{Name: name}), want)
		fmt.Println(name, obj.Blocks, err)
	}
	// Output:
	// web [10.0.0.2/32] <nil>
	// dns [10.0.0.1/32] <nil>
}

// In Cluster API, a claim's address is published in a second object. Creating that is
// not conditional on the claim, so it can land after the claim is gone and the address
// has gone to another. Record the address in the claim first, and name the second object
// after the address: the store then refuses two of them. Naming it after the claim is not safe.
func ExampleLeader_Ensure_separateObject() {
	ctx, claims := context.Background(), new(assigntest.Store)
	tracker, _ := assign.New(ipam.Config{Pools: []ipam.Pool{{
		Name: "machines", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.1")}, IPv4Bits: 32,
	}}}, assign.Options{})
	leader, _ := assign.Lead(ctx, tracker, claims)

	published := map[netip.Addr]string{} // the claim that each IPAddress refers to, by its name
	publish := func(claim assigntest.Object) {
		name := claim.Blocks[0].Addr()
		if holder, exists := published[name]; exists && holder != claim.UID {
			fmt.Println(claim.Name, "waits:", name, "exists")
			return
		}
		published[name] = claim.UID
		fmt.Println(claim.Name, "has", name)
	}

	first, _ := leader.Ensure(ctx, claims.Put(assigntest.Object{Name: "first"}), assign.Want{})
	claims.Delete("first") // while the create of its IPAddress is still on its way
	_ = leader.Sync(ctx)
	second, _ := leader.Ensure(ctx, claims.Put(assigntest.Object{Name: "second"}), assign.Want{})

	publish(first) // lands late
	publish(second)
	delete(published, first.Blocks[0].Addr()) // by the garbage collector, since its owner is gone
	publish(second)
	// Output:
	// first has 10.0.0.1
	// second waits: 10.0.0.1 exists
	// second has 10.0.0.1
}
