package ipam

import (
	"sync"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
)

// Allocator hands out blocks and knows who holds what.
//
// It is safe for concurrent use, and each call takes effect in one step or,
// if it fails, not at all. Nothing passed in or returned is aliased. The zero
// value has no pools and no holders. An Allocator must not be copied after
// first use.
type Allocator struct {
	mu      sync.Mutex
	layout  layout
	holders table
	// records has, by family index, one Add for each block of each holder and
	// for each reserved prefix. Only what is free in it is ever granted.
	records [2]*occupancy.Map
	// journal has the owners that calls touched while Sync was listing. It is
	// nil at other times.
	journal map[string]precedence

	syncing sync.Mutex // held throughout Sync; taken before mu
}

// New returns an allocator for cfg in which the existing allocations are held.
// They are recorded as [Allocator.Occupy] does, wherever they lie, and those
// with no CIDRs are passed over.
//
// New fails with [ErrInvalid] if an owner is empty or listed twice, or if a
// pool has an empty or repeated name, no ranges, a length beyond its family,
// or a family in which no range holds one aligned block.
func New(cfg Config, existing ...Allocation) (*Allocator, error) {
	l, err := newLayout(cfg)
	if err != nil {
		return nil, err
	}
	a := new(Allocator)
	a.holders.init(len(existing))
	var emptyHanded []string
	for i := range existing {
		e := &existing[i]
		if e.Owner == "" {
			return nil, errListedWithoutOwner(i, len(existing))
		}
		if e.CIDRs.IsZero() {
			emptyHanded = append(emptyHanded, e.Owner) // in the table for now, to catch a repeat
		}
		a.holders.push(e.Owner, ipnum.Pair(e.CIDRs), l.named(e.Pool))
	}
	if repeated := a.holders.indexPushed(); repeated != nil {
		return nil, errListedTwice(repeated.owner)
	}
	for _, owner := range emptyHanded {
		_, at := a.holders.find(owner)
		a.holders.remove(at)
	}
	a.install(l)
	return a, nil
}

// lock locks a, and makes a zero Allocator ready.
func (a *Allocator) lock() {
	a.mu.Lock()
	if a.records[0] == nil {
		a.holders.init(0)
		a.install(layout{})
	}
}

// Occupy records that owner holds cidrs, in place of whatever it held. This is
// for what is already true, such as a node's pod CIDRs, so it is never refused:
// the blocks may be outside every pool, of any size, reserved, or another
// owner's too. Shared addresses stay taken until their last holder leaves.
//
// Empty cidrs change nothing, and the result is then what the owner holds, if
// anything. Occupy fails, with [ErrInvalid], only if owner is empty.
func (a *Allocator) Occupy(owner string, cidrs cidr.DualStack) (held Allocation, err error) {
	if owner == "" {
		return Allocation{}, errNoOwner()
	}
	if cidrs.IsZero() {
		held, _ = a.Lookup(owner)
		held.Owner = owner
		return held, nil
	}
	a.lock()
	defer a.mu.Unlock()
	a.note(owner, overList)
	a.layout.describe(a.adopt(owner, ipnum.Pair(cidrs), noPool), &held)
	return held, nil
}

// Release frees what owner holds and returns it. It reports false, and does no
// harm, if the owner holds nothing.
func (a *Allocator) Release(owner string) (released Allocation, ok bool) {
	a.lock()
	defer a.mu.Unlock()
	a.note(owner, overList)
	h, at := a.holders.find(owner)
	if h == nil {
		return Allocation{}, false
	}
	a.layout.describe(h, &released)
	a.evict(h, at)
	return released, true
}

// adopt makes cidrs, which is not empty, all that owner holds.
func (a *Allocator) adopt(owner string, cidrs ipnum.Pair, hinted poolID) *holder {
	current := noPool
	h, at := a.holders.find(owner)
	if h == nil {
		h = a.holders.insert(at, owner)
	} else {
		current = h.pool
	}
	home := a.layout.home(holding{cidrs, current, hinted})
	if h.cidrs == cidrs {
		h.pool = home
		return h
	}
	a.vacate(h)
	a.hold(h, cidrs, home)
	return h
}

// hold gives cidrs to a holder none of whose blocks are in the records.
func (a *Allocator) hold(h *holder, cidrs ipnum.Pair, home poolID) {
	h.cidrs, h.pool = cidrs, home
	for b := range cidrs.All {
		a.records[b.Family.Index()].Add(b.Base, uint(b.Order))
	}
}

// vacate takes the blocks of h out of the records.
func (a *Allocator) vacate(h *holder) {
	for b := range h.cidrs.All {
		a.records[b.Family.Index()].Remove(b.Base, uint(b.Order))
	}
}

// evict forgets the holder found at c.
func (a *Allocator) evict(h *holder, c cursor) {
	a.vacate(h)
	a.holders.remove(c)
}
