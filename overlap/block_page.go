package overlap

import (
	"slices"

	"example.com/cidrplan/internal/blockmap"
)

// A blockPage is a page of a blockStore's bitmap, with the values of its blocks.
// Those of each word are packed in slot order:
//
//	slots   0 1 0 0 1 1 0 ...
//	values   [a,    b,c]
//
// It is a leaf whose positions are its slots.
type blockPage[V any] struct {
	*blockmap.Page
	values [blockmap.PageWords][]V
}

// find returns where the value of a slot is kept, or nil.
func (p *blockPage[V]) find(slot int) *V {
	word, i, isSet := p.Rank(slot)
	if !isSet {
		return nil
	}
	return &p.values[word][i]
}

// insert stores a slot, and reports whether it was absent. If not, its value stays.
func (p *blockPage[V]) insert(slot int, value V) bool {
	word, i, isSet := p.Rank(slot)
	if isSet {
		return false
	}
	p.values[word] = slices.Insert(p.values[word], i, value)
	p.Set(slot)
	return true
}

// remove takes out a slot, and reports whether it was there.
func (p *blockPage[V]) remove(slot int) bool {
	word, i, isSet := p.Rank(slot)
	if !isSet {
		return false
	}
	values := slices.Delete(p.values[word], i, i+1)
	if cap(values) > 4*len(values)+8 {
		values = slices.Clone(values) // so that memory follows the entries
	}
	p.values[word] = values
	p.Clear(slot)
	return true
}

func (p *blockPage[V]) at(slot int) (bounds, V) { return p.SlotBounds(slot), *p.find(slot) }

// scan requires that q starts before the end of slot, and ends in or after the page.
func (p *blockPage[V]) scan(slot int, q bounds) (found int, sure bool) {
	found = p.Next(slot)
	if p.Bounds().To.Less(q.To) {
		return found, found >= 0
	}
	if found > p.Slot(q.To) {
		return -1, true
	}
	return found, true
}

// cursor returns the cursor for a result of scan.
func (p *blockPage[V]) cursor(slot int) cursor[V] {
	if slot < 0 {
		return cursor[V]{}
	}
	return cursor[V]{p, slot}
}
