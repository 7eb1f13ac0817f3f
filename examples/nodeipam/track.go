package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/assign"
)

const pageSize = 500

// errRestored ends the process, so that it restarts with a new Tracker and a new cache.
var errRestored = errors.New("resource versions have gone back, as after a restore of etcd")

// ownerOf includes the UID because a node can be re-created under the same name.
// The name is for logs and Events.
func ownerOf(node *corev1.Node) string { return node.Name + "/" + string(node.UID) }

// objectOf parses a node's CIDRs as Kubernetes does. If one cannot be parsed,
// the other still counts, or it would be given to a second node.
func objectOf(node *corev1.Node) (assign.Object, error) {
	version, err := strconv.ParseUint(node.ResourceVersion, 10, 64)
	if err != nil {
		return assign.Object{}, fmt.Errorf("resource version of node %s: %w", node.Name, err)
	}
	o := assign.Object{Owner: ownerOf(node), Version: version}
	for _, s := range node.Spec.PodCIDRs {
		if p, err := cidr.ParsePrefixLenient(s); err == nil {
			o.Blocks = append(o.Blocks, p)
		}
	}
	return o, nil
}

// watchNodes must be called before the first sync, or a deletion in between would be missed.
//
// Rule 5: every replica calls Observe and Forget on events. They are called here and not
// by the workers, which could reach a later node first and give it an earlier one's block.
func (c *controller) watchNodes(ctx context.Context) error {
	informer, err := c.cache.GetInformer(ctx, &corev1.Node{})
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { c.observe(obj.(*corev1.Node)) },
		UpdateFunc: func(oldObj, newObj any) {
			old, node := oldObj.(*corev1.Node), newObj.(*corev1.Node)
			c.observe(node)
			if old.UID != node.UID { // a relist shows a re-created node as an update
				c.forget(old)
			}
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if node, ok := obj.(*corev1.Node); ok {
				c.forget(node)
			}
		},
	})
	return err
}

func (c *controller) observe(node *corev1.Node) {
	o, err := objectOf(node)
	if err == nil {
		err = c.tracker.Observe(o)
	}
	if err != nil {
		ctrl.Log.Error(err, "Failed to observe a node")
		return
	}
	c.newestVersion.Store(max(c.newestVersion.Load(), o.Version)) // only the event handler stores it
	c.enqueue(node.Name)
}

// forget is for a node that is gone. One that is terminating may still run pods.
func (c *controller) forget(node *corev1.Node) {
	c.logReleased("Released", c.tracker.Forget(ownerOf(node)))
}

func (c *controller) logReleased(message string, blocks []assign.Block) {
	if !c.elected.Load() {
		return
	}
	for _, b := range blocks {
		ctrl.Log.Info(message, "node", b.Owner, "cidrs", b.Prefix)
	}
}

// sync reconciles the tracker with every node, and then enqueues them.
//
// Rule 5: the list is a live read. A cache may lack a node that holds
// a block, or keep one whose deletion it missed.
func (c *controller) sync(ctx context.Context) error {
	var names []string
	released, err := c.tracker.Sync(func() (objects []assign.Object, err error) {
		seen := c.newestVersion.Load()
		listed, err := c.listNodes(ctx, func(node *corev1.Node) error {
			o, err := objectOf(node)
			objects, names = append(objects, o), append(names, node.Name)
			return err
		})
		if err == nil && listed < seen {
			err = fmt.Errorf("%w: from %d to %d", errRestored, seen, listed)
		}
		return objects, err
	})
	if err != nil {
		return err
	}
	c.logReleased("Released by sync", released)
	for _, name := range names {
		c.enqueue(name)
	}
	return nil
}

// listNodes visits every node in one consistent snapshot, read a
// page at a time, and returns the snapshot's resource version.
func (c *controller) listNodes(ctx context.Context, visit func(*corev1.Node) error) (uint64, error) {
	for opts := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := c.nodes.List(ctx, opts)
		if err != nil {
			return 0, err
		}
		for i := range page.Items {
			if err := visit(&page.Items[i]); err != nil {
				return 0, err
			}
		}
		if opts.Continue = page.Continue; opts.Continue == "" {
			return strconv.ParseUint(page.ResourceVersion, 10, 64)
		}
	}
}

// periodicSync is a manager.Runnable that runs on every replica.
type periodicSync struct {
	*controller
	period time.Duration
}

func (periodicSync) NeedLeaderElection() bool { return false }

func (s periodicSync) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(s.period):
			if err := retry(ctx, "sync the nodes", listTimeout, s.sync); errors.Is(err, errRestored) {
				return err
			}
		}
	}
}
