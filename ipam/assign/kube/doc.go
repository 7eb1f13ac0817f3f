// Package kube gives address blocks to Kubernetes objects of any kind, and never
// gives an address twice: addresses for Services, pod CIDRs for Nodes, subnets for
// a custom resource. The blocks may be in the spec, the status or an annotation.
// The objects are the only record.
//
// Give [Add] a controller-runtime manager, the pools, and three functions: what an
// object holds, how to write that, and what it wants. This is a whole load balancer:
//
//	func addLoadBalancer(mgr manager.Manager, pools ipam.Config) error {
//		_, err := kube.Add(mgr, kube.Config[*corev1.Service]{
//			Name: "lb", Namespace: "lb-system", For: &corev1.Service{}, Pools: pools,
//			Read: func(s *corev1.Service) (blocks []netip.Prefix, managed bool) {
//				for _, in := range s.Status.LoadBalancer.Ingress {
//					blocks = append(blocks, kube.ParseBlocks(in.IP)...)
//				}
//				return blocks, s.Spec.Type == corev1.ServiceTypeLoadBalancer && s.Spec.LoadBalancerClass == nil
//			},
//			Write: func(s *corev1.Service, blocks []netip.Prefix) {
//				s.Status.LoadBalancer.Ingress = nil
//				for _, b := range blocks {
//					s.Status.LoadBalancer.Ingress = append(s.Status.LoadBalancer.Ingress, corev1.LoadBalancerIngress{IP: b.Addr().String()})
//				}
//			},
//			Wants: func(_ context.Context, s *corev1.Service) ([]assign.Want, error) {
//				return []assign.Want{{Request: ipam.Request{Families: kube.Families(s.Spec.IPFamilies...), IPv4Bits: 32, IPv6Bits: 128}}}, nil
//			},
//		})
//		return err
//	}
//
// The example adds a requested and a shared address. [assign.Leader.Ensure] says how
// Wants and held blocks are matched.
//
// # What the Controller does
//
// It lists and watches every object of the kind, in all namespaces, and counts the
// blocks of each as taken. It does not use the manager's cache, whose selectors
// could hide a holder. A block comes free when its object is gone, not while that
// terminates, so no finalizer is needed.
//
// It writes an object only if that is managed and lacks something, with a patch that
// is conditional on the resourceVersion. An object that is refused is tried again when
// it changes, a block comes free, or the pools change.
//
// Two Controllers know nothing of each other, so give them pools that do not overlap.
//
// # Replicas
//
// Any number of replicas may run, with the same Name and Namespace. Before its first
// write, a replica takes over with [assign.Lead]: it writes the Lease NAME-fence, and sets the
// annotation cidrplan.example.com/touched on each managed object that could still change,
// which makes every earlier writer's requests fail. It reads that Lease before each write,
// and stops if it was changed, deleted or restored in any way.
//
// Turn the manager's leader election on, so that only one replica takes over. That is
// for speed: safety depends on neither the election nor a clock. A replica that has lost
// the fence takes over again once it has seen an object wait, and nobody write, for a
// second or more.
//
// While its watch is broken, a replica writes nothing until it has listed the objects again.
// That is how it notices a restore of etcd, so restart the API servers after one, as Kubernetes asks.
//
// # RBAC
//
// For a Controller with the Name "lb" that writes the status of Services:
//
//	// +kubebuilder:rbac:groups="",resources=services,verbs=list;watch;patch
//	// +kubebuilder:rbac:groups="",resources=services/status,verbs=patch
//	// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
//	// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=lb-system,resources=leases,verbs=create
//	// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=lb-system,resources=leases,resourceNames=lb-fence,verbs=get;update
//
// The patch of the object itself is for the annotation. Leader election has a Lease of its own.
//
// # Events and metrics
//
// A managed object gets a warning Event, which is repeated at most twice an hour:
//
//	CIDRNotAvailable   a Want was refused, or Wants failed
//	CIDRForeign        it holds a block that is reserved or in no pool
//	CIDRConflict       it holds a block that overlaps another object's
//
// A replica that has taken over adds these gauges to the manager's metrics. Their
// names begin with the Name, and have the plural of the kind:
//
//	lb_pool_capacity_blocks{pool,family}   blocks that the pool can give
//	lb_pool_free_blocks{pool,family}       those that are not taken
//	lb_pool_services{pool,family}          objects with a block of the pool
//	lb_services{status}                    objects with blocks: active, draining or foreign
//	lb_conflicts                           overlapping pairs among the blocks in conflict
//
// # Requiring the module
//
// This package is a module of its own, so that the rest of the library does not
// depend on Kubernetes. It needs Go 1.26 and controller-runtime 0.25.
// With a clone of the repository:
//
//	go mod edit -require=example.com/cidrplan/ipam/assign/kube@v0.0.0 \
//		-replace=example.com/cidrplan/ipam/assign/kube=/path/to/clone/ipam/assign/kube \
//		-replace=example.com/cidrplan=/path/to/clone
//	go mod tidy
package kube
