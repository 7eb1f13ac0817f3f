package hierarchy

import (
	"cmp"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// Conflicts returns the pairs of networks that share addresses, and of which
// neither is above the other. Only [Tree.Import] can cause one. A and B are paths,
// and a pair is listed once for each block that it shares. The list is sorted by
// A, then by B.
//
// It leaves out what follows from a pair higher up: if two VPCs have the same
// block, their subnets there are not listed. Even so, k networks with the same
// block make k(k-1)/2 pairs.
func (t *Tree) Conflicts() []ipam.Conflict {
	t.lock()
	defer t.mu.Unlock()
	s := sweep{since: map[*network]*block{}, under: map[*network][]*network{}}
	for e := range t.blocks.All() {
		s.leaveUpTo(e.Value.outer())
		s.enter(e.Value)
	}
	slices.SortFunc(s.conflicts, func(x, y ipam.Conflict) int {
		return cmp.Or(strings.Compare(x.A, y.A), strings.Compare(x.B, y.B), x.Shared.Compare(y.Shared))
	})
	return s.conflicts
}

// A sweep visits the blocks in order, and keeps track of the networks that cover
// the current one. It files each under the nearest of them that is above it.
// Networks conflict if they are filed together:
//
//	""
//	  "acquired"      "prod"        a conflict
//	    "acquired/web"  "prod/db"   which follows from it
type sweep struct {
	since     map[*network]*block     // the outermost block by which each covers the current one
	under     map[*network][]*network // nil has those with none above them
	entered   []*network              // the keys of since, in the order of entry
	conflicts []ipam.Conflict
}

// above returns the network that n is filed under.
func (s *sweep) above(n *network) *network {
	for n = n.parent; n != nil && s.since[n] == nil; {
		n = n.parent
	}
	return n
}

func (s *sweep) enter(b *block) {
	earlier := len(s.entered)
	for _, n := range b.holders.all() {
		if s.since[n] == nil {
			s.file(n)
			s.since[n], s.entered = b, append(s.entered, n)
		}
	}
	for _, n := range s.entered[earlier:] {
		for _, other := range s.under[s.above(n)] {
			switch {
			case n.path < other.path:
				s.conflicts = append(s.conflicts, ipam.Conflict{A: n.path, B: other.path, Shared: cidr.Range(b.Span())})
			case s.since[other] != b: // or else it has its own turn
				s.conflicts = append(s.conflicts, ipam.Conflict{A: other.path, B: n.path, Shared: cidr.Range(b.Span())})
			}
		}
	}
}

// file also moves under n those below it that were filed before it.
func (s *sweep) file(n *network) {
	above := s.above(n)
	s.under[above] = append(slices.DeleteFunc(s.under[above], func(other *network) bool {
		if !other.isBelow(n) {
			return false
		}
		s.under[n] = append(s.under[n], other)
		return true
	}), n)
}

// leaveUpTo undoes enter for the blocks inside outer, or for all if it is nil.
func (s *sweep) leaveUpTo(outer *block) {
	for len(s.entered) > 0 {
		n := s.entered[len(s.entered)-1]
		if outer != nil && s.since[n].Order >= outer.Order {
			return
		}
		s.entered = s.entered[:len(s.entered)-1]
		above := s.above(n)
		s.under[above] = append(slices.DeleteFunc(s.under[above], func(other *network) bool { return other == n }), s.under[n]...)
		delete(s.under, n)
		delete(s.since, n)
	}
}
