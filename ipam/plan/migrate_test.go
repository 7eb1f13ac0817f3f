package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
)

func target(podRanges string) plan.Target {
	return plan.Target{Pods: cidr.MustParseDualStack(podRanges)}
}

// live returns a cluster of two nodes in 10.16.0.0/22.
func live() plan.Cluster {
	return plan.Cluster{
		Networks: nets(pods("10.16.0.0/22", plan.Kubeadm), services("10.96.0.0/12", plan.Kubeadm)),
		Nodes:    nodes(node("a", "10.16.1.0/24", "192.0.2.1"), node("b", "10.16.0.0/24", "192.0.2.2")),
		Proxy:    &proxyConfig{ClusterCIDR: "10.16.0.0/22"},
	}
}

func with(c plan.Cluster, change func(*plan.Cluster)) plan.Cluster {
	change(&c)
	return c
}

func TestMigrateKeepsTheMaskThatNodesShow(t *testing.T) {
	m, err := plan.Migrate(plan.Cluster{Nodes: nodes(node("a", "10.16.0.0/26"))}, target("10.32.0.0/16"))
	require.NoError(t, err)
	assert.Equal(t, 26, m.Config.Pools[0].IPv4Bits)
}

func TestMigrateMovesLargeBlocksFirst(t *testing.T) {
	full := plan.Cluster{Networks: nets(pods("10.32.0.0/22")), Nodes: nodes(
		node("a", "10.32.0.0/25"), node("b", "10.32.0.128/25"), node("c", "10.32.1.0/24"), node("d", "10.32.2.0/23"),
	)}
	m, err := plan.Migrate(full, plan.Target{IPv4Bits: 24})
	require.NoError(t, err)
	assert.True(t, m.Fits, "%v", m.Findings)
	assert.Equal(t, []string{"d", "a", "b"}, m.Recreate)
}

func TestMigrateDoesNotFit(t *testing.T) {
	for _, tc := range []struct {
		name    string
		cluster plan.Cluster
		to      plan.Target
		want    string
	}{
		{"too small", live(), target("10.32.0.0/24"), "pod-capacity"},
		{"too small for those to come", with(live(), func(c *plan.Cluster) { c.ExpectedNodes = 3 }), target("10.32.0.0/23"), "pod-capacity"},
		{"on the nodes", live(), target("192.0.0.0/16"), "overlap-pod-node"},
		{"smaller than a block", live(), target("10.32.0.0/25"), "node-mask"},
		{"another primary family", live(), target("fd00::/56"), "family-mismatch"},
		{"loopback", live(), target("127.0.0.0/16"), "special-range"},
		{"one large block stays", plan.Cluster{Nodes: nodes(node("a", "10.32.0.0/23"), node("b", "10.16.0.0/24")), IPv4Bits: 24}, target("10.32.0.0/23"), "pod-capacity"},
		{"it leaves none for those to come", plan.Cluster{Nodes: nodes(node("a", "10.32.0.0/23")), IPv4Bits: 24, ExpectedNodes: 2}, target("10.32.0.0/23"), "pod-capacity"},
	} {
		m, err := plan.Migrate(tc.cluster, tc.to)
		require.NoError(t, err, tc.name)
		assert.False(t, m.Fits, tc.name)
		assert.Equal(t, []string{"error " + tc.want}, summary(errorsOf(m.Findings)), tc.name)
	}
}

func TestMigrateErrors(t *testing.T) {
	for _, tc := range []struct {
		cluster plan.Cluster
		to      plan.Target
		says    string
	}{
		{plan.Cluster{}, plan.Target{IPv4Bits: 25}, "has none to keep"},
		{cluster(pods("10.1.0.0/16"), pods("10.2.0.0/16")), plan.Target{}, "no single one"},
		{live(), plan.Target{IPv4Bits: 33}, "use 1 to 32"},
		{live(), plan.Target{IPv6Bits: 64}, "no IPv6 range"},
		{plan.Cluster{Nodes: nodes(node("a", ""), node("a", ""))}, target("10.32.0.0/16"), `"a" is empty or repeated`},
	} {
		_, err := plan.Migrate(tc.cluster, tc.to)
		require.ErrorIs(t, err, plan.ErrInvalid)
		assert.ErrorContains(t, err, tc.says)
	}
}

