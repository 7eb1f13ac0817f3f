package main

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/cidrplan/examples/nodeipam/election"
	"example.com/cidrplan/ipam"
)

const (
	requestTimeout = 15 * time.Second
	listTimeout    = 2 * time.Minute

	// fenceAnnotation is on a node from a change of leader until the node is served.
	fenceAnnotation = "nodeipam.example.com/fence"
)

type controller struct {
	cache      cache.Cache   // may be stale
	live       client.Reader // never is
	writer     client.Writer
	alloc      *ipam.Allocator
	pools      *pools
	lock       *election.Lock
	syncPeriod time.Duration
	loaded     atomic.Bool // this replica leads, and alloc knows every holder

	events   events.EventRecorder
	reported *utilcache.Expiring
}

func newController(mgr ctrl.Manager, pools *pools, lock *election.Lock, syncPeriod time.Duration) *controller {
	return &controller{
		cache: mgr.GetCache(), live: mgr.GetAPIReader(), writer: mgr.GetClient(),
		alloc: pools.alloc, pools: pools, lock: lock, syncPeriod: syncPeriod,
		events: mgr.GetEventRecorder(program), reported: utilcache.NewExpiring(),
	}
}

// lead runs while this replica is the leader.
func (c *controller) lead(ctx context.Context) error {
	if !toolscache.WaitForCacheSync(ctx.Done(), c.pools.servicesReserved.Load) {
		return ctx.Err()
	}
	// Watch before loading, or a node that is deleted in between stays held until a sync.
	queue, err := c.watchNodes(ctx)
	if err != nil {
		return err
	}
	// Rule 1: load every holder before the first Allocate. The fence goes first,
	// so that each write of the old leader's is either in the list or never lands.
	if err := c.fence(ctx); err != nil {
		return err
	}
	if err := retry(ctx, "loading the nodes", listTimeout, c.sync); err != nil {
		return err
	}
	c.loaded.Store(true)
	go c.keepSynced(ctx)
	return c.serveNodes(ctx, queue)
}

func (c *controller) keepSynced(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(c.syncPeriod):
			_ = retry(ctx, "syncing the nodes", listTimeout, c.sync) // fails only when ctx ends
		}
	}
}

// fence changes every node that lacks CIDRs.
//
// Rule 2: the old leader's writes may still be on their way, with blocks that
// we take to be free. Each names a resource version, which this makes stale.
func (c *controller) fence(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := retry(ctx, "listing the nodes", listTimeout, func(ctx context.Context) error {
		return c.live.List(ctx, &nodes)
	}); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if len(node.Spec.PodCIDRs) > 0 {
			continue
		}
		if err := retry(ctx, "fencing node "+node.Name, requestTimeout, func(ctx context.Context) error {
			// A write that changes nothing would keep the version, so the value is new each time.
			err := c.patch(ctx, &node, &node.ResourceVersion, nil)
			if apierrors.IsConflict(err) {
				return nil // someone else changed it, which does as well
			}
			return client.IgnoreNotFound(err)
		}); err != nil {
			return err
		}
	}
	return nil
}

// sync adopts the CIDRs of every node, and releases those of nodes that are gone.
//
// Rule 4: the list is a live read. A cache may lack a node that holds a block,
// or keep one whose deletion it missed.
func (c *controller) sync(ctx context.Context) error {
	released, err := c.alloc.Sync(func() ([]ipam.Allocation, error) {
		var nodes corev1.NodeList
		if err := c.live.List(ctx, &nodes); err != nil {
			return nil, err
		}
		// Nodes without CIDRs are listed too: their writes may be under way.
		holders := make([]ipam.Allocation, len(nodes.Items))
		for i, node := range nodes.Items {
			holders[i] = ipam.Allocation{Owner: keyOf(&node).String(), CIDRs: podCIDRs(&node)}
		}
		return holders, nil
	})
	for _, a := range released {
		ctrl.Log.Info("Released by sync", "node", a.Owner, "cidrs", a.CIDRs)
	}
	return err
}

// ready passes on a standby too, or a rolling update would never finish.
func (c *controller) ready(*http.Request) error {
	switch {
	case !c.pools.servicesReserved.Load():
		return errors.New("the caches are not filled yet")
	case c.lock.Held() && !c.loaded.Load():
		return errors.New("taking over as the leader")
	}
	return nil
}

// retry calls try, for at most timeout each time, until it succeeds. If ctx
// ends first, it returns the last error that was not caused by that.
func retry(ctx context.Context, what string, timeout time.Duration, try func(context.Context) error) error {
	var last error
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		tryCtx, cancel := context.WithTimeout(ctx, timeout)
		err := try(tryCtx)
		cancel()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
			ctrl.Log.Error(err, "Failed at "+what)
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(pause):
		}
	}
}
