package plan

import (
	"math/big"
	"math/bits"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/overlap"
)

// bothFamilies is the order in which families are reported.
var bothFamilies = []cidr.Family{cidr.IPv4, cidr.IPv6}

// byFamily returns v4 or v6, as f says.
func byFamily[T any](f cidr.Family, v4, v6 T) T {
	if f == cidr.IPv4 {
		return v4
	}
	return v6
}

// defaultBits returns Kubernetes' default node mask.
func defaultBits(f cidr.Family) int { return component.NodeMask.Of(f) }

// bitsFor returns the fewest bits that number n things, for n of at least 1.
func bitsFor(n uint64) int { return bits.Len64(n - 1) }

// hostBits returns the host bits of the smallest prefix that is as large as r.
func hostBits(r cidr.Range) int {
	size := r.Size()
	return size.Sub(size, big.NewInt(1)).BitLen()
}

// prefixBits returns the length of the smallest prefix that is as large as r.
func prefixBits(r cidr.Range) int { return r.Family().BitLen() - hostBits(r) }

func rangeOfAddr(a netip.Addr) cidr.Range { return cidr.RangeFrom(a, a) }

func isAddress(r cidr.Range) bool { return r.From() == r.To() }

func rangesOf(networks []Network) []cidr.Range {
	ranges := make([]cidr.Range, len(networks))
	for i, n := range networks {
		ranges[i] = n.Range
	}
	return ranges
}

// familiesOf returns the families of networks, in order of first appearance.
func familiesOf(networks []Network) []cidr.Family {
	var families []cidr.Family
	for _, n := range networks {
		if f := n.Range.Family(); !slices.Contains(families, f) {
			families = append(families, f)
		}
	}
	return families
}

// filter returns the elements of s that keep accepts, in a new slice.
func filter[T any](s []T, keep func(T) bool) []T {
	var kept []T
	for _, v := range s {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

func ofFamily(networks []Network, f cidr.Family) []Network {
	return filter(networks, func(n Network) bool { return n.Range.Family() == f })
}

func hasFamily(networks []Network, f cidr.Family) bool {
	return slices.ContainsFunc(networks, func(n Network) bool { return n.Range.Family() == f })
}

func rangesOfFamily(ranges []cidr.Range, f cidr.Family) []cidr.Range {
	return filter(ranges, func(r cidr.Range) bool { return r.Family() == f })
}

// supernet returns the smallest CIDR that covers the ranges of family f, or the
// zero Range if there are none.
func supernet(f cidr.Family, ranges ...[]cidr.Range) cidr.Range {
	p, _ := cidr.Supernet(rangesOfFamily(slices.Concat(ranges...), f)...)
	return cidr.RangeOfPrefix(p)
}

// newIndex indexes entries, whose ranges are all valid.
func newIndex[V any](entries []overlap.Entry[V]) *overlap.Index[V] {
	index, _ := overlap.NewIndex(entries) // fails only on an invalid range
	return index
}

// An addressSet answers whether ranges touch or lie in a union of others.
type addressSet struct{ *overlap.Index[struct{}] }

func newAddressSet(ranges []cidr.Range) addressSet {
	merged := cidr.Merge(ranges...)
	entries := make([]overlap.Entry[struct{}], len(merged))
	for i, r := range merged {
		entries[i].Range = r
	}
	return addressSet{newIndex(entries)}
}

func (s addressSet) covers(r cidr.Range) bool {
	for e := range s.Search(r) {
		return e.Range.Covers(r) // neighbors are merged, so no second entry can help
	}
	return false
}

// without returns the parts of r that are not in s.
func (s addressSet) without(r cidr.Range) []cidr.Range {
	var inside []cidr.Range
	for e := range s.Search(r) {
		inside = append(inside, e.Range)
	}
	return cidr.Subtract([]cidr.Range{r}, inside)
}

func (s addressSet) coversAll(ranges []cidr.Range) bool {
	return !slices.ContainsFunc(ranges, func(r cidr.Range) bool { return !s.covers(r) })
}

// sizeOf returns the number of addresses in ranges, which do not overlap.
func sizeOf(ranges []cidr.Range) *big.Int {
	total := new(big.Int)
	for _, r := range ranges {
		total.Add(total, r.Size())
	}
	return total
}

// wholeBlocks returns the parts of ranges that aligned blocks of that length fill.
func wholeBlocks(ranges []cidr.Range, length int) []cidr.Range {
	var parts []cidr.Range
	for _, r := range ranges {
		for _, p := range r.Prefixes() {
			if p.Bits() <= length {
				parts = append(parts, cidr.RangeOfPrefix(p))
			}
		}
	}
	return parts
}

// holdsBlock reports whether n's range holds a block of n's length.
func holdsBlock(n Network) bool {
	return n.Bits <= n.Range.Family().BitLen() && len(wholeBlocks([]cidr.Range{n.Range}, n.Bits)) > 0
}
