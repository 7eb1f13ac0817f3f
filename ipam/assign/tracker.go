package assign

import (
	"sync"
	"time"

	"example.com/cidrplan/internal/ownertable"
	"example.com/cidrplan/ipam"
)

// Tracker knows which blocks are taken, and proposes free ones.
//
// It is safe for concurrent use, and keeps no slice that is passed to it or
// returned by it. The zero value has no pools and no reuse delay. A Tracker must
// not be copied after first use.
type Tracker struct {
	syncing sync.Mutex // held throughout Sync; taken before mu

	mu      sync.Mutex
	opts    Options
	now     time.Time // when the current call began, if there is a reuse delay
	pools   *poolSet
	records ownertable.Table[objectState]
	ledger  ledger
	timers  timerHeap
	synced  bool
	// epoch counts the Syncs that have started.
	epoch uint32
	// forgotten has the owners forgotten while Sync was listing. It is nil at
	// other times.
	forgotten map[string]bool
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
	t := &Tracker{opts: opts}
	if err := t.Reconfigure(cfg); err != nil {
		return nil, err
	}
	return t, nil
}

// refresh brings t up to date with the clock. It calls the user's Now, which may
// panic, so the unlock must be deferred first.
func (t *Tracker) refresh() {
	if t.pools == nil {
		t.pools = &poolSet{empty: new(ipam.Allocator)}
		t.records.Init(0)
	}
	if t.opts.ReuseDelay > 0 {
		t.now = t.opts.Now()
		t.expire()
	}
}

// Reconfigure replaces the pools and reserved ranges in one step. It fails as
// [New] does on a bad config, and then changes nothing.
//
// Every block stays taken, but its [Block.Status] may change. A pending block
// that the new config would not give is not proposed again.
func (t *Tracker) Reconfigure(cfg ipam.Config) error {
	pools, err := newPoolSet(cfg)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refresh()
	t.pools = pools
	return t.ledger.allocator.Reconfigure(cfg)
}
