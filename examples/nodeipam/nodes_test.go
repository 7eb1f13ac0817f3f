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

func TestServesWhereControllerManagerExits(t *testing.T) {
	s := newScene(t)
	old := s.create("old", "10.244.1.0/24")
	s.create("new")

	manager := s.startControllerManager("--cluster-cidr=10.100.0.0/16", "--leader-elect=false")
	require.NotZero(t, manager.exitCode())
	require.Regexp(t, `10\.244\.1\.0/24 is out the range of cluster cidr 10\.100\.0\.0/16`, manager.log())
	require.Empty(t, s.get("new").Spec.PodCIDRs)

	r := s.start("--cluster-cidr=10.100.0.0/16")
	s.gets("new", "10.100.0.0/24")
	assert.Contains(t, s.warned(old, "CIDRForeign"), "10.244.1.0/24")
	r.reports(`nodeipam_nodes{status="foreign"}`, 1)
	r.reports(poolSeries("free_blocks", "default", "IPv4"), 255)
	s.finish(r)
}

func TestLiveMigration(t *testing.T) {
	const (
		nodes, batch = 200, 25
		oldPool      = `name: old, ranges: [10.244.0.0/16, "fd00:244::/56"]`
		newPool      = `name: new, ranges: [10.100.0.0/17, "fd00:100::/56"], ipv4Bits: 25`
	)
	s := newScene(t)
	count := func(ipv4, ipv6 string, bits int) (n int) {
		for _, node := range s.list() {
			require.Len(t, node.Spec.PodCIDRs, 2)
			v4, v6 := netip.MustParsePrefix(node.Spec.PodCIDRs[0]), netip.MustParsePrefix(node.Spec.PodCIDRs[1])
			if netip.MustParsePrefix(ipv4).Overlaps(v4) && v4.Bits() == bits && netip.MustParsePrefix(ipv6).Overlaps(v6) && v6.Bits() == 64 {
				n++
			}
		}
		return n
	}
	pools := newPoolsFile(t, "pools: [{"+oldPool+"}]")
	r := s.start(pools.flag())
	for i := range nodes {
		s.create(fmt.Sprint("node-", i))
	}
	s.allServed()

	pools.write("pools: [{" + oldPool + ", draining: true}, {" + newPool + "}]")
	for moved := 0; moved < nodes; moved += batch {
		r.reports(`nodeipam_nodes{status="draining"}`, float64(nodes-moved))
		require.Equal(t, nodes-moved, count("10.244.0.0/16", "fd00:244::/56", 24))
		for i := range batch {
			s.delete(fmt.Sprint("node-", moved+i))
			s.create(fmt.Sprint("node-", moved+i))
		}
		s.allServed()
		require.Equal(t, moved+batch, count("10.100.0.0/17", "fd00:100::/56", 25))
	}
	for _, family := range []string{"IPv4", "IPv6"} {
		r.reports(poolSeries("nodes", "old", family), 0)
		r.reports(poolSeries("free_blocks", "old", family), 256)
		r.reports(poolSeries("free_blocks", "new", family), 256-nodes)
	}

	pools.write("pools: [{" + newPool + "}]")
	eventually(t, "the old pool is gone", func() error { return is(512, r.metrics().sum("nodeipam_pool_capacity_blocks{")) })
	r.reports(`nodeipam_nodes{status="active"}`, nodes)
	s.finish(r)
	require.Equal(t, 2*nodes, s.ledger.granted())
}

func TestNodeRecreatedUnderTheSameName(t *testing.T) {
	s := newScene(t)
	link := s.newLink()
	r := s.startVia(link, lowest(t, "10.1.0.0/23")).awaitLead()
	s.create("a")
	s.gets("a", "10.1.0.0/24")

	// As after a relist, the cache sees one change, from the old a to the new.
	link.lose(watch.Deleted, "a")
	s.delete("a")
	s.create("a", "10.1.1.0/24")
	s.create("b")
	s.gets("b", "10.1.0.0/24")
	s.waits(s.create("c"))
	link.losing.Store(nil)
	s.finish(r)
}

func TestWriteForADeletedNodeMissesItsNamesake(t *testing.T) {
	s := newScene(t)
	link := s.newLink()
	write := link.delay("a")
	r := s.startVia(link, lowest(t, "10.1.0.0/24")).awaitLead()
	s.create("a")
	write.awaitCaught()
	s.delete("a")
	s.create("b")
	s.gets("b", "10.1.0.0/24")

	namesake := s.create("a")
	require.Equal(t, http.StatusConflict, write.arrive())
	s.waits(namesake)
	s.finish(r)
}

func TestTerminatingNodeKeepsItsBlock(t *testing.T) {
	const unfinalize = `{"metadata":{"finalizers":null}}`
	s := newScene(t)
	for _, node := range []*corev1.Node{newNode("a", "10.1.0.0/24"), newNode("never-served")} {
		node.Finalizers = []string{"example.com/hold"}
		s.add(node)
		t.Cleanup(func() { _ = s.patch(node.Name, unfinalize) })
	}
	s.delete("never-served")
	pools := lowest(t, "10.1.0.0/24")
	r := s.start(pools).awaitLead()
	s.delete("a")
	s.waits(s.create("b"))

	r.kill() // a new leader must count it too
	s.expireLease()
	s.delete("b")
	r = s.start(pools).awaitLead()
	s.waits(s.create("b"))
	r.reports(poolSeries("free_blocks", "main", "IPv4"), 0)

	require.NoError(t, s.patch("a", unfinalize))
	s.gets("b", "10.1.0.0/24")
	require.NoError(t, s.patch("never-served", unfinalize))
	s.finish(r)
}

func TestOddNodesAreReportedAndAvoided(t *testing.T) {
	s := newScene(t)
	pools := lowest(t, "10.1.0.0/21")
	zeros := s.create("zeros", "10.001.0.0/24")
	first := s.create("first", "10.1.1.0/24")
	second := s.create("second", "10.1.1.128/25")
	r := s.start(pools).awaitLead()
	hostBits := s.create("host-bits", "10.1.2.7/24")
	mapped := s.create("mapped", "::ffff:10.1.3.0/120")
	half := s.create("half", "::ffff:192.0.2.0/24", "10.1.4.0/24")
	fine := s.create("fine")
	s.gets("fine", "10.1.5.0/24")

	assert.Contains(t, s.warned(zeros, "CIDRNonCanonical"), "read as 10.1.0.0/24")
	assert.Contains(t, s.warned(hostBits, "CIDRNonCanonical"), "read as 10.1.2.0/24")
	assert.Contains(t, s.warned(mapped, "CIDRNonCanonical"), "read as 10.1.3.0/24")
	assert.Contains(t, s.warned(half, "CIDRUnreadable"), "::ffff:192.0.2.0/24")
	assert.Contains(t, s.warned(first, "CIDRConflict"), "node second/")
	assert.Contains(t, s.warned(second, "CIDRConflict"), "node first/")
	r.reports("nodeipam_conflicts", 1)

	// The block stays taken until its last holder leaves.
	require.NoError(t, s.patch("zeros", `{"metadata":{"labels":{"seen":"again"}}}`))
	s.delete("first")
	r.reports("nodeipam_conflicts", 0)
	s.create("next")
	s.gets("next", "10.1.6.0/24")
	assert.Len(t, s.events(zeros), 1)
	assert.Empty(t, s.events(fine))
	s.finish(r)
}
