package assign_test

import (
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func TestObserveIgnoresOlderVersions(t *testing.T) {
	f := newFixture(t, 0)
	f.observe(object("x", 0, "10.0.0.0/24"), object("x", 0, "10.0.0.0/24"))
	f.requireAll("x 10.0.0.0/24")
	f.observe(object("x", 5, "10.0.2.0/24"), object("x", 4, "10.0.3.0/24"))
	f.requireAll("x 10.0.2.0/24")
}

func TestOnlyANewerVersionEndsPendingBlocks(t *testing.T) {
	f := newFixture(t, 0)
	f.propose(object("x", 1), anyBlock, anyBlock)
	f.observe(object("x", 0), object("x", 1))
	f.sync(object("x", 1))
	f.requireAll("x 10.0.0.0/24 pending; x 10.0.1.0/24 pending")
	f.observe(object("x", 2, "10.0.1.0/24"))
	f.requireAll("x 10.0.1.0/24")
}

func TestObserveNormalizesPrefixes(t *testing.T) {
	f := newFixture(t, 0)
	o := object("x", 1, "10.0.0.9/24", "fd00::1/64", "10.0.0.0/24", "::ffff:10.0.0.0/120", "10.0.0.0/25")
	fromNetIP, _ := netip.AddrFromSlice(net.ParseIP("10.0.1.0"))
	o.Blocks = append(o.Blocks, netip.PrefixFrom(fromNetIP, 24))
	f.observe(o)
	slices.Reverse(o.Blocks)
	f.observe(o)
	f.requireAll("x 10.0.0.0/24; x 10.0.0.0/25; x 10.0.1.0/24; x fd00::/64 foreign")
}

// eachWayToObserve runs a test with each call that records an object.
func eachWayToObserve(t *testing.T, test func(f *fixture, observe func(assign.Object) error)) {
	for name, observe := range map[string]func(*fixture, assign.Object) error{
		"Observe": func(f *fixture, o assign.Object) error { return f.Observe(o) },
		"Propose": func(f *fixture, o assign.Object) error {
			granted, err := f.Propose(o, anyBlock)
			require.Nil(f.t, granted)
			return err
		},
		"Sync": func(f *fixture, o assign.Object) error {
			_, err := f.Sync(listing(o))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 0)
			test(f, func(o assign.Object) error { return observe(f, o) })
		})
	}
}

func (f *fixture) requireInvalid(err error, field, holder string) {
	f.t.Helper()
	var detail *ipam.Error
	require.ErrorAs(f.t, err, &detail)
	require.ErrorIs(f.t, err, ipam.ErrInvalid)
	require.Equal(f.t, []string{field, holder}, []string{detail.Field, detail.Holder})
}

func TestInvalidPrefixIsAnErrorAndTheRestIsRecorded(t *testing.T) {
	for _, invalid := range []netip.Prefix{{}, netip.PrefixFrom(netip.MustParseAddr("10.0.1.0"), 33), netip.MustParsePrefix("::ffff:10.0.1.0/64")} {
		eachWayToObserve(t, func(f *fixture, observe func(assign.Object) error) {
			o := object("x", 1, "10.0.0.0/24")
			o.Blocks = slices.Insert(o.Blocks, 0, invalid)
			for range 2 {
				f.requireInvalid(observe(o), "blocks", "x")
				f.requireAll("x 10.0.0.0/24")
			}
			assert.Equal(f.t, "10.0.1.0/24", f.propose(object("y", 1), anyBlock))
		})
	}
}

func TestVersionThatDoesNotRiseKeepsBothSetsOfBlocks(t *testing.T) {
	eachWayToObserve(t, func(f *fixture, observe func(assign.Object) error) {
		f.propose(object("x", 1, "10.0.0.0/24"), anyBlock, anyBlock)
		for _, o := range []assign.Object{object("x", 1, "10.0.1.0/24", "10.0.3.0/24"), object("x", 1, "10.0.0.0/24"), object("x", 1)} {
			f.requireInvalid(observe(o), "version", "x")
			f.requireAll("x 10.0.0.0/24; x 10.0.1.0/24; x 10.0.2.0/24 pending; x 10.0.3.0/24")
		}
		assert.Equal(f.t, "10.0.0.0/24", f.propose(object("x", 2, "10.0.3.0/24"), anyBlock))
	})
}

