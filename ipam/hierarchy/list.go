package hierarchy

import "slices"

// A list is a slice of pointers that is smaller than one, and allocates nothing
// for its first element. Most networks have one block, and most blocks one holder.
type list[T any] struct {
	one  [1]*T
	many *[]*T // in place of one, once there have been two
}

// all returns the elements, in the list's own memory.
func (l *list[T]) all() []*T {
	switch {
	case l.many != nil:
		return *l.many
	case l.one[0] == nil:
		return nil
	}
	return l.one[:]
}

func (l *list[T]) len() int { return len(l.all()) }

func (l *list[T]) insert(i int, v *T) {
	switch {
	case l.many != nil:
		*l.many = slices.Insert(*l.many, i, v)
	case l.one[0] == nil:
		l.one[0] = v
	default:
		many := slices.Insert(l.one[:], i, v)
		*l = list[T]{many: &many}
	}
}

func (l *list[T]) delete(i int) {
	if l.many == nil {
		l.one[0] = nil
	} else {
		*l.many = slices.Delete(*l.many, i, i+1)
	}
}
