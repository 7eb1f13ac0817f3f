package main

import (
	"math/rand/v2"
	"runtime"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// indexedKind is our allocator after a call of Holders has built its index.
var indexedKind = allocatorKind{"with the index", func(pool ipam.Pool, nodeCount int, existing []ipam.Allocation) func() allocator {
	start := prepareOurs(pool, nodeCount, existing)
	return func() allocator {
		a := start().(ourAllocator)
		a.Holders(cidr.RangeFrom(pool.Ranges[0].From(), pool.Ranges[0].From()))
		return a
	}
}}

// holderIndexRows show what Holders costs, and what its index costs other calls.
func holderIndexRows() []row {
	const queries, writes = "Holders, 65,536 holders, ns per query", "Holders' index, ns per node"
	const memory = "Holders' index, bytes per holder"
	return []row{
		kindsRow(queries, "IPv4", fullIPv4, 16, holdersQueries, ourKind),
		kindsRow(queries, "every second /25 held", fragmented, 16, holdersQueries, ourKind),
		kindsRow(queries, "/64s at random in a /32", sparseIPv6, 16, holdersQueries, ourKind),
		kindsRow(writes, "restart", fullIPv4, 16, restart, ourKind, indexedKind),
		kindsRow(writes, "release and allocate, nearly full", nearlyFull(fullIPv4), 16, churn(sameUIDs, 1, 1<<16), ourKind, indexedKind),
		kindsRow(memory, "IPv4", fullIPv4, 16, holderBytes, ourKind, indexedKind),
		kindsRow(memory, "/64s at random in a /32", sparseIPv6, 16, holderBytes, ourKind, indexedKind),
	}
}

// holdersQueries asks who holds each held block, in random order.
func holdersQueries(c cluster, kind allocatorKind) func() float64 {
	a := c.prepareFill(kind)().(ourAllocator)
	held := a.Allocations()
	ranges := make([]cidr.Range, len(held))
	for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(len(held)) {
		ranges[i] = held[at].CIDRs.Ranges()[0]
	}
	return func() float64 {
		runtime.GC()
		return warmNsPerOp(len(ranges), func() {
			for _, r := range ranges {
				if len(a.Holders(r)) == 0 {
					panic("a held block has no holder")
				}
			}
		})
	}
}
