package ipam

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/overlap"
)

// Conflict is two owners that hold the same addresses. The zero value is no
// conflict. It is a comparable value, safe for concurrent use.
type Conflict struct {
	A      string     `json:"a"` // sorts before B
	B      string     `json:"b"`
	Shared cidr.Range `json:"shared"`
}

// Lookup returns what owner holds, if anything.
func (a *Allocator) Lookup(owner string) (held Allocation, ok bool) {
	a.lock()
	defer a.mu.Unlock()
	h, _ := a.holders.find(owner)
	if h == nil {
		return Allocation{}, false
	}
	a.layout.describe(h, &held)
	return held, true
}

// Allocations returns what every owner holds, sorted by owner.
func (a *Allocator) Allocations() []Allocation {
	all := a.snapshot()
	sortByOwner(all)
	return all
}

// Holders returns the allocations that overlap r, sorted by owner. It looks at
// every holder.
func (a *Allocator) Holders(r cidr.Range) []Allocation {
	a.lock()
	holders := a.holdersOf(ipnum.Span(r))
	a.mu.Unlock()
	sortByOwner(holders)
	return holders
}

// Conflicts returns each pair of owners that share addresses, once for each
// family in which they do, sorted by A, then B. Such pairs come only from
// [New], [Allocator.Occupy] and [Allocator.Sync], which record what is already
// true. Note that n owners of one block make n(n-1)/2 pairs.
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
	all := make([]Allocation, 0, a.holders.count)
	for h := range a.holders.all {
		all = a.layout.appendDescribed(all, h)
	}
	return all
}

func (a *Allocator) holdersOf(span ipnum.Span) (holders []Allocation) {
	for h := range a.holders.all {
		if h.cidrs.Get(span.Family()).Span().Overlaps(span) {
			holders = a.layout.appendDescribed(holders, h)
		}
	}
	return holders
}

func sortByOwner(allocations []Allocation) {
	slices.SortFunc(allocations, func(x, y Allocation) int { return strings.Compare(x.Owner, y.Owner) })
}
