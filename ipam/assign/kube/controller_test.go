package kube_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func TestARefusedObjectIsWoken(t *testing.T) {
	for name, free := range map[string]func(*widgets){
		"by a deletion":        func(w *widgets) { w.delete("holder") },
		"by a block given up":  func(w *widgets) { w.patch("holder", `{"spec":{"idle":true}}`) },
		"by another program":   func(w *widgets) { w.patch("holder", `{"metadata":{"labels":{"other":"yes"}},"spec":null}`) },
		"by the holder's key":  func(w *widgets) { w.patch("holder", `{"spec":{"key":"k"}}`) },
		"by a change of pools": nil,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWidgets(t)
			cfg := w.config("10.0.0.0/24")
			cfg.ShareKey = func(obj widget) string {
				key, _, _ := unstructured.NestedString(obj.Object, "spec", "key")
				return key
			}
			cfg.Wants = func(_ context.Context, obj widget) ([]assign.Want, error) {
				if idle, _, _ := unstructured.NestedBool(obj.Object, "spec", "idle"); idle {
					return nil, nil
				}
				if free == nil {
					return []assign.Want{{}}, nil
				}
				return []assign.Want{{CIDRs: cidr.MustParseDualStack("10.0.0.0/24")}}, nil
			}
			w.create("holder", "10.0.0.0/24")
			c, _ := start(t, w.env.Config, cfg)
			waiting := w.object("waiting")
			waiting.Object["spec"] = map[string]any{"key": "k"}
			require.NoError(t, w.Create(t.Context(), waiting))
			w.requireRefused(waiting)
			if free == nil {
				require.NoError(t, c.SetPools(pools("10.0.0.0/23")))
				w.requireBlocks("waiting", "10.0.1.0/24")
				return
			}
			free(w)
			w.requireBlocks("waiting", "10.0.0.0/24")
		})
	}
}

func TestABlockCoolsBeforeItIsReused(t *testing.T) {
	w := newWidgets(t)
	cfg := w.config("10.0.0.0/24")
	cfg.ReuseDelay = 2 * time.Second
	w.create("holder", "10.0.0.0/24")
	start(t, w.env.Config, cfg)
	w.requireRefused(w.create("waiting"))
	deleted := time.Now()
	w.delete("holder")
	w.requireBlocks("waiting", "10.0.0.0/24")
	require.GreaterOrEqual(t, time.Since(deleted), cfg.ReuseDelay)
}

func TestATerminatingObjectKeepsItsBlockAndGetsNone(t *testing.T) {
	w := newWidgets(t)
	for _, obj := range []widget{w.create("holder", "10.0.0.0/24"), w.create("empty")} {
		w.patch(obj.GetName(), `{"metadata":{"finalizers":["example.com/hold"]}}`)
		w.delete(obj.GetName())
	}
	empty := w.get("empty")
	start(t, w.env.Config, w.config("10.0.0.0/24"))
	w.requireRefused(w.create("waiting"))
	w.patch("holder", `{"metadata":{"finalizers":null}}`)
	w.requireBlocks("waiting", "10.0.0.0/24")
	require.Equal(t, empty, w.get("empty"))
}

func TestTheManagersCacheCannotHideAHolder(t *testing.T) {
	w := newWidgets(t)
	w.create("hidden", "10.0.0.0/24")
	launch(t, w.env.Config, func(options *manager.Options) {
		options.Cache.DefaultLabelSelector = labels.SelectorFromSet(labels.Set{"only": "these"})
	}, w.config("10.0.0.0/16"))
	w.create("new")
	w.requireBlocks("new", "10.0.1.0/24")
}

