package hierarchy_test

import (
	"cmp"
	"maps"
	"math/big"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
)

// A model is a Tree that reads every block for each answer. Its methods return
// the kind of error to expect.
type model map[string][]netip.Prefix

func parentOf(path string) string { return path[:max(strings.LastIndex(path, "/"), 0)] }

func isBelow(path, above string) bool {
	return path != above && (above == "" || strings.HasPrefix(path, above+"/"))
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Overlaps(inner)
}

func familyOf(p netip.Prefix) cidr.Family { return cidr.FamilyOf(p.Addr()) }

func (m model) has(path string) bool {
	_, ok := m[path]
	return ok
}

func (m model) paths() []string {
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int {
		return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
	})
}

func (m model) get(path string) hierarchy.Network {
	return hierarchy.Network{Path: path, Blocks: append([]netip.Prefix{}, m[path]...)}
}

func (m model) all() (all []hierarchy.Network) {
	for _, path := range m.paths() {
		all = append(all, m.get(path))
	}
	return all
}

func (m model) blocks(path string, f cidr.Family) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(m[path]), func(p netip.Prefix) bool { return familyOf(p) != f })
}

// freeIn returns the part of block that is free. A block that covers it is in
// the way if inTheWay says so of its holder.
func (m model) freeIn(block netip.Prefix, inTheWay func(holder string) bool) *netipx.IPSet {
	var free netipx.IPSetBuilder
	free.AddPrefix(block)
	free.RemoveRange(netipx.IPRangeFrom(netip.MustParseAddr("::ffff:0:0"), netip.MustParseAddr("::ffff:ffff:ffff")))
	for holder, blocks := range m {
		for _, p := range blocks {
			if !covers(p, block) || inTheWay(holder) {
				free.RemovePrefix(p)
			}
		}
	}
	return must(free.IPSet())
}

func (m model) freeForChild(path string, block netip.Prefix) *netipx.IPSet {
	return m.freeIn(block, func(holder string) bool { return isBelow(holder, path) })
}

// freeCIDRs returns those of each block of one family, in address order.
func (m model) freeCIDRs(path string, f cidr.Family) (free []netip.Prefix) {
	for _, block := range m.blocks(path, f) {
		free = append(free, m.freeForChild(path, block).Prefixes()...)
	}
	slices.SortFunc(free, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	return free
}

func byLength(a, b netip.Prefix) int { return cmp.Compare(a.Bits(), b.Bits()) }

func (m model) choose(parent string, f cidr.Family, bits int, order ipam.Order) (netip.Prefix, error) {
	roomy := slices.DeleteFunc(m.freeCIDRs(parent, f), func(p netip.Prefix) bool { return p.Bits() > bits })
	switch {
	case len(m.blocks(parent, f)) == 0:
		return netip.Prefix{}, ipam.ErrNoPool
	case len(roomy) == 0:
		return netip.Prefix{}, ipam.ErrExhausted
	case order == ipam.Lowest:
		return roomy[0].Addr().Prefix(bits)
	case order == ipam.Highest:
		return netipx.PrefixLastIP(roomy[len(roomy)-1]).Prefix(bits)
	case order == ipam.Spread:
		return slices.MinFunc(roomy, byLength).Addr().Prefix(bits)
	}
	return slices.MaxFunc(roomy, byLength).Addr().Prefix(bits)
}

// give is Ensure, or Extend if always is set.
func (m model) give(path string, s hierarchy.Size, always bool) error {
	if path == "" || !m.has(parentOf(path)) || always && !m.has(path) || s.IPv4Bits+s.IPv6Bits == 0 {
		return ipam.ErrInvalid
	}
	lengths := map[cidr.Family]int{cidr.IPv4: s.IPv4Bits, cidr.IPv6: s.IPv6Bits}
	for f, bits := range lengths {
		held := m.blocks(path, f)
		if bits != 0 && !always && len(held) > 0 && !slices.ContainsFunc(held, func(p netip.Prefix) bool { return p.Bits() == bits }) {
			return ipam.ErrConflict
		}
		if bits == 0 || !always && len(held) > 0 {
			delete(lengths, f)
		}
	}
	var added []netip.Prefix
	for _, f := range slices.Sorted(maps.Keys(lengths)) {
		p, err := m.choose(parentOf(path), f, lengths[f], s.Order)
		if err != nil {
			return err
		}
		added = append(added, p)
	}
	m[path] = append(m[path], added...)
	return nil
}

func (m model) importBlocks(path string, blocks []netip.Prefix) error {
	if !m.has(parentOf(path)) {
		return ipam.ErrInvalid
	}
	held := m[path]
	for _, p := range blocks {
		if !slices.Contains(held, p) {
			held = append(held, p)
		}
	}
	m[path] = held
	return nil
}

func (m model) delete(path string) error {
	if path == "" || !m.has(path) {
		return ipam.ErrInvalid
	}
	if slices.ContainsFunc(m.paths(), func(other string) bool { return isBelow(other, path) }) {
		return ipam.ErrConflict
	}
	delete(m, path)
	return nil
}

// difference returns the addresses of outer that are not in inner.
func difference(outer, inner netip.Prefix) *netipx.IPSet {
	var b netipx.IPSetBuilder
	b.AddPrefix(outer)
	b.RemovePrefix(inner)
	return must(b.IPSet())
}

func (m model) canGrow(path string, from, to netip.Prefix) bool {
	var rooms []*netipx.IPSet
	if path == "" {
		rooms = append(rooms, m.freeIn(must(from.Addr().Prefix(0)), func(string) bool { return false }))
	} else {
		for _, block := range m[parentOf(path)] {
			if covers(block, to) {
				rooms = append(rooms, m.freeForChild(parentOf(path), block))
			}
		}
	}
	return slices.ContainsFunc(rooms, func(free *netipx.IPSet) bool {
		return !slices.ContainsFunc(difference(to, from).Ranges(), func(r netipx.IPRange) bool { return !free.ContainsRange(r) })
	})
}

func (m model) resize(path string, from, to netip.Prefix) error {
	i := slices.Index(m[path], from)
	switch {
	case from == to && i >= 0, i < 0 && slices.Contains(m[path], to):
		return nil
	case i < 0:
		return ipam.ErrInvalid
	case covers(to, from) && !slices.Contains(m[path], to) && !m.canGrow(path, from, to):
		return ipam.ErrConflict
	}
	for holder, blocks := range m {
		if isBelow(holder, path) && slices.ContainsFunc(blocks, difference(from, to).OverlapsPrefix) {
			return ipam.ErrConflict
		}
	}
	if slices.Contains(m[path], to) {
		m[path] = slices.Delete(m[path], i, i+1)
	} else {
		m[path][i] = to
	}
	return nil
}

func (m model) find(a netip.Addr) (found hierarchy.Network, ok bool) {
	var best []int
	for _, path := range slices.Sorted(maps.Keys(m)) {
		for _, p := range m[path] {
			depth := strings.Count(path, "/") + min(len(path), 1)
			if rank := []int{p.Bits(), depth}; p.Contains(a) && slices.Compare(rank, best) > 0 {
				found, best = m.get(path), rank
			}
		}
	}
	return found, best != nil
}

func (m model) free(path string) []cidr.Range {
	var free []cidr.Range
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		for _, p := range m.freeCIDRs(path, f) {
			free = append(free, cidr.RangeOfPrefix(p))
		}
	}
	return cidr.Merge(free...)
}

