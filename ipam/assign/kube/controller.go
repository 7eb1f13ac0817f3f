package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// Controller gives blocks to the objects of one kind. It is safe for concurrent use.
type Controller[T client.Object] struct {
	config   Config[T]
	store    *store[T]
	elected  <-chan struct{}
	log      logr.Logger
	events   events.EventRecorder
	reported *utilcache.Expiring

	session atomic.Pointer[session[T]] // nil while the manager is not running

	poolsMu  sync.Mutex
	pools    ipam.Config
	hasPools atomic.Bool
}

// Add makes a Controller, which runs while mgr does. It makes no request, and fails
// with [ipam.ErrInvalid] if cfg is invalid.
//
// The Controller retries whatever fails, and logs why. It stops the manager only if
// the server of the kind does not honor resource versions.
func Add[T client.Object](mgr manager.Manager, cfg Config[T]) (*Controller[T], error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	cfg.SyncPeriod, cfg.Workers = cmp.Or(cfg.SyncPeriod, 5*time.Minute), cmp.Or(cfg.Workers, 10)
	c := &Controller[T]{
		config: cfg, elected: mgr.Elected(), log: mgr.GetLogger().WithValues("controller", cfg.Name),
		events: mgr.GetEventRecorder(cfg.Name), reported: utilcache.NewExpiring(),
	}
	if err := c.SetPools(cfg.Pools); err != nil {
		return nil, err
	}
	c.hasPools.Store(len(cfg.Pools.Pools) > 0)
	var err error
	if c.store, err = newStore(mgr, &c.config); err != nil {
		return nil, err
	}
	if err := mgr.Add(everyReplica(c.run)); err != nil {
		return nil, fmt.Errorf("kube: %w", err)
	}
	return c, nil
}

// everyReplica is a manager.Runnable that runs on a standby too, which so learns which blocks are cooling.
type everyReplica func(context.Context) error

func (f everyReplica) Start(ctx context.Context) error { return f(ctx) }
func (everyReplica) NeedLeaderElection() bool          { return false }

func (c *Controller[T]) run(ctx context.Context) error {
	ctx = logr.NewContext(ctx, c.log)
	defer c.session.Store(nil)
	defer c.registerMetrics()()
	for {
		s, err := c.startSession()
		if err == nil {
			err = s.run(ctx)
		}
		select {
		case <-ctx.Done():
			return nil
		default:
		}
		if !errors.Is(err, assign.ErrRewound) {
			return fmt.Errorf("kube: %s: %w", c.config.Name, err)
		}
		c.log.Error(err, "Resource versions have gone back, as after a restore of etcd; starting again")
	}
}

func (c *Controller[T]) startSession() (*session[T], error) {
	c.poolsMu.Lock()
	defer c.poolsMu.Unlock()
	tracker, err := assign.New(c.pools, assign.Options{ReuseDelay: c.config.ReuseDelay, Now: time.Now})
	if err != nil {
		return nil, err
	}
	s := newSession(c, tracker)
	c.session.Store(s)
	return s, nil
}

// SetPools replaces the pools and reserved ranges, and has every object dealt with
// again. Objects keep their blocks unless their Wants have Move. It fails with
// [ipam.ErrInvalid] on a bad config, and then changes nothing.
//
// It may be called at any time. A standby needs it only by the time that it is elected.
func (c *Controller[T]) SetPools(pools ipam.Config) error {
	checked, err := ipam.New(pools)
	if err != nil {
		return err
	}
	c.poolsMu.Lock()
	defer c.poolsMu.Unlock()
	if s := c.session.Load(); s != nil {
		if err := s.tracker.Reconfigure(pools); err != nil {
			return err
		}
		s.enqueueAll()
	}
	c.pools = checked.Config() // a copy
	c.hasPools.Store(true)
	return nil
}

// Enqueue has an object dealt with again. Call it when its Wants depend on
// something else, which has changed.
func (c *Controller[T]) Enqueue(key client.ObjectKey) {
	if s := c.session.Load(); s != nil {
		s.enqueue(toolscache.NewObjectName(key.Namespace, key.Name).String())
	}
}

// Blocks returns the blocks that are taken for obj, each with its pool and status.
// An owner there is "NAMESPACE/NAME/UID", or "NAME/UID" if the kind has no namespace.
func (c *Controller[T]) Blocks(obj T) []assign.Block {
	if s := c.session.Load(); s != nil {
		return s.tracker.Blocks(ownerOf(obj))
	}
	return nil
}

// Holders returns copies of the objects that hold a part of r, or are being given one.
// Config.Wants can use it to refuse a shared address whose ports clash. Set Workers to 1
// then, or two objects that ask at once may each miss the other.
func (c *Controller[T]) Holders(r cidr.Range) (holders []T) {
	s := c.session.Load()
	if s == nil {
		return nil
	}
	taken := slices.DeleteFunc(s.tracker.Holders(r), isCooling)
	for _, b := range slices.CompactFunc(taken, func(a, b assign.Block) bool { return a.Owner == b.Owner }) {
		if obj, ok := s.get(keyOfOwner(b.Owner)); ok && ownerOf(obj) == b.Owner {
			holders = append(holders, copyOf(obj))
		}
	}
	return holders
}

func isCooling(b assign.Block) bool { return !b.Until.IsZero() }

// Usage returns how full each pool is, or nil while the objects are not known.
func (c *Controller[T]) Usage() []ipam.Usage {
	if s := c.session.Load(); s != nil && s.watching.Load() {
		return s.tracker.Usage()
	}
	return nil
}

// Ready is a check for the manager's AddReadyzCheck. It passes once the replica is
// watching the objects and, if it is elected, has taken over. A standby passes, or a
// rolling update would never finish.
//
// Do not use it in a process that serves an admission webhook for the kind: the
// takeover writes objects, and so waits for the webhook.
func (c *Controller[T]) Ready(*http.Request) error {
	s := c.session.Load()
	switch {
	case s == nil || !s.watching.Load():
		return errors.New("kube: not watching the objects")
	case !c.isElected():
		return nil
	case !c.hasPools.Load():
		return errors.New("kube: waiting for SetPools")
	case s.leader.Load() == nil:
		return errors.New("kube: taking over as the leader")
	}
	return nil
}

func (c *Controller[T]) isElected() bool {
	select {
	case <-c.elected:
		return true
	default:
		return false
	}
}
