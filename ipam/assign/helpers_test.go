package assign_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func TestMain(m *testing.M) { iptest.Main(m) }

func ranges(texts ...string) (parsed []cidr.Range) {
	for _, text := range texts {
		parsed = append(parsed, cidr.MustParseRange(text))
	}
	return parsed
}

// pool gives the lowest free block, so that one freed too early shows at once.
func pool(name string, texts ...string) ipam.Pool {
	return ipam.Pool{Name: name, Ranges: ranges(texts...), Order: ipam.Lowest}
}

func config(pools ...ipam.Pool) ipam.Config { return ipam.Config{Pools: pools} }

func object(owner string, version uint64, blocks ...string) assign.Object {
	o := assign.Object{Owner: owner, Version: version}
	for _, b := range blocks {
		o.Blocks = append(o.Blocks, netip.MustParsePrefix(b))
	}
	return o
}

func keyed(shareKey string, o assign.Object) assign.Object {
	o.ShareKey = shareKey
	return o
}

var anyBlock = assign.Want{}

func exactly(cidrs string) assign.Want { return assign.Want{CIDRs: cidr.MustParseDualStack(cidrs)} }

func from(pools ...string) assign.Want { return assign.Want{Request: ipam.Request{Pools: pools}} }

func of(families ...cidr.Family) assign.Want {
	return assign.Want{Request: ipam.Request{Families: families}}
}

func listing(objects ...assign.Object) func() ([]assign.Object, error) {
	return func() ([]assign.Object, error) { return objects, nil }
}

// A fixture is a synced Tracker with a clock that the test sets.
type fixture struct {
	*assign.Tracker
	t   testing.TB
	now time.Time
}

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// newFixture has the pool "a", 10.0.0.0/16, unless pools are given.
func newFixture(t testing.TB, delay time.Duration, pools ...ipam.Pool) *fixture {
	if pools == nil {
		pools = []ipam.Pool{pool("a", "10.0.0.0/16")}
	}
	f := &fixture{t: t, now: start}
	var err error
	f.Tracker, err = assign.New(config(pools...), assign.Options{ReuseDelay: delay, Now: func() time.Time { return f.now }})
	require.NoError(t, err)
	f.sync()
	return f
}

func (f *fixture) observe(objects ...assign.Object) {
	f.t.Helper()
	for _, o := range objects {
		require.NoError(f.t, f.Observe(o))
	}
}

func (f *fixture) sync(objects ...assign.Object) string { return f.syncWhile(func() {}, objects...) }

// syncWhile runs meanwhile after the objects were read, and returns what was released.
func (f *fixture) syncWhile(meanwhile func(), objects ...assign.Object) string {
	f.t.Helper()
	released, err := f.Sync(func() ([]assign.Object, error) {
		meanwhile()
		return objects, nil
	})
	require.NoError(f.t, err)
	return text(released)
}

// propose returns the CIDRs of each result, joined by spaces.
func (f *fixture) propose(o assign.Object, wants ...assign.Want) string {
	f.t.Helper()
	granted, err := f.Propose(o, wants...)
	require.NoError(f.t, err)
	var texts []string
	for _, g := range granted {
		require.Equal(f.t, o.Owner, g.Owner)
		texts = append(texts, g.CIDRs.String())
	}
	return strings.Join(texts, " ")
}

// refused requires that want fails with kind and takes nothing.
func (f *fixture) refused(kind error, o assign.Object, want assign.Want) ipam.Error {
	f.t.Helper()
	f.observe(o)
	before := f.All()
	granted, err := f.Propose(o, want)
	require.ErrorIs(f.t, err, kind)
	var detail *ipam.Error
	require.ErrorAs(f.t, err, &detail)
	require.Equal(f.t, []ipam.Allocation{{}}, granted)
	require.Equal(f.t, before, f.All())
	return *detail
}

func message(err ipam.Error) string { return err.Error() }

func (f *fixture) requireAll(want string) {
	f.t.Helper()
	require.Equal(f.t, want, text(f.All()))
}

// text writes blocks as "owner prefix", and whatever is unusual about each.
func text(blocks []assign.Block) string {
	var lines []string
	for _, b := range blocks {
		line := fmt.Sprint(b.Owner, " ", b.Prefix)
		if b.Status != ipam.Active {
			line += " " + b.Status.String()
		}
		if b.Pending {
			line += " pending"
		}
		if !b.Until.IsZero() {
			line += " until " + b.Until.Sub(start).String()
		}
		if b.Conflict != "" {
			line += " against " + b.Conflict
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}
