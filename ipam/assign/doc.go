// Package assign gives address blocks to stored objects that change, and never
// gives an address twice: addresses for load balancers, pod CIDRs for nodes,
// subnets for tenants. It is for controllers whose objects live in a store with
// conditional writes, such as Kubernetes, etcd or SQL. An object may hold many
// blocks, add a family later, move, or share an address.
//
// The package does no I/O and stores nothing. The objects are the record of who
// holds what, and a [Tracker], which is safe for concurrent use, is an index of
// them. A block is taken, and kept from other objects, in three states. It is held
// while the newest known version of an object contains it, pending while a write
// proposed for that version could still succeed, and cooling for
// [Options.ReuseDelay] after either ends.
//
// # Writing a controller
//
// Make one Tracker in each replica. A pool gives /24s and /64s by default, so set
// the lengths for single addresses:
//
//	tracker, err := assign.New(ipam.Config{Pools: []ipam.Pool{{
//		Name:     "public",
//		Ranges:   []cidr.Range{cidr.MustParseRange("192.0.2.10-192.0.2.20"), cidr.MustParseRange("2001:db8::10/124")},
//		IPv4Bits: 32, IPv6Bits: 128,
//	}}}, assign.Options{})
//
// Turn each of your objects into an [Object]: its UID, its resourceVersion as a
// number, and the blocks that are written in it. Then:
//
//	When                            Call
//	an object is added or updated   Observe, in every replica
//	an object is gone               Forget, in every replica
//	every few minutes               Sync, in every replica
//	the pools change                Reconfigure, in every replica
//	this replica is elected         touch every object, then Sync, then start to reconcile
//	the leader reconciles           Propose, then write the result into the object
//
// To touch an object is to give it a new version. In Kubernetes, change an
// annotation: a write that changes nothing keeps the resourceVersion.
//
// There is no call to commit or to release. A write takes effect when its new
// version is observed, and a failed write needs no cleanup. The function below
// reconciles a load balancer that wants one address per IP family. If it returns
// an error, read the object again and retry later.
//
//	func (c *controller) reconcile(svc service) error {
//		o := assign.Object{Owner: svc.uid, Version: svc.version, Blocks: svc.addrs, ShareKey: svc.shareKey}
//		addrs := map[cidr.Family]netip.Prefix{}
//		for _, p := range o.Blocks {
//			addrs[cidr.FamilyOf(p.Addr())] = p
//		}
//
//		// Ask only for what will be written, or it would stay pending.
//		var wants []assign.Want
//		for _, f := range svc.families {
//			if p, ok := svc.requested.Get(f); ok {
//				exact, _ := cidr.NewDualStack(p) // p is valid
//				wants = append(wants, assign.Want{CIDRs: exact})
//			} else if !addrs[f].IsValid() {
//				wants = append(wants, assign.Want{Request: ipam.Request{Families: []cidr.Family{f}}})
//			}
//		}
//		granted, refused := c.tracker.Propose(o, wants...)
//		if errors.Is(refused, assign.ErrStale) || errors.Is(refused, assign.ErrNotSynced) {
//			return refused
//		}
//		for _, g := range granted { // a Want that was refused has no CIDRs
//			for _, p := range g.CIDRs.Prefixes() {
//				addrs[cidr.FamilyOf(p.Addr())] = p
//			}
//		}
//
//		// What is left out of the write is given up.
//		var next []netip.Prefix
//		for _, f := range svc.families {
//			if addrs[f].IsValid() {
//				next = append(next, addrs[f])
//			}
//		}
//		pending := slices.ContainsFunc(c.tracker.Blocks(o.Owner), func(b assign.Block) bool { return b.Pending })
//		if !pending && slices.Equal(next, o.Blocks) {
//			return refused
//		}
//		if !c.leading() {
//			return errors.New("not the leader")
//		}
//		return errors.Join(refused, c.write(svc, next))
//	}
//
// Make svc.requested with [cidr.DualStackOfAddrs]. One Want is served from one
// pool, so addresses in different pools need a Want each.
//
// To share an address, give the objects the same ShareKey and ask for the address
// with Want.CIDRs; a Want without CIDRs always gets a block of its own. The caller
// must check that their ports allow sharing.
//
// Draining a pool moves nothing: after Reconfigure, reconcile every object. To
// move one out of a draining or removed pool, look for blocks whose Status in
// [Tracker.Blocks] is not [ipam.Active], propose new ones, and leave an old one
// out of the write once it has a replacement. An object that requests the address
// it holds keeps it, but no new object can share an address in a draining pool.
// A Block.Conflict is repaired by a move too, but both holders show it: move only
// one of them.
//
// # Rules for the caller
//
// Each rule prevents a duplicate or a leak:
//
//  1. Have one leader, which checks its lease between reading an object and
//     writing it.
//  2. On every takeover, touch every object, then Sync, then Propose. The touch
//     makes the old leader's late writes fail. Skip only objects that no leader
//     could be changing under any config, such as a Node with podCIDRs.
//     [ErrNotSynced] does not enforce this rule.
//  3. Write any of o.Blocks, plus blocks proposed for o.Version, into that same
//     object, conditional on its Owner and Version. To give a block up, leave it
//     out. Creating another object is not such a write: record the block in o
//     first.
//  4. Only a newer version ends a pending block. If an object has one and needs
//     no change, touch it.
//  5. In every replica, call Observe and Forget on events, and Sync now and then
//     from a live read of all objects, with or without blocks. If versions go
//     back, as after a restore from backup, make a new Tracker.
package assign