func TestKeyThatChangesWithoutTheVersionSharesWithNoOne(t *testing.T) {
	eachWayToObserve(t, func(f *fixture, observe func(assign.Object) error) {
		f.observe(keyed("old", object("x", 1, "10.0.0.0/24")))
		f.requireInvalid(observe(keyed("new", object("x", 1, "10.0.0.0/24"))), "version", "x")
		f.refused(ipam.ErrConflict, keyed("old", object("y", 1)), exactly("10.0.0.0/24"))
		f.refused(ipam.ErrConflict, keyed("new", object("z", 1)), exactly("10.0.0.0/24"))
	})
}

func TestAWholeFamilyCanBeHeld(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/16", "fd00::/48"))
	f.observe(object("x", 1, "0.0.0.0/0", "::/0"))
	f.refused(ipam.ErrExhausted, object("y", 1), of(cidr.IPv6))
	f.Forget("x")
	assert.Equal(t, "10.0.0.0/24,fd00::/64", f.propose(object("y", 1), anyBlock))
}

func TestForgetReturnsTheBlocksAsTheyWere(t *testing.T) {
	f := newFixture(t, time.Minute)
	f.observe(object("y", 1, "10.0.5.0/25"), object("x", 1, "10.0.9.0/24"))
	f.propose(object("x", 2, "10.0.5.0/24"), exactly("10.0.0.0/24"))
	assert.Equal(t, "x 10.0.0.0/24 pending; x 10.0.5.0/24 against y", text(f.Forget("x")))
	assert.Empty(t, f.Forget("x"))
	assert.Empty(t, f.Forget("unknown"))
	assert.Empty(t, f.Forget(""))
	f.requireAll("x 10.0.0.0/24 until 1m0s; x 10.0.5.0/24 until 1m0s; x 10.0.9.0/24 until 1m0s; y 10.0.5.0/25")
}

func TestForgottenVersionsAreStaleUntilTheNextSync(t *testing.T) {
	f := newFixture(t, 0)
	x := object("x", 3, "10.0.0.0/24")
	f.observe(x)
	f.syncWhile(func() { f.Forget("x") }, x) // started before, so it does not count
	_, err := f.Sync(func() ([]assign.Object, error) { return nil, assert.AnError })
	require.Error(t, err) // nor does one that fails

	f.observe(x)
	granted, err := f.Propose(x, anyBlock)
	require.ErrorIs(t, err, assign.ErrStale)
	require.ErrorContains(t, err, `"x" was deleted`)
	assert.Nil(t, granted)
	f.syncWhile(func() { f.observe(x) })
	f.requireAll("")

	f.observe(x)
	f.requireAll("x 10.0.0.0/24")
}

func TestAVersionNotSeenBeforeForgetIsObserved(t *testing.T) {
	f := newFixture(t, 0)
	f.observe(object("x", 3))
	f.Forget("x")
	f.Forget("y")
	f.observe(object("x", 4, "10.0.0.0/24"), object("y", 0, "10.0.1.0/24"))
	assert.Equal(t, "x 10.0.0.0/24; y 10.0.1.0/24", f.sync())
}

