package overlap

import "example.com/cidrplan/internal/blockmap"

// A cursor is a position in a tree, valid until the tree changes. The zero value is
// past the end.
type cursor[V any] struct {
	leaf leaf[V]
	i    int
}

// step goes to the next range in c's leaf that overlaps q, or past the end if no
// range does. It returns false if a later leaf must be searched.
func (c *cursor[V]) step(q bounds) (sure bool) {
	if c.i, sure = c.leaf.scan(c.i+1, q); c.i < 0 {
		c.leaf = nil
	}
	return sure
}

// A leaf is a *node of values, whichever way it packs its ranges, or a *blockPage.
type leaf[V any] interface {
	at(i int) (bounds, V)
	// scan returns the first position from i on whose range overlaps q, or -1.
	// It is not sure if there is none here but a later leaf may have one.
	scan(i int, q bounds) (found int, sure bool)
}

func (n *node[T, P]) at(i int) (bounds, T) {
	return bounds{From: startOf(&n.keys[i]), To: endOf(&n.keys[i])}, n.items[i]
}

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
// ends at or above q's start, so one path down is enough.
func (s *subtree[V, P]) first(q bounds) cursor[V] {
	if s.isEmpty() || s.maxEnd.Less(q.From) {
		return cursor[V]{}
	}
	for s.branch != nil {
		children, i := &s.branch.items, 0
		for children[i].maxEnd.Less(q.From) {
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
	if s.isEmpty() || s.maxEnd.Less(q.From) {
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
		if !children[i].maxEnd.Less(q.From) {
			return children[i].first(q)
		}
	}
	return cursor[V]{}
}

// each visits, in order, the ranges that start in starts.
func (s *subtree[V, P]) each(starts bounds, visit func(bounds, V)) {
	if b := s.branch; b != nil {
		for i := 0; i < b.len && !startsAfter(&b.keys[i], starts.To); i++ {
			if i == b.len-1 || !startOf(&b.keys[i+1]).Less(starts.From) {
				b.items[i].each(starts, visit)
			}
		}
	} else if s.leaf != nil {
		for i := range s.leaf.len {
			if b, v := s.leaf.at(i); starts.Contains(b.From) {
				visit(b, v)
			}
		}
	}
}

// appendSample appends the first range of each leaf below s. It reads only the
// branches.
func (s *subtree[V, P]) appendSample(sample blockmap.Sample) blockmap.Sample {
	for i := 0; s.branch != nil && i < s.branch.len; i++ {
		if child := &s.branch.items[i]; child.branch != nil {
			sample = child.appendSample(sample)
		} else {
			sample = append(sample, unpack(&s.branch.keys[i]))
		}
	}
	return sample
}