func TestNothingHappensBeforeThereArePools(t *testing.T) {
	w := newWidgets(t)
	waiting := w.create("waiting")
	c, r := launch(t, w.env.Config, nil, w.config())
	eventually(t, "it waits", func() error { return equal("kube: waiting for SetPools", fmt.Sprint(c.Ready(nil))) })
	require.ErrorIs(t, c.SetPools(pools("10.0.0.0/25")), ipam.ErrInvalid)
	require.ErrorContains(t, c.Ready(nil), "SetPools")
	require.Equal(t, waiting, w.get("waiting"))

	require.NoError(t, c.SetPools(pools("10.0.0.0/16")))
	w.requireBlocks("waiting", "10.0.0.0/24")
	require.NotContains(t, r.logged(), "CIDRNotAvailable")
	require.Equal(t, "255", c.Usage()[0].Free.String())
	require.Equal(t, "pool-0", c.Blocks(waiting)[0].Pool)
}

func TestMoveLeavesADrainingPoolAndRepairsADuplicate(t *testing.T) {
	w := newWidgets(t)
	w.create("b", "10.0.0.0/24")
	c, _ := start(t, w.env.Config, w.config("10.0.0.0/16"))
	w.create("a", "10.0.0.0/24") // restored from a backup, say; b is the one to move, and has no event
	w.awaitBlocks("b", "10.0.1.0/24")
	w.requireBlocks("a", "10.0.0.0/24")

	drained := pools("10.0.0.0/16", "10.1.0.0/24")
	drained.Pools[0].Draining = true
	w.patch("a", `{"metadata":{"labels":{"other":"yes"}}}`)
	w.create("seen")
	w.requireBlocks("seen", "10.0.2.0/24")
	w.delete("seen")
	eventually(t, "it is gone", func() error { return equal(2, c.Usage()[0].Owners) })
	require.NoError(t, c.SetPools(drained))
	w.awaitBlocks("b", "10.1.0.0/24")
	w.requireBlocks("a", "10.0.0.0/24")
}

func TestBlocksThatCannotMoveAreReported(t *testing.T) {
	w := newWidgets(t)
	cfg := w.config("10.0.0.0/16")
	cfg.Immutable = true
	cfg.Wants = func(_ context.Context, obj widget) ([]assign.Want, error) {
		return make([]assign.Want, len(obj.GetName())), nil
	}
	foreign, big, small := w.create("foreign", "192.0.2.0/24"), w.create("big", "10.0.0.0/23"), w.create("small", "10.0.1.0/24")
	start(t, w.env.Config, cfg)
	assert.Contains(t, w.awaitEvent(t, foreign, "CIDRForeign"), "192.0.2.0/24")
	assert.Contains(t, w.awaitEvent(t, big, "CIDRConflict"), "10.0.0.0/23 overlaps 10.0.1.0/24 of "+w.name()+" lb-system/small/")
	assert.Contains(t, w.awaitEvent(t, small, "CIDRConflict"), "lb-system/big/")
	assert.Contains(t, w.requireRefused(w.create("xx")), "2 Wants for an Immutable kind")
	w.create("x")
	w.requireBlocks("x", "10.0.2.0/24")
	assert.Equal(t, foreign, w.get("foreign"), "it needs no touch")
}

func TestAnUnreadableBlockIsReportedAndKept(t *testing.T) {
	w := newWidgets(t)
	listed := w.create("listed", "10.0.0.0/24", "10.0.300.0/24")
	start(t, w.env.Config, w.config("10.0.0.0/16"))
	watched := w.create("watched", "nonsense", "10.0.1.0/24")
	w.create("good")
	w.requireBlocks("good", "10.0.2.0/24")
	for _, obj := range []widget{listed, watched} {
		w.awaitEvent(t, obj, "CIDRNotAvailable")
		w.requireBlocks(obj.GetName(), w.blocksOf(obj)...)
	}
}

