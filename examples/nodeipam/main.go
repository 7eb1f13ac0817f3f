// Nodeipam gives each Kubernetes node its pod CIDRs, in place of the node IPAM in
// kube-controller-manager:
//
//	nodeipam --cluster-cidr 10.244.0.0/16,fd00:10:244::/56
//	nodeipam --pools-file pools.yaml
//
// It is built on [example.com/cidrplan/ipam/assign/kube], in nodes.go. The rest is its
// flags and pools. Its only state is the Node objects.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// program names the Leases, the metrics and the source of Events.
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
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		LeaderElection:                opts.leaderElect,
		LeaderElectionID:              program,
		LeaderElectionNamespace:       opts.namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &opts.leaseDuration,
		RenewDeadline:                 &opts.renewDeadline,
		RetryPeriod:                   &opts.retryPeriod,
		HealthProbeBindAddress:        opts.probeAddress,
		Metrics:                       metricsserver.Options{BindAddress: opts.metricsAddress},
	})
	if err != nil {
		return err
	}
	nodes, err := addNodeController(mgr, opts, pools)
	if err != nil {
		return err
	}
	if err := errors.Join(
		pools.watch(mgr, nodes.SetPools),
		metrics.Registry.Register(pools.refusedGauge()),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("pools", pools.ready),
		mgr.AddReadyzCheck("leader", someoneLeads(mgr, opts.namespace)),
		mgr.AddReadyzCheck("nodes", nodes.Ready),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// someoneLeads keeps a replica that cannot get a free Lease from passing for a standby.
func someoneLeads(mgr ctrl.Manager, namespace string) healthz.Checker {
	return func(req *http.Request) error {
		select {
		case <-mgr.Elected():
			return nil
		default:
		}
		var lease coordinationv1.Lease
		if err := mgr.GetAPIReader().Get(req.Context(), client.ObjectKey{Namespace: namespace, Name: program}, &lease); err != nil {
			return err
		}
		if ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
			return errors.New("no replica has the Lease")
		}
		return nil
	}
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

// waitForAPI bounds a wait that would otherwise be endless: the controller
// retries forever, and before the CNI runs a wrong address often just drops packets.
func waitForAPI(ctx context.Context, config *rest.Config, limit time.Duration) (hasServiceCIDRs bool, _ error) {
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var cause error
	for pause := 100 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 5*time.Second) {
		if hasServiceCIDRs, err = askAPI(ctx, api); err == nil {
			return hasServiceCIDRs, nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
			ctrl.Log.Error(err, "Failed to reach the API server")
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return false, ctx.Err()
	}
	return false, fmt.Errorf("gave up on the API server at %s after %s: %w; check the RBAC rules, and that "+
		"KUBERNETES_SERVICE_HOST or --kubeconfig names an address that works without Services", config.Host, limit, cmp.Or(cause, ctx.Err()))
}

func askAPI(ctx context.Context, api kubernetes.Interface) (hasServiceCIDRs bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if _, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return false, err
	}
	_, err := api.NetworkingV1().ServiceCIDRs().List(ctx, metav1.ListOptions{Limit: 1})
	return !apierrors.IsNotFound(err), client.IgnoreNotFound(err)
}
