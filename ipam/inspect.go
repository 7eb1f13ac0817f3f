package ipam

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/overlap"
)

// Conflict is two owners that hold the same addresses.
type Conflict struct {
	A      string     `json:"a"` // sorts before B
	B      string     `json:"b"`
	Shared cidr.Range `json:"shared"`
}

// Lookup returns what owner holds, if anything.
func (a *Allocator) Lookup(owner string) (held Allocation, ok bool) {
	a.lock()
	defer a.mu.Unlock()
	h, _ := a.holders.Find(owner)
	if h.Entry == nil {
		return Allocation{}, false
	}
	a.describe(h.Entry, &held)
	return held, true
}

// Allocations returns what every owner holds, sorted by owner.
func (a *Allocator) Allocations() []Allocation {
	all := a.snapshot()
	sortByOwner(all)
	return all
}

// Holders returns the allocations that overlap r, sorted by owner.
//
// The first call builds an index of all holders, as does the first refused
// [Allocator.Claim], and [Allocator.Reconfigure] drops it. With the index, the
// cost depends only on what lies in r.
func (a *Allocator) Holders(r cidr.Range) []Allocation {
	if !r.IsValid() {
		return nil
	}
	holders := a.holdersOf(ipnum.Span(r))
	sortByOwner(holders)
	return holders
}

func (a *Allocator) holdersOf(span ipnum.Span) (holders []Allocation) {
	a.lock()
	defer a.mu.Unlock()
	a.indexed(span.Family()).Holders(span.Interval(), func(id occupancy.Holder) {
		holders = a.appendDescribed(holders, a.holders.Get(ownertable.ID(id)))
	})
	return holders
}

// indexed returns the map of family f, with its holders indexed in order of name.
func (a *Allocator) indexed(f ipnum.Family) *occupancy.Map {
	m := a.space.Map(f)
	if m.Indexed() {
		return m
	}
	blocks := func(yield func(occupancy.Holder, ipnum.Block) bool) {
		for h := range a.holders.All {
			if h.Value.cidrs.Has(f) && !yield(occupancy.Holder(h.ID), h.Value.cidrs.Get(f)) {
				return
			}
		}
	}
	m.IndexHolders(blocks, func(x, y occupancy.Holder) bool {
		return a.holders.Get(ownertable.ID(x)).Owner < a.holders.Get(ownertable.ID(y)).Owner
	})
	return m
}

// Conflicts returns each pair of owners that share addresses, once for each
// family in which they do, sorted by A, then B. Such pairs come only from
// [New], [Allocator.Occupy] and [Allocator.Sync], which record blocks that are
// already in use.
//
// Each call reads every holder, and n owners of one block make n(n-1)/2 pairs.
// To check one owner, use [Allocator.Holders].
func (a *Allocator) Conflicts() []Conflict {
	all := a.snapshot()
	entries := make([]overlap.Entry[string], 0, len(all))
	for _, held := range all {
		for b := range ipnum.Pair(held.CIDRs).All {
			entries = append(entries, overlap.Entry[string]{Range: cidr.Range(b.Span()), Value: held.Owner})
		}
	}
	index, _ := overlap.NewIndex(entries) // fails only on an invalid range, and blocks are valid
	var conflicts []Conflict
	for c := range index.Conflicts() {
		conflicts = append(conflicts, Conflict{min(c.A.Value, c.B.Value), max(c.A.Value, c.B.Value), c.Shared})
	}
	slices.SortFunc(conflicts, func(x, y Conflict) int {
		return cmp.Or(strings.Compare(x.A, y.A), strings.Compare(x.B, y.B), x.Shared.Compare(y.Shared))
	})
	return conflicts
}

// snapshot copies the holders, so that slow work on them needs no lock.
func (a *Allocator) snapshot() []Allocation {
	a.lock()
	defer a.mu.Unlock()
	return a.unsorted()
}

func (a *Allocator) unsorted() []Allocation {
	all := make([]Allocation, 0, a.holders.Len())
	for h := range a.holders.All {
		all = a.appendDescribed(all, h.Entry)
	}
	return all
}

func sortByOwner(allocations []Allocation) {
	slices.SortFunc(allocations, func(x, y Allocation) int { return strings.Compare(x.Owner, y.Owner) })
}

// describe sets out to what h holds, as callers see it. It does not return
// the value, since copying a struct that was just written stalls the CPU.
func (a *Allocator) describe(h *holder, out *Allocation) {
	pool, status := a.space.Describe(h.Value.pool)
	out.Owner, out.CIDRs, out.Pool, out.Status = h.Owner, cidr.DualStack(h.Value.cidrs), pool, Status(status)
}

// appendDescribed appends what h holds to list.
func (a *Allocator) appendDescribed(list []Allocation, h *holder) []Allocation {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list)) // append alone grows a long list by only a quarter
	}
	list = append(list, Allocation{})
	a.describe(h, &list[len(list)-1])
	return list
}
