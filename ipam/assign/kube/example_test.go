package kube_test

import (
	"context"
	"fmt"
	"log"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/kube"
)

const (
	class = "example.com/lb"
	// addressesAnnotation asks for an address of either family, or of both: "192.0.2.15,2001:db8::15".
	addressesAnnotation = "lb.example.com/addresses"
	// shareAnnotation lets the Services of a namespace that have the same value ask for the same address.
	shareAnnotation = "lb.example.com/share"
)

var loadBalancer = kube.Config[*corev1.Service]{
	Name: "lb", Namespace: "lb-system", For: &corev1.Service{},
	Pools: ipam.Config{Pools: []ipam.Pool{{
		Name:     "public",
		Ranges:   []cidr.Range{cidr.MustParseRange("192.0.2.10-192.0.2.20"), cidr.MustParseRange("2001:db8::10/124")},
		IPv4Bits: 32, IPv6Bits: 128,
	}}},
	Read: func(s *corev1.Service) (blocks []netip.Prefix, managed bool) {
		for _, in := range s.Status.LoadBalancer.Ingress {
			blocks = append(blocks, kube.ParseBlocks(in.IP)...)
		}
		return blocks, s.Spec.LoadBalancerClass != nil && *s.Spec.LoadBalancerClass == class
	},
	Write: func(s *corev1.Service, blocks []netip.Prefix) {
		s.Status.LoadBalancer.Ingress = nil
		for _, b := range blocks {
			s.Status.LoadBalancer.Ingress = append(s.Status.LoadBalancer.Ingress, corev1.LoadBalancerIngress{IP: b.Addr().String()})
		}
	},
	Wants: wantedAddresses,
	ShareKey: func(s *corev1.Service) string {
		if key := s.Annotations[shareAnnotation]; key != "" {
			return s.Namespace + "/" + key
		}
		return ""
	},
}

// wantedAddresses asks for an address of each of the Service's families: the one
// that it requests, or else any, which it leaves if its pool is drained.
func wantedAddresses(_ context.Context, s *corev1.Service) (wants []assign.Want, _ error) {
	text := s.Annotations[addressesAnnotation]
	blocks := kube.ParseBlocks(strings.Split(text, ",")...)
	requested, err := cidr.NewDualStack(blocks...)
	if err != nil || slices.ContainsFunc(blocks, func(b netip.Prefix) bool { return !b.IsSingleIP() }) {
		return nil, reconcile.TerminalError(fmt.Errorf("%s is %q; give at most one address of each family", addressesAnnotation, text))
	}
	for _, family := range kube.Families(s.Spec.IPFamilies...) {
		want := assign.Want{Request: ipam.Request{Families: []cidr.Family{family}}, Move: true}
		if address, ok := requested.Get(family); ok {
			want.CIDRs, _ = cidr.NewDualStack(address)
		}
		wants = append(wants, want)
	}
	return wants, nil
}

// A dual-stack load balancer, whose Services may request an address, and share it.
// Announcing the addresses is another program's job. To refuse Services that share an
// address and a port, see Controller.Holders.
func Example() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		LeaderElection: true, LeaderElectionID: "lb", LeaderElectionNamespace: "lb-system",
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := kube.Add(mgr, loadBalancer); err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
