// Package assigntest helps to test code that uses
// [example.com/cidrplan/ipam/assign]: [Store] keeps objects in memory, and
// [TestStore] checks any other Store against the contract.
package assigntest

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"example.com/cidrplan/ipam/assign"
)

// Object is one version of an object in a [Store].
type Object struct {
	// Name is unique among the objects that exist, and may be reused.
	Name string
	// UID and Version are set by the Store.
	UID     string
	Version uint64

	Blocks   []netip.Prefix
	ShareKey string
	// Final means that a Leader must leave this version alone.
	Final bool
}

// Store is an [assign.Store] in memory. The zero value is empty and ready to use.
// It is safe for concurrent use. To make a call fail or hang, embed a *Store in a
// type of your own, and override the method.
type Store struct {
	mu      sync.Mutex
	objects map[string]Object // by name
	version uint64            // of the last write to any object
	fences  uint64
}

var _ assign.Store[Object] = (*Store)(nil)

// Put creates or replaces the object with obj's name, as a user or another program
// would, whatever its version. It returns what it stored.
func (s *Store) Put(obj Object) Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.put(obj)
}

func (s *Store) put(obj Object) Object {
	if s.objects == nil {
		s.objects = map[string]Object{}
	}
	s.version++
	obj.Version, obj.UID = s.version, s.objects[obj.Name].UID
	if obj.UID == "" {
		obj.UID = fmt.Sprintf("%s/%d", obj.Name, s.version)
	}
	s.objects[obj.Name] = obj.clone()
	return obj.clone()
}

// Get returns the newest version of the named object, if it exists.
func (s *Store) Get(name string) (Object, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	obj, ok := s.objects[name]
	return obj.clone(), ok
}

// Delete deletes the named object, if it exists.
func (s *Store) Delete(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, name)
}

// Describe returns what obj holds, with its UID as the owner.
func (*Store) Describe(obj Object) (o assign.Object, final bool, err error) {
	return assign.Object{Owner: obj.UID, Version: obj.Version, Blocks: obj.Blocks, ShareKey: obj.ShareKey}, obj.Final, nil
}

// List returns every object, by name.
func (s *Store) List(ctx context.Context) ([]Object, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var objects []Object
	for _, name := range slices.Sorted(maps.Keys(s.objects)) {
		objects = append(objects, s.objects[name].clone())
	}
	return objects, nil
}

// Write replaces the blocks of obj, if it is the newest version.
func (s *Store) Write(ctx context.Context, obj Object, blocks []netip.Prefix) (Object, error) {
	return s.update(ctx, obj, func(stored *Object) { stored.Blocks = blocks })
}

// Touch gives obj a new version, if it is the newest.
func (s *Store) Touch(ctx context.Context, obj Object) (Object, error) {
	return s.update(ctx, obj, func(*Object) {})
}

func (s *Store) update(ctx context.Context, obj Object, change func(*Object)) (Object, error) {
	if err := ctx.Err(); err != nil {
		return Object{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, ok := s.objects[obj.Name]
	if !ok || stored.Version != obj.Version {
		return Object{}, fmt.Errorf("%w: %q has changed or is gone since version %d; get it again", assign.ErrStale, obj.Name, obj.Version)
	}
	change(&stored)
	return s.put(stored), nil
}

// Fence makes the caller the only writer, until it is called again.
func (s *Store) Fence(ctx context.Context) (check func(context.Context) error, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fences++
	taken := s.fences
	return func(ctx context.Context) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.fences != taken {
			return fmt.Errorf("%w: the fence has been taken again", assign.ErrFenced)
		}
		return ctx.Err()
	}, nil
}

func (o Object) clone() Object {
	o.Blocks = slices.Clone(o.Blocks)
	return o
}
