package hierarchy

import (
	"net/netip"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
)

// Resize gives a block of the network at path another length, and returns the
// result. It never moves a block. It grows one to the prefix around it, if the
// rest of that is free in one of the parent's blocks. It shrinks one to its
// start, if no network below has an address in the rest. Otherwise it fails with
// [ipam.ErrConflict], and names what is in the way.
//
// If the network holds the result in place of block already, Resize changes
// nothing. If it holds both, as after a repeated [Tree.Import], it keeps the result.
// So Resize is safe to repeat.
func (t *Tree) Resize(path string, block netip.Prefix, bits int) (netip.Prefix, error) {
	t.lock()
	defer t.mu.Unlock()
	n, err := t.existing(path)
	if err != nil {
		return netip.Prefix{}, err
	}
	from := ipnum.BlockOf(block)
	if !from.IsValid() {
		return netip.Prefix{}, invalidf("block", "the block of %s %s", quote(path), ipnum.WhyInvalid(block))
	}
	width := int(from.Family.Width())
	if bits < 1 || bits > width {
		return netip.Prefix{}, invalidf("bits", "%v of %s cannot become a /%d; give a length from 1 to %d", from.Prefix(), quote(path), bits, width)
	}
	to := ipnum.Block{Base: from.Base.Floor(uint(width - bits)), Order: uint8(width - bits), Family: from.Family}

	switch i := n.indexOf(from); {
	case i >= 0 && from != to:
		err = t.resize(n, i, to)
	case n.indexOf(to) < 0:
		err = invalidf("block", "%s holds %s, and not %v; give a block that it holds", quote(path), n.listBlocks(), from.Prefix())
	}
	if err != nil {
		return netip.Prefix{}, err
	}
	return to.Prefix(), nil
}

// resize replaces block i of n.
func (t *Tree) resize(n *network, i int, to ipnum.Block) error {
	old, check := n.blocks.all()[i], t.checkGrowth
	if to.Order < old.Order {
		check = t.checkShrinking
	}
	if err := check(n, old, to); err != nil {
		return err
	}
	if resized := t.blocks.ensure(to, t.blocks.covering(to)); resized.addHolder(n) {
		n.blocks.all()[i] = resized
	} else {
		n.blocks.delete(i)
	}
	t.blocks.release(old, n)
	return nil
}

func (t *Tree) checkGrowth(n *network, old *block, to ipnum.Block) error {
	if n.indexOf(to) >= 0 {
		return nil // it gains no address
	}
	within := old.outer()
	for within != nil && (within.Order < to.Order || !n.mayGrowIn(within)) {
		within = within.outer()
	}
	if within == nil {
		return conflictf(n.parent.path, to.Family, "%s cannot grow to %v, which lies in no block of %s; resize that first, or call Extend",
			quote(n.path), to.Prefix(), quote(n.parent.path))
	}

	obstacle := old.outer()
	if obstacle == within {
		obstacle = t.blocks.firstBeside(within.inside, to, old.Block)
	}
	var holder *network
	switch {
	case obstacle == nil && n.parent != nil:
		obstacle, holder = within.coverBelow(n.parent)
	case obstacle == nil:
	case obstacle.holders.len() == 0:
		return conflictf("", to.Family, "%s cannot grow to %v, which has the IPv4-mapped addresses; call Extend", quote(n.path), to.Prefix())
	default:
		holder = obstacle.holders.all()[obstacle.holders.len()-1] // the highest
	}
	if obstacle == nil {
		return nil
	}
	remedy := "call Extend for another block"
	if n.parent == nil {
		remedy = "import more space"
	}
	return conflictf(holder.path, to.Family, "%s cannot grow to %v, since %s holds %v; %s",
		quote(n.path), to.Prefix(), quote(holder.path), obstacle.Prefix(), remedy)
}

// mayGrowIn reports whether b is a block of the parent of n. The root has all addresses for one.
func (n *network) mayGrowIn(b *block) bool {
	if n.parent == nil {
		return b.outer() == nil
	}
	return b.isHeldBy(n.parent)
}

func (t *Tree) checkShrinking(n *network, old *block, to ipnum.Block) error {
	if n.children == 0 {
		return nil
	}
	for e := range t.blocks.Search(cidr.Range(old.Span().After(to.Last()))) {
		if holder := e.Value.holderBelow(n); holder != nil {
			return conflictf(holder.path, to.Family, "%s cannot shrink to %v, since %s holds %v; shrink or delete that first",
				quote(n.path), to.Prefix(), quote(holder.path), e.Range)
		}
	}
	return nil
}
