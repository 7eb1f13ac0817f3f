package assign

import (
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/internal/occupancy"
	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/ipam/internal/engine"
)

// An index has the records and entries of a Tracker, by owner and by address.
type index struct {
	space     *engine.Space // has each distinct block once
	records   ownertable.Table[objectState]
	recent    record // the last observed, since calls about one object come in a row
	shareKeys map[ownertable.ID]string

	entries    table[entryID, entry]
	entryCount int
	unused     entryID // the first entry that is not in use, or 0

	timers   timers
	overlaps *overlaps // nil until two entries overlap

	// lastCounted has, by pool and family, the last call of settle that met it.
	lastCounted [][2]uint64
	settled     uint64
}

// init prepares x for about this many objects, in a space in which nothing is taken.
func (x *index) init(space *engine.Space, objects int) {
	*x = index{space: space, lastCounted: make([][2]uint64, space.PoolCount())}
	x.records.Init(objects)
}

func (x *index) recordOf(e *entry) record { return record{Entry: x.records.Get(e.owner), ID: e.owner} }

func (x *index) shareKey(r record) string {
	if !r.Value.hasShareKey {
		return ""
	}
	return x.shareKeys[r.ID]
}

// setShareKey changes the key of r, and so of its held and pending entries.
func (x *index) setShareKey(r record, shareKey string) {
	if r.Value.hasShareKey = shareKey != ""; !r.Value.hasShareKey {
		delete(x.shareKeys, r.ID)
	} else {
		if x.shareKeys == nil {
			x.shareKeys = map[ownertable.ID]string{}
		}
		x.shareKeys[r.ID] = shareKey
	}
	for id, e := range x.each(r.Value.inUse) {
		x.setState(id, e, e.state)
	}
}

// maxScanned is how many of an object's entries are compared with a block, before
// looking the block up by address is quicker.
const maxScanned = 8

// find returns the entry of r for b, or 0.
func (x *index) find(r record, b ipnum.Block) entryID {
	scanned := 0
	for _, list := range [...]entryList{r.Value.inUse, x.listOf(r, cooling)} {
		for id, e := range x.each(list) {
			if e.block() == b {
				return id
			}
			if scanned++; scanned == maxScanned {
				return x.findByAddress(r, b)
			}
		}
	}
	return 0
}

// add gives r a held or pending entry for b, which it has none for.
func (x *index) add(r record, b ipnum.Block, s state, pool engine.PoolID) (entryID, *entry) {
	if x.unused == 0 {
		x.growEntries()
	}
	id, e := x.unused, x.entries.at(x.unused)
	x.unused = e.next
	x.entryCount++
	e.base, e.order, e.family, e.owner, e.pool, e.state = b.Base, b.Order, b.Family, r.ID, pool, s
	x.push(&r.Value.inUse, id, e)
	if x.space.Map(b.Family).AddIfFree(b.Base, uint(b.Order), occupancy.Holder(id)) {
		e.flags = inBitmap
	} else {
		x.occupyOverlapped(id)
	}
	return id, e
}

// growEntries adds a chunk of unused entries.
func (x *index) growEntries() {
	first, chunk := x.entries.end(), new([chunkLen]entry)
	for i := range entryID(chunkLen - 1) {
		chunk[i].next = first + i + 1
	}
	x.entries.chunks, x.unused = append(x.entries.chunks, chunk), max(first, 1)
}

// free drops an entry that is in no list.
func (x *index) free(id entryID, e *entry) {
	x.uncount(e)
	if x.overlaps == nil || !x.leaveOverlaps(id) {
		x.space.Release(e.block(), occupancy.Holder(id))
	}
	*e = entry{next: x.unused}
	x.unused = id
	x.entryCount--
}

// setState must follow each change of an entry's state or share key. It does not
// move the entry to another list.
func (x *index) setState(id entryID, e *entry, s state) {
	if e.state = s; x.overlaps != nil {
		x.updateOverlaps(id)
	}
}

func (x *index) setPool(e *entry, pool engine.PoolID) {
	x.uncount(e)
	e.pool = pool
}

func (x *index) count(e *entry) {
	if !e.is(counted) {
		x.space.CountOwners(e.pool, e.family, 1)
		e.flags |= counted
	}
}

func (x *index) uncount(e *entry) {
	if e.is(counted) {
		x.space.CountOwners(e.pool, e.family, -1)
		e.flags &^= counted
	}
}

// settle must end each call that changes r. It clears the marks, and counts the
// owner once in each pool and family in which it has a held or pending block.
func (x *index) settle(r record) {
	x.settled++
	for _, e := range x.each(r.Value.inUse) {
		if e.flags &^= marked; e.pool == engine.NoPool {
			continue
		}
		if last := &x.lastCounted[e.pool][e.family.Index()]; *last == x.settled {
			x.uncount(e)
		} else {
			*last = x.settled
			x.count(e)
		}
	}
}

// dropIfEmpty drops r if it has nothing left to tell.
func (x *index) dropIfEmpty(r record) {
	if r.Value.presence == unknown && x.listOf(r, cooling).last == 0 {
		_, at := x.records.Find(r.Owner)
		x.records.Remove(at)
	}
}
