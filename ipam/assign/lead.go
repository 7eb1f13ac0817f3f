package assign

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
)

// Leader writes blocks into the objects of a [Store], and follows the rules in
// [Tracker]'s documentation so that its caller need not. Only [Lead] makes one.
// It is safe for concurrent use.
type Leader[T any] struct {
	tracker *Tracker
	store   Store[T]
	check   func(context.Context) error

	probed atomic.Bool           // the store has refused a stale write, or is being asked to
	broken atomic.Pointer[error] // how the store broke its contract
}

// Lead makes the caller the only writer of s. It takes the fence, touches each
// object that is not final, and syncs t. If it fails, call it again.
//
// t must serve no other objects, since a Sync frees the blocks of all that s does not
// list, and Lead refuses a Tracker that has served another type. For two kinds or
// tables to share a pool, write one Store that has both.
//
// This needs no clock and no election. A writer reads its object and then checks
// the fence, so it read before any successor took the fence, and so before that
// successor's touch. Its write either lands before the successor's last list, or
// never. An election only keeps replicas from fencing each other in turn.
//
// A Store that breaks its contract is refused with an [*ipam.Error] that wraps
// [ipam.ErrInvalid] and has the Field "store": by Lead, or from then on by every
// call of the Leader. That is a write that leaves the version as it was, a list
// that is older than the touches, or a stale write that succeeds. To find the
// last, one write is repeated, with the blocks that the object has: here, or after
// the first write if there is nothing to touch.
//
// If Lead fails with [ErrRewound], call it with a new Tracker. An object with an
// invalid prefix does not make it fail; [Leader.Ensure] and [Leader.Sync] report that.
func Lead[T any](ctx context.Context, t *Tracker, s Store[T]) (*Leader[T], error) {
	if t == nil {
		return nil, invalidf("tracker", "is nil; make one with New")
	}
	if s == nil {
		return nil, invalidf("store", "is nil; give the Store that has the objects")
	}
	if own := reflect.TypeFor[T](); !t.objectType.CompareAndSwap(nil, own) && t.objectType.Load() != own {
		return nil, invalidf("tracker", "serves objects of type %v, whose blocks a Sync of %v would free; give each Store its own Tracker and pools, or write one Store that has both",
			t.objectType.Load(), own)
	}
	check, err := s.Fence(ctx)
	if err != nil {
		return nil, fmt.Errorf("assign: taking the fence: %w", err)
	}
	if check == nil {
		return nil, invalidf("store", "Fence returned no check; return a function that reads the fence")
	}
	l := &Leader[T]{tracker: t, store: s, check: failingForGood(check)}
	ended, err := l.touchAll(ctx)
	if err != nil {
		return nil, err
	}
	var listErr error
	_, err = t.Sync(func() (objects []Object, _ error) {
		if objects, listErr = l.list(ctx); listErr == nil {
			listErr = l.requireNewer(ctx, objects, ended)
		}
		return objects, listErr
	})
	if listErr != nil || errors.Is(err, ErrRewound) { // after any other error, the Sync counts
		return nil, err
	}
	return l, nil
}

// failingForGood keeps a fence lost, even if a restore of the store brings it back.
func failingForGood(check func(context.Context) error) func(context.Context) error {
	var lost atomic.Pointer[error]
	return func(ctx context.Context) error {
		if err := lost.Load(); err != nil {
			return *err
		}
		err := check(ctx)
		if errors.Is(err, ErrFenced) {
			lost.Store(&err)
		}
		return err
	}
}

// touchAll makes sure that no write of an earlier leader can land any more. It
// returns, by owner, the newest version that is known to have been replaced.
func (l *Leader[T]) touchAll(ctx context.Context) (ended map[string]uint64, _ error) {
	listed, err := l.store.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("assign: listing objects: %w", err)
	}
	ended = map[string]uint64{}
	for _, obj := range listed {
		o, final, err := l.describe(obj)
		if err != nil {
			return nil, err
		}
		if final {
			continue
		}
		ended[o.Owner] = o.Version
		touched, err := l.store.Touch(ctx, obj)
		if errors.Is(err, ErrStale) {
			continue // someone else's write has done as well
		}
		if err != nil {
			return nil, fmt.Errorf("assign: touching %q: %w", o.Owner, err)
		}
		after, err := l.describeWritten("Touch", o, touched)
		if err != nil {
			return nil, err
		}
		ended[o.Owner] = after.Version - 1
		if err := l.probe(ctx, obj, after); err != nil {
			return nil, err
		}
	}
	return ended, nil
}

