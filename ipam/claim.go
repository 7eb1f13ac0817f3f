package ipam

import (
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// Claim gives req.Owner exactly cidrs, such as the address that a user asked
// for. The blocks may be of any size, and may be addresses that the pool skips.
// Claiming what the owner already holds succeeds. The pools are those that
// [Allocator.Allocate] would try for req, whose lengths are not used.
//
// Claim fails with [ErrInvalid] for a bad request, or if cidrs is empty or not
// of the families in req.Families. It fails with [ErrConflict] if the owner
// holds something else, or if a part is reserved or held by another; to name
// that one in [Error.Holder], it looks at every holder. Failing that, it fails
// with [ErrNoPool] unless one eligible pool, and req.Within, cover cidrs.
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
	h, at := a.holders.find(req.Owner)
	if h == nil {
		home, err := a.admit(&req, wanted)
		if err != nil {
			return Allocation{}, err
		}
		h = a.holders.insert(at, req.Owner)
		a.hold(h, wanted, home)
	}
	// Even a refused claim shows that the owner lives, so Sync must keep it.
	a.note(req.Owner, overRelease)
	if h.cidrs.Get(ipnum.V4) != wanted.Get(ipnum.V4) || h.cidrs.Get(ipnum.V6) != wanted.Get(ipnum.V6) {
		err := errorf(ErrConflict, "%q cannot claim %v while it holds %v; release that first",
			req.Owner, cidrs, cidr.DualStack(h.cidrs))
		err.Holder = req.Owner
		return Allocation{}, err
	}
	a.layout.describe(h, &held)
	return held, nil
}

// admit returns the pool from which req may claim wanted.
func (a *Allocator) admit(req *Request, wanted ipnum.Pair) (poolID, *Error) {
	allowed := true
	for b := range wanted.All {
		if _, free := a.records[b.Family.Index()].Find(b.Interval(), occupancy.Query{Order: b.Order}); !free {
			return noPool, a.errTaken(req.Owner, b).inFamily(cidr.Family(b.Family))
		}
		allowed = allowed && req.allows(b)
	}
	for i := range a.layout.candidateCount(req) {
		if p := a.layout.candidate(req, i); allowed && p.refusal(req) == "" && p.covers(wanted) {
			return p.id, nil
		}
	}
	reason := "does not cover " + cidr.DualStack(wanted).String()
	if !allowed {
		reason += " within the request's ranges"
	}
	return noPool, a.layout.errNoPool(req, reason)
}

// errTaken says who or what keeps owner from b.
func (a *Allocator) errTaken(owner string, b ipnum.Block) *Error {
	holders := a.holdersOf(b.Span())
	if len(holders) == 0 {
		reserved := a.layout.reservations(cidr.Range(b.Span()))[0]
		return errorf(ErrConflict, "%q cannot claim %v: %v is reserved; choose another block", owner, b.Prefix(), reserved)
	}
	sortByOwner(holders)
	err := errorf(ErrConflict, "%q cannot claim %v: %q holds %v; choose another block, or release that holder",
		owner, b.Prefix(), holders[0].Owner, holders[0].CIDRs)
	err.Holder, err.Pool = holders[0].Owner, holders[0].Pool
	return err
}
