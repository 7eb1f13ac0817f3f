package assign_test

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func Example() {
	cfg := ipam.Config{Pools: []ipam.Pool{{Name: "pods", Ranges: []cidr.Range{cidr.MustParseRange("10.32.0.0/16")}}}}
	listNodes := func() ([]assign.Object, error) {
		return []assign.Object{{Owner: "older", Version: 3, Blocks: []netip.Prefix{netip.MustParsePrefix("10.32.0.0/24")}}}, nil
	}
	write := func(o assign.Object, cidrs cidr.DualStack) error {
		_, err := fmt.Println(o.Owner, "gets", cidrs, "if it is still at version", o.Version)
		return err
	}
	uid, resourceVersion := "newer", uint64(7)

	err := func() error {
		tracker, err := assign.New(cfg, assign.Options{})
		if err != nil {
			return err
		}
		// Once elected, touch the nodes that lack CIDRs, then load them all.
		if _, err := tracker.Sync(listNodes); err != nil {
			return err
		}
		// For each node that lacks CIDRs. A retry gets the same block.
		node := assign.Object{Owner: uid, Version: resourceVersion}
		granted, err := tracker.Propose(node, assign.Want{})
		if err != nil {
			return err
		}
		return write(node, granted[0].CIDRs) // conditional on the UID and version
	}()
	fmt.Println(err)
	// Output:
	// newer gets 10.32.1.0/24 if it is still at version 7
	// <nil>
}

// A load balancer gives out single addresses: of both families, exact, shared,
// and of a second family later.
func Example_loadBalancer() {
	tracker, _ := assign.New(ipam.Config{Pools: []ipam.Pool{{
		Name:     "public",
		Ranges:   []cidr.Range{cidr.MustParseRange("192.0.2.0/26"), cidr.MustParseRange("2001:db8::/120")},
		IPv4Bits: 32, IPv6Bits: 128, SkipEnds: true,
	}}}, assign.Options{})
	_, _ = tracker.Sync(func() ([]assign.Object, error) { return nil, nil }) // no Services yet

	add := func(svc *assign.Object, want assign.Want) {
		granted, err := tracker.Propose(*svc, want)
		if err != nil {
			fmt.Println(err)
			return
		}
		// A controller writes the Service here, and observes the event that follows.
		svc.Blocks, svc.Version = append(svc.Blocks, granted[0].CIDRs.Prefixes()...), svc.Version+1
		_ = tracker.Observe(*svc)
		fmt.Println(svc.Owner, svc.Blocks)
	}

	add(&assign.Object{Owner: "web"}, assign.Want{})

	exact := assign.Want{CIDRs: cidr.MustParseDualStack("192.0.2.53/32")}
	add(&assign.Object{Owner: "dns-tcp", ShareKey: "dns"}, exact)
	add(&assign.Object{Owner: "dns-udp", ShareKey: "dns"}, exact)
	add(&assign.Object{Owner: "other"}, exact)

	mail := &assign.Object{Owner: "mail"}
	add(mail, assign.Want{Request: ipam.Request{Families: []cidr.Family{cidr.IPv4}}})
	add(mail, assign.Want{Request: ipam.Request{Families: []cidr.Family{cidr.IPv6}}})
	// Output:
	// web [192.0.2.1/32 2001:db8::1/128]
	// dns-tcp [192.0.2.53/32]
	// dns-udp [192.0.2.53/32]
	// ipam: conflict: "other" cannot claim 192.0.2.53/32: "dns-tcp" holds 192.0.2.53/32; choose another block, or take it from that holder
	// mail [192.0.2.2/32]
	// mail [192.0.2.2/32 2001:db8::2/128]
}

