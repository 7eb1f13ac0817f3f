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
type node[T any] struct {
	keyArray
	items [fanout]T
}

// keyArray is the part of a node that does not depend on its items.
type keyArray struct {
	len int
	// keys beyond len start at the highest number, so rank need not mind len.
	keys [fanout]bounds
}

func newNode[T any]() *node[T] {
	n := &node[T]{keyArray: keyArray{len: fanout}}
	n.truncate(0)
	return n
}

// rank returns the number of keys that are not after key.
func (a *keyArray) rank(key bounds) int {
	// Counting, first by eights, has no branch to mispredict, and the loads of
	// each step do not wait for each other as those of a binary search do.
	from := key.from
	i := 8 * (oneIf(a.keys[7].from.Less(from)) + oneIf(a.keys[15].from.Less(from)) + oneIf(a.keys[23].from.Less(from)))
	k := (*[8]bounds)(a.keys[i:])
	i += 2 * (oneIf(k[1].from.Less(from)) + oneIf(k[3].from.Less(from)) + oneIf(k[5].from.Less(from)))
	i += oneIf(a.keys[i].from.Less(from))
	for i < a.len && !key.before(a.keys[i]) {
		i++
	}
	return i
}

// insert puts key at position i. If n is full, it first moves its upper half to
// a new node, which it returns.
func (n *node[T]) insert(i int, key bounds, item T) (upper *node[T]) {
	if n.len == fanout {
		upper = newNode[T]()
		n.shareWith(upper, fanout/2)
		if i > n.len {
			n, i = upper, i-n.len
		}
	}
	copy(n.keys[i+1:], n.keys[i:n.len])
	copy(n.items[i+1:], n.items[i:n.len])
	n.keys[i], n.items[i] = key, item
	n.len++
	return upper
}

func (n *node[T]) remove(i int) {
	copy(n.keys[i:], n.keys[i+1:n.len])
	copy(n.items[i:], n.items[i+1:n.len])
	n.truncate(n.len - 1)
}

func (n *node[T]) truncate(length int) {
	var none T // so that what the items point to can be collected
	for i := length; i < n.len; i++ {
		n.keys[i].from, n.items[i] = highest(), none
	}
	n.len = length
}

// balanceWith empties right, the next node, into n if that leaves room to grow,
// and else makes them the same size.
func (n *node[T]) balanceWith(right *node[T]) {
	total := n.len + right.len
	if total > fanout-minKeys {
		total /= 2
	}
	n.shareWith(right, total)
}

// shareWith moves keys between n and right, the next node, until n has length.
func (n *node[T]) shareWith(right *node[T], length int) {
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
