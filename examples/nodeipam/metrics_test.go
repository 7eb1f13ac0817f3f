package main

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func TestCountConflictsMatchesEveryPair(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var tracker assign.Tracker
		var all []netip.Prefix
		for i := range random.IntN(30) {
			blocks := []netip.Prefix{
				netip.MustParsePrefix(fmt.Sprintf("10.0.%d.0/%d", random.IntN(32), 21+random.IntN(4))),
				netip.MustParsePrefix(fmt.Sprintf("fd00:0:0:%x::/%d", random.IntN(32), 61+random.IntN(4))),
			}[:1+random.IntN(2)]
			require.NoError(t, tracker.Observe(assign.Object{Owner: fmt.Sprint(i), Blocks: blocks}))
			all = append(all, blocks...)
		}
		want := 0
		for i, p := range all {
			for _, earlier := range all[:i] {
				if p.Overlaps(earlier) {
					want++
				}
			}
		}
		require.Equal(t, want, countConflicts(tracker.All()))
	}
}

func TestCountNodesUsesTheWorstStatus(t *testing.T) {
	require.Equal(t, map[ipam.Status]int{ipam.Active: 1, ipam.Draining: 1, ipam.Foreign: 1}, countNodes([]assign.Block{
		{Owner: "a", Status: ipam.Foreign}, {Owner: "a", Status: ipam.Draining},
		{Owner: "b", Status: ipam.Active}, {Owner: "b", Status: ipam.Active},
		{Owner: "c", Status: ipam.Active}, {Owner: "c", Status: ipam.Draining},
	}))
}
