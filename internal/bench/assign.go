package main

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func assignSuite(yield func(row) bool) {
	for _, r := range slices.Concat(trackerRows(256, 8), trackerRows(5_000, 12), trackerRows(65_536, 16), trackerGrowthRows()) {
		if !yield(r) {
			return
		}
	}
}

// trackerRows compares count objects in 10.0.0.0/8 with the peer. Churn needs a pool
// that is nearly full, and the peer's is a prefix, so that has 2^log blocks.
func trackerRows(count, log int) []row {
	table := "Tracker, " + thousands(count) + " objects, ns per object"
	inWidePool := func(int) cluster { return cluster{pool: poolOf(ipv4Space(16)), nodes: newNodes(count)} }
	plain := trackerKind(assign.Options{}, assign.Want{})
	namesPool := trackerKind(assign.Options{}, assign.Want{Request: ipam.Request{Pools: []string{"pods"}}})
	delays := trackerKind(assign.Options{ReuseDelay: time.Minute, Now: time.Now}, assign.Want{})
	return []row{
		kindsRow(table, "propose, observe the write, forget", inWidePool, 0, wholeLife, plain, mappedKind, ciliumKind),
		kindsRow(table, "the same, naming a pool", inWidePool, 0, wholeLife, namesPool, mappedKind, ciliumKind),
		kindsRow(table, "the same, with ReuseDelay", inWidePool, 0, wholeLife, delays, mappedKind, ciliumKind),
		kindsRow(table, "first Sync, beside a restart", inWidePool, 0, restart, plain, mappedKind, ciliumKind),
		kindsRow(table, "churn with new UIDs, "+thousands(1<<log)+" blocks nearly full", nearlyFull(fullIPv4), log,
			churn(newUIDs, 1, 1<<14), plain, mappedKind, ciliumKind),
		kindsRow("Tracker memory, bytes per object, without names", thousands(count)+" objects", inWidePool, 0, holderBytes, plain, mappedKind, ciliumKind),
	}
}

// A trackedPool makes the calls that a controller makes for a node. The peers have
// no versions, so they do less.
type trackedPool struct {
	*assign.Tracker
	want    assign.Want
	written [1]netip.Prefix
}

func trackerKind(opts assign.Options, want assign.Want) allocatorKind {
	return allocatorKind{ours, func(pool ipam.Pool, _ int, existing []ipam.Allocation) func() allocator {
		listed := make([]assign.Object, len(existing))
		for i, e := range existing {
			listed[i] = assign.Object{Owner: e.Owner, Version: 2, Blocks: e.CIDRs.Prefixes()}
		}
		return func() allocator {
			t := must(assign.New(ipam.Config{Pools: []ipam.Pool{pool}}, opts))
			must(t.Sync(func() ([]assign.Object, error) { return listed, nil }))
			return &trackedPool{Tracker: t, want: want}
		}
	}}
}

func (t *trackedPool) allocate(n node) {
	granted, err := t.Propose(assign.Object{Owner: n.uid, Version: 1}, t.want)
	check(err)
	t.written[0] = granted[0].CIDRs.Primary()
	check(t.Observe(assign.Object{Owner: n.uid, Version: 2, Blocks: t.written[:]}))
}

func (t *trackedPool) release(n node) {
	if len(t.Forget(n.uid)) != 1 {
		panic("forgot an owner without its block")
	}
}

// resync is the periodic Sync, which drops the versions of deleted nodes.
func (t *trackedPool) resync() {
	var listed []assign.Object
	for _, b := range t.All() {
		listed = append(listed, assign.Object{Owner: b.Owner, Version: 2, Blocks: []netip.Prefix{b.Prefix}})
	}
	must(t.Sync(func() ([]assign.Object, error) { return listed, nil }))
}

// wholeLife serves every node, and then deletes them all. A deletion has its own
// copy of the UID.
func wholeLife(c cluster, kind allocatorKind) func() float64 {
	build, deleted := c.prepareFill(kind), slices.Clone(c.nodes)
	for i := range deleted {
		deleted[i].uid = strings.Clone(deleted[i].uid)
	}
	return timeBuild(len(c.nodes), func() allocator {
		a := build()
		for _, n := range deleted {
			a.release(n)
		}
		return a
	})
}
