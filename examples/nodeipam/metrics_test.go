package main

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/events"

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

func TestCountNodesUsesTheWorstStatus(t *testing.T) {
	require.Equal(t, map[ipam.Status]int{ipam.Active: 1, ipam.Draining: 1, ipam.Foreign: 1}, countNodes([]assign.Block{
		{Owner: "a", Status: ipam.Foreign}, {Owner: "a", Status: ipam.Draining},
		{Owner: "b", Status: ipam.Active}, {Owner: "b", Status: ipam.Active},
		{Owner: "c", Status: ipam.Active}, {Owner: "c", Status: ipam.Draining},
	}))
}

// BenchmarkInspect shows how a scrape, and a report on every node, grow with the
// number of nodes. They are at their worst when all nodes have the same CIDR.
func BenchmarkInspect(b *testing.B) {
	for _, sameCIDR := range []bool{false, true} {
		for _, count := range []int{5_000, 50_000} {
			c, nodes := controllerWithNodes(b, count, sameCIDR)
			name := fmt.Sprintf("sameCIDR=%t/nodes=%d/", sameCIDR, count)
			b.Run(name+"scrape", func(b *testing.B) {
				for b.Loop() {
					collector{c}.Collect(make(chan prometheus.Metric, 10))
				}
			})
			b.Run(name+"report", func(b *testing.B) {
				for b.Loop() {
					for _, node := range nodes {
						c.report(node)
					}
				}
			})
		}
	}
}

func controllerWithNodes(b *testing.B, count int, sameCIDR bool) (*controller, []*corev1.Node) {
	pools, err := newPools(options{clusterCIDR: cidr.MustParseDualStack("10.0.0.0/8")})
	require.NoError(b, err)
	c := &controller{tracker: pools.tracker, pools: pools, events: &events.FakeRecorder{}, reported: utilcache.NewExpiring()}
	c.leading.Store(true)
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		block := fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)
		if sameCIDR {
			block = "10.0.0.0/24"
		}
		nodes[i] = newNode(fmt.Sprint("node-", i), block)
		nodes[i].UID, nodes[i].ResourceVersion = types.UID(nodes[i].Name), "1"
		c.observe(nodes[i])
	}
	return c, nodes
}
