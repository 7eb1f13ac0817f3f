package overlap

// A subtree is a B+ tree of distinct ranges in which all leaves are equally
// deep. A branch's key for a child is the child's first range. The zero value is
// empty; otherwise exactly one of leaf and branch is set.
type subtree[V any] struct {
	leaf   *node[V]
	branch *node[subtree[V]]
	// reach is the highest end of its ranges. It lets a search pass over a
	// subtree that ends before the query starts.
	reach number
}

func (s *subtree[V]) isEmpty() bool { return s.leaf == nil && s.branch == nil }

// top returns the keys of the subtree's root.
func (s *subtree[V]) top() *keyArray {
	if s.branch != nil {
		return &s.branch.keyArray
	}
	return &s.leaf.keyArray
}

// measure works out reach afresh.
func (s *subtree[V]) measure() {
	var reach number
	if b := s.branch; b != nil {
		for i := range b.items[:b.len] {
			reach = larger(reach, b.items[i].reach)
		}
	} else {
		for i := range s.leaf.keys[:s.leaf.len] {
			reach = larger(reach, s.leaf.keys[i].to)
		}
	}
	s.reach = reach
}

// childFor returns the position of the child that has key, or would have it.
func (a *keyArray) childFor(key bounds) int { return max(a.rank(key), 1) - 1 }

// find returns where the value of key is kept, or nil.
func (s *subtree[V]) find(key bounds) *V {
	for s.branch != nil {
		s = &s.branch.items[s.branch.childFor(key)]
	}
	if s.leaf != nil {
		if i := s.leaf.childFor(key); s.leaf.keys[i] == key {
			return &s.leaf.items[i]
		}
	}
	return nil
}

// add stores key in a whole tree, and reports whether it was absent. If not,
// nothing changes.
func (s *subtree[V]) add(key bounds, value V) bool {
	if s.isEmpty() {
		s.leaf = newNode[V]()
	}
	upper, added := s.insert(key, value)
	if !upper.isEmpty() {
		root := newNode[subtree[V]]()
		root.insert(0, s.top().keys[0], *s)
		root.insert(1, upper.top().keys[0], upper)
		*s = subtree[V]{branch: root, reach: larger(s.reach, upper.reach)}
	}
	return added
}

// insert is add for any subtree. If its root splits, the caller must adopt upper.
func (s *subtree[V]) insert(key bounds, value V) (upper subtree[V], added bool) {
	s.reach = larger(s.reach, key.to)
	if b := s.branch; b != nil {
		i := b.childFor(key)
		if key.before(b.keys[0]) {
			b.keys[0] = key
		}
		var split subtree[V]
		if split, added = b.items[i].insert(key, value); split.isEmpty() {
			return split, added
		}
		upper.branch = b.insert(i+1, split.top().keys[0], split)
	} else {
		i := s.leaf.rank(key)
		if i > 0 && s.leaf.keys[i-1] == key {
			return upper, false
		}
		upper.leaf = s.leaf.insert(i, key, value)
	}
	if !upper.isEmpty() {
		s.measure()
		upper.measure()
	}
	return upper, true
}

// drop takes key out of a whole tree, and reports whether it was there.
func (s *subtree[V]) drop(key bounds) bool {
	if s.isEmpty() || !s.remove(key) {
		return false
	}
	if s.branch != nil && s.branch.len == 1 {
		*s = s.branch.items[0]
	} else if s.top().len == 0 {
		*s = subtree[V]{}
	}
	return true
}

// remove is drop for any subtree. It may leave its root with too few keys.
func (s *subtree[V]) remove(key bounds) bool {
	if b := s.branch; b != nil {
		i := b.childFor(key)
		child := &b.items[i]
		if !child.remove(key) {
			return false
		}
		top := child.top()
		if b.keys[i] == key {
			b.keys[i] = top.keys[0]
		}
		if top.len < minKeys {
			s.rebalance(max(i, 1) - 1)
		}
	} else {
		i := s.leaf.childFor(key)
		if s.leaf.keys[i] != key {
			return false
		}
		s.leaf.remove(i)
	}
	if s.reach == key.to {
		s.measure()
	}
	return true
}

// rebalance joins children i and i+1, or evens them out.
func (s *subtree[V]) rebalance(i int) {
	left, right := &s.branch.items[i], &s.branch.items[i+1]
	if left.branch != nil {
		left.branch.balanceWith(right.branch)
	} else {
		left.leaf.balanceWith(right.leaf)
	}
	left.measure()
	if right.top().len == 0 {
		s.branch.remove(i + 1)
		return
	}
	right.measure()
	s.branch.keys[i+1] = right.top().keys[0]
}
