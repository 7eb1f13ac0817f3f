package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"example.com/cidrplan/cidr"
)

// A nodeKey stands for one node for good: another of the same name has another UID.
type nodeKey struct {
	name string
	uid  types.UID
}

func keyOf(node *corev1.Node) nodeKey { return nodeKey{node.Name, node.UID} }

// String is the node's owner key in the allocator.
//
// Rule 5: an owner holds one block a family, which is all that podCIDRs can hold.
func (k nodeKey) String() string { return k.name + "/" + string(k.uid) }

type nodeQueue = workqueue.TypedRateLimitingInterface[nodeKey]

// watchNodes returns a queue that from now on gets every change to a node.
func (c *controller) watchNodes(ctx context.Context) (nodeQueue, error) {
	queue := workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[nodeKey](20*time.Millisecond, 5*time.Second))
	changes := source.TypedKind(c.cache, &corev1.Node{}, handler.TypedEnqueueRequestsFromMapFunc(c.observe))
	if err := changes.Start(ctx, queue); err != nil {
		return nil, err
	}
	return queue, changes.WaitForSync(ctx)
}

// serveNodes works on the queue until ctx ends. The manager does not start this
// controller, because it would do so before the holders are loaded.
func (c *controller) serveNodes(ctx context.Context, queue nodeQueue) error {
	nodes, err := ctrlcontroller.NewTypedUnmanaged("nodes", ctrlcontroller.TypedOptions[nodeKey]{
		Reconciler:              reconcile.TypedFunc[nodeKey](c.reconcileNode),
		NewQueue:                func(string, workqueue.TypedRateLimiter[nodeKey]) nodeQueue { return queue },
		Logger:                  ctrl.Log,
		MaxConcurrentReconciles: 30, // as kube-controller-manager
		ReconciliationTimeout:   requestTimeout,
	})
	if err != nil {
		return err
	}
	return nodes.Start(ctx)
}

// observe sees each version of each node, in order.
//
// Rule 3: what a node holds is the truth, whatever we meant to give it. It is
// recorded here, since workers could reach a later node first and give it the same.
func (c *controller) observe(_ context.Context, node *corev1.Node) []nodeKey {
	key := keyOf(node)
	_, _ = c.alloc.Occupy(key.String(), podCIDRs(node)) // refuses only an empty owner
	return []nodeKey{key}
}

func (c *controller) reconcileNode(ctx context.Context, key nodeKey) (ctrl.Result, error) {
	var node corev1.Node
	err := c.cache.Get(ctx, client.ObjectKey{Name: key.name}, &node)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return ctrl.Result{}, err
	case err != nil || node.UID != key.uid:
		// Rule 3: release only when the node is gone. While it terminates, its pods
		// may run. The key came from the cache, so the cache has seen it go.
		if a, ok := c.alloc.Release(key.String()); ok {
			ctrl.Log.Info("Released", "node", key, "cidrs", a.CIDRs)
		}
	case len(node.Spec.PodCIDRs) > 0:
		c.report(&node)
	case node.DeletionTimestamp == nil:
		return c.assign(ctx, &node)
	}
	return ctrl.Result{}, nil
}

func (c *controller) assign(ctx context.Context, node *corev1.Node) (ctrl.Result, error) {
	key := keyOf(node)
	a, err := c.pools.allocate(key.String(), node.Labels)
	if err != nil {
		// Asking again costs no request, and covers every way in which room appears.
		c.warn(node, "CIDRNotAvailable", err.Error())
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	// Rule 3: a failed write releases nothing, since it or an earlier try may have
	// landed. The retry gets the same block back from Allocate.
	switch err := c.patch(ctx, node, nil, a.CIDRs.Strings()); {
	case apierrors.IsConflict(err):
		return ctrl.Result{RequeueAfter: time.Second}, nil // the newer version usually comes sooner
	case err != nil:
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	ctrl.Log.Info("Assigned", "node", key, "cidrs", a.CIDRs, "pool", a.Pool)
	return ctrl.Result{}, nil
}

// patch sets a node's fence annotation (nil removes it) and, if given, its CIDRs.
func (c *controller) patch(ctx context.Context, node *corev1.Node, fence *string, cidrs []string) error {
	// Rule 1: node was read before this check, so before any successor's fence.
	if !c.lock.Held() {
		return errors.New("not writing: the lease has lapsed")
	}
	// Rule 2: the write lands on this version of this node, or not at all.
	patch := map[string]any{"metadata": map[string]any{
		"uid":             node.UID,
		"resourceVersion": node.ResourceVersion,
		"annotations":     map[string]*string{fenceAnnotation: fence},
	}}
	if len(cidrs) > 0 {
		patch["spec"] = map[string]any{"podCIDR": cidrs[0], "podCIDRs": cidrs}
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	// The client decodes the answer into its argument, so node itself is kept out of it.
	return c.writer.Patch(ctx, node.DeepCopy(), client.RawPatch(types.MergePatchType, data))
}

// podCIDRs reads a node's CIDRs as Kubernetes does. One that cannot be read does
// not hide the other, which would then be given to a second node.
func podCIDRs(node *corev1.Node) cidr.DualStack {
	var prefixes []netip.Prefix
	for _, s := range node.Spec.PodCIDRs {
		if p, err := cidr.ParsePrefixLenient(s); err == nil {
			prefixes = append(prefixes, p)
		}
	}
	cidrs, _ := cidr.NewDualStack(prefixes...) // the API server admits only one a family
	return cidrs
}
