// Nodeipam gives each Kubernetes node its pod CIDRs, in place of the node IPAM in
// kube-controller-manager:
//
//	nodeipam --cluster-cidr 10.244.0.0/16,fd00:10:244::/56
//	nodeipam --pools-file pools.yaml
//
// It shows how to build a controller on [example.com/cidrplan/ipam/assign]. Its only
// state is the Node objects. Comments that begin with "Rule", in track.go, leader.go
// and nodes.go, mark where it follows that package's rules for the caller.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"example.com/cidrplan/examples/nodeipam/election"
)

// program names the Lease and the source of Events.
const program = "nodeipam"

func main() {
	opts, err := parseFlags(os.Args[1:], os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
		os.Exit(2)
	}
	log := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	ctrl.SetLogger(log)
	klog.SetLogger(log)
	if err := run(ctrl.SetupSignalHandler(), opts); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
		os.Exit(1)
	}
}

// run assigns CIDRs until ctx is done or the Lease is lost.
func run(ctx context.Context, opts options) error {
	pools, err := newPools(opts)
	if err != nil {
		return err
	}
	config, err := restConfig(opts)
	if err != nil {
		return fmt.Errorf("finding the API server (outside a pod, set --kubeconfig): %w", err)
	}
	hasServiceCIDRs, err := waitForAPI(ctx, config, opts.apiWait)
	if err != nil {
		return err
	}
	if !hasServiceCIDRs {
		if err := pools.skipServiceCIDRs(); err != nil {
			return err
		}
	}
	leases, err := coordinationclient.NewForConfig(config) // with a rate limiter of its own
	if err != nil {
		return err
	}
	lock, err := election.New(leases, opts.lease)
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		LeaderElection:                      true,
		LeaderElectionID:                    program,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       &opts.lease.LeaseDuration,
		RenewDeadline:                       &opts.lease.RenewDeadline,
		RetryPeriod:                         &opts.retryPeriod,
		HealthProbeBindAddress:              opts.probeAddress,
		Metrics:                             metricsserver.Options{BindAddress: opts.metricsAddress},
		Cache:                               cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
	})
	if err != nil {
		return err
	}
	c, err := newController(mgr, pools, lock)
	if err != nil {
		return err
	}
	if err := errors.Join(
		c.watchNodes(ctx),
		c.watchPools(mgr),
		mgr.Add(periodicSync{c, opts.syncPeriod}),
		mgr.Add(manager.RunnableFunc(c.runElected)),
		metrics.Registry.Register(collector{c}),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("loaded", c.ready),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func restConfig(opts options) (config *rest.Config, err error) {
	if opts.kubeconfig == "" {
		config, err = rest.InClusterConfig()
	} else {
		config, err = clientcmd.BuildConfigFromFlags("", opts.kubeconfig)
	}
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = float32(opts.qps), opts.burst
	return config, nil
}

// waitForAPI bounds a wait that would otherwise be silent and endless: informers
// retry forever, and before the CNI runs a wrong address often just drops packets.
func waitForAPI(ctx context.Context, config *rest.Config, limit time.Duration) (hasServiceCIDRs bool, _ error) {
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = retry(ctx, "reach the API server", requestTimeout, func(ctx context.Context) error {
		if _, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
			return err
		}
		services, err := api.NetworkingV1().ServiceCIDRs().List(ctx, metav1.ListOptions{Limit: 1})
		if hasServiceCIDRs = !apierrors.IsNotFound(err); !hasServiceCIDRs {
			return nil
		}
		if err != nil {
			return fmt.Errorf("listing ServiceCIDRs: %w", err)
		}
		if len(services.Items) == 0 {
			return errors.New("it has not created its ServiceCIDR yet")
		}
		return nil
	})
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return hasServiceCIDRs, err
	}
	return false, fmt.Errorf("gave up on the API server at %s after %s: %w; check the RBAC rules, and that "+
		"KUBERNETES_SERVICE_HOST or --kubeconfig names an address that works without Services", config.Host, limit, err)
}
