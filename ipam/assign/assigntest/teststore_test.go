package assigntest_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/assigntest"
)

type object = assigntest.Object

var blocks = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24"), netip.MustParsePrefix("fd00::/64")}

// A world is a store of pointers, with at most one planted fault.
type world struct {
	assigntest.Store
	fault   string
	term    int // 0 while the fence is deleted
	terms   int
	touched map[string]bool
	// calls counts down to the call that fails.
	calls int
}

func (w *world) fail() error {
	if w.calls--; w.calls == 0 {
		return assert.AnError
	}
	return nil
}

func (w *world) fixture() assigntest.Fixture[*object] {
	return assigntest.Fixture[*object]{
		Open: func() (assign.Store[*object], error) { return &handle{world: w}, w.fail() },
		Create: func(name string) (*object, error) {
			obj := w.Put(object{Name: name, Final: w.fault == "a new object is final"})
			return &obj, w.fail()
		},
		Delete: func(obj *object) error {
			if w.fault != "deleted objects are listed" {
				w.Delete(obj.Name)
			}
			return w.fail()
		},
		DeleteFence: func() error {
			if w.term = 0; w.fault == "the fence counts from 1 again" {
				w.terms = 0
			}
			return w.fail()
		},
		Blocks: blocks,
	}
}

// A handle is one process's view of a world.
type handle struct {
	*world
	cached []*object
	fences int
}

func (h *handle) Describe(obj *object) (assign.Object, bool, error) {
	o, final, _ := h.Store.Describe(*obj)
	if h.fault == "the name is the owner" {
		o.Owner = obj.Name
	}
	return o, final || h.fault == "blocks are final" && len(o.Blocks) > 0, h.fail()
}

func (h *handle) List(ctx context.Context) (listed []*object, err error) {
	if h.fault == "lists are cached" && h.cached != nil {
		return h.cached, nil
	}
	objects, err := h.Store.List(ctx)
	if h.fault == "only one object is listed" {
		objects = objects[:min(1, len(objects))]
	}
	for _, obj := range objects {
		if h.fault != "only holders are listed" || len(obj.Blocks) > 0 {
			listed = append(listed, &obj)
		}
	}
	h.cached = listed
	return listed, errors.Join(err, h.fail())
}

func (h *handle) Write(ctx context.Context, obj *object, blocks []netip.Prefix) (*object, error) {
	_, exists := h.Get(obj.Name)
	switch {
	case h.fault == "writes are unconditional", h.fault == "a write creates the object again" && !exists:
		written := h.Put(object{Name: obj.Name, Blocks: blocks})
		return &written, nil
	case h.fault == "a write of the same blocks is skipped" && slices.Equal(blocks, obj.Blocks):
		return obj, nil
	case h.fault == "only one block is stored":
		blocks = blocks[:min(1, len(blocks))]
	}
	written, err := h.Store.Write(ctx, *obj, blocks)
	if other, ok := h.Get("bystander"); ok && err == nil && h.fault == "a write reaches other objects" {
		other.Blocks = blocks
		h.Put(other)
	}
	if err == nil && h.fault == "a write modifies its argument" {
		*obj = written
	}
	if err != nil && h.fault == "a conflict is not ErrStale" {
		err = errors.New("conflict")
	}
	return h.result(&written, err)
}

func (h *handle) Touch(ctx context.Context, obj *object) (*object, error) {
	current, _ := h.Get(obj.Name)
	switch {
	case h.fault == "a touch works once" && h.touched[obj.UID] && current.Version == obj.Version:
		return obj, nil
	case h.fault == "a touch clears the blocks":
		return h.Write(ctx, obj, nil)
	case h.fault == "touches are unconditional":
		obj = &current
	}
	h.touched[obj.UID] = true
	written, err := h.Store.Touch(ctx, *obj)
	return h.result(&written, err)
}

func (h *handle) result(obj *object, err error) (*object, error) {
	if failure := h.fail(); failure != nil {
		return nil, failure
	}
	return obj, err
}

