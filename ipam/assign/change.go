package assign

import (
	"cmp"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A blockChange leads from the blocks that an object holds to those that its
// Wants describe. It has the needs of each Want, in order.
type blockChange [][]*need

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
}

type heldBlock struct {
	Block
	position int
	need     *need
}

// planChange decides which of an owner's held blocks stay, and what to ask for.
func planChange(t *Tracker, owner string, held []netip.Prefix, wants []Want) blockChange {
	change := make(blockChange, len(wants))
	for i := range wants {
		change[i] = needsOf(t, &wants[i])
	}
	blocks := describeHeld(t, owner, held)
	change.keep(blocks)
	change.replace(slices.DeleteFunc(blocks, func(b *heldBlock) bool { return b.need != nil }))
	return change
}

// keep gives as many needs as it can a block that satisfies them.
//
// The object does not say which Want a block was granted to, yet the block should
// go back to that one. Otherwise it could stand in for a Want that was refused, and
// its own would be served a second time. So it goes first to a need whose pools have it.
func (c blockChange) keep(blocks []*heldBlock) {
	needs := slices.Concat(c...)
	slices.SortStableFunc(needs, func(a, b *need) int { return cmp.Compare(a.latitude(), b.latitude()) })
	matchBlocks(needs, blocks, (*need).isHomeOf)
	matchBlocks(needs, blocks, (*need).isSatisfiedBy)
	c.splitPairs()
}

// replace marks the needs that are missing, and gives each the block, of those
// left, that it most likely had before.
func (c blockChange) replace(left []*heldBlock) {
	for _, needs := range c {
		for _, n := range needs {
			n.missing = n.isUnmet(needs)
		}
	}
	needs := slices.DeleteFunc(slices.Concat(c...), func(n *need) bool { return n.block != nil })
	matchBlocks(needs, left, func(n *need, b *heldBlock) bool { return n.allows(b) && n.hasInPools(b) })
	matchBlocks(needs, left, (*need).allows)
	matchBlocks(needs, left, func(n *need, b *heldBlock) bool { return n.missing && n.family == b.family() })
	for _, n := range needs {
		n.missing = n.missing || n.block != nil // an optional second family that has to move
	}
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

// splitPairs gives a Want that lacks a block one that was not granted to the Want
// that has it, as far as the other block of that Want shows.
func (c blockChange) splitPairs() {
	pairs := slices.DeleteFunc(slices.Clone(c), func(needs []*need) bool { return !isOddPair(needs) })
	for _, needs := range c {
		for _, n := range needs {
			for i := 0; i < len(pairs) && n.isUnmet(needs); i++ {
				if len(needs) == 2 && !n.either && !pairs[i][0].either {
					continue // its claim is no better
				}
				j := slices.IndexFunc(pairs[i], func(from *need) bool {
					return from.block != nil && (n.isHomeOf(from.block) || from.either && !from.isHomeOf(from.block) && n.isSatisfiedBy(from.block))
				})
				if j >= 0 {
					n.take(pairs[i][j].block)
					pairs[i][j].block = nil
					pairs = slices.Delete(pairs, i, i+1)
				}
			}
		}
	}
}

// isOddPair reports whether a Want has what no one grant gives: one of the two
// families that it names or, if it names none, blocks of two pools.
func isOddPair(needs []*need) bool {
	if len(needs) != 2 || needs[0].exact.IsValid() {
		return false
	}
	a, b := needs[0].block, needs[1].block
	if needs[0].either {
		return a != nil && b != nil && (a.Pool != b.Pool || a.Pool == "")
	}
	return (a == nil) != (b == nil)
}

// isUnmet reports whether n, which is one of its Want's needs, has to be asked for.
func (n *need) isUnmet(needs []*need) bool {
	if n.either {
		return needs[0].block == nil && needs[1].block == nil
	}
	return n.block == nil
}

func isMissing(n *need) bool { return n.missing }

// asks returns a Want for each that has a missing need.
func (c blockChange) asks() (asks []Want) {
	for _, needs := range c {
		i := slices.IndexFunc(needs, isMissing)
		if i < 0 {
			continue
		}
		ask := *needs[i].want
		if len(needs) == 2 && !needs[1-i].missing {
			ask.Families = []cidr.Family{needs[i].family}
			if needs[i].exact.IsValid() {
				ask.CIDRs, _ = cidr.NewDualStack(needs[i].exact) // it is from a DualStack
			}
		}
		asks = append(asks, ask)
	}
	return asks
}

// result returns the blocks to write, given the answers to asks.
func (c blockChange) result(granted []ipam.Allocation) (blocks []netip.Prefix) {
	for _, needs := range c {
		var got cidr.DualStack
		if slices.ContainsFunc(needs, isMissing) {
			got, granted = granted[0].CIDRs, granted[1:]
		}
		if !got.IsZero() && needs[0].missing && needs[len(needs)-1].missing {
			blocks = append(blocks, got.Prefixes()...)
			continue
		}
		if needs[0].either && needs[0].block != nil && needs[1].block != nil && needs[1].block.position < needs[0].block.position {
			slices.Reverse(needs) // the primary family stays first
		}
		for _, n := range needs {
			if p, ok := got.Get(n.family); ok {
				blocks = append(blocks, p)
			} else if n.block != nil {
				blocks = append(blocks, n.block.Prefix)
			}
		}
	}
	return canonical(blocks)
}
