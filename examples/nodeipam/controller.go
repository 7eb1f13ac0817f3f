package main

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	utilcache "k8s.io/apimachinery/pkg/util/cache"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"example.com/cidrplan/examples/nodeipam/election"
	"example.com/cidrplan/ipam/assign"
)

// A nodeQueue holds the names of nodes to reconcile.
type nodeQueue = workqueue.TypedRateLimitingInterface[string]

type controller struct {
	cache cache.Cache                // may be stale
	nodes corev1client.NodeInterface // for live reads, and for writes
	queue nodeQueue

	tracker       *assign.Tracker
	newestVersion atomic.Uint64 // of any node in an event
	pools         *pools

	lock    *election.Lock
	elected atomic.Bool // this replica has the Lease
	leading atomic.Bool // and has finished taking over

	events   events.EventRecorder
	reported *utilcache.Expiring
}

func newController(mgr ctrl.Manager, pools *pools, lock *election.Lock) (*controller, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, 5*time.Second)
	return &controller{
		cache: mgr.GetCache(), nodes: core.Nodes(), queue: workqueue.NewTypedRateLimitingQueue(backoff),
		tracker: pools.tracker, pools: pools, lock: lock,
		events: mgr.GetEventRecorder(program), reported: utilcache.NewExpiring(),
	}, nil
}

// enqueue does nothing on a standby, whose queue would only grow. A takeover enqueues every node.
func (c *controller) enqueue(name string) {
	if c.elected.Load() {
		c.queue.Add(name)
	}
}

// ready passes on a standby too, or a rolling update would never finish.
func (c *controller) ready(*http.Request) error {
	switch {
	case !c.pools.servicesReserved.Load():
		return errors.New("the caches have not synced yet")
	case c.elected.Load() && !c.leading.Load():
		return errors.New("taking over as the leader")
	}
	return nil
}
