package plan

import (
	"maps"
	"math/big"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/proxymode"
)

// A Capacity is how much a cluster holds in one family. A count is nil if the
// ranges that it depends on are not known.
type Capacity struct {
	Family cidr.Family `json:"family"`
	// Nodes counts the blocks that can be handed out, and FreeNodes those of which
	// no node holds any part.
	Nodes     *big.Int `json:"nodes,omitempty"`
	FreeNodes *big.Int `json:"freeNodes,omitempty"`
	// PodsPerNode counts the addresses for pods in the smallest block. It is nil if
	// the CNI gives a node as many blocks as it needs, as Calico does.
	PodsPerNode *big.Int `json:"podsPerNode,omitempty"`
	// Pods counts the addresses for pods in all blocks.
	Pods *big.Int `json:"pods,omitempty"`
	// Services counts the cluster IPs, those of the API server and DNS included.
	Services *big.Int `json:"services,omitempty"`
}

// Capacity returns what c holds in each family that has a pod or service range,
// IPv4 first. A dual-stack node needs a block of both, so the smaller count is the limit.
//
// Blocks are counted as an allocator with [Cluster.IPAMConfig] grants them: not in
// draining pools, nor where they touch another network. Where pools with different
// block sizes overlap, the smallest size counts. If the CNI has pools of its own,
// their blocks are counted instead, and a node without CNIBlocks is assumed to hold one.
func (c Cluster) Capacity() []Capacity {
	r := resolve(c)
	var rows []Capacity
	for _, f := range bothFamilies {
		row := Capacity{Family: f}
		if pods := ofFamily(r.livePods(), f); len(pods) > 0 {
			r.countPods(&row, filter(pods, Network.isActive))
		}
		if services := ofFamily(r.liveServices(), f); len(services) > 0 {
			row.Services = r.countServices(services)
		}
		if row.Nodes != nil || row.Services != nil {
			rows = append(rows, row)
		}
	}
	return rows
}

// Used returns how many addresses of r the nodes hold, in blocks or as their own.
// It takes O(n log n) time in the number of nodes.
func (c Cluster) Used(r cidr.Range) *big.Int {
	var parts []cidr.Range
	for _, held := range slices.Concat(c.heldBlocks(), (&resolved{Cluster: c}).heldCNIBlocks(), c.nodeAddresses()) {
		if part, ok := held.Intersect(r); ok {
			parts = append(parts, part)
		}
	}
	return sizeOf(cidr.Merge(parts...))
}

func (r *resolved) countPods(row *Capacity, pools []Network) {
	var total blockCount
	if r.usesPodCIDRs {
		reserved := r.reserved()
		total = countBlocks(pools, reserved)
		row.FreeNodes = countBlocks(pools, append(reserved, r.heldBlocks()...)).blocks
	} else {
		total = countBlocks(pools, nil)
		expected := r.nodeCount() - len(r.Nodes)
		row.FreeNodes = less(countBlocks(pools, r.heldCNIBlocks()).blocks, r.lackingCNIBlock(row.Family)-expected)
	}
	row.Nodes, row.Pods = total.blocks, total.addresses
	if slices.ContainsFunc(pools, r.sharesBlocks) {
		return
	}
	row.Pods = total.pods
	for _, n := range filter(pools, holdsBlock) {
		if pods := podsInBlock(row.Family, n.Bits); row.PodsPerNode == nil || pods.Cmp(row.PodsPerNode) < 0 {
			row.PodsPerNode = pods
		}
	}
}

// sharesBlocks reports whether a node can take several blocks of the pool n, or
// borrow from another's. Of an unknown CNI, that is assumed.
func (r *resolved) sharesBlocks(n Network) bool {
	return !r.usesPodCIDRs && (!n.isCNIPool() || n.OnDemand || n.row().SharesBlocks)
}

// wholeRangeServicesSince is the first kube-apiserver that by default uses more
// than the first 65,536 addresses of an IPv6 service range.
var wholeRangeServicesSince = proxymode.Version{Major: 1, Minor: 33}

// countServices counts the cluster IPs in services, which are of one family.
func (r *resolved) countServices(services []Network) *big.Int {
	f := services[0].Range.Family()
	outer := outermost(services)
	// No Service gets the first address of a range, nor the last in IPv4.
	total := less(sizeOf(cidr.Merge(rangesOf(outer)...)), len(outer)*byFamily(f, 2, 1))
	limit := big.NewInt(1<<16 - 1)
	if f == cidr.IPv6 && !r.Version.IsZero() && r.Version.Compare(wholeRangeServicesSince) < 0 && total.Cmp(limit) > 0 {
		return limit
	}
	return total
}

// less returns x-n, or 0 if that is negative.
func less(x *big.Int, n int) *big.Int {
	if rest := new(big.Int).Sub(x, big.NewInt(int64(n))); rest.Sign() >= 0 {
		return rest
	}
	return new(big.Int)
}

// keptInBlock returns how many addresses of a block no pod gets: the first, the
// gateway, and in IPv4 the last.
func keptInBlock(f cidr.Family) int { return byFamily(f, 3, 2) }

func blockSize(f cidr.Family, length int) *big.Int {
	return new(big.Int).Lsh(big.NewInt(1), uint(f.BitLen()-length))
}

func podsInBlock(f cidr.Family, length int) *big.Int {
	return less(blockSize(f, length), keptInBlock(f))
}

// A blockCount counts blocks, their addresses, and those of them that pods can get.
type blockCount struct{ blocks, addresses, pods *big.Int }

// countBlocks counts the blocks of pools, which are of one family, that touch
// nothing in taken.
func countBlocks(pools []Network, taken []cidr.Range) blockCount {
	total := blockCount{new(big.Int), new(big.Int), new(big.Int)}
	byLength := make(map[int][]cidr.Range)
	for _, n := range filter(pools, holdsBlock) {
		byLength[n.Bits] = append(byLength[n.Bits], n.Range)
	}
	taken = slices.Clip(taken)
	for _, length := range slices.Backward(slices.Sorted(maps.Keys(byLength))) {
		// A block lies within one range, so ranges are trimmed before they are joined.
		free := wholeBlocks(cidr.Subtract(wholeBlocks(byLength[length], length), taken), length)
		f, addresses := pools[0].Range.Family(), sizeOf(free)
		blocks := new(big.Int).Div(addresses, blockSize(f, length))
		total.addresses.Add(total.addresses, addresses)
		total.blocks.Add(total.blocks, blocks)
		total.pods.Add(total.pods, blocks.Mul(blocks, podsInBlock(f, length)))
		taken = append(taken, free...)
	}
	return total
}