func (h *handle) Fence(context.Context) (func(context.Context) error, error) {
	if h.fault == "there is no check" {
		return nil, nil
	}
	h.terms++
	h.fences++
	h.term = h.terms
	term, fences := h.term, h.fences
	return func(context.Context) error {
		holds := h.term == term
		switch h.fault {
		case "the fence is in memory":
			holds = h.fences == fences
		case "a deleted fence holds":
			holds = holds || h.term == 0
		case "the fence never holds":
			holds = false
		}
		if err := h.fail(); err != nil || holds {
			return err
		}
		return assign.ErrFenced
	}, h.fail()
}

func TestTestStoreFindsEachFault(t *testing.T) {
	for fault, want := range map[string]string{
		"":                                      "",
		"blocks are final":                      "",
		"a new object is final":                 "not to be final",
		"the name is the owner":                 "a deleted object: the next object has its owner",
		"lists are cached":                      "from the store itself",
		"only holders are listed":               "List has [], want",
		"only one object is listed":             "two objects: List has [], want",
		"a write reaches other objects":         "two objects: after a Write to another object",
		"deleted objects are listed":            "a deleted object: ",
		"writes are unconditional":              "to a stale version succeeded",
		"a write creates the object again":      "a deleted object: a Write",
		"a write of the same blocks is skipped": "a Write of [] to a stale version succeeded",
		"only one block is stored":              "Write: it left the blocks [10.0.0.0/24]",
		"a write modifies its argument":         "Write: it modified its argument",
		"a conflict is not ErrStale":            `must fail with "assign: stale object", not: conflict`,
		"a touch works once":                    "the version must rise",
		"a touch clears the blocks":             "the Touch that followed: it left the blocks []",
		"touches are unconditional":             "a Touch of a stale version succeeded",
		"there is no check":                     "Fence: it returned no check",
		"the fence never holds":                 "Fence: the newest check failed",
		"the fence is in memory":                "after the fence was taken again, succeeded",
		"the fence counts from 1 again":         "after the fence was taken again, succeeded",
		"a deleted fence holds":                 "after the fence was deleted, succeeded",
	} {
		t.Run(fault, func(t *testing.T) {
			w := &world{fault: fault, touched: map[string]bool{}}
			err := assigntest.TestStore(t.Context(), w.fixture())
			if want != "" {
				require.ErrorContains(t, err, want)
				return
			}
			require.NoError(t, err)
			_, left := w.Get("it")
			require.False(t, left)
		})
	}
}

func TestTestStoreHidesNoError(t *testing.T) {
	for call := 1; ; call++ {
		w := &world{calls: call, touched: map[string]bool{}}
		err := assigntest.TestStore(t.Context(), w.fixture())
		if w.calls > 0 {
			require.NoError(t, err)
			require.Greater(t, call, 100)
			return
		}
		require.ErrorIs(t, err, assert.AnError, "call %d", call)
	}
}

func TestTestStoreNeedsAWholeFixture(t *testing.T) {
	require.ErrorIs(t, assigntest.TestStore(t.Context(), assigntest.Fixture[object]{}), ipam.ErrInvalid)
}

func TestStoreSharesNoSlice(t *testing.T) {
	var s assigntest.Store
	given := slices.Clone(blocks)
	put := s.Put(object{Name: "it", Blocks: given})
	got, _ := s.Get("it")
	listed, err := s.List(t.Context())
	require.NoError(t, err)
	for _, shared := range [][]netip.Prefix{given, put.Blocks, got.Blocks, listed[0].Blocks} {
		clear(shared)
	}
	got, _ = s.Get("it")
	require.Equal(t, fmt.Sprint(blocks), fmt.Sprint(got.Blocks))
}

func TestStoreStopsWhenTheContextIsDone(t *testing.T) {
	var s assigntest.Store
	obj := s.Put(object{Name: "it"})
	check, err := s.Fence(t.Context())
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, listErr := s.List(ctx)
	_, writeErr := s.Write(ctx, obj, blocks)
	_, fenceErr := s.Fence(ctx)
	for _, err := range []error{listErr, writeErr, fenceErr, check(ctx)} {
		require.ErrorIs(t, err, context.Canceled)
	}
	require.NoError(t, check(t.Context()))
}
