package hierarchy

import (
	"net/netip"
	"slices"

	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/phrase"
)

// Network is a path and its blocks. It is a copy: changing it does not change
// the Tree.
type Network struct {
	Path string `json:"path"`
	// Blocks are in the order in which they were added. Where one call adds
	// both families, IPv4 is first. A resized block keeps its place.
	Blocks []netip.Prefix `json:"blocks"`
}

var families = [...]ipnum.Family{ipnum.V4, ipnum.V6}

type network struct {
	path     string
	parent   *network // nil for the root
	blocks   list[block]
	depth    int32
	children int32
}

func (n *network) export() Network {
	blocks := make([]netip.Prefix, n.blocks.len())
	for i, b := range n.blocks.all() {
		blocks[i] = b.Prefix()
	}
	return Network{n.path, blocks}
}

func (n *network) isBelow(above *network) bool {
	for n.depth > above.depth+1 {
		n = n.parent
	}
	return n.parent == above
}

// hold adds b to the blocks of n, unless it has it.
func (n *network) hold(b *block) {
	if b.addHolder(n) {
		n.blocks.insert(n.blocks.len(), b)
	}
}

func (n *network) hasFamily(f ipnum.Family) bool {
	return slices.ContainsFunc(n.blocks.all(), func(b *block) bool { return b.Family == f })
}

// indexOf returns the place of b among the blocks of n, or -1.
func (n *network) indexOf(b ipnum.Block) int {
	return slices.IndexFunc(n.blocks.all(), func(held *block) bool { return held.Block == b })
}

// listBlocks names the blocks of n in a message.
func (n *network) listBlocks() string {
	if n.blocks.len() == 0 {
		return "no block"
	}
	return phrase.List(n.blocks.all(), func(b *block) string { return b.Prefix().String() })
}
