package overlap

import (
	"errors"
	"fmt"
)

type inspectable interface {
	height() int
	checkShape(height, fewestKeys int) error
}

// CheckShape returns an error unless the tree is balanced and all that its
// branches record about their children is exact.
func (t *Tree[V]) CheckShape() (err error) {
	for _, root := range t.roots {
		if root, ok := root.(inspectable); ok {
			err = errors.Join(err, root.checkShape(root.height(), min(root.height(), 2)))
		}
	}
	return err
}

// Height returns the number of nodes on a path from the higher root to a leaf.
func (t *Tree[V]) Height() (height int) {
	for _, root := range t.roots {
		if root, ok := root.(inspectable); ok {
			height = max(height, root.height())
		}
	}
	return height
}

func (s *subtree[V, P]) height() int {
	switch {
	case s.isEmpty():
		return 0
	case s.branch == nil:
		return 1
	}
	return 1 + s.branch.items[0].height()
}

func (s *subtree[V, P]) checkShape(height, fewestKeys int) error {
	if height == 0 {
		return nil
	}
	measured := *s
	measured.measure()
	switch {
	case (s.branch == nil) != (height == 1):
		return errors.New("the leaves are not equally deep")
	case s.top().len < fewestKeys:
		return fmt.Errorf("a node has %d keys", s.top().len)
	case measured.reach != s.reach:
		return fmt.Errorf("a subtree reaches %v, not %v", measured.reach, s.reach)
	case s.branch == nil:
		return nil
	}
	for i, child := range s.branch.items[:s.branch.len] {
		if child.top().keys[0] != s.branch.keys[i] {
			return fmt.Errorf("a child starts with %v, not %v", child.top().keys[0], s.branch.keys[i])
		}
		if err := child.checkShape(height-1, minKeys); err != nil {
			return err
		}
	}
	return nil
}
