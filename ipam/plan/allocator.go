package plan

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/ipam"
)

// IPAMConfig returns the configuration of an allocator that gives c's nodes their
// blocks. Pod ranges with one Name form one pool, called "default" if they have
// none. All of [Cluster.InUse] is reserved. The CNI's own pools are left to the CNI, and are not in it.
//
// [ipam.New] accepts the result unless Check reports a node-mask error.
func (c Cluster) IPAMConfig() ipam.Config {
	r := resolve(c)
	pools := ipamPools(r.allocatorRanges(), "default")
	r.applyPoolOptions(pools)
	return ipam.Config{Pools: pools, Reserved: cidr.Merge(rangesOf(c.InUse())...)}
}

// Allocations returns what c's nodes hold, in their order, for [ipam.New]. An
// owner is a node's name. Nodes that have no block are left out.
func (c Cluster) Allocations() []ipam.Allocation {
	var held []ipam.Allocation
	for i := range c.Nodes {
		if n := &c.Nodes[i]; !n.PodCIDRs.IsZero() {
			held = append(held, ipam.Allocation{Owner: n.Name, CIDRs: n.PodCIDRs})
		}
	}
	return held
}

// allocatorRanges returns the ranges that blocks come from, or what stands in for them.
func (r *resolved) allocatorRanges() []Network {
	if !r.usesPodCIDRs {
		return r.pods
	}
	// A stand-in says nothing of the node mask, which may be longer than the default.
	return filter(r.livePods(), func(n Network) bool { return len(r.pods) > 0 || holdsBlock(n) })
}

// reserved returns the addresses that no block may touch.
func (r *resolved) reserved() []cidr.Range {
	others := filter(r.valid, func(n Network) bool { return n.Role != RolePod && !n.Tentative })
	return cidr.Merge(slices.Concat(rangesOf(others), r.nodeAddresses(), r.PoolsFile.Reserved)...)
}

// A pool is pod ranges that serve a node together. They have one name and state,
// and one block length in each family.
type pool []Network

// poolsOf groups pod ranges into pools, in order of first appearance.
func poolsOf(pods []Network) []pool {
	type group struct {
		name     string
		draining bool
	}
	var order []group
	members := make(map[group][]Network)
	for _, n := range pods {
		g := group{n.Name, n.Draining}
		if members[g] == nil {
			order = append(order, g)
		}
		members[g] = append(members[g], n)
	}
	var pools []pool
	for _, g := range order {
		pools = append(pools, splitByBits(members[g])...)
	}
	return pools
}

// splitByBits makes the fewest pools of pods that have one block length in each
// family, and all the families: one for each combination of lengths.
func splitByBits(pods []Network) []pool {
	pools := []pool{nil}
	for _, f := range familiesOf(pods) {
		same := ofFamily(pods, f)
		var grown []pool
		for _, p := range pools {
			for _, first := range distinct.By(same, func(n Network) int { return n.Bits }) {
				grown = append(grown, slices.Concat(p, filter(same, func(n Network) bool { return n.Bits == first.Bits })))
			}
		}
		pools = grown
	}
	return pools
}

// ipamPools turns pod ranges into pools with distinct names.
func ipamPools(pods []Network, unnamed string) []ipam.Pool {
	pools := []ipam.Pool{}
	uses := make(map[string]int)
	for _, members := range poolsOf(filter(pods, func(n Network) bool { return n.isActive() || holdsBlock(n) })) {
		name := cmp.Or(members[0].Name, unnamed)
		p := ipam.Pool{Name: name, Ranges: rangesOf(members), Draining: members[0].Draining}
		for uses[p.Name] > 0 {
			uses[name]++
			p.Name = fmt.Sprintf("%s-%d", name, uses[name])
		}
		uses[p.Name]++
		for _, n := range members {
			*byFamily(n.Range.Family(), &p.IPv4Bits, &p.IPv6Bits) = n.Bits
		}
		pools = append(pools, p)
	}
	return pools
}
