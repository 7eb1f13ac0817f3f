package election

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// durationAnnotation repeats the lease duration of the last Lock that held the Lease.
const durationAnnotation = "election.example.com/lease-duration"

// This file has the methods that the elector calls, one at a time.
var _ resourcelock.Interface = (*Lock)(nil)

// Identity returns the name under which this replica holds the Lease.
func (l *Lock) Identity() string { return l.identity }

// Describe returns the Lease's namespace and name.
func (l *Lock) Describe() string { return l.config.Namespace + "/" + l.config.Name }

// RecordEvent does nothing.
func (l *Lock) RecordEvent(string) {}

// Get reads the Lease for the elector, which restarts its expiry timer when the bytes change.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	ctx, cancel := l.requestContext(ctx)
	defer cancel()
	lease, err := l.leases.Get(ctx, l.config.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease = &coordinationv1.Lease{}
	} else if err != nil {
		return nil, nil, err
	}
	if lost := l.observe(lease); lost != nil {
		return nil, nil, lost // and not NotFound, on which the elector would create the Lease
	}
	if err != nil {
		return nil, nil, err
	}
	spec, err := json.Marshal(lease.Spec)
	return recordOf(lease), append(spec, lease.UID...), err
}

// Create creates the Lease for the elector.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if lost := context.Cause(l.term); lost != nil {
		return lost
	}
	ctx, cancel := l.requestContext(ctx)
	defer cancel()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: l.config.Namespace, Name: l.config.Name}}
	lease, err := l.leases.Create(ctx, l.withRecord(lease, record), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return l.renewed(lease, record)
}

// Update acquires, renews or releases the Lease for the elector.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	releasing := record.HolderIdentity != l.identity
	lease, err := l.beginUpdate(releasing)
	if err != nil {
		return err
	}
	ctx, cancel := l.requestContext(ctx)
	defer cancel()
	lease, err = l.leases.Update(ctx, l.withRecord(lease, record), metav1.UpdateOptions{})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The Lease has changed or is gone. The elector's next Get tells how, but may be slow.
		l.mu.Lock()
		defer l.mu.Unlock()
		l.notAfter = time.Time{}
	}
	if err != nil || releasing {
		return err
	}
	return l.renewed(lease, record)
}

// requestContext leaves time for a second try, so that one hung request does not end the term.
func (l *Lock) requestContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, l.config.RenewDeadline/2)
}

// beginUpdate returns a copy of the Lease to update, or the reason not to.
func (l *Lock) beginUpdate(releasing bool) (*coordinationv1.Lease, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lost := context.Cause(l.term)
	retryingRelease := releasing && errors.Is(lost, errReleased)
	switch {
	case lost != nil && !retryingRelease:
		return nil, lost
	case l.last == nil:
		return nil, errors.New("election: Update called before Get or Create")
	case releasing:
		l.endTerm(errReleased)
		if time.Now().Before(l.notBefore) {
			// A release would tell the next leader that it need not wait.
			return nil, errors.New("election: leaving the Lease to expire, because an earlier leader may still be writing")
		}
	}
	return l.last.DeepCopy(), nil
}

var errReleased = fmt.Errorf("%w: this replica is stopping, or could not renew the Lease", ErrLost)

// renewed records a successful write of this replica's record.
func (l *Lock) renewed(lease *coordinationv1.Lease, record resourcelock.LeaderElectionRecord) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil || l.last.UID != lease.UID { // the write created the Lease
		if l.termStarted() {
			return l.lose("was deleted")
		}
		l.waitOut(lease)
	}
	l.last = lease
	// The elector took RenewTime from the monotonic clock before the request was sent.
	l.notAfter = record.RenewTime.Add(l.config.RenewDeadline)
	if !l.termStarted() {
		close(l.acquired)
	}
	return nil
}

// observe records a Lease that was read, and returns an error if it ends this replica's term.
func (l *Lock) observe(lease *coordinationv1.Lease) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	continues := l.last != nil && l.last.UID == lease.UID && !isOlder(lease, l.last)
	switch {
	case l.termStarted():
		if reason := l.lossReason(lease); reason != "" {
			return l.lose(reason)
		}
	case continues && equality.Semantic.DeepEqual(l.last.Spec, lease.Spec):
		// The Lease is running out.
	case isReleased(lease) && (continues || l.last == nil):
		l.notBefore = time.Time{}
	default:
		l.waitOut(lease)
	}
	l.last = lease
	return nil
}

// lossReason returns "" if lease still stands for this replica's term.
func (l *Lock) lossReason(lease *coordinationv1.Lease) string {
	record := recordOf(lease)
	switch {
	case lease.UID != l.last.UID:
		return "was deleted"
	case record.HolderIdentity != l.identity:
		return fmt.Sprintf("has the holder %q", record.HolderIdentity)
	case record.LeaderTransitions != recordOf(l.last).LeaderTransitions:
		return "has had another holder"
	case isOlder(lease, l.last):
		return "was restored from a backup"
	}
	return ""
}

// waitOut assumes that a leader renewed just before the Lease changed from l.last to lease.
// The change may have been an edit or a deletion, so the old Lease counts as well as the new.
func (l *Lock) waitOut(lease *coordinationv1.Lease) {
	wait := l.writeWindow(lease)
	if l.last != nil {
		wait = max(wait, l.writeWindow(l.last))
	}
	if until := time.Now().Add(wait); until.After(l.notBefore) {
		l.notBefore = until
	}
}

// writeWindow bounds how long the last holder of lease may write after a renewal. The spec may
// have been edited, so a duration shorter than this replica's is believed only from the annotation.
func (l *Lock) writeWindow(lease *coordinationv1.Lease) time.Duration {
	window, err := time.ParseDuration(lease.Annotations[durationAnnotation])
	if err != nil {
		window = l.config.LeaseDuration
	}
	return max(window, durationOf(lease))
}

// withRecord stores record in lease.
func (l *Lock) withRecord(lease *coordinationv1.Lease, record resourcelock.LeaderElectionRecord) *coordinationv1.Lease {
	if record.HolderIdentity == l.identity {
		// Other replicas must wait as long as Held assumes, whatever the elector was told.
		duration := l.config.LeaseDuration.Truncate(time.Second)
		record.LeaseDurationSeconds = int(duration.Seconds())
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, durationAnnotation, duration.String())
	}
	lease.Spec = resourcelock.LeaderElectionRecordToLeaseSpec(&record)
	return lease
}

func isOlder(a, b *coordinationv1.Lease) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order < 0
}

// isReleased recognizes what the elector writes when it stops: no holder, and a duration of one
// second. Clearing only the holder, as with kubectl patch, does not stop the leader.
func isReleased(lease *coordinationv1.Lease) bool {
	return recordOf(lease).HolderIdentity == "" && durationOf(lease) == time.Second
}

func durationOf(lease *coordinationv1.Lease) time.Duration {
	return time.Duration(recordOf(lease).LeaseDurationSeconds) * time.Second
}

func recordOf(lease *coordinationv1.Lease) *resourcelock.LeaderElectionRecord {
	return resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec)
}
