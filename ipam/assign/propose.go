package assign

import (
	"errors"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/internal/engine"
)

// Propose observes o, and returns one Allocation for each Want: blocks that the
// caller may write into o, conditional on o.Owner and o.Version. Those that o
// does not hold become pending, and stay taken until a newer version is observed
// or o is forgotten. The results of one call never overlap.
//
// Propose returns nil and the error if [Tracker.Observe] would fail, nil and
// [ErrNotSynced] until a [Tracker.Sync] has succeeded, and nil and [ErrStale] if a
// newer version is known or o was forgotten. Otherwise, a Want that cannot be served
// gets the zero Allocation while the others are still granted, and the error joins
// the [*ipam.Error] of each such Want.
//
// Calls for one version are alternatives, since only one write can succeed, so
// pass all Wants at once. Wants with CIDRs are served first, then the rest, each
// in order.
//
// A Want without CIDRs asks for blocks in addition to what o holds, so pass none
// for what o already has. It first takes o's own pending blocks, then its cooling
// ones, oldest first, if an eligible pool could give them and no other owner has
// taken a part; for two families it may take one and add the other. So a retry
// gets the same blocks. Pending blocks that do not match the Want stay taken, and
// each distinct Want has to scan past them.
//
// A Want with CIDRs is checked as by [ipam.Allocator.Claim], except that it does
// not conflict with o's own blocks, or with equal blocks that others have taken
// under o.ShareKey. A cooling block keeps the share key that it had. Asking for what
// is already written in o takes nothing, and so succeeds even if that is draining,
// foreign or in conflict; [Tracker.Blocks] reports those.
func (t *Tracker) Propose(o Object, wants ...Want) ([]ipam.Allocation, error) {
	// This is small enough to inline, so the result can stay on the caller's stack.
	return t.propose(make([]ipam.Allocation, 1), &o, wants)
}

