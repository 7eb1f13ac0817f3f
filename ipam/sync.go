package ipam

import (
	"fmt"

	"example.com/cidrplan/internal/ipnum"
)

// A precedence says how far a call made during Sync's listing wins over the list.
type precedence uint8

const (
	overRelease precedence = iota + 1 // the owner stays even if it is not listed
	overList                          // the list is ignored for the owner
)

// Sync mends missed events. It calls list for all owners that exist, adopts
// their CIDRs as [Allocator.Occupy] does, and releases the owners that are not
// listed, whose allocations it returns by owner. An owner listed with no CIDRs
// keeps what it has, since its write may be under way.
//
// The allocator stays usable while list runs, and calls made in that time win
// over the list. A Release, even of an unknown owner, and a non-empty Occupy
// win wholly. Allocate and Claim keep the owner from being released, but CIDRs
// listed for it are still adopted. So list must read when it is called, not
// return an earlier snapshot.
//
// Syncs run one at a time, so list must not call Sync. If list fails, Sync
// returns an error that wraps its error; if an owner is empty or listed twice,
// [ErrInvalid]. Nothing changes then.
func (a *Allocator) Sync(list func() ([]Allocation, error)) (released []Allocation, err error) {
	if list == nil {
		return nil, invalidf("list", "is nil; give a function that lists every owner")
	}
	a.syncing.Lock()
	defer a.syncing.Unlock()
	a.setJournal(map[string]precedence{})
	defer a.setJournal(nil)

	listed, err := list()
	if err != nil {
		return nil, fmt.Errorf("ipam: listing owners: %w", err)
	}
	exists := make(map[string]bool, len(listed))
	for i, l := range listed {
		if l.Owner == "" {
			return nil, errListedWithoutOwner(i, len(listed))
		}
		if exists[l.Owner] {
			return nil, errListedTwice(l.Owner)
		}
		exists[l.Owner] = true
	}
	released = a.reconcile(listed, exists)
	sortByOwner(released)
	return released, nil
}

func (a *Allocator) reconcile(listed []Allocation, exists map[string]bool) (released []Allocation) {
	a.lock()
	defer a.mu.Unlock()
	for h := range a.holders.all {
		if !exists[h.owner] && a.journal[h.owner] < overRelease {
			released = a.layout.appendDescribed(released, h)
			a.evict(a.holders.find(h.owner))
		}
	}
	for _, l := range listed {
		if !l.CIDRs.IsZero() && a.journal[l.Owner] < overList {
			a.adopt(l.Owner, ipnum.Pair(l.CIDRs), a.layout.named(l.Pool))
		}
	}
	return released
}

func (a *Allocator) setJournal(journal map[string]precedence) {
	a.lock()
	defer a.mu.Unlock()
	a.journal = journal
}

// note records a call about owner, if a Sync is listing.
func (a *Allocator) note(owner string, p precedence) {
	if a.journal != nil {
		a.journal[owner] = max(a.journal[owner], p)
	}
}
