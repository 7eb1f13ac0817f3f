package ipam_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

func requireInvalid(t *testing.T, err error, pool, field, text string) {
	t.Helper()
	var e *ipam.Error
	require.ErrorAs(t, err, &e)
	require.ErrorIs(t, err, ipam.ErrInvalid)
	require.Equal(t, []string{pool, field}, []string{e.Pool, e.Field})
	require.ErrorContains(t, err, text)
}

func TestBadConfigChangesNothing(t *testing.T) {
	good, some := lowest("good", "10.0.0.0/22"), ranges("10.0.0.0/8")
	f := start(t, pools(good), allocation("a", "10.0.0.0/24"))
	for _, c := range []struct {
		pool        ipam.Pool
		field, text string
	}{
		{ipam.Pool{Ranges: some}, "name", "is empty in pool 2 of 2"},
		{good, "name", `pool "good": name: is used twice`},
		{ipam.Pool{Name: "p"}, "ranges", "at least one range"},
		{ipam.Pool{Name: "p", Ranges: []cidr.Range{{}}}, "ranges", "range 1 of 1 is the zero Range"},
		{ipam.Pool{Name: "p", Ranges: some, Exclude: []cidr.Range{some[0], {}}}, "exclude", "range 2 of 2 is the zero Range"},
		{ipam.Pool{Name: "p", Ranges: some, IPv4Bits: 33}, "ipv4Bits", "IPv4 has no /33"},
		{ipam.Pool{Name: "p", Ranges: some, IPv4Bits: -1}, "ipv4Bits", "IPv4 has no /-1"},
		{ipam.Pool{Name: "p", Ranges: some, IPv6Bits: 129}, "ipv6Bits", "IPv6 has no /129"},
		{ipam.Pool{Name: "p", Ranges: some, Order: 5}, "order", "nextFit, lowest, highest"},
		{lowest("p", "10.0.0.0/25"), "ranges", "a /24 does not fit in 10.0.0.0/25; widen a range, or set a longer ipv4Bits"},
		{lowest("p", "10.0.0.1-10.0.1.254"), "ranges", "a /24 does not fit"},
		{lowest("p", "10.0.0.0/8 fd00::1"), "ranges", "a /64 does not fit in fd00::1/128"},
	} {
		_, err := ipam.New(pools(good, c.pool))
		requireInvalid(t, err, c.pool.Name, c.field, c.text)
		requireInvalid(t, f.Reconfigure(pools(good, c.pool)), c.pool.Name, c.field, c.text)
	}
	requireInvalid(t, f.Reconfigure(ipam.Config{Reserved: []cidr.Range{{}}}), "", "reserved", "zero Range")
	assert.Equal(t, pools(good), f.Config())
	f.free("3/4")
}

func TestBadRequestChangesNothing(t *testing.T) {
	f := start(t, pools(lowest("p", "10.0.0.0/22")), allocation("held", "10.0.0.0/24"))
	for _, c := range []struct {
		req         ipam.Request
		field, text string
	}{
		{ipam.Request{}, "owner", "such as a UID"},
		{ipam.Request{Owner: "a", Families: []cidr.Family{5}}, "families", "[Family(5)]"},
		{ipam.Request{Owner: "a", Families: []cidr.Family{4, 6, 4}}, "families", "each once"},
		{ipam.Request{Owner: "a", IPv4Bits: 33}, "ipv4Bits", "/33"},
		{ipam.Request{Owner: "a", IPv6Bits: -1}, "ipv6Bits", "/-1"},
		{ipam.Request{Owner: "a", Within: []cidr.Range{{}}}, "within", "zero Range"},
	} {
		_, err := f.Allocate(c.req)
		requireInvalid(t, err, "", c.field, c.text)
		_, err = f.Peek(c.req)
		requireInvalid(t, err, "", c.field, c.text)
		_, err = f.Claim(c.req, cidrs("10.0.1.0/24"))
		requireInvalid(t, err, "", c.field, c.text)

		if c.req.Owner != "" {
			c.req.Owner = "held"
			f.refuses(c.req, ipam.ErrInvalid)
		}
	}
	_, err := f.Occupy("", cidrs("10.0.1.0/24"))
	requireInvalid(t, err, "", "owner", "is empty")
	f.free("3/4")
}

func TestBadListChangesNothing(t *testing.T) {
	cfg := pools(lowest("p", "10.0.0.0/22"))
	f := start(t, cfg, allocation("held", "10.0.0.0/24"))
	before := f.Allocations()
	for text, listed := range map[string][]ipam.Allocation{
		"is empty in allocation 2 of 2": {allocation("a", "10.0.1.0/24"), {}},
		`"a" is listed twice`:           {allocation("a", "10.0.1.0/24"), allocation("a", "10.0.1.0/24")},
		`"b" is listed twice`:           {{Owner: "b"}, allocation("b", "10.0.1.0/24")},
	} {
		_, err := ipam.New(cfg, listed...)
		requireInvalid(t, err, "", "owner", text)
		_, err = f.Sync(func() ([]ipam.Allocation, error) { return listed, nil })
		requireInvalid(t, err, "", "owner", text)
	}
	_, err := f.Sync(nil)
	requireInvalid(t, err, "", "list", "is nil")
	assert.Panics(t, func() { _, _ = f.Sync(func() ([]ipam.Allocation, error) { panic("in list") }) })
	assert.Equal(t, before, f.Allocations())

	released, err := f.Sync(func() ([]ipam.Allocation, error) { return nil, nil })
	require.NoError(t, err)
	assert.Equal(t, before, released, "Sync still works")
}