func (t *Tracker) propose(results []ipam.Allocation, o *Object, wants []Want) ([]ipam.Allocation, error) {
	if o.Owner == "" {
		return nil, errNoOwner()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	r, err := t.observe(o)
	switch {
	case err != nil:
		return nil, err
	case !t.synced:
		return nil, errNotSynced(o.Owner)
	case r.Value.presence == deleted || r.Value.version > o.Version:
		return nil, errStale(o, r)
	}
	if len(wants) != 1 {
		results = make([]ipam.Allocation, len(wants))
	} else if t.isBare(r) && wants[0].CIDRs.IsZero() {
		if err := t.proposeFirst(r, &wants[0], &results[0]); err != nil {
			return results, errors.Join((*ipam.Error)(err))
		}
		return results, nil
	}
	p := proposal{index: &t.index, record: r}
	return results, p.serve(results, wants)
}

// A proposal is one call of Propose. It marks the entries that it has granted.
type proposal struct {
	*index
	record   record
	reusable *reusable // nil until a Want looks for a block to reuse
}

// A grant is the answer to one Want.
type grant struct {
	cidrs ipnum.Pair
	pool  engine.PoolID
}

// report fills in the result of a Want.
func (x *index) report(result *ipam.Allocation, r record, g grant) {
	pool, status := x.space.Describe(g.pool)
	result.Owner, result.CIDRs, result.Pool, result.Status = r.Owner, cidr.DualStack(g.cidrs), pool, ipam.Status(status)
}

func (p *proposal) serve(results []ipam.Allocation, wants []Want) error {
	var errs []error // by Want
	for _, exact := range [2]bool{true, false} {
		for i := range wants {
			if wants[i].CIDRs.IsZero() == exact {
				continue
			}
			if g, err := p.serveOne(&wants[i]); err == nil {
				p.report(&results[i], p.record, g)
			} else {
				if errs == nil {
					errs = make([]error, len(wants))
				}
				errs[i] = (*ipam.Error)(err)
			}
		}
	}
	p.settle(p.record)
	return errors.Join(errs...)
}

func (p *proposal) serveOne(w *Want) (grant, *engine.Error) {
	req := engine.Request(w.Request)
	req.Owner = p.record.Owner
	if !w.CIDRs.IsZero() {
		return p.claim(&req, ipnum.Pair(w.CIDRs))
	}
	return p.allocate(&req)
}

// allocate serves req with the object's pending or cooling blocks, or else with free ones.
func (p *proposal) allocate(req *engine.Request) (grant, *engine.Error) {
	if err := req.Validate(); err != nil {
		return grant{}, err
	}
	if p.lastPending(p.record) != nil || p.listOf(p.record, cooling).last != 0 {
		if g, ok := p.reuse(req); ok {
			return g, nil
		}
	}
	pool, cidrs, err := p.space.Next(req)
	if err != nil {
		return grant{}, err
	}
	first := p.grantNew(cidrs.First(), pool)
	if second := cidrs.Second(); second.IsValid() {
		p.grantNew(second, pool)
		p.entries.at(first).flags |= paired
	}
	return grant{cidrs, pool}, nil
}

// grantNew makes a block that the object has no entry for a result, from this pool.
func (p *proposal) grantNew(b ipnum.Block, pool engine.PoolID) entryID {
	p.unpairLast()
	id, e := p.add(p.record, b, pending, pool)
	e.flags |= marked
	return id
}

// regrant makes one of the object's entries a result, from this pool.
func (p *proposal) regrant(id entryID, pool engine.PoolID) {
	e := p.entries.at(id)
	if e.state == cooling {
		p.unpairLast()
		p.resume(p.record, id, pending)
	}
	p.setPool(e, pool)
	e.flags |= marked
}

// unpairLast must precede a new pending entry. The last one may have lost its
// partner, and a retry would take the new entry for that.
func (p *proposal) unpairLast() {
	if last := p.lastPending(p.record); last != nil {
		last.flags &^= paired
	}
}

// claim serves req with exactly cidrs.
func (p *proposal) claim(req *engine.Request, cidrs ipnum.Pair) (grant, *engine.Error) {
	if err := req.ValidateClaim(cidrs); err != nil {
		return grant{}, err
	}
	alreadyHeld := true
	for b := range cidrs.All {
		id := p.find(p.record, b)
		alreadyHeld = alreadyHeld && id != 0 && p.entries.at(id).state == held
	}
	for b := range cidrs.All {
		if id := p.obstacle(b, alreadyHeld); id != 0 {
			return grant{}, p.errTaken(req.Owner, b, id)
		}
	}
	pool, refusal := p.space.ClaimFrom(req, cidrs)
	if refusal != nil {
		if !alreadyHeld {
			return grant{}, refusal
		}
		pool = p.space.PoolFor(cidrs, engine.NoPool, engine.NoPool)
	}
	for b := range cidrs.All {
		switch id := p.find(p.record, b); {
		case id == 0:
			p.grantNew(b, pool)
		case alreadyHeld:
			p.entries.at(id).flags |= marked
		default:
			p.regrant(id, pool)
		}
	}
	return grant{cidrs, pool}, nil
}

// obstacle returns the first entry, by owner, that keeps the object from claiming
// b, or else an earlier result that overlaps b, or 0. Other owners are no obstacle
// to what is already held.
func (p *proposal) obstacle(b ipnum.Block, alreadyHeld bool) entryID {
	var rival *member
	var result entryID
	for _, id := range p.overlapping(b.Span()) {
		other, shareKey := p.entries.at(id).block(), ""
		if other == b {
			shareKey = p.shareKey(p.record)
		}
		rival = firstByOwner(rival, p.firstRival(id, p.record.Owner, shareKey, false))
		if own := p.entryOf(p.record, id); own != 0 && p.entries.at(own).is(marked) &&
			(result == 0 || other.Span().Compare(p.entries.at(result).block().Span()) < 0) {
			result = own
		}
	}
	if rival == nil || alreadyHeld {
		return result
	}
	return rival.entry
}
