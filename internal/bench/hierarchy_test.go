package main

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// RemoveFreePrefix is best fit too, so the two must build the same plan.
func TestHierarchyAndIPSetBuildTheSamePlan(t *testing.T) {
	for _, l := range []layout{fourLevels(5000, netip.MustParsePrefix("2001:db8::/32")), oneParent(500)} {
		want := l.buildWithIPSet()
		require.Len(t, want, 1+len(l.networks))
		for n := range l.build().All() {
			require.Equal(t, []netip.Prefix{want[n.Path]}, n.Blocks, n.Path)
		}
	}
}

func TestHierarchyJobsRun(t *testing.T) {
	l := oneParent(50)
	for _, job := range hierarchyJobs {
		tree := l.build()
		assert.NotPanics(t, job.prepare(l, tree, slices.Collect(tree.All())[1:]), job.name)
	}
	for _, job := range clashJobs() {
		assert.NotPanics(t, job.prepare(40), job.name)
	}
}
