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
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// pools keeps the allocator's configuration current. One goroutine changes it.
type pools struct {
	alloc *ipam.Allocator

	file     string // "" if the layout is from flags
	fileData []byte // the last good content
	fileErr  atomic.Pointer[string]

	services         []cidr.Range
	servicesReserved atomic.Bool

	mu     sync.Mutex // so that no node meets old selectors and new ranges
	layout layout
}

func newPools(opts options) (*pools, error) {
	alloc, err := ipam.New(ipam.Config{})
	if err != nil {
		return nil, err
	}
	p := &pools{alloc: alloc, file: opts.poolsFile}
	if p.file == "" {
		return p, p.apply(layoutOfFlags(opts), nil)
	}
	if _, err := p.readFile(); err != nil {
		return nil, fmt.Errorf("pools file %q: %w", p.file, err)
	}
	return p, nil
}

func (p *pools) allocate(owner string, nodeLabels map[string]string) (ipam.Allocation, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	names := p.layout.poolsFor(nodeLabels)
	if len(names) == 0 { // a request that names no pool may be served from any
		return ipam.Allocation{}, errors.New("no pool's nodeSelector matches the node's labels")
	}
	return p.alloc.Allocate(ipam.Request{Owner: owner, Pools: names})
}

// apply changes everything or nothing.
func (p *pools) apply(l layout, services []cidr.Range) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	config := l.config
	config.Reserved = slices.Concat(config.Reserved, services)
	if err := p.alloc.Reconfigure(config); err != nil {
		return err
	}
	p.layout, p.services = l, services
	return nil
}

func (p *pools) readFile() (changed bool, err error) {
	data, err := os.ReadFile(p.file)
	if err != nil || p.fileData != nil && bytes.Equal(data, p.fileData) {
		return false, err
	}
	l, err := parseLayout(data)
	if err != nil {
		return false, err
	}
	if err := p.apply(l, p.services); err != nil {
		return false, err
	}
	p.fileData = data
	return true, nil
}

// reload is readFile for a running controller, which reports a bad file and goes on.
func (p *pools) reload() (changed bool) {
	changed, err := p.readFile()
	if err == nil {
		p.fileErr.Store(nil)
	} else if last := p.fileErr.Swap(new(err.Error())); last == nil || *last != err.Error() {
		ctrl.Log.Error(err, "Bad pools file; the last good one stays", "file", p.file)
	}
	return changed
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
	if err := p.apply(p.layout, services); err != nil {
		return false, err
	}
	p.servicesReserved.Store(true)
	return true, nil
}

// watchPools runs on a standby too, so that it has the last good file when it takes over.
func (c *controller) watchPools(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("pools").
		Watches(&networkingv1.ServiceCIDR{}, handler.EnqueueRequestsFromMapFunc(
			func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })).
		WithOptions(ctrlcontroller.Options{NeedLeaderElection: new(false)}).
		Complete(reconcile.Func(c.reconcilePools))
}

func (c *controller) reconcilePools(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var list networkingv1.ServiceCIDRList
	if err := c.cache.List(ctx, &list); err != nil {
		return ctrl.Result{}, err
	}
	newServices, err := c.pools.reserve(list.Items)
	if err != nil {
		return ctrl.Result{}, err
	}
	if newFile := c.pools.file != "" && c.pools.reload(); newFile || newServices {
		ctrl.Log.Info("Configured", "config", c.alloc.Config())
		if err := c.reportAll(ctx); err != nil {
			return ctrl.Result{}, err
		}
	}
	// The file is polled: kubelet updates a ConfigMap by swapping a link, which a watch on the file misses.
	return ctrl.Result{RequeueAfter: time.Second}, nil
}
