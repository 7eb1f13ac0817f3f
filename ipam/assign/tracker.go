package assign

import (
	"sync"
	"sync/atomic"
	"time"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/internal/engine"
)

// Tracker knows which blocks are taken, and proposes free ones.
//
// Most programs pass it to [Lead], and events to Observe and Forget. One that calls
// [Tracker.Propose] itself must follow the five rules that a [Leader] follows:
//
//  1. Have one writer, which checks that it still is one between reading an object
//     and writing it. Otherwise a paused leader resumes after its successor has started.
//  2. On every takeover, touch every object, then Sync, then Propose. To touch an object
//     is to give it a new version, which makes the old leader's late writes fail. Skip
//     only objects that no leader could be changing under any config, such as a Node with
//     podCIDRs.
//  3. Write any of o.Blocks, plus blocks proposed for o.Version, into that same object,
//     conditional on its Owner and Version. To give a block up, leave it out. Creating
//     another object is not such a write: record the block in o first.
//  4. Only a newer version ends a pending block. If an object has one and needs no
//     change, touch it.
//  5. In every replica, call Observe and Forget on events, and Sync now and then from a
//     live read of all objects. Otherwise a missed delete leaks a block.
//
// A Tracker is safe for concurrent use, and keeps no slice that is passed to it or
// returned by it. A call about one object costs in proportion to that object's held
// and pending blocks, and to the blocks of others that lie inside them.
// The zero value has no pools and no reuse delay. A Tracker must not be copied
// after first use.
type Tracker struct {
	syncing    sync.Mutex   // held throughout Sync; taken before mu
	objectType atomic.Value // the reflect.Type that Lead was first called for

	mu sync.Mutex
	index
	opts        Options
	now         time.Time // when the current call began, if there is a reuse delay
	synced      bool
	journal     *journal // nil unless Sync is listing
	lastDropped int      // how many records the last Sync dropped
}

// New returns a Tracker that knows no objects yet. It fails with
// [ipam.ErrInvalid] if [ipam.New] would refuse cfg, or if opts has a negative
// ReuseDelay or one without Now.
func New(cfg ipam.Config, opts Options) (*Tracker, error) {
	if opts.ReuseDelay < 0 {
		return nil, invalidf("reuseDelay", "%v is negative; give 0 for no delay", opts.ReuseDelay)
	}
	if opts.ReuseDelay > 0 && opts.Now == nil {
		return nil, invalidf("now", "is nil but ReuseDelay is %v; give a clock, such as time.Now", opts.ReuseDelay)
	}
	space, err := newSpace(cfg)
	if err != nil {
		return nil, (*ipam.Error)(err)
	}
	t := &Tracker{opts: opts}
	t.init(space, 0)
	return t, nil
}

func newSpace(cfg ipam.Config) (*engine.Space, *engine.Error) {
	return engine.New(cfg.Pools, cfg.Reserved, func(p ipam.Pool) engine.Pool[ipam.Order] { return engine.Pool[ipam.Order](p) })
}

// refresh initializes a zero Tracker, and brings t up to date with the clock. It
// calls the user's Now, which may panic, so the unlock must be deferred first.
func (t *Tracker) refresh() {
	if t.space == nil || t.opts.ReuseDelay > 0 {
		t.refreshSlow()
	}
}

func (t *Tracker) refreshSlow() {
	if t.space == nil {
		t.init(engine.Empty(), 0)
		return
	}
	t.now = t.opts.Now()
	t.expire()
}

// Reconfigure replaces the pools and reserved ranges in one step. It fails as
// [New] does on a bad config, and then changes nothing.
//
// Every block stays taken, but its [Block.Status] may change. A pending block
// that the new config would not give is not proposed again.
func (t *Tracker) Reconfigure(cfg ipam.Config) error {
	space, err := newSpace(cfg)
	if err != nil {
		return (*ipam.Error)(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	t.rebuild(space, space.Resume(t.space))
	return nil
}
