package kube

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// A collector queries the Tracker at each scrape, so there are no counters to keep in sync.
type collector struct {
	capacity, free, poolObjects, objects, conflicts *prometheus.Desc
	// tracker returns nil on a standby, so that a sum over the replicas counts each object once.
	tracker func() *assign.Tracker
}

func newCollector(name, plural string, tracker func() *assign.Tracker) *collector {
	desc := func(metric, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(strings.ReplaceAll(name+"_"+metric, "-", "_"), help, labels, nil)
	}
	return &collector{
		capacity:    desc("pool_capacity_blocks", "Blocks in the pool, not counting reserved and excluded ones.", "pool", "family"),
		free:        desc("pool_free_blocks", "Blocks of which no part is taken.", "pool", "family"),
		poolObjects: desc("pool_"+plural, "Objects that hold a block of the pool.", "pool", "family"),
		objects:     desc(plural, "Objects that hold blocks, by the worst status among them.", "status"),
		conflicts:   desc("conflicts", "Overlapping pairs among the blocks that are in conflict."),
		tracker:     tracker,
	}
}

func (c *Controller[T]) registerMetrics() (unregister func()) {
	gauges := newCollector(c.config.Name, c.store.plural, func() *assign.Tracker {
		if s := c.session.Load(); s != nil && s.leader.Load() != nil {
			return s.tracker
		}
		return nil
	})
	if err := metrics.Registry.Register(gauges); err != nil {
		c.log.Error(err, "Not exporting the pool metrics; does another Controller in this process have the same Name?")
		return func() {}
	}
	return func() { metrics.Registry.Unregister(gauges) }
}

func (c *collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.capacity, c.free, c.poolObjects, c.objects, c.conflicts} {
		ch <- desc
	}
}

func (c *collector) Collect(ch chan<- prometheus.Metric) {
	tracker := c.tracker()
	if tracker == nil {
		return
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		if err != nil { // a pool's name is not UTF-8
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		ch <- metric
	}
	for _, u := range tracker.Usage() {
		capacity, _ := u.Capacity.Float64()
		free, _ := u.Free.Float64()
		gauge(c.capacity, capacity, u.Pool, u.Family.String())
		gauge(c.free, free, u.Pool, u.Family.String())
		gauge(c.poolObjects, float64(u.Owners), u.Pool, u.Family.String())
	}
	blocks := slices.DeleteFunc(tracker.All(), isCooling)
	for status, n := range countObjects(blocks) {
		gauge(c.objects, float64(n), status.String())
	}
	gauge(c.conflicts, float64(countConflicts(blocks)))
}

// countObjects counts each object under the worst status of its blocks, which are sorted by owner.
func countObjects(blocks []assign.Block) map[ipam.Status]int {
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

// countConflicts counts the overlapping pairs among the held blocks that are in conflict,
// without listing them: n objects with one block make n(n-1)/2 pairs. Prefixes overlap only
// by nesting, so in sorted order each forms a pair with every prefix that is still open around it.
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
