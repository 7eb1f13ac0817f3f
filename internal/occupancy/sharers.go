package occupancy

import "container/heap"

// sharers is a min-heap of the two or more holders of one block. A heap finds the
// first holder, and removes any, without a scan.
type sharers struct {
	index   *holderIndex
	holders []Holder
}

// join adds holder to the block whose first holder is first, and returns the
// new first holder.
func (x *holderIndex) join(first, holder Holder) Holder {
	group := x.shared[first]
	if group == nil {
		group = &sharers{index: x}
		heap.Push(group, first)
	}
	delete(x.shared, first)
	heap.Push(group, holder)
	x.shared[group.holders[0]] = group
	return group.holders[0]
}

// leave removes holder from group, and returns the first of those that remain.
func (x *holderIndex) leave(group *sharers, holder Holder) Holder {
	delete(x.shared, group.holders[0])
	heap.Remove(group, x.position[holder])
	first := group.holders[0]
	if group.Len() > 1 {
		x.shared[first] = group
	} else {
		delete(x.position, first)
	}
	return first
}

func (s *sharers) Len() int           { return len(s.holders) }
func (s *sharers) Less(i, j int) bool { return s.index.less(s.holders[i], s.holders[j]) }

func (s *sharers) Swap(i, j int) {
	s.holders[i], s.holders[j] = s.holders[j], s.holders[i]
	s.index.position[s.holders[i]], s.index.position[s.holders[j]] = i, j
}

func (s *sharers) Push(holder any) {
	s.index.position[holder.(Holder)] = len(s.holders)
	s.holders = append(s.holders, holder.(Holder))
}

// Pop drops the last holder. No caller needs it back.
func (s *sharers) Pop() any {
	last := len(s.holders) - 1
	delete(s.index.position, s.holders[last])
	s.holders = s.holders[:last]
	return nil
}
