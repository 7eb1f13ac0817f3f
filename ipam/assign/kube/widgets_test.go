package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/kube"
)

type widget = *unstructured.Unstructured

// widgets are a custom kind that one test has to itself. Their blocks are in the
// spec, unless the test says otherwise.
type widgets struct {
	*cluster
	t     *testing.T
	kind  string
	field string
}

var kinds atomic.Int32

func newWidgets(t *testing.T) *widgets {
	t.Parallel()
	return defineWidgets(t, sharedCluster(t), "spec", "{}")
}

func defineWidgets(t *testing.T, c *cluster, field, subresources string) *widgets {
	w := &widgets{cluster: c, t: t, kind: fmt.Sprint("Widget", kinds.Add(1)), field: field}
	var crd unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: %[3]s
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
`, w.kind, w.name(), subresources), &crd))
	require.NoError(t, c.Create(t.Context(), &crd))
	w.awaitServed()
	return w
}

func (w *widgets) awaitServed() {
	eventually(w.t, "the kind is served", func() error { return w.List(w.t.Context(), w.emptyList()) })
}

// name is that of the Controller.
func (w *widgets) name() string { return strings.ToLower(w.kind) }

func (w *widgets) object(name string) widget {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion("example.com/v1")
	obj.SetKind(w.kind)
	if name != "" {
		obj.SetNamespace(namespace)
		obj.SetName(name)
	}
	return obj
}

func (w *widgets) emptyList() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(w.object("").GroupVersionKind())
	return list
}

// pools gives the lowest free block, so that one freed too early shows at once.
func pools(ranges ...string) (cfg ipam.Config) {
	for i, text := range ranges {
		cfg.Pools = append(cfg.Pools, ipam.Pool{Name: fmt.Sprint("pool-", i), Ranges: []cidr.Range{cidr.MustParseRange(text)}, Order: ipam.Lowest})
	}
	return cfg
}

// config gives each widget one block, unless it has the label "other".
func (w *widgets) config(ranges ...string) kube.Config[widget] {
	return kube.Config[widget]{
		Name: w.name(), Namespace: namespace, For: w.object(""), Pools: pools(ranges...),
		Read: func(obj widget) ([]netip.Prefix, bool) {
			return kube.ParseBlocks(w.blocksOf(obj)...), obj.GetLabels()["other"] == ""
		},
		Write:      w.setBlocks,
		Wants:      func(context.Context, widget) ([]assign.Want, error) { return []assign.Want{{Move: true}}, nil },
		SyncPeriod: time.Hour, // so that a sync hides no missed wake-up
	}
}

func (w *widgets) blocksOf(obj widget) []string {
	texts, _, _ := unstructured.NestedStringSlice(obj.Object, w.field, "blocks")
	return texts
}

func (w *widgets) setBlocks(obj widget, blocks []netip.Prefix) {
	var texts []string
	for _, b := range blocks {
		texts = append(texts, b.String())
	}
	_ = unstructured.SetNestedStringSlice(obj.Object, texts, w.field, "blocks")
}

func (w *widgets) create(name string, blocks ...string) widget {
	w.t.Helper()
	obj := w.object(name)
	if len(blocks) > 0 {
		require.NoError(w.t, unstructured.SetNestedStringSlice(obj.Object, blocks, w.field, "blocks"))
	}
	require.NoError(w.t, w.Create(w.t.Context(), obj))
	return obj
}

func (w *widgets) get(name string) widget {
	w.t.Helper()
	obj := w.object(name)
	require.NoError(w.t, w.Get(w.t.Context(), client.ObjectKeyFromObject(obj), obj))
	return obj
}

func (w *widgets) patch(name, patch string) {
	w.t.Helper()
	require.NoError(w.t, w.Patch(w.t.Context(), w.object(name), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (w *widgets) delete(name string) {
	w.t.Helper()
	require.NoError(w.t, w.Delete(w.t.Context(), w.object(name)))
}

// requireBlocks waits until the widget has blocks, and requires that they are want.
func (w *widgets) requireBlocks(name string, want ...string) {
	w.t.Helper()
	eventually(w.t, name+" has blocks", func() error { return equal(true, len(w.blocksOf(w.get(name))) > 0) })
	require.Equal(w.t, want, w.blocksOf(w.get(name)), name)
}

func (w *widgets) awaitBlocks(name string, want ...string) {
	w.t.Helper()
	eventually(w.t, name+" has its blocks", func() error { return equal(fmt.Sprint(want), fmt.Sprint(w.blocksOf(w.get(name)))) })
}

// requireRefused requires that obj was refused and has no blocks, and returns why.
func (w *widgets) requireRefused(obj widget) (note string) {
	w.t.Helper()
	note = w.awaitEvent(w.t, obj, "CIDRNotAvailable")
	require.Empty(w.t, w.blocksOf(w.get(obj.GetName())))
	return note
}

func (w *widgets) fence() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: w.name() + "-fence"}}
}

var errRefused = errors.New("the test refuses this request")
