package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The comparison is fair only if both do the same work, and the write that is
// observed is the one that was proposed.
func TestTrackerProposesWhatThePeerAllocates(t *testing.T) {
	c := cluster{pool: poolOf(ipv4Space(16)), nodes: newNodes(500)}
	peer, n := c.prepareFill(mappedKind)().(*mappedSet), newTrackedNodes(c.nodes)
	tracker := afterSteps(n.propose)
	for _, o := range n.written {
		require.Equal(t, o.Blocks[0], tracker.Blocks(o.Owner)[0].Prefix)
		require.Equal(t, o.Blocks[0].String(), peer.blocks[o.Owner].String())
	}
	assert.Equal(t, afterSteps(n.propose, n.observe).All(), afterSteps(n.restart()).All())
}

func TestTrackerJobsTakeTheBlocksThatTheyExpect(t *testing.T) {
	for _, job := range trackerJobs {
		assert.NotPanics(t, func() { job.run(newTrackedNodes(newNodes(50))) }, job.name)
	}
}
