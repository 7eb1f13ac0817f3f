// Package hierarchy plans nested networks, such as regions, VPCs, zones and
// subnets, and never renumbers one.
//
//	tree, err := hierarchy.New(netip.MustParsePrefix("10.0.0.0/8"))
//	if err != nil {
//		return err
//	}
//	if _, err := tree.Ensure("eu", hierarchy.Size{IPv4Bits: 12}); err != nil {
//		return err
//	}
//	vpc, err := tree.Ensure("eu/prod", hierarchy.Size{IPv4Bits: 16}) // 10.0.0.0/16
//
// A [Tree] is stored as JSON. [Tree.Ensure] leaves a network that exists where it
// is, so a program can load its Tree, state its whole plan and save the result,
// on every run.
//
// # Paths
//
// A path is names joined by "/", such as "eu/prod/zone-a/db". The root is "". A
// name is any UTF-8 text that is not empty, and that the path does not have
// already. A path has at most 32 names, and a parent must exist before its child.
//
// # Where a new block goes
//
// A new block lies in one of its parent's blocks, and avoids every block inside
// that one, whoever holds it. A block that covers the whole parent block is in the
// way only if a network below the parent holds it. So a VPC that clashes with
// another can still get subnets, and they avoid the other's. No new block has
// an address of ::ffff:0:0/96.
//
// # Errors
//
// Every error is an [*ipam.Error], and a call that fails changes nothing.
//
//   - [ipam.ErrInvalid]: a path, size or block is invalid, or a network does not exist.
//   - [ipam.ErrNoPool]: the parent has no block of that family.
//   - [ipam.ErrExhausted]: the parent has no room. The error's Pool is its path.
//   - [ipam.ErrConflict]: a network is in the way. The error's Holder is its path.
//
// # Cost
//
// With n blocks in all, a call takes O(log n) time for each block that it returns,
// and for each block of the network or its parent. All, Conflicts and the JSON
// methods read the whole Tree. Where networks clash, Import, Delete and Resize
// also take time for the others' blocks that lie in the one that they change.
package hierarchy
