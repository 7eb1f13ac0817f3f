package ipam

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/ipam/internal/engine"
)

// Allocate gives req.Owner a block of each family from the first eligible pool
// that has room in all of them.
//
// A pool is eligible unless it is draining, is manual and not named, is left
// out of req.Pools, or lacks one of req.Families. Allocate fails with
// [ErrNoPool] if none is, with [ErrExhausted] if none of them has room, and
// with [ErrInvalid] for a bad request.
//
// It is idempotent: an owner that holds something gets that back. The error is then
// [ErrConflict] if the blocks are not what req asks for, or if they have since been
// reserved or recorded for another owner too; the owner keeps them until it is
// released. Blocks that are only foreign or draining still satisfy a request that
// names no pool.
func (a *Allocator) Allocate(req Request) (held Allocation, err error) {
	r := (*engine.Request)(&req)
	if err := r.Validate(); err != nil {
		return Allocation{}, (*Error)(err)
	}
	a.lock()
	defer a.mu.Unlock()
	h, at := a.holders.Find(req.Owner)
	if h.Entry != nil {
		err = a.checkHeld(r, h, false)
	} else {
		pool, cidrs, refusal := a.space.Next(r)
		if refusal != nil {
			return Allocation{}, (*Error)(refusal)
		}
		h = a.holders.Insert(at, req.Owner)
		a.hold(h, cidrs, pool)
	}
	a.recordCall(req.Owner, keepOwner)
	a.describe(h.Entry, &held)
	return held, err
}

// Peek returns what [Allocator.Allocate] would return for req, and changes
// nothing. The blocks are not set aside: another call may take them.
func (a *Allocator) Peek(req Request) (next Allocation, err error) {
	r := (*engine.Request)(&req)
	if err := r.Validate(); err != nil {
		return Allocation{}, (*Error)(err)
	}
	a.lock()
	defer a.mu.Unlock()
	if h, _ := a.holders.Find(req.Owner); h.Entry != nil {
		a.describe(h.Entry, &next)
		return next, a.checkHeld(r, h, false)
	}
	pool, cidrs, refusal := a.space.Peek(r)
	if refusal != nil {
		return Allocation{}, (*Error)(refusal)
	}
	a.describe(&holder{Owner: req.Owner, Value: holding{cidrs, pool}}, &next)
	return next, nil
}

// checkHeld fails unless what h holds is its own alone, and answers req, which
// may be a claim of it.
func (a *Allocator) checkHeld(req *engine.Request, h holderRef, claimed bool) error {
	for b := range h.Value.cidrs.All {
		if a.space.Map(b.Family).IsOverlapped(b) {
			return a.errTaken(h.Owner, "keep", b)
		}
	}
	if asked := a.space.Mismatch(req, h.Value.cidrs, h.Value.pool, claimed); asked != "" {
		err := conflictf("%q holds %v but asks for %s; release it first, or use another owner", h.Owner, cidr.DualStack(h.Value.cidrs), asked)
		err.Holder = h.Owner
		return err
	}
	return nil
}

// errTaken says which other owner holds a part of b, or else
// which range reserves it.
func (a *Allocator) errTaken(owner, verb string, b ipnum.Block) *Error {
	m := a.indexed(b.Family)
	// The index knows only the first holder, so the owner's own block must not be in it.
	if own, _ := a.holders.Find(owner); own.Entry != nil {
		held := own.Value.cidrs.Get(b.Family)
		a.space.Release(held, occupancy.Holder(own.ID))
		defer m.Add(held.Base, uint(held.Order), occupancy.Holder(own.ID))
	}
	first := m.FirstHolder(b.Interval())
	if first == occupancy.NoHolder {
		return (*Error)(a.space.CheckUnreserved(owner, verb, b))
	}
	var other Allocation
	a.describe(a.holders.Get(ownertable.ID(first)), &other)
	err := conflictf("%q cannot %s %v: %q holds %v; choose another block, or release that holder",
		owner, verb, b.Prefix(), other.Owner, other.CIDRs)
	err.Holder, err.Pool, err.Family = other.Owner, other.Pool, cidr.Family(b.Family)
	return err
}
