package main

import (
	"net"
	"net/netip"

	"github.com/gaissmai/bart"
	"github.com/yl2chen/cidranger"
	"go4.org/netipx"
)

// bart's three types are written out, because behind an interface or a type
// parameter their iterators would escape to the heap and lose unfairly.

func prepareLite(d dataSet) func() store {
	return func() store {
		t := new(bart.Lite)
		insert := func(prefixes []netip.Prefix) {
			for _, p := range prefixes {
				t.Insert(p)
			}
		}
		insert(d.prefixes)
		return store{
			overlaps: func(n int) (hits int) {
				for _, q := range d.queries[:n] {
					if t.OverlapsPrefix(q) {
						hits++
					}
				}
				return hits
			},
			search: func() int { return searchLite(t, d.queries) },
			churn: func() (sum int) {
				insert(d.absent)
				sum = t.Size()
				for _, p := range d.absent {
					t.Delete(p)
				}
				return sum + t.Size()
			},
		}
	}
}

func searchLite(t *bart.Lite, queries []netip.Prefix) (sum int) {
	for _, q := range queries {
		for p := range t.Supernets(q) {
			sum += p.Bits()
		}
		for p := range t.Subnets(q) {
			sum += lengthBelow(q, p)
		}
	}
	return sum
}

func prepareTable(d dataSet) func() store {
	return func() store {
		t := new(bart.Table[int])
		insert := func(prefixes []netip.Prefix) {
			for _, p := range prefixes {
				t.Insert(p, p.Bits())
			}
		}
		insert(d.prefixes)
		return store{
			overlaps: func(n int) (hits int) {
				for _, q := range d.queries[:n] {
					if t.OverlapsPrefix(q) {
						hits++
					}
				}
				return hits
			},
			search: func() int { return searchTable(t, d.queries) },
			churn: func() (sum int) {
				insert(d.absent)
				sum = t.Size()
				for _, p := range d.absent {
					t.Delete(p)
				}
				return sum + t.Size()
			},
		}
	}
}

func searchTable(t *bart.Table[int], queries []netip.Prefix) (sum int) {
	for _, q := range queries {
		for p := range t.Supernets(q) {
			sum += p.Bits()
		}
		for p := range t.Subnets(q) {
			sum += lengthBelow(q, p)
		}
	}
	return sum
}

func prepareFast(d dataSet) func() store {
	return func() store {
		t := new(bart.Fast[int])
		insert := func(prefixes []netip.Prefix) {
			for _, p := range prefixes {
				t.Insert(p, p.Bits())
			}
		}
		insert(d.prefixes)
		return store{
			overlaps: func(n int) (hits int) {
				for _, q := range d.queries[:n] {
					if t.OverlapsPrefix(q) {
						hits++
					}
				}
				return hits
			},
			search: func() int { return searchFast(t, d.queries) },
			churn: func() (sum int) {
				insert(d.absent)
				sum = t.Size()
				for _, p := range d.absent {
					t.Delete(p)
				}
				return sum + t.Size()
			},
		}
	}
}

func searchFast(t *bart.Fast[int], queries []netip.Prefix) (sum int) {
	for _, q := range queries {
		for p := range t.Supernets(q) {
			sum += p.Bits()
		}
		for p := range t.Subnets(q) {
			sum += lengthBelow(q, p)
		}
	}
	return sum
}

// lengthBelow is the length of p, a subnet of q, unless it is q itself, which
// was listed among the supernets too.
func lengthBelow(q, p netip.Prefix) int {
	if p.Bits() == q.Bits() {
		return 0
	}
	return p.Bits()
}

func prepareCidranger(d dataSet) func() store {
	ipNet := func(p netip.Prefix) net.IPNet { return *netipx.PrefixIPNet(p) }
	entry := func(p netip.Prefix) cidranger.RangerEntry { return cidranger.NewBasicRangerEntry(ipNet(p)) }
	entries, queries := convert(d.prefixes, entry), convert(d.queries, ipNet)
	return func() store {
		t := cidranger.NewPCTrieRanger()
		for _, e := range entries {
			check(t.Insert(e))
		}
		// It has no test for overlap. This is the cheapest that its methods allow.
		return store{overlaps: func(n int) (hits int) {
			for _, q := range queries[:n] {
				if must(t.Contains(q.IP)) || len(must(t.CoveredNetworks(q))) > 0 {
					hits++
				}
			}
			return hits
		}}
	}
}

func prepareIPSet(d dataSet) func() store {
	return func() store {
		var b netipx.IPSetBuilder
		for _, p := range d.prefixes {
			b.AddPrefix(p)
		}
		set := must(b.IPSet())
		return store{overlaps: func(n int) (hits int) {
			for _, q := range d.queries[:n] {
				if set.OverlapsPrefix(q) {
					hits++
				}
			}
			return hits
		}}
	}
}
