package ipam_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A node controller loads what nodes already hold, then serves the new ones.
func Example() {
	cfg := ipam.Config{Pools: []ipam.Pool{{
		Name:   "pods",
		Ranges: []cidr.Range{cidr.MustParseRange("10.32.0.0/16"), cidr.MustParseRange("fd00:32::/56")},
	}}}
	a, err := ipam.New(cfg,
		ipam.Allocation{Owner: "uid-1", CIDRs: cidr.MustParseDualStack("10.32.0.0/25")},
		ipam.Allocation{Owner: "uid-2", CIDRs: cidr.MustParseDualStack("10.244.1.0/24")}, // outside the pool
	)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := a.Allocate(ipam.Request{Owner: "uid-3"}); err != nil {
		log.Fatal(err)
	}
	for _, held := range a.Allocations() {
		fmt.Println(held.Owner, held.Status, held.CIDRs)
	}
	// Output:
	// uid-1 active 10.32.0.0/25
	// uid-2 foreign 10.244.1.0/24
	// uid-3 active 10.32.1.0/24,fd00:32::/64
}

// A cluster moves to a new pod range while it runs.
func Example_liveMigration() {
	old := ipam.Pool{Name: "old", Ranges: []cidr.Range{cidr.MustParseRange("10.244.0.0/16")}}
	next := ipam.Pool{Name: "new", Ranges: []cidr.Range{cidr.MustParseRange("10.100.0.0/16")}}
	a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{old}},
		ipam.Allocation{Owner: "a", CIDRs: cidr.MustParseDualStack("10.244.0.0/24")},
		ipam.Allocation{Owner: "b", CIDRs: cidr.MustParseDualStack("10.244.1.0/24")},
	)
	if err != nil {
		log.Fatal(err)
	}

	old.Draining = true
	if err := a.Reconfigure(ipam.Config{Pools: []ipam.Pool{next, old}}); err != nil {
		log.Fatal(err)
	}
	for _, held := range a.Allocations() {
		if held.Status != ipam.Draining {
			continue
		}
		// Pod CIDRs cannot change, so the node is deleted and joins again.
		a.Release(held.Owner)
		moved, err := a.Allocate(ipam.Request{Owner: held.Owner + "-again"})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(held.CIDRs, "->", moved.CIDRs)
	}
	for _, u := range a.Usage() {
		fmt.Printf("%s: %d owners, %v of %v blocks free\n", u.Pool, u.Owners, u.Free, u.Capacity)
	}
	// Output:
	// 10.244.0.0/24 -> 10.100.0.0/24
	// 10.244.1.0/24 -> 10.100.1.0/24
	// new: 2 owners, 254 of 256 blocks free
	// old: 0 owners, 256 of 256 blocks free
}

// A pool of single addresses, for Services of type LoadBalancer.
func Example_loadBalancer() {
	a, err := ipam.New(ipam.Config{
		Pools: []ipam.Pool{{
			Name:           "public",
			Ranges:         []cidr.Range{cidr.MustParseRange("10.8.0.253-10.8.1.2")},
			IPv4Bits:       32,
			SkipZeroAnd255: true,
		}},
		Reserved: []cidr.Range{cidr.MustParseRange("10.8.0.254")}, // the router
	})
	if err != nil {
		log.Fatal(err)
	}
	// One Service asks for a specific address.
	wanted, err := cidr.DualStackOfAddrs(netip.MustParseAddr("10.8.1.1"))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := a.Claim(ipam.Request{Owner: "dns"}, wanted); err != nil {
		log.Fatal(err)
	}
	for _, service := range []string{"web", "mail", "chat"} {
		got, err := a.Allocate(ipam.Request{Owner: service})
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(service, got.CIDRs.Primary().Addr())
	}
	// Output:
	// web 10.8.0.253
	// mail 10.8.1.2
	// ipam: out of addresses: nothing for "chat": pool "public" has no free IPv4 /32; release a block, add a range or ask for less
}

// What one allocator grants is the pool of the next: a region gives a cluster
// its range, the cluster gives a node its pod CIDRs, and the node gives a pod
// its addresses.
func Example_nested() {
	grant := func(pool ipam.Pool, owner string) cidr.DualStack {
		a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{pool}}) // a real program keeps each one
		if err != nil {
			log.Fatal(err)
		}
		got, err := a.Allocate(ipam.Request{Owner: owner})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(owner, got.CIDRs)
		return got.CIDRs
	}
	region := cidr.MustParseDualStack("10.64.0.0/10,fd00:64::/40")
	cluster := grant(ipam.Pool{Name: "region", Ranges: region.Ranges(), IPv4Bits: 16, IPv6Bits: 56}, "cluster-a")
	node := grant(ipam.Pool{Name: "cluster", Ranges: cluster.Ranges()}, "node-1")
	grant(ipam.Pool{Name: "node", Ranges: node.Ranges(), IPv4Bits: 32, IPv6Bits: 128, SkipEnds: true}, "pod-x")
	// Output:
	// cluster-a 10.64.0.0/16,fd00:64::/56
	// node-1 10.64.0.0/24,fd00:64::/64
	// pod-x 10.64.0.1/32,fd00:64::1/128
}

