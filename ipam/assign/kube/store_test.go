package kube_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/assigntest"
	"example.com/cidrplan/ipam/assign/kube"
)

func storeOf[T client.Object](t *testing.T, config *rest.Config, cfg kube.Config[T]) assign.Store[T] {
	c, err := kube.Add(newManager(t, config, nil), cfg)
	require.NoError(t, err)
	return c.Store()
}

// testStore gives each object the same name, as a user may.
func testStore[T client.Object](t *testing.T, c *cluster, cfg kube.Config[T], create func() T, blocks ...string) {
	require.NoError(t, assigntest.TestStore(t.Context(), assigntest.Fixture[T]{
		Open: func() (assign.Store[T], error) { return storeOf(t, c.env.Config, cfg), nil },
		Create: func(name string) (T, error) {
			obj := create()
			obj.SetName(obj.GetName() + "-" + name)
			return obj, c.Create(t.Context(), obj)
		},
		Delete: func(obj T) error { return c.Delete(t.Context(), obj) },
		DeleteFence: func() error {
			return c.Delete(t.Context(), &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cfg.Name + "-fence"}})
		},
		Blocks: kube.ParseBlocks(blocks...),
	}))
}

func TestStoreKeepsTheContract(t *testing.T) {
	c := sharedCluster(t)
	t.Run("a Service's status", func(t *testing.T) {
		testStore(t, c, loadBalancer, func() *corev1.Service { return newService("it", new(class), nil) }, "192.0.2.1", "2001:db8::1")
	})
	t.Run("a Node's immutable spec", func(t *testing.T) {
		testStore(t, c, kube.Config[*corev1.Node]{
			Name: "nodes", Namespace: namespace, For: &corev1.Node{}, Immutable: true,
			Read: func(n *corev1.Node) ([]netip.Prefix, bool) { return kube.ParseBlocks(n.Spec.PodCIDRs...), true },
			Write: func(n *corev1.Node, b []netip.Prefix) {
				n.Spec.PodCIDR, n.Spec.PodCIDRs = b[0].String(), []string{b[0].String()}
			},
			Wants: func(context.Context, *corev1.Node) ([]assign.Want, error) { return nil, nil },
		}, func() *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "it"}} }, "10.0.0.0/24")
	})
	for name, kind := range map[string][2]string{
		"a custom spec":                       {"spec", "{status: {}}"},
		"a custom status":                     {"status", "{status: {}}"},
		"a custom status with no subresource": {"status", "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			w := defineWidgets(t, c, kind[0], kind[1])
			testStore(t, c, w.config(), func() widget { return w.object("it") }, "10.0.0.0/24", "fd00::/64")
		})
	}
}

func TestBlocksInAnAnnotationNeedOnlyMetadata(t *testing.T) {
	w := newWidgets(t)
	type metadata = *metav1.PartialObjectMetadata
	prototype := &metav1.PartialObjectMetadata{}
	prototype.SetGroupVersionKind(w.object("").GroupVersionKind())
	w.create("listed")
	start(t, w.env.Config, kube.Config[metadata]{
		Name: w.name(), Namespace: namespace, For: prototype, Pools: pools("10.0.0.0/23"),
		Read: func(m metadata) ([]netip.Prefix, bool) { return kube.ParseBlocks(m.Annotations["block"]), true },
		Write: func(m metadata, b []netip.Prefix) {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, "block", b[0].String())
		},
		Wants: func(context.Context, metadata) ([]assign.Want, error) { return []assign.Want{{}}, nil },
	})
	await := func(name, block string) {
		eventually(t, name+" has a block", func() error { return equal(map[string]string{"block": block}, w.get(name).GetAnnotations()) })
	}
	await("listed", "10.0.0.0/24")
	w.create("watched")
	await("watched", "10.0.1.0/24")
	w.requireRefused(w.create("refused"))
}

func TestAWriteThatCannotBeStoredIsRefused(t *testing.T) {
	w := newWidgets(t)
	obj, blocks := w.create("it"), kube.ParseBlocks("10.0.0.0/24", "10.0.1.0/24")
	for want, write := range map[string]func(widget, []netip.Prefix){
		"Read then returned [10.0.0.0/24]": func(obj widget, blocks []netip.Prefix) { w.setBlocks(obj, blocks[:1]) },
		"both the status and the rest": func(obj widget, blocks []netip.Prefix) {
			w.setBlocks(obj, blocks)
			obj.Object["status"] = map[string]any{"phase": "Assigned"}
		},
	} {
		cfg := w.config()
		cfg.Write = write
		_, err := storeOf(t, w.env.Config, cfg).Write(t.Context(), obj, blocks)
		require.ErrorIs(t, err, ipam.ErrInvalid)
		require.ErrorContains(t, err, want)
	}

	w.field = "unknown" // to the schema, so the server drops it
	_, err := storeOf(t, w.env.Config, w.config()).Write(t.Context(), obj, blocks)
	require.ErrorContains(t, err, "the write changed nothing")
	require.Equal(t, obj, w.get("it"))
}

