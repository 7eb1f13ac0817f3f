package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/assign"
)

// The comparison is fair only if both do the same work, and the write that is
// observed is the one that was proposed.
func TestTrackerProposesWhatThePeerAllocates(t *testing.T) {
	c := cluster{pool: poolOf(ipv4Space(16)), nodes: newNodes(500)}
	peer, kind := c.prepareFill(mappedKind)().(*mappedSet), trackerKind(assign.Options{}, assign.Want{})
	tracker := c.prepareFill(kind)().(*trackedPool)
	all := tracker.All()
	require.Len(t, all, len(c.nodes))
	for _, b := range all {
		require.False(t, b.Pending)
		require.Equal(t, peer.blocks[b.Owner].String(), b.Prefix.String())
	}
	existing := c.prepareFill(ourKind)().(ourAllocator).Allocations()
	assert.Equal(t, all, kind.prepare(c.pool, len(existing), existing)().(*trackedPool).All())
	tracker.resync()
	assert.Equal(t, all, tracker.All())
}

func TestTrackerJobsTakeTheBlocksThatTheyExpect(t *testing.T) {
	for _, job := range trackerJobs {
		assert.NotPanics(t, func() { job.run(newTrackedNodes(newNodes(50))) }, job.name)
	}
}
