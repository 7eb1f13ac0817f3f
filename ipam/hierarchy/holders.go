package hierarchy

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// compareHolders puts the deepest first, and then goes by path. Find takes the
// first holder, and those below one network are together at each depth.
func compareHolders(a, b *network) int {
	if a.depth != b.depth {
		return cmp.Compare(b.depth, a.depth)
	}
	return strings.Compare(a.path, b.path)
}

func (b *block) isHeldBy(n *network) bool {
	_, found := slices.BinarySearchFunc(b.holders.all(), n, compareHolders)
	return found
}

// addHolder reports false if n holds b already.
func (b *block) addHolder(n *network) bool {
	i, found := slices.BinarySearchFunc(b.holders.all(), n, compareHolders)
	if !found {
		b.holders.insert(i, n)
	}
	return !found
}

func (b *block) removeHolder(n *network) {
	i, _ := slices.BinarySearchFunc(b.holders.all(), n, compareHolders)
	b.holders.delete(i)
}

// holderBelow returns a holder of b that is below n, or nil. It does not try each:
// a cloud's default VPC has the same block in thousands of accounts.
func (b *block) holderBelow(n *network) *network {
	for rest := b.holders.all(); len(rest) > 0 && rest[0].depth > n.depth; {
		level := rest[:sort.Search(len(rest), func(i int) bool { return rest[i].depth < rest[0].depth })]
		i := sort.Search(len(level), func(i int) bool { return n.parent == nil || level[i].path > n.path+"/" })
		if i < len(level) && level[i].isBelow(n) {
			return level[i]
		}
		rest = rest[len(level):]
	}
	return nil
}

// coverBelow returns a block that covers b, or is b, and a holder of it that is
// below n. If there is one, no part of b is n's to give.
func (b *block) coverBelow(n *network) (*block, *network) {
	for ; b != nil; b = b.outer() {
		if holder := b.holderBelow(n); holder != nil {
			return b, holder
		}
	}
	return nil, nil
}
