package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// pools keeps the tracker's configuration up to date. Only one goroutine changes it.
type pools struct {
	tracker *assign.Tracker

	file     string // "" if the pools come from flags
	fileData []byte // the last valid content
	fileErr  atomic.Pointer[string]

	noServiceCIDRs   bool // the API server is older than 1.33
	services         []cidr.Range
	servicesReserved atomic.Bool

	mu     sync.Mutex // so that old selectors are never used with new ranges
	config poolConfig
}

func newPools(opts options) (*pools, error) {
	tracker, err := assign.New(ipam.Config{}, assign.Options{})
	if err != nil {
		return nil, err
	}
	p := &pools{tracker: tracker, file: opts.poolsFile}
	if p.file == "" {
		return p, p.apply(configFromFlags(opts), nil)
	}
	if _, err := p.readFile(); err != nil {
		return nil, fmt.Errorf("pools file %q: %w", p.file, err)
	}
	return p, nil
}

// propose asks for a node's CIDRs from the first pool that selects it and has room.
func (p *pools) propose(o assign.Object, nodeLabels map[string]string) (ipam.Allocation, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	names := p.config.poolsFor(nodeLabels)
	if len(names) == 0 { // a request that names no pool may use any
		return ipam.Allocation{}, errors.New("no pool's nodeSelector matches the node's labels")
	}
	proposals, err := p.tracker.Propose(o, assign.Want{Request: ipam.Request{Pools: names}})
	if err != nil {
		return ipam.Allocation{}, err
	}
	return proposals[0], nil
}

// apply changes everything or nothing.
func (p *pools) apply(config poolConfig, services []cidr.Range) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	effective := ipam.Config{Pools: config.Pools, Reserved: slices.Concat(config.Reserved, services)}
	if err := p.tracker.Reconfigure(effective); err != nil {
		return err
	}
	p.config, p.services = config, services
	return nil
}

func (p *pools) readFile() (changed bool, err error) {
	data, err := os.ReadFile(p.file)
	if err != nil || p.fileData != nil && bytes.Equal(data, p.fileData) {
		return false, err
	}
	config, err := parseConfig(data)
	if err != nil {
		return false, err
	}
	if err := p.apply(config, p.services); err != nil {
		return false, err
	}
	p.fileData = data
	return true, nil
}

// reload is readFile for a running controller, which logs an invalid file and continues.
func (p *pools) reload() (changed bool) {
	changed, err := p.readFile()
	if err == nil {
		p.fileErr.Store(nil)
	} else if last := p.fileErr.Swap(new(err.Error())); last == nil || *last != err.Error() {
		ctrl.Log.Error(err, "Invalid pools file; keeping the last valid one", "file", p.file)
	}
	return changed
}

// skipServiceCIDRs leaves it to the pools file to keep blocks out of the service range.
func (p *pools) skipServiceCIDRs() error {
	if p.file == "" {
		return errors.New("the API server has no ServiceCIDRs, which need Kubernetes 1.33; use --pools-file, and list the service range under reserved")
	}
	ctrl.Log.Info("The API server has no ServiceCIDRs; only the pools file keeps blocks out of the service range", "file", p.file)
	p.noServiceCIDRs = true
	p.servicesReserved.Store(true)
	return nil
}

func (p *pools) reserve(serviceCIDRs []networkingv1.ServiceCIDR) (changed bool, err error) {
	var services []cidr.Range
	for _, service := range serviceCIDRs {
		for _, s := range service.Spec.CIDRs {
			r, err := cidr.ParseRangeLenient(s)
			if err != nil {
				return false, fmt.Errorf("ServiceCIDR %q: %w", service.Name, err)
			}
			services = append(services, r)
		}
	}
	services = cidr.Merge(services...) // the cache lists in no fixed order
	if slices.Equal(services, p.services) {
		return false, nil
	}
	if err := p.apply(p.config, services); err != nil {
		return false, err
	}
	p.servicesReserved.Store(true)
	return true, nil
}

// watchPools runs on a standby too, so that it has the last valid file when it takes over.
func (c *controller) watchPools(mgr ctrl.Manager) error {
	b := ctrl.NewControllerManagedBy(mgr).Named("pools").
		WithOptions(ctrlcontroller.Options{NeedLeaderElection: new(false)}).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			queue.Add(ctrl.Request{})
			return nil
		}))
	if !c.pools.noServiceCIDRs {
		b = b.Watches(&networkingv1.ServiceCIDR{}, handler.EnqueueRequestsFromMapFunc(
			func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} }))
	}
	return b.Complete(reconcile.Func(c.reconcilePools))
}

func (c *controller) reconcilePools(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var list networkingv1.ServiceCIDRList
	if !c.pools.noServiceCIDRs {
		if err := c.cache.List(ctx, &list); err != nil {
			return ctrl.Result{}, err
		}
	}
	newServices, err := c.pools.reserve(list.Items)
	if err != nil {
		return ctrl.Result{}, err
	}
	if newFile := c.pools.file != "" && c.pools.reload(); newFile || newServices {
		ctrl.Log.Info("Configured", "config", c.pools.config.Config, "serviceCIDRs", c.pools.services)
		if err := c.reportAll(ctx); err != nil {
			return ctrl.Result{}, err
		}
	}
	// The file is polled: kubelet updates a ConfigMap by swapping a link, which a watch on the file misses.
	return ctrl.Result{RequeueAfter: time.Second}, nil
}
