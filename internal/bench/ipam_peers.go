package main

import (
	"net/netip"

	ciliumset "github.com/cilium/cilium/pkg/ipam/cidrset"
	mobybitmap "github.com/docker/docker/libnetwork/bitmap"
	servicebitmap "k8s.io/kubernetes/pkg/registry/core/service/allocator"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// These peers come closest: they record no metrics, and two of them deal in bare numbers.
var (
	ciliumKind   = allocatorKind{"Cilium's cidrset + map", withMap(ciliumPeer)}
	serviceKind  = allocatorKind{"service bitmap + map", withMap(servicePeer)}
	mobyKind     = allocatorKind{"moby bitmap + map", withMap(mobyPeer)}
	bareMobyKind = allocatorKind{"bare moby bitmap", withoutMap(mobyPeer)}
)

// A peer is an allocator that knows no owners, and calls its blocks B.
type peer[B any] struct {
	next            func() B
	occupy, release func(B)
}

// A peerKind returns functions that start a peer on a pool, and convert a block for it.
type peerKind[B any] func(pool ipam.Pool) (start func() peer[B], convert func(netip.Prefix) B)

func ciliumPeer(pool ipam.Pool) (func() peer[netip.Prefix], func(netip.Prefix) netip.Prefix) {
	whole := pool.Ranges[0].Prefixes()[0]
	return func() peer[netip.Prefix] {
		set := must(ciliumset.NewCIDRSet(whole, pool.IPv4Bits))
		return peer[netip.Prefix]{
			next:    func() netip.Prefix { return must(set.AllocateNext()) },
			occupy:  func(p netip.Prefix) { check(set.Occupy(p)) },
			release: func(p netip.Prefix) { check(set.Release(p)) },
		}
	}, func(p netip.Prefix) netip.Prefix { return p }
}

func offsetIn(pool ipam.Pool, p netip.Prefix) uint64 {
	return cidr.RangeFrom(pool.Ranges[0].From(), p.Addr()).Size().Uint64() - 1
}

// servicePeer picks at random, as the API server's allocator of cluster IPs does.
func servicePeer(pool ipam.Pool) (func() peer[int], func(netip.Prefix) int) {
	size := int(pool.Ranges[0].Size().Int64())
	return func() peer[int] {
		bitmap := servicebitmap.NewAllocationMap(size, pool.Name)
		return peer[int]{
			next: func() int {
				offset, ok, err := bitmap.AllocateNext()
				if check(err); !ok {
					panic("the service bitmap is full")
				}
				return offset
			},
			occupy:  func(offset int) { must(bitmap.Allocate(offset)) },
			release: func(offset int) { check(bitmap.Release(offset)) },
		}
	}, func(p netip.Prefix) int { return int(offsetIn(pool, p)) }
}

// mobyPeer continues after the last address, as NextFit does. It takes no lock.
func mobyPeer(pool ipam.Pool) (func() peer[uint64], func(netip.Prefix) uint64) {
	size := pool.Ranges[0].Size().Uint64()
	return func() peer[uint64] {
		bitmap := mobybitmap.New(size)
		return peer[uint64]{
			next:    func() uint64 { return must(bitmap.SetAny(true)) },
			occupy:  func(offset uint64) { check(bitmap.Set(offset)) },
			release: func(offset uint64) { check(bitmap.Unset(offset)) },
		}
	}, func(p netip.Prefix) uint64 { return offsetIn(pool, p) }
}

func convertAll[B any](existing []ipam.Allocation, convert func(netip.Prefix) B) []B {
	blocks := make([]B, len(existing))
	for i, e := range existing {
		blocks[i] = convert(e.CIDRs.Primary())
	}
	return blocks
}

// mappedPeer is a peer with the map that makes it idempotent, and lets it release by owner.
type mappedPeer[B any] struct {
	peer   peer[B]
	blocks map[string]B
}

func withMap[B any](kind peerKind[B]) func(ipam.Pool, int, []ipam.Allocation) func() allocator {
	return func(pool ipam.Pool, _ int, existing []ipam.Allocation) func() allocator {
		start, convert := kind(pool)
		blocks := convertAll(existing, convert)
		return func() allocator {
			a := &mappedPeer[B]{start(), make(map[string]B, len(existing))}
			for i, block := range blocks {
				a.peer.occupy(block)
				a.blocks[existing[i].Owner] = block
			}
			return a
		}
	}
}

func (a *mappedPeer[B]) allocate(n node) {
	if _, held := a.blocks[n.uid]; !held {
		a.blocks[n.uid] = a.peer.next()
	}
}

func (a *mappedPeer[B]) release(n node) {
	a.peer.release(a.blocks[n.uid])
	delete(a.blocks, n.uid)
}

// barePeer is a peer for a caller that knows each node's block.
type barePeer[B any] struct {
	peer   peer[B]
	blocks []B // by index
}

func withoutMap[B any](kind peerKind[B]) func(ipam.Pool, int, []ipam.Allocation) func() allocator {
	return func(pool ipam.Pool, nodeCount int, existing []ipam.Allocation) func() allocator {
		start, convert := kind(pool)
		blocks := append(convertAll(existing, convert), make([]B, nodeCount-len(existing))...)
		return func() allocator {
			a := &barePeer[B]{start(), blocks}
			for _, block := range blocks[:len(existing)] {
				a.peer.occupy(block)
			}
			return a
		}
	}
}

func (a *barePeer[B]) allocate(n node) { a.blocks[n.index] = a.peer.next() }
func (a *barePeer[B]) release(n node)  { a.peer.release(a.blocks[n.index]) }
