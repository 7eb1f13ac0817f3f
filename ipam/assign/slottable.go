package assign

import "encoding/binary"

// A slotID identifies a slot. Its four bytes are the slot's key in the allocator.
type slotID uint32

const (
	keyLen       = 4
	keysPerChunk = 256
)

// A slotTable stores slots by ID. Few blocks are shared, so crowds are kept apart.
type slotTable struct {
	soles  []*entry
	crowds map[slotID]*crowd
	// nested marks the slots whose block has overlapped a larger or smaller one.
	// The others need no search for conflicts.
	nested []bool
	unused []slotID
	keys   []string // each is the keys of keysPerChunk slots, joined
}

func (t *slotTable) at(id slotID) slot { return slot{t.soles[id], t.crowds[id]} }

func (t *slotTable) key(id slotID) string {
	return t.keys[id/keysPerChunk][id%keysPerChunk*keyLen:][:keyLen]
}

func slotOfKey(key string) slotID { return slotID(binary.BigEndian.Uint32([]byte(key))) }

// newID returns the ID of an empty slot.
func (t *slotTable) newID() slotID {
	if last := len(t.unused) - 1; last >= 0 {
		id := t.unused[last]
		t.unused = t.unused[:last]
		return id
	}
	id := slotID(len(t.soles))
	if id%keysPerChunk == 0 {
		chunk := make([]byte, 0, keysPerChunk*keyLen)
		for i := range slotID(keysPerChunk) {
			chunk = binary.BigEndian.AppendUint32(chunk, uint32(id+i))
		}
		t.keys = append(t.keys, string(chunk))
	}
	t.soles, t.nested = append(t.soles, nil), append(t.nested, false)
	return id
}

// free lets newID return the ID of an empty slot again.
func (t *slotTable) free(id slotID) { t.nested[id], t.unused = false, append(t.unused, id) }

// add adds e to its slot. Its state and key must not change until it is removed.
func (t *slotTable) add(e *entry) {
	s := t.at(e.slot)
	if s.isEmpty() {
		t.soles[e.slot] = e
		return
	}
	if s.crowd == nil {
		if t.crowds == nil {
			t.crowds = map[slotID]*crowd{}
		}
		s.crowd = new(crowd)
		s.crowd.rosterFor(s.sole).add(s.sole)
		t.soles[e.slot], t.crowds[e.slot] = nil, s.crowd
	}
	s.crowd.rosterFor(e).add(e)
}

func (t *slotTable) remove(e *entry) {
	t.soles[e.slot] = nil
	if c := t.crowds[e.slot]; c != nil {
		c.rosterFor(e).remove(e)
		if c.len() == 0 {
			delete(t.crowds, e.slot)
		}
	}
}
