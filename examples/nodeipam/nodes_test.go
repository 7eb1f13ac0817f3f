package main

import (
	"fmt"
	"net/http"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func TestAssignsWhereControllerManagerExits(t *testing.T) {
	f := newFixture(t)
	old := f.create("old", "10.244.1.0/24")
	f.create("new")

	manager := f.startControllerManager("--cluster-cidr=10.100.0.0/16", "--leader-elect=false")
	require.NotZero(t, manager.exitCode())
	require.Regexp(t, `10\.244\.1\.0/24 is out the range of cluster cidr 10\.100\.0\.0/16`, manager.log())
	require.Empty(t, f.get("new").Spec.PodCIDRs)

	r := f.start("--cluster-cidr=10.100.0.0/16")
	f.requireCIDRs("new", "10.100.0.0/24")
	assert.Contains(t, f.awaitEvent(old, "CIDRForeign"), "10.244.1.0/24")
	r.awaitMetric(`nodeipam_nodes{status="foreign"}`, 1)
	r.awaitMetric(poolSeries("free_blocks", "default", "IPv4"), 255)
	f.requireNoLeak(r)
}

func TestLiveMigration(t *testing.T) {
	const (
		nodes, batch = 200, 25
		oldPool      = `name: old, ranges: [10.244.0.0/16, "fd00:244::/56"]`
		newPool      = `name: new, ranges: [10.100.0.0/17, "fd00:100::/56"], ipv4Bits: 25`
	)
	f := newFixture(t)
	count := func(ipv4, ipv6 string, bits int) (n int) {
		for _, node := range f.list() {
			require.Len(t, node.Spec.PodCIDRs, 2)
			v4, v6 := netip.MustParsePrefix(node.Spec.PodCIDRs[0]), netip.MustParsePrefix(node.Spec.PodCIDRs[1])
			if netip.MustParsePrefix(ipv4).Overlaps(v4) && v4.Bits() == bits && netip.MustParsePrefix(ipv6).Overlaps(v6) && v6.Bits() == 64 {
				n++
			}
		}
		return n
	}
	pools := newPoolsFile(t, "pools: [{"+oldPool+"}]")
	r := f.start(pools.flag())
	for i := range nodes {
		f.create(fmt.Sprint("node-", i))
	}
	f.awaitAllAssigned()

	pools.write("pools: [{" + oldPool + ", draining: true}, {" + newPool + "}]")
	for moved := 0; moved < nodes; moved += batch {
		r.awaitMetric(`nodeipam_nodes{status="draining"}`, float64(nodes-moved))
		require.Equal(t, nodes-moved, count("10.244.0.0/16", "fd00:244::/56", 24))
		for i := range batch {
			f.delete(fmt.Sprint("node-", moved+i))
			f.create(fmt.Sprint("node-", moved+i))
		}
		f.awaitAllAssigned()
		require.Equal(t, moved+batch, count("10.100.0.0/17", "fd00:100::/56", 25))
	}
	for _, family := range []string{"IPv4", "IPv6"} {
		r.awaitMetric(poolSeries("nodes", "old", family), 0)
		r.awaitMetric(poolSeries("free_blocks", "old", family), 256)
		r.awaitMetric(poolSeries("free_blocks", "new", family), 256-nodes)
	}

	pools.write("pools: [{" + newPool + "}]")
	eventually(t, "the old pool is gone", func() error { return equal(512, r.metrics().sum("nodeipam_pool_capacity_blocks{")) })
	r.awaitMetric(`nodeipam_nodes{status="active"}`, nodes)
	f.requireNoLeak(r)
	require.Equal(t, 2*nodes, f.auditor.granted())
}

func TestNodeRecreatedUnderTheSameName(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/23")).awaitLeader()
	f.create("a")
	f.requireCIDRs("a", "10.1.0.0/24")

	// As after a relist, the cache sees one change, from the old a to the new.
	proxy.dropEvents(watch.Deleted, "a")
	f.delete("a")
	f.create("a", "10.1.1.0/24")
	f.create("b")
	f.requireCIDRs("b", "10.1.0.0/24")
	f.requireUnassigned(f.create("c"))
	proxy.dropping.Store(nil)
	f.requireNoLeak(r)
}

func TestWriteForADeletedNodeDoesNotReachItsReplacement(t *testing.T) {
	f := newFixture(t)
	proxy := f.newProxy()
	write := proxy.delay("a")
	r := f.startVia(proxy, lowestPool(t, "10.1.0.0/24")).awaitLeader()
	f.create("a")
	write.awaitCaught()
	f.delete("a")
	f.create("b")
	f.requireCIDRs("b", "10.1.0.0/24")

	replacement := f.create("a")
	require.Equal(t, http.StatusConflict, write.arrive())
	f.requireUnassigned(replacement)
	f.requireNoLeak(r)
}

func TestTerminatingNodeKeepsItsBlock(t *testing.T) {
	const unfinalize = `{"metadata":{"finalizers":null}}`
	f := newFixture(t)
	for _, node := range []*corev1.Node{newNode("a", "10.1.0.0/24"), newNode("unassigned")} {
		node.Finalizers = []string{"example.com/hold"}
		f.add(node)
		t.Cleanup(func() { _ = f.patch(node.Name, unfinalize) })
	}
	f.delete("unassigned")
	pools := lowestPool(t, "10.1.0.0/24")
	r := f.start(pools).awaitLeader()
	f.delete("a")
	f.requireUnassigned(f.create("b"))

	r.kill() // a new leader must count it too
	f.releaseLease()
	f.delete("b")
	r = f.start(pools).awaitLeader()
	f.requireUnassigned(f.create("b"))
	r.awaitMetric(poolSeries("free_blocks", "main", "IPv4"), 0)

	require.NoError(t, f.patch("a", unfinalize))
	f.requireCIDRs("b", "10.1.0.0/24")
	require.NoError(t, f.patch("unassigned", unfinalize))
	f.requireNoLeak(r)
}

func TestUnusualCIDRsAreReportedAndAvoided(t *testing.T) {
	f := newFixture(t)
	pools := lowestPool(t, "10.1.0.0/21")
	zeros := f.create("zeros", "10.001.0.0/24")
	first := f.create("first", "10.1.1.0/24")
	second := f.create("second", "10.1.1.128/25")
	r := f.start(pools).awaitLeader()
	hostBits := f.create("host-bits", "10.1.2.7/24")
	mapped := f.create("mapped", "::ffff:10.1.3.0/120")
	half := f.create("half", "::ffff:192.0.2.0/24", "10.1.4.0/24")
	fine := f.create("fine")
	f.requireCIDRs("fine", "10.1.5.0/24")

	assert.Contains(t, f.awaitEvent(zeros, "CIDRNonCanonical"), "read as 10.1.0.0/24")
	assert.Contains(t, f.awaitEvent(hostBits, "CIDRNonCanonical"), "read as 10.1.2.0/24")
	assert.Contains(t, f.awaitEvent(mapped, "CIDRNonCanonical"), "read as 10.1.3.0/24")
	assert.Contains(t, f.awaitEvent(half, "CIDRUnreadable"), "::ffff:192.0.2.0/24")
	assert.Contains(t, f.awaitEvent(first, "CIDRConflict"), "node second/")
	assert.Contains(t, f.awaitEvent(second, "CIDRConflict"), "node first/")
	r.awaitMetric("nodeipam_conflicts", 1)

	// The block stays taken until its last holder leaves.
	require.NoError(t, f.patch("zeros", `{"metadata":{"labels":{"seen":"again"}}}`))
	f.delete("first")
	r.awaitMetric("nodeipam_conflicts", 0)
	f.create("next")
	f.requireCIDRs("next", "10.1.6.0/24")
	assert.Len(t, f.events(zeros), 1)
	assert.Empty(t, f.events(fine))
	f.requireNoLeak(r)
}
