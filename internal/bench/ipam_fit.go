package main

import (
	"math/rand/v2"

	"example.com/cidrplan/ipam"
)

// fitJobs place blocks of mixed sizes, in a pool that releases leave in pieces.
func fitJobs() (jobs []growthJob) {
	for _, order := range []ipam.Order{ipam.NextFit, ipam.BestFit, ipam.Spread} {
		jobs = append(jobs, growthJob{"/24s to /30s, " + order.String() + ": n grants, then n replacements", func(n int) func() {
			a := must(ipam.New(ipam.Config{Pools: []ipam.Pool{{Name: "wide", Ranges: wideRange(), Order: order}}}))
			nodes, random := newNodes(n), rand.New(rand.NewPCG(1, 2))
			allocate := func(n node) { must(a.Allocate(ipam.Request{Owner: n.uid, IPv4Bits: 24 + random.IntN(7)})) }
			return func() {
				for _, n := range nodes {
					allocate(n)
				}
				for range nodes {
					n := nodes[random.IntN(len(nodes))]
					a.Release(n.uid)
					allocate(n)
				}
			}
		}})
	}
	return jobs
}
