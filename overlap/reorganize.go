package overlap

import "example.com/cidrplan/internal/blockmap"

// This file moves ranges between a treePart's root and its blocks. That changes
// no result. Each rule for a move is well apart from the rule for the move back,
// so the writes in between pay for both.

const (
	// A page is dropped below minPageLen blocks, and added with twice as many.
	minPageLen = 16
	// minReorganizeInterval is the fewest writes to the root between calls
	// of reorganize. There are more if the root is large.
	minReorganizeInterval = 32
)

// blocksAreFew reports whether the block store is no longer worth its extra
// step, or may be in the way of one for another block size.
func (p *treePart[V]) blocksAreFew() bool { return p.rootLen > 4*p.blocks.len }

func (p *treePart[V]) countRootWrite(growth int) {
	p.rootLen += growth
	if p.untilReorganize--; p.untilReorganize < 0 {
		p.reorganize()
	}
}

// reorganize moves the root's dense blocks to the block store, which it creates
// or drops as needed. It takes O(log n) time for each range in the root.
func (p *treePart[V]) reorganize() {
	if p.blocks != nil && p.blocksAreFew() {
		p.dropBlocks()
	}
	sample := p.root.appendSample(make(blockmap.Sample, 0, p.rootLen/(fanout/2)))
	if p.blocks != nil {
		p.addPages(sample)
	} else if order, _, ok := sample.Orders(); ok {
		p.blocks = newBlockStore[V](order)
		p.root.each(everything(), func(b bounds, _ V) { p.blocks.addOther(b) })
		if p.addPages(sample); p.rootLen > 3*p.blocks.len {
			p.dropBlocks() // the sample misled
		}
	}
	p.untilReorganize = p.rootLen/2 + minReorganizeInterval
}

func (p *treePart[V]) addPages(sample blockmap.Sample) {
	for _, b := range sample.DensePages(p.blocks.bitmap.Order()) {
		if p.blocks.bitmap.Page(b.From) == nil {
			p.addPage(b)
		}
	}
}

// addPage moves the root's blocks in addresses to a new page, if there are enough.
func (p *treePart[V]) addPage(addresses bounds) {
	s := p.blocks
	var blocks, others []bounds
	// A range that is not large starts less than a page before any that it overlaps.
	starts := addresses
	if !starts.From.IsZero() {
		starts.From = s.bitmap.PageAround(starts.From.Prev()).From
	}
	p.root.each(starts, func(b bounds, _ V) {
		switch {
		case !b.Overlaps(addresses) || s.bitmap.IsLarge(b):
		case b == s.bitmap.SlotAround(b.From):
			blocks = append(blocks, b)
		default:
			others = append(others, b)
		}
	})
	if len(blocks) < 2*minPageLen {
		return
	}
	page := s.addPage(addresses.From)
	if page == nil {
		return
	}
	for _, b := range blocks {
		page.insert(page.Slot(b.From), *p.root.find(b))
		p.root.remove(b)
	}
	s.len, p.rootLen = s.len+len(blocks), p.rootLen-len(blocks)
	for _, b := range others {
		page.Count(b, 1)
	}
}

// dropPage moves the blocks of a page to the root.
func (p *treePart[V]) dropPage(page *blockPage[V]) {
	p.blocks.removePage(page)
	p.moveToRoot(page)
}

// dropBlocks moves all blocks to the root.
func (p *treePart[V]) dropBlocks() {
	p.blocks.pages.each(everything(), func(_ bounds, page *blockPage[V]) { p.moveToRoot(page) })
	p.blocks = nil
}

func (p *treePart[V]) moveToRoot(page *blockPage[V]) {
	for slot := page.Next(0); slot >= 0; slot = page.Next(slot + 1) {
		p.root.insert(page.at(slot))
	}
	p.rootLen += page.Len()
}
