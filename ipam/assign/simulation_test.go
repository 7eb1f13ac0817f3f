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

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// What the simulation checks.
var (
	errDuplicate    = errors.New("a write landed with another object's address")
	errLeak         = errors.New("the Tracker and the store differ once all is settled")
	errUnserved     = errors.New("a Want that could be served is not")
	errRetry        = errors.New("a retry took something new")
	errUnsettled    = errors.New("the writes do not end")
	errNotOurs      = errors.New("a final object was written")
	errStoreRefused = errors.New("the Store was refused")
)

// A fault is a planted mistake, which shows that a check can fail.
type fault string

const (
	noTouchAtTakeover   fault = "every listed object is final"
	fenceNeverFails     fault = "the fence never fails"
	unconditionalWrite  fault = "unconditional write"
	unconditionalChange fault = "only a write that changes nothing is conditional"
	touchChangesNothing fault = "a touch changes nothing"
	forgetOnFailedWrite fault = "Forget after a failed write"
	listFromCache       fault = "List from the cache"
	listOnlyHolders     fault = "List has only objects with blocks"
	oneKeyForAll        fault = "one ShareKey for all"
	noPeriodicSync      fault = "no periodic Sync"
	generationAsVersion fault = "generation as the version"
	skipLastWant        fault = "a Want is skipped"
	retryAsksForMore    fault = "a retry asks for more"
)

// plantedFaults has what each fault leads to.
var plantedFaults = map[fault]error{
	noTouchAtTakeover: errDuplicate, fenceNeverFails: errDuplicate, unconditionalChange: errDuplicate,
	forgetOnFailedWrite: errDuplicate, listOnlyHolders: errDuplicate, oneKeyForAll: errDuplicate,
	unconditionalWrite: errStoreRefused, touchChangesNothing: errStoreRefused, listFromCache: errStoreRefused, generationAsVersion: errStoreRefused,
	noPeriodicSync: errLeak, skipLastWant: errUnserved, retryAsksForMore: errRetry,
}

const stepsPerRun = 1000

// A simulation is a store, its users, and three replicas of a controller with no
// election, between which everything that a Store's contract allows goes wrong.
type simulation struct {
	dice
	fault    fault
	store    store
	cfg      ipam.Config // the newest; a replica may have an older one
	delay    time.Duration
	calm     int // the higher, the rarer are takeovers and config edits
	now      time.Time
	replicas []*replica
	newest   *replica // the last to start a takeover, which gets most of the work
	inFlight []write
	counts   map[string]int
	err      error // the first failed check
}

// For 10^7 steps, add -rapid.checks=10000.
func TestSimulation(t *testing.T) {
	counts := map[string]int{}
	rapid.Check(t, func(t *rapid.T) { require.NoError(t, simulate(t, "", counts)) })
	t.Log(counts)
	for _, event := range []string{"landed", "landed shared", "landed from an old leader", "refused", "fenced", "takeovers", "unserved"} {
		assert.Positive(t, counts[event], event)
	}
}

