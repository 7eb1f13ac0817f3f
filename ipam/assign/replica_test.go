package assign_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

var errNetwork = errors.New("the network failed")

// A replica is a simulated controller, and the Store through which its Leader
// reaches the rows. Its calls run as coroutines, so that anything can happen just
// before and after each request.
type replica struct {
	*simulation
	tracker *assign.Tracker
	leader  *assign.Leader[row] // nil until it has taken over
	fence   int                 // the store's, when leader took it
	cache   map[string]row
	events  []row

	calls   []*call
	running *call // nil while calls run to their end, and do not fail
	listing bool  // Lead or Sync is under way; another would wait for it
	offline bool  // the fence cannot be read
}

type call struct {
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

// begin runs f up to its first pause.
func (r *replica) begin(f func()) {
	c := new(call)
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		f()
	})
	r.calls = append(r.calls, c)
	r.resume(c)
}

func (r *replica) resume(c *call) {
	r.running = c
	if _, paused := c.resume(); !paused {
		r.calls = slices.DeleteFunc(r.calls, func(other *call) bool { return other == c })
	}
	r.running = nil
}

// kill makes each call fail where it is.
func (r *replica) kill() {
	for _, c := range r.calls {
		c.stop()
	}
	r.calls = nil
}

// pause may let the rest of the simulation run. It fails if the call is killed
// meanwhile, and otherwise about once in the given number of times.
func (r *replica) pause(failsOneIn int) error {
	if c := r.running; c != nil && (r.oneIn(3) && !c.yield(struct{}{}) || r.oneIn(failsOneIn)) {
		return errNetwork
	}
	return nil
}

func (r *replica) Describe(from row) (assign.Object, bool, error) {
	o := assign.Object{Owner: from.uid, Version: from.version, Blocks: from.blocks, ShareKey: from.shareKey}
	switch r.fault {
	case generationAsVersion:
		o.Version = from.generation
	case oneKeyForAll:
		o.ShareKey = "all"
	}
	return o, from.final, nil
}

func (r *replica) List(context.Context) (listed []row, _ error) {
	if err := r.pause(50); err != nil {
		return nil, err
	}
	rows := r.store.rows
	if r.fault == listFromCache {
		rows = r.cache
	}
	for _, uid := range slices.Sorted(maps.Keys(rows)) {
		current := rows[uid]
		current.final = current.final || r.fault == noTouchAtTakeover
		if r.fault != listOnlyHolders || len(current.blocks) > 0 {
			listed = append(listed, current)
		}
	}
	if err := r.pause(50); err != nil {
		return listed[:len(listed)/2], err
	}
	return listed, nil
}

func (r *replica) Write(_ context.Context, read row, blocks []netip.Prefix) (row, error) {
	if slices.Equal(blocks, read.blocks) {
		return r.send(write{read, blocks, r.store.fence}, 30)
	}
	return r.send(write{read, blocks, r.store.fence}, 4)
}

func (r *replica) Touch(_ context.Context, read row) (row, error) {
	if r.fault == touchChangesNothing {
		return read, nil
	}
	return r.send(write{read, read.blocks, r.store.fence}, 100)
}

// send may fail before the write arrives, which it may still do, or after.
func (r *replica) send(w write, failsOneIn int) (row, error) {
	if err := r.pause(failsOneIn); err != nil {
		r.inFlight = append(r.inFlight, w)
		if r.fault == forgetOnFailedWrite {
			r.tracker.Forget(w.read.uid)
		}
		return row{}, err
	}
	stored, landed := r.land(w)
	if err := r.pause(2 * failsOneIn); err != nil {
		return row{}, err
	}
	if !landed {
		return row{}, assign.ErrStale
	}
	return stored, nil
}

func (r *replica) Fence(context.Context) (func(context.Context) error, error) {
	r.store.fence++
	taken := r.store.fence
	return func(context.Context) error {
		if r.offline {
			return errNetwork
		}
		if err := r.pause(50); err != nil {
			return err
		}
		if r.store.fence != taken && r.fault != fenceNeverFails {
			return assign.ErrFenced
		}
		return r.pause(50)
	}, r.pause(50)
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
		o, _, _ := r.Describe(event)
		r.expect(r.tracker.Observe(o))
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

// expect fails the simulation on an error that a good Store never causes. The
// planted faults that should lead to a duplicate may cause them on the way.
func (r *replica) expect(err error) {
	if (errors.Is(err, ipam.ErrInvalid) || errors.Is(err, assign.ErrRewound)) && !errors.Is(plantedFaults[r.fault], errDuplicate) {
		r.failf(errStoreRefused, "%v", err)
	}
}

// lead takes over, whoever else believes that they lead.
func (r *replica) lead() {
	if r.listing {
		return
	}
	r.listing = true
	defer func() { r.listing = false }()
	fence := r.store.fence + 1
	leader, err := assign.Lead(context.Background(), r.tracker, r)
	if r.expect(err); err == nil {
		r.counts["takeovers"]++
		r.leader, r.fence = leader, fence
	}
}

func (r *replica) sync() {
	if r.listing || r.leader == nil || r.fault == noPeriodicSync {
		return
	}
	r.listing = true
	defer func() { r.listing = false }()
	r.expect(r.leader.Sync(context.Background()))
}

func (r *replica) wants(s spec) []assign.Want {
	both := min(s.counts[0], s.counts[1])
	wants := slices.Concat(
		slices.Repeat([]assign.Want{of(cidr.IPv4, cidr.IPv6)}, both),
		slices.Repeat([]assign.Want{of(cidr.IPv4)}, s.counts[0]-both),
		slices.Repeat([]assign.Want{of(cidr.IPv6)}, s.counts[1]-both))
	if s.exact.IsValid() {
		wants = append(wants, assign.Want{CIDRs: must(cidr.NewDualStack(s.exact))})
	}
	for i := range wants {
		wants[i].Move = s.move
	}
	if r.fault == skipLastWant && len(wants) > 1 {
		wants = wants[:len(wants)-1]
	}
	return wants
}

func (r *replica) ensure(read row) {
	stored, err := r.leader.Ensure(context.Background(), read, r.wants(read.spec)...)
	r.expect(err)
	if errors.Is(err, assign.ErrFenced) {
		r.counts["fenced"]++
	}
	if stored.version > r.cache[read.uid].version {
		r.remember(stored)
	}
}

// checkRetry requires that an Ensure which follows one that failed takes nothing new.
func (r *replica) checkRetry(read row) {
	r.offline = true
	defer func() { r.offline = false }()
	r.ensure(read)
	before := r.tracker.Blocks(read.uid)
	if r.fault == retryAsksForMore {
		read.counts[0]++
	}
	r.ensure(read)
	if after := r.tracker.Blocks(read.uid); !slices.Equal(before, after) {
		r.failf(errRetry, "%s became %s", text(before), text(after))
	}
}
