package main

import (
	"encoding/hex"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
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

// A workload makes the sampler for one kind of allocator on a cluster.
type workload func(c cluster, kind allocatorKind) (sample func() float64)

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

// timeBuild times build, and starts it with no garbage left by others. A small
// cluster is built repeatedly, so that every sample is long enough to time.
func timeBuild(ops int, build func() allocator) func() float64 {
	repeats := max(1, 1<<16/ops)
	return func() float64 {
		runtime.GC()
		return nsPerOp(ops*repeats, func() {
			for range repeats {
				build()
			}
		})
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
		existing[i] = ipam.Allocation{Owner: strings.Clone(existing[i].Owner), CIDRs: existing[i].CIDRs}
	}
	return timeBuild(len(existing), kind.prepare(c.pool, len(existing), existing))
}

func holderBytes(c cluster, kind allocatorKind) func() float64 {
	build := c.prepareFill(kind)
	return func() float64 { return bytesPer(len(c.nodes)+len(c.fixed), build) }
}

// A turnover prepares, untimed, a job that replaces count of the nodes, each
// chosen at random.
type turnover func(a allocator, nodes []node, source *rand.ChaCha8, count int) (job func())

// sameUIDs has each node leave and come back.
func sameUIDs(a allocator, nodes []node, source *rand.ChaCha8, count int) func() {
	picks := make([]node, count)
	for i := range picks {
		picks[i] = nodes[rand.New(source).IntN(len(nodes))]
	}
	return func() {
		for _, n := range picks {
			a.release(n)
			a.allocate(n)
		}
	}
}

// newUIDs has a new node replace each one. Every event carries its own copy of the
// UID, so the names stream through the cache and end up all over the heap.
func newUIDs(a allocator, nodes []node, source *rand.ChaCha8, count int) func() {
	steps := make([]struct{ gone, come node }, count)
	for i := range steps {
		n := &nodes[rand.New(source).IntN(len(nodes))]
		steps[i].gone = node{strings.Clone(n.uid), n.index}
		n.uid = newUID(source)
		steps[i].come = *n
	}
	return func() {
		for _, step := range steps {
			a.release(step.gone)
			a.allocate(step.come)
		}
	}
}

// churn has goroutines share count replacements a sample, each among its own
// part of the nodes.
func churn(prepare turnover, goroutines, count int) workload {
	return func(c cluster, kind allocatorKind) func() float64 {
		a, nodes, source := c.prepareFill(kind)(), slices.Clone(c.nodes), rand.NewChaCha8([32]byte{2})
		jobs := func() (prepared []func()) {
			for part := range slices.Chunk(nodes, (len(nodes)+goroutines-1)/goroutines) {
				prepared = append(prepared, prepare(a, part, source, count/goroutines))
			}
			return prepared
		}
		return func() float64 {
			if t, ok := a.(*trackedPool); ok {
				t.resync()
			}
			warmUp, timed := jobs(), jobs()
			runtime.GC()
			together(warmUp) // scatters the free blocks, and refills the caches
			return nsPerOp(count, func() { together(timed) })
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
