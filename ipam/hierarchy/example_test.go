package hierarchy_test

import (
	"cmp"
	"fmt"
	"log"
	"net/netip"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
	"example.com/cidrplan/ipam/plan"
)

func Example() {
	tree, err := hierarchy.New(netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("2001:db8::/32"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tree.Ensure("eu", hierarchy.Size{IPv4Bits: 12, IPv6Bits: 40}))
	fmt.Println(tree.Ensure("eu/prod", hierarchy.Size{IPv4Bits: 16, IPv6Bits: 56}))
	fmt.Println(tree.Ensure("eu/test", hierarchy.Size{IPv4Bits: 20}))
	fmt.Println(tree.Find(netip.MustParseAddr("10.1.2.3")))
	// Output:
	// {eu [10.0.0.0/12 2001:db8::/40]} <nil>
	// {eu/prod [10.0.0.0/16 2001:db8::/56]} <nil>
	// {eu/test [10.1.0.0/20]} <nil>
	// {eu/test [10.1.0.0/20]} true
}

// The use of each level, as a tree.
func ExampleTree_Usage() {
	tree, err := hierarchy.New(netip.MustParsePrefix("10.0.0.0/14"))
	if err != nil {
		log.Fatal(err)
	}
	for _, path := range []string{"prod", "prod/a", "prod/a/db", "prod/b", "test"} {
		if _, err := tree.Ensure(path, hierarchy.Size{IPv4Bits: 16 + 3*strings.Count(path, "/")}); err != nil {
			log.Fatal(err)
		}
	}
	for n := range tree.All() {
		indent, name := "", "all"
		if n.Path != "" {
			names := strings.Split(n.Path, "/")
			indent, name = strings.Repeat("  ", len(names)), names[len(names)-1]
		}
		for _, u := range tree.Usage(n.Path) {
			fmt.Printf("%-9s %6d of %6d free, the largest block is %v\n", indent+name, u.Free, u.Addresses, u.LargestFree)
		}
	}
	// Output:
	// all       131072 of 262144 free, the largest block is 10.2.0.0/15
	//   prod     49152 of  65536 free, the largest block is 10.0.128.0/17
	//     a       7168 of   8192 free, the largest block is 10.0.16.0/20
	//       db    1024 of   1024 free, the largest block is 10.0.0.0/22
	//     b       8192 of   8192 free, the largest block is 10.0.32.0/19
	//   test     65536 of  65536 free, the largest block is 10.1.0.0/16
}

// A subnet for 252 hosts on AWS, which keeps the first four addresses and the
// last, and has no subnet smaller than a /28. A /24 is one address short.
func ExampleTree_Ensure_hosts() {
	const hosts, head, tail, smallest = 252, 4, 1, 28
	vpc, err := hierarchy.New(netip.MustParsePrefix("10.0.0.0/16"))
	if err != nil {
		log.Fatal(err)
	}
	bits, err := cidr.BitsFor(cidr.IPv4, hosts+head+tail)
	if err != nil {
		log.Fatal(err)
	}
	web, err := vpc.Ensure("web", hierarchy.Size{IPv4Bits: min(bits, smallest)})
	if err != nil {
		log.Fatal(err)
	}
	usable := cidr.Usable(web.Blocks[0], head, tail)
	fmt.Println(web.Blocks[0], "has", usable.Size(), "for hosts:", usable)
	// Output: 10.0.0.0/23 has 507 for hosts: 10.0.0.4-10.0.1.254
}

// A cluster gets a network of its own, which plan.Design divides. Both steps
// give the same result on every run.
func Example_cluster() {
	tree, err := hierarchy.New(netip.MustParsePrefix("10.0.0.0/8"))
	if err != nil {
		log.Fatal(err)
	}
	if err := tree.Import("office", netip.MustParsePrefix("10.0.0.0/16")); err != nil {
		log.Fatal(err)
	}
	space, err := tree.Ensure("cluster-1", hierarchy.Size{IPv4Bits: 15})
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := plan.Design(plan.Needs{Nodes: 200, Within: []cidr.Range{cidr.RangeOfPrefix(space.Blocks[0])}})
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range cluster.Networks {
		path := fmt.Sprintf("%s/%v", space.Path, n.Role)
		if err := tree.Import(path, n.Range.Prefixes()...); err != nil {
			log.Fatal(err)
		}
		fmt.Println(path, n.Range)
	}
	fmt.Println(tree.Ensure("cluster-1/node", hierarchy.Size{IPv4Bits: 23}))
	// Output:
	// cluster-1/pod 10.2.0.0/16
	// cluster-1/service 10.3.0.0/20
	// {cluster-1/node [10.3.16.0/23]} <nil>
}

// Best fit packs blocks together, and Spread leaves each room to grow.
func ExampleTree_Resize() {
	for _, order := range []ipam.Order{ipam.BestFit, ipam.Spread} {
		vpc, err := hierarchy.New(netip.MustParsePrefix("10.0.0.0/16"))
		if err != nil {
			log.Fatal(err)
		}
		web, webErr := vpc.Ensure("web", hierarchy.Size{IPv4Bits: 24, Order: order})
		_, dbErr := vpc.Ensure("db", hierarchy.Size{IPv4Bits: 24, Order: order})
		if err := cmp.Or(webErr, dbErr); err != nil {
			log.Fatal(err)
		}
		if grown, err := vpc.Resize("web", web.Blocks[0], 22); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(grown)
		}
	}
	// Output:
	// ipam: conflict: "web" cannot grow to 10.0.0.0/22, since "db" holds 10.0.1.0/24; call Extend for another block
	// 10.0.0.0/22
}
