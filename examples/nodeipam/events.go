package main

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// report records an Event for each problem with a node's CIDRs. They
// are immutable, so the only remedy is to re-create the node.
func (c *controller) report(node *corev1.Node) {
	for _, s := range node.Spec.PodCIDRs {
		if p, err := cidr.ParsePrefixLenient(s); err != nil {
			c.warn(node, "CIDRUnreadable", err.Error())
		} else if p.String() != s {
			c.warn(node, "CIDRNonCanonical", fmt.Sprintf("%q is read as %s; other programs may read it differently", s, p))
		}
	}
	for _, b := range c.tracker.Blocks(ownerOf(node)) {
		if b.Pending {
			continue // the cache is ahead of the tracker, and the node will be enqueued again
		}
		if b.Status == ipam.Foreign {
			c.warn(node, "CIDRForeign", fmt.Sprintf("%s is reserved or in no pool; the node keeps it until it is deleted", b.Prefix))
		}
		if other, ok := c.conflictingPrefix(b); ok {
			c.warn(node, "CIDRConflict", fmt.Sprintf("%s overlaps %s of node %s; re-create one of the two", b.Prefix, other, b.Conflict))
		}
	}
}

func (c *controller) conflictingPrefix(b assign.Block) (netip.Prefix, bool) {
	for _, other := range c.tracker.Blocks(b.Conflict) {
		if other.Prefix.Overlaps(b.Prefix) {
			return other.Prefix, true
		}
	}
	return netip.Prefix{}, false
}

// reportAll finds the nodes that a configuration change has made foreign.
func (c *controller) reportAll(ctx context.Context) error {
	if !c.leading.Load() {
		return nil
	}
	var nodes corev1.NodeList
	err := c.cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy) // report only reads them
	for i := range nodes.Items {
		c.report(&nodes.Items[i])
	}
	return err
}

// warn records an Event, at most twice an hour for each node and reason.
func (c *controller) warn(node *corev1.Node, reason, note string) {
	key := [2]string{string(node.UID), reason}
	if _, ok := c.reported.Get(key); ok {
		return
	}
	c.reported.Set(key, nil, 30*time.Minute)
	c.events.Eventf(node, nil, corev1.EventTypeWarning, reason, "AssignCIDRs", "%.1000s", note) // the API's limit is 1 KiB
}
