package assign_test

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// What the simulation checks.
var (
	errDuplicate = errors.New("a write landed with another object's address")
	errLeak      = errors.New("the Tracker and the store differ once all is settled")
	errUnserved  = errors.New("a Want that could be served is not")
	errRetry     = errors.New("a retry took something new")
	errUnsettled = errors.New("the writes do not end")
)

// A fault is a planted mistake, which shows that a check can fail.
type fault string

const (
	noTouchAtTakeover     fault = "no touch at takeover"
	noSyncAtTakeover      fault = "no Sync at takeover"
	noLeaseCheck          fault = "no lease check"
	unconditionalWrite    fault = "unconditional write"
	forgetOnFailedWrite   fault = "Forget after a failed write"
	syncFromCache         fault = "Sync from the cache"
	listOnlyHolders       fault = "Sync lists only objects with blocks"
	oneKeyForAll          fault = "one ShareKey for all"
	noTouchForPending     fault = "no touch for a pending block"
	noPeriodicSync        fault = "no periodic Sync"
	generationAsVersion   fault = "generation as the version"
	arrivalOrderAsVersion fault = "order of arrival as the version"
	skipLastWant          fault = "a Want is skipped"
)

const stepsPerRun = 1000

// A simulation is a store, its users, and the replicas of a controller, between
// which everything that the caller's rules allow goes wrong.
type simulation struct {
	dice
	fault    fault
	store    store
	cfg      ipam.Config // the newest; a replica may have an older one
	delay    time.Duration
	calm     int // the higher, the rarer are takeovers and config edits
	now      time.Time
	replicas []*replica
	leader   *replica
	inFlight []write
	arrivals uint64
	counts   map[string]int
	err      error // the first failed check
}

// For 10^7 steps, add -rapid.checks=10000.
func TestSimulation(t *testing.T) {
	counts := map[string]int{}
	rapid.Check(t, func(t *rapid.T) { require.NoError(t, simulate(t, "", counts)) })
	t.Log(counts)
	for _, event := range []string{"landed", "landed shared", "landed from an old leader", "refused", "takeovers", "unserved"} {
		assert.Positive(t, counts[event], event)
	}
}

func TestSimulationFindsPlantedFaults(t *testing.T) {
	for planted, want := range map[fault]error{
		noTouchAtTakeover: errDuplicate, noSyncAtTakeover: errDuplicate, noLeaseCheck: errDuplicate,
		unconditionalWrite: errDuplicate, forgetOnFailedWrite: errDuplicate, syncFromCache: errDuplicate,
		listOnlyHolders: errDuplicate, oneKeyForAll: errDuplicate,
		noTouchForPending: errLeak, noPeriodicSync: errLeak, generationAsVersion: errLeak,
		arrivalOrderAsVersion: errRetry, skipLastWant: errUnserved,
	} {
		t.Run(string(planted), func(t *testing.T) {
			run := rapid.Custom(func(t *rapid.T) error { return simulate(t, planted, map[string]int{}) })
			for seed := range 300 {
				if err := run.Example(seed); errors.Is(err, want) {
					t.Logf("run %d: %v", seed+1, err)
					return
				}
			}
			t.Errorf("no run failed with: %v", want)
		})
	}
}

func simulate(t *rapid.T, planted fault, counts map[string]int) error {
	s := &simulation{dice: dice{t}, fault: planted, now: start, counts: counts}
	s.store = store{rows: map[string]row{}, keys: map[string]keysByBlock{}, notify: func(event row) {
		for _, r := range s.replicas {
			r.events = append(r.events, event)
		}
	}}
	s.editConfig()
	s.delay, s.calm = pick(s.dice, 0, 0, time.Minute), pick(s.dice, 1, 2, 8)
	s.replicas = []*replica{s.newReplica(), s.newReplica()}
	s.elect()
	for end := counts["steps"] + stepsPerRun; counts["steps"] < end && s.err == nil; {
		s.step()
	}
	if s.err == nil {
		s.settle()
	}
	return s.err
}

