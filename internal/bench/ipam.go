package main

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

func ipamSuite(yield func(row) bool) {
	for _, r := range slices.Concat(comparisonRows(), addressRows(), holderIndexRows(), largePoolRows(), allocatorMemoryRows()) {
		if !yield(r) {
			return
		}
	}
}

// A clusterShape makes a cluster with 2^log holders.
type clusterShape func(log int) cluster

func poolOf(prefixes ...netip.Prefix) ipam.Pool {
	pool := ipam.Pool{Name: "pods", IPv4Bits: 24}
	for _, p := range prefixes {
		pool.Ranges = append(pool.Ranges, cidr.RangeOfPrefix(p))
	}
	return pool
}

// ipv4Space holds 2^log /24s: 10.0.0.0/8 for 65,536 of them.
func ipv4Space(log int) netip.Prefix {
	return netip.PrefixFrom(netip.MustParseAddr("10.0.0.0"), 24-log).Masked()
}

func fullIPv4(log int) cluster {
	return cluster{pool: poolOf(ipv4Space(log)), nodes: newNodes(1 << log)}
}

func nearlyFull(shape clusterShape) clusterShape {
	return func(log int) cluster {
		c := shape(log)
		c.nodes = c.nodes[:len(c.nodes)-max(1, len(c.nodes)/1000)]
		return c
	}
}

func fullDualStack(log int) cluster {
	return cluster{pool: poolOf(ipv4Space(log), netip.PrefixFrom(netip.MustParseAddr("fd00::"), 64-log)), nodes: newNodes(1 << log)}
}

func wideIPv6(log int) cluster {
	return cluster{pool: poolOf(netip.MustParsePrefix("2001:db8::/32")), nodes: newNodes(1 << log)}
}

// fragmented holds every second /25, except in 1,024 /24s chosen at random,
// which are the only ones left for the nodes.
func fragmented(log int) cluster {
	const whole = 1024
	c := fullIPv4(log)
	for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(1 << log)[whole:] {
		half := must(cidr.NewDualStack(must(cidr.Subnet(ipv4Space(log), 25, 2*uint64(at)))))
		c.fixed = append(c.fixed, ipam.Allocation{Owner: c.nodes[whole+i].uid, CIDRs: half})
	}
	c.nodes = c.nodes[:whole]
	return c
}

// sparseIPv6 holds /64s at random in a /32, so that hardly any two share a leaf.
func sparseIPv6(log int) cluster {
	c := wideIPv6(log)
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range c.nodes {
		block := must(cidr.Subnet(c.pool.Ranges[0].Prefixes()[0], 64, uint64(random.Uint32())))
		c.fixed = append(c.fixed, ipam.Allocation{Owner: n.uid, CIDRs: must(cidr.NewDualStack(block))})
	}
	c.nodes = nil
	return c
}

func kindsRow(table, name string, shape clusterShape, log int, w workload, kinds ...allocatorKind) row {
	return row{table, name, func() (contenders []contender) {
		c := shape(log)
		for _, kind := range kinds {
			contenders = append(contenders, contender{name: kind.name, sample: w(c, kind)})
		}
		return contenders
	}}
}

func comparisonRows() (rows []row) {
	all := []allocatorKind{ourKind, mappedKind, bareKind, ciliumKind}
	for _, log := range []int{8, 13, 16} {
		table := "Allocator, " + thousands(1<<log) + " blocks, ns per node"
		rows = append(rows,
			kindsRow(table, "fill from empty", fullIPv4, log, fill, all...),
			kindsRow(table, "restart", fullIPv4, log, restart, all...),
			kindsRow(table, "release and allocate, nearly full", nearlyFull(fullIPv4), log, churn(sameUIDs, 1, 1<<15), all...),
			kindsRow(table, "release and allocate, completely full", fullIPv4, log, churn(sameUIDs, 1, 1<<11), all...),
			kindsRow(table, "nearly full, with new UIDs", nearlyFull(fullIPv4), log, churn(newUIDs, 1, 1<<15), all...))
	}
	return append(rows, kindsRow("Allocator, two goroutines, ns per node", "release and allocate, nearly full",
		nearlyFull(fullIPv4), 16, churn(sameUIDs, 2, 1<<15), ourKind, guardedKind, bareKind))
}

