package assign

import (
	"fmt"
	"slices"
)

// Sync reconciles the Tracker with a full list of objects, to recover from missed
// events. It observes each listed object and forgets the others, and it
// returns the blocks of those that it forgot, as they were.
//
// The function list must read the store when it is called, not a cache or an
// earlier snapshot, and must return every object, with or without blocks. The
// Tracker stays usable while it runs, and calls made in that time take precedence
// over the list: an owner that is forgotten stays so, and one that gets a new
// version is not forgotten. Syncs run one at a time, so list must not call Sync.
//
// If list fails, Sync returns an error that wraps its error. If list is nil or
// returns an empty owner, Sync fails with [ipam.ErrInvalid]. Nothing changes then.
func (t *Tracker) Sync(list func() ([]Object, error)) (released []Block, err error) {
	if list == nil {
		return nil, invalidf("list", "is nil; give a function that lists every object")
	}
	t.syncing.Lock()
	defer t.syncing.Unlock()
	t.startSync()
	defer t.endSync()

	objects, err := list()
	if err != nil {
		return nil, fmt.Errorf("assign: listing objects: %w", err)
	}
	if i := slices.IndexFunc(objects, func(o Object) bool { return o.Owner == "" }); i >= 0 {
		return nil, invalidf("owner", "is empty in object %d of %d; give each a stable key, such as a UID", i+1, len(objects))
	}
	return sortBlocks(t.reconcile(objects)), nil
}

func (t *Tracker) startSync() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	t.epoch++
	t.forgotten = map[string]bool{}
}

func (t *Tracker) endSync() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forgotten = nil
}

func (t *Tracker) reconcile(objects []Object) (released []Block) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	t.expireDeleted()
	gone := t.unlisted(objects)
	for _, r := range gone {
		released = t.appendInUse(released, r) // before any change alters a Conflict
	}
	for i := range objects {
		if !t.forgotten[objects[i].Owner] {
			t.observe(&objects[i])
		}
	}
	for _, r := range gone {
		t.forget(r)
	}
	t.synced = true
	return released
}

// expireDeleted drops the versions of objects forgotten before this Sync started.
func (t *Tracker) expireDeleted() {
	for r := range t.records.All {
		if r.Value.presence == deleted && r.Value.epoch != t.epoch {
			r.Value.presence = unknown
			t.dropIfEmpty(r.Entry)
		}
	}
}

// unlisted returns the records that are not among objects, although their version
// was recorded before this Sync started.
func (t *Tracker) unlisted(objects []Object) (gone []*record) {
	for i := range objects {
		if r, _ := t.records.Find(objects[i].Owner); r.Entry != nil {
			r.Value.listed = true
		}
	}
	for r := range t.records.All {
		if r.Value.presence == live && r.Value.epoch != t.epoch && !r.Value.listed {
			gone = append(gone, r.Entry)
		}
		r.Value.listed = false
	}
	return gone
}