// A node holds any number of blocks from several pools, and grows and shrinks.
func Example_multiPoolNode() {
	tracker, _ := assign.New(ipam.Config{Pools: []ipam.Pool{
		{Name: "default", Ranges: []cidr.Range{cidr.MustParseRange("10.10.0.0/16")}, IPv4Bits: 27},
		{Name: "gpu", Ranges: []cidr.Range{cidr.MustParseRange("10.20.0.0/16")}, IPv4Bits: 28},
	}}, assign.Options{})
	_, _ = tracker.Sync(func() ([]assign.Object, error) { return nil, nil }) // no nodes yet

	node := assign.Object{Owner: "node-1"}
	from := func(pool string) assign.Want { return assign.Want{Request: ipam.Request{Pools: []string{pool}}} }

	// To grow, ask for all the blocks that are missing in one call.
	granted, _ := tracker.Propose(node, from("default"), from("default"), from("gpu"))
	for _, g := range granted {
		node.Blocks = append(node.Blocks, g.CIDRs.Prefixes()...)
	}
	node.Version++ // the write
	_ = tracker.Observe(node)
	fmt.Println(node.Blocks)

	// To shrink, leave a block out of the next write.
	node.Blocks, node.Version = node.Blocks[1:], node.Version+1
	_ = tracker.Observe(node)
	for _, b := range tracker.Blocks("node-1") {
		fmt.Println(b.Prefix, "from", b.Pool)
	}
	// Output:
	// [10.10.0.0/27 10.10.0.32/27 10.20.0.0/28]
	// 10.10.0.32/27 from default
	// 10.20.0.0/28 from gpu
}

// An object moves out of a draining pool. Its old block stays taken until the
// new one is stored.
func ExampleTracker_Reconfigure() {
	old := ipam.Pool{Name: "old", Ranges: []cidr.Range{cidr.MustParseRange("10.1.0.0/16")}}
	tracker, _ := assign.New(ipam.Config{Pools: []ipam.Pool{old}}, assign.Options{})
	o := assign.Object{Owner: "tenant", Version: 1, Blocks: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/24")}}
	_, _ = tracker.Sync(func() ([]assign.Object, error) { return []assign.Object{o}, nil })

	old.Draining = true
	_ = tracker.Reconfigure(ipam.Config{Pools: []ipam.Pool{
		old, {Name: "new", Ranges: []cidr.Range{cidr.MustParseRange("10.2.0.0/16")}},
	}})
	granted, _ := tracker.Propose(o, assign.Want{})
	for _, b := range tracker.Blocks("tenant") {
		fmt.Println(b.Prefix, b.Status, "pending:", b.Pending)
	}

	_ = tracker.Observe(assign.Object{Owner: "tenant", Version: 2, Blocks: granted[0].CIDRs.Prefixes()})
	fmt.Println(len(tracker.Blocks("tenant")), "block")
	// Output:
	// 10.1.0.0/24 draining pending: false
	// 10.2.0.0/24 active pending: true
	// 1 block
}

func ExampleOptions() {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	tracker, _ := assign.New(
		ipam.Config{Pools: []ipam.Pool{{Name: "one", Ranges: []cidr.Range{cidr.MustParseRange("192.0.2.1")}, IPv4Bits: 32}}},
		assign.Options{ReuseDelay: time.Minute, Now: func() time.Time { return now }}) // or time.Now
	_, _ = tracker.Sync(func() ([]assign.Object, error) { return nil, nil })
	_, _ = tracker.Propose(assign.Object{Owner: "first"}, assign.Want{})
	tracker.Forget("first")

	_, err := tracker.Propose(assign.Object{Owner: "second"}, assign.Want{})
	fmt.Println(errors.Is(err, ipam.ErrExhausted), "until", tracker.Blocks("first")[0].Until.Format(time.Kitchen))

	now = now.Add(time.Minute)
	granted, _ := tracker.Propose(assign.Object{Owner: "second"}, assign.Want{})
	fmt.Println(granted[0].CIDRs)
	// Output:
	// true until 12:01PM
	// 192.0.2.1/32
}