func TestAServerThatIgnoresVersionsStopsTheManager(t *testing.T) {
	for name, before := range map[string]bool{"at the takeover": true, "at the first write": false} {
		t.Run(name, func(t *testing.T) {
			w := newWidgets(t)
			if before {
				w.create("it")
			}
			_, r := launch(t, w.through(func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
				if req.Method == http.MethodPatch {
					body, err := io.ReadAll(req.Body)
					if err != nil {
						return nil, err
					}
					body = regexp.MustCompile(`"resourceVersion":"\d+",`).ReplaceAll(body, nil)
					body = bytes.Replace(body, []byte(`touched":"`), []byte(`touched":"`+string(uuid.NewUUID())), 1)
					req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
				}
				return next.RoundTrip(req)
			}), nil, w.config("10.0.0.0/16"))
			if !before {
				r.awaitLog("Took over")
				w.create("it")
			}
			<-r.done
			require.ErrorIs(t, r.err, ipam.ErrInvalid)
			require.ErrorContains(t, r.err, "make it conditional")
			r.err = nil
		})
	}
}

func TestTheFenceEndsWithAnyChangeToItsLease(t *testing.T) {
	w := newWidgets(t)
	store := storeOf(t, w.env.Config, w.config())
	for reason, change := range map[string]func(){
		"was deleted": func() { require.NoError(t, w.Delete(t.Context(), w.fence())) },
		"was edited or restored": func() {
			require.NoError(t, w.Patch(t.Context(), w.fence(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`))))
		},
		"restored": func() {
			backup := w.fence()
			require.NoError(t, w.Get(t.Context(), client.ObjectKeyFromObject(backup), backup))
			require.NoError(t, w.Delete(t.Context(), backup))
			backup.ResourceVersion = ""
			require.NoError(t, w.Create(t.Context(), backup))
		},
		"has the holder": func() {
			_, err := store.Fence(t.Context())
			require.NoError(t, err)
		},
	} {
		check, err := store.Fence(t.Context())
		require.NoError(t, err)
		require.NoError(t, check(t.Context()))
		change()
		for range 2 {
			require.ErrorIs(t, check(t.Context()), assign.ErrFenced)
			require.ErrorContains(t, check(t.Context()), reason)
		}
	}
}

func TestWorkersShareOnlyACheckThatStartsAfterThem(t *testing.T) {
	w := newWidgets(t)
	var slow atomic.Bool
	var reads atomic.Int32
	answered, deliver := make(chan struct{}), make(chan struct{})
	store := storeOf(t, w.through(func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(req)
		if strings.HasSuffix(req.URL.Path, "-fence") && reads.Add(1) > 0 && slow.Swap(false) {
			answered <- struct{}{}
			<-deliver
		}
		return response, err
	}), w.config())

	// whileReading has workers call check while an earlier call's answer is on its way.
	whileReading := func(meanwhile func(), want error) (shared int32) {
		check, err := store.Fence(t.Context())
		require.NoError(t, err)
		var arrived, workers sync.WaitGroup
		slow.Store(true)
		workers.Go(func() { _ = check(t.Context()) })
		<-answered
		meanwhile()
		reads.Store(0)
		for range 20 {
			arrived.Add(1)
			workers.Go(func() { assert.ErrorIs(t, check(waitingContext{t.Context(), sync.OnceFunc(arrived.Done)}), want) })
		}
		arrived.Wait()
		canceled, cancel := context.WithCancel(t.Context())
		cancel()
		require.ErrorIs(t, check(canceled), context.Canceled)
		deliver <- struct{}{}
		workers.Wait()
		return reads.Load()
	}
	require.Equal(t, int32(1), whileReading(func() {}, nil))
	require.Equal(t, int32(1), whileReading(func() { require.NoError(t, w.Delete(t.Context(), w.fence())) }, assign.ErrFenced))
}

// A waitingContext tells when its user begins to wait.
type waitingContext struct {
	context.Context
	waiting func()
}

func (c waitingContext) Done() <-chan struct{} {
	c.waiting()
	return c.Context.Done()
}
