package ipam

import (
	"sync"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/ipam/internal/engine"
)

// Allocator hands out blocks and knows who holds what.
//
// It is safe for concurrent use. Each call is atomic, and changes nothing if it
// fails. It keeps no reference to the slices passed in or returned. The zero
// value has no pools and no holders. An Allocator must not be copied after
// first use.
//
// The JSON of an *Allocator, {"config": …, "allocations": […]}, is a stable format.
type Allocator struct {
	byValue
	mu      sync.Mutex
	space   *engine.Space // has each block of each holder
	holders ownertable.Table[holding]
	config  Config
	// journal has the owners that calls touched while Sync was listing. It is
	// nil at other times.
	journal map[string]precedence

	syncing sync.Mutex // held throughout Sync; taken before mu
}

// A holding is one owner's blocks, and the pool that they belong to.
type holding struct {
	cidrs ipnum.Pair
	pool  engine.PoolID
}

type (
	holder    = ownertable.Entry[holding]
	holderRef = ownertable.Ref[holding]
)

// New returns an allocator for cfg in which the existing allocations are held.
// They are recorded as by [Allocator.Occupy], wherever they lie. Those with no
// CIDRs are skipped.
//
// New fails with [ErrInvalid] if an owner is empty or listed twice, if any range
// in cfg is the zero Range, or if a pool has an empty or repeated name, no
// ranges, a prefix length that its family lacks, or a family in which no range
// is large enough for one aligned block.
func New(cfg Config, existing ...Allocation) (*Allocator, error) {
	space, err := newSpace(cfg)
	if err != nil {
		return nil, (*Error)(err)
	}
	a := &Allocator{space: space, config: *cfg.DeepCopy()}
	a.holders.Init(len(existing))
	var withoutCIDRs []string
	for i := range existing {
		e := &existing[i]
		if e.Owner == "" {
			return nil, errListedWithoutOwner(i, len(existing))
		}
		h := a.holders.Append(e.Owner)
		if cidrs := ipnum.Pair(e.CIDRs); cidrs.IsZero() {
			withoutCIDRs = append(withoutCIDRs, e.Owner) // added only to detect a repeat
		} else {
			a.hold(h, cidrs, space.PoolFor(cidrs, space.PoolNamed(e.Pool), engine.NoPool))
		}
	}
	if repeated := a.holders.BuildIndex(); repeated != "" {
		return nil, errListedTwice(repeated)
	}
	for _, owner := range withoutCIDRs {
		_, at := a.holders.Find(owner)
		a.holders.Remove(at)
	}
	space.UpdateRanks()
	return a, nil
}

// lock locks a, and initializes a zero Allocator.
func (a *Allocator) lock() {
	a.mu.Lock()
	if a.space == nil {
		a.holders.Init(0)
		a.space = engine.Empty()
	}
}

// Occupy records that owner holds cidrs, replacing whatever it held. It is for
// blocks that are already in use, such as a node's pod CIDRs, so it never refuses:
// the blocks may be outside every pool, of any size, reserved, or another
// owner's too. Shared addresses stay taken until their last holder leaves.
//
// Empty cidrs change nothing, and the result is then what the owner holds, if
// anything. Occupy fails, with [ErrInvalid], only if owner is empty.
func (a *Allocator) Occupy(owner string, cidrs cidr.DualStack) (held Allocation, err error) {
	if owner == "" {
		return Allocation{}, (*Error)(engine.ErrorNoOwner())
	}
	if cidrs.IsZero() {
		held, _ = a.Lookup(owner)
		held.Owner = owner
		return held, nil
	}
	a.lock()
	defer a.mu.Unlock()
	a.recordCall(owner, ignoreList)
	a.describe(a.replace(owner, ipnum.Pair(cidrs), engine.NoPool), &held)
	return held, nil
}

// Release frees what owner holds and returns it. It returns false if the owner
// holds nothing.
func (a *Allocator) Release(owner string) (released Allocation, ok bool) {
	a.lock()
	defer a.mu.Unlock()
	a.recordCall(owner, ignoreList)
	h, at := a.holders.Find(owner)
	if h.Entry == nil {
		return Allocation{}, false
	}
	a.describe(h.Entry, &released)
	a.remove(h, at)
	return released, true
}

// replace makes cidrs, which is not empty, all that owner holds.
func (a *Allocator) replace(owner string, cidrs ipnum.Pair, hinted engine.PoolID) *holder {
	h, at := a.holders.Find(owner)
	if h.Entry == nil {
		h = a.holders.Insert(at, owner)
		h.Value.pool = engine.NoPool
	}
	if pool := a.space.PoolFor(cidrs, h.Value.pool, hinted); h.Value.cidrs != cidrs || h.Value.pool != pool {
		a.unhold(h)
		a.hold(h, cidrs, pool)
	}
	return h.Entry
}

// hold gives cidrs to a holder that has no blocks in a.space.
func (a *Allocator) hold(h holderRef, cidrs ipnum.Pair, pool engine.PoolID) {
	h.Value.cidrs, h.Value.pool = cidrs, pool
	for b := range cidrs.All {
		a.space.Map(b.Family).Add(b.Base, uint(b.Order), occupancy.Holder(h.ID))
		a.space.CountOwners(pool, b.Family, 1)
	}
}

// unhold undoes hold.
func (a *Allocator) unhold(h holderRef) {
	for b := range h.Value.cidrs.All {
		a.space.Release(b, occupancy.Holder(h.ID))
		a.space.CountOwners(h.Value.pool, b.Family, -1)
	}
}

// remove frees the blocks of the holder found at c, and deletes it.
func (a *Allocator) remove(h holderRef, c ownertable.Cursor) {
	a.unhold(h)
	a.holders.Remove(c)
}
