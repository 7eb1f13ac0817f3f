package main

import (
	"net"
	"sync"

	"go4.org/netipx"
	"k8s.io/kubernetes/pkg/controller/nodeipam/ipam/cidrset"

	"example.com/cidrplan/ipam"
)

// A node is an owner, and its position among the nodes that exist.
type node struct {
	uid   string
	index int
}

// An allocator is what a node controller needs. Its methods panic on failure.
type allocator interface {
	allocate(n node)
	release(n node)
}

// An allocatorKind prepares, untimed, the input in the form that its allocator
// takes. The function that it returns starts one on that input.
type allocatorKind struct {
	name    string
	prepare func(pool ipam.Pool, nodeCount int, existing []ipam.Allocation) (start func() allocator)
}

var (
	ourKind     = allocatorKind{ours, prepareOurs}
	mappedKind  = allocatorKind{"cidrset + map", prepareMapped}
	bareKind    = allocatorKind{"bare cidrset", prepareBare}
	guardedKind = allocatorKind{"cidrset + map + mutex", prepareGuarded}
)

type ourAllocator struct{ *ipam.Allocator }

func prepareOurs(pool ipam.Pool, _ int, existing []ipam.Allocation) func() allocator {
	return func() allocator {
		return ourAllocator{must(ipam.New(ipam.Config{Pools: []ipam.Pool{pool}}, existing...))}
	}
}

func (a ourAllocator) allocate(n node) {
	_, err := a.Allocate(ipam.Request{Owner: n.uid})
	check(err)
}

func (a ourAllocator) release(n node) {
	if _, ok := a.Release(n.uid); !ok {
		panic("released an unknown owner")
	}
}

func newCIDRSet(pool ipam.Pool) *cidrset.CidrSet {
	return must(cidrset.NewCIDRSet(netipx.PrefixIPNet(pool.Ranges[0].Prefixes()[0]), pool.IPv4Bits))
}

func ipNets(existing []ipam.Allocation) []*net.IPNet {
	blocks := make([]*net.IPNet, len(existing))
	for i, e := range existing {
		blocks[i] = netipx.PrefixIPNet(e.CIDRs.Primary())
	}
	return blocks
}

// mappedSet is Kubernetes' allocator with the map that a controller needs to
// be idempotent and to release by owner.
type mappedSet struct {
	set    *cidrset.CidrSet
	blocks map[string]*net.IPNet
}

func prepareMapped(pool ipam.Pool, _ int, existing []ipam.Allocation) func() allocator {
	blocks := ipNets(existing)
	return func() allocator {
		a := &mappedSet{newCIDRSet(pool), make(map[string]*net.IPNet, len(existing))}
		for i, block := range blocks {
			check(a.set.Occupy(block))
			a.blocks[existing[i].Owner] = block
		}
		return a
	}
}

func (a *mappedSet) allocate(n node) {
	if _, held := a.blocks[n.uid]; !held {
		a.blocks[n.uid] = must(a.set.AllocateNext())
	}
}

func (a *mappedSet) release(n node) {
	check(a.set.Release(a.blocks[n.uid]))
	delete(a.blocks, n.uid)
}

// bareSet is Kubernetes' allocator for a caller that knows each node's block.
type bareSet struct {
	set    *cidrset.CidrSet
	blocks []*net.IPNet // by index
}

func prepareBare(pool ipam.Pool, nodeCount int, existing []ipam.Allocation) func() allocator {
	blocks := append(ipNets(existing), make([]*net.IPNet, nodeCount-len(existing))...)
	return func() allocator {
		a := &bareSet{newCIDRSet(pool), blocks}
		for _, block := range blocks[:len(existing)] {
			check(a.set.Occupy(block))
		}
		return a
	}
}

func (a *bareSet) allocate(n node) { a.blocks[n.index] = must(a.set.AllocateNext()) }
func (a *bareSet) release(n node)  { check(a.set.Release(a.blocks[n.index])) }

// guardedSet is a mappedSet that goroutines can share.
type guardedSet struct {
	mu    sync.Mutex
	inner allocator
}

func prepareGuarded(pool ipam.Pool, nodeCount int, existing []ipam.Allocation) func() allocator {
	start := prepareMapped(pool, nodeCount, existing)
	return func() allocator { return &guardedSet{inner: start()} }
}

func (a *guardedSet) allocate(n node) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inner.allocate(n)
}

func (a *guardedSet) release(n node) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inner.release(n)
}
