package ipam

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam/internal/engine"
)

// Claim gives req.Owner exactly cidrs, such as the address that a user asked
// for. The blocks may be of any size; req.IPv4Bits and req.IPv6Bits are ignored.
// The eligible pools are as in [Allocator.Allocate], less those that exclude an
// address of cidrs, or skip a block that is a single address. Claiming what the owner
// already holds is checked as a repeated Allocate is.
//
// Claim fails with [ErrInvalid] for a bad request, or if cidrs is empty or not
// of the families in req.Families. It fails with [ErrConflict] if the owner
// holds something else, or if a part is reserved or held by others; [Error.Holder]
// is then the first of them by name. Otherwise it fails with [ErrNoPool]
// unless req.Within and a single eligible pool both cover cidrs.
func (a *Allocator) Claim(req Request, cidrs cidr.DualStack) (held Allocation, err error) {
	r, wanted := (*engine.Request)(&req), ipnum.Pair(cidrs)
	if err := r.ValidateClaim(wanted); err != nil {
		return Allocation{}, (*Error)(err)
	}

	a.lock()
	defer a.mu.Unlock()
	h, at := a.holders.Find(req.Owner)
	if h.Entry != nil {
		return a.claimHeld(r, h, wanted)
	}
	for b := range wanted.All {
		if !a.space.Map(b.Family).IsFree(b) {
			return Allocation{}, a.errTaken(req.Owner, "claim", b)
		}
	}
	pool, refusal := a.space.ClaimFrom(r, wanted)
	if refusal != nil {
		return Allocation{}, (*Error)(refusal)
	}
	h = a.holders.Insert(at, req.Owner)
	a.hold(h, wanted, pool)
	a.recordCall(req.Owner, keepOwner)
	a.describe(h.Entry, &held)
	return held, nil
}

// claimHeld answers the claim of an owner that already holds something.
func (a *Allocator) claimHeld(req *engine.Request, h holderRef, wanted ipnum.Pair) (held Allocation, err error) {
	// Even a refused claim shows that the owner exists, so Sync must keep it.
	a.recordCall(req.Owner, keepOwner)
	if h.Value.cidrs.Get(ipnum.V4) != wanted.Get(ipnum.V4) || h.Value.cidrs.Get(ipnum.V6) != wanted.Get(ipnum.V6) {
		err := conflictf("%q cannot claim %v while it holds %v; release that first",
			req.Owner, cidr.DualStack(wanted), cidr.DualStack(h.Value.cidrs))
		err.Holder = req.Owner
		return Allocation{}, err
	}
	a.describe(h.Entry, &held)
	return held, a.checkHeld(req, h, true)
}
