package assign

import (
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
)

// A need is one block of a Want.
type need struct {
	tracker *Tracker
	want    *Want
	family  cidr.Family
	exact   netip.Prefix // the block, if the Want has CIDRs
	either  bool         // the Want has no Families, so its other need may do in place of this one
	// invalid means that the Want makes no sense. It is left to Propose to say why.
	invalid bool

	// block satisfies the need or, if the need is missing, is what a grant replaces.
	block   *heldBlock
	missing bool
	// spare are the blocks of a missing need's family that no need has. Any of them may
	// be what it replaces, as when two blocks become one.
	spare []*heldBlock
	// obstacle satisfies another need, and overlaps the exact block of this missing one.
	obstacle *heldBlock
}

type heldBlock struct {
	Block
	position int
	need     *need
}

func needsOf(t *Tracker, w *Want) (needs []*need) {
	for _, p := range w.CIDRs.Prefixes() {
		needs = append(needs, &need{tracker: t, want: w, family: cidr.FamilyOf(p.Addr()), exact: p})
	}
	valid := w.Families == nil || len(w.Families) > 0 && (len(needs) == 0 || len(needs) == len(w.Families))
	for i, f := range w.Families {
		_, named := w.CIDRs.Get(f)
		valid = valid && f.BitLen() > 0 && !slices.Contains(w.Families[:i], f) && (named || w.CIDRs.IsZero())
		if w.CIDRs.IsZero() {
			needs = append(needs, &need{tracker: t, want: w, family: f})
		}
	}
	if valid && len(needs) > 0 {
		return needs
	}
	return []*need{
		{tracker: t, want: w, family: cidr.IPv4, either: true, invalid: !valid},
		{tracker: t, want: w, family: cidr.IPv6, either: true, invalid: !valid},
	}
}

func describeHeld(t *Tracker, owner string, held []netip.Prefix) []*heldBlock {
	known := make(map[netip.Prefix]Block, len(held))
	for _, b := range t.Blocks(owner) {
		known[b.Prefix] = b
	}
	blocks := make([]*heldBlock, len(held))
	for i, p := range held {
		blocks[i] = &heldBlock{Block: known[p], position: i}
		blocks[i].Owner, blocks[i].Prefix = owner, p // the Tracker lacks it if the object is stale
	}
	return blocks
}

func (b *heldBlock) family() cidr.Family { return cidr.FamilyOf(b.Prefix.Addr()) }

// bits returns the length that n asks for, or 0 for any.
func (n *need) bits() int {
	if n.family == cidr.IPv4 {
		return n.want.IPv4Bits
	}
	return n.want.IPv6Bits
}

// allows reports whether b has the shape that n asks for, whatever its pool.
func (n *need) allows(b *heldBlock) bool {
	if n.exact.IsValid() {
		return b.Prefix == n.exact
	}
	if n.invalid || n.family != b.family() || n.bits() != 0 && n.bits() != b.Prefix.Bits() {
		return false
	}
	return n.want.Within == nil || slices.ContainsFunc(n.want.Within, func(r cidr.Range) bool { return r.Covers(cidr.RangeOfPrefix(b.Prefix)) })
}

func (n *need) hasInPools(b *heldBlock) bool {
	return slices.Contains(n.want.Pools, b.Pool) || n.tracker.isActiveIn(n.want.Pools, b.Prefix)
}

func (n *need) isSatisfiedBy(b *heldBlock) bool {
	if !n.want.Move || n.exact.IsValid() { // a block that is asked for by name has nowhere to move to
		return n.allows(b)
	}
	return n.allows(b) && (b.Conflict == "" || b.Owner < b.Conflict) && n.tracker.isActiveIn(n.want.Pools, b.Prefix)
}

// isHomeOf reports whether b satisfies n, and could have been granted to it.
func (n *need) isHomeOf(b *heldBlock) bool {
	return n.isSatisfiedBy(b) && (n.exact.IsValid() || n.hasInPools(b))
}

func (n *need) take(b *heldBlock) { n.block, b.need = b, n }

// latitude orders needs by how surely a block that fits was granted to them: one
// that is less exact about the length, or that also takes a block of the other
// family, may have been refused where the others were not.
func (n *need) latitude() int {
	if n.exact.IsValid() {
		return 0
	}
	rank := len(n.want.Families)
	if n.either {
		rank = 3
	}
	if n.bits() == 0 {
		rank += 3
	}
	return rank
}

// matchBlocks gives a block that fits to as many needs as it can, the first ones
// first. A need that has a block keeps one, but may swap it to make room.
func matchBlocks(needs []*need, blocks []*heldBlock, fits func(*need, *heldBlock) bool) {
	tried := map[*heldBlock]bool{} // since the last success
	var place func(n *need) bool
	place = func(n *need) bool {
		i := slices.IndexFunc(blocks, func(b *heldBlock) bool { return b.need == nil && fits(n, b) })
		for j := 0; i < 0 && j < len(blocks); j++ {
			if b := blocks[j]; b.need != nil && !tried[b] && fits(n, b) {
				if tried[b] = true; place(b.need) {
					i = j
				}
			}
		}
		if i >= 0 {
			n.take(blocks[i])
		}
		return i >= 0
	}
	free := len(slices.DeleteFunc(slices.Clone(blocks), func(b *heldBlock) bool { return b.need != nil }))
	for _, n := range needs {
		if free > 0 && n.block == nil && place(n) { // every swap ends at a free block
			free--
			clear(tried)
		}
	}
}
