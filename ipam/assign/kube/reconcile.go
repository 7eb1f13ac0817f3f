package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func (s *session[T]) reconcile(ctx context.Context, key string) (reconcile.Result, error) {
	leader := s.leader.Load()
	cached, ok := s.get(key)
	if leader == nil || !s.watching.Load() || !ok {
		return reconcile.Result{}, nil // the takeover, or the next watch, enqueues every object
	}
	switch err := s.serve(ctx, leader, cached); {
	case errors.Is(err, assign.ErrFenced):
		return reconcile.Result{RequeueAfter: s.fenced(leader, err)}, nil
	case errors.Is(err, assign.ErrStale), errors.Is(err, assign.ErrNotSynced), apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: time.Second}, nil // the newer version's event usually comes sooner
	default:
		return reconcile.Result{}, err
	}
}

// serve returns an error if the object has to be tried again. A refusal is none.
func (s *session[T]) serve(ctx context.Context, leader *assign.Leader[T], cached T) error {
	if _, managed := s.config.Read(cached); !managed {
		return nil
	}
	o, final, err := s.store.Describe(cached)
	if err != nil {
		return err
	}
	if final {
		return s.report(ctx, copyOf(cached), nil)
	}

	key := keyOf(cached)
	s.setWaiting(key, true) // first, or a block could come free unnoticed just after a refusal
	wants, wantsErr := s.wants(ctx, cached)
	if wantsErr != nil {
		wants = exactly(o.Blocks) // which still ends the blocks of a failed write
	}
	var obj T
	s.wakeIfFreed(o.Owner, func() { obj, err = leader.Ensure(ctx, copyOf(cached), wants...) })
	if err != nil && !isRefusal(err) {
		return err
	}
	if obj.GetResourceVersion() != cached.GetResourceVersion() {
		blocks, _ := s.config.Read(obj)
		s.log.Info("Assigned", "object", key, "blocks", blocks)
	}

	retryWants := wantsErr
	if errors.Is(wantsErr, reconcile.TerminalError(nil)) {
		retryWants, wantsErr = nil, cmp.Or(errors.Unwrap(wantsErr), wantsErr) // the word is not for users
	}
	refusal := errors.Join(wantsErr, err)
	if refusal == nil {
		s.setWaiting(key, false)
	}
	return errors.Join(retryWants, s.report(ctx, obj, refusal))
}

func (s *session[T]) wants(ctx context.Context, cached T) ([]assign.Want, error) {
	wants, err := s.config.Wants(ctx, copyOf(cached))
	if err == nil && s.config.Immutable && len(wants) > 1 {
		err = invalidf("wants", "returned %d Wants for an Immutable kind, which could be left with a part of them; return one", len(wants))
	}
	return wants, err
}

// exactly returns the Wants that blocks satisfy.
func exactly(blocks []netip.Prefix) (wants []assign.Want) {
	seen := map[cidr.DualStack]bool{} // a second Want for a block would be refused
	for _, b := range blocks {
		if exact, err := cidr.NewDualStack(b); err == nil && !seen[exact] {
			seen[exact] = true
			wants = append(wants, assign.Want{CIDRs: exact})
		}
	}
	return wants
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*ipam.Error](err)
	return ok && !isBrokenStore(err)
}

// report tells the user how obj stands.
func (s *session[T]) report(ctx context.Context, obj T, refusal error) error {
	if refusal != nil {
		s.Warn(obj, "CIDRNotAvailable", refusal.Error())
	}
	for _, b := range s.tracker.Blocks(ownerOf(obj)) {
		if b.Pending || isCooling(b) {
			continue
		}
		if b.Status == ipam.Foreign {
			s.Warn(obj, "CIDRForeign", fmt.Sprintf("%s is reserved or in no pool; it stays taken while this object has it", b.Prefix))
		}
		others := s.tracker.Blocks(b.Conflict)
		if i := slices.IndexFunc(others, func(other assign.Block) bool { return other.Prefix.Overlaps(b.Prefix) }); i >= 0 {
			s.Warn(obj, "CIDRConflict", fmt.Sprintf("%s overlaps %s of %s %s; move or re-create one of the two",
				b.Prefix, others[i].Prefix, s.store.singular, b.Conflict))
		}
	}
	if s.config.Report == nil {
		return nil
	}
	return s.config.Report(ctx, obj, refusal)
}

// Warn records a warning Event for obj, unless it has recorded the same one in the
// last half hour. It is for Config.Report, which is called again and again.
func (c *Controller[T]) Warn(obj T, reason, note string) {
	key := [3]string{string(obj.GetUID()), reason, note}
	if _, ok := c.reported.Get(key); ok {
		return
	}
	c.reported.Set(key, nil, 30*time.Minute)
	c.log.Info("Warning", "object", keyOf(obj), "reason", reason, "note", note)
	const limit = 1024 // of the API, in bytes
	c.events.Eventf(obj, nil, corev1.EventTypeWarning, reason, "AssignCIDRs", "%s", strings.ToValidUTF8(note[:min(len(note), limit)], ""))
}

func (s *session[T]) logFor(key *string) logr.Logger {
	if key == nil {
		return s.log
	}
	return s.log.WithValues("object", *key)
}
