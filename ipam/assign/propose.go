package assign

import (
	"errors"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
)

// Propose observes o, and returns one Allocation for each Want: blocks that the
// caller may write into o, conditional on o.Owner and o.Version. Those that o
// does not hold become pending, and stay taken until a newer version is observed
// or o is forgotten. The results of one call never overlap.
//
// Propose returns nil and [ErrNotSynced] until a [Tracker.Sync] has succeeded,
// nil and [ErrStale] if a newer version is known or o was forgotten, and nil and
// [ipam.ErrInvalid] if o.Owner is empty. Otherwise, a Want that cannot be served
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
// under o.ShareKey. A cooling block keeps the share key that it had. As with
// Claim, asking for what o already holds succeeds, even if it is draining, foreign
// or in conflict; [Tracker.Blocks] reports those.
func (t *Tracker) Propose(o Object, wants ...Want) ([]ipam.Allocation, error) {
	if o.Owner == "" {
		return nil, errNoOwner()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	r := t.observe(&o)
	if !t.synced {
		return nil, errNotSynced(o.Owner)
	}
	if r.Value.presence == deleted || r.Value.version > o.Version {
		return nil, errStale(&o, r)
	}
	p := proposal{Tracker: t, record: r}
	if len(wants) > 1 {
		p.granted = make(map[*entry]bool, len(wants))
	}
	return p.serve(wants)
}

// A proposal is one call of Propose.
type proposal struct {
	*Tracker
	record  *record
	granted map[*entry]bool // the results so far; nil if there is only one Want
	spares  *spares         // nil until a Want looks for a block to reuse
}

func (p *proposal) serve(wants []Want) ([]ipam.Allocation, error) {
	results := make([]ipam.Allocation, len(wants))
	var errs []error // by Want
	for _, exact := range [2]bool{true, false} {
		for i := range wants {
			if wants[i].CIDRs.IsZero() == exact {
				continue
			}
			var err error
			if results[i], err = p.serveOne(&wants[i]); err != nil {
				if errs == nil {
					errs = make([]error, len(wants))
				}
				errs[i] = err
			}
		}
	}
	return results, errors.Join(errs...)
}

func (p *proposal) serveOne(w *Want) (ipam.Allocation, error) {
	req := w.Request
	req.Owner = p.record.Owner
	if !w.CIDRs.IsZero() {
		return p.claim(req, w.CIDRs)
	}
	if got, ok := p.reuse(req); ok {
		return got, nil
	}
	return p.allocate(req)
}

// grant makes b, whose slot is id, a result.
func (p *proposal) grant(b ipnum.Block, id slotID) *entry {
	e := p.take(p.record, b, id, pending)
	if p.granted != nil {
		p.granted[e] = true
	}
	return e
}

// allocate serves req with free blocks.
func (p *proposal) allocate(req ipam.Request) (ipam.Allocation, error) {
	got, ids, err := p.ledger.allocate(req)
	if err != nil {
		return ipam.Allocation{}, err
	}
	pair := ipnum.Pair(got.CIDRs)
	first := p.grant(pair.First(), ids[0])
	if second := pair.Second(); second.IsValid() {
		first.paired = true
		p.grant(second, ids[1])
	}
	return got, nil
}

// claim serves req with exactly cidrs.
func (p *proposal) claim(req ipam.Request, cidrs cidr.DualStack) (ipam.Allocation, error) {
	got, refusal := p.pools.claim(req, cidrs)
	if errors.Is(refusal, ipam.ErrInvalid) {
		return ipam.Allocation{}, refusal
	}
	pair := ipnum.Pair(cidrs)
	alreadyHeld := p.holds(pair)
	for b := range pair.All {
		if e := p.obstacle(b, alreadyHeld); e != nil {
			pool, _ := p.ledger.poolOf(e)
			return ipam.Allocation{}, errTaken(req.Owner, b, e, pool)
		}
	}
	if refusal != nil && !alreadyHeld {
		return ipam.Allocation{}, refusal
	}
	for b := range pair.All {
		id := p.ledger.slotFor(b)
		if p.grant(b, id); !alreadyHeld {
			p.ledger.prefer(got.Pool, id, b)
		}
	}
	if refusal != nil {
		return p.pools.describe(req.Owner, cidrs)
	}
	return got, nil
}

// holds reports whether the object holds each block of pair.
func (p *proposal) holds(pair ipnum.Pair) bool {
	for b := range pair.All {
		id, ok := slotAmong(p.ledger.overlapping(b), b)
		if !ok {
			return false
		}
		if e := p.ledger.slots.at(id).entryOf(p.record); e == nil || e.state != held {
			return false
		}
	}
	return true
}

// obstacle returns the first entry, by owner, that keeps the object from claiming
// b, or else an earlier result that overlaps b. Other owners are no obstacle to
// what is already held.
func (p *proposal) obstacle(b ipnum.Block, alreadyHeld bool) *entry {
	var rival, result *entry
	for _, a := range p.ledger.overlapping(b) {
		s, shareKey := p.ledger.slots.at(slotOfKey(a.Owner)), ""
		if blockIn(&a) == b {
			shareKey = p.record.Value.shareKey
		}
		rival = firstByOwner(rival, s.firstRival(p.record, shareKey))
		if own := s.entryOf(p.record); p.granted[own] && (result == nil || own.block.Span().Compare(result.block.Span()) < 0) {
			result = own
		}
	}
	if rival == nil || alreadyHeld {
		return result
	}
	return rival
}
