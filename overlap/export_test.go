package overlap

import (
	"errors"
	"fmt"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/blockmap"
)

type inspectable interface {
	height() int
	checkShape(height, fewestKeys int) error
}

// CheckShape returns an error unless the tree is balanced, all that its branches
// record about their children is exact, and so are its block stores.
func (t *Tree[V]) CheckShape() (err error) {
	for i := range t.parts {
		if part := &t.parts[i]; part.root != nil {
			err = errors.Join(err, checkRoot(part.root.(inspectable)), part.checkBlocks())
		}
	}
	return err
}

func checkRoot(root inspectable) error { return root.checkShape(root.height(), min(root.height(), 2)) }

// checkBlocks compares the block store with one that is built from scratch.
func (p *treePart[V]) checkBlocks() (err error) {
	var others []bounds
	p.root.each(everything(), func(b bounds, _ V) { others = append(others, b) })
	if len(others) != p.rootLen {
		return fmt.Errorf("the root has %d ranges, not %d", len(others), p.rootLen)
	}
	if p.blocks == nil {
		return nil
	}
	want := newBlockStore[V](p.blocks.bitmap.Order())
	p.blocks.pages.each(everything(), func(b bounds, page *blockPage[V]) {
		if page.Len() < minPageLen || p.blocks.bitmap.Page(b.From) != page.Page {
			err = fmt.Errorf("page %v, with %d blocks, should be gone", b, page.Len())
		}
		wantPage := want.addPage(b.From)
		for slot := page.Next(0); slot >= 0; slot = page.Next(slot + 1) {
			wantPage.Set(slot)
			want.len++
		}
	})
	for _, b := range others {
		want.addOther(b)
		if page, _ := p.blocks.slotOf(b); page != nil {
			return fmt.Errorf("block %v is in the root, but has a page", b)
		}
	}
	return errors.Join(err, p.blocks.checkEqual(want))
}

func (s *blockStore[V]) checkEqual(want *blockStore[V]) (err error) {
	if s.len != want.len || !slices.Equal(s.largeRanges(), want.largeRanges()) {
		return errors.New("the block store's length or large ranges are wrong")
	}
	want.pages.each(everything(), func(b bounds, page *blockPage[V]) {
		for slot := 0; slot < 64*blockmap.PageWords; slot += 16 {
			q := page.SlotBounds(slot)
			_, sure := s.bitmap.Overlaps(q)
			if _, wantSure := want.bitmap.Overlaps(q); sure != wantSure {
				err = fmt.Errorf("in page %v, sure is %t at slot %d", b, sure, slot)
			}
		}
	})
	return err
}

func (s *blockStore[V]) largeRanges() (ranges []bounds) {
	s.large.each(everything(), func(b bounds, _ struct{}) { ranges = append(ranges, b) })
	return ranges
}

// BlockStats returns the number of ranges and of pages in the block stores.
func (t *Tree[V]) BlockStats() (blocks, pages int) {
	for i := range t.parts {
		if s := t.parts[i].blocks; s != nil {
			blocks += s.len
			s.pages.each(everything(), func(bounds, *blockPage[V]) { pages++ })
		}
	}
	return blocks, pages
}

// BlockCapacity returns the number of values that the IPv4 block store has room for.
func (t *Tree[V]) BlockCapacity() (capacity int) {
	t.parts[0].blocks.pages.each(everything(), func(_ bounds, page *blockPage[V]) {
		for _, values := range page.values {
			capacity += cap(values)
		}
	})
	return capacity
}

// IsSure reports whether a bitmap answers the query r.
func (t *Tree[V]) IsSure(r cidr.Range) bool {
	q, f := boundsOf(&r)
	s := t.part(f).blocks
	return s != nil && isSure(s.bitmap, q)
}

// IsSure reports whether a bitmap answers the query r.
func (x *Index[V]) IsSure(r cidr.Range) bool {
	q, f := boundsOf(&r)
	bitmap := x.cover.bitmaps[f.Index()]
	return bitmap != nil && isSure(bitmap, q)
}

func isSure(bitmap *blockmap.Map, q bounds) bool {
	_, sure := bitmap.Overlaps(q)
	return sure
}

// Height returns the number of nodes on a path from the higher root to a leaf.
func (t *Tree[V]) Height() (height int) {
	for i := range t.parts {
		if root, ok := t.parts[i].root.(inspectable); ok {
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
	measured.updateMaxEnd()
	switch {
	case (s.branch == nil) != (height == 1):
		return errors.New("the leaves are not equally deep")
	case s.top().len < fewestKeys:
		return fmt.Errorf("a node has %d keys", s.top().len)
	case measured.maxEnd != s.maxEnd:
		return fmt.Errorf("a subtree ends at %v, not %v", measured.maxEnd, s.maxEnd)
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
