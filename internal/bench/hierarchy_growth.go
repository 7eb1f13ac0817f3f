package main

import (
	"encoding/json"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
)

// hierarchyGrowth times each call at two sizes, of which one is ten times the other.
func hierarchyGrowth(title string, layouts ...layout) (rows []row) {
	for _, job := range hierarchyJobs {
		rows = append(rows, row{"Growth of hierarchy, " + title + ", ms in all", job.name, func() (contenders []contender) {
			for _, l := range layouts {
				contenders = append(contenders, contender{name: "n = " + thousands(len(l.networks)), sample: func() float64 {
					tree := l.build()
					all := slices.Collect(tree.All())[1:]
					work := job.prepare(l, tree, all)
					runtime.GC()
					return nsPerOp(1, work) / 1e6
				}})
			}
			return contenders
		}})
	}
	return rows
}

type hierarchyJob struct {
	name    string
	prepare func(l layout, tree *hierarchy.Tree, all []hierarchy.Network) (work func())
}

func onWholeTree(name string, work func(l layout, tree *hierarchy.Tree)) hierarchyJob {
	return hierarchyJob{name, func(l layout, tree *hierarchy.Tree, _ []hierarchy.Network) func() {
		return func() { work(l, tree) }
	}}
}

// onEachNetwork visits children before their parents.
func onEachNetwork(name string, work func(tree *hierarchy.Tree, n, top hierarchy.Network)) hierarchyJob {
	return hierarchyJob{name, func(_ layout, tree *hierarchy.Tree, all []hierarchy.Network) func() {
		return func() {
			for _, n := range slices.Backward(all) {
				work(tree, n, all[0])
			}
		}
	}}
}

var hierarchyJobs = []hierarchyJob{
	onWholeTree("Ensure, new", func(l layout, _ *hierarchy.Tree) { l.build() }),
	onWholeTree("Ensure, again", func(l layout, tree *hierarchy.Tree) { l.ensure(tree, ipam.BestFit) }),
	onWholeTree("Ensure, spread", func(l layout, _ *hierarchy.Tree) { l.ensure(must(hierarchy.New(l.space)), ipam.Spread) }),
	{"Import, children first", func(l layout, _ *hierarchy.Tree, all []hierarchy.Network) func() {
		tree := must(hierarchy.New(l.space))
		for _, n := range all {
			check(tree.Import(n.Path))
		}
		return func() {
			for _, n := range slices.Backward(all) {
				check(tree.Import(n.Path, n.Blocks...))
			}
		}
	}},
	onEachNetwork("Extend, or be refused", func(tree *hierarchy.Tree, n, _ hierarchy.Network) {
		_, _ = tree.Extend(n.Path, hierarchy.Size{IPv4Bits: n.Blocks[0].Bits()})
	}),
	onEachNetwork("Resize by half and back", func(tree *hierarchy.Tree, n, _ hierarchy.Network) {
		if half, err := tree.Resize(n.Path, n.Blocks[0], n.Blocks[0].Bits()+1); err == nil {
			must(tree.Resize(n.Path, half, n.Blocks[0].Bits()))
		}
	}),
	onEachNetwork("Resize the top network and back, n times", func(tree *hierarchy.Tree, _, top hierarchy.Network) {
		if doubled, err := tree.Resize(top.Path, top.Blocks[0], top.Blocks[0].Bits()-1); err == nil {
			must(tree.Resize(top.Path, doubled, top.Blocks[0].Bits()))
		}
	}),
	onEachNetwork("Delete", func(tree *hierarchy.Tree, n, _ hierarchy.Network) { check(tree.Delete(n.Path)) }),
	onEachNetwork("Get and Find", func(tree *hierarchy.Tree, n, _ hierarchy.Network) {
		tree.Get(n.Path)
		tree.Find(n.Blocks[0].Addr())
	}),
	onEachNetwork("Free", func(tree *hierarchy.Tree, n, _ hierarchy.Network) { tree.Free(n.Path) }),
	onEachNetwork("Delete, and Usage of the top network", func(tree *hierarchy.Tree, n, top hierarchy.Network) {
		check(tree.Delete(n.Path))
		tree.Usage(top.Path)
	}),
	onWholeTree("All", func(_ layout, tree *hierarchy.Tree) { _ = slices.Collect(tree.All()) }),
	onWholeTree("Conflicts", func(_ layout, tree *hierarchy.Tree) { tree.Conflicts() }),
	onWholeTree("JSON, out and in", func(_ layout, tree *hierarchy.Tree) { check(json.Unmarshal(must(json.Marshal(tree)), tree)) }),
}

func clashJobs() []growthJob {
	vpcs := func(count, subnets int) *hierarchy.Tree {
		tree := new(hierarchy.Tree)
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(count) {
			path := "vpc-" + strconv.Itoa(i)
			check(tree.Import(path, nthBlock(8, 0)))
			for j := range subnets {
				must(tree.Ensure(path+"/"+strconv.Itoa(j), hierarchy.Size{IPv4Bits: 26}))
			}
		}
		return tree
	}
	return []growthJob{
		{"n VPCs on one block, a subnet each", func(n int) func() { return func() { vpcs(n, 1) } }},
		{"Conflicts of 20 VPCs on one block, n subnets in all", func(n int) func() {
			tree := vpcs(20, n/20)
			return func() { tree.Conflicts() }
		}},
	}
}