// requireNewer refuses a list that has a version which was replaced before it was read.
func (l *Leader[T]) requireNewer(ctx context.Context, objects []Object, ended map[string]uint64) error {
	for _, o := range objects {
		if version, ok := ended[o.Owner]; ok && o.Version <= version {
			if err := l.check(ctx); err != nil {
				return err // a restore takes the fence back too, and is not the Store's fault
			}
			return l.refuse("List returned version %d of %q after Touch had replaced it; list from the store itself, not from a cache",
				o.Version, o.Owner)
		}
	}
	return nil
}

// probe writes to stale, whose current version is given, unless the store has
// already refused such a write. If the store accepts it, no block changes.
func (l *Leader[T]) probe(ctx context.Context, stale T, current Object) error {
	if l.probed.Swap(true) {
		return nil
	}
	switch _, err := l.store.Write(ctx, stale, slices.Clone(current.Blocks)); {
	case errors.Is(err, ErrStale):
		return nil
	case err != nil:
		l.probed.Store(false)
		return fmt.Errorf("assign: repeating a write to %q, which should fail with ErrStale: %w", current.Owner, err)
	}
	return l.refuse("Write accepted %q at a version older than %d; make it conditional on the version, and do not modify its argument",
		current.Owner, current.Version)
}

// Sync reconciles the Tracker with a list of the Store, and fails as [Tracker.Sync]
// does. Call it every few minutes. It is what frees the blocks of a deleted object,
// and finds those that another program wrote; passing events to [Tracker.Forget] and
// [Tracker.Observe] only makes that quicker.
//
// Sync only reads, so it also works once the Leader is fenced.
func (l *Leader[T]) Sync(ctx context.Context) error {
	if err := l.usable(); err != nil {
		return err
	}
	_, err := l.tracker.Sync(func() ([]Object, error) { return l.list(ctx) })
	return err
}

func (l *Leader[T]) list(ctx context.Context) ([]Object, error) {
	listed, err := l.store.List(ctx)
	if err != nil {
		return nil, err
	}
	objects := make([]Object, len(listed))
	for i, obj := range listed {
		if objects[i], _, err = l.describe(obj); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (l *Leader[T]) describe(obj T) (o Object, final bool, err error) {
	if o, final, err = l.store.Describe(obj); err != nil {
		return o, false, fmt.Errorf("assign: describing an object: %w", err)
	}
	if o.Owner == "" {
		return o, false, invalidf("owner", "is empty; make Describe give a key that is stable and never reused, such as a UID")
	}
	return o, final, nil
}

// describeWritten describes what the named method returned for before.
func (l *Leader[T]) describeWritten(method string, before Object, written T) (Object, error) {
	after, _, err := l.store.Describe(written)
	switch {
	case err != nil:
		return after, fmt.Errorf("assign: describing %q after %s: %w", before.Owner, method, err)
	case after.Owner != before.Owner:
		return after, l.refuse("%s returned %q for %q; return the object that was written", method, after.Owner, before.Owner)
	case after.Version <= before.Version:
		return after, l.refuse("%s took %q from version %d to %d; every write must raise the version, and return the new one",
			method, before.Owner, before.Version, after.Version)
	}
	return after, nil
}

// refuse ends the use of a store that has broken its contract.
func (l *Leader[T]) refuse(format string, args ...any) error {
	err := invalidf("store", format, args...)
	l.broken.CompareAndSwap(nil, &err)
	return err
}

func (l *Leader[T]) usable() error {
	if l.check == nil {
		return invalidf("leader", "has not taken over; make it with Lead")
	}
	if err := l.broken.Load(); err != nil {
		return *err
	}
	return nil
}
