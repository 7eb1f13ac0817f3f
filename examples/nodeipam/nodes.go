package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/cidrplan/ipam/assign"
)

// fenceAnnotation is set to touch a node, and removed when the node gets its CIDRs.
const fenceAnnotation = "nodeipam.example.com/fence"

func (c *controller) reconcileNode(ctx context.Context, name string) (ctrl.Result, error) {
	var node corev1.Node
	if err := c.cache.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	switch {
	case len(node.Spec.PodCIDRs) > 0:
		c.report(&node)
	case node.DeletionTimestamp == nil:
		return c.assignCIDRs(ctx, &node)
	}
	return ctrl.Result{}, nil
}

func (c *controller) assignCIDRs(ctx context.Context, node *corev1.Node) (ctrl.Result, error) {
	tryAgain := ctrl.Result{RequeueAfter: time.Second}
	o, err := objectOf(node)
	if err != nil {
		return ctrl.Result{}, err
	}
	// Every try proposes again. It gets the same blocks unless they have become unavailable.
	proposal, err := c.pools.propose(o, node.Labels)
	if errors.Is(err, assign.ErrStale) {
		return tryAgain, nil // the newer version's event usually comes sooner
	}
	if err != nil {
		c.warn(node, "CIDRNotAvailable", err.Error())
		if err := c.dropPending(ctx, node); err != nil {
			return ctrl.Result{}, err
		}
		// Polling costs no request, and covers every way in which a block can become free.
		return tryAgain, nil
	}
	// A failed write needs no cleanup. It may yet succeed, so its blocks stay pending.
	switch err := c.patch(ctx, node, nil, proposal.CIDRs.Strings()); {
	case apierrors.IsConflict(err):
		return tryAgain, nil
	case err != nil:
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	ctrl.Log.Info("Assigned", "node", o.Owner, "cidrs", proposal.CIDRs, "pool", proposal.Pool)
	return ctrl.Result{}, nil
}

// dropPending frees the blocks of earlier, failed writes to a node that can no longer have them.
//
// Rule 4: only a newer version ends a pending block.
func (c *controller) dropPending(ctx context.Context, node *corev1.Node) error {
	if !slices.ContainsFunc(c.tracker.Blocks(ownerOf(node)), func(b assign.Block) bool { return b.Pending }) {
		return nil
	}
	return c.touch(ctx, node)
}

// patch sets a node's fence annotation (nil removes it) and, if given, its CIDRs.
func (c *controller) patch(ctx context.Context, node *corev1.Node, fence *string, cidrs []string) error {
	// Rule 1: node was read before this check, and so before any successor touches it.
	if !c.lock.Held() {
		return errors.New("not writing, because the Lease has not been renewed")
	}
	// Rule 3: the write applies to this version of this node, or not at all.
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
	written, err := c.nodes.Patch(ctx, node.Name, types.MergePatchType, data, metav1.PatchOptions{})
	if err == nil && written.ResourceVersion == node.ResourceVersion { // which fences nothing
		return errors.New("the write changed nothing; check that no admission webhook or policy undoes it")
	}
	return err
}