func countAddresses(prefixes []netip.Prefix) *big.Int {
	var set netipx.IPSetBuilder
	for _, p := range prefixes {
		set.AddPrefix(p)
	}
	count := new(big.Int)
	for _, p := range must(set.IPSet()).Prefixes() {
		count.Add(count, new(big.Int).Lsh(big.NewInt(1), uint(p.Addr().BitLen()-p.Bits())))
	}
	return count
}

func (m model) usage(path string) (rows []hierarchy.Usage) {
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		if blocks, free := m.blocks(path, f), m.freeCIDRs(path, f); len(blocks) > 0 {
			row := hierarchy.Usage{Family: f, Addresses: countAddresses(blocks), Free: countAddresses(free)}
			if len(free) > 0 {
				row.LargestFree = slices.MinFunc(free, byLength)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// clashes returns every overlap between two networks of which neither is above the other.
func (m model) clashes() (all []ipam.Conflict) {
	paths := slices.Sorted(maps.Keys(m))
	for i, a := range paths {
		for _, b := range paths[i+1:] {
			for _, x := range m[a] {
				for _, y := range m[b] {
					shared, ok := cidr.RangeOfPrefix(x).Intersect(cidr.RangeOfPrefix(y))
					if c := (ipam.Conflict{A: a, B: b, Shared: shared}); ok && !isBelow(b, a) && !slices.Contains(all, c) {
						all = append(all, c)
					}
				}
			}
		}
	}
	return all
}

// follows reports whether c says nothing that another clash does not.
func follows(c, other ipam.Conflict) bool {
	under := func(path, above string) bool { return path == above || isBelow(path, above) }
	return c != other && other.Shared.Covers(c.Shared) &&
		(under(c.A, other.A) && under(c.B, other.B) || under(c.A, other.B) && under(c.B, other.A))
}

func (m model) conflicts() (own []ipam.Conflict) {
	all := m.clashes()
	for _, c := range all {
		if !slices.ContainsFunc(all, func(other ipam.Conflict) bool { return follows(c, other) }) {
			own = append(own, c)
		}
	}
	slices.SortFunc(own, func(x, y ipam.Conflict) int {
		return cmp.Or(strings.Compare(x.A, y.A), strings.Compare(x.B, y.B), x.Shared.Compare(y.Shared))
	})
	return own
}
