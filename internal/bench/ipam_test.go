package main

import (
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// The comparison is fair only if the contenders do the same work.
func TestAllocatorsGrantTheSameBlocks(t *testing.T) {
	c := nearlyFull(fullIPv4)(12)
	started := map[string]allocator{}
	var nodes []node
	for _, kind := range []allocatorKind{ourKind, mappedKind, bareKind, guardedKind, ciliumKind} {
		a, source := c.prepareFill(kind)(), rand.NewChaCha8([32]byte{})
		nodes = append([]node(nil), c.nodes...)
		sameUIDs(a, nodes, source, 500)()
		newUIDs(a, nodes, source, 500)()
		started[kind.name] = a
	}
	for _, n := range nodes {
		held, ok := started[ours].(ourAllocator).Lookup(n.uid)
		require.True(t, ok)
		want := held.CIDRs.String()
		require.Equal(t, want, started[mappedKind.name].(*mappedSet).blocks[n.uid].String())
		require.Equal(t, want, started[bareKind.name].(*bareSet).blocks[n.index].String())
		require.Equal(t, want, started[guardedKind.name].(*guardedSet).inner.(*mappedSet).blocks[n.uid].String())
		require.Equal(t, want, started[ciliumKind.name].(*mappedPeer[netip.Prefix]).blocks[n.uid].String())
	}
}

func TestAddressPeersGrantEachAddressOnce(t *testing.T) {
	c := nearlyFull(fullOfAddresses)(10)
	existing := c.prepareFill(ourKind)().(ourAllocator).Allocations()
	for i, e := range existing {
		c.nodes[i].uid = e.Owner
	}
	churned := func(kind allocatorKind) allocator {
		a := kind.prepare(c.pool, len(existing), existing)()
		sameUIDs(a, c.nodes, rand.NewChaCha8([32]byte{}), 500)()
		return a
	}
	own, moby, bare := churned(ourKind).(ourAllocator), churned(mobyKind).(*mappedPeer[uint64]), churned(bareMobyKind).(*barePeer[uint64])
	for _, n := range c.nodes {
		held, _ := own.Lookup(n.uid)
		require.Equal(t, offsetIn(c.pool, held.CIDRs.Primary()), moby.blocks[n.uid])
		require.Equal(t, moby.blocks[n.uid], bare.blocks[n.index])
	}
	require.Len(t, slices.Compact(slices.Sorted(maps.Values(churned(serviceKind).(*mappedPeer[int]).blocks))), len(c.nodes))
}
