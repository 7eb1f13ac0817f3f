package main

import (
	"github.com/prometheus/client_golang/prometheus"

	"example.com/cidrplan/ipam"
)

var (
	poolLabels = []string{"pool", "family"}

	capacityDesc  = prometheus.NewDesc("nodeipam_pool_capacity_blocks", "Blocks in the pool, less those reserved.", poolLabels, nil)
	freeDesc      = prometheus.NewDesc("nodeipam_pool_free_blocks", "Blocks of which no node holds any part.", poolLabels, nil)
	poolNodesDesc = prometheus.NewDesc("nodeipam_pool_nodes", "Nodes that hold a block of the pool.", poolLabels, nil)
	nodesDesc     = prometheus.NewDesc("nodeipam_nodes", "Nodes that hold blocks.", []string{"status"}, nil)
	conflictsDesc = prometheus.NewDesc("nodeipam_conflicts", "Overlaps between the CIDRs of two nodes.", nil, nil)
	fileDesc      = prometheus.NewDesc("nodeipam_pools_file_refused", "1 while the pools file is bad and an older one is in use.", nil, nil)
)

// A collector asks the allocator at each scrape, so there are no counters to keep in step.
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
	if !c.loaded.Load() {
		return // a standby knows no holders, and would call every block free
	}
	for _, u := range c.alloc.Usage() {
		capacity, _ := u.Capacity.Float64()
		free, _ := u.Free.Float64()
		gauge(capacityDesc, capacity, u.Pool, u.Family.String())
		gauge(freeDesc, free, u.Pool, u.Family.String())
		gauge(poolNodesDesc, float64(u.Owners), u.Pool, u.Family.String())
	}
	nodes := map[ipam.Status]float64{ipam.Active: 0, ipam.Draining: 0, ipam.Foreign: 0}
	for _, a := range c.alloc.Allocations() {
		nodes[a.Status]++
	}
	for status, n := range nodes {
		gauge(nodesDesc, n, status.String())
	}
	gauge(conflictsDesc, float64(len(c.alloc.Conflicts())))
}
