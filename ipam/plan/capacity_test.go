package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
)

func TestCapacity(t *testing.T) {
	for _, tc := range []struct {
		name    string
		cluster plan.Cluster
		want    string // family, nodes, free nodes, pods a node, pods, services
	}{
		{"nothing known", plan.Cluster{}, "[]"},
		{"kubeadm", plan.Cluster{Networks: nets(pods("10.244.0.0/16"), services("10.96.0.0/12")), Nodes: nodes(node("a", "10.244.0.0/23"))}, "[{IPv4 256 254 253 64768 1048574}]"},
		{"services skipped", cluster(pods("10.32.0.0/22"), services("10.32.1.128/25")), "[{IPv4 3 3 253 759 126}]"},
		{"beyond 64 bits", cluster(pods("2001:db8::/63"), services("2001:db8:1::/64")), "[{IPv6 2 2 18446744073709551614 36893488147419103228 18446744073709551615}]"},
		{"older IPv6 service allocator", plan.Cluster{Version: v1(32), Networks: nets(services("fd00::/108"))}, "[{IPv6 <nil> <nil> <nil> <nil> 65535}]"},
		{"further ServiceCIDRs", cluster(services("10.96.0.0/24", plan.KubeAPIServer), services("10.1.0.0/16", plan.Kubeadm), services("10.96.0.0/25", plan.ServiceCIDR), services("10.97.0.0/24", plan.ServiceCIDR)), "[{IPv4 <nil> <nil> <nil> <nil> 508}]"},
		{"pools that share a range", cluster(pods("10.32.0.0/22", plan.ClusterCIDR, "a", 24), pods("10.32.0.0/22", plan.ClusterCIDR, "b", 25)), "[{IPv4 8 8 125 1000 <nil>}]"},
		{"a block lies within one range", plan.Cluster{Allocator: plan.Tolerant, Networks: nets(pods("10.32.0.0-10.32.1.9"), pods("10.32.1.10-10.32.2.255"))}, "[{IPv4 2 2 253 506 <nil>}]"},
		{"only a draining pool", cluster(pods("10.32.0.0/22", draining)), "[{IPv4 0 0 <nil> 0 <nil>}]"},
		{"Calico", plan.Cluster{Networks: nets(pods("10.9.0.0/16"), pods("10.32.0.0/22", plan.Calico)), Nodes: nodes(node("a", ""))}, "[{IPv4 16 15 <nil> 1024 <nil>}]"},
	} {
		assert.Equal(t, tc.want, fmt.Sprint(tc.cluster.Capacity()), tc.name)
	}
}

func TestUsed(t *testing.T) {
	c := plan.Cluster{Nodes: nodes(node("a", "10.32.0.0/24", "192.0.2.1"), node("b", "10.32.0.0/25", "192.0.2.2"), node("c", "10.32.2.0/23"))}
	for r, want := range map[string]int64{"10.32.0.0/16": 768, "10.32.0.0-10.32.2.9": 266, "192.0.2.0/24": 2, "fd00::/8": 0} {
		assert.Equal(t, want, c.Used(cidr.MustParseRange(r)).Int64(), r)
	}
}

func TestIPAMConfig(t *testing.T) {
	c := plan.Cluster{
		IPv4Bits: 25, Allocator: plan.Tolerant,
		Networks: nets(
			pods("fd00::/56"), pods("10.32.0.0/16"), pods("10.32.0.0/16"), pods("10.33.0.0/16", 26), pods("10.16.0.0/16", draining),
			pods("10.32.0.0/12", plan.KubeProxy), pods("10.48.0.0/16", plan.Calico, draining),
			services("10.96.0.0/12"), reserved("172.16.0.0/12", tentative), vip("192.0.2.2"),
		),
		Nodes: nodes(node("a", "10.16.0.0/25", "192.0.2.3"), node("b", "")),
	}
	assert.Equal(t, ipam.Config{
		Pools: []ipam.Pool{
			{Name: "default", Ranges: ranges("fd00::/56", "10.32.0.0/16"), IPv4Bits: 25, IPv6Bits: 64},
			{Name: "default-2", Ranges: ranges("fd00::/56", "10.33.0.0/16"), IPv4Bits: 26, IPv6Bits: 64},
			{Name: "default-3", Ranges: ranges("10.16.0.0/16"), IPv4Bits: 25, Draining: true},
		},
		Reserved: ranges("10.96.0.0/12", "192.0.2.2/31"),
	}, c.IPAMConfig())
	assert.Equal(t, []ipam.Allocation{{Owner: "a", CIDRs: c.Nodes[0].PodCIDRs}}, c.Allocations())
}

// grants returns how many more owners an allocator serves.
func grants(t require.TestingT, cfg ipam.Config, held ...ipam.Allocation) int64 {
	a, err := ipam.New(cfg, held...)
	require.NoError(t, err)
	for n := int64(0); ; n++ {
		if _, err := a.Allocate(ipam.Request{Owner: fmt.Sprint("new", n)}); err != nil {
			require.ErrorIs(t, err, ipam.ErrExhausted)
			return n
		}
	}
}

func TestCapacityIsWhatTheAllocatorGrants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom([]cidr.Family{cidr.IPv4, cidr.IPv6}).Draw(t, "family")
		hostBits := rapid.IntRange(2, 6).Draw(t, "block")
		c := plan.Cluster{Allocator: plan.Tolerant, IPv4Bits: 32 - hostBits, IPv6Bits: 128 - hostBits}
		for range rapid.IntRange(1, 4).Draw(t, "pools") {
			block := smallBlock(f, 6, 10).Draw(t, "pool")
			ragged := cidr.RangeFrom(block.From(), smallBlock(f, 0, 0).Draw(t, "end").To())
			if ragged.Covers(block) {
				block = ragged
			}
			c.Networks = append(c.Networks, plan.Network{Role: plan.RolePod, Range: block, Name: smallName.Draw(t, "name")})
		}
		for _, r := range rapid.SliceOfN(smallBlock(f, 0, 8), 0, 4).Draw(t, "others") {
			c.Networks = append(c.Networks, plan.Network{Role: rapid.SampledFrom(allRoles[1:]).Draw(t, "role"), Range: r})
		}
		for i, r := range rapid.SliceOfN(smallBlock(f, 2, 8), 0, 6).Draw(t, "held") {
			c.Nodes = append(c.Nodes, node(fmt.Sprint("n", i), r.String()))
		}
		capacity := c.Capacity()
		require.Len(t, capacity, 1)
		assert.Equal(t, grants(t, c.IPAMConfig()), capacity[0].Nodes.Int64())
		assert.Equal(t, grants(t, c.IPAMConfig(), c.Allocations()...), capacity[0].FreeNodes.Int64())
	})
}
