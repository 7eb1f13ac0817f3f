package election

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

var (
	leases         = coordinationv1.Resource("leases")
	errUnreachable = errors.New("the API server is unreachable")
)

// A store holds one Lease, with the API server's preconditions.
type store struct {
	mu      sync.Mutex
	lease   *coordinationv1.Lease // nil if there is none
	version int
}

// save requires s.mu.
func (s *store) save(lease *coordinationv1.Lease) *coordinationv1.Lease {
	s.version++
	s.lease = lease.DeepCopy()
	s.lease.ResourceVersion = strconv.Itoa(s.version)
	if s.lease.UID == "" {
		s.lease.UID = types.UID(fmt.Sprint("uid-", s.version))
	}
	return s.lease.DeepCopy()
}

func (s *store) get() *coordinationv1.Lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lease.DeepCopy()
}

// restore stores lease as it is, with its UID and resource version.
func (s *store) restore(lease *coordinationv1.Lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lease = lease
}

func (s *store) delete() { s.restore(nil) }

// replace deletes the Lease and creates another.
func (s *store) replace(spec coordinationv1.LeaseSpec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.save(&coordinationv1.Lease{Spec: spec})
}

func (s *store) edit(change func(*coordinationv1.Lease)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease != nil {
		change(s.lease)
		s.save(s.lease)
	}
}

func (s *store) setHolder(holder string) {
	s.edit(func(l *coordinationv1.Lease) { l.Spec.HolderIdentity = &holder })
}

// A client is one replica's connection to a store.
type client struct {
	coordinationclient.LeaseInterface
	store *store

	readsFail, writesFail atomic.Bool
	responsesLost         atomic.Bool // writes are stored, but reported as failed
}

func (c *client) setPartitioned(partitioned bool) {
	c.readsFail.Store(partitioned)
	c.writesFail.Store(partitioned)
}

func (c *client) Leases(string) coordinationclient.LeaseInterface { return c }

func (c *client) Get(_ context.Context, name string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	if c.readsFail.Load() {
		return nil, errUnreachable
	}
	if lease := c.store.get(); lease != nil {
		return lease, nil
	}
	return nil, apierrors.NewNotFound(leases, name)
}

func (c *client) Create(_ context.Context, lease *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return c.write(lease, func(stored *coordinationv1.Lease) error {
		if stored != nil {
			return apierrors.NewAlreadyExists(leases, lease.Name)
		}
		return nil
	})
}

func (c *client) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return c.write(lease, func(stored *coordinationv1.Lease) error {
		if stored == nil || stored.ResourceVersion != lease.ResourceVersion {
			return apierrors.NewConflict(leases, lease.Name, errors.New("precondition failed"))
		}
		return nil
	})
}

func (c *client) write(lease *coordinationv1.Lease, precondition func(stored *coordinationv1.Lease) error) (*coordinationv1.Lease, error) {
	if c.writesFail.Load() {
		return nil, errUnreachable
	}
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	if err := precondition(c.store.lease); err != nil {
		return nil, err
	}
	lease = c.store.save(lease)
	if c.responsesLost.Load() {
		return nil, errUnreachable
	}
	return lease, nil
}
