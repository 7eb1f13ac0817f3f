package main

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A scene is an allocator, and what it was started with.
type scene struct {
	*ipam.Allocator
	cfg  ipam.Config
	held []ipam.Allocation
}

func newScene(cfg ipam.Config, held []ipam.Allocation) scene {
	return scene{must(ipam.New(cfg, held...)), cfg, held}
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

// once returns a job that does work on a scene.
func once(name string, setUp func(n int) scene, work func(scene)) growthJob {
	return growthJob{name, func(n int) func() {
		s := setUp(n)
		return func() { work(s) }
	}}
}

// forEachHolder returns a job that does work for each holder of a scene.
func forEachHolder(name string, setUp func(n int) scene, work func(scene, ipam.Allocation)) growthJob {
	return once(name, setUp, func(s scene) {
		for _, held := range s.held {
			work(s, held)
		}
	})
}

func (s scene) restart()     { must(ipam.New(s.cfg, s.held...)) }
func (s scene) reconfigure() { check(s.Reconfigure(s.Config())) }
func (s scene) sync(to []ipam.Allocation) {
	must(s.Sync(func() ([]ipam.Allocation, error) { return to, nil }))
}
func (s scene) refuseClaim(h ipam.Allocation) {
	mustFail(s.Claim(ipam.Request{Owner: "late"}, h.CIDRs))
}

// reload runs every call that reads all holders against the config.
func (s scene) reload() {
	s.restart()
	s.sync(nil)
	s.sync(s.held)
	s.reconfigure()
}

// reclaim releases a holder and claims its block again.
func (s scene) reclaim(h ipam.Allocation) {
	s.Release(h.Owner)
	must(s.Claim(ipam.Request{Owner: h.Owner}, h.CIDRs))
}

// report runs every call that describes the pools.
func (s scene) report() {
	s.Usage()
	s.Free(s.cfg.Pools[0].Name)
}

func holderJobs() []growthJob {
	spaced := func(n int) scene { return newScene(widePool(), holdersOf(spacedRanges(24, n))) }
	packed := func(n int) scene {
		ranges := make([]cidr.Range, n)
		for i := range ranges {
			ranges[i] = nthRange(24, i)
		}
		return newScene(widePool(), holdersOf(ranges))
	}
	everything := ipam.Allocation{CIDRs: must(cidr.NewDualStack(nthBlock(2, 0)))}
	return []growthJob{
		once("New, Sync and Reconfigure", spaced, scene.reload),
		once("Allocations and Conflicts", spaced, func(s scene) { s.Allocations(); s.Conflicts() }),
		once("Usage and Free, n gaps", spaced, scene.report),
		forEachHolder("Usage and Free n times, no gaps", packed, func(s scene, _ ipam.Allocation) { s.report() }),
		forEachHolder("Lookup, Release, Peek, Allocate and Occupy for each", spaced, func(s scene, h ipam.Allocation) {
			s.Lookup(h.Owner)
			s.Release(h.Owner)
			must(s.Peek(ipam.Request{Owner: h.Owner}))
			must(s.Allocate(ipam.Request{Owner: h.Owner}))
			must(s.Occupy(h.Owner, h.CIDRs))
		}),
		forEachHolder("Release and Claim for each", spaced, scene.reclaim),
		forEachHolder("Holders for each", spaced, func(s scene, h ipam.Allocation) { s.Holders(h.CIDRs.Ranges()[0]) }),
		once("Holders of everything", spaced, func(s scene) { s.Holders(wideRange()[0]) }),
		forEachHolder("a refused Claim of each block", spaced, scene.refuseClaim),
		forEachHolder("n refused Claims of a block over all, under churn", spaced, func(s scene, h ipam.Allocation) {
			s.refuseClaim(everything)
			s.reclaim(h)
		}),
	}
}

func sharerJobs() []growthJob {
	shared := func(n int) scene {
		return newScene(widePool(), holdersOf(slices.Repeat([]cidr.Range{nthRange(24, 0)}, n)))
	}
	return []growthJob{
		once("New, Sync and Reconfigure", shared, scene.reload),
		forEachHolder("Holders of the next block, n times", shared, func(s scene, _ ipam.Allocation) { s.Holders(nthRange(24, 1)) }),
		forEachHolder("a refused Claim, then Release, for each", shared, func(s scene, h ipam.Allocation) {
			s.refuseClaim(h)
			s.Release(h.Owner)
		}),
	}
}
