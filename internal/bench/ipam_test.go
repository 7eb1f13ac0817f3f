package main

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// The comparison is fair only if the contenders do the same work.
func TestAllocatorsGrantTheSameBlocks(t *testing.T) {
	c := nearlyFull(fullIPv4)(12)
	started := map[string]allocator{}
	var nodes []node
	for _, kind := range []allocatorKind{ourKind, mappedKind, bareKind, guardedKind} {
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
	}
}
