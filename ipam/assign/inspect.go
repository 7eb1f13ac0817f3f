package assign

import (
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/internal/engine"
)

// Blocks returns the held, pending and cooling blocks of owner, in the order of
// [cidr.Range.Compare]. Its cost does not grow with the number of other owners,
// unless one of its blocks contains blocks of theirs.
func (t *Tracker) Blocks(owner string) []Block {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	if r, _ := t.records.Find(owner); r.Entry != nil {
		return sortBlocks(t.appendAll(nil, r))
	}
	return nil
}

// Holders returns the held, pending and cooling blocks that overlap r, sorted by
// owner and then as in [Tracker.Blocks]. The first call builds an index. With it, the
// cost depends on the blocks that it returns and on what lies inside them.
func (t *Tracker) Holders(r cidr.Range) (blocks []Block) {
	if !r.IsValid() {
		return nil
	}
	defer func() { sortBlocks(blocks) }() // after unlocking
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	var ids []entryID
	for _, id := range t.overlapping(ipnum.Span(r)) {
		if s := t.sharersOf(t.entries.at(id)); s != nil {
			ids = s.other.appendEntries(s.held.appendEntries(ids))
		} else {
			ids = append(ids, id)
		}
	}
	blocks = append(blocks, make([]Block, len(ids))...)
	for i, id := range ids {
		e := t.entries.at(id)
		t.describe(&blocks[i], t.recordOf(e), id, e)
	}
	return blocks
}

// All returns every held, pending and cooling block, sorted as in
// [Tracker.Holders].
func (t *Tracker) All() (blocks []Block) {
	defer func() { sortBlocks(blocks) }() // after unlocking
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	blocks = slices.Grow(blocks, t.entryCount)
	for r := range t.records.All {
		blocks = t.appendAll(blocks, r)
	}
	return blocks
}

// Usage returns a row for each pool and family, as [ipam.Allocator.Usage] does, and
// at the same cost. Held, pending and cooling blocks are not free. Owners counts each
// owner with a held or pending block in that pool and family once; a foreign block
// is in no pool.
func (t *Tracker) Usage() (rows []ipam.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	for row := range t.space.Usage {
		rows = append(rows, ipam.Usage(row))
	}
	return rows
}

// isActiveIn reports whether p is Active in one of the pools that a Want with
// these Pools may use.
func (t *Tracker) isActiveIn(pools []string, p netip.Prefix) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	b := ipnum.BlockOf(p)
	return b.IsValid() && t.space.IsActiveIn(&engine.Request{Pools: pools}, b)
}

// appendAll appends the held, pending and cooling entries of r.
func (x *index) appendAll(blocks []Block, r record) []Block {
	return x.appendBlocks(x.appendBlocks(blocks, r, r.Value.inUse), r, x.listOf(r, cooling))
}

// appendBlocks appends the entries in a list of r.
func (x *index) appendBlocks(blocks []Block, r record, list entryList) []Block {
	for id, e := range x.each(list) {
		blocks = append(blocks, Block{})
		x.describe(&blocks[len(blocks)-1], r, id, e)
	}
	return blocks
}

// describe fills in a zero Block where it lies, since copying a struct that was just
// written stalls the CPU.
func (x *index) describe(b *Block, r record, id entryID, e *entry) {
	pool, status := x.space.Describe(e.pool)
	b.Owner, b.Pool, b.Status, b.Pending = r.Owner, pool, ipam.Status(status), e.state == pending
	b.Prefix = e.block().Prefix()
	if e.state == cooling {
		b.Until = x.timers.at(id).until
	} else if x.overlaps != nil {
		b.Conflict = x.conflict(id)
	}
}
