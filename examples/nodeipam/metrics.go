package main

import (
	"net/netip"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

var (
	poolLabels = []string{"pool", "family"}

	capacityDesc  = prometheus.NewDesc("nodeipam_pool_capacity_blocks", "Blocks in the pool, not counting reserved and excluded ones.", poolLabels, nil)
	freeDesc      = prometheus.NewDesc("nodeipam_pool_free_blocks", "Blocks of which no node holds any part.", poolLabels, nil)
	poolNodesDesc = prometheus.NewDesc("nodeipam_pool_nodes", "Nodes that hold a block of the pool.", poolLabels, nil)
	nodesDesc     = prometheus.NewDesc("nodeipam_nodes", "Nodes that hold blocks.", []string{"status"}, nil)
	conflictsDesc = prometheus.NewDesc("nodeipam_conflicts", "Overlaps between the CIDRs of two nodes.", nil, nil)
	fileDesc      = prometheus.NewDesc("nodeipam_pools_file_refused", "1 while the pools file is invalid and the last valid one is in use.", nil, nil)
)

// A collector queries the tracker at each scrape, so there are no counters to keep in sync.
type collector struct{ *controller }

func (collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{capacityDesc, freeDesc, poolNodesDesc, nodesDesc, conflictsDesc, fileDesc} {
		ch <- desc
	}
}

func (c collector) Collect(ch chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	refused := 0.0
	if c.pools.fileErr.Load() != nil {
		refused = 1
	}
	gauge(fileDesc, refused)
	if !c.leading.Load() {
		return // so that a sum over the replicas counts each node once
	}
	for _, u := range c.tracker.Usage() {
		capacity, _ := u.Capacity.Float64()
		free, _ := u.Free.Float64()
		gauge(capacityDesc, capacity, u.Pool, u.Family.String())
		gauge(freeDesc, free, u.Pool, u.Family.String())
		gauge(poolNodesDesc, float64(u.Owners), u.Pool, u.Family.String())
	}
	blocks := c.tracker.All()
	for status, n := range countNodes(blocks) {
		gauge(nodesDesc, float64(n), status.String())
	}
	gauge(conflictsDesc, float64(countConflicts(blocks)))
}

// countNodes counts each node under the worst status of its blocks, which are sorted by owner.
func countNodes(blocks []assign.Block) map[ipam.Status]int {
	counts := map[ipam.Status]int{ipam.Active: 0, ipam.Draining: 0, ipam.Foreign: 0}
	var worst ipam.Status
	for i, b := range blocks {
		worst = max(worst, b.Status) // Active < Draining < Foreign
		if i+1 == len(blocks) || blocks[i+1].Owner != b.Owner {
			counts[worst]++
			worst = 0
		}
	}
	return counts
}

// countConflicts counts the pairs of held blocks that overlap, without listing them:
// n nodes with one CIDR make n(n-1)/2 pairs. Prefixes overlap only by nesting, so
// in sorted order each forms a pair with every prefix that is still open around it.
func countConflicts(blocks []assign.Block) (pairs int) {
	var prefixes, open []netip.Prefix
	for _, b := range blocks {
		if b.Conflict != "" && !b.Pending {
			prefixes = append(prefixes, b.Prefix)
		}
	}
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	for _, p := range prefixes {
		for len(open) > 0 && !open[len(open)-1].Overlaps(p) {
			open = open[:len(open)-1]
		}
		pairs += len(open)
		open = append(open, p)
	}
	return pairs
}
