package assign

import (
	"fmt"
	"slices"
)

// Sync reconciles the Tracker with a full list of objects, which makes up for
// missed events. It observes each listed object and forgets the others, and it
// returns the blocks of those that it forgot, as they were.
//
// The function list must read the store when it is called, not a cache or an
// earlier snapshot, and must return every object, with or without blocks. The
// Tracker stays usable while it runs, and calls made in that time win over the
// list: an owner that is forgotten stays so, and one that gets a new version is
// not forgotten. Syncs run one at a time, so list must not call Sync.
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
	listed := make(map[string]bool, len(objects))
	for i := range objects {
		listed[objects[i].Owner] = true
	}
	return sortBlocks(t.reconcile(objects, listed)), nil
}

func (t *Tracker) startSync() {
	t.lock()
	defer t.mu.Unlock()
	t.epoch++
	t.forgotten = map[string]bool{}
}

func (t *Tracker) endSync() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forgotten = nil
}

func (t *Tracker) reconcile(objects []Object, listed map[string]bool) (released []Block) {
	t.lock()
	defer t.mu.Unlock()
	var gone []*record
	for found := range t.records.All {
		switch r := found.Entry; {
		case r.Value.epoch == t.epoch: // it changed while the list was read
		case r.Value.presence == deleted:
			r.Value.presence = unknown
			t.dropIfEmpty(r)
		case r.Value.presence == live && !listed[r.Owner]:
			gone, released = append(gone, r), t.appendInUse(released, r)
		}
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
