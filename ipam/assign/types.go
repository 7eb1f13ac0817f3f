package assign

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// Object is one stored object as it was read: a Node, a Service, a row.
type Object struct {
	// Owner identifies the object. It must be stable and never reused: a UID,
	// not a name.
	Owner string
	// Version rises with every write to the object. In Kubernetes it is
	// metadata.resourceVersion parsed as a number, not metadata.generation.
	// 0 is a version like any other.
	Version uint64
	// Blocks is what is written in the object: any number of prefixes, of any
	// size and family. A single address is a /32 or a /128.
	Blocks []netip.Prefix
	// ShareKey lets objects with the same non-empty key hold equal blocks. It
	// must come from the object too, so that it changes only with Version. Keys are
	// global: include the namespace if sharing must not cross namespaces.
	ShareKey string
}

// Want asks for one block per IP family, all from one pool. The zero Want asks
// the first pool that has room for a block of each family that the pool has.
type Want struct {
	// Request chooses pools, families and sizes as in [ipam.Allocator.Allocate].
	// Its Owner is ignored.
	ipam.Request
	// CIDRs, if set, asks for exactly these blocks, as [ipam.Allocator.Claim] does.
	CIDRs cidr.DualStack
	// Move makes [Leader.Ensure] replace a held block that is not [ipam.Active] in
	// one of the Want's pools, or that conflicts with an owner that sorts first.
	// [Tracker.Propose] ignores it.
	Move bool
}

// Block is one block that is taken for one owner. It is held if it is in the
// newest version of the object; otherwise it is pending or cooling.
type Block struct {
	Owner  string
	Prefix netip.Prefix
	// Pool names the pool that covers this block, regardless of the owner's other
	// blocks, or is "" if the block is foreign. If pools overlap, it is any that
	// covers the block.
	Pool   string
	Status ipam.Status
	// Pending means that the block was proposed for the newest version of the
	// object, which does not hold it.
	Pending bool
	// Until, if not zero, means that the block is cooling: it was given up, and
	// is kept from other owners until then.
	Until time.Time
	// Conflict is the first other owner, by name, that holds a part of the block
	// and does not share it. It is "" if there is none, or if the block is cooling.
	Conflict string
}

// Options configures a [Tracker]. With the zero value, a block is free as soon
// as it is given up.
type Options struct {
	// ReuseDelay is how long a block is kept from other owners once it is given up, so
	// that routes, ARP caches and DNS records can expire. It applies to pending blocks
	// too, since their write may have succeeded without being observed. Cooling is not
	// stored: a standby replica delays only the blocks that it saw being given up, and
	// a new Tracker starts with no cooling blocks.
	ReuseDelay time.Duration
	// Now is the clock, usually time.Now. It is required with ReuseDelay, and
	// must not call the Tracker.
	Now func() time.Time
}

// sortBlocks sorts blocks in place, and returns them; nil if there are none.
func sortBlocks(blocks []Block) []Block {
	switch len(blocks) {
	case 0:
		return nil
	case 1:
		return blocks
	}
	slices.SortFunc(blocks, func(a, b Block) int {
		if a.Owner != b.Owner {
			return strings.Compare(a.Owner, b.Owner)
		}
		return cmp.Or(a.Prefix.Addr().Compare(b.Prefix.Addr()), cmp.Compare(a.Prefix.Bits(), b.Prefix.Bits()))
	})
	return blocks
}
