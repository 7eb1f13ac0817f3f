package assign

import (
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// Blocks returns the held, pending and cooling blocks of owner, in the order of
// [cidr.Range.Compare]. Its cost does not grow with the number of other owners,
// unless one of its blocks contains blocks of theirs.
func (t *Tracker) Blocks(owner string) []Block {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	if found, _ := t.records.Find(owner); found.Entry != nil {
		return sortBlocks(t.appendAll(nil, found.Entry))
	}
	return nil
}

// Holders returns the held, pending and cooling blocks that overlap r, sorted by
// owner and then as in [Tracker.Blocks]. Its cost depends on the blocks that it
// returns and on what lies inside them.
func (t *Tracker) Holders(r cidr.Range) (blocks []Block) {
	defer func() { sortBlocks(blocks) }() // after unlocking
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	found, count := t.ledger.allocator.Holders(r), 0
	for _, a := range found {
		count += t.ledger.slots.at(slotOfKey(a.Owner)).len()
	}
	blocks = slices.Grow(blocks, count)
	for _, a := range found {
		for e := range t.ledger.slots.at(slotOfKey(a.Owner)).all {
			blocks = append(blocks, t.describe(e))
		}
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
	blocks = slices.Grow(blocks, t.ledger.entryCount)
	for found := range t.records.All {
		blocks = t.appendAll(blocks, found.Entry)
	}
	return blocks
}

// Usage returns a row for each pool and family, as [ipam.Allocator.Usage] does.
// Held, pending and cooling blocks are not Free. Owners counts each owner with a
// held or pending block in that pool and family once; a foreign block is in no
// pool. Usage looks at every block.
func (t *Tracker) Usage() []ipam.Usage {
	type rowKey struct {
		pool   string
		family cidr.Family
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	rows := t.ledger.allocator.Usage()
	rowOf := make(map[rowKey]int, len(rows))
	for i, row := range rows {
		rows[i].Owners, rowOf[rowKey{row.Pool, row.Family}] = 0, i
	}
	lastCounted := make([]*record, len(rows))
	for found := range t.records.All {
		for e := range found.Value.inUse {
			pool, _ := t.ledger.poolOf(e)
			if i, ok := rowOf[rowKey{pool, cidr.Family(e.block.Family)}]; ok && lastCounted[i] != e.record {
				lastCounted[i] = e.record
				rows[i].Owners++
			}
		}
	}
	return rows
}

func (t *Tracker) appendInUse(blocks []Block, r *record) []Block {
	for e := range r.Value.inUse {
		blocks = append(blocks, t.describe(e))
	}
	return blocks
}

func (t *Tracker) appendAll(blocks []Block, r *record) []Block {
	for e := r.Value.entries[cooling].first; e != nil; e = e.next {
		blocks = append(blocks, t.describe(e))
	}
	return t.appendInUse(blocks, r)
}

func (t *Tracker) describe(e *entry) Block {
	b := Block{Owner: e.record.Owner, Prefix: e.block.Prefix(), Pending: e.state == pending}
	b.Pool, b.Status = t.ledger.poolOf(e)
	if e.state == cooling {
		b.Until = e.timer.until
	} else if rival := t.ledger.conflict(e); rival != nil {
		b.Conflict = rival.record.Owner
	}
	return b
}

// isActiveIn reports whether p is Active in one of the pools that a Want with
// these Pools may use.
func (t *Tracker) isActiveIn(pools []string, p netip.Prefix) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	cidrs, _ := cidr.NewDualStack(p) // claim refuses the zero value
	_, err := t.pools.claim(ipam.Request{Owner: "any", Pools: pools}, cidrs)
	return err == nil
}
