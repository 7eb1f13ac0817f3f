// Package ipam hands out address blocks from pools, and never hands out an
// address twice: pod CIDRs for nodes, addresses for load balancers, subnets of
// a VPC.
//
//	a, err := ipam.New(ipam.Config{Pools: []ipam.Pool{{
//		Name:   "pods",
//		Ranges: []cidr.Range{cidr.MustParseRange("10.32.0.0/16")},
//	}}}, existing...)
//	if err != nil {
//		return err
//	}
//	got, err := a.Allocate(ipam.Request{Owner: nodeUID}) // got.CIDRs is 10.32.0.0/24
//
// # The invariant
//
// An address that anyone holds, or that is reserved, is never granted. The
// allocator tracks each IP family's whole address space, and a pool only says
// where in it to look. So pools may overlap, change and be removed, and the
// blocks that owners already hold may be of any size, lie outside every pool or
// be held twice. None of that is an error; it is reported by [Allocation.Status]
// and [Allocator.Conflicts].
//
// # Cost and concurrency
//
// Time and memory depend on the number of holders, never on the size of a range:
// fd00::/8 in /128s is an ordinary pool. A call about one owner or one block uses
// indexes, and does not scan the holders, pools or ranges. Its cost does grow with
// the number of distinct block sizes among the pools, and with the number of
// full SkipEnds ranges that overlap each other. The memory of released holders is
// kept and reused.
//
// An [Allocator] is safe for concurrent use. The other types are plain values.
//
// # State
//
// The allocator stores nothing. A controller rebuilds it at start from the
// objects that hold the blocks. Another program stores [Allocator.Config] and
// [Allocator.Allocations] as JSON, from which [New] restores everything except
// the position that [NextFit] had reached. Decode it with
// [encoding/json.Decoder.DisallowUnknownFields]: otherwise a misspelled key,
// such as "reserve", is dropped silently and its addresses are handed out.
//
// # Rules for controllers
//
// Each of these rules prevents a duplicate or a leak in a controller:
//
//  1. Have one writer at a time, by leader election, and load every existing
//     holder before the first Allocate. Start watching before loading, or a
//     deletion in between is missed. A leader that was paused may not know that
//     it has been replaced, so check the lease between reading an object and
//     writing it.
//  2. Make each write conditional on the object's UID and resource version. A
//     new leader first updates the objects that lack CIDRs, so that a write of
//     the old leader cannot land late, and only then loads the holders.
//  3. Never Release because a write failed: an earlier attempt may have landed.
//     Retry, and the same block comes back; see [Allocator.Allocate] for what
//     to check first. If the object holds something else, Occupy that. Release
//     when the object is gone, not while it is terminating.
//  4. Sync periodically, from a list at least as new as anything acted on: a
//     live read, not a cache.
//  5. Give each object one owner key, and so one block per IP family, assigned
//     once. Do not make up more keys, such as "uid/1", for more blocks: a list
//     cannot name a key whose write is still in flight, so Sync would release
//     its block and the next Allocate would hand it out again. For objects
//     whose blocks grow, move or are shared, use
//     [example.com/cidrplan/ipam/assign].
package ipam
