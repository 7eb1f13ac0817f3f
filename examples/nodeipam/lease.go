package main

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A lease is a leader-election lock that can tell whether it is still held.
//
// Rule 1: election alone does not make one writer. A leader that was paused
// (a frozen cgroup, a starved node) wakes after its successor has begun, and
// client-go lets it run for a whole renew deadline more.
type lease struct {
	resourcelock.Interface
	renewDeadline time.Duration
	renewed       atomic.Pointer[time.Time] // when the last successful renewal was sent
}

func newLease(config *rest.Config, opts options) (*lease, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Timeout = opts.renewDeadline / 2 // so that one hung request does not cost the lease
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &lease{renewDeadline: opts.renewDeadline, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: opts.leaseNamespace, Name: program},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}}, nil
}

// held reports whether it is too soon for any other replica to have taken over.
func (l *lease) held() bool {
	renewed := l.renewed.Load()
	return renewed != nil && time.Since(*renewed) < l.renewDeadline
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(record, l.Interface.Create(ctx, record))
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.note(record, l.Interface.Update(ctx, record))
}

func (l *lease) note(record resourcelock.LeaderElectionRecord, err error) error {
	switch {
	case record.HolderIdentity != l.Identity(): // it is being given up
		l.renewed.Store(nil)
	case err == nil:
		l.renewed.Store(&record.RenewTime.Time)
	}
	return err
}
