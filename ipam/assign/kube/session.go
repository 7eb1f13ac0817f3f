package kube

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// A keyQueue holds the keys of objects to reconcile.
type keyQueue = workqueue.TypedRateLimitingInterface[string]

// A session is all that a replica knows of the objects. It lasts until their
// versions go back, which makes all of it wrong.
type session[T client.Object] struct {
	*Controller[T]
	tracker *assign.Tracker
	queue   keyQueue

	watching atomic.Bool                      // no event has been missed since the last list
	leader   atomic.Pointer[assign.Leader[T]] // nil on a standby, and during a takeover
	retake   chan struct{}

	mu      sync.Mutex
	objects map[string]T    // by key; never modified
	waiting map[string]bool // the keys of objects that a freed block may help
	// stalled is when a write was first fenced, of those since another replica last
	// wrote. After patience, this one takes over again.
	stalled  time.Time
	patience time.Duration
}

func newSession[T client.Object](c *Controller[T], tracker *assign.Tracker) *session[T] {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, 15*time.Second)
	return &session[T]{
		Controller: c, tracker: tracker, retake: make(chan struct{}, 1), waiting: map[string]bool{},
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[string]{Name: c.config.Name}),
	}
}

func (s *session[T]) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	broken := make(chan error, 1)
	workers, err := controller.NewTypedUnmanaged(s.config.Name, controller.TypedOptions[string]{
		Reconciler: reconcile.TypedFunc[string](func(ctx context.Context, key string) (reconcile.Result, error) {
			result, err := s.reconcile(ctx, key)
			if isBrokenStore(err) {
				offer(broken, err)
			}
			return result, err
		}),
		NewQueue:                func(string, workqueue.TypedRateLimiter[string]) keyQueue { return s.queue },
		LogConstructor:          s.logFor,
		MaxConcurrentReconciles: s.config.Workers,
		ReconciliationTimeout:   requestTimeout,
		SkipNameValidation:      new(true), // each session has the same name
	})
	if err != nil {
		return err
	}
	group.Go(func() error { return workers.Start(ctx) })
	group.Go(func() error { return s.follow(ctx) })
	group.Go(func() error { return s.lead(ctx, broken) })
	return group.Wait()
}

// lead takes over once this replica is elected, and again whenever it must.
func (s *session[T]) lead(ctx context.Context, broken <-chan error) error {
	select {
	case <-s.elected:
	case <-ctx.Done():
	}
	for {
		if err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, false, func(context.Context) (bool, error) {
			return s.hasPools.Load() && s.watching.Load(), nil
		}); err != nil {
			return err
		}
		if err := retry(ctx, "take over", s.takeOver); err != nil {
			return err
		}
		select {
		case <-s.retake:
		case err := <-broken:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *session[T]) takeOver(ctx context.Context) error {
	start := time.Now()
	leader, err := assign.Lead(ctx, s.tracker, s.store)
	if err != nil {
		return err
	}
	s.mu.Lock()
	// Long enough for another replica to finish its takeover, and to start writing.
	s.stalled, s.patience = time.Time{}, wait.Jitter(time.Second+2*time.Since(start), 1)
	s.leader.Store(leader)
	s.mu.Unlock()
	s.log.Info("Took over as the leader")
	s.enqueueAll()
	s.wakeAfterCooling()
	return nil
}

// fenced is told that leader could not write. If no other replica seems to be
// writing either, it starts a takeover. Doing so at once would make replicas with
// no election fence each other in turn, and touch every object each time.
func (s *session[T]) fenced(leader *assign.Leader[T], cause error) (tryAgain time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.leader.Load() != leader:
	case s.stalled.IsZero():
		s.stalled = time.Now()
	case time.Since(s.stalled) >= s.patience:
		s.log.Info("Lost the fence, and no other replica is writing; taking over again", "cause", cause)
		s.leader.Store(nil)
		offer(s.retake, struct{}{})
	}
	return s.patience
}

// enqueue does nothing on a standby, whose queue would only grow. A takeover enqueues every object.
func (s *session[T]) enqueue(key string) {
	if s.leader.Load() != nil {
		s.queue.Add(key)
	}
}

func (s *session[T]) enqueueAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.objects {
		s.enqueue(key)
	}
}

func (s *session[T]) get(key string) (obj T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	obj, ok = s.objects[key]
	return obj, ok
}

func isBrokenStore(err error) bool {
	detail, ok := errors.AsType[*ipam.Error](err)
	return ok && detail.Field == "store"
}

// offer sends value unless ch already has one.
func offer[V any](ch chan<- V, value V) {
	select {
	case ch <- value:
	default:
	}
}