func TestSimulationFindsPlantedFaults(t *testing.T) {
	for planted, want := range plantedFaults {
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
	s.replicas = []*replica{s.newReplica(), s.newReplica(), s.newReplica()}
	defer s.killCalls()
	s.takeOver()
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

func (s *simulation) killCalls() {
	for _, r := range s.replicas {
		r.kill()
	}
}

func (s *simulation) step() {
	s.counts["steps"]++
	r := pick(s.dice, s.replicas...)
	switch n := s.below(100); {
	case n < 20:
		r.deliver()
	case n < 74:
		s.work(pick(s.dice, s.newest, s.newest, r))
	case n < 79:
		s.resolveWrite()
	case n < 86:
		s.useStore()
	case n < 90:
		r.cache = maps.Clone(s.store.rows) // a relist, whose events may be far behind
	case n < 93:
		r.begin(r.sync)
	case n < 95:
		s.now = s.now.Add(25 * time.Second)
	case n < 97:
		s.check(r.tracker.Reconfigure(s.cfg))
	case s.oneIn(s.calm):
		pick(s.dice, s.takeOver, s.takeOver, s.restart, s.deleteFence, s.editConfig, s.editConfig)()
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
	r.spec = spec{counts: [2]int{s.below(3), s.below(3)}, shareKey: pick(s.dice, "", "k", "k", "l"), move: !s.oneIn(4), final: s.oneIn(10)}
	if len(uids) > 0 && s.oneIn(2) {
		r.exact = pick(s.dice, append([]netip.Prefix{s.prefix()}, s.store.rows[pick(s.dice, uids...)].blocks...)...)
	}
	r.generation++
	s.store.put(r)
}

// takeOver starts a term. The others do not notice, and their writes stay in flight.
func (s *simulation) takeOver() {
	s.newest = pick(s.dice, s.replicas...)
	s.newest.begin(s.newest.lead)
}

func (s *simulation) deleteFence() {
	s.store.fence++
	s.newest.leader = nil
}

func (s *simulation) restart() {
	i := s.below(len(s.replicas))
	old := s.replicas[i]
	old.kill()
	if s.replicas[i] = s.newReplica(); old == s.newest {
		s.takeOver()
	}
}

// work continues one of r's calls, or begins another.
func (s *simulation) work(r *replica) {
	uids := slices.Sorted(maps.Keys(r.cache))
	switch {
	case len(r.calls) > s.below(2):
		r.resume(pick(s.dice, r.calls...))
	case r.leader == nil && r == s.newest:
		r.begin(r.lead)
	case r.leader != nil && len(uids) > 0:
		read := r.cache[pick(s.dice, uids...)]
		if s.oneIn(4) {
			r.checkRetry(read)
		}
		r.begin(func() { r.ensure(read) })
	}
}

// resolveWrite lands or loses a write whose sender has heard that it failed.
func (s *simulation) resolveWrite() {
	if len(s.inFlight) == 0 {
		return
	}
	i := pick(s.dice, len(s.inFlight)-1, s.below(len(s.inFlight)))
	w := s.inFlight[i]
	if s.inFlight = slices.Delete(s.inFlight, i, i+1); !s.oneIn(4) {
		s.land(w)
	}
}

func (s *simulation) land(w write) (row, bool) {
	r, exists := s.store.rows[w.read.uid]
	changes := !slices.Equal(w.blocks, w.read.blocks)
	conditional := s.fault != unconditionalWrite && (s.fault != unconditionalChange || !changes)
	if !exists || r.version != w.read.version && conditional {
		s.counts["refused"]++
		return row{}, false
	}
	if w.read.final {
		s.failf(errNotOurs, "%s", r.uid)
	}
	if !changes {
		return s.store.put(r), true
	}
	s.counts["landed"]++
	if w.fence != s.store.fence {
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
	s.killCalls()
	for len(s.inFlight) > 0 && !s.oneIn(4) { // the rest are lost
		s.resolveWrite()
	}
	if s.oneIn(2) {
		s.editConfig()
	}
	if r := s.newest; r.leader == nil || r.fence != s.store.fence {
		r.lead()
	}
	// A round with no write may still have started blocks cooling.
	for round, quiet := 0, 0; quiet < 2 && s.err == nil; round++ {
		if quiet++; s.settleOnce() {
			quiet = 0
		}
		if round == 50 {
			s.check(errUnsettled)
		}
	}
	for _, r := range s.replicas {
		if r.leader != nil {
			s.checkNoLeak(r)
		}
	}
	s.checkAllServed()
}

func (s *simulation) settleOnce() (wrote bool) {
	for _, r := range s.replicas {
		s.check(r.tracker.Reconfigure(s.cfg))
		for _, event := range r.events {
			r.handle(event)
		}
		r.events, r.cache = nil, maps.Clone(s.store.rows)
		r.sync()
	}
	s.now = s.now.Add(s.delay)
	before := s.store.version
	for _, uid := range s.store.uids() {
		if s.newest.leader != nil {
			s.newest.ensure(s.store.rows[uid])
		}
	}
	return s.store.version != before
}

func (s *simulation) checkNoLeak(r *replica) {
	stored := 0
	for _, current := range s.store.rows {
		stored += len(current.blocks)
	}
	all := r.tracker.All()
	if r != s.newest {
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
		for _, w := range s.missing(current) {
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

// missing returns Wants of which none may be possible, given what r lacks.
func (s *simulation) missing(r row) (wants []assign.Want) {
	if r.final {
		return nil
	}
	lacks, obstructed := r.counts, false
	for _, p := range r.blocks {
		if p != r.exact && (!r.move || s.isInUsablePool(cidr.RangeOfPrefix(p))) {
			lacks[familyIndex(p)]--
			obstructed = obstructed || r.counts[familyIndex(p)] > 0 && p.Overlaps(r.exact) // another Want has it
		}
	}
	if r.exact.IsValid() && !slices.Contains(r.blocks, r.exact) && !obstructed {
		wants = append(wants, assign.Want{CIDRs: must(cidr.NewDualStack(r.exact))})
	}
	switch {
	case max(lacks[0], lacks[1]) <= 0:
		return wants
	case r.counts[1] == 0:
		return append(wants, of(cidr.IPv4))
	case r.counts[0] == 0:
		return append(wants, of(cidr.IPv6))
	}
	return append(wants, of(cidr.IPv4, cidr.IPv6))
}

func (s *simulation) isInUsablePool(block cidr.Range) bool {
	return !slices.ContainsFunc(s.cfg.Reserved, block.Overlaps) && slices.ContainsFunc(s.cfg.Pools, func(p ipam.Pool) bool {
		return !p.Draining && !p.Manual && len(cidr.Subtract([]cidr.Range{block}, p.Ranges)) == 0
	})
}
