package plan_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
)

func ExampleAllocate() {
	cluster := plan.Cluster{
		Networks: []plan.Network{{Role: plan.RoleService, Range: cidr.MustParseRange("10.0.0.0/24")}},
		IPv4Bits: 25,
		Nodes:    []plan.Node{{Name: "worker-1", Addresses: []netip.Addr{netip.MustParseAddr("10.0.1.5")}}},
	}
	pool := ipam.Pool{Name: "pods", Ranges: []cidr.Range{cidr.MustParseRange("10.0.0.0/16")}}
	a, err := plan.Allocate(cluster, ipam.Config{Pools: []ipam.Pool{pool}})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, n := range a.KeptOut {
		fmt.Println("kept out of", n.Role, n.Range)
	}
	fmt.Println(a.Allocations[0].Owner, a.Allocations[0].CIDRs)
	// Output:
	// kept out of service 10.0.0.0/24
	// kept out of node 10.0.1.5/32
	// worker-1 10.0.1.128/25
}

func poolOver(ranges ...string) ipam.Config {
	pool := ipam.Pool{Name: "p"}
	for _, r := range ranges {
		pool.Ranges = append(pool.Ranges, cidr.MustParseRange(r))
	}
	return ipam.Config{Pools: []ipam.Pool{pool}}
}

func TestAllocateKeepsOutOfEachUse(t *testing.T) {
	addr, part := netip.MustParseAddr("10.0.0.9"), cidr.MustParseRange("10.0.0.64/26")
	uses := map[string]plan.Cluster{
		"node address": {Nodes: []plan.Node{{Name: "z", Unreadable: true, Addresses: []netip.Addr{addr}}}},
		"CNI block":    {Nodes: []plan.Node{{Name: "z", Unreadable: true, CNIBlocks: []netip.Prefix{netip.MustParsePrefix("10.0.0.64/26")}}}},
		"held":         {Held: []plan.Network{{Role: plan.RolePod, Range: part}}},
		"DNS":          {DNS: []netip.Addr{addr}},
		"external IP":  {ExternalIPs: []plan.ExternalIP{{Addr: addr}}},
		"reserved":     {PoolsFile: plan.PoolsFile{Reserved: []cidr.Range{part}}},
		"excluded":     {PoolsFile: plan.PoolsFile{Pools: []plan.PoolOptions{{Exclude: []cidr.Range{part}}}}},
	}
	for _, role := range []plan.Role{plan.RoleService, plan.RoleNode, plan.RoleLoadBalancer, plan.RoleVIP, plan.RoleReserved} {
		uses[string(role)+" network"] = plan.Cluster{Networks: []plan.Network{{Role: role, Range: part}}}
	}
	for name, c := range uses {
		c.Nodes = append(c.Nodes, plan.Node{Name: "a"})
		a, err := plan.Allocate(c, poolOver("10.0.0.0/16"))
		require.NoError(t, err, name)
		assert.Equal(t, "10.0.1.0/24", a.Allocations[0].CIDRs.String(), name)
		assert.Len(t, a.KeptOut, 1, name)

		a, err = plan.Allocate(c, poolOver("10.1.0.0/16"))
		require.NoError(t, err, name)
		assert.Empty(t, a.KeptOut, name)
	}
}

func TestAllocateTakesTheClustersMask(t *testing.T) {
	pods := func(by plan.Component, r string, bits int) plan.Network {
		return plan.Network{Role: plan.RolePod, Component: by, Name: r, Range: cidr.MustParseRange(r), Bits: bits}
	}
	for want, c := range map[string]plan.Cluster{
		"10.0.0.0/24,fd00::/64": {Networks: []plan.Network{pods(plan.Calico, "10.0.0.0/16", 26)}},
		"10.0.0.0/26,fd00::/80": {IPv4Bits: 26, IPv6Bits: 80},
		"10.0.0.0/27,fd00::/64": {Networks: []plan.Network{pods(plan.NodeIPAM, "10.9.0.0/16", 25), pods(plan.NodeIPAM, "10.0.0.0/17", 27)}},
		"10.0.0.0/25,fd00::/64": {Networks: []plan.Network{pods(plan.NodeIPAM, "10.9.0.0/16", 25)}},
	} {
		c.Nodes = []plan.Node{{Name: "a"}}
		cfg := poolOver("10.0.0.0/16", "fd00::/56")
		a, err := plan.Allocate(c, cfg)
		require.NoError(t, err)
		assert.Equal(t, want, a.Allocations[0].CIDRs.String())
		assert.Zero(t, cfg.Pools[0].IPv4Bits, "the argument is left alone")

		cfg.Pools[0].IPv4Bits, cfg.Pools[0].IPv6Bits = 20, 60
		a, err = plan.Allocate(c, cfg)
		require.NoError(t, err)
		assert.Equal(t, "10.0.0.0/20,fd00::/60", a.Allocations[0].CIDRs.String())
	}
}

func TestAllocateNeedsEachNodeOnce(t *testing.T) {
	for _, nodes := range [][]plan.Node{{{}}, {{Name: "a"}, {Name: "a"}}} {
		_, err := plan.Allocate(plan.Cluster{Nodes: nodes}, poolOver("10.0.0.0/16"))
		require.ErrorIs(t, err, plan.ErrInvalid)
	}
	_, err := plan.Allocate(plan.Cluster{}, poolOver("10.0.0.0/25"))
	require.ErrorIs(t, err, ipam.ErrInvalid)
}

func TestIPAMConfigReservesAllThatIsInUse(t *testing.T) {
	block := cidr.MustParseRange("10.0.0.64/26")
	assert.Equal(t, []cidr.Range{block}, plan.Cluster{Held: []plan.Network{{Role: plan.RolePod, Range: block}}}.IPAMConfig().Reserved)
}
