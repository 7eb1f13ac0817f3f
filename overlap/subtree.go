package overlap

// A subtree is a B+ tree of distinct ranges in which all leaves are equally
// deep. A branch's key for a child is the child's first range. The zero value is
// empty; otherwise exactly one of leaf and branch is set.
type subtree[V any, P packed] struct {
	leaf   *node[V, P]
	branch *node[subtree[V, P], P]
	// maxEnd is the highest end of its ranges. It lets a search pass over a
	// subtree that ends before the query starts.
	maxEnd number
}

func (s *subtree[V, P]) isEmpty() bool { return s.leaf == nil && s.branch == nil }

// top returns the keys of the subtree's root.
func (s *subtree[V, P]) top() *keyArray[P] {
	if s.branch != nil {
		return &s.branch.keyArray
	}
	return &s.leaf.keyArray
}

// updateMaxEnd recomputes maxEnd.
func (s *subtree[V, P]) updateMaxEnd() {
	var maxEnd number
	if b := s.branch; b != nil {
		for i := range b.items[:b.len] {
			maxEnd = larger(maxEnd, b.items[i].maxEnd)
		}
	} else {
		maxEnd = highestEnd(s.leaf.keys[:s.leaf.len])
	}
	s.maxEnd = maxEnd
}

// childFor returns the position of the child that has key, or would have it.
func (a *keyArray[P]) childFor(key *P) int { return max(a.rank(key), 1) - 1 }

// find returns where the value of b is kept, or nil.
func (s *subtree[V, P]) find(b bounds) *V {
	var key P
	pack(&key, b)
	if at, i := s.locate(&key); at != nil {
		return &at.leaf.items[i]
	}
	return nil
}

// locate returns the leaf that has key and its position there, or nil.
func (s *subtree[V, P]) locate(key *P) (*subtree[V, P], int) {
	for s.branch != nil {
		s = &s.branch.items[s.branch.childFor(key)]
	}
	if s.leaf != nil {
		if i := s.leaf.childFor(key); s.leaf.keys[i] == *key {
			return s, i
		}
	}
	return nil, 0
}

// insert stores r in a whole tree, and reports whether it was absent. If not,
// its value stays. Full nodes are split on the way down, so that there is always
// room for a child's upper half.
func (s *subtree[V, P]) insert(r bounds, value V) bool {
	key := new(P)
	pack(key, r)
	if s.isEmpty() {
		s.leaf = newNode[V, P]()
	} else if s.top().len == fanout {
		root := newNode[subtree[V, P], P]()
		root.insert(0, &s.top().keys[0], *s)
		s.leaf, s.branch = nil, root
	}
	for s.branch != nil {
		b := s.branch
		i := b.rank(key) - 1
		if b.items[max(i, 0)].top().len == fanout {
			s.split(max(i, 0))
			continue
		}
		if i < 0 {
			i, b.keys[0] = 0, *key
		}
		s.maxEnd = larger(s.maxEnd, r.To)
		s = &b.items[i]
	}
	i := s.leaf.rank(key)
	if i > 0 && s.leaf.keys[i-1] == *key {
		return false
	}
	s.leaf.insert(i, key, value)
	s.maxEnd = larger(s.maxEnd, r.To)
	return true
}

// split moves the upper half of child i to a new child.
func (s *subtree[V, P]) split(i int) {
	var upper subtree[V, P]
	if s.branch.items[i].branch != nil {
		upper.branch = newNode[subtree[V, P], P]()
	} else {
		upper.leaf = newNode[V, P]()
	}
	s.branch.insert(i+1, &upper.top().keys[0], upper)
	s.rebalance(i)
}

// remove takes r out of a whole tree, and reports whether it was there.
func (s *subtree[V, P]) remove(r bounds) bool {
	key := new(P)
	pack(key, r)
	at, i := s.locate(key)
	if at == nil {
		return false
	}
	at.leaf.remove(i)
	if i > 0 && at.maxEnd != r.To && at.leaf.len >= minKeys {
		return true // what the branches record about the leaf is still right
	}
	s.repair(key)
	if s.branch != nil && s.branch.len == 1 {
		*s = s.branch.items[0]
	} else if s.top().len == 0 {
		*s = subtree[V, P]{}
	}
	return true
}

// repair updates the path to a key that was just removed from its leaf. It may
// leave the root of s with too few keys.
func (s *subtree[V, P]) repair(key *P) {
	if b := s.branch; b != nil {
		i := b.childFor(key)
		b.items[i].repair(key)
		top := b.items[i].top()
		b.keys[i] = top.keys[0]
		if top.len < minKeys {
			s.rebalance(max(i, 1) - 1)
		}
	}
	if s.maxEnd == endOf(key) {
		s.updateMaxEnd()
	}
}

// rebalance joins children i and i+1, or makes them the same size.
func (s *subtree[V, P]) rebalance(i int) {
	left, right := &s.branch.items[i], &s.branch.items[i+1]
	if left.branch != nil {
		left.branch.balanceWith(right.branch)
	} else {
		left.leaf.balanceWith(right.leaf)
	}
	left.updateMaxEnd()
	if right.top().len == 0 {
		s.branch.remove(i + 1)
		return
	}
	right.updateMaxEnd()
	s.branch.keys[i+1] = right.top().keys[0]
}
