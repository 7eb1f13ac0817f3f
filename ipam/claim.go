package ipam

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/ownertable"
)

// Claim gives req.Owner exactly cidrs, such as the address that a user asked
// for. The blocks may be of any size, and may be addresses that the pool skips or
// excludes. Claiming what the owner already holds succeeds. The eligible pools
// are as in [Allocator.Allocate]; req.IPv4Bits and req.IPv6Bits are ignored.
//
// Claim fails with [ErrInvalid] for a bad request, or if cidrs is empty or not
// of the families in req.Families. It fails with [ErrConflict] if the owner
// holds something else, or if a part is reserved or held by others; [Error.Holder]
// is then the first of them by name. Otherwise it fails with [ErrNoPool]
// unless req.Within and a single eligible pool both cover cidrs.
func (a *Allocator) Claim(req Request, cidrs cidr.DualStack) (held Allocation, err error) {
	if err := req.validate(); err != nil {
		return Allocation{}, err
	}
	if cidrs.IsZero() {
		return Allocation{}, invalidf("cidrs", "is empty; name the blocks for %q, or call Allocate", req.Owner)
	}
	wanted := ipnum.Pair(cidrs)
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		if len(req.Families) > 0 && slices.Contains(req.Families, f) != wanted.Has(ipnum.Family(f)) {
			return Allocation{}, invalidf("families", "is %v but the claim is for %v; name a block of each family, or leave it empty",
				req.Families, cidrs).inFamily(f)
		}
	}

	a.lock()
	defer a.mu.Unlock()
	h, at := a.holders.Find(req.Owner)
	if h.Entry == nil {
		pool, err := a.checkClaim(&req, wanted)
		if err != nil {
			return Allocation{}, err
		}
		h = a.holders.Insert(at, req.Owner)
		a.hold(h, wanted, pool)
	}
	// Even a refused claim shows that the owner exists, so Sync must keep it.
	a.recordCall(req.Owner, keepOwner)
	if h.Value.cidrs.Get(ipnum.V4) != wanted.Get(ipnum.V4) || h.Value.cidrs.Get(ipnum.V6) != wanted.Get(ipnum.V6) {
		err := errorf(ErrConflict, "%q cannot claim %v while it holds %v; release that first",
			req.Owner, cidrs, cidr.DualStack(h.Value.cidrs))
		err.Holder = req.Owner
		return Allocation{}, err
	}
	a.pools.describe(h.Entry, &held)
	return held, nil
}

// checkClaim returns the pool from which req may claim wanted.
func (a *Allocator) checkClaim(req *Request, wanted ipnum.Pair) (poolID, *Error) {
	allowed := true
	for b := range wanted.All {
		if _, free := a.occupied[b.Family.Index()].Find(b.Interval(), occupancy.Query{Order: b.Order}); !free {
			return noPool, a.errTaken(req.Owner, b).inFamily(cidr.Family(b.Family))
		}
		allowed = allowed && req.allows(b)
	}
	if p := a.pools.firstCovering(req, wanted); p != nil && allowed {
		return p.id, nil
	}
	reason := "does not cover " + cidr.DualStack(wanted).String()
	if !allowed {
		reason += " within the request's ranges"
	}
	return noPool, a.pools.errNoPool(req, reason)
}

// errTaken says who holds b, or which range reserves it.
func (a *Allocator) errTaken(owner string, b ipnum.Block) *Error {
	first := a.indexed(b.Family).FirstHolder(b.Interval())
	if first == occupancy.NoHolder {
		return errorf(ErrConflict, "%q cannot claim %v: %v is reserved; choose another block",
			owner, b.Prefix(), a.pools.firstReserved(b))
	}
	var other Allocation
	a.pools.describe(a.holders.Get(ownertable.ID(first)), &other)
	err := errorf(ErrConflict, "%q cannot claim %v: %q holds %v; choose another block, or release that holder",
		owner, b.Prefix(), other.Owner, other.CIDRs)
	err.Holder, err.Pool = other.Owner, other.Pool
	return err
}
