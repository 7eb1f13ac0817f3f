package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const workers = 30 // as in kube-controller-manager

// runElected is called by the manager once this replica has the Lease.
func (c *controller) runElected(ctx context.Context) error {
	c.elected.Store(true)
	return c.lock.Lead(ctx, c.lead)
}

// lead takes over from the previous leader, and reconciles nodes until ctx is done.
func (c *controller) lead(ctx context.Context) error {
	if !toolscache.WaitForCacheSync(ctx.Done(), c.pools.servicesReserved.Load) {
		return ctx.Err()
	}
	// Rule 2: touch, then Sync, then Propose. Each write of the previous
	// leader's is then either in the list that Sync reads, or can never succeed.
	if err := c.fence(ctx); err != nil {
		return err
	}
	if err := retry(ctx, "sync the nodes", listTimeout, c.sync); err != nil {
		return err
	}
	c.leading.Store(true)
	ctrl.Log.Info("Took over as the leader")

	// The manager would start a managed controller before the takeover is finished.
	nodes, err := ctrlcontroller.NewTypedUnmanaged("nodes", ctrlcontroller.TypedOptions[string]{
		Reconciler:              reconcile.TypedFunc[string](c.reconcileNode),
		NewQueue:                func(string, workqueue.TypedRateLimiter[string]) nodeQueue { return c.queue },
		Logger:                  ctrl.Log,
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   requestTimeout,
	})
	if err != nil {
		return err
	}
	return nodes.Start(ctx)
}

// fence touches every node that has no CIDRs. The others need no touch, since podCIDRs is immutable.
func (c *controller) fence(ctx context.Context) error {
	var unassigned []*corev1.Node
	if err := retry(ctx, "list the nodes", listTimeout, func(ctx context.Context) error {
		unassigned = nil
		_, err := c.listNodes(ctx, func(node *corev1.Node) error {
			if len(node.Spec.PodCIDRs) == 0 {
				unassigned = append(unassigned, node.DeepCopy()) // so that the page can be freed
			}
			return nil
		})
		return err
	}); err != nil {
		return err
	}
	workqueue.ParallelizeUntil(ctx, workers, len(unassigned), func(i int) {
		// This fails only when ctx is done.
		_ = retry(ctx, "fence node "+unassigned[i].Name, requestTimeout, func(ctx context.Context) error {
			return c.touch(ctx, unassigned[i])
		})
	})
	return ctx.Err()
}

// touch makes sure that the version of node that was read is not the newest,
// so that no write that is conditional on it can succeed.
func (c *controller) touch(ctx context.Context, node *corev1.Node) error {
	// A write that changes nothing would keep the version, so the value is new each time.
	err := c.patch(ctx, node, &node.ResourceVersion, nil)
	if apierrors.IsConflict(err) {
		return nil // someone else has changed it
	}
	return client.IgnoreNotFound(err)
}
