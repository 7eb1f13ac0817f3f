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

// live returns a cluster of two nodes in 10.16.0.0/22, with more networks.
func live(more ...plan.Network) plan.Cluster {
	return plan.Cluster{
		Networks: append(nets(pods("10.16.0.0/22", plan.K3s), services("10.96.0.0/12", plan.K3s)), more...),
		Nodes:    nodes(node("a", "10.16.1.0/24", "192.0.2.1"), node("b", "10.16.0.0/24", "192.0.2.2")),
		Proxy:    &proxyConfig{ClusterCIDR: "10.16.0.0/22"},
	}
}

func with(c plan.Cluster, change func(*plan.Cluster)) plan.Cluster {
	change(&c)
	return c
}

func TestMigrate(t *testing.T) {
	const handOver = "--allocate-node-cidrs=false"
	for _, tc := range []struct {
		name    string
		cluster plan.Cluster
		to      plan.Target
		nodes   string   // those that stay, are re-created and wait
		pools   int      // in the transition's config
		steps   []string // a part of each, after "+" if it is done
	}{
		{"new range", live(), target("10.32.0.0/16"), "[] [a b] []", 2,
			[]string{"NodeCIDR", "accept 10.32.0.0/16", handOver, "2 of 2 nodes", "Remove"}},
		{"wider range", live(), target("10.16.0.0/16"), "[a b] [] []", 1,
			[]string{"NodeCIDR", "accept", "--cluster-cidr=10.16.0.0/16 --node-cidr-mask-size-ipv4=24", "+none is left", "Remove"}},
		{"narrower range", live(), plan.Target{Pods: cidr.MustParseDualStack("10.16.0.0/23")}, "[a b] [] []", 2,
			[]string{"+NodeCIDR", "accept", "--cluster-cidr=10.16.0.0/23", "+none", "Remove"}},
		{"smaller blocks", live(), plan.Target{IPv4Bits: 25}, "[] [b a] []", 2,
			[]string{"+NodeCIDR", "accept", "--node-cidr-mask-size-ipv4=25, and without --node-cidr-mask-size.", "2 of 2", "Remove"}},
		{"larger blocks", live(), plan.Target{IPv4Bits: 23}, "[] [b a] []", 2,
			[]string{"+NodeCIDR", "accept", "cannot serve /23 blocks of 10.16.0.0/22", "2 of 2", "Remove"}},
		{"second family", live(), target("10.16.0.0/22,fd00:10::/56"), "[] [b a] []", 1,
			[]string{"NodeCIDR", "fd00:10:0:100::/112", "accept", "--cluster-cidr=10.16.0.0/22,fd00:10::/56", "2 of 2", "Remove"}},
		{"back to one family", live(pods("fd00::/56", plan.K3s), services("fd01::/112", plan.K3s)), target("10.16.0.0/22"), "[a b] [] []", 2,
			[]string{"+NodeCIDR", "remove the IPv6 range", "accept", "--cluster-cidr", "+none", "Remove"}},
		{"nothing to do", live(), plan.Target{}, "[a b] [] []", 1,
			[]string{"+NodeCIDR", "+accept", "+--cluster-cidr", "+none", "+Remove"}},
		{"Flannel", live(pods("10.16.0.0/22", plan.Flannel)), target("10.17.0.0/16"), "[] [a b] []", 2,
			[]string{"NodeCIDR", "Network to 10.16.0.0/15", handOver, "2 of 2", "Remove"}},
		{"Flannel would take in the nodes", live(pods("10.16.0.0/22", plan.Flannel)), target("198.18.0.0/16"), "[] [a b] []", 2,
			[]string{"NodeCIDR", "takes in nodes", handOver, "2 of 2", "Remove"}},
		{"Calico", live(pods("10.16.0.0/22", plan.Calico)), target("10.32.0.0/16"), "[] [a b] []", 2,
			[]string{`interfaceNamePrefix to "cali"`, "own pools", handOver, "2 of 2", "Remove"}},
		{"Cilium alone", plan.Cluster{Allocator: plan.CNI, Networks: nets(pods("10.16.0.0/22", plan.Cilium)), Nodes: nodes(node("a", ""))}, target("10.32.0.0/16"), "[a] [] []", 1,
			[]string{`"lxc"`, "own pools", "Restart the pods", "Remove"}},
		{"old kube-proxy", with(live(), func(c *plan.Cluster) { c.Version = v1(17) }), target("10.17.0.0/16"), "[] [a b] []", 2,
			[]string{"clusterCIDR to 10.16.0.0/15", "accept", handOver, "2 of 2", "Remove"}},
		{"half way", plan.Cluster{
			Allocator: plan.Tolerant, Proxy: &proxyConfig{DetectLocalMode: "NodeCIDR"},
			Networks: nets(pods("10.32.0.0/16"), pods("10.16.0.0/22", draining), pods("10.0.0.0/10", plan.Flannel)),
			Nodes:    nodes(node("a", "10.32.0.0/24"), node("b", "10.16.0.0/24"), node("c", "")),
		}, target("10.32.0.0/16"), "[a] [b] [c]", 2, []string{"+NodeCIDR", "+Flannel", "+transition's pools", "1 of 3", "Remove"}},
		{"damaged nodes", plan.Cluster{ProxyDisabled: true, Networks: nets(pods("10.32.0.0/16")), Nodes: nodes(
			node("b", "10.32.0.0/24"), node("a", "10.32.0.0/24"), plan.Node{Name: "c", Unreadable: true},
		)}, plan.Target{}, "[a] [b c] []", 1, []string{"accept", "+--cluster-cidr", "2 of 3", "Remove"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m, err := plan.Migrate(tc.cluster, tc.to)
			require.NoError(t, err)
			assert.True(t, m.Fits, "%v", m.Findings)
			assert.Equal(t, tc.nodes, fmt.Sprint(m.Stay, m.Recreate, m.Waiting))
			assert.Len(t, m.Config.Pools, tc.pools)
			require.Len(t, m.Steps, len(tc.steps), "%v", m.Steps)
			for i, want := range tc.steps {
				part, done := strings.CutPrefix(want, "+")
				assert.Contains(t, m.Steps[i].Text, part)
				assert.Equal(t, done, m.Steps[i].Done, m.Steps[i].Text)
			}
		})
	}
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
		if len(to.Pods.Prefixes()) == 1 {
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
			assert.True(t, s.Done, s.Text)
		}
	})
}
