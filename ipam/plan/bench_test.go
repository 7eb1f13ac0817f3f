package plan_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
)

// largeCluster returns a sound dual-stack cluster of n nodes, in no order.
func largeCluster(tb testing.TB, n int) plan.Cluster {
	c := plan.Cluster{
		Version: v1(34), ProxyVersion: v1(34), PodsPerNode: 110,
		Proxy: &proxyConfig{Mode: "nftables", ClusterCIDR: "10.0.0.0/8,fd00::/48"},
		Networks: nets(pods("10.0.0.0/8"), pods("fd00::/48"), services("172.16.0.0/16"), services("fd01::/112"),
			hosts("100.64.0.0/10"), pool("192.0.2.0/25"), vip("192.0.2.200")),
	}
	a, err := ipam.New(c.IPAMConfig())
	require.NoError(tb, err)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		name := fmt.Sprintf("node-%08x-%d", random.Uint32(), i)
		held, err := a.Allocate(ipam.Request{Owner: name})
		require.NoError(tb, err)
		address, err := cidr.Host(netip.MustParsePrefix("100.64.0.0/10"), int64(i))
		require.NoError(tb, err)
		c.Nodes = append(c.Nodes, plan.Node{Name: name, PodCIDRs: held.CIDRs, Addresses: []netip.Addr{address}, Kernel: "6.8.0", Kubelet: v1(34)})
	}
	random.Shuffle(n, func(i, j int) { c.Nodes[i], c.Nodes[j] = c.Nodes[j], c.Nodes[i] })
	return c
}

func BenchmarkCheck(b *testing.B) {
	for _, bench := range []struct {
		name  string
		spoil func(*plan.Cluster)
	}{
		{"sound", nil},
		{"one-block", func(c *plan.Cluster) {
			for i := range c.Nodes {
				c.Nodes[i].PodCIDRs = c.Nodes[0].PodCIDRs
			}
		}},
		{"foreign", func(c *plan.Cluster) { c.Networks[0] = pods("11.0.0.0/8") }},
		{"nodes-in-services", func(c *plan.Cluster) { c.Networks[2] = services("100.64.0.0/12") }},
		{"full", func(c *plan.Cluster) { c.Allocator, c.ExpectedNodes = plan.Tolerant, 70000 }},
		{"equal-pools", func(c *plan.Cluster) {
			for _, n := range c.Nodes {
				c.Networks = append(c.Networks, pool("192.0.2.0/25", n.Name))
			}
		}},
	} {
		for _, n := range []int{5000, 50000} {
			b.Run(fmt.Sprintf("%s/%d", bench.name, n), func(b *testing.B) {
				c := largeCluster(b, n)
				if bench.spoil != nil {
					bench.spoil(&c)
				}
				require.Equal(b, bench.spoil == nil, len(plan.Check(c)) == 0)
				b.ReportAllocs()
				for b.Loop() {
					plan.Check(c)
				}
			})
		}
	}
}
