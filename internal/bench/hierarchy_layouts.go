package main

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go4.org/netipx"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
)

// A layout is a plan to build: a space, and its networks in the order of their making.
type layout struct {
	name     string
	space    netip.Prefix
	networks []plannedNetwork
}

type plannedNetwork struct {
	path string
	bits int
}

// add takes the place of the parent in l.networks, or -1 for the root.
func (l *layout) add(parent int, name string, bits int) (at int) {
	if parent >= 0 {
		name = l.networks[parent].path + "/" + name
	}
	l.networks = append(l.networks, plannedNetwork{name, bits})
	return len(l.networks) - 1
}

// fourLevels has regions of 100 VPCs, each with 3 zones of 7 subnets of mixed
// sizes. It is made level by level in random order, as a plan that grows is.
func fourLevels(count int, space netip.Prefix) layout {
	l := layout{name: "four levels, " + familyName(space) + ", " + thousands(count), space: space}
	random, parents, top := rand.New(rand.NewPCG(1, 2)), []int{-1}, space.Bits()
	for _, level := range []struct {
		prefix           string
		count            int
		shortest, choice int
	}{
		{"region-", (count + 2500) / 2501, top + 6, 1},
		{"vpc-", 100, top + 13, 1},
		{"zone-", 3, top + 15, 1},
		{"subnet-", 7, top + 18, 3},
	} {
		var made []int
		for _, i := range random.Perm(len(parents) * level.count) {
			if len(l.networks) < count {
				name := level.prefix + strconv.Itoa(i%level.count)
				made = append(made, l.add(parents[i/level.count], name, level.shortest+random.IntN(level.choice)))
			}
		}
		parents = made
	}
	return l
}

// inOrder returns l in the order of a program's nested loops.
func (l layout) inOrder() layout {
	l.name += ", in order"
	l.networks = slices.SortedFunc(slices.Values(l.networks), func(a, b plannedNetwork) int { return strings.Compare(a.path, b.path) })
	return l
}

// oneParent has children from /24 to /28.
func oneParent(count int) layout {
	l := layout{name: "one parent, " + thousands(count), space: netip.MustParsePrefix("10.0.0.0/7")}
	random, parent := rand.New(rand.NewPCG(1, 2)), l.add(-1, "vpc", 8)
	for i := range count {
		l.add(parent, "subnet-"+strconv.Itoa(i), 24+random.IntN(5))
	}
	return l
}

func familyName(p netip.Prefix) string {
	if p.Addr().Is4() {
		return "IPv4"
	}
	return "IPv6"
}

func (l layout) size(n plannedNetwork, order ipam.Order) hierarchy.Size {
	if l.space.Addr().Is4() {
		return hierarchy.Size{IPv4Bits: n.bits, Order: order}
	}
	return hierarchy.Size{IPv6Bits: n.bits, Order: order}
}

func (l layout) ensure(tree *hierarchy.Tree, order ipam.Order) *hierarchy.Tree {
	for _, n := range l.networks {
		must(tree.Ensure(n.path, l.size(n, order)))
	}
	return tree
}

func (l layout) build() *hierarchy.Tree { return l.ensure(must(hierarchy.New(l.space)), ipam.BestFit) }

// buildWithIPSet keeps a set of free space for each parent, and a map of the blocks.
func (l layout) buildWithIPSet() map[string]netip.Prefix {
	blocks, free := map[string]netip.Prefix{"": l.space}, map[string]*netipx.IPSet{}
	for _, n := range l.networks {
		parent := n.path[:max(strings.LastIndexByte(n.path, '/'), 0)]
		set := free[parent]
		if set == nil {
			var all netipx.IPSetBuilder
			all.AddPrefix(blocks[parent])
			set = must(all.IPSet())
		}
		blocks[n.path], free[parent], _ = set.RemoveFreePrefix(uint8(n.bits))
	}
	return blocks
}
