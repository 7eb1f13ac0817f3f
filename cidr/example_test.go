package cidr_test

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/netip"

	"example.com/cidrplan/cidr"
)

func Example() {
	services, err := cidr.ParseDualStack("10.96.0.0/12,fd00:10:96::/112")
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range services.Prefixes() {
		dns, err := cidr.Host(p, 10)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(cidr.FamilyOf(dns), "DNS is at", dns)
	}
	// Output:
	// IPv4 DNS is at 10.96.0.10
	// IPv6 DNS is at fd00:10:96::a
}

func ExampleParsePrefix() {
	_, err := cidr.ParsePrefix("10.33.0.0/14")
	fmt.Println(err)

	var parseErr *cidr.ParseError
	if errors.As(err, &parseErr) {
		fmt.Println(parseErr.Suggestion)
	}
	// Output:
	// cidr: "10.33.0.0/14": the address has bits set beyond the prefix length; did you mean 10.32.0.0/14?
	// 10.32.0.0/14
}

// The API server accepts pod CIDRs like these. An allocator that dropped them
// would hand their addresses out again.
func ExampleParseDualStackLenient() {
	podCIDRs := []string{"010.244.001.7/24", "FD00:10:244:1::/64"}
	fmt.Println(cidr.ParseDualStackLenient(podCIDRs...))
	// Output: 10.244.1.0/24,fd00:10:244:1::/64 <nil>
}

func ExampleParseRanges() {
	fmt.Println(cidr.ParseRanges("192.0.2.10 - 192.0.2.20, 192.0.2.99 2001:db8::/120"))
	// Output: [192.0.2.10-192.0.2.20 192.0.2.99/32 2001:db8::/120] <nil>
}

func ExampleRange_Prefixes() {
	fmt.Println(cidr.MustParseRange("192.0.2.10-192.0.2.20").Prefixes())
	// Output: [192.0.2.10/31 192.0.2.12/30 192.0.2.16/30 192.0.2.20/32]
}

func ExampleDualStack_flag() {
	var pods cidr.DualStack
	flags := flag.NewFlagSet("controller", flag.ExitOnError)
	flags.TextVar(&pods, "cluster-cidr", cidr.DualStack{}, "the pod range of each family")
	if err := flags.Parse([]string{"--cluster-cidr=fd00:10:244::/56,10.244.0.0/16"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(pods.Primary())
	fmt.Println(pods.Get(cidr.IPv4))
	// Output:
	// fd00:10:244::/56
	// 10.244.0.0/16 true
}

func ExampleSubnets() {
	zones, err := cidr.Subnets(netip.MustParsePrefix("10.0.0.0/16"), 18)
	if err != nil {
		log.Fatal(err)
	}
	for zone := range zones {
		fmt.Println(zone)
	}
	// Output:
	// 10.0.0.0/18
	// 10.0.64.0/18
	// 10.0.128.0/18
	// 10.0.192.0/18
}

func ExampleSubtract() {
	vpc := []cidr.Range{cidr.MustParseRange("10.0.0.0/16")}
	used := []cidr.Range{cidr.MustParseRange("10.0.0.0/18"), cidr.MustParseRange("10.0.128.0/20")}
	fmt.Println(cidr.Subtract(vpc, used))
	// Output: [10.0.64.0/18 10.0.144.0-10.0.255.255]
}

// Subnets for nodes, pods and services in a VPC, around one that exists. A
// length that is appended later moves none of them.
func ExampleFit() {
	vpc := []cidr.Range{cidr.MustParseRange("10.0.0.0/16")}
	used := []cidr.Range{cidr.MustParseRange("10.0.0.0/24")}
	fmt.Println(cidr.Fit(vpc, used, 24, 17, 20))
	fmt.Println(cidr.Fit(vpc, used, 24, 17, 20, 19))
	// Output:
	// [10.0.1.0/24 10.0.128.0/17 10.0.16.0/20] <nil>
	// [10.0.1.0/24 10.0.128.0/17 10.0.16.0/20 10.0.32.0/19] <nil>
}

// The subnets of Terraform's cidrsubnets("10.1.0.0/16", 4, 4, 8, 4).
func ExampleSequence() {
	fmt.Println(cidr.Sequence(netip.MustParsePrefix("10.1.0.0/16"), 20, 20, 24, 20))
	// Output: [10.1.0.0/20 10.1.16.0/20 10.1.32.0/24 10.1.48.0/20] <nil>
}

func ExampleSubnetIndex() {
	fmt.Println(cidr.SubnetIndex(netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("10.244.17.0/24")))
	// Output: 17 <nil>
}

// AWS keeps the first four addresses of a subnet, and the last.
func ExampleUsable() {
	hosts := cidr.Usable(netip.MustParsePrefix("10.0.1.0/28"), 4, 1)
	fmt.Println(hosts, hosts.Size())
	// Output: 10.0.1.4-10.0.1.14 11
}

func ExampleRange_Addrs() {
	pool := cidr.MustParseRange("192.0.2.254-192.0.3.0")
	for a := range pool.Addrs() {
		offset, _ := pool.Offset(a)
		fmt.Println(offset, a)
	}
	// Output:
	// 0 192.0.2.254
	// 1 192.0.2.255
	// 2 192.0.3.0
}

// net.ParseIP returns 16 bytes for IPv4 too.
func ExamplePrefixOfIPNet() {
	fmt.Println(cidr.PrefixOfIPNet(&net.IPNet{IP: net.ParseIP("10.1.2.3"), Mask: net.CIDRMask(16, 32)}))
	// Output: 10.1.0.0/16 <nil>
}
