package overlap

const (
	// fanout is the most keys that a node holds.
	fanout = 32
	// minKeys is the fewest, except in the root. It is well under half, so that
	// inserting and deleting one range cannot split and join a node in turn.
	minKeys = fanout / 4
)

// A node is a sorted array of distinct ranges with an item for each: a value in
// a leaf of the B+ tree, and a subtree in a branch.
type node[T any, P packed] struct {
	keyArray[P]
	items [fanout]T
}

// keyArray is the part of a node that does not depend on its items.
type keyArray[P packed] struct {
	len int
	// keys beyond len start at the highest number, so rank can count them too.
	keys [fanout]P
}

func newNode[T any, P packed]() *node[T, P] {
	n := &node[T, P]{keyArray: keyArray[P]{len: fanout}}
	n.truncate(0)
	return n
}

// rank returns the number of keys that are not after key.
func (a *keyArray[P]) rank(key *P) int {
	// Counting, first by fours, has no branch to mispredict, and its cache misses
	// do not wait for each other as those of a binary search do.
	from, i := startOf(key), fanout
	for j := 4; j < fanout; j += 4 {
		i -= 4 * oneIf(startsAfter(&a.keys[j], from))
	}
	last := (*[4]P)(a.keys[i-4 : i])
	i -= oneIf(startsAfter(&last[0], from)) + oneIf(startsAfter(&last[1], from)) +
		oneIf(startsAfter(&last[2], from)) + oneIf(startsAfter(&last[3], from))
	i = min(i, a.len)
	// Of the keys that start where key does, the smaller come after it.
	for i > 0 && startOf(&a.keys[i-1]) == from && endsBefore(&a.keys[i-1], endOf(key)) {
		i--
	}
	return i
}

// insert puts key at position i of a node that is not full.
func (n *node[T, P]) insert(i int, key *P, item T) {
	copy(n.keys[i+1:], n.keys[i:n.len])
	copy(n.items[i+1:], n.items[i:n.len])
	n.keys[i], n.items[i] = *key, item
	n.len++
}

func (n *node[T, P]) remove(i int) {
	copy(n.keys[i:], n.keys[i+1:n.len])
	copy(n.items[i:], n.items[i+1:n.len])
	n.truncate(n.len - 1)
}

func (n *node[T, P]) truncate(length int) {
	var none T // so that what the items point to can be collected
	for i := length; i < n.len; i++ {
		pack(&n.keys[i], bounds{From: highest()})
		n.items[i] = none
	}
	n.len = length
}

// balanceWith empties right, the next node, into n if that leaves room to grow,
// and else makes them the same size.
func (n *node[T, P]) balanceWith(right *node[T, P]) {
	total := n.len + right.len
	if total > fanout-minKeys {
		total /= 2
	}
	n.shareWith(right, total)
}

// shareWith moves keys between n and right, the next node, until n has length.
func (n *node[T, P]) shareWith(right *node[T, P], length int) {
	if moved := n.len - length; moved > 0 {
		copy(right.keys[moved:], right.keys[:right.len])
		copy(right.items[moved:], right.items[:right.len])
		copy(right.keys[:moved], n.keys[length:])
		copy(right.items[:moved], n.items[length:])
		right.len += moved
		n.truncate(length)
		return
	}
	moved := length - n.len
	copy(n.keys[n.len:length], right.keys[:])
	copy(n.items[n.len:length], right.items[:])
	copy(right.keys[:], right.keys[moved:right.len])
	copy(right.items[:], right.items[moved:right.len])
	right.truncate(right.len - moved)
	n.len = length
}
