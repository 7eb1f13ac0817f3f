package overlap

// A cursor is a place in a tree, good until the tree changes. The zero value is
// past the end.
type cursor[V any] struct {
	leaf leaf[V]
	i    int
}

// A leaf is a *node of values, whichever way it packs its ranges.
type leaf[V any] interface {
	at(i int) (bounds, V)
	scan(i int, q bounds) (found int, sure bool)
}

func (n *node[T, P]) at(i int) (bounds, T) {
	return bounds{From: startOf(&n.keys[i]), To: endOf(&n.keys[i])}, n.items[i]
}

// scan returns the position of the first key from i on that overlaps q, or -1.
// It is not sure if there is none here but a later node may have one.
func (a *keyArray[P]) scan(i int, q bounds) (found int, sure bool) {
	for ; i < a.len; i++ {
		if startsAfter(&a.keys[i], q.To) {
			return -1, true
		}
		if !endsBefore(&a.keys[i], q.From) {
			return i, true
		}
	}
	return -1, false
}

// first returns the first range that overlaps q. That can only be the first that
// reaches q's start, so one path down is enough.
func (s *subtree[V, P]) first(q bounds) cursor[V] {
	if s.isEmpty() || s.reach.Less(q.From) {
		return cursor[V]{}
	}
	for s.branch != nil {
		children, i := &s.branch.items, 0
		for children[i].reach.Less(q.From) {
			i++
		}
		s = &children[i]
	}
	keys, i := &s.leaf.keys, 0
	for endsBefore(&keys[i], q.From) {
		i++
	}
	if startsAfter(&keys[i], q.To) {
		return cursor[V]{}
	}
	return cursor[V]{s.leaf, i}
}

// after returns the first range after b that overlaps q. It follows the path to
// b, and at most one other.
func (s *subtree[V, P]) after(b, q bounds) cursor[V] {
	if s.isEmpty() || s.reach.Less(q.From) {
		return cursor[V]{}
	}
	var key P
	pack(&key, b)
	if s.leaf != nil {
		if i, _ := s.leaf.scan(s.leaf.rank(&key), q); i >= 0 {
			return cursor[V]{s.leaf, i}
		}
		return cursor[V]{}
	}
	children := s.branch.items[:s.branch.len]
	i := s.branch.childFor(&key)
	if c := children[i].after(b, q); c.leaf != nil {
		return c
	}
	for i++; i < len(children) && !startsAfter(&s.branch.keys[i], q.To); i++ {
		if !children[i].reach.Less(q.From) {
			return children[i].first(q)
		}
	}
	return cursor[V]{}
}
