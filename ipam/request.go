package ipam

import "example.com/cidrplan/cidr"

// Request asks for blocks. Only Owner is required: with that alone, the first
// pool with room gives a block of each of its IP families.
//
// A nil list allows anything, and an empty one nothing: no pool is then eligible.
type Request struct {
	// Owner is the key of the holder. It must be stable and never reused: a
	// UID, not a name. To be stored as JSON it must be valid UTF-8. An owner
	// holds one block per IP family and cannot add to it. For more blocks, or
	// for a second family later, use [example.com/cidrplan/ipam/assign].
	Owner string
	// Pools are the only pools to try, in this order. Unknown names are skipped.
	// Nil means any pool that is not manual, so pools that are chosen by label or
	// tenant should be [Pool.Manual]: a filter that matches none then gets none.
	Pools []string
	// Families are exactly the families to grant, in this order. A pool that
	// lacks one is not eligible. Nil means those of the pool.
	Families []cidr.Family
	// IPv4Bits and IPv6Bits, if not 0, replace the pool's prefix lengths.
	IPv4Bits, IPv6Bits int
	// Within restricts both families: each block must lie in one of these ranges,
	// such as a node's own /64, as well as in a pool. To leave a family
	// unrestricted, list 0.0.0.0/0 or ::/0. Nil means anywhere.
	Within []cidr.Range
}
