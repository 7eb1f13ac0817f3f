package election

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"
)

// Margin is the least by which LeaseDuration must exceed RenewDeadline. A Lease stores
// its duration in whole seconds, and the standard lock also compares renewal times in them.
const Margin = 2 * time.Second

// ErrLost means that this replica's term is over. The process should exit, because
// what it knows may be out of date and the Lock cannot be acquired again.
var ErrLost = errors.New("leader election lost")

// Config names the Lease and sets its timings. Give the elector the same timings.
type Config struct {
	Namespace, Name string
	// LeaseDuration is how long other replicas wait after the leader's last renewal.
	LeaseDuration time.Duration
	// RenewDeadline is how long the leader may write after its last renewal.
	RenewDeadline time.Duration
}

// Lock is a resourcelock.Interface that knows whether this replica may write.
// It serves one term of leadership.
type Lock struct {
	leases   coordinationclient.LeaseInterface
	config   Config
	identity string

	acquired chan struct{}   // closed when the term starts
	term     context.Context // canceled when the term ends
	endTerm  context.CancelCauseFunc

	mu        sync.Mutex
	last      *coordinationv1.Lease // as last read or written; without a UID if it was missing
	notBefore time.Time             // until then, an earlier leader may be writing
	notAfter  time.Time             // from then on, a later leader may be writing
}

// New returns a Lock with a unique identity. The client should not share a rate limiter
// with the controller's other requests, or a busy leader will renew late.
func New(client coordinationclient.LeasesGetter, config Config) (*Lock, error) {
	if config.Namespace == "" || config.Name == "" {
		return nil, errors.New("election: the Lease needs a namespace and a name")
	}
	if config.RenewDeadline <= 0 || config.LeaseDuration < config.RenewDeadline+Margin {
		return nil, fmt.Errorf("election: the renew deadline (%s) must be positive, and at least %s less than the lease duration (%s)",
			config.RenewDeadline, Margin, config.LeaseDuration)
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("election: %w", err)
	}
	l := &Lock{
		leases:   client.Leases(config.Namespace),
		config:   config,
		identity: host + "_" + string(uuid.NewUUID()),
		acquired: make(chan struct{}),
	}
	l.term, l.endTerm = context.WithCancelCause(context.Background())
	return l, nil
}

// Held reports whether this replica may write: every earlier leader has
// stopped, and no later one can have started.
func (l *Lock) Held() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	return l.term.Err() == nil && !now.Before(l.notBefore) && now.Before(l.notAfter)
}

// Lead waits until this replica has the Lease and every earlier leader has stopped, and
// then calls work with a context that is canceled when the term ends. It returns nil if
// ctx is done, an error that wraps [ErrLost] if the term has ended, or else work's error.
func (l *Lock) Lead(ctx context.Context, work func(context.Context) error) error {
	workCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.term, cancel)()

	var err error
	if l.waitForTurn(workCtx) {
		err = work(workCtx)
	}
	select {
	case <-ctx.Done():
		return nil
	default:
	}
	if lost := context.Cause(l.term); lost != nil {
		return lost
	}
	return err
}

// waitForTurn reports false if ctx is done first.
func (l *Lock) waitForTurn(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-l.acquired:
	}
	l.mu.Lock()
	wait := time.Until(l.notBefore)
	l.mu.Unlock()
	if wait > 0 {
		klog.FromContext(ctx).Info("Waiting for any earlier leader to stop", "lock", l.Describe(), "wait", wait.Round(time.Second))
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

func (l *Lock) termStarted() bool {
	select {
	case <-l.acquired:
		return true
	default:
		return false
	}
}

// lose ends the term, and returns the first reason given.
func (l *Lock) lose(reason string) error {
	l.endTerm(fmt.Errorf("%w: Lease %s %s", ErrLost, l.Describe(), reason))
	return context.Cause(l.term)
}