func TestConflictNamesTheFirstOtherHolder(t *testing.T) {
	f := newFixture(t, time.Minute)
	f.propose(object("a-pending", 1), exactly("10.0.0.0/24"))
	f.observe(object("a-cooling", 1, "10.0.0.0/24"), object("a-cooling", 2), object("d", 1, "10.0.0.0/24", "10.0.0.0/26"))
	f.requireAll("a-cooling 10.0.0.0/24 until 1m0s; a-pending 10.0.0.0/24 pending against d; d 10.0.0.0/24; d 10.0.0.0/26")
	f.observe(object("c", 1, "10.0.0.0/24"), object("b", 1, "10.0.0.128/25"))
	assert.Equal(t, "d 10.0.0.0/24 against b; d 10.0.0.0/26 against c", text(f.Blocks("d")))
	f.Forget("b")
	assert.Equal(t, "d 10.0.0.0/24 against c; d 10.0.0.0/26 against c", text(f.Blocks("d")))
}

func TestAnEditedKeyShowsAsConflict(t *testing.T) {
	f := newFixture(t, time.Minute)
	f.observe(keyed("k", object("x", 1, "10.0.0.0/24")), keyed("k", object("y", 1, "10.0.0.0/24")), keyed("k", object("z", 1, "10.0.0.0/24")))
	f.requireAll("x 10.0.0.0/24; y 10.0.0.0/24; z 10.0.0.0/24")
	f.observe(keyed("other", object("y", 2, "10.0.0.0/24")))
	f.requireAll("x 10.0.0.0/24 against y; y 10.0.0.0/24 against x; z 10.0.0.0/24 against y")
	f.observe(keyed("k", object("y", 3, "10.0.0.0/25"))) // a key shares equal blocks only
	assert.Equal(t, "x 10.0.0.0/24 against y", text(f.Blocks("x")))
}

func TestHoldersAreSortedByOwnerAndRange(t *testing.T) {
	f := newFixture(t, time.Minute)
	f.observe(object("y", 1, "fd00::/64", "10.0.2.0/24", "10.0.1.0/25", "10.0.1.0/24"), object("x", 1, "10.0.3.0/24"))
	f.propose(object("x", 2), exactly("10.0.0.0/24"))
	assert.Equal(t, "x 10.0.0.0/24 pending; x 10.0.3.0/24 until 1m0s; y 10.0.1.0/24; y 10.0.1.0/25; y 10.0.2.0/24",
		text(f.Holders(cidr.MustParseRange("10.0.0.255-10.0.3.0"))))
	assert.Equal(t, "y 10.0.1.0/24", text(f.Holders(cidr.MustParseRange("10.0.1.200"))))
	assert.Empty(t, f.Holders(cidr.Range{}))
	assert.Empty(t, f.Blocks("unknown"))
}

func TestEachBlockHasItsOwnPool(t *testing.T) {
	old := pool("old", "10.1.0.0/16")
	old.Draining = true
	f := newFixture(t, 0, pool("a", "10.0.0.0/16"), old)
	f.observe(object("x", 1, "10.0.0.0/24", "10.1.0.0/24", "fd00::/64"))
	assert.Equal(t, []assign.Block{
		{Owner: "x", Prefix: netip.MustParsePrefix("10.0.0.0/24"), Pool: "a", Status: ipam.Active},
		{Owner: "x", Prefix: netip.MustParsePrefix("10.1.0.0/24"), Pool: "old", Status: ipam.Draining},
		{Owner: "x", Prefix: netip.MustParsePrefix("fd00::/64"), Status: ipam.Foreign},
	}, f.All())
}

func TestUsageCountsEachOwnerOnce(t *testing.T) {
	f := newFixture(t, time.Minute, pool("a", "10.0.0.0/21", "fd00::/62"))
	f.observe(object("two", 1, "10.0.0.0/24", "10.0.1.0/24"), object("sharer", 1, "10.0.1.0/24"),
		object("cooling", 1, "10.0.2.0/24"), object("cooling", 2), object("foreign", 1, "10.9.0.0/24"))
	f.propose(object("pending", 1), anyBlock)
	var got [][3]int64
	for _, u := range f.Usage() {
		got = append(got, [3]int64{u.Capacity.Int64(), u.Free.Int64(), int64(u.Owners)})
	}
	assert.Equal(t, [][3]int64{{8, 4, 3}, {4, 3, 1}}, got)
}