// drawLayout draws a pod range and a block length for each of the families.
func drawLayout(t *rapid.T, families []cidr.Family) plan.Target {
	var texts []string
	var to plan.Target
	for _, f := range families {
		texts = append(texts, smallBlock(f, 8, 12).Draw(t, "range").String())
		hostBits := rapid.IntRange(3, 6).Draw(t, "block")
		if f == cidr.IPv4 {
			to.IPv4Bits = 32 - hostBits
		} else {
			to.IPv6Bits = 128 - hostBits
		}
	}
	to.Pods = cidr.MustParseDualStack(texts...)
	return to
}

// drawLive draws a cluster whose nodes were served by an allocator, with gaps.
func drawLive(t *rapid.T, families []cidr.Family) plan.Cluster {
	from := drawLayout(t, families)
	c := plan.Cluster{Networks: stated(plan.RolePod, "", from.Pods.String()), IPv4Bits: from.IPv4Bits, IPv6Bits: from.IPv6Bits}
	a, err := ipam.New(c.IPAMConfig())
	require.NoError(t, err)
	for i, alive := range rapid.SliceOfN(rapid.Bool(), 4, 60).Draw(t, "nodes") {
		name := fmt.Sprint("n", i)
		if held, _ := a.Allocate(ipam.Request{Owner: name}); alive { // with no room left, it waits
			c.Nodes = append(c.Nodes, plan.Node{Name: name, PodCIDRs: held.CIDRs})
		}
	}
	return c
}

func TestMigrationCanBeCarriedOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		families := rapid.SliceOfNDistinct(iptest.Family(), 1, 2, rapid.ID)
		c, to := drawLive(t, families.Draw(t, "before")), drawLayout(t, families.Draw(t, "after"))
		m, err := plan.Migrate(c, to)
		require.NoError(t, err)
		require.Len(t, slices.Concat(m.Stay, m.Recreate, m.Waiting), len(c.Nodes))
		if _, keepsPrimary := to.Pods.Get(c.Networks[0].Range.Family()); !keepsPrimary {
			require.False(t, m.Fits)
		} else if len(to.Pods.Prefixes()) == 1 {
			require.Equal(t, grants(t, m.Config) >= int64(len(c.Nodes)), m.Fits, "one family needs no spare room")
		}
		if !m.Fits {
			return
		}
		a, err := ipam.New(m.Config, c.Allocations()...)
		require.NoError(t, err)
		for moved, name := range slices.Concat(m.Recreate, m.Waiting) {
			a.Release(name)
			got, err := a.Allocate(ipam.Request{Owner: name})
			require.NoError(t, err)
			for i, n := range c.Nodes {
				if n.Name == name {
					c.Nodes[i].PodCIDRs = got.CIDRs
					continue
				}
				for _, p := range n.PodCIDRs.Prefixes() {
					require.False(t, slices.ContainsFunc(got.CIDRs.Prefixes(), p.Overlaps), "%s shares with %s", name, n.Name)
				}
			}
			now, err := plan.Migrate(c, to)
			require.NoError(t, err)
			require.Len(t, now.Stay, len(m.Stay)+moved+1, "progress shows")
		}

		c.Networks, c.IPv4Bits, c.IPv6Bits = stated(plan.RolePod, "", to.Pods.String()), to.IPv4Bits, to.IPv6Bits
		assert.Empty(t, plan.Check(c))
		end, err := plan.Migrate(c, to)
		require.NoError(t, err)
		assert.Empty(t, end.Recreate)
		for _, s := range end.Steps {
			assert.True(t, s.Done || s.Unconfirmed, s.Text)
		}
	})
}

func TestMigrationMovesTheCloudsRoutes(t *testing.T) {
	c := plan.Cluster{CloudRoutes: cidr.MustParseDualStack("10.32.0.0/16"), Networks: nets(pods("10.32.0.0/16", plan.Kubeadm)), Nodes: nodes(node("a", "10.32.0.0/24"))}
	for _, target := range []string{"10.32.0.0/15", "10.40.0.0/16", "10.32.0.0/17"} {
		m, states, err := plan.Rehearse(c, plan.Target{Pods: cidr.MustParseDualStack(target)})
		require.NoError(t, err)
		require.True(t, m.Fits, target)
		assert.Empty(t, plan.Check(states[len(states)-1]), target)
		assert.Equal(t, target != "10.32.0.0/17", strings.Contains(fmt.Sprint(m.Steps), "the cloud controller's --cluster-cidr to "+target), target)
	}
}