// addressRows has a /16 of single addresses, as for Services or containers.
func addressRows() []row {
	const table = "Allocator, 65,536 single addresses, ns per owner"
	all := []allocatorKind{ourKind, serviceKind, mobyKind, bareMobyKind}
	return []row{
		kindsRow(table, "fill from empty", nearlyFull(fullOfAddresses), 16, fill, all...),
		kindsRow(table, "restart", nearlyFull(fullOfAddresses), 16, restart, all...),
		kindsRow(table, "release and allocate, nearly full", nearlyFull(fullOfAddresses), 16, churn(sameUIDs, 1, 1<<15), all...),
		kindsRow(table, "nearly full, with new UIDs", nearlyFull(fullOfAddresses), 16, churn(newUIDs, 1, 1<<15), all...),
	}
}

func fullOfAddresses(log int) cluster {
	c := cluster{pool: poolOf(netip.PrefixFrom(netip.MustParseAddr("10.0.0.0"), 32-log)), nodes: newNodes(1 << log)}
	c.pool.IPv4Bits = 32
	return c
}

func largePoolRows() []row {
	atTwoSizes := func(name string, shape clusterShape, w workload) row {
		return row{"Allocator in large pools, ns per node", name, func() (contenders []contender) {
			for _, log := range []int{16, 20} {
				contenders = append(contenders, contender{name: thousands(1<<log) + " holders", sample: w(shape(log), ourKind)})
			}
			return contenders
		}}
	}
	var rows []row
	for _, s := range []struct {
		name  string
		shape clusterShape
	}{{"IPv4", nearlyFull(fullIPv4)}, {"dual-stack", nearlyFull(fullDualStack)}, {"IPv6 /32 in /64s", wideIPv6}} {
		rows = append(rows,
			atTwoSizes(s.name+": fill", s.shape, fill),
			atTwoSizes(s.name+": restart", s.shape, restart),
			atTwoSizes(s.name+": release and allocate", s.shape, churn(sameUIDs, 1, 1<<16)))
	}
	return append(rows,
		atTwoSizes("every second /25 held: restart", fragmented, restart),
		atTwoSizes("every second /25 held: release and allocate a /24", fragmented, churn(sameUIDs, 1, 1<<16)))
}

func allocatorMemoryRows() []row {
	const table = "Allocator memory, bytes per holder, without names"
	rows := []row{
		kindsRow(table, "IPv4", fullIPv4, 16, holderBytes, ourKind, mappedKind),
		kindsRow(table, "dual-stack", fullDualStack, 16, holderBytes, ourKind),
		kindsRow(table, "IPv6 /32 in /64s", wideIPv6, 16, holderBytes, ourKind),
		kindsRow(table, "every second /25 held", fragmented, 16, holderBytes, ourKind),
		kindsRow(table, "/64s at random in a /32", sparseIPv6, 16, holderBytes, ourKind),
	}
	for _, pool := range []ipam.Pool{poolOf(ipv4Space(16)), {Name: "huge", Ranges: []cidr.Range{cidr.MustParseRange("fd00::/8")}, IPv6Bits: 128}} {
		name := pool.Ranges[0].String() + " in /" + strconv.Itoa(pool.IPv4Bits+pool.IPv6Bits) + "s"
		rows = append(rows, row{"Empty allocator, bytes", name, func() []contender {
			return []contender{{name: ours, sample: func() float64 { return bytesPer(1, prepareOurs(pool, 0, nil)) }}}
		}})
	}
	return rows
}
