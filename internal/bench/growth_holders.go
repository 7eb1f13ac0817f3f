package main

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A scenario is an allocator, and what it was started with.
type scenario struct {
	*ipam.Allocator
	cfg  ipam.Config
	held []ipam.Allocation
}

func newScenario(cfg ipam.Config, held []ipam.Allocation) scenario {
	return scenario{must(ipam.New(cfg, held...)), cfg, held}
}

// holdersOf returns an owner for each of the ranges, which are prefixes.
func holdersOf(ranges []cidr.Range) []ipam.Allocation {
	held := make([]ipam.Allocation, len(ranges))
	for i, n := range newNodes(len(ranges)) {
		held[i] = ipam.Allocation{Owner: n.uid, CIDRs: must(cidr.NewDualStack(ranges[i].Prefixes()...))}
	}
	return held
}

func widePool() ipam.Config {
	return ipam.Config{Pools: []ipam.Pool{{Name: "wide", Ranges: wideRange()}}}
}

// once returns a job that does work on a scenario.
func once(name string, setUp func(n int) scenario, work func(scenario)) growthJob {
	return growthJob{name, func(n int) func() {
		s := setUp(n)
		return func() { work(s) }
	}}
}

// forEachHolder returns a job that does work for each holder of a scenario.
func forEachHolder(name string, setUp func(n int) scenario, work func(scenario, ipam.Allocation)) growthJob {
	return once(name, setUp, func(s scenario) {
		for _, held := range s.held {
			work(s, held)
		}
	})
}

func (s scenario) restart()     { must(ipam.New(s.cfg, s.held...)) }
func (s scenario) reconfigure() { check(s.Reconfigure(s.Config())) }
func (s scenario) sync(to []ipam.Allocation) {
	must(s.Sync(func() ([]ipam.Allocation, error) { return to, nil }))
}
func (s scenario) refuseClaim(h ipam.Allocation) {
	mustFail(s.Claim(ipam.Request{Owner: "late"}, h.CIDRs))
}

// reload runs every call that reads all holders against the config.
func (s scenario) reload() {
	s.restart()
	s.sync(nil)
	s.sync(s.held)
	s.reconfigure()
}

// reclaim releases a holder and claims its block again.
func (s scenario) reclaim(h ipam.Allocation) {
	s.Release(h.Owner)
	must(s.Claim(ipam.Request{Owner: h.Owner}, h.CIDRs))
}

// report runs every call that describes the pools.
func (s scenario) report() {
	s.Usage()
	s.Free(s.cfg.Pools[0].Name)
}

func holderJobs() []growthJob {
	spaced := func(n int) scenario { return newScenario(widePool(), holdersOf(spacedRanges(n))) }
	packed := func(n int) scenario {
		ranges := make([]cidr.Range, n)
		for i := range ranges {
			ranges[i] = nthRange(24, i)
		}
		return newScenario(widePool(), holdersOf(ranges))
	}
	everything := ipam.Allocation{CIDRs: must(cidr.NewDualStack(nthBlock(2, 0)))}
	return []growthJob{
		once("New, Sync and Reconfigure", spaced, scenario.reload),
		once("Allocations and Conflicts", spaced, func(s scenario) { s.Allocations(); s.Conflicts() }),
		once("Usage and Free, n gaps", spaced, scenario.report),
		forEachHolder("Usage and Free n times, no gaps", packed, func(s scenario, _ ipam.Allocation) { s.report() }),
		forEachHolder("Lookup, Release, Peek, Allocate and Occupy for each", spaced, func(s scenario, h ipam.Allocation) {
			s.Lookup(h.Owner)
			s.Release(h.Owner)
			must(s.Peek(ipam.Request{Owner: h.Owner}))
			must(s.Allocate(ipam.Request{Owner: h.Owner}))
			must(s.Occupy(h.Owner, h.CIDRs))
		}),
		forEachHolder("Resize for each, and Usage", spaced, func(s scenario, h ipam.Allocation) {
			must(s.Resize(h.Owner, cidr.IPv4, 23))
			s.Usage()
		}),
		once("MarshalJSON and UnmarshalJSON", spaced, func(s scenario) { check(s.UnmarshalJSON(must(s.MarshalJSON()))) }),
		forEachHolder("Release and Claim for each", spaced, scenario.reclaim),
		forEachHolder("Holders for each", spaced, func(s scenario, h ipam.Allocation) { s.Holders(h.CIDRs.Ranges()[0]) }),
		once("Holders of everything", spaced, func(s scenario) { s.Holders(wideRange()[0]) }),
		forEachHolder("a refused Claim of each block", spaced, scenario.refuseClaim),
		forEachHolder("n refused Claims of a block over all, under churn", spaced, func(s scenario, h ipam.Allocation) {
			s.refuseClaim(everything)
			s.reclaim(h)
		}),
	}
}

func sharerJobs() []growthJob {
	shared := func(n int) scenario {
		return newScenario(widePool(), holdersOf(slices.Repeat([]cidr.Range{nthRange(24, 0)}, n)))
	}
	return []growthJob{
		once("New, Sync and Reconfigure", shared, scenario.reload),
		forEachHolder("Holders of the next block, n times", shared, func(s scenario, _ ipam.Allocation) { s.Holders(nthRange(24, 1)) }),
		forEachHolder("a refused Claim, then Release, for each", shared, func(s scenario, h ipam.Allocation) {
			s.refuseClaim(h)
			s.Release(h.Owner)
		}),
	}
}
