package assign

// A member is an entry, with what decides whom it is in the way of.
type member struct {
	entry           entryID
	owner, shareKey string
}

// firstByOwner returns the member whose owner sorts first. Either may be nil.
func firstByOwner(a, b *member) *member {
	if a == nil || b != nil && b.owner < a.owner {
		return b
	}
	return a
}

// A memberSet has entries for one block, each of a different owner. It finds the
// first by name that does not share the block, in O(log n) time.
//
// It is a tournament tree laid out like a binary heap: node i has the children
// 2i and 2i+1, and the second half of the nodes are the members, in no order.
// With members written owner/key, and nodes as first, firstOtherKey:
//
//	            a/x, c/y
//	       /                \
//	   b/x, d/y          a/x, c/y
//	   /      \          /      \
//	d/y        b/x    a/x        c/y
type memberSet struct {
	nodes  []memberNode
	leafOf map[string]int // by owner: its position among the leaves, which have no gaps
}

type memberNode struct {
	first         *member // by owner, of those below
	firstOtherKey *member // of those whose key is not that of first
}

// firstWithout returns the first member below n whose key is not shareKey.
func (n memberNode) firstWithout(shareKey string) *member {
	if n.first != nil && n.first.shareKey == shareKey {
		return n.firstOtherKey
	}
	return n.first
}

func (s *memberSet) len() int { return len(s.leafOf) }

func (s *memberSet) leaf(i int) *member { return s.nodes[len(s.nodes)/2+i].first }

func (s *memberSet) appendEntries(ids []entryID) []entryID {
	for i := range s.len() {
		ids = append(ids, s.leaf(i).entry)
	}
	return ids
}

// entryOf returns the entry of owner, or 0.
func (s *memberSet) entryOf(owner string) entryID {
	if i, ok := s.leafOf[owner]; ok {
		return s.leaf(i).entry
	}
	return 0
}

func (s *memberSet) add(m member) {
	if s.len() == len(s.nodes)/2 {
		s.grow()
	}
	s.place(&m, s.len())
}

// remove removes the member of owner, if it has one.
func (s *memberSet) remove(owner string) {
	if i, ok := s.leafOf[owner]; ok {
		last := s.len() - 1
		s.place(s.leaf(last), i)
		s.setLeaf(last, nil)
		delete(s.leafOf, owner)
	}
}

func (s *memberSet) place(m *member, i int) {
	s.leafOf[m.owner] = i
	s.setLeaf(i, m)
}

func (s *memberSet) setLeaf(i int, m *member) {
	i += len(s.nodes) / 2
	s.nodes[i].first = m
	for i /= 2; i > 0; i /= 2 {
		s.replay(i)
	}
}

// replay computes node i from its children.
func (s *memberSet) replay(i int) {
	left, right := s.nodes[2*i], s.nodes[2*i+1]
	n := memberNode{first: firstByOwner(left.first, right.first)}
	if n.first != nil {
		n.firstOtherKey = firstByOwner(left.firstWithout(n.first.shareKey), right.firstWithout(n.first.shareKey))
	}
	s.nodes[i] = n
}

func (s *memberSet) grow() {
	if s.leafOf == nil {
		s.leafOf = map[string]int{}
	}
	leaves := s.nodes[len(s.nodes)/2:]
	capacity := max(1, 2*len(leaves))
	s.nodes = make([]memberNode, 2*capacity)
	copy(s.nodes[capacity:], leaves)
	for i := capacity - 1; i > 0; i-- {
		s.replay(i)
	}
}

// firstRival returns the first member by owner that is not self and does not
// share with shareKey, or nil.
func (s *memberSet) firstRival(self, shareKey string) *member {
	return s.firstRivalBelow(1, self, shareKey)
}

func (s *memberSet) firstRivalBelow(i int, self, shareKey string) *member {
	if i >= len(s.nodes) {
		return nil
	}
	m := s.nodes[i].first
	if shareKey != "" {
		m = s.nodes[i].firstWithout(shareKey)
	}
	if m == nil || m.owner != self {
		return m
	}
	// Only one child has self below it, so the other answers at once.
	return firstByOwner(s.firstRivalBelow(2*i, self, shareKey), s.firstRivalBelow(2*i+1, self, shareKey))
}
