package hierarchy

import (
	"net/netip"
	"slices"
	"sync"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam"
)

// Tree is a set of nested networks. It is safe for concurrent use, and must not
// be copied, so make a field that stores one a *Tree. The zero value has only a
// root, with no blocks.
type Tree struct {
	byValue
	mu       sync.Mutex // searches write to the bitmaps, so readers need it too
	networks map[string]*network
	blocks   *blockIndex
}

// New returns a Tree whose root holds space, which may be of both families. To
// add space later, import it into the root.
func New(space ...netip.Prefix) (*Tree, error) {
	t := new(Tree)
	if err := t.Import("", space...); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Tree) lock() {
	t.mu.Lock()
	if t.networks == nil {
		t.networks, t.blocks = map[string]*network{"": {}}, newBlockIndex()
	}
}

// existing returns the network at path, which must exist.
func (t *Tree) existing(path string) (*network, error) {
	if n := t.networks[path]; n != nil {
		return n, nil
	}
	if err := checkPath(path); err != nil {
		return nil, err
	}
	return nil, invalidf("path", "%s does not exist; check its spelling, or add it with Ensure or Import", quote(path))
}

// existingOrNew returns the network at path, or a new one that is yet to be added.
func (t *Tree) existingOrNew(path string) (n *network, isNew bool, err error) {
	if n = t.networks[path]; n != nil {
		return n, false, nil
	}
	if err := checkPath(path); err != nil {
		return nil, false, err
	}
	parent := t.networks[parentOf(path)]
	if parent == nil {
		return nil, false, invalidf("path", "the parent of %s does not exist; add %s first", quote(path), quote(parentOf(path)))
	}
	return &network{path: path, parent: parent, depth: parent.depth + 1}, true, nil
}

func (t *Tree) add(n *network) {
	t.networks[n.path] = n
	n.parent.children++
}

// Ensure returns the network at path, which it adds if need be. It gives the
// network a block of each family in s that it lacks, all or none, and changes
// nothing else. So it is safe to repeat.
//
// If the network has one of those families but no block of that length, Ensure
// returns the network as it is, and [ipam.ErrConflict]. [Tree.Resize] changes a length.
func (t *Tree) Ensure(path string, s Size) (Network, error) {
	t.lock()
	defer t.mu.Unlock()
	n, isNew, err := t.existingOrNew(path)
	if err != nil {
		return Network{}, err
	}
	if err := n.checkSize(s); err != nil {
		return Network{}, err
	}
	lengths := s.lengths()
	for i, f := range families {
		if lengths[i] == 0 || !n.hasFamily(f) {
			continue
		}
		if !slices.ContainsFunc(n.blocks.all(), func(b *block) bool { return b.Family == f && b.Bits() == lengths[i] }) {
			return n.export(), conflictf(path, f, "%s holds %s, and no %v /%d; ask for the length that it has, or call Resize",
				quote(path), n.listBlocks(), cidr.Family(f), lengths[i])
		}
		lengths[i] = 0
	}
	if err := t.place(n, lengths, s.Order); err != nil {
		return Network{}, err
	}
	if isNew {
		t.add(n)
	}
	return n.export(), nil
}

// Extend gives an existing network one more block of each family in s, all or
// none: a VPC's secondary range, for example. Unlike [Tree.Ensure], it adds blocks
// each time that it is called.
func (t *Tree) Extend(path string, s Size) (Network, error) {
	t.lock()
	defer t.mu.Unlock()
	n, err := t.existing(path)
	if err != nil {
		return Network{}, err
	}
	if err := n.checkSize(s); err != nil {
		return Network{}, err
	}
	if err := t.place(n, s.lengths(), s.Order); err != nil {
		return Network{}, err
	}
	return n.export(), nil
}

// place gives n a new block for each length that is not zero, or none.
func (t *Tree) place(n *network, lengths [len(families)]int, how ipam.Order) error {
	var found [len(families)]ipnum.Block
	var in [len(families)]*block
	for i, f := range families {
		if lengths[i] == 0 {
			continue
		}
		order := uint8(int(f.Width()) - lengths[i])
		if found[i], in[i] = n.parent.findRoom(f, order, how); in[i] == nil {
			return errNoRoom(n.path, n.parent, f, order)
		}
		found[i].Order = order
	}
	for i, outer := range in {
		if outer != nil {
			n.hold(t.blocks.ensure(found[i], outer))
		}
	}
	return nil
}

// Import records that the network at path uses these blocks, and adds it if need
// be. They may lie anywhere: outside its parent, or over other networks, which
// [Tree.Conflicts] then reports. The network keeps the blocks that it has, so
// Import is safe to repeat. With no blocks, it adds a network that only groups
// imported ones: it has no room for a new child until it has a block.
func (t *Tree) Import(path string, blocks ...netip.Prefix) error {
	t.lock()
	defer t.mu.Unlock()
	n, isNew, err := t.existingOrNew(path)
	if err != nil {
		return err
	}
	for i, p := range blocks {
		if !ipnum.BlockOf(p).IsValid() {
			return invalidf("blocks", "block %d of %d for %s %s", i+1, len(blocks), quote(path), ipnum.WhyInvalid(p))
		}
	}
	if isNew {
		t.add(n)
	}
	for _, p := range blocks {
		b := ipnum.BlockOf(p)
		n.hold(t.blocks.ensure(b, t.blocks.covering(b)))
	}
	return nil
}

// Delete removes the network at path, and frees its blocks. It fails with
// [ipam.ErrConflict] if the network has children, and with [ipam.ErrInvalid] if it
// is the root or does not exist.
func (t *Tree) Delete(path string) error {
	t.lock()
	defer t.mu.Unlock()
	n, err := t.existing(path)
	switch {
	case err != nil:
		return err
	case n.parent == nil:
		return invalidf("path", "the root cannot be deleted; give the path of a network below it")
	case n.children > 0:
		return conflictf(path, 0, "%s has %s directly below it; delete from the bottom up", quote(path), phrase.Count(int(n.children), "network"))
	}
	for _, b := range n.blocks.all() {
		t.blocks.release(b, n)
	}
	delete(t.networks, path)
	n.parent.children--
	return nil
}
