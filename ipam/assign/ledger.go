package assign

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
)

// A ledger finds entries by address, and picks free blocks.
//
// Each distinct block has one slot, however many owners have taken it, and is
// held in the allocator under that slot's key:
//
//	allocator               slots       entries
//	key 0: 10.0.0.0/24  ->  slot 0  ->  node-a, held
//	key 1: 10.9.0.7/32  ->  slot 1  ->  dns-tcp, held; dns-udp, pending
type ledger struct {
	allocator  ipam.Allocator
	slots      slotTable
	entryCount int
	// nestedHolders caches firstNestedHolders, until a nested slot changes.
	nestedHolders map[slotID][2]*entry
}

// freeIfEmpty frees the block of a slot that has no entry left.
func (l *ledger) freeIfEmpty(id slotID) {
	if l.slots.at(id).isEmpty() {
		l.allocator.Release(l.slots.key(id))
		l.slots.free(id)
	}
}

// overlapping returns what the allocator has that overlaps b.
func (l *ledger) overlapping(b ipnum.Block) []ipam.Allocation {
	return l.allocator.Holders(cidr.Range(b.Span()))
}

func blockIn(a *ipam.Allocation) ipnum.Block { return ipnum.Pair(a.CIDRs).First() }

func cidrsOf(b ipnum.Block) cidr.DualStack { return cidr.DualStack(ipnum.Pair{}.With(b)) }

// slotAmong returns the slot of b, if b is one of allocations.
func slotAmong(allocations []ipam.Allocation, b ipnum.Block) (slotID, bool) {
	for _, a := range allocations {
		if blockIn(&a) == b {
			return slotOfKey(a.Owner), true
		}
	}
	return 0, false
}

// slotFor returns the slot of b, which it makes if there is none.
func (l *ledger) slotFor(b ipnum.Block) slotID {
	others := l.overlapping(b)
	if id, ok := slotAmong(others, b); ok {
		return id
	}
	id := l.slots.newID()
	for _, other := range others {
		l.slots.nested[id], l.slots.nested[slotOfKey(other.Owner)] = true, true
	}
	l.occupy(id, b)
	return id
}

func (l *ledger) occupy(id slotID, b ipnum.Block) {
	_, _ = l.allocator.Occupy(l.slots.key(id), cidrsOf(b)) // fails only for an empty key
}

// prefer moves b, whose slot is id, to the pool that gave it, if it can. Where
// pools overlap, a block just given could otherwise be reported as draining.
func (l *ledger) prefer(pool string, id slotID, b ipnum.Block) {
	if current, _ := l.allocator.Lookup(l.slots.key(id)); current.Pool == pool {
		return
	}
	l.allocator.Release(l.slots.key(id))
	if _, err := l.allocator.Claim(ipam.Request{Owner: l.slots.key(id), Pools: []string{pool}}, cidrsOf(b)); err != nil {
		l.occupy(id, b)
	}
}

// allocate takes free blocks for req, and returns them and their empty slots.
func (l *ledger) allocate(req ipam.Request) (got ipam.Allocation, ids [2]slotID, err error) {
	owner := req.Owner
	ids[0] = l.slots.newID()
	req.Owner = l.slots.key(ids[0])
	if got, err = l.allocator.Allocate(req); err != nil {
		l.freeIfEmpty(ids[0])
		renameOwner(err, req.Owner, owner)
		return got, ids, err
	}
	if pair := ipnum.Pair(got.CIDRs); pair.Second().IsValid() {
		ids[1] = l.slots.newID()
		l.occupy(ids[0], pair.First())
		l.occupy(ids[1], pair.Second())
		l.prefer(got.Pool, ids[1], pair.Second())
	}
	got.Owner = owner
	return got, ids, nil
}

// link enters e in its slot, and last in its owner's list for its state.
func (l *ledger) link(e *entry) {
	e.record.Value.entries[e.state].push(e)
	l.entryCount++
	l.slots.add(e)
	l.invalidate(e.slot)
}

// unlink undoes link, so that e can be changed or dropped.
func (l *ledger) unlink(e *entry) {
	e.record.Value.entries[e.state].remove(e)
	l.entryCount--
	l.slots.remove(e)
	l.invalidate(e.slot)
}

// rekey changes the key of r, and so of its held and pending entries.
func (l *ledger) rekey(r *record, shareKey string) {
	for e := range r.Value.inUse {
		l.slots.remove(e)
	}
	r.Value.shareKey = shareKey
	for e := range r.Value.inUse {
		l.slots.add(e)
	}
}

func (l *ledger) invalidate(changed slotID) {
	if l.nestedHolders != nil && l.slots.nested[changed] {
		l.nestedHolders = nil
	}
}

// poolOf returns the pool and status of e's block.
func (l *ledger) poolOf(e *entry) (string, ipam.Status) {
	a, _ := l.allocator.Lookup(l.slots.key(e.slot))
	return a.Pool, a.Status
}

// conflict returns the first entry, by owner, of another owner that holds a part
// of e's block and does not share it; or nil.
func (l *ledger) conflict(e *entry) *entry {
	rival := l.slots.at(e.slot).firstHeldRival(e.record, e.shareKey())
	if l.slots.nested[e.slot] {
		for _, holder := range l.firstNestedHolders(e) {
			if holder != nil && holder.record != e.record {
				return firstByOwner(rival, holder)
			}
		}
	}
	return rival
}

// firstNestedHolders returns held entries of the first two owners, by name, that
// hold a block inside or around e's. At most one of them is e's own owner.
func (l *ledger) firstNestedHolders(e *entry) [2]*entry {
	holders, ok := l.nestedHolders[e.slot]
	if ok {
		return holders
	}
	others := l.overlapping(e.block)
	firstBut := func(skipped *record) (first *entry) {
		for _, other := range others {
			if id := slotOfKey(other.Owner); id != e.slot {
				first = firstByOwner(first, l.slots.at(id).firstHeldRival(skipped, ""))
			}
		}
		return first
	}
	if holders[0] = firstBut(nil); holders[0] != nil {
		holders[1] = firstBut(holders[0].record)
	}
	if l.nestedHolders == nil {
		l.nestedHolders = map[slotID][2]*entry{}
	}
	l.nestedHolders[e.slot] = holders
	return holders
}
