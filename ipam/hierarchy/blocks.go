package hierarchy

import (
	"iter"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/overlap"
)

// Two prefixes are either apart or one inside the other, so the blocks form a
// tree of their own. Once networks clash, it differs from the tree of paths:
//
//	0.0.0.0/0
//	  10.0.0.0/8           ""
//	    10.0.0.0/16        "acquired", "prod"
//	      10.0.0.0/24      "prod/db"
//	      10.0.1.0/24      "acquired/web"
//
// A block is in one bitmap, that of the block directly around it. The free space
// of that bitmap is therefore what the holders of the outer block can give away.

// A block is a prefix, and the networks that hold it.
type block struct {
	ipnum.Block
	holders list[network] // in the order of compareHolders
	around  *interior     // the one that it lies directly in; nil for a /0
	inside  *interior     // nil if no block lies in it
}

// An interior is the blocks that lie directly in one block. It is apart from
// that block so that Resize can hand it to another, however much it holds.
type interior struct {
	of    *block
	taken *occupancy.Map
}

// outer returns the smallest block around b, or nil.
func (b *block) outer() *block {
	if b.around == nil {
		return nil
	}
	return b.around.of
}

// link records that inner lies directly in b.
func (b *block) link(inner *block) {
	if b.inside == nil {
		b.inside = &interior{b, occupancy.New(b.Family, uint(inner.Order))}
	}
	b.inside.taken.Add(inner.Base, uint(inner.Order), occupancy.NoHolder)
	inner.around = b.inside
}

// unlink undoes link.
func (b *block) unlink(inner *block) {
	b.inside.taken.Remove(inner.Base, uint(inner.Order), occupancy.NoHolder)
	if b.inside.taken.IsFree(b.Block) {
		b.inside = nil
	}
}

// handOver moves all that lies in b into to, which is empty.
func (b *block) handOver(to *block) {
	to.inside, b.inside = b.inside, nil
	to.inside.of = to
}

// A blockIndex has each block once, in address order. It always has each /0, so
// that all others lie in one, and the mapped addresses, so that they are never
// free. Only those can be without a holder.
type blockIndex struct{ overlap.Tree[*block] }

func newBlockIndex() *blockIndex {
	x := new(blockIndex)
	for _, f := range families {
		x.insert(&block{Block: ipnum.Block{Order: uint8(f.Width()), Family: f}})
	}
	x.ensure(ipnum.Mapped(), x.covering(ipnum.Mapped()))
	return x
}

func (x *blockIndex) insert(b *block) {
	_ = x.Insert(cidr.Range(b.Span()), b) // fails only on an invalid range
}

// covering returns the smallest block that covers b, which may be b itself.
func (x *blockIndex) covering(b ipnum.Block) (smallest *block) {
	for e := range x.Search(cidr.Range(ipnum.NewSpan(b.Family, b.Base, b.Base))) {
		if e.Value.Order < b.Order {
			break
		}
		smallest = e.Value
	}
	return smallest
}

// firstIn returns the first block of an interior that overlaps within, or nil.
func (x *blockIndex) firstIn(in *interior, within ipnum.Span) *block {
	for e := range x.Search(cidr.Range(within)) { // only the blocks around it come earlier
		if e.Value.around == in {
			return e.Value
		}
	}
	return nil
}

// allIn yields the blocks of an interior that overlap within. It skips over
// what lies in each.
func (x *blockIndex) allIn(in *interior, within ipnum.Span) iter.Seq[*block] {
	return func(yield func(*block) bool) {
		for b := x.firstIn(in, within); b != nil && yield(b); {
			b = x.firstIn(in, within.After(b.Last()))
		}
	}
}

// firstBeside returns the first block of an interior that lies in within and not
// in its part except, or nil.
func (x *blockIndex) firstBeside(in *interior, within, except ipnum.Block) *block {
	if b := x.firstIn(in, within.Span().Before(except.Base)); b != nil {
		return b
	}
	return x.firstIn(in, within.Span().After(except.Last()))
}

// ensure returns the block for b, which it adds if need be. outer must be the
// result of covering.
func (x *blockIndex) ensure(b ipnum.Block, outer *block) *block {
	if outer.Block == b {
		return outer
	}
	added := &block{Block: b}
	switch in := outer.inside; {
	case in == nil || in.taken.IsFree(b):
	case x.firstBeside(in, outer.Block, b) == nil:
		outer.handOver(added)
	default:
		for inner := range x.allIn(in, b.Span()) {
			outer.unlink(inner)
			added.link(inner)
		}
	}
	outer.link(added)
	x.insert(added)
	return added
}

// release removes n from the holders of b, and b itself if n was the last.
func (x *blockIndex) release(b *block, n *network) {
	if b.removeHolder(n); b.holders.len() > 0 || b.around == nil {
		return
	}
	x.DeleteFunc(cidr.Range(b.Span()), nil)
	outer := b.outer()
	outer.unlink(b)
	switch {
	case b.inside == nil:
	case outer.inside == nil:
		b.handOver(outer)
	default:
		for inner := range x.allIn(b.inside, b.Span()) {
			outer.link(inner)
		}
	}
}
