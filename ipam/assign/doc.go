// Package assign gives address blocks to stored objects that change, and never
// gives an address twice: addresses for load balancers, pod CIDRs for nodes,
// subnets for tenants. It is for programs whose objects live in a store with
// conditional writes, such as Kubernetes, etcd or SQL. An object may hold many
// blocks, add a family later, move, or share an address.
//
// The objects are the record of who holds what. The package stores nothing, and
// does no I/O of its own.
//
//	To                                  Use
//	write a Kubernetes controller       [example.com/cidrplan/ipam/assign/kube]
//	keep objects in any other store     [Lead], with a [Store] of five methods
//	test either                         [example.com/cidrplan/ipam/assign/assigntest]
//	make the writes yourself            a [Tracker] alone, and follow its rules
//
// # Leading
//
// A [Tracker] knows which blocks are taken. A [Leader] keeps it true, and is the only
// writer. Any number of processes may call Lead, with or without an election:
//
//	leader, err := assign.Lead(ctx, tracker, store)
//	...
//	obj, err = leader.Ensure(ctx, obj, assign.Want{})
//
// [Leader.Ensure] takes all that an object should hold, and writes what is missing.
// There is no call to commit or to release, and a failed write needs no cleanup.
//
//	When                         Call
//	the process starts to lead   Lead
//	an object may need blocks    Leader.Ensure
//	every few minutes            Leader.Sync
//	the pools change             Tracker.Reconfigure, then Ensure for each object
//	a call gives ErrStale        Ensure, with a newer version of the object
//	a call gives ErrFenced       Lead, if this process should still lead
//	a call gives ErrRewound      Lead, with a new Tracker
//
// If the store has events, pass them to [Tracker.Observe] and [Tracker.Forget]. A
// deleted object's blocks then come free at once, and not at the next Sync.
//
// # What to want
//
// The zero [Want] is a block of each family that the first pool with room has. A
// pool gives /24s and /64s by default, so set its lengths to 32 and 128 for single
// addresses.
//
//	For                          Give
//	exactly these families       Want.Families
//	several blocks               a Want for each
//	an exact address             Want.CIDRs
//	a shared address             Want.CIDRs, and the same ShareKey in each Object
//	certain pools, in order      Want.Pools
//	leaving a draining pool      Want.Move
//	giving a block up            no Want for it
//
// Move also repairs a duplicate, but only by moving the owner that sorts last. If that
// one is final, or asks for the block with CIDRs, both keep it: see [Block.Conflict].
//
// One Want is served from one pool, so addresses in different pools need a Want each.
// Objects that share an address are not checked for clashing ports, and no new object
// can share one in a draining pool.
//
// # When a block is taken
//
// A block is kept from other objects in three states. It is held while the newest
// known version of an object contains it, pending while a write proposed for that
// version could still succeed, and cooling for [Options.ReuseDelay] after either ends.
package assign
