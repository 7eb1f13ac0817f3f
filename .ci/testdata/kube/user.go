// The controller that .ci/install builds outside the checkout. It never starts, and so makes no request.
package main

import (
	"context"
	"fmt"
	"log"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/kube"
)

func main() {
	mgr, err := manager.New(&rest.Config{Host: "127.0.0.1:1"}, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	_, err = kube.Add(mgr, kube.Config[*corev1.Node]{
		Name: "user", Namespace: "default", For: &corev1.Node{}, Immutable: true,
		Read:  func(n *corev1.Node) ([]netip.Prefix, bool) { return kube.ParseBlocks(n.Spec.PodCIDR), true },
		Write: func(n *corev1.Node, blocks []netip.Prefix) { n.Spec.PodCIDR = blocks[0].String() },
		Wants: func(context.Context, *corev1.Node) ([]assign.Want, error) { return []assign.Want{{}}, nil },
	})
	fmt.Println(err)
}
