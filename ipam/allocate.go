package ipam

// Allocate gives req.Owner a block of each family from the first eligible pool
// that has room in all of them.
//
// It is idempotent: an owner that holds something gets that back, whatever it
// asks for. That is so even if the blocks have since been reserved, left their
// pool or been recorded for another owner too. Before retrying a write, check
// that the Status is not [Foreign] and that [Allocator.Holders] names no one
// else, or use [example.com/cidrplan/ipam/assign], which does both.
//
// A pool is eligible unless it is draining, is manual and not named, is left
// out of req.Pools, or lacks one of req.Families. Allocate fails with
// [ErrNoPool] if none is, with [ErrExhausted] if none of them has room, and
// with [ErrInvalid] for a bad request.
func (a *Allocator) Allocate(req Request) (held Allocation, err error) {
	a.lock()
	defer a.mu.Unlock()
	h, at := a.holders.Find(req.Owner)
	if h.Entry == nil {
		p, cidrs, err := a.pools.choose(&req)
		if err != nil {
			return Allocation{}, err
		}
		p.advance(cidrs)
		h = a.holders.Insert(at, req.Owner)
		a.hold(h, cidrs, p.id)
	}
	a.recordCall(req.Owner, keepOwner)
	a.pools.describe(h.Entry, &held)
	return held, nil
}

// Peek returns what [Allocator.Allocate] would return for req, and changes
// nothing. The blocks are not set aside: another call may take them.
func (a *Allocator) Peek(req Request) (next Allocation, err error) {
	a.lock()
	defer a.mu.Unlock()
	h, _ := a.holders.Find(req.Owner)
	if h.Entry == nil {
		p, cidrs, err := a.pools.choose(&req)
		if err != nil {
			return Allocation{}, err
		}
		h.Entry = &holder{Owner: req.Owner, Value: holding{cidrs, p.id}}
	}
	a.pools.describe(h.Entry, &next)
	return next, nil
}
