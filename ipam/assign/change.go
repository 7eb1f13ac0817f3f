package assign

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A blockChange leads from the blocks that an object holds to those that its
// Wants describe. It has the needs of each Want, in order.
type blockChange [][]*need

// planChange decides which of an owner's held blocks stay, and what to ask for.
func planChange(t *Tracker, owner string, held []netip.Prefix, wants []Want) blockChange {
	change := make(blockChange, len(wants))
	for i := range wants {
		change[i] = needsOf(t, &wants[i])
	}
	blocks := describeHeld(t, owner, held)
	change.keep(blocks)
	var kept, left []*heldBlock
	for _, b := range blocks {
		if b.need != nil {
			kept = append(kept, b)
		} else {
			left = append(left, b)
		}
	}
	change.replace(left)
	change.findObstacles(kept)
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
	spare := map[cidr.Family][]*heldBlock{}
	for _, b := range left {
		if b.need == nil {
			spare[b.family()] = append(spare[b.family()], b)
		}
	}
	for _, n := range needs {
		n.missing = n.missing || n.block != nil // an optional second family that has to move
		n.spare = spare[n.family]
	}
}

// findObstacles finds the exact blocks that would overlap a kept one. Propose would
// grant them, since it cannot know which of an object's blocks stay.
func (c blockChange) findObstacles(kept []*heldBlock) {
	for _, n := range slices.Concat(c...) {
		if n.missing && n.exact.IsValid() {
			if i := slices.IndexFunc(kept, func(b *heldBlock) bool { return b.Prefix.Overlaps(n.exact) }); i >= 0 {
				n.obstacle = kept[i]
			}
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

func hasObstacle(n *need) bool { return n.obstacle != nil }

func isAskedFor(needs []*need) bool {
	return slices.ContainsFunc(needs, isMissing) && !slices.ContainsFunc(needs, hasObstacle)
}

// refusals returns an error for each Want that has an obstacle.
func (c blockChange) refusals() (errs []error) {
	for _, needs := range c {
		if i := slices.IndexFunc(needs, hasObstacle); i >= 0 {
			n, b := needs[i], needs[i].obstacle
			errs = append(errs, &ipam.Error{
				Err: ipam.ErrConflict, Pool: b.Pool, Holder: b.Owner, Family: n.family,
				Detail: fmt.Sprintf("%q cannot claim %v: another of its Wants has %v; ask for each address once", b.Owner, n.exact, b.Prefix),
			})
		}
	}
	return errs
}

// asks returns a Want for each that has a missing need, and no obstacle.
func (c blockChange) asks() (asks []Want) {
	for _, needs := range c {
		if !isAskedFor(needs) {
			continue
		}
		i := slices.IndexFunc(needs, isMissing)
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
	var added []netip.Prefix
	for _, g := range granted {
		added = append(added, g.CIDRs.Prefixes()...)
	}
	keepUnreplaced := func(b *heldBlock) {
		if !slices.ContainsFunc(added, b.Prefix.Overlaps) {
			blocks = append(blocks, b.Prefix)
		}
	}
	spare := map[cidr.Family][]*heldBlock{} // of the needs that were refused
	for _, needs := range c {
		var got cidr.DualStack
		if isAskedFor(needs) {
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
			switch p, ok := got.Get(n.family); {
			case ok:
				blocks = append(blocks, p)
			case n.block == nil:
			case n.missing:
				keepUnreplaced(n.block)
				spare[n.family] = n.spare
			default:
				blocks = append(blocks, n.block.Prefix)
			}
		}
	}
	for _, b := range slices.Concat(spare[cidr.IPv4], spare[cidr.IPv6]) {
		keepUnreplaced(b)
	}
	return canonical(blocks)
}
