package ipam

import (
	"fmt"

	"example.com/cidrplan/cidr"
)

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
	h, at := a.holders.find(req.Owner)
	if h == nil {
		var o offer
		if err := a.choose(&req, &o); err != nil {
			return Allocation{}, err
		}
		o.advance()
		h = a.holders.insert(at, req.Owner)
		a.hold(h, o.cidrs, o.pool.id)
	}
	a.note(req.Owner, overRelease)
	a.layout.describe(h, &held)
	return held, nil
}

// Peek returns what [Allocator.Allocate] would return for req, and changes
// nothing. The blocks are not set aside: another call may take them.
func (a *Allocator) Peek(req Request) (next Allocation, err error) {
	a.lock()
	defer a.mu.Unlock()
	h, _ := a.holders.find(req.Owner)
	if h == nil {
		var o offer
		if err := a.choose(&req, &o); err != nil {
			return Allocation{}, err
		}
		h = &holder{owner: req.Owner, cidrs: o.cidrs, pool: o.pool.id}
	}
	a.layout.describe(h, &next)
	return next, nil
}

// choose sets o to the blocks for an owner that holds nothing.
func (a *Allocator) choose(req *Request, o *offer) *Error {
	if err := req.validate(); err != nil {
		return err
	}
	for i := range a.layout.candidateCount(req) {
		if p := a.layout.candidate(req, i); p.refusal(req) == "" && p.offer(req, o) {
			return nil
		}
	}
	return a.explainRefusal(req)
}

// explainRefusal says why grant found no pool for req.
func (a *Allocator) explainRefusal(req *Request) *Error {
	var first *Error
	var shortages []string
	for i := range a.layout.candidateCount(req) {
		p := a.layout.candidate(req, i)
		if p.refusal(req) != "" {
			continue
		}
		for _, f := range p.familiesFor(req) {
			if l := p.lane(f); !l.next(req).valid {
				shortages = append(shortages, fmt.Sprintf("pool %q has %s", p.Name, l.shortage(req)))
				if first == nil {
					first = &Error{kind: ErrExhausted, Pool: p.Name, Family: f}
				}
			}
		}
	}
	if first == nil {
		return a.layout.errNoPool(req, "")
	}
	first.detail = fmt.Sprintf("nothing for %q: %s; release a block, add a range or ask for less",
		req.Owner, brief(shortages))
	return first
}

// shortage describes the block that l has none of for req.
func (l *lane) shortage(req *Request) string {
	order := blockOrder(l.family, req.IPv4Bits, req.IPv6Bits, l.order)
	text := fmt.Sprintf("no free %v /%d", cidr.Family(l.family), l.family.Width()-uint(order))
	usable := l.spans()
	if req.narrows(l.family) {
		usable = nil
		for _, within := range req.Within {
			for _, r := range l.spans() {
				if shared, ok := r.Intersect(within); ok {
					usable = append(usable, shared)
				}
			}
		}
		if text += fmt.Sprintf(" within %v", req.Within); usable == nil {
			return text + " (which lies outside it)"
		}
	}
	if reason := misfit(usable, order); reason != "" {
		return text + " (" + reason + ")"
	}
	return text
}

// errNoPool says why each candidate is of no use to req. Those that are
// eligible get the reason otherwise.
func (l *layout) errNoPool(req *Request, otherwise string) *Error {
	reasons := make([]string, l.candidateCount(req))
	for i := range reasons {
		p := l.candidate(req, i)
		reason := p.refusal(req)
		if reason == "" {
			reason = otherwise
		}
		if p == nil {
			reasons[i] = fmt.Sprintf("pool %q %s", req.Pools[i], reason)
		} else {
			reasons[i] = fmt.Sprintf("pool %q %s", p.Name, reason)
		}
	}
	if len(reasons) == 0 {
		reasons = []string{"there are no pools"}
	}
	return errorf(ErrNoPool, "nothing for %q: %s; add a pool, or change the request", req.Owner, brief(reasons))
}