func TestWantsThatFailKeepTheBlocksAndEndAFailedWrite(t *testing.T) {
	w := newWidgets(t)
	var failing atomic.Bool
	var writes atomic.Int32
	cfg := w.config("10.0.0.0/23")
	cfg.Wants = func(_ context.Context, obj widget) ([]assign.Want, error) {
		if failing.Load() && obj.GetName() != "waiting" {
			return nil, errors.New(strings.Repeat("é", 1000)) // too long for an Event
		}
		return []assign.Want{{}}, nil
	}
	holder := w.create("holder", "10.0.0.0/24")
	c, _ := start(t, w.through(func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(req.URL.Path, "/slow") && !isTouch(t, req) {
			writes.Add(1)
			return nil, errRefused
		}
		return next.RoundTrip(req)
	}), cfg)
	w.create("slow")
	eventually(t, "a write has failed", func() error { return equal(true, writes.Load() > 0) })
	w.requireRefused(w.create("waiting"))

	failing.Store(true)
	w.requireBlocks("waiting", "10.0.1.0/24")
	c.Enqueue(client.ObjectKeyFromObject(holder))
	assert.Contains(t, w.awaitEvent(t, holder, "CIDRNotAvailable"), "ééé")
	w.requireBlocks("holder", "10.0.0.0/24")
}

func TestWantsThatFailKeepABlockThatIsWrittenTwice(t *testing.T) {
	w := newWidgets(t)
	cfg := w.config("10.0.0.0/23")
	cfg.Wants = func(context.Context, widget) ([]assign.Want, error) { return nil, errors.New("no answer") }
	holder := w.create("holder", "10.0.0.0/24", "10.0.0.0/24")
	start(t, w.env.Config, cfg)
	note := w.awaitEvent(t, holder, "CIDRNotAvailable")
	assert.Contains(t, note, "no answer")
	assert.NotContains(t, note, "conflict")
}

func isTouch(t *testing.T, req *http.Request) bool {
	body, err := req.GetBody()
	require.NoError(t, err)
	patch, err := io.ReadAll(body)
	require.NoError(t, err)
	return !strings.Contains(string(patch), "blocks")
}

func TestReportSetsACondition(t *testing.T) {
	t.Parallel()
	w := defineWidgets(t, sharedCluster(t), "status", "{status: {}}")
	cfg := w.config("10.0.0.0/24")
	var calls atomic.Int32
	cfg.Report = func(ctx context.Context, obj widget, refusal error) error {
		if calls.Add(1) == 1 {
			return errRefused // and so it is called again
		}
		phase := fmt.Sprint(len(w.blocksOf(obj)), " ", errors.Is(refusal, ipam.ErrExhausted))
		if was, _, _ := unstructured.NestedString(obj.Object, "status", "phase"); was == phase {
			return nil
		}
		return errors.Join(unstructured.SetNestedField(obj.Object, phase, "status", "phase"), w.Status().Update(ctx, obj))
	}
	awaitPhase := func(name, want string) {
		eventually(t, name+" has its phase", func() error {
			phase, _, _ := unstructured.NestedString(w.get(name).Object, "status", "phase")
			return equal(want, phase)
		})
	}
	start(t, w.env.Config, cfg)
	w.create("first")
	awaitPhase("first", "1 false")
	w.create("second")
	awaitPhase("second", "0 true")
	w.delete("first")
	awaitPhase("second", "1 false")
}

func TestEverythingIsListedAgainInPages(t *testing.T) {
	w := newWidgets(t)
	cfg := w.config("10.0.0.0/16")
	cfg.SyncPeriod = 100 * time.Millisecond
	for i := range 5 {
		w.create(fmt.Sprint("holder-", i), fmt.Sprintf("10.0.%d.0/24", i))
	}
	var expired atomic.Bool
	_, r := start(t, w.through(func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		query := req.URL.Query()
		switch {
		case query.Has("watch"): // it never has an event
			silent, _ := io.Pipe()
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: silent}, nil
		case query.Has("continue") && !expired.Swap(true):
			return &http.Response{StatusCode: http.StatusGone, Body: http.NoBody}, nil
		case query.Has("limit"):
			query.Set("limit", "2")
			req.URL.RawQuery = query.Encode()
		}
		return next.RoundTrip(req)
	}), cfg)
	require.True(t, expired.Load())
	w.delete("holder-3")
	r.awaitLog("Released by sync")
	w.create("new")
	w.requireBlocks("new", "10.0.3.0/24")
}
