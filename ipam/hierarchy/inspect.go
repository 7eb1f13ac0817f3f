package hierarchy

import (
	"iter"
	"math/big"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// Get returns the network at path, if there is one.
func (t *Tree) Get(path string) (Network, bool) {
	t.lock()
	defer t.mu.Unlock()
	if n := t.networks[path]; n != nil {
		return n.export(), true
	}
	return Network{}, false
}

// Find returns the network with the smallest block that contains a, if any has
// one. Of those with the same block it returns the deepest, and then the one
// whose path sorts first.
func (t *Tree) Find(a netip.Addr) (Network, bool) {
	t.lock()
	defer t.mu.Unlock()
	b := t.blocks.covering(ipnum.BlockOf(cidr.PrefixOfAddr(a)))
	if b == nil || b.holders.len() == 0 {
		return Network{}, false
	}
	return b.holders.all()[0].export(), true
}

// All yields the root, and after each network its children, in order of name.
// It yields them as they were when the loop began, so the loop may change t.
func (t *Tree) All() iter.Seq[Network] {
	return func(yield func(Network) bool) { slices.Values(t.sorted())(yield) }
}

func (t *Tree) sorted() []Network {
	t.lock()
	all := make([]Network, 0, len(t.networks))
	for _, n := range t.networks {
		all = append(all, n.export())
	}
	t.mu.Unlock()
	slices.SortFunc(all, func(a, b Network) int { return comparePaths(a.Path, b.Path) })
	return all
}

// Free returns the addresses that a new child of the network at path could get,
// in the form that [cidr.Merge] gives. It is empty if there are none, or if the
// network does not exist. It is never nil, so as a Within it never means anywhere.
func (t *Tree) Free(path string) []cidr.Range {
	t.lock()
	defer t.mu.Unlock()
	var free []cidr.Range
	if n := t.networks[path]; n != nil {
		add := func(gap ipnum.Span) { free = append(free, cidr.Range(gap)) }
		for _, f := range families {
			for b := range n.openBlocks(f) {
				if b.inside == nil {
					add(b.Span())
				} else {
					b.inside.taken.Gaps(b.Span(), add)
				}
			}
		}
	}
	return cidr.Merge(free...)
}

// Usage says how much of one family a network has, and has left.
type Usage struct {
	Family cidr.Family `json:"family" yaml:"family"`
	// Addresses counts the addresses of the network's blocks.
	Addresses *big.Int `json:"addresses" yaml:"addresses"`
	// Free counts those that [Tree.Free] returns.
	Free *big.Int `json:"free" yaml:"free"`
	// LargestFree is the largest block that a new child could get, and the lowest
	// of equals. It is the zero Prefix if nothing is free.
	LargestFree netip.Prefix `json:"largestFree" yaml:"largestFree"`
}

// Usage returns a row for each family that the network at path has, IPv4 first.
// It returns none if the network does not exist.
func (t *Tree) Usage(path string) []Usage {
	t.lock()
	defer t.mu.Unlock()
	n := t.networks[path]
	var rows []Usage
	for _, f := range families {
		if n != nil && n.hasFamily(f) {
			largest, _ := n.largestFree(f)
			rows = append(rows, Usage{cidr.Family(f), n.countAll(f), n.countFree(f), largest.Prefix()})
		}
	}
	return rows
}

func (n *network) countAll(f ipnum.Family) *big.Int {
	var ranges []cidr.Range
	for _, b := range n.blocks.all() {
		if b.Family == f {
			ranges = append(ranges, cidr.Range(b.Span()))
		}
	}
	count := new(big.Int)
	for _, r := range cidr.Merge(ranges...) { // imported blocks may overlap
		count.Add(count, r.Size())
	}
	return count
}

func (n *network) countFree(f ipnum.Family) *big.Int {
	var count ipnum.Uint128 // enough, since the mapped addresses are never free
	for b := range n.openBlocks(f) {
		if b.inside == nil {
			count = count.Add(ipnum.From64(1).Lsh(uint(b.Order)))
		} else {
			count = count.Add(b.inside.taken.CountFree(b.Block, occupancy.Query{}))
		}
	}
	return count.Big()
}