func TestRefusalsSayWhy(t *testing.T) {
	old, manual := lowest("old", "10.1.0.0/24"), lowest("manual", "10.2.0.0/24")
	old.Draining, manual.Manual = true, true
	f := start(t, pools(old, manual, lowest("one", "10.3.0.0/24"), lowest("two", "10.4.0.0/23 fd00::/64")),
		allocation("a", "10.3.0.0/24,fd00::/64"))

	assert.Equal(t, `ipam: out of addresses: nothing for "x\n": `+
		`pool "one" has no free IPv4 /24, pool "two" has no free IPv6 /64; release a block, add a range or ask for less`,
		f.exhausted("x\n"))
	assert.Equal(t, `ipam: no eligible pool: nothing for "x": `+
		`pool "old" is draining, pool "nil" does not exist, pool "one" has no IPv6 range; add a pool, or change the request`,
		f.refuses(ipam.Request{Owner: "x", Pools: []string{"old", "nil", "one"}, Families: []cidr.Family{6}}, ipam.ErrNoPool))
	assert.Contains(t, f.refuses(ipam.Request{Owner: "x", Within: ranges("9.0.0.0/8")}, ipam.ErrExhausted),
		`pool "one" has no free IPv4 /24 within [9.0.0.0/8] (which lies outside it)`)

	_, err := f.Claim(ipam.Request{Owner: "x"}, cidrs("10.2.0.0/24"))
	require.ErrorContains(t, err, `pool "manual" is manual, pool "one" does not cover 10.2.0.0/24`)
	_, err = f.Claim(ipam.Request{Owner: "x"}, cidrs("10.3.0.7/32"))
	require.ErrorContains(t, err, `"x" cannot claim 10.3.0.7/32: "a" holds 10.3.0.0/24,fd00::/64`)

	assert.Contains(t, f.refuses(ipam.Request{Owner: "x", Pools: make([]string, 1000)}, ipam.ErrNoPool), "and 992 more")
	assert.Equal(t, "ipam: error", new(ipam.Error).Error())
}

func TestEnumText(t *testing.T) {
	type enums struct {
		Orders   []ipam.Order
		Statuses []ipam.Status
	}
	all := enums{[]ipam.Order{ipam.NextFit, ipam.Lowest, ipam.Highest}, []ipam.Status{0, ipam.Active, ipam.Draining, ipam.Foreign}}
	data, err := json.Marshal(all)
	require.NoError(t, err)
	assert.JSONEq(t, `{"Orders":["nextFit","lowest","highest"],"Statuses":["","active","draining","foreign"]}`, string(data))
	assert.Equal(t, "{[nextFit lowest highest] [ active draining foreign]}", fmt.Sprint(all))

	var back enums
	require.NoError(t, json.Unmarshal([]byte(`{"Orders":["","Lowest","HIGHEST"],"Statuses":["","Active","draining","foreign"]}`), &back))
	assert.Equal(t, all, back)

	requireInvalid(t, new(ipam.Status).UnmarshalText([]byte("gone")), "", "status", `"gone" is unknown; use one of active, draining, foreign`)
	_, err = ipam.Order(9).MarshalText()
	requireInvalid(t, err, "", "order", "Order(9)")
}

func TestMessagesListOnlyTheFirstPoolsAndRanges(t *testing.T) {
	var cfg ipam.Config
	var all []cidr.Range
	for i := range 20 {
		p := lowest(fmt.Sprint("p", i), fmt.Sprintf("10.0.%d.0/24", i))
		p.IPv4Bits, p.Draining = 24+i%2, i == 0
		cfg.Pools, all = append(cfg.Pools, p), append(all, p.Ranges...)
	}
	f := start(t, cfg, allocation("a", "10.0.0.0/16"))
	message := f.exhausted("x")
	assert.Contains(t, message, `"x": pool "p1" has no free IPv4 /25, pool "p2" has no free IPv4 /24, pool "p3"`)
	assert.Contains(t, message, `pool "p8" has no free IPv4 /24 and 11 more;`)

	f = start(t, pools(ipam.Pool{Name: "p", Ranges: all}))
	assert.Contains(t, f.refuses(ipam.Request{Owner: "x", IPv4Bits: 23}, ipam.ErrExhausted), "10.0.7.0/24 and 12 more)")
	assert.Contains(t, f.refuses(ipam.Request{Owner: "x", Within: ranges("fd00::/8 10.0.3.128-10.0.4.127")}, ipam.ErrExhausted),
		"(a /24 does not fit in 10.0.3.128/25, 10.0.4.0/25)")
}
