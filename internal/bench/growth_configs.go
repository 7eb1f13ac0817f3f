package main

import (
	"slices"
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A configShape is a config that grows with n, and that has room for exactly one
// block in each of the /24s of spacedRanges(n).
type configShape struct {
	name string
	make func(n int) ipam.Config
}

func configShapes() []configShape {
	onePool := func(p ipam.Pool) []ipam.Pool { return numberedPools(1, func(int) ipam.Pool { return p }) }
	ofRanges := func(order ipam.Order) configShape {
		return configShape{"n ranges, " + order.String(), func(n int) ipam.Config {
			return ipam.Config{Pools: onePool(ipam.Pool{Ranges: spacedRanges(n), Order: order})}
		}}
	}
	excluding := func(order ipam.Order) configShape {
		return configShape{"n excluded ranges, " + order.String(), func(n int) ipam.Config {
			return ipam.Config{Pools: onePool(ipam.Pool{Ranges: hullOf(n), Exclude: oddRanges(n), Order: order})}
		}}
	}
	return []configShape{
		ofRanges(ipam.NextFit), ofRanges(ipam.Lowest), ofRanges(ipam.Highest), ofRanges(ipam.BestFit),
		excluding(ipam.NextFit), excluding(ipam.Lowest), excluding(ipam.Spread),
		{"n reserved ranges", func(n int) ipam.Config {
			return ipam.Config{Pools: onePool(ipam.Pool{Ranges: hullOf(n), Order: ipam.Lowest}), Reserved: oddRanges(n)}
		}},
		{"n pools", func(n int) ipam.Config {
			ranges := spacedRanges(n)
			return ipam.Config{Pools: numberedPools(n, func(i int) ipam.Pool { return ipam.Pool{Ranges: ranges[i : i+1]} })}
		}},
		{"n best-fit pools", func(n int) ipam.Config {
			ranges := spacedRanges(n)
			return ipam.Config{Pools: numberedPools(n, func(i int) ipam.Pool { return ipam.Pool{Ranges: ranges[i : i+1], Order: ipam.BestFit} })}
		}},
		{"n/10 pools on one range", func(n int) ipam.Config {
			pools := numberedPools(n/10, func(int) ipam.Pool { return ipam.Pool{Ranges: hullOf(n)} })
			return ipam.Config{Pools: pools, Reserved: oddRanges(n)}
		}},
		{"n/10 nested pools, half of them draining", func(n int) ipam.Config {
			pools := numberedPools(n/10, func(i int) ipam.Pool { return ipam.Pool{Ranges: hullOf(10 * (i + 1)), Draining: i%2 == 0} })
			return ipam.Config{Pools: pools, Reserved: oddRanges(n)}
		}},
	}
}

func numberedPools(count int, pool func(i int) ipam.Pool) []ipam.Pool {
	pools := make([]ipam.Pool, count)
	for i := range pools {
		pools[i] = pool(i)
		pools[i].Name = strconv.Itoa(i)
	}
	return pools
}

// hullOf returns one range of 2n /24s, over spacedRanges(n) and oddRanges(n).
func hullOf(n int) []cidr.Range {
	return []cidr.Range{cidr.RangeFrom(nthRange(24, 0).From(), nthRange(24, 2*n-1).To())}
}

// oddRanges returns the /24s that follow those of spacedRanges(n).
func oddRanges(n int) []cidr.Range {
	ranges := make([]cidr.Range, n)
	for i := range ranges {
		ranges[i] = nthRange(24, 2*i+1)
	}
	return ranges
}

func configJobs() (jobs []growthJob) {
	for _, shape := range configShapes() {
		jobs = append(jobs, shape.jobs()...)
	}
	return append(jobs, growthJob{"n dual-stack pools, short of one family each: fill", fillUnevenPools})
}

func (shape configShape) jobs() []growthJob {
	full := func(n int) scenario { return newScenario(shape.make(n), holdersOf(spacedRanges(n))) }
	empty := func(n int) scenario {
		s := newScenario(shape.make(n), nil)
		s.held = holdersOf(spacedRanges(n))
		return s
	}
	return []growthJob{
		once(shape.name+": New, Sync, Reconfigure, Usage and Free", full, func(s scenario) { s.reload(); s.report() }),
		forEachHolder(shape.name+": fill", empty, func(s scenario, h ipam.Allocation) { must(s.Allocate(ipam.Request{Owner: h.Owner})) }),
		forEachHolder(shape.name+": Allocate Within, Release and Claim", empty, func(s scenario, h ipam.Allocation) {
			must(s.Allocate(ipam.Request{Owner: h.Owner, Within: h.CIDRs.Ranges()}))
			s.reclaim(h)
		}),
		once(shape.name+": n/10 refusals and replacements", full, func(s scenario) {
			for _, h := range s.held[:len(s.held)/10] {
				mustFail(s.Allocate(ipam.Request{Owner: "late"}))
				s.Release(h.Owner)
				must(s.Allocate(ipam.Request{Owner: h.Owner}))
			}
		}),
	}
}

// fillUnevenPools fills pools that take turns to run out of IPv4 and of IPv6.
func fillUnevenPools(n int) func() {
	a := must(ipam.New(ipam.Config{Pools: numberedPools(n, func(i int) ipam.Pool {
		v4, v6 := []cidr.Range{nthRange(24, 2*i)}, []cidr.Range{nthRange(63, i)}
		if i%2 == 0 {
			v4, v6 = []cidr.Range{nthRange(23, i)}, []cidr.Range{nthRange(64, 2*i)}
		}
		return ipam.Pool{Ranges: slices.Concat(v4, v6)}
	})}))
	nodes := newNodes(n)
	return func() {
		for _, node := range nodes {
			must(a.Allocate(ipam.Request{Owner: node.uid}))
		}
	}
}
