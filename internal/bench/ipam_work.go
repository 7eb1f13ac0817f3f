package main

import (
	"encoding/hex"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"example.com/cidrplan/ipam"
)

// A cluster is a pool, and nodes to take its blocks.
type cluster struct {
	pool  ipam.Pool
	nodes []node
	// fixed is held from the start and never released.
	fixed []ipam.Allocation
}

// A work makes the sampler for one kind of allocator on a cluster.
type work func(c cluster, kind allocatorKind) (sample func() float64)

// newUID returns 36 random characters, as long as a Kubernetes UID.
func newUID(source *rand.ChaCha8) string {
	var raw [18]byte
	must(source.Read(raw[:]))
	return hex.EncodeToString(raw[:])
}

func newNodes(n int) []node {
	source := rand.NewChaCha8([32]byte{1})
	nodes := make([]node, n)
	for i := range nodes {
		nodes[i] = node{newUID(source), i}
	}
	return nodes
}

func (c cluster) prepareFill(kind allocatorKind) func() allocator {
	start := kind.prepare(c.pool, len(c.nodes), c.fixed)
	return func() allocator {
		a := start()
		for _, n := range c.nodes {
			a.allocate(n)
		}
		return a
	}
}

// timeBuild times build, and starts it with no garbage left by others.
func timeBuild(ops int, build func() allocator) func() float64 {
	return func() float64 {
		runtime.GC()
		return nsPerOp(ops, func() { build() })
	}
}

func fill(c cluster, kind allocatorKind) func() float64 {
	return timeBuild(len(c.nodes), c.prepareFill(kind))
}

// restart loads a filled cluster's holders as a node list has them: in no
// order of address, and with no pool names.
func restart(c cluster, kind allocatorKind) func() float64 {
	existing := c.prepareFill(ourKind)().(ourAllocator).Allocations()
	for i := range existing {
		// Names lie in memory in list order, as they do once a list is decoded.
		existing[i] = ipam.Allocation{Owner: string([]byte(existing[i].Owner)), CIDRs: existing[i].CIDRs}
	}
	return timeBuild(len(existing), kind.prepare(c.pool, len(existing), existing))
}

func holderBytes(c cluster, kind allocatorKind) func() float64 {
	build := c.prepareFill(kind)
	return func() float64 { return bytesPer(len(c.nodes)+len(c.fixed), build) }
}

// A replacement is one node leaving, and a new one arriving in its seat.
type replacement struct{ gone, come node }

// A turnover replaces nodes chosen at random.
type turnover struct {
	nodes  []node
	source *rand.ChaCha8
}

func (t turnover) next(count int) []replacement {
	steps := make([]replacement, count)
	for i := range steps {
		n := &t.nodes[rand.New(t.source).IntN(len(t.nodes))]
		// An event carries its own copy of the name, so the allocator has to
		// read the one that it stored to compare them.
		steps[i].gone = node{string([]byte(n.uid)), n.seat}
		n.uid = newUID(t.source)
		steps[i].come = *n
	}
	return steps
}

func replace(a allocator, steps []replacement) {
	for _, step := range steps {
		a.release(step.gone)
		a.allocate(step.come)
	}
}

// churn has goroutines share count replacements a sample, each among its own
// part of the nodes.
func churn(goroutines, count int) work {
	return func(c cluster, kind allocatorKind) func() float64 {
		a := c.prepareFill(kind)()
		var turnovers []turnover
		for part := range slices.Chunk(slices.Clone(c.nodes), (len(c.nodes)+goroutines-1)/goroutines) {
			t := turnover{part, rand.NewChaCha8([32]byte{2, byte(len(turnovers))})}
			replace(a, t.next(1000)) // scatters the free blocks
			turnovers = append(turnovers, t)
		}
		return func() float64 {
			var jobs []func()
			for _, t := range turnovers {
				steps := t.next(count / goroutines)
				jobs = append(jobs, func() { replace(a, steps) })
			}
			runtime.GC()
			return nsPerOp(count, func() { together(jobs) })
		}
	}
}

func together(jobs []func()) {
	var running sync.WaitGroup
	for _, job := range jobs[1:] {
		running.Go(job)
	}
	jobs[0]()
	running.Wait()
}