func (s *simulation) check(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *simulation) failf(kind error, format string, args ...any) {
	s.check(fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...)))
}

func (s *simulation) newReplica() *replica {
	tracker := must(assign.New(s.cfg, assign.Options{ReuseDelay: s.delay, Now: func() time.Time { return s.now }}))
	return &replica{simulation: s, tracker: tracker, cache: maps.Clone(s.store.rows)}
}

func (s *simulation) step() {
	s.counts["steps"]++
	r := pick(s.dice, s.replicas...)
	switch n := s.below(100); {
	case n < 22:
		r.deliver()
	case n < 55:
		s.work(pick(s.dice, s.leader, s.leader, r))
	case n < 78:
		s.resolveWrite()
	case n < 86:
		s.useStore()
	case n < 90:
		r.cache = maps.Clone(s.store.rows) // a relist, whose events may be far behind
	case n < 93:
		if s.fault != noPeriodicSync {
			r.sync(s.meanwhile, s.oneIn(8))
		}
	case n < 95:
		s.now = s.now.Add(25 * time.Second)
	case n < 97:
		s.check(r.tracker.Reconfigure(s.cfg))
	case s.oneIn(s.calm):
		pick(s.dice, s.elect, s.elect, s.restart, s.editConfig, s.editConfig)()
	}
}

func (s *simulation) meanwhile() {
	for range s.below(4) {
		s.step()
	}
}

func (s *simulation) editConfig() { s.cfg = s.config(ipam.Lowest, ipam.NextFit, ipam.Highest) }

// useStore creates, edits or deletes an object.
func (s *simulation) useStore() {
	uids := s.store.uids()
	r := row{uid: fmt.Sprint("uid-", s.store.version)}
	if i := s.below(8); i < len(uids) {
		if r = s.store.rows[uids[i]]; s.oneIn(3) {
			s.store.delete(r.uid)
			return
		}
	}
	r.spec = spec{counts: [2]int{s.below(3), s.below(3)}, shareKey: pick(s.dice, "", "k", "k", "l")}
	if len(uids) > 0 && s.oneIn(2) {
		r.exact = pick(s.dice, append([]netip.Prefix{s.prefix()}, s.store.rows[pick(s.dice, uids...)].blocks...)...)
	}
	r.generation++
	s.store.put(r)
}

// elect starts a term. The old leader does not notice, and its writes stay in flight.
func (s *simulation) elect() {
	s.counts["takeovers"]++
	s.leader = pick(s.dice, s.replicas...)
	s.leader.term++
	s.leader.untouched, s.leader.loaded = s.store.uids(), s.fault == noSyncAtTakeover
	if s.fault == noTouchAtTakeover {
		s.leader.untouched = nil
	}
}

func (s *simulation) restart() {
	i := s.below(len(s.replicas))
	old := s.replicas[i]
	if s.replicas[i] = s.newReplica(); old == s.leader {
		s.elect()
	}
}

func (s *simulation) work(r *replica) {
	if r == s.leader && (!r.loaded || len(r.untouched) > 0) {
		r.prepare(s.meanwhile)
	} else if uids := slices.Sorted(maps.Keys(r.cache)); r.loaded && len(uids) > 0 {
		if w, ok := r.reconcile(r.cache[pick(s.dice, uids...)]); ok {
			s.inFlight = append(s.inFlight, w)
		}
	}
}

// resolveWrite lands or loses any write in flight. Its sender may hear that it
// failed before it lands, or after.
func (s *simulation) resolveWrite() {
	if len(s.inFlight) == 0 {
		return
	}
	i := pick(s.dice, len(s.inFlight)-1, s.below(len(s.inFlight)))
	w := s.inFlight[i]
	outcome := pick(s.dice, "reported", "reported", "unreported", "lost", "timed out", "timed out")
	if outcome != "timed out" {
		s.inFlight = slices.Delete(s.inFlight, i, i+1)
	}
	if outcome == "reported" || outcome == "unreported" {
		if stored, ok := s.land(w); ok && outcome == "reported" {
			w.by.remember(stored)
			w.by.handle(stored)
			return
		}
	}
	if s.fault == forgetOnFailedWrite {
		w.by.tracker.Forget(w.read.uid)
	}
}

