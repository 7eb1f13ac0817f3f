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
// allocator keeps one record of each family's whole address space, and pools
// are only windows on it. So pools may overlap, change and vanish, and what
// owners already hold may be of any size, lie outside every pool or be held
// twice. None of that is an error; it is reported by [Allocation.Status] and
// [Allocator.Conflicts].
//
// Time and memory follow the number of holders, never the size of a range:
// fd00::/8 in /128s is an ordinary pool. Memory that released holders used is
// kept for later ones.
//
// # State
//
// The allocator stores nothing. A controller rebuilds it at start from the
// objects that hold the blocks. Another program stores [Allocator.Config] and
// [Allocator.Allocations] as JSON, from which [New] restores everything but
// the position that [NextFit] had reached. Decode it with
// [encoding/json.Decoder.DisallowUnknownFields]: otherwise a misspelled key,
// such as "reserve", is dropped silently and its addresses are handed out.
//
// # The caller's side
//
// Each of these rules prevents a duplicate or a leak in a controller:
//
//  1. Have one writer at a time, by leader election, and load every existing
//     holder before the first Allocate. Begin to watch before loading, or a
//     deletion in between is missed. A leader that was paused may not know that
//     it has been replaced, so check the lease between reading an object and
//     writing it.
//  2. Make each write conditional on the object's UID and resource version. A
//     new leader first updates the objects that lack CIDRs, so that a write of
//     the old leader's cannot land late, and only then loads the holders.
//  3. Never Release because a write failed: an earlier try may have landed.
//     Retry, and the same block comes back. If the object holds something
//     else, Occupy that. Release when the object is gone, not while it
//     terminates.
//  4. Sync now and then, from a list at least as new as anything acted on: a
//     live read, not a cache.
//  5. Give each object one owner key, and so one block per IP family, assigned
//     once. Do not make up more keys, such as "uid/1", for more blocks: a list
//     cannot name a key whose write is still in flight, so Sync would release
//     its block and the next Allocate would hand it out again. For objects
//     whose blocks grow, move or are shared, use
//     [example.com/cidrplan/ipam/assign].
package ipam
