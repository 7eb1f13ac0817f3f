package kube

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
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

func TestCountObjectsUsesTheWorstStatus(t *testing.T) {
	require.Equal(t, map[ipam.Status]int{ipam.Active: 1, ipam.Draining: 1, ipam.Foreign: 1}, countObjects([]assign.Block{
		{Owner: "a", Status: ipam.Foreign}, {Owner: "a", Status: ipam.Draining},
		{Owner: "b", Status: ipam.Active}, {Owner: "b", Status: ipam.Active},
		{Owner: "c", Status: ipam.Active}, {Owner: "c", Status: ipam.Draining},
	}))
}

// BenchmarkScrape shows how a scrape grows with the number of objects. It is at its
// worst when all have the same block.
func BenchmarkScrape(b *testing.B) {
	for _, same := range []bool{false, true} {
		for _, count := range []int{5_000, 50_000} {
			tracker, err := assign.New(ipam.Config{Pools: []ipam.Pool{{Name: "a", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.0/8")}}}}, assign.Options{})
			require.NoError(b, err)
			for i := range count {
				block := fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)
				if same {
					block = "10.0.0.0/24"
				}
				require.NoError(b, tracker.Observe(assign.Object{Owner: fmt.Sprint(i), Blocks: ParseBlocks(block)}))
			}
			gauges := newCollector("bench", "nodes", func() *assign.Tracker { return tracker })
			b.Run(fmt.Sprintf("sameBlock=%t/objects=%d", same, count), func(b *testing.B) {
				for b.Loop() {
					gauges.Collect(make(chan prometheus.Metric, 10))
				}
			})
		}
	}
}
