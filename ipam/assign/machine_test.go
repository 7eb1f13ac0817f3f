package assign_test

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// A machine makes the same calls on a Tracker and a model. They follow none of the
// caller's rules.
type machine struct {
	dice
	tracker *assign.Tracker
	model   model
	listing bool
	// usual makes most calls like a controller's, which take the short paths: no share
	// key, one Want, and a write of what was proposed.
	usual bool
}

func TestTrackerMatchesTheModel(t *testing.T) { checkMachine(t, false) }

func TestShortPathsMatchTheModel(t *testing.T) { checkMachine(t, true) }

func checkMachine(t *testing.T, usual bool) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{dice: dice{t}, usual: usual}
		m.model = model{
			cfg: m.config(ipam.Lowest, ipam.Highest, ipam.BestFit, ipam.Spread), delay: pick(m.dice, 0, time.Minute), now: start,
			owners: map[string]*modelOwner{},
		}
		m.tracker = must(assign.New(m.model.cfg, assign.Options{ReuseDelay: m.model.delay, Now: func() time.Time { return m.model.now }}))
		if usual {
			m.sync() // into an empty Tracker, as at a restart
			m.compare()
		}
		for range 80 {
			m.step()
		}
	})
}

func (m *machine) step() {
	if m.isUsual() {
		pick(m.dice, m.propose, m.propose, m.propose, m.observe, m.observe, m.forget, m.forget, m.sync, m.burst)()
	} else {
		pick(m.dice, m.propose, m.propose, m.propose, m.propose, m.propose, m.observe, m.observe,
			m.forget, m.sync, m.reconfigure, m.wait)()
	}
	m.compare()
}

// isUsual reports whether the next choice is a usual one. Some are not, so that
// objects leave the short paths and come back.
func (m *machine) isUsual() bool { return m.usual && !m.oneIn(5) }

func (m *machine) owner() string { return pick(m.dice, "p", "q", "r", "s", "t") }

// burst has so many objects come and go that the next Sync may rebuild the tables.
// They have no blocks, so the model need not know them.
func (m *machine) burst() {
	for i := range 300 {
		owner := strconv.Itoa(i)
		require.NoError(m.t, m.tracker.Observe(assign.Object{Owner: owner}))
		m.tracker.Forget(owner)
	}
}

// usualObject returns the next version of one, with its held and pending blocks. If
// it has none, it may have been created with some.
func (m *machine) usualObject() assign.Object {
	o := assign.Object{Owner: m.owner()}
	o.Version = m.model.owner(o.Owner).version + 1
	for _, b := range m.model.where(func(b modelBlock) bool { return b.Owner == o.Owner && b.Until.IsZero() }) {
		o.Blocks = append(o.Blocks, b.Prefix)
	}
	if o.Blocks == nil {
		for range pick(m.dice, 0, 0, 0, 0, 1, 1, 2, 3) {
			o.Blocks = append(o.Blocks, m.prefix())
		}
	}
	return o
}

// object returns one near the known version, often with blocks that are taken.
func (m *machine) object() assign.Object {
	if m.isUsual() {
		return m.usualObject()
	}
	o := assign.Object{Owner: m.owner(), ShareKey: pick(m.dice, "", "k", "k", "l")}
	o.Version = max(m.model.owner(o.Owner).version+pick[uint64](m.dice, 1, 1, 1, 2, 2, 0), 1) - 1
	if known := m.model.owner(o.Owner); known.seen && o.Version == known.version && !m.oneIn(10) {
		o.ShareKey = known.shareKey
		for _, b := range m.model.where(func(b modelBlock) bool { return b.Owner == o.Owner && b.held() }) {
			o.Blocks = slices.Insert(o.Blocks, m.below(len(o.Blocks)+1), b.Prefix)
		}
		return o
	}
	if m.oneIn(30) {
		o.Blocks = append(o.Blocks, netip.Prefix{})
	}
	for _, b := range m.model.blocks {
		if b.Owner == o.Owner && m.oneIn(2) || m.oneIn(16) {
			o.Blocks = append(o.Blocks, b.Prefix)
		}
	}
	if m.oneIn(4) {
		o.Blocks = slices.Insert(o.Blocks, m.below(len(o.Blocks)+1), m.prefix())
	}
	return o
}

func (m *machine) observe() {
	o := m.object()
	require.ErrorIs(m.t, m.tracker.Observe(o), m.model.observe(o))
}

func (m *machine) forget() {
	owner := m.owner()
	m.requireBlocks(m.model.forget(owner), m.tracker.Forget(owner))
}

func (m *machine) wait() { m.model.advance(pick(m.dice, 10*time.Second, 30*time.Second)) }

