package main

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/assign/kube"
)

type nodeController = kube.Controller[*corev1.Node]

// addNodeController assigns nothing until it is given the pools.
func addNodeController(mgr ctrl.Manager, opts options, pools *pools) (nodes *nodeController, err error) {
	nodes, err = kube.Add(mgr, kube.Config[*corev1.Node]{
		Name: program, Namespace: opts.namespace, For: &corev1.Node{},
		Read: func(node *corev1.Node) ([]netip.Prefix, bool) {
			return kube.ParseBlocks(node.Spec.PodCIDRs...), true
		},
		Write: func(node *corev1.Node, blocks []netip.Prefix) {
			for _, b := range blocks {
				node.Spec.PodCIDRs = append(node.Spec.PodCIDRs, b.String())
				node.Spec.PodCIDR = node.Spec.PodCIDRs[0]
			}
		},
		Wants:     pools.wants,
		Immutable: true,
		Report: func(_ context.Context, node *corev1.Node, _ error) error {
			reportSpelling(nodes, node)
			return nil
		},
		SyncPeriod: opts.syncPeriod,
		Workers:    60, // kube-controller-manager has 30, but they do not wait for a read of the fence
	})
	return nodes, err
}

// reportSpelling warns of CIDRs that programs may disagree on. The only remedy is to re-create the node.
func reportSpelling(nodes *nodeController, node *corev1.Node) {
	for _, s := range node.Spec.PodCIDRs {
		if p, err := cidr.ParsePrefixLenient(s); err != nil {
			nodes.Warn(node, "CIDRUnreadable", err.Error())
		} else if p.String() != s {
			nodes.Warn(node, "CIDRNonCanonical", fmt.Sprintf("%q is read as %s; other programs may read it differently", s, p))
		}
	}
}
