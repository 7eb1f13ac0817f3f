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
// The allocator does no I/O. A program that owns its state keeps the Allocator as
// JSON: see [Allocator.MarshalJSON]. If the blocks are written in stored objects,
// as a controller's are, use [example.com/cidrplan/ipam/assign], which also keeps
// several writers from granting one address.
package ipam
