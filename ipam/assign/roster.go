package assign

// A roster is a set of entries for one block, each of a different owner. It
// finds the first by name that does not share the block, in O(log n) time.
//
// It is a tournament tree laid out like a binary heap: node i has the children
// 2i and 2i+1, and the second half of the nodes are the entries, in no order.
// With entries written owner/key, and nodes as first, firstOtherKey:
//
//	            a/x, c/y
//	       /                \
//	   b/x, d/y          a/x, c/y
//	   /      \          /      \
//	d/y        b/x    a/x        c/y
type roster struct {
	nodes  []rosterNode
	leafOf map[*record]int // an entry's position among the leaves, which have no gaps
}

type rosterNode struct {
	first         *entry // by owner, of the entries below
	firstOtherKey *entry // of those whose key is not that of first
}

// firstWithout returns the first entry below n whose key is not shareKey.
func (n rosterNode) firstWithout(shareKey string) *entry {
	if n.first != nil && n.first.shareKey() == shareKey {
		return n.firstOtherKey
	}
	return n.first
}

func (r *roster) len() int { return len(r.leafOf) }

func (r *roster) leaf(i int) *entry { return r.nodes[len(r.nodes)/2+i].first }

func (r *roster) entryOf(owner *record) *entry {
	if i, ok := r.leafOf[owner]; ok {
		return r.leaf(i)
	}
	return nil
}

// add adds e, whose key must not change until it is removed.
func (r *roster) add(e *entry) {
	if r.len() == len(r.nodes)/2 {
		r.grow()
	}
	r.place(e, r.len())
}

func (r *roster) remove(e *entry) {
	last := r.len() - 1
	r.place(r.leaf(last), r.leafOf[e.record])
	r.setLeaf(last, nil)
	delete(r.leafOf, e.record)
}

func (r *roster) place(e *entry, i int) {
	r.leafOf[e.record] = i
	r.setLeaf(i, e)
}

func (r *roster) setLeaf(i int, e *entry) {
	i += len(r.nodes) / 2
	r.nodes[i].first = e
	for i /= 2; i > 0; i /= 2 {
		r.replay(i)
	}
}

// replay computes node i from its children.
func (r *roster) replay(i int) {
	left, right := r.nodes[2*i], r.nodes[2*i+1]
	n := rosterNode{first: firstByOwner(left.first, right.first)}
	if n.first != nil {
		key := n.first.shareKey()
		n.firstOtherKey = firstByOwner(left.firstWithout(key), right.firstWithout(key))
	}
	r.nodes[i] = n
}

func (r *roster) grow() {
	if r.leafOf == nil {
		r.leafOf = map[*record]int{}
	}
	leaves := r.nodes[len(r.nodes)/2:]
	capacity := max(1, 2*len(leaves))
	r.nodes = make([]rosterNode, 2*capacity)
	copy(r.nodes[capacity:], leaves)
	for i := capacity - 1; i > 0; i-- {
		r.replay(i)
	}
}

// firstRival returns the first entry by owner that is not self's and does not
// share with shareKey, or nil.
func (r *roster) firstRival(self *record, shareKey string) *entry {
	return r.firstRivalBelow(1, self, shareKey)
}

func (r *roster) firstRivalBelow(i int, self *record, shareKey string) *entry {
	if i >= len(r.nodes) {
		return nil
	}
	e := r.nodes[i].first
	if shareKey != "" {
		e = r.nodes[i].firstWithout(shareKey)
	}
	if e == nil || e.record != self {
		return e
	}
	// Only one child has self's entry below it, so the other answers at once.
	return firstByOwner(r.firstRivalBelow(2*i, self, shareKey), r.firstRivalBelow(2*i+1, self, shareKey))
}
