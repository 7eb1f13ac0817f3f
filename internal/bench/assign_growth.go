package main

import (
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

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

// A trackerJob does all of one kind of work for these nodes, on a new Tracker.
type trackerJob func(n trackedNodes)

var trackerJobs = []struct {
	name string
	run  trackerJob
}{
	{"objects", manyObjects},
	{"Usage after each assignment", usageAfterEach},
	{"blocks of one object", manyBlocksOfOneObject},
	{"sharers of one block", func(n trackedNodes) { manyHoldersOfOneBlock(n, func(int) string { return "shared" }) }},
	{"conflicting holders of one block", func(n trackedNodes) { manyHoldersOfOneBlock(n, strconv.Itoa) }},
	{"objects inside one holder's block", manyObjectsInsideOneBlock},
	{"cooling blocks", manyCoolingBlocks},
	{"cooling blocks of one object", manyCoolingBlocksOfOneObject},
}

func trackerGrowthRows() (rows []row) {
	for _, job := range trackerJobs {
		rows = append(rows, row{"Tracker growth, ms for the whole job", job.name, func() (contenders []contender) {
			for _, count := range []int{3_000, 30_000} {
				n := newTrackedNodes(newNodes(count))
				contenders = append(contenders, contender{name: thousands(count), sample: func() float64 {
					runtime.GC()
					return nsPerOp(1e6, func() { job.run(n) })
				}})
			}
			return contenders
		}})
	}
	return rows
}

// scrape makes each query that covers everything, and returns the number of blocks.
func scrape(t *assign.Tracker) int {
	t.Usage()
	t.Holders(cidr.RangeOfPrefix(ipv4Space(16)))
	return len(t.All())
}

func expectBlocks(t *assign.Tracker, want int) {
	if got := scrape(t); got != want {
		panic("the Tracker has " + strconv.Itoa(got) + " blocks, not " + strconv.Itoa(want))
	}
}

func exactly(p netip.Prefix) assign.Want { return assign.Want{CIDRs: must(cidr.NewDualStack(p))} }

// inspectEach makes the queries that a reconcile does, for each node.
func (n trackedNodes) inspectEach(t *assign.Tracker) {
	for _, o := range n.written {
		t.Blocks(o.Owner)
		t.Holders(cidr.RangeOfPrefix(o.Blocks[0]))
	}
}

func manyObjects(n trackedNodes) {
	t := afterSteps(n.propose, n.propose, n.observe, n.inspectEach)
	must(t.Sync(func() ([]assign.Object, error) { return n.written, nil }))
	expectBlocks(t, len(n.written))
	n.forget(t)
}

func usageAfterEach(n trackedNodes) {
	t := newTracker(assign.Options{})
	for _, o := range n.created {
		must(t.Propose(o, assign.Want{}))
		t.Usage()
	}
}

func manyObjectsInsideOneBlock(n trackedNodes) {
	t := newTracker(assign.Options{})
	check(t.Observe(assign.Object{Owner: "outer", Blocks: []netip.Prefix{ipv4Space(16)}}))
	n.observe(t)
	n.inspectEach(t)
	expectBlocks(t, len(n.written)+1)
	n.forget(t)
}

func manyBlocksOfOneObject(n trackedNodes) {
	t, o, wants := newTracker(assign.Options{}), n.created[0], make([]assign.Want, len(n.created))
	must(t.Propose(o, wants...))
	for _, granted := range must(t.Propose(o, wants...)) {
		o.Blocks = append(o.Blocks, granted.CIDRs.Primary())
	}
	for range 2 {
		slices.Reverse(o.Blocks)
		o.Version++
		check(t.Observe(o))
	}
	t.Blocks(o.Owner)
	expectBlocks(t, len(wants))
	t.Forget(o.Owner)
}

// manyHoldersOfOneBlock has each node ask for the block, and then hold it even if
// it was refused.
func manyHoldersOfOneBlock(n trackedNodes, shareKey func(i int) string) {
	t, block := newTracker(assign.Options{}), n.written[0].Blocks
	for i, o := range n.created {
		o.ShareKey = shareKey(i)
		_, _ = t.Propose(o, exactly(block[0]))
		o.Version, o.Blocks = o.Version+1, block
		check(t.Observe(o))
		t.Blocks(o.Owner)
	}
	expectBlocks(t, len(n.created))
	n.forget(t)
}

// newCoolingTracker also returns a function that lets every block cool.
func newCoolingTracker() (t *assign.Tracker, wait func()) {
	var now time.Time
	clock := func() time.Time {
		now = now.Add(time.Microsecond)
		return now
	}
	return newTracker(assign.Options{ReuseDelay: time.Hour, Now: clock}), func() { now = now.Add(time.Hour) }
}

func manyCoolingBlocks(n trackedNodes) {
	t, wait := newCoolingTracker()
	for _, o := range n.created {
		must(t.Propose(o, assign.Want{}))
		t.Forget(o.Owner)
	}
	n.inspectEach(t)
	expectBlocks(t, len(n.created))
	wait()
	expectBlocks(t, 0)
}

func manyCoolingBlocksOfOneObject(n trackedNodes) {
	t, wait := newCoolingTracker()
	o := n.created[0]
	for _, moved := range n.written {
		must(t.Propose(o, exactly(moved.Blocks[0])))
		o.Version++
	}
	for range n.written {
		must(t.Propose(o, assign.Want{}))
		o.Version++
	}
	expectBlocks(t, len(n.written))
	t.Forget(o.Owner)
	wait()
	expectBlocks(t, 0)
}
