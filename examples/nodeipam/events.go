package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// report raises an Event for each thing that is wrong with a node's CIDRs. They
// are immutable, so the only remedy is to create the node anew.
func (c *controller) report(node *corev1.Node) {
	owner := keyOf(node).String()
	if a, ok := c.alloc.Lookup(owner); ok && a.Status == ipam.Foreign {
		c.warn(node, "CIDRForeign", fmt.Sprintf("%s is reserved or in no pool; the node keeps it until it is deleted", a.CIDRs))
	}
	for _, s := range node.Spec.PodCIDRs {
		p, err := cidr.ParsePrefixLenient(s)
		if err != nil {
			c.warn(node, "CIDRUnreadable", err.Error())
			continue
		}
		if p.String() != s {
			c.warn(node, "CIDRNonCanonical", fmt.Sprintf("%q is read as %s; other programs may read it otherwise", s, p))
		}
		for _, other := range c.alloc.Holders(cidr.RangeOfPrefix(p)) {
			if other.Owner != owner {
				c.warn(node, "CIDRConflict", fmt.Sprintf("%s overlaps %s of node %s; re-create one of the two", p, other.CIDRs, other.Owner))
				break
			}
		}
	}
}

// reportAll finds the nodes that a change of configuration has made foreign.
func (c *controller) reportAll(ctx context.Context) error {
	if !c.loaded.Load() {
		return nil
	}
	var nodes corev1.NodeList
	err := c.cache.List(ctx, &nodes)
	for i := range nodes.Items {
		c.report(&nodes.Items[i])
	}
	return err
}

// warn raises an Event, at most twice an hour for one node and reason.
func (c *controller) warn(node *corev1.Node, reason, note string) {
	key := [2]string{string(node.UID), reason}
	if _, ok := c.reported.Get(key); ok {
		return
	}
	c.reported.Set(key, nil, 30*time.Minute)
	c.events.Eventf(node, nil, corev1.EventTypeWarning, reason, "AssignCIDRs", "%.1000s", note) // the API takes 1 KiB
}
