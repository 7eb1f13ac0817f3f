package assign_test

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func TestBadInputGetsATypedErrorAndChangesNothing(t *testing.T) {
	f := newFixture(t, 0)
	x := object("x", 1)
	f.propose(x, anyBlock) // which a bad Want must not get either
	newError := func(cfg ipam.Config, opts assign.Options) error {
		tracker, err := assign.New(cfg, opts)
		assert.Nil(t, tracker)
		return err
	}
	proposeError := func(o assign.Object, req ipam.Request) error {
		_, err := f.Propose(o, assign.Want{Request: req})
		return err
	}
	for _, c := range []struct {
		field string
		err   error
	}{
		{"reuseDelay", newError(config(), assign.Options{ReuseDelay: -1, Now: time.Now})},
		{"now", newError(config(), assign.Options{ReuseDelay: 1})},
		{"ranges", newError(config(pool("empty")), assign.Options{})},
		{"name", f.Reconfigure(config(pool("b", "10.1.0.0/16"), pool("b", "10.2.0.0/16")))},
		{"owner", f.Observe(object("", 1, "10.0.1.0/24"))},
		{"owner", proposeError(object("", 1), ipam.Request{Owner: "ignored"})},
		{"ipv6Bits", proposeError(x, ipam.Request{IPv6Bits: 129})},
		{"families", proposeError(x, ipam.Request{Families: []cidr.Family{cidr.IPv4, cidr.IPv4}})},
		{"within", proposeError(x, ipam.Request{Within: []cidr.Range{{}}})},
	} {
		var detail *ipam.Error
		require.ErrorAs(t, c.err, &detail, c.field)
		require.ErrorIs(t, detail, ipam.ErrInvalid)
		assert.Equal(t, c.field, detail.Field)
	}
	f.requireAll("x 10.0.0.0/24 pending")
}

func TestErrorsNameRealOwners(t *testing.T) {
	f := newFixture(t, time.Minute, pool("a", "10.0.0.0/22"))
	f.observe(object("holder", 1, "10.0.0.0/24", "10.0.3.0/24"), object("leaver", 1, "10.0.1.0/24"), object("leaver", 2))
	f.propose(object("writer", 1), anyBlock)
	asker := object("asker", 1)
	for block, want := range map[string][2]string{
		"10.0.0.0/22": {"holder", `"holder" holds 10.0.0.0/24`},
		"10.0.1.0/25": {"leaver", `"leaver" gave up 10.0.1.0/24, which is cooling until 2030-01-01 00:01:00 UTC`},
		"10.0.2.0/24": {"writer", `10.0.2.0/24 is pending for "writer"`},
	} {
		detail := f.refused(ipam.ErrConflict, asker, exactly(block))
		assert.Contains(t, message(detail), `ipam: conflict: "asker" cannot claim `+block+": "+want[1])
		assert.Equal(t, []any{want[0], "a", cidr.IPv4}, []any{detail.Holder, detail.Pool, detail.Family})
	}
	assert.Contains(t, message(f.refused(ipam.ErrExhausted, asker, anyBlock)), `"asker"`)
	assert.Contains(t, message(f.refused(ipam.ErrNoPool, asker, from("missing"))), `"asker"`)
	assert.Contains(t, message(f.refused(ipam.ErrNoPool, asker, exactly("10.9.0.0/24"))), `"asker"`)
}

func TestAnyTextCanBeAnOwner(t *testing.T) {
	f := newFixture(t, 0, pool("a", "10.0.0.0/23"))
	owners := []string{"\x00\x00\x00\x01", "\x00\x00\x00\x00"}
	assert.Equal(t, "10.0.0.0/24", f.propose(object(owners[0], 1), anyBlock))
	assert.Equal(t, "10.0.1.0/24", f.propose(object(owners[1], 1), anyBlock))
	for _, owner := range owners {
		assert.Contains(t, message(f.refused(ipam.ErrExhausted, object(owner, 1), assign.Want{Request: ipam.Request{IPv4Bits: 25}})),
			fmt.Sprintf("%q", owner))
	}
}

