package kube

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"example.com/cidrplan/ipam/assign"
)

// A fence holds while its Lease is the very version that took it. The Lease never
// expires and is never renewed, so it cannot be the election's.
type fence struct {
	leases coordinationclient.LeaseInterface
	taken  *coordinationv1.Lease

	started atomic.Uint64 // counts the reads
	turn    chan struct{} // a lock for the rest, which a waiter can give up on
	passed  uint64        // the last read that found the fence
	lost    error
}

func (s *store[T]) Fence(ctx context.Context) (check func(context.Context) error, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	host, _ := os.Hostname() // only for people to read
	// After a restore, another replica's write could get the same resource version, but not this holder.
	spec := coordinationv1.LeaseSpec{HolderIdentity: new(host + "_" + string(uuid.NewUUID())), AcquireTime: new(metav1.NowMicro())}
	name := s.config.Name + "-fence"
	lease, err := s.leases.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease, err = s.leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	} else if err == nil {
		lease.Spec = spec
		lease, err = s.leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err != nil {
		return nil, err
	}
	return (&fence{leases: s.leases, taken: lease, turn: make(chan struct{}, 1)}).check, nil
}

// check needs a read that starts after it was called. Workers that wait together share one.
func (f *fence) check(ctx context.Context) error {
	tooEarly := f.started.Load()
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if f.lost != nil || f.passed > tooEarly {
		return f.lost
	}
	read := f.started.Add(1)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/3) // so that those who wait have time to try again
	defer cancel()
	switch lease, err := f.leases.Get(ctx, f.taken.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		f.lose("was deleted")
	case err != nil:
		return err
	case holderOf(lease) != holderOf(f.taken):
		f.lose(fmt.Sprintf("has the holder %q", holderOf(lease)))
	case lease.UID != f.taken.UID || lease.ResourceVersion != f.taken.ResourceVersion:
		f.lose("was edited or restored")
	default:
		f.passed = read
	}
	return f.lost
}

func (f *fence) lose(reason string) {
	f.lost = fmt.Errorf("%w: Lease %s %s", assign.ErrFenced, keyOf(f.taken), reason)
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }
