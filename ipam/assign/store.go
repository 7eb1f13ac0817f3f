package assign

import (
	"context"
	"errors"
	"net/netip"
)

// ErrFenced means that the caller is no longer the writer: the fence of its
// [Store] has been taken again, changed or deleted. Its [Leader] will never
// write again. Call [Lead] to take over once more.
var ErrFenced = errors.New("assign: fenced")

// Store is where objects of type T live: a Kubernetes kind, a table, a key
// prefix in etcd. Its methods must be safe for concurrent use, and must not
// modify the object that they are given.
//
// A write that fails with any error but [ErrStale] may have succeeded, or may
// yet succeed. The Store need not find out.
//
// [example.com/cidrplan/ipam/assign/assigntest.TestStore] checks an
// implementation against this contract.
type Store[T any] interface {
	// Describe says what obj holds. It is final if no writer, under any config,
	// would change the blocks of this version: a Node with podCIDRs, or a Service
	// of another type or class.
	//
	// An error stops a takeover or a Sync, since the object could hold anything.
	// To stop only that object, give an invalid prefix for what cannot be read.
	Describe(obj T) (o Object, final bool, err error)
	// List reads every object, with or without blocks, from the store itself,
	// never from a cache.
	List(ctx context.Context) ([]T, error)
	// Write replaces obj's blocks and returns the new version. It fails with
	// ErrStale if obj is gone or is not the newest, even if blocks are the ones
	// that obj has.
	Write(ctx context.Context, obj T, blocks []netip.Prefix) (T, error)
	// Touch changes only obj's version, and returns the new one. It fails as
	// Write does.
	Touch(ctx context.Context, obj T) (T, error)
	// Fence makes the caller the only writer. check reads the store, and fails
	// with ErrFenced for good once the fence has been taken again, changed or
	// deleted.
	Fence(ctx context.Context) (check func(context.Context) error, err error)
}
