package overlap

// A cursor is a place in a tree, good until the tree changes. The zero value is
// past the end.
type cursor[V any] struct {
	leaf *node[V]
	i    int
}

// first returns the first range that overlaps q. That can only be the first that
// reaches q's start, so one path down is enough.
func (s *subtree[V]) first(q bounds) cursor[V] {
	if s.isEmpty() || s.reach.Less(q.from) {
		return cursor[V]{}
	}
	for s.branch != nil {
		i := 0
		for s.branch.items[i].reach.Less(q.from) {
			i++
		}
		s = &s.branch.items[i]
	}
	i := 0
	for s.leaf.keys[i].to.Less(q.from) {
		i++
	}
	if q.to.Less(s.leaf.keys[i].from) {
		return cursor[V]{}
	}
	return cursor[V]{s.leaf, i}
}

// after returns the first range after key that overlaps q. It follows the path
// to key, and at most one other.
func (s *subtree[V]) after(key, q bounds) cursor[V] {
	if s.isEmpty() || s.reach.Less(q.from) {
		return cursor[V]{}
	}
	b := s.branch
	if b == nil {
		c, _ := cursor[V]{s.leaf, s.leaf.rank(key)}.scan(q)
		return c
	}
	i := b.childFor(key)
	if c := b.items[i].after(key, q); c.leaf != nil {
		return c
	}
	for i++; i < b.len && !q.to.Less(b.keys[i].from); i++ {
		if !b.items[i].reach.Less(q.from) {
			return b.items[i].first(q)
		}
	}
	return cursor[V]{}
}

// scan returns the first range of the leaf, from c on, that overlaps q. It is
// not sure if there is none but a later leaf may have one.
func (c cursor[V]) scan(q bounds) (found cursor[V], sure bool) {
	for ; c.i < c.leaf.len; c.i++ {
		key := &c.leaf.keys[c.i]
		if q.to.Less(key.from) {
			return cursor[V]{}, true
		}
		if !key.to.Less(q.from) {
			return c, true
		}
	}
	return cursor[V]{}, false
}
