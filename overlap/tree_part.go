package overlap

import (
	"example.com/cidrplan/internal/blockmap"
	"example.com/cidrplan/internal/ipnum"
)

// treePart holds a Tree's distinct ranges of one family, each with its first
// value. A range is in blocks if that has a page for it, and in root otherwise.
// The zero value is empty.
type treePart[V any] struct {
	root        root[V] // nil until the first insert
	rootLen     int
	subnetsOnly bool           // root packs its ranges as subnetRange
	blocks      *blockStore[V] // nil unless many of the ranges are blocks of one size
	// untilReorganize counts down the writes to root.
	untilReorganize int
}

// A root is a *subtree, whichever way it packs its ranges. A range that is given
// to it, other than as a query, must fit: see [treePart.fitsRoot].
type root[V any] interface {
	find(b bounds) *V
	insert(b bounds, value V) bool
	remove(b bounds) bool
	first(q bounds) cursor[V]
	after(b, q bounds) cursor[V]
	each(starts bounds, visit func(bounds, V))
	appendSample(sample blockmap.Sample) blockmap.Sample
}

// overlaps reports whether any range overlaps q. p may be nil.
func (p *treePart[V]) overlaps(q bounds) bool {
	if p == nil || p.root == nil {
		return false
	}
	if s := p.blocks; s != nil {
		if found, sure := s.bitmap.Overlaps(q); sure {
			// found is tested last, since a branch on it could not be predicted.
			return !s.large.isEmpty() && s.large.first(q).leaf != nil || found
		}
		if s.first(q).leaf != nil {
			return true
		}
	}
	return p.root.first(q).leaf != nil
}

func (p *treePart[V]) fitsRoot(b bounds) bool {
	return p.root != nil && (!p.subnetsOnly || isSubnets(b))
}

// find returns where the value of b is kept, or nil.
func (p *treePart[V]) find(b bounds) *V {
	if p.blocks != nil {
		if page, slot := p.blocks.slotOf(b); page != nil {
			return page.find(slot)
		}
	}
	if !p.fitsRoot(b) {
		return nil
	}
	return p.root.find(b)
}

// insert stores b, and reports whether it was absent. If not, its value stays.
func (p *treePart[V]) insert(b bounds, f ipnum.Family, value V) bool {
	if p.blocks != nil {
		if page, slot := p.blocks.slotOf(b); page != nil {
			added := page.insert(slot, value)
			p.blocks.len += oneIf(added)
			return added
		}
	}
	if !p.fitsRoot(b) {
		p.repack(b, f)
	}
	if !p.root.insert(b, value) {
		return false
	}
	if p.blocks != nil {
		p.blocks.addOther(b)
	}
	p.countRootWrite(+1)
	return true
}

// remove takes out b, and reports whether it was there.
func (p *treePart[V]) remove(b bounds) bool {
	if p.blocks != nil {
		if page, slot := p.blocks.slotOf(b); page != nil {
			return p.removeBlock(page, slot)
		}
	}
	if !p.fitsRoot(b) || !p.root.remove(b) {
		return false
	}
	if p.blocks != nil {
		p.blocks.removeOther(b)
	}
	p.countRootWrite(-1)
	return true
}

func (p *treePart[V]) removeBlock(page *blockPage[V], slot int) bool {
	if !page.remove(slot) {
		return false
	}
	p.blocks.len--
	if page.Len() < minPageLen {
		p.dropPage(page)
	}
	if p.blocksAreFew() {
		p.reorganize()
	}
	return true
}

// repack switches to the most compact root that b fits. Ranges are moved at
// most once in the life of a tree.
func (p *treePart[V]) repack(b bounds, f ipnum.Family) {
	old := p.root
	p.subnetsOnly = f == ipnum.V6 && isSubnets(b)
	switch {
	case f == ipnum.V4:
		p.root = new(subtree[V, ipv4Range])
	case p.subnetsOnly:
		p.root = new(subtree[V, subnetRange])
	default:
		p.root = new(subtree[V, fullRange])
	}
	if old != nil {
		old.each(everything(), func(b bounds, v V) { p.root.insert(b, v) })
	}
}
