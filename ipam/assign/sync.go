package assign

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/ipam"
)

// Sync reconciles the Tracker with a full list of objects, to recover from missed
// events. It observes each listed object and forgets the others, and it returns the
// blocks of those that it forgot, as they were. It also gives back the memory of
// objects that were forgotten before it began, except for room that steady turnover
// would need again.
//
// The function list must read the store when it is called, not a cache or an
// earlier snapshot, and must return every object, with or without blocks. The
// Tracker stays usable while it runs, and calls made in that time take precedence
// over the list: an owner that is forgotten stays so, and one that gets a new
// version is not forgotten. Syncs run one at a time, so list must not call Sync.
//
// If list fails, Sync returns an error that wraps its error. If list is nil or
// returns an empty owner, Sync fails with [ipam.ErrInvalid]. Nothing changes then.
//
// If an object is listed with a version below one that was known before Sync began,
// it fails with [ErrRewound]. Nothing is released, and [Tracker.Propose] gives
// [ErrNotSynced] until a Sync succeeds. After the store is restored from a backup,
// make a new Tracker.
//
// If [Tracker.Observe] would fail for a listed object, Sync still does all of its
// work and counts as a success, but returns that error beside the blocks. It does the
// same if an owner is listed twice, as when two objects have one name, and the older
// version has other blocks: those of both stay taken.
func (t *Tracker) Sync(list func() ([]Object, error)) (released []Block, err error) {
	if list == nil {
		return nil, invalidf("list", "is nil; give a function that lists every object")
	}
	t.syncing.Lock()
	defer t.syncing.Unlock()
	t.setJournal(&journal{before: map[string]knownVersion{}, forgotten: map[string]bool{}})
	defer t.setJournal(nil)

	objects, err := list()
	if err != nil {
		return nil, fmt.Errorf("assign: listing objects: %w", err)
	}
	if i := slices.IndexFunc(objects, func(o Object) bool { return o.Owner == "" }); i >= 0 {
		return nil, invalidf("owner", "is empty in object %d of %d; give each a stable key, such as a UID", i+1, len(objects))
	}
	released, err = t.reconcile(objects)
	return sortBlocks(released), err
}

// A journal has what other calls did while Sync was listing.
type journal struct {
	before    map[string]knownVersion // for the owners that got a new version
	forgotten map[string]bool
}

type knownVersion struct {
	version uint64
	known   bool
}

// versionBefore returns the version that r had when the list began.
func (j *journal) versionBefore(r record) knownVersion {
	if before, changed := j.before[r.Owner]; changed {
		return before
	}
	return knownVersion{r.Value.version, r.Value.presence != unknown}
}

// recordVersion must precede a change of r's version.
func (j *journal) recordVersion(r record) { j.before[r.Owner] = j.versionBefore(r) }

func (t *Tracker) setJournal(j *journal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.journal = j
}

func (t *Tracker) reconcile(objects []Object) (released []Block, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	j := t.journal
	t.journal = nil
	if t.records.Len() == 0 && len(j.forgotten) == 0 && t.load(objects) {
		t.synced = true
		return nil, nil
	}
	if err := t.markListed(objects, j); err != nil {
		t.synced = false
		return nil, err
	}
	known := t.records.Len()
	gone := t.unlisted(j)
	dropped := known - t.records.Len()
	for _, r := range gone {
		released = t.appendBlocks(released, r, r.Value.inUse) // before any change alters a Conflict
	}
	observed, err := t.observeAll(objects, j)
	err = cmp.Or(t.keepRepeated(objects, observed, j), err)
	for _, r := range gone {
		t.forget(r)
	}
	t.shrink(dropped)
	t.synced = true
	return released, err
}

// load is a quicker way to fill an empty Tracker, as at a restart. It gives up, and
// leaves the Tracker empty, if an object needs an error or an owner is repeated.
func (t *Tracker) load(objects []Object) bool {
	t.records.Init(len(objects))
	for i := range objects {
		t.records.Append(objects[i].Owner)
	}
	ok := t.records.BuildIndex() == ""
	for i := 0; ok && i < len(objects); i++ {
		id := ownertable.ID(i + 1)
		ok = t.replace(record{Entry: t.records.Get(id), ID: id}, &objects[i]) == nil
	}
	if !ok {
		t.space.Clear()
		t.init(t.space, len(objects))
	}
	t.space.UpdateRanks()
	return ok
}

// markListed marks the records of objects, unless one of them has gone back.
func (t *Tracker) markListed(objects []Object, j *journal) error {
	for i := range objects {
		r, _ := t.records.Find(objects[i].Owner)
		if r.Entry == nil {
			continue
		}
		if before := j.versionBefore(r); before.known && objects[i].Version < before.version {
			for r := range t.records.All {
				r.Value.listed = false
			}
			return errRewound(&objects[i], before.version)
		}
		r.Value.listed = true
	}
	return nil
}

// unlisted returns the objects that the list shows to be gone, and clears the marks.
// It also drops the versions of those that were forgotten before the list began.
func (t *Tracker) unlisted(j *journal) (gone []record) {
	for r := range t.records.All {
		listed := r.Value.listed
		r.Value.listed = false
		switch r.Value.presence {
		case deleted:
			if !j.forgotten[r.Owner] {
				r.Value.presence = unknown
				t.dropIfEmpty(r)
			}
		case live, ambiguous:
			if _, changed := j.before[r.Owner]; !listed && !changed {
				gone = append(gone, r)
			}
		}
	}
	return gone
}

// observeAll returns the record of each object, or none if it was forgotten meanwhile,
// and the error for the first that has one.
func (t *Tracker) observeAll(objects []Object, j *journal) ([]record, error) {
	observed := make([]record, len(objects))
	var first *ipam.Error
	others := 0
	for i := range objects {
		if len(j.forgotten) > 0 && j.forgotten[objects[i].Owner] {
			continue
		}
		var err *ipam.Error
		if observed[i], err = t.observe(&objects[i]); first == nil {
			first = err
		} else if err != nil {
			others++
		}
	}
	if first == nil {
		return observed, nil
	}
	if others > 0 {
		first.Detail += fmt.Sprintf(" (and %d more of the listed objects)", others)
	}
	return observed, first
}

// keepRepeated takes the blocks that only an older version of a repeated owner has.
// The two may be different objects.
func (t *Tracker) keepRepeated(objects []Object, observed []record, j *journal) (err error) {
	for i, r := range observed {
		o := &objects[i]
		if r.Entry == nil || o.Version == r.Value.version {
			continue
		}
		if _, changed := j.before[o.Owner]; changed {
			continue // the newer version came from an event, not from the list
		}
		if gained, _ := t.holdAlso(r, o); gained {
			r.Value.presence = ambiguous
			err = errListedTwice(o.Owner)
		}
	}
	return err
}