func (s *simulation) land(w write) (row, bool) {
	r, exists := s.store.rows[w.read.uid]
	if !exists || r.version != w.read.version && s.fault != unconditionalWrite {
		s.counts["refused"]++
		return row{}, false
	}
	s.counts["landed"]++
	if w.by != s.leader {
		s.counts["landed from an old leader"]++
	}
	r.blocks = w.blocks
	if p, holder := s.store.duplicate(r); holder != "" {
		s.failf(errDuplicate, "%s got %v, which %s has a part of", r.uid, p, holder)
	}
	unshared := r
	unshared.shareKey = ""
	if _, holder := s.store.duplicate(unshared); holder != "" {
		s.counts["landed shared"]++
	}
	return s.store.put(r), true
}

// settle stops the users and the failures, lets the controller finish, and checks
// the result. The events that are still under way arrive first.
func (s *simulation) settle() {
	for len(s.inFlight) > 0 && !s.oneIn(4) { // the rest are lost
		s.resolveWrite()
	}
	if s.oneIn(2) {
		s.editConfig()
	}
	for !s.leader.loaded || len(s.leader.untouched) > 0 {
		s.leader.prepare(func() {})
	}
	// A round with no write may still have started blocks cooling.
	for round, quiet := 0, 0; quiet < 2; round++ {
		if quiet++; s.settleOnce() {
			quiet = 0
		}
		if round == 50 {
			s.check(errUnsettled)
			return
		}
	}
	for _, r := range s.replicas {
		s.checkNoLeak(r)
	}
	s.checkAllServed()
}

func (s *simulation) settleOnce() (wrote bool) {
	for _, r := range s.replicas {
		s.check(r.tracker.Reconfigure(s.cfg))
		for _, event := range r.events {
			r.handle(event)
		}
		if r.events, r.cache = nil, maps.Clone(s.store.rows); s.fault != noPeriodicSync {
			r.sync(func() {}, false)
		}
	}
	s.now = s.now.Add(s.delay)
	for _, uid := range s.store.uids() {
		if w, ok := s.leader.reconcile(s.store.rows[uid]); ok {
			_, wrote = s.land(w)
		}
	}
	return wrote
}

func (s *simulation) checkNoLeak(r *replica) {
	stored := 0
	for _, current := range s.store.rows {
		stored += len(current.blocks)
	}
	all := r.tracker.All()
	if r.loaded && r != s.leader {
		// It proposed blocks after it was replaced. Its touches end them if it leads again.
		all = slices.DeleteFunc(all, func(b assign.Block) bool { return b.Pending })
	}
	if len(all) != stored || slices.ContainsFunc(all, func(b assign.Block) bool {
		return b.Pending || !b.Until.IsZero() || !slices.Contains(s.store.rows[b.Owner].blocks, b.Prefix)
	}) {
		s.failf(errLeak, "%d blocks are stored, and these are taken: %s", stored, text(all))
	}
}

// checkAllServed asks a new Allocator, loaded from the store, for what is missing.
func (s *simulation) checkAllServed() {
	for _, uid := range s.store.uids() {
		current := s.store.rows[uid]
		_, _, wants := s.leader.plan(current)
		for _, w := range wants {
			s.counts["unserved"]++
			w.Owner = uid
			a := s.store.allocator(s.cfg, current, w.CIDRs)
			got, err := a.Claim(w.Request, w.CIDRs)
			if w.CIDRs.IsZero() {
				got, err = a.Allocate(w.Request)
			}
			if err == nil {
				s.failf(errUnserved, "%s could have %v", uid, got.CIDRs)
			}
		}
	}
}
