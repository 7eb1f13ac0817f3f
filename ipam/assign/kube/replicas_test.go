package kube_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// audit follows every change to the widgets, and fails the test if two ever have the same
// block. The function that it returns waits until it has seen all that happened so far.
func (w *widgets) audit() (catchUp func()) {
	list := w.emptyList()
	require.NoError(w.t, w.List(w.t.Context(), list))
	watcher, err := w.Watch(w.t.Context(), list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
	require.NoError(w.t, err)
	var sawLast atomic.Bool
	var running sync.WaitGroup
	w.t.Cleanup(running.Wait)
	running.Go(func() {
		held := map[string][]string{}
		for event := range watcher.ResultChan() {
			obj, ok := event.Object.(widget)
			if !ok {
				return
			}
			if delete(held, obj.GetName()); event.Type == watch.Deleted {
				continue
			}
			for name, blocks := range held {
				assert.False(w.t, len(blocks) > 0 && slices.Equal(blocks, w.blocksOf(obj)), "%s and %s both have %v", name, obj.GetName(), blocks)
			}
			held[obj.GetName()] = w.blocksOf(obj)
			sawLast.CompareAndSwap(false, obj.GetName() == "last")
		}
	})
	return func() {
		w.create("last")
		eventually(w.t, "the audit has seen everything", func() error { return equal(true, sawLast.Load()) })
	}
}

func (w *widgets) awaitAllServed() {
	w.t.Helper()
	eventually(w.t, "every widget has a block", func() error {
		list := w.emptyList()
		require.NoError(w.t, w.List(w.t.Context(), list))
		for _, obj := range list.Items {
			if len(w.blocksOf(&obj)) == 0 {
				return fmt.Errorf("%s has none", obj.GetName())
			}
		}
		return nil
	})
}

func TestThreeReplicasWithNoElection(t *testing.T) {
	w := newWidgets(t)
	catchUp := w.audit()
	const names, rounds = 16, 12
	cfg := w.config("10.0.0.0/20") // no block to spare
	var replicas []*replica
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		if len(replicas) == 3 && round%3 == 0 { // the newest most likely has the fence
			replicas[2].shutDown()
			replicas = replicas[:2]
		} else if len(replicas) < 3 {
			_, r := launch(t, w.env.Config, nil, cfg)
			replicas = append(replicas, r)
		}
		if round%4 == 3 {
			require.NoError(t, client.IgnoreNotFound(w.Delete(t.Context(), w.fence())))
		}
		for _, i := range random.Perm(names)[:names/2] {
			name := fmt.Sprint("widget-", i)
			require.NoError(t, client.IgnoreNotFound(w.Delete(t.Context(), w.object(name))))
			w.create(name)
		}
		w.awaitAllServed()
	}
	catchUp()
}

func TestAFencedReplicaTakesOverOnlyWhenNobodyWrites(t *testing.T) {
	w := newWidgets(t)
	cfg := w.config("10.0.0.0/16")
	var checks atomic.Int32
	_, first := start(t, w.through(func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(req.URL.Path, "-fence") {
			checks.Add(1)
		}
		return next.RoundTrip(req)
	}), cfg)
	_, second := start(t, w.env.Config, cfg)
	checks.Store(0)
	const served = 20
	for i := range served {
		w.create(fmt.Sprint("widget-", i))
		w.awaitAllServed()
	}
	require.Positive(t, checks.Load(), "it has tried to write")
	require.Less(t, first.takeovers()+second.takeovers(), served/2, "a slow machine may cause a few")

	second.shutDown()
	w.create("after")
	w.requireBlocks("after", fmt.Sprintf("10.0.%d.0/24", served))
}

func TestAStandbyIsReadyAndWritesNothing(t *testing.T) {
	w := newWidgets(t)
	cfg := w.config("10.0.0.0/16")
	elect := func(options *manager.Options) {
		options.LeaderElection, options.LeaderElectionID, options.LeaderElectionNamespace = true, w.name(), namespace
		options.LeaderElectionReleaseOnCancel = true
		options.LeaseDuration, options.RenewDeadline = new(2*waitTimeout), new(waitTimeout) // a slow machine must not cost it
	}
	_, leader := launch(t, w.env.Config, elect, cfg)
	leader.awaitLog("Took over")
	var refuseTouch atomic.Bool
	refuseTouch.Store(true)
	c, standby := launch(t, w.through(func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if req.Method == http.MethodPatch && refuseTouch.Load() {
			return nil, errRefused
		}
		return next.RoundTrip(req)
	}), elect, cfg)
	eventually(t, "the standby is ready", func() error { return c.Ready(nil) })
	w.create("a")
	w.requireBlocks("a", "10.0.0.0/24")
	require.NotContains(t, standby.logged(), errRefused.Error())

	leader.shutDown()
	standby.awaitLog("Failed to touch " + w.name() + " lb-system/a")
	require.ErrorContains(t, c.Ready(nil), "taking over")
	refuseTouch.Store(false)
	w.create("b")
	w.requireBlocks("b", "10.0.1.0/24")
	require.NoError(t, c.Ready(nil))
}

// The backup is from this replica's own term, so the fence is restored as it was.
func TestARestoreOfEtcd(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	data, certs := filepath.Join(dir, "data"), t.TempDir()
	require.NoError(t, os.Mkdir(data, 0o700))
	env := &envtest.Environment{ControlPlane: envtest.ControlPlane{Etcd: &envtest.Etcd{DataDir: data}}}
	env.ControlPlane.GetAPIServer().CertDir = certs // so that a restart keeps its keys
	c := startCluster(t, env)
	t.Cleanup(func() { require.NoError(t, env.Stop()) })
	w := defineWidgets(t, c, "spec", "{}")
	whileStopped := func(change func()) {
		server, etcd := env.ControlPlane.GetAPIServer(), env.ControlPlane.Etcd
		require.NoError(t, server.Stop())
		require.NoError(t, etcd.Stop())
		change()
		require.NoError(t, etcd.Start())
		require.NoError(t, server.Start())
		w.awaitServed()
	}

	_, r := start(t, env.Config, w.config("10.0.0.0/16"))
	for i, name := range []string{"deleted", "edited"} {
		w.create(name)
		w.requireBlocks(name, fmt.Sprintf("10.0.%d.0/24", i))
	}
	backup := filepath.Join(dir, "backup")
	whileStopped(func() { require.NoError(t, os.CopyFS(backup, os.DirFS(data))) })
	w.create("lost")
	w.requireBlocks("lost", "10.0.2.0/24")
	w.patch("edited", `{"spec":{"edited":true}}`)
	w.delete("deleted")
	r.awaitLog("Released")

	whileStopped(func() {
		require.NoError(t, os.RemoveAll(data))
		require.NoError(t, os.Rename(backup, data))
	})
	w.create("new")
	w.requireBlocks("new", "10.0.2.0/24")
	w.requireBlocks("deleted", "10.0.0.0/24")
	require.Contains(t, r.logged(), "Resource versions have gone back")
}
