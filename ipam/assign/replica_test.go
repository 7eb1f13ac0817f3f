package assign_test

import (
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// A replica is a simulated controller. It follows the package comment's rules,
// unless the simulation has a fault.
type replica struct {
	*simulation
	tracker   *assign.Tracker
	cache     map[string]row
	events    []row
	untouched []string // what it must still touch, since it was elected
	term      int      // in which it was last elected
	loaded    bool     // it has synced since then, and believes that it leads
	listing   bool
}

func (r *replica) object(from row) assign.Object {
	o := assign.Object{Owner: from.uid, Version: from.version, Blocks: from.blocks, ShareKey: from.shareKey}
	switch r.fault {
	case generationAsVersion:
		o.Version = from.generation
	case arrivalOrderAsVersion:
		r.arrivals++
		o.Version = r.arrivals
	case oneKeyForAll:
		o.ShareKey = "all"
	}
	return o
}

func (r *replica) remember(event row) {
	if event.deleted {
		delete(r.cache, event.uid)
	} else {
		r.cache[event.uid] = event
	}
}

func (r *replica) handle(event row) {
	if event.deleted {
		r.tracker.Forget(event.uid)
	} else {
		r.check(r.tracker.Observe(r.object(event)))
	}
}

// deliver passes on an event, which may be out of order, repeated or lost. The
// cache may get it without the handler, and the other way around.
func (r *replica) deliver() {
	if len(r.events) == 0 {
		return
	}
	i := pick(r.dice, 0, 0, 0, r.below(len(r.events)))
	event := r.events[i]
	if !r.oneIn(8) {
		r.events = slices.Delete(r.events, i, i+1)
	}
	if !r.oneIn(8) {
		r.remember(event)
	}
	if !r.oneIn(8) {
		r.handle(event)
	}
}

// sync lets anything happen just before and after the store is read.
func (r *replica) sync(meanwhile func(), fails bool) {
	if r.listing {
		return
	}
	r.listing = true
	defer func() { r.listing = false }()
	touchedAll, term := len(r.untouched) == 0, r.term
	_, err := r.tracker.Sync(func() (objects []assign.Object, _ error) {
		meanwhile()
		rows := r.store.rows
		if r.fault == syncFromCache {
			rows = r.cache
		}
		for _, uid := range slices.Sorted(maps.Keys(rows)) {
			if r.fault != listOnlyHolders || len(rows[uid].blocks) > 0 {
				objects = append(objects, r.object(rows[uid]))
			}
		}
		if meanwhile(); fails {
			return objects[:len(objects)/2], assert.AnError
		}
		return objects, nil
	})
	r.loaded = r.loaded || err == nil && touchedAll && term == r.term && r == r.leader
}

// prepare takes the next step of a takeover.
func (r *replica) prepare(meanwhile func()) {
	if len(r.untouched) == 0 {
		r.sync(meanwhile, r.oneIn(8))
		return
	}
	if current, ok := r.store.rows[r.untouched[0]]; ok {
		r.store.put(current)
	}
	r.untouched = r.untouched[1:]
}

// plan returns the blocks of read to keep, those to keep only until they can be
// replaced, and what is missing.
func (r *replica) plan(read row) (keep, outdated []netip.Prefix, wants []assign.Want) {
	blocks, missing := r.tracker.Blocks(read.uid), read.counts
	for _, p := range read.blocks {
		active := slices.ContainsFunc(blocks, func(b assign.Block) bool { return b.Prefix == p && b.Status == ipam.Active })
		switch {
		case p == read.exact:
			keep = append(keep, p)
		case active && missing[familyIndex(p)] > 0:
			keep = append(keep, p)
			missing[familyIndex(p)]--
		case !active:
			outdated = append(outdated, p)
		}
	}
	both := min(missing[0], missing[1])
	wants = slices.Concat(
		slices.Repeat([]assign.Want{of(cidr.IPv4, cidr.IPv6)}, both),
		slices.Repeat([]assign.Want{of(cidr.IPv4)}, missing[0]-both),
		slices.Repeat([]assign.Want{of(cidr.IPv6)}, missing[1]-both))
	if read.exact.IsValid() && !slices.Contains(keep, read.exact) {
		wants = append(wants, assign.Want{CIDRs: must(cidr.NewDualStack(read.exact))})
	}
	return keep, outdated, wants
}

// reconcile returns the write that read needs, if any.
func (r *replica) reconcile(read row) (write, bool) {
	r.check(r.tracker.Observe(r.object(read)))
	blocks, outdated, wants := r.plan(read)
	if r.fault == skipLastWant && len(wants) > 1 {
		wants = wants[:len(wants)-1]
	}
	granted, err := r.tracker.Propose(r.object(read), wants...)
	if errors.Is(err, assign.ErrStale) || errors.Is(err, assign.ErrNotSynced) {
		return write{}, false
	}
	r.checkRetry(read, wants)
	for _, g := range granted {
		blocks = append(blocks, g.CIDRs.Prefixes()...)
	}
	if err != nil {
		blocks = append(blocks, outdated...)
	}
	pending := slices.ContainsFunc(r.tracker.Blocks(read.uid), func(b assign.Block) bool { return b.Pending })
	unchanged := len(blocks) == len(read.blocks) && !slices.ContainsFunc(blocks, func(p netip.Prefix) bool { return !slices.Contains(read.blocks, p) })
	leads := r == r.leader || r.fault == noLeaseCheck
	return write{read, blocks, r}, leads && (!unchanged || pending && r.fault != noTouchForPending)
}

func (r *replica) checkRetry(read row, wants []assign.Want) {
	before := r.tracker.Blocks(read.uid)
	_, _ = r.tracker.Propose(r.object(read), wants...)
	if after := r.tracker.Blocks(read.uid); !slices.Equal(before, after) {
		r.failf(errRetry, "%s became %s", text(before), text(after))
	}
}
