package main

import (
	"net/netip"
	"runtime"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func assignSuite(yield func(row) bool) {
	for _, r := range slices.Concat(trackerRows(5_000), trackerRows(65_536), trackerGrowthRows()) {
		if !yield(r) {
			return
		}
	}
}

// newTracker returns a synced Tracker for 10.0.0.0/8 in /24s.
func newTracker(opts assign.Options) *assign.Tracker {
	t := must(assign.New(ipam.Config{Pools: []ipam.Pool{poolOf(ipv4Space(16))}}, opts))
	must(t.Sync(func() ([]assign.Object, error) { return nil, nil }))
	return t
}

func nthPodCIDR(i int) netip.Prefix { return must(cidr.Subnet(ipv4Space(16), 24, uint64(i))) }

// trackedNodes has nodes before and after their CIDRs are written. Each read of
// a node has its own copy of the UID.
type trackedNodes struct{ created, written []assign.Object }

func newTrackedNodes(nodes []node) (t trackedNodes) {
	for i, n := range nodes {
		t.created = append(t.created, assign.Object{Owner: n.uid, Version: 1})
		t.written = append(t.written, assign.Object{Owner: strings.Clone(n.uid), Version: 2, Blocks: []netip.Prefix{nthPodCIDR(i)}})
	}
	return t
}

func (n trackedNodes) propose(t *assign.Tracker) {
	for _, o := range n.created {
		must(t.Propose(o, assign.Want{}))
	}
}

func (n trackedNodes) observe(t *assign.Tracker) {
	for _, o := range n.written {
		check(t.Observe(o))
	}
}

// restart loads the nodes as a list has them: in no order of address.
func (n trackedNodes) restart() func(*assign.Tracker) {
	listed := slices.SortedFunc(slices.Values(n.written), func(a, b assign.Object) int { return strings.Compare(a.Owner, b.Owner) })
	for i, o := range listed {
		listed[i].Owner, listed[i].Blocks = strings.Clone(o.Owner), slices.Clone(o.Blocks)
	}
	return func(t *assign.Tracker) { must(t.Sync(func() ([]assign.Object, error) { return listed, nil })) }
}

func (n trackedNodes) forget(t *assign.Tracker) {
	for _, o := range n.written {
		if len(t.Forget(o.Owner)) != 1 {
			panic("forgot an owner without its block")
		}
	}
}

// afterSteps returns a new Tracker on which the steps have run.
func afterSteps(steps ...func(*assign.Tracker)) *assign.Tracker {
	t := newTracker(assign.Options{})
	for _, step := range steps {
		step(t)
	}
	return t
}

// trackerRows compares each call with the peer's fill. The peer has no versions,
// so it has nothing like Observe.
func trackerRows(count int) []row {
	type steps = []func(*assign.Tracker)
	size := ", " + thousands(count) + " objects"
	peerCluster := func() cluster { return cluster{pool: poolOf(ipv4Space(16)), nodes: newNodes(count)} }
	// The last of the steps is timed.
	timed := func(name string, stepsFor func(trackedNodes) steps) row {
		return row{"Tracker, 10.0.0.0/8 in /24s, ns per object", name + size, func() []contender {
			c := peerCluster()
			all := stepsFor(newTrackedNodes(c.nodes))
			sample := func() float64 {
				t := afterSteps(all[:len(all)-1]...)
				runtime.GC()
				return nsPerOp(count, func() { all[len(all)-1](t) })
			}
			return []contender{{name: ours, sample: sample}, {name: mappedKind.name + ", fill", sample: fill(c, mappedKind)}}
		}}
	}
	memory := row{"Tracker memory, bytes per object, names aside", "one block" + size, func() []contender {
		c := peerCluster()
		n := newTrackedNodes(c.nodes)
		sample := func() float64 {
			return bytesPer(count, func() *assign.Tracker { return afterSteps(n.observe) })
		}
		return []contender{{name: ours, sample: sample}, {name: mappedKind.name, sample: holderBytes(c, mappedKind)}}
	}}
	return []row{
		timed("Propose", func(n trackedNodes) steps { return steps{n.propose} }),
		timed("Observe the write", func(n trackedNodes) steps { return steps{n.propose, n.observe} }),
		timed("Observe on a standby", func(n trackedNodes) steps { return steps{n.observe} }),
		timed("Forget", func(n trackedNodes) steps { return steps{n.propose, n.observe, n.forget} }),
		timed("first Sync", func(n trackedNodes) steps { return steps{n.restart()} }),
		memory,
	}
}
