package ipam

import (
	"fmt"

	"example.com/cidrplan/internal/ipnum"
)

// A precedence says how much of the list a call made during Sync overrides.
type precedence uint8

const (
	keepOwner  precedence = iota + 1 // the owner stays even if it is not listed
	ignoreList                       // the list is ignored for the owner
)

// Sync reconciles the allocator with a full list of owners, to recover from
// missed events. It calls list, records the listed CIDRs as [Allocator.Occupy]
// does, and releases the owners that are not listed. It returns their
// allocations, sorted by owner. An owner listed with no CIDRs keeps what it has,
// since its write may be in flight.
//
// The allocator stays usable while list runs, and calls made in that time take
// precedence over the list. After a Release, even of an unknown owner, a non-empty
// Occupy, a Resize or a restore from JSON, the list is ignored for that owner. After
// Allocate or Claim the owner is not released, but CIDRs listed for it are still
// recorded. Otherwise the list is the truth, so list must read the owners when it is
// called, not return an earlier snapshot.
//
// Syncs run one at a time, so list must not call Sync. If list fails, Sync
// returns an error that wraps its error. If an owner is empty or listed twice,
// it fails with [ErrInvalid]. In both cases nothing changes.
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
	for h := range a.holders.All {
		if !exists[h.Owner] && a.journal[h.Owner] < keepOwner {
			released = a.appendDescribed(released, h.Entry)
			a.remove(a.holders.Find(h.Owner))
		}
	}
	for _, l := range listed {
		if !l.CIDRs.IsZero() && a.journal[l.Owner] < ignoreList {
			a.replace(l.Owner, ipnum.Pair(l.CIDRs), a.space.PoolNamed(l.Pool))
		}
	}
	return released
}

func (a *Allocator) setJournal(journal map[string]precedence) {
	a.lock()
	defer a.mu.Unlock()
	a.journal = journal
}

// recordCall journals a call about owner, if a Sync is listing.
func (a *Allocator) recordCall(owner string, p precedence) {
	if a.journal != nil {
		a.journal[owner] = max(a.journal[owner], p)
	}
}
