package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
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

// pools keeps the controller's pools up to date. Only one goroutine changes it.
type pools struct {
	set func(ipam.Config) error // only checks, until the manager runs

	file     string // "" if the pools come from flags
	fileData []byte // the last valid content
	fileErr  atomic.Pointer[string]

	noServiceCIDRs   bool // the API server is older than 1.33
	services         []cidr.Range
	servicesReserved atomic.Bool

	mu     sync.Mutex // so that the nodes which new pools wake get the new selectors
	config poolConfig
}

func newPools(opts options) (*pools, error) {
	p := &pools{file: opts.poolsFile, set: func(cfg ipam.Config) error {
		_, err := ipam.New(cfg)
		return err
	}}
	if p.file == "" {
		return p, p.apply(configFromFlags(opts), nil)
	}
	if _, err := p.readFile(); err != nil {
		return nil, fmt.Errorf("pools file %q: %w", p.file, err)
	}
	return p, nil
}

// wants asks for a node's CIDRs from the first pool that selects it and has room.
func (p *pools) wants(_ context.Context, node *corev1.Node) ([]assign.Want, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	req, ok := p.config.requestFor(node.Labels)
	if !ok {
		return nil, reconcile.TerminalError(errors.New("no pool's nodeSelector matches the node's labels"))
	}
	return []assign.Want{{Request: req}}, nil
}

// apply changes everything or nothing.
func (p *pools) apply(config poolConfig, services []cidr.Range) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	effective := ipam.Config{Pools: config.Pools, Reserved: slices.Concat(config.Reserved, services)}
	if err := p.set(effective); err != nil {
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
	if p.servicesReserved.Load() && slices.Equal(services, p.services) {
		return false, nil
	}
	if len(services) == 0 && !p.noServiceCIDRs {
		ctrl.Log.Info("There is no ServiceCIDR; until there is, only a pools file can keep blocks out of the service range")
	}
	if err := p.apply(p.config, services); err != nil {
		return false, err
	}
	p.servicesReserved.Store(true)
	return true, nil
}

// watch passes the pools to set, from when the ServiceCIDRs are known. It runs on a
// standby too, so that this has the last valid file when it takes over.
func (p *pools) watch(mgr ctrl.Manager, set func(ipam.Config) error) error {
	p.set = set
	b := ctrl.NewControllerManagedBy(mgr).Named("pools").
		WithOptions(ctrlcontroller.Options{NeedLeaderElection: new(false)}).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			queue.Add(ctrl.Request{})
			return nil
		}))
	if !p.noServiceCIDRs {
		b = b.Watches(&networkingv1.ServiceCIDR{}, handler.EnqueueRequestsFromMapFunc(
			func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} }))
	}
	return b.Complete(reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
		if err := p.update(ctx, mgr.GetCache()); err != nil {
			return ctrl.Result{}, err
		}
		// The file is polled: kubelet updates a ConfigMap by swapping a link, which a watch on the file misses.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}))
}

func (p *pools) update(ctx context.Context, cache client.Reader) error {
	var list networkingv1.ServiceCIDRList
	if !p.noServiceCIDRs {
		if err := cache.List(ctx, &list); err != nil {
			return err
		}
	}
	newServices, err := p.reserve(list.Items)
	if err != nil {
		return err
	}
	if newFile := p.file != "" && p.reload(); newFile || newServices {
		ctrl.Log.Info("Configured", "config", p.config.Config, "serviceCIDRs", p.services)
	}
	return nil
}

func (p *pools) ready(*http.Request) error {
	if !p.servicesReserved.Load() {
		return errors.New("the ServiceCIDRs are not known yet")
	}
	return nil
}

func (p *pools) refusedGauge() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: program + "_pools_file_refused", Help: "1 while the pools file is invalid and the last valid one is in use.",
	}, func() float64 {
		if p.fileErr.Load() != nil {
			return 1
		}
		return 0
	})
}
