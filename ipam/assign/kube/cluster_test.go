package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"example.com/cidrplan/ipam/assign/kube"
)

const (
	// waitTimeout bounds every wait. Only a failing test waits that long.
	waitTimeout = 2 * time.Minute
	namespace   = "lb-system"
)

// shared is the cluster of most tests. The first to need it starts it.
var (
	shared   *cluster
	sharedMu sync.Mutex
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	code := m.Run()
	if shared != nil {
		if err := shared.env.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// A cluster is a real kube-apiserver and etcd on loopback.
type cluster struct {
	env *envtest.Environment
	client.WithWatch
}

func sharedCluster(t *testing.T) *cluster {
	sharedMu.Lock()
	defer sharedMu.Unlock()
	if shared == nil {
		shared = startCluster(t, new(envtest.Environment))
	}
	return shared
}

func startCluster(t *testing.T, env *envtest.Environment) *cluster {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("needs kube-apiserver and etcd: run ./test.sh, which fetches them, or set KUBEBUILDER_ASSETS")
	}
	env.UseExistingCluster, env.ControlPlaneStartTimeout, env.ControlPlaneStopTimeout = new(false), 2*waitTimeout, waitTimeout
	env.ControlPlane.GetAPIServer().Configure().
		// It refuses to advertise loopback. With no endpoint reconciler, nothing uses this address.
		Set("advertise-address", "192.0.2.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16,fd00:10:96::/112").
		Set("shutdown-send-retry-after", "true") // stop without waiting for watches
	admin, err := env.Start()
	c := &cluster{env: env}
	if err == nil {
		admin.QPS = -1
		c.WithWatch, err = client.NewWithWatch(admin, client.Options{})
	}
	if err == nil {
		err = c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	}
	if err != nil {
		t.Fatal(errors.Join(err, env.Stop()))
	}
	return c
}

// awaitEvent waits for an Event about obj, and returns its note.
func (c *cluster) awaitEvent(t *testing.T, obj client.Object, reason string) (note string) {
	t.Helper()
	eventually(t, obj.GetName()+" has the Event "+reason, func() error {
		var events eventsv1.EventList
		require.NoError(t, c.List(t.Context(), &events, client.MatchingFields{"regarding.uid": string(obj.GetUID()), "reason": reason}))
		if len(events.Items) == 0 {
			return errors.New("there is none")
		}
		note = events.Items[0].Note
		return nil
	})
	return note
}

// A replica is a running manager, with its log.
type replica struct {
	t    *testing.T
	stop context.CancelFunc
	done chan struct{}
	err  error // why it stopped

	mu  sync.Mutex
	log strings.Builder
}

// newManager listens on no port.
func newManager(t *testing.T, config *rest.Config, change func(*manager.Options)) manager.Manager {
	options := manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}}
	if change != nil {
		change(&options)
	}
	mgr, err := manager.New(config, options)
	require.NoError(t, err)
	return mgr
}

func startReplica(t *testing.T, config *rest.Config, change func(*manager.Options), add func(manager.Manager) error) *replica {
	r := &replica{t: t, done: make(chan struct{})}
	mgr := newManager(t, config, func(options *manager.Options) {
		options.Logger = funcr.New(func(_, line string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			fmt.Fprintln(&r.log, line)
		}, funcr.Options{LogTimestamp: true})
		if change != nil {
			change(options)
		}
	})
	require.NoError(t, add(mgr))
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	go func() {
		defer close(r.done)
		r.err = mgr.Start(ctx)
	}()
	t.Cleanup(func() {
		r.shutDown()
		if log := r.logged(); t.Failed() {
			t.Logf("a replica's log ends:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return r
}

// start runs a Controller, and waits until it is ready.
func start[T client.Object](t *testing.T, config *rest.Config, cfg kube.Config[T]) (*kube.Controller[T], *replica) {
	t.Helper()
	c, r := launch(t, config, nil, cfg)
	r.awaitLog("Took over")
	eventually(t, "the Controller is ready", func() error { return c.Ready(nil) })
	return c, r
}

func launch[T client.Object](t *testing.T, config *rest.Config, change func(*manager.Options), cfg kube.Config[T]) (c *kube.Controller[T], r *replica) {
	r = startReplica(t, config, change, func(mgr manager.Manager) (err error) {
		c, err = kube.Add(mgr, cfg)
		return err
	})
	return c, r
}

func (r *replica) shutDown() {
	r.stop()
	<-r.done
	assert.NoError(r.t, r.err)
}

func (r *replica) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *replica) awaitLog(text string) {
	r.t.Helper()
	eventually(r.t, "the log has "+text, func() error { return equal(true, strings.Contains(r.logged(), text)) })
}

func (r *replica) takeovers() int { return strings.Count(r.logged(), "Took over") }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// through returns a config whose requests go through intercept.
func (c *cluster) through(intercept func(req *http.Request, next http.RoundTripper) (*http.Response, error)) *rest.Config {
	config := rest.CopyConfig(c.env.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) { return intercept(req, next) })
	})
	return config
}

// eventually waits until check returns nil. It stops early if the test has failed meanwhile.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("waiting until %s: %v", what, err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// equal is a check for eventually.
func equal[T any](want, got T) error {
	if !assert.ObjectsAreEqual(want, got) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}
