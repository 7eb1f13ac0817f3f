package overlap

import "example.com/cidrplan/internal/blockmap"

// A blockStore holds a Tree's blocks of one size where they are dense, as bits
// of a bitmap, so that reading or writing one takes no search. It also tracks
// where the Tree's other ranges lie, so that most queries need not search those.
type blockStore[V any] struct {
	bitmap *blockmap.Map
	len    int
	// pages has the bitmap's pages in order. None is empty.
	pages subtree[*blockPage[V], fullRange]
	// large has the other ranges that are larger than a page. Counting them in
	// every page that they overlap would take linear time.
	large subtree[struct{}, fullRange]
}

func newBlockStore[V any](order uint) *blockStore[V] {
	return &blockStore[V]{bitmap: blockmap.New(order)}
}

// pageOf returns the blockPage of a page of the bitmap, or nil for nil.
func pageOf[V any](page *blockmap.Page) *blockPage[V] {
	if page == nil {
		return nil
	}
	return page.Data.(*blockPage[V])
}

// slotOf returns the page and slot in which b belongs, or nil if it does not
// belong in the store.
func (s *blockStore[V]) slotOf(b bounds) (*blockPage[V], int) {
	page, slot := s.bitmap.SlotOf(b)
	return pageOf[V](page), slot
}

// addPage adds an empty page that contains a. It returns nil if the bitmap refuses.
func (s *blockStore[V]) addPage(a number) *blockPage[V] {
	added := s.bitmap.AddPage(a)
	if added == nil {
		return nil
	}
	page := &blockPage[V]{Page: added}
	added.Data = page
	s.pages.insert(page.Bounds(), page)
	return page
}

func (s *blockStore[V]) removePage(page *blockPage[V]) {
	s.bitmap.RemovePage(page.Page)
	s.pages.remove(page.Bounds())
	s.len -= page.Len()
}

// addOther records that the Tree has b outside the store.
func (s *blockStore[V]) addOther(b bounds) {
	if s.bitmap.IsLarge(b) {
		s.large.insert(b, struct{}{})
	} else {
		s.bitmap.Count(b, 1)
	}
}

// removeOther undoes addOther.
func (s *blockStore[V]) removeOther(b bounds) {
	if s.bitmap.IsLarge(b) {
		s.large.remove(b)
	} else {
		s.bitmap.Count(b, -1)
	}
}

// first returns the first block that overlaps q.
func (s *blockStore[V]) first(q bounds) cursor[V] {
	if page := pageOf[V](s.bitmap.Page(q.From)); page != nil {
		if slot, sure := page.scan(page.Slot(q.From), q); sure {
			return page.cursor(slot)
		}
	}
	next := s.pages.after(s.bitmap.PageAround(q.From), q)
	if next.leaf == nil {
		return cursor[V]{}
	}
	_, page := next.leaf.at(next.i)
	slot, _ := page.scan(0, q)
	return page.cursor(slot)
}

// after returns the first block after b that overlaps q.
func (s *blockStore[V]) after(b, q bounds) cursor[V] {
	block := s.bitmap.SlotAround(b.From)
	if !isBefore(b, block) {
		if block.To == highest() {
			return cursor[V]{}
		}
		block.From = block.To.Next()
	}
	if q.To.Less(block.From) {
		return cursor[V]{}
	}
	return s.first(bounds{From: larger(q.From, block.From), To: q.To})
}