// A subnet hands out single addresses, but not its gateway's.
func ExamplePool_exclude() {
	a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{{
		Name:     "subnet",
		Ranges:   []cidr.Range{cidr.MustParseRange("192.0.2.0/24")},
		Exclude:  []cidr.Range{cidr.MustParseRange("192.0.2.1")},
		IPv4Bits: 32,
		SkipEnds: true, // the network and broadcast addresses
	}}})
	if err != nil {
		log.Fatal(err)
	}
	got, err := a.Allocate(ipam.Request{Owner: "vm-1"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(got.CIDRs.Primary().Addr(), "is one of", a.Usage()[0].Capacity)
	// Output: 192.0.2.2 is one of 253
}

// What is left of a VPC, and the largest subnet that still fits.
func ExampleAllocator_Free() {
	a, err := ipam.New(
		ipam.Config{Pools: []ipam.Pool{{Name: "vpc", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.0/16")}}}},
		ipam.Allocation{Owner: "public", CIDRs: cidr.MustParseDualStack("10.0.0.0/24")},
		ipam.Allocation{Owner: "private", CIDRs: cidr.MustParseDualStack("10.0.128.0/17")},
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.Free("vpc"))
	usage := a.Usage()[0]
	fmt.Println(usage.FreeAddresses, "of", usage.Addresses, "addresses; largest:", usage.LargestFree)
	// Output:
	// [10.0.1.0-10.0.127.255]
	// 32512 of 65536 addresses; largest: 10.0.64.0/18
}

// Spread leaves room beside each subnet, so one can grow where it is.
func ExampleAllocator_Resize() {
	a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{{
		Name: "vpc", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.0/16")}, Order: ipam.Spread,
	}}})
	if err != nil {
		log.Fatal(err)
	}
	for _, owner := range []string{"web", "db"} {
		if _, err := a.Allocate(ipam.Request{Owner: owner}); err != nil {
			log.Fatal(err)
		}
	}
	got, err := a.Resize("web", cidr.IPv4, 20)
	fmt.Println(got.CIDRs, err)
	_, err = a.Resize("web", cidr.IPv4, 16)
	fmt.Println(err)
	// Output:
	// 10.0.0.0/20 <nil>
	// ipam: conflict: "web" cannot grow into 10.0.128.0/17: "db" holds 10.0.128.0/24; choose another block, or release that holder
}

// A dry run shows the next block without taking it.
func ExampleAllocator_Peek() {
	a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{{Name: "pods", Ranges: []cidr.Range{cidr.MustParseRange("10.32.0.0/16")}}}})
	if err != nil {
		log.Fatal(err)
	}
	next, err := a.Peek(ipam.Request{Owner: "uid-1"})
	fmt.Println(next.CIDRs, err, len(a.Allocations()))
	// Output: 10.32.0.0/24 <nil> 0
}

// Subnets of several sizes come from one pool. BestFit keeps large blocks free.
func ExampleAllocator_Allocate_sizes() {
	a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{{
		Name: "vpc", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.0/16")}, Order: ipam.BestFit,
	}}})
	if err != nil {
		log.Fatal(err)
	}
	for _, req := range []ipam.Request{{Owner: "public"}, {Owner: "private", IPv4Bits: 20}, {Owner: "db", IPv4Bits: 26}} {
		got, err := a.Allocate(req)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(got.Owner, got.CIDRs)
	}
	// Output:
	// public 10.0.0.0/24
	// private 10.0.16.0/20
	// db 10.0.1.0/26
}

func ExampleAllocator_Claim() {
	a, err := ipam.New(
		ipam.Config{Pools: []ipam.Pool{{Name: "pods", Ranges: []cidr.Range{cidr.MustParseRange("10.32.0.0/16")}}}},
		ipam.Allocation{Owner: "first", CIDRs: cidr.MustParseDualStack("10.32.7.128/25")},
	)
	if err != nil {
		log.Fatal(err)
	}
	_, err = a.Claim(ipam.Request{Owner: "second"}, cidr.MustParseDualStack("10.32.7.0/24"))
	var refusal *ipam.Error
	if errors.Is(err, ipam.ErrConflict) && errors.As(err, &refusal) {
		fmt.Println("in the way:", refusal.Holder)
	}
	// Output: in the way: first
}

func ExampleAllocator_Sync() {
	a, err := ipam.New(ipam.Config{},
		ipam.Allocation{Owner: "deleted", CIDRs: cidr.MustParseDualStack("10.32.0.0/24")},
		ipam.Allocation{Owner: "alive", CIDRs: cidr.MustParseDualStack("10.32.1.0/24")},
	)
	if err != nil {
		log.Fatal(err)
	}
	released, err := a.Sync(func() ([]ipam.Allocation, error) {
		// A controller lists its objects from the API server here.
		return []ipam.Allocation{{Owner: "alive", CIDRs: cidr.MustParseDualStack("10.32.1.0/24")}}, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(released[0].Owner, "gave back", released[0].CIDRs)
	// Output: deleted gave back 10.32.0.0/24
}

// A program with nowhere else to keep its holders stores the Allocator as JSON.
func ExampleAllocator_MarshalJSON() {
	stored := `{
		"config": {"pools": [{"name": "lab", "ranges": ["10.0.0.0/16"]}]},
		"allocations": [{"owner": "a", "cidrs": "10.0.0.0/24"}]
	}`
	a := new(ipam.Allocator)
	if err := json.Unmarshal([]byte(stored), a); err != nil {
		log.Fatal(err)
	}
	if _, err := a.Allocate(ipam.Request{Owner: "b"}); err != nil {
		log.Fatal(err)
	}
	a.Release("a")
	data, err := json.Marshal(a)
	fmt.Println(string(data), err)
	// Output: {"config":{"pools":[{"name":"lab","ranges":["10.0.0.0/16"]}]},"allocations":[{"owner":"b","cidrs":"10.0.1.0/24","pool":"lab","status":"active"}]} <nil>
}