func TestTheZeroTrackerHasNoPools(t *testing.T) {
	f := &fixture{Tracker: new(assign.Tracker), t: t}
	f.sync(object("x", 1, "10.0.0.0/24"))
	f.refused(ipam.ErrNoPool, object("y", 1), anyBlock)
	f.refused(ipam.ErrNoPool, object("y", 1), exactly("10.0.1.0/24"))
	require.NoError(t, f.Reconfigure(config(pool("a", "10.0.0.0/16"))))
	assert.Equal(t, "10.0.1.0/24", f.propose(object("y", 1), anyBlock))
}

func TestNothingIsAliased(t *testing.T) {
	cfg := config(pool("a", "10.0.0.0/16"))
	f := newFixture(t, 0, cfg.Pools...)
	x, listed := object("x", 1, "10.0.0.9/24"), []assign.Object{object("y", 1, "10.0.1.0/24")}
	wants := []assign.Want{{Request: ipam.Request{Pools: []string{"a"}, Within: ranges("10.0.0.0/20")}}}
	f.sync(listed...)
	f.propose(x, wants...)
	f.propose(x, wants...)
	assert.Equal(t, object("x", 1, "10.0.0.9/24"), x)
	assert.Equal(t, assign.Want{Request: ipam.Request{Pools: []string{"a"}, Within: ranges("10.0.0.0/20")}}, wants[0])

	clear(cfg.Pools[0].Ranges)
	clear(cfg.Pools)
	clear(x.Blocks)
	clear(listed[0].Blocks)
	clear(listed)
	clear(f.All())
	clear(f.Blocks("x"))
	clear(f.Holders(cidr.MustParseRange("10.0.0.0/8")))
	f.Usage()[0].Capacity.SetInt64(0)

	assert.Equal(t, "10.0.2.0/24", f.propose(object("x", 1, "10.0.0.0/24"), anyBlock))
	f.requireAll("x 10.0.0.0/24; x 10.0.2.0/24 pending; y 10.0.1.0/24")
	assert.EqualValues(t, 256, f.Usage()[0].Capacity.Int64())
}

func TestConcurrentUseGivesNoBlockTwice(t *testing.T) {
	cfg := config(pool("a", "10.0.0.0/21"))
	f := newFixture(t, 0, cfg.Pools...)
	var stored, holders sync.Map                        // objects by owner, and owners by prefix
	list := func() (objects []assign.Object, _ error) { //nolint:unparam // Sync takes this type
		for _, o := range stored.Range {
			objects = append(objects, o.(assign.Object))
		}
		runtime.Gosched()
		return objects, nil
	}
	lifetime := func(o assign.Object) error {
		stored.Store(o.Owner, o)
		defer f.Forget(o.Owner)
		defer stored.Delete(o.Owner)
		granted, err := f.Propose(o, anyBlock)
		if err != nil {
			return err
		}
		o.Version, o.Blocks = 2, []netip.Prefix{granted[0].CIDRs.Primary()}
		if other, taken := holders.LoadOrStore(o.Blocks[0], o.Owner); taken {
			return fmt.Errorf("%v went to %v and %v", o.Blocks, other, o.Owner)
		}
		defer holders.Delete(o.Blocks[0])
		runtime.Gosched()
		stored.Store(o.Owner, o)
		return f.Observe(o)
	}
	var running sync.WaitGroup
	for worker := range 6 {
		running.Add(1)
		go func() {
			defer running.Done()
			for i := range 300 {
				owner := fmt.Sprint(worker, "-", i)
				_, err := f.Sync(list)
				assert.NoError(t, errors.Join(err, lifetime(object(owner, 1)), f.Reconfigure(cfg)))
				assert.Empty(t, f.Blocks(owner))
				assert.LessOrEqual(t, max(len(f.All()), len(f.Holders(cfg.Pools[0].Ranges[0])), f.Usage()[0].Owners), 6)
			}
		}()
	}
	running.Wait()
	f.requireAll("")
}

func TestSyncsRunOneAtATime(t *testing.T) {
	f := newFixture(t, 0)
	listing := 0 // the race detector watches this too
	var running sync.WaitGroup
	for range 8 {
		running.Add(1)
		go func() {
			defer running.Done()
			_, err := f.Sync(func() ([]assign.Object, error) {
				listing++
				time.Sleep(time.Millisecond)
				assert.Equal(t, 1, listing)
				listing--
				return nil, nil
			})
			assert.NoError(t, err)
		}()
	}
	running.Wait()
}
