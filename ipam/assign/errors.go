package assign

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
)

// Errors that [Tracker.Propose] wraps, for use with [errors.Is]. Both are
// temporary. All other errors of this package wrap an [*ipam.Error], or the
// error of the function passed to [Tracker.Sync].
var (
	// ErrNotSynced means that no Sync has succeeded yet, so a block that is in
	// use could look free.
	ErrNotSynced = errors.New("assign: not synced")
	// ErrStale means that the object has been changed or deleted since it was
	// read, so a write based on it could not succeed.
	ErrStale = errors.New("assign: stale object")
	// ErrRewound means that Sync listed an older version of an object than was
	// known before it began: the store was restored, or the list came from a cache.
	ErrRewound = errors.New("assign: versions went back")
)

func errNotSynced(owner string) error {
	return fmt.Errorf("%w: cannot propose blocks for %q; call Sync first", ErrNotSynced, owner)
}

func errStale(o *Object, known *record) error {
	if known.Value.presence == deleted {
		return fmt.Errorf("%w: %q was deleted after version %d; stop reconciling it", ErrStale, o.Owner, o.Version)
	}
	return fmt.Errorf("%w: %q is at version %d, not %d; read it again", ErrStale, o.Owner, known.Value.version, o.Version)
}

func errNoOwner() error {
	return invalidf("owner", "is empty; give a key that is stable and never reused, such as a UID")
}

func invalidf(field, format string, args ...any) error {
	return withCause(&ipam.Error{Field: field}, ipam.ErrInvalid, fmt.Sprintf(format, args...))
}

// errTaken reports that obstacle, which lies in pool, keeps owner from b.
func errTaken(owner string, b ipnum.Block, obstacle *entry, pool string) error {
	holder, taken := obstacle.record.Owner, obstacle.block.Prefix()
	var reason string
	switch {
	case holder == owner:
		reason = fmt.Sprintf("another of its Wants was given %v; ask for each block once", taken)
	case obstacle.state == held:
		reason = fmt.Sprintf("%q holds %v; choose another block, or take it from that holder", holder, taken)
	case obstacle.state == pending:
		reason = fmt.Sprintf("%v is pending for %q; choose another block, or try again later", taken, holder)
	default:
		reason = fmt.Sprintf("%q gave up %v, which is cooling until %s; choose another block, or wait",
			holder, taken, obstacle.timer.until.Format("2006-01-02 15:04:05 MST"))
	}
	return withCause(&ipam.Error{Pool: pool, Holder: holder, Family: cidr.Family(b.Family)},
		ipam.ErrConflict, fmt.Sprintf("%q cannot claim %v: %s", owner, b.Prefix(), reason))
}

func withCause(err *ipam.Error, kind error, detail string) error {
	err.Err, err.Detail = kind, detail
	return err
}

// renameOwner makes an allocator's error name owner in place of a slot's key.
func renameOwner(err error, key, owner string) {
	if e := (*ipam.Error)(nil); errors.As(err, &e) {
		e.Detail = strings.Replace(e.Detail, strconv.Quote(key), strconv.Quote(owner), 1)
	}
}
