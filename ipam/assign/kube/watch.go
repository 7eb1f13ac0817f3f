package kube

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"example.com/cidrplan/ipam/assign"
)

// follow keeps the objects and the Tracker up to date.
//
// An informer would not do. It resumes a broken watch with no new list, so it would
// not notice a restore, and the Tracker needs a live list now and then anyway.
func (s *session[T]) follow(ctx context.Context) error {
	return retry(ctx, "watch the objects", func(ctx context.Context) error {
		defer s.watching.Store(false)
		for {
			version, err := s.sync(ctx)
			if err != nil {
				return err
			}
			if err := s.watch(ctx, version); err != nil {
				return err
			}
		}
	})
}

// sync starts again from a list, and returns its resource version.
func (s *session[T]) sync(ctx context.Context) (version string, _ error) {
	var objects map[string]T // nil unless the list is whole
	released, err := s.tracker.Sync(func() (described []assign.Object, err error) {
		var listed []T
		if listed, version, err = s.store.list(ctx); err != nil {
			return nil, err
		}
		byKey := make(map[string]T, len(listed))
		for _, obj := range listed {
			o, _, err := s.store.Describe(obj)
			if err != nil {
				return nil, err
			}
			described, byKey[keyOf(obj)] = append(described, o), obj
		}
		objects = byKey
		return described, nil
	})
	if objects == nil || errors.Is(err, assign.ErrRewound) {
		return "", err
	}
	if err != nil {
		s.log.Error(err, "Some objects have blocks that cannot be read")
	}
	s.logReleased("Released by sync", released)
	s.wakeAfterCooling()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects = objects
	clear(s.waiting) // watch enqueues them all
	return version, nil
}

// watch handles the events that follow version. It returns nil when the next list is due.
func (s *session[T]) watch(ctx context.Context, version string) error {
	watchCtx, cancel := context.WithTimeout(ctx, s.config.SyncPeriod+requestTimeout)
	defer cancel()
	watcher, err := s.store.watch(watchCtx, version)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	s.watching.Store(true)
	s.enqueueAll()

	for due := time.After(s.config.SyncPeriod); ; {
		select {
		case <-due:
			return nil
		case event, open := <-watcher.ResultChan():
			if !open {
				return errors.New("the watch was closed")
			}
			if err := s.handle(event); err != nil {
				return err
			}
		}
	}
}

// handle tells the Tracker before the workers, which could otherwise reach a later
// object first, and give it a block that another program wrote into this one.
func (s *session[T]) handle(event watch.Event) error {
	switch event.Type {
	case watch.Bookmark:
		return nil
	case watch.Error:
		return apierrors.FromObject(event.Object)
	}
	obj, err := s.store.received(event.Object)
	if err != nil {
		return err
	}
	key := keyOf(obj)
	old, known := s.get(key)
	if known && (event.Type == watch.Deleted || old.GetUID() != obj.GetUID()) {
		s.forget(old)
		known = false
	}
	if event.Type == watch.Deleted {
		return nil
	}

	o, _, err := s.store.Describe(obj)
	if err != nil {
		return err
	}
	var was assign.Object
	if known {
		was, _, _ = s.store.Describe(old) // as it was described before
	}
	s.wakeIfFreed(o.Owner, func() {
		if err := s.tracker.Observe(o); err != nil {
			s.log.V(1).Info("An object has blocks that cannot be read", "object", key, "err", err) // as sync does too
		}
	})
	changed := !slices.Equal(was.Blocks, o.Blocks) || was.ShareKey != o.ShareKey
	s.mu.Lock()
	s.objects[key] = obj
	if known && (changed || old.GetAnnotations()[touchAnnotation] != obj.GetAnnotations()[touchAnnotation]) {
		s.stalled = time.Time{} // some replica is writing
	}
	s.mu.Unlock()

	s.enqueue(key)
	if known && was.ShareKey != o.ShareKey {
		s.wake()
	}
	if changed {
		for _, b := range s.tracker.Blocks(o.Owner) {
			if b.Conflict != "" {
				s.enqueue(keyOfOwner(b.Conflict)) // which may be the one to move
			}
		}
	}
	return nil
}

// forget is for an object that is gone. One that is terminating may still use its blocks.
func (s *session[T]) forget(obj T) {
	s.mu.Lock()
	delete(s.objects, keyOf(obj))
	delete(s.waiting, keyOf(obj))
	s.mu.Unlock()
	s.wakeIfFreed(ownerOf(obj), func() { s.logReleased("Released", s.tracker.Forget(ownerOf(obj))) })
}

func (s *session[T]) logReleased(message string, blocks []assign.Block) {
	if s.leader.Load() != nil {
		for _, b := range blocks {
			s.log.Info(message, "object", keyOfOwner(b.Owner), "block", b.Prefix)
		}
	}
}

// wakeIfFreed calls change, and wakes the waiting objects if owner gave up a block meanwhile.
func (s *session[T]) wakeIfFreed(owner string, change func()) {
	inUse := func() map[netip.Prefix]bool {
		blocks := map[netip.Prefix]bool{}
		for _, b := range s.tracker.Blocks(owner) {
			if !isCooling(b) {
				blocks[b.Prefix] = true
			}
		}
		return blocks
	}
	before := inUse()
	change()
	after := inUse()
	for block := range before {
		if !after[block] {
			s.wake()
			s.wakeAfterCooling()
			return
		}
	}
}

func (s *session[T]) wakeAfterCooling() {
	if s.config.ReuseDelay > 0 {
		time.AfterFunc(s.config.ReuseDelay, s.wake)
	}
}

func (s *session[T]) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.waiting {
		s.enqueue(key)
	}
	clear(s.waiting)
}

func (s *session[T]) setWaiting(key string, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if waiting {
		s.waiting[key] = true
	} else {
		delete(s.waiting, key)
	}
}