func (m *machine) reconfigure() {
	m.model.cfg = m.config(ipam.Lowest, ipam.Highest, ipam.BestFit, ipam.Spread)
	require.NoError(m.t, m.tracker.Reconfigure(m.model.cfg))
}

func (m *machine) sync() {
	if m.listing {
		return
	}
	var objects []assign.Object
	started, versions, fails, mayRewind := m.model.next(), m.model.versions(), m.oneIn(6), m.oneIn(5)
	released, err := m.tracker.Sync(func() ([]assign.Object, error) {
		for range m.below(9) {
			o := m.object()
			repeated := slices.ContainsFunc(objects, func(listed assign.Object) bool { return listed.Owner == o.Owner })
			if repeated && m.isUsual() {
				continue
			}
			if mayRewind || o.Version >= versions[o.Owner] {
				objects = append(objects, o)
			}
		}
		for m.listing = true; m.oneIn(2); {
			m.step()
		}
		if m.listing = false; fails {
			objects = append(objects, assign.Object{})
		}
		return objects, nil
	})
	if fails {
		require.ErrorIs(m.t, err, ipam.ErrInvalid)
		return
	}
	want, wantErr := m.model.sync(started, versions, objects)
	require.ErrorIs(m.t, err, wantErr)
	m.requireBlocks(want, released)
}

func (m *machine) propose() {
	o, wants := m.object(), make([]assign.Want, m.below(5))
	if m.isUsual() {
		wants = make([]assign.Want, 1)
	}
	for i := range wants {
		if wants[i] = m.want(); len(m.model.blocks) > 0 && m.oneIn(6) {
			wants[i].CIDRs = must(cidr.NewDualStack(pick(m.dice, m.model.blocks...).Prefix))
		}
	}
	want, wantErrs := m.model.propose(o, wants)
	got, err := m.tracker.Propose(o, wants...)
	require.Equal(m.t, want, got, "%+v wants %+v", o, wants)
	if got == nil {
		require.ErrorIs(m.t, err, wantErrs[0])
		return
	}
	m.requireErrors(slices.DeleteFunc(wantErrs, func(err error) bool { return err == nil }), err)

	if m.isUsual() {
		return // a retry takes the long path, which would repair what the short one left
	}
	again, _ := m.tracker.Propose(o, wants...)
	require.Equal(m.t, got, again, "a retry of %+v for %+v", wants, o)
}

func (m *machine) requireErrors(want []error, joined error) {
	var got []error
	if joined != nil {
		got = joined.(interface{ Unwrap() []error }).Unwrap()
	}
	require.Len(m.t, got, len(want))
	for i, err := range got {
		var detail *ipam.Error
		require.ErrorAs(m.t, err, &detail)
		if holder := takenError(""); errors.As(want[i], &holder) {
			require.ErrorIs(m.t, err, ipam.ErrConflict)
			require.Equal(m.t, string(holder), detail.Holder)
		} else {
			require.Equal(m.t, want[i], err)
		}
	}
}

func (m *machine) compare() {
	all := m.tracker.All()
	m.requireBlocks(m.model.report(func(modelBlock) bool { return true }), all)

	owner, p := m.owner(), m.prefix()
	m.requireBlocks(m.model.report(func(b modelBlock) bool { return b.Owner == owner }), m.tracker.Blocks(owner))
	m.requireBlocks(m.model.report(func(b modelBlock) bool { return b.Prefix.Overlaps(p) }), m.tracker.Holders(cidr.RangeOfPrefix(p)))

	usage := m.model.allocator().Usage()
	for i, row := range usage {
		owners := map[string]bool{}
		for _, b := range all {
			if b.Pool == row.Pool && cidr.FamilyOf(b.Prefix.Addr()) == row.Family && b.Until.IsZero() {
				owners[b.Owner] = true
			}
		}
		usage[i].Owners = len(owners)
	}
	require.Equal(m.t, usage, m.tracker.Usage())
}

// requireBlocks accepts any pool that covers a block.
func (m *machine) requireBlocks(want, got []assign.Block) {
	require.Len(m.t, got, len(want), "want %v, got %v", want, got)
	for i, b := range got {
		r := cidr.RangeOfPrefix(b.Prefix)
		want[i].Status = ipam.Foreign
		for _, p := range m.model.cfg.Pools {
			covers := slices.ContainsFunc(p.Ranges, func(in cidr.Range) bool { return in.Covers(r) })
			if covers && !slices.ContainsFunc(m.model.cfg.Reserved, r.Overlaps) && (want[i].Pool == "" || p.Name == b.Pool) {
				want[i].Pool, want[i].Status = p.Name, map[bool]ipam.Status{false: ipam.Active, true: ipam.Draining}[p.Draining]
			}
		}
		if b != want[i] {
			require.Equal(m.t, want[i], b)
		}
	}
}
