package assign

import (
	"errors"
	"fmt"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/ipnum"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/internal/engine"
)

// Errors that a [Tracker] wraps, for use with [errors.Is]. All of its other errors
// wrap an [*ipam.Error], or the error of the function passed to [Tracker.Sync].
var (
	// ErrNotSynced means that no Sync has succeeded yet, or none since
	// ErrRewound, so a block that is in use could look free.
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

func errStale(o *Object, known record) error {
	if known.Value.presence == deleted {
		return fmt.Errorf("%w: %q was deleted after version %d; stop reconciling it", ErrStale, o.Owner, o.Version)
	}
	return fmt.Errorf("%w: %q is at version %d, not %d; read it again", ErrStale, o.Owner, known.Value.version, o.Version)
}

func errRewound(o *Object, known uint64) error {
	return fmt.Errorf("%w: %q is listed at version %d, after version %d was seen; list from the store and not a cache, or make a new Tracker if the store was restored",
		ErrRewound, o.Owner, o.Version, known)
}

func errNoOwner() error { return (*ipam.Error)(engine.ErrorNoOwner()) }

func invalidf(field, format string, args ...any) error {
	return (*ipam.Error)(engine.Invalidf(field, format, args...))
}

// invalidObject returns an ErrInvalid about a field of owner's object.
func invalidObject(owner, field, format string, args ...any) *ipam.Error {
	err := engine.Invalidf(field, format, args...)
	err.Holder = owner
	return (*ipam.Error)(err)
}

func errInvalidBlock(o *Object, i int) *ipam.Error {
	return invalidObject(o.Owner, "blocks", "an address that %q uses could be given away, since its prefix %d of %d %s",
		o.Owner, i+1, len(o.Blocks), ipnum.WhyInvalid(o.Blocks[i]))
}

func errAmbiguous(o *Object) *ipam.Error {
	return invalidObject(o.Owner, "version", "%q was seen at version %d with other blocks or another share key; give a version that rises with every write, such as resourceVersion and not generation",
		o.Owner, o.Version)
}

func errListedTwice(owner string) error {
	return invalidObject(owner, "owner", "%q is listed twice, with different blocks; give each object a key of its own, such as a UID", owner)
}

// errTaken reports that an entry keeps owner from b.
func (x *index) errTaken(owner string, b ipnum.Block, obstacle entryID) *engine.Error {
	e := x.entries.at(obstacle)
	holder, taken := x.recordOf(e).Owner, e.block().Prefix()
	var reason string
	switch {
	case holder == owner:
		reason = fmt.Sprintf("another of its Wants was given %v; ask for each block once", taken)
	case e.state == held:
		reason = fmt.Sprintf("%q holds %v; choose another block, or take it from that holder", holder, taken)
	case e.state == pending:
		reason = fmt.Sprintf("%v is pending for %q; choose another block, or try again later", taken, holder)
	default:
		reason = fmt.Sprintf("%q gave up %v, which is cooling until %s; choose another block, or wait",
			holder, taken, x.timers.at(obstacle).until.Format("2006-01-02 15:04:05 MST"))
	}
	err := engine.Errorf(ipam.ErrConflict, "%q cannot claim %v: %s", owner, b.Prefix(), reason)
	err.Pool, _ = x.space.Describe(e.pool)
	err.Holder, err.Family = holder, cidr.Family(b.Family)
	return err
}
