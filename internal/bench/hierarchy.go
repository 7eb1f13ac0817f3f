package main

import (
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"strings"

	"go4.org/netipx"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
)

func hierarchySuite(yield func(row) bool) {
	v4, v6 := netip.MustParsePrefix("64.0.0.0/7"), netip.MustParsePrefix("2001:db8::/32")
	small, large := fourLevels(10_000, v4), fourLevels(100_000, v4)
	var rows []row
	for _, l := range []layout{small, large, large.inOrder(), fourLevels(100_000, v6), oneParent(6554), oneParent(65_536)} {
		rows = append(rows, l.buildRow(), l.memoryRow())
	}
	rows = append(rows, oneParent(6554).refillRow(), oneParent(65_536).refillRow())
	rows = append(rows, hierarchyGrowth("four levels", small, large)...)
	rows = append(rows, hierarchyGrowth("one parent", oneParent(6554), oneParent(65_536))...)
	slices.Values(append(rows, growthTable("hierarchy, networks that clash", clashJobs())...))(yield)
}

func (l layout) timed(name string, work func()) contender {
	return contender{name: name, sample: func() float64 {
		runtime.GC()
		return nsPerOp(len(l.networks), work)
	}}
}

func (l layout) buildRow() row {
	return row{"Build a hierarchy, ns a network", l.name, func() []contender {
		return []contender{l.timed(ours, func() { l.build() }), l.timed("IPSet", func() { l.buildWithIPSet() })}
	}}
}

// refillRow adds children to the one parent of l after a third were deleted. An
// IPSet is copied on each change, so its cost follows the number of holes.
func (l layout) refillRow() row {
	const added = 100
	return row{"Add to a hierarchy with holes, ns a network", l.name, func() []contender {
		tree, children := l.build(), l.networks[1:]
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(children))[:len(children)/3] {
			check(tree.Delete(children[i].path))
		}
		var free netipx.IPSetBuilder
		for _, r := range tree.Free("vpc") {
			free.AddRange(r.IPRange())
		}
		set := must(free.IPSet())
		paths := convert(children[:added], func(n plannedNetwork) string { return n.path + "-new" })
		return []contender{
			{name: ours, sample: func() float64 {
				cost := nsPerOp(added, func() {
					for i, path := range paths {
						must(tree.Ensure(path, hierarchy.Size{IPv4Bits: children[i].bits}))
					}
				})
				for _, path := range paths {
					check(tree.Delete(path))
				}
				return cost
			}},
			{name: "IPSet", sample: func() float64 {
				return nsPerOp(added, func() {
					rest := set
					for _, n := range children[:added] {
						_, rest, _ = rest.RemoveFreePrefix(uint8(n.bits))
					}
				})
			}},
		}
	}}
}

func (l layout) memoryRow() row {
	return row{"A hierarchy's memory, bytes a network with its path", l.name, func() []contender {
		return []contender{{name: ours, sample: func() float64 {
			return bytesPer(len(l.networks), func() *hierarchy.Tree {
				tree := must(hierarchy.New(l.space))
				for _, n := range l.networks {
					must(tree.Ensure(strings.Clone(n.path), l.size(n, ipam.BestFit)))
				}
				return tree
			})
		}}}
	}}
}
