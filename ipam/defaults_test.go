package ipam_test

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// Each test here is a call that looks right, and could give away an address that is
// in use or more than was asked for.

func TestAddressFromNetParseIPIsHeld(t *testing.T) {
	addr, _ := netip.AddrFromSlice(net.ParseIP("10.0.0.0"))
	held, err := cidr.NewDualStack(netip.PrefixFrom(addr, 24))
	require.NoError(t, err)
	start(t, pools(lowest("p", "10.0.0.0/16")), ipam.Allocation{Owner: "a", CIDRs: held}).grants("b", "10.0.1.0/24")
}

func TestEmptyListAllowsNothing(t *testing.T) {
	f := start(t, pools(lowest("p", "10.0.0.0/16"), lowest("zone", "10.1.0.0/24")), allocation("a", "10.1.0.0/24"))
	for _, c := range []struct {
		field string
		req   ipam.Request
	}{
		{"pools", ipam.Request{Pools: []string{}}},
		{"families", ipam.Request{Families: []cidr.Family{}}},
		{"within", ipam.Request{Within: []cidr.Range{}}},
		{"within", ipam.Request{Within: f.Free("zone")}},
		{"within", ipam.Request{Within: f.Free("misspelled")}},
		{"within", ipam.Request{Within: cidr.Subtract(ranges("10.0.0.0/24"), ranges("10.0.0.0/8"))}},
	} {
		c.req.Owner = "b"
		_, peeked := f.Peek(c.req)
		_, allocated := f.Allocate(c.req)
		_, claimed := f.Claim(c.req, cidrs("10.0.0.0/24"))
		for _, err := range []error{peeked, allocated, claimed} {
			var e *ipam.Error
			require.ErrorAs(t, err, &e)
			require.ErrorIs(t, err, ipam.ErrNoPool)
			assert.Equal(t, c.field, e.Field)
		}
	}
	assert.Len(t, f.Allocations(), 1)
}

func TestWithinRestrictsBothFamilies(t *testing.T) {
	f := start(t, pools(lowest("p", "10.0.0.0/16 fd00::/56")))
	req := ipam.Request{Owner: "a", Within: ranges("10.0.8.0/21")}
	assert.Contains(t, f.refuses(req, ipam.ErrExhausted), "has no IPv6 range; list ::/0 to allow any")
	_, err := f.Claim(req, cidrs("fd00::/64"))
	require.ErrorIs(t, err, ipam.ErrNoPool)
	f.serves(ipam.Request{Owner: "a", Within: ranges("10.0.8.0/21 ::/0")}, "10.0.8.0/24,fd00::/64")
	f.serves(ipam.Request{Owner: "b", Within: req.Within, Families: []cidr.Family{cidr.IPv4}}, "10.0.9.0/24")
}

func TestRetryIsChecked(t *testing.T) {
	const block = "10.0.0.0/24"
	good := pools(lowest("p", "10.0.0.0/16"), lowest("q", "10.1.0.0/16 fd00::/56"))
	draining := pools(ipam.Pool{Name: "p", Ranges: ranges("10.0.0.0/16"), Draining: true})
	for name, c := range map[string]struct {
		cfg      ipam.Config
		rival    string
		req      ipam.Request
		conflict string
	}{
		"the same request":   {cfg: good},
		"all that it says":   {cfg: good, req: ipam.Request{Pools: []string{"q", "p"}, Families: []cidr.Family{4}, IPv4Bits: 24, Within: ranges(block)}},
		"foreign":            {},
		"draining":           {cfg: draining, req: ipam.Request{Pools: []string{"p"}}},
		"its pool is gone":   {req: ipam.Request{Pools: []string{"p"}}, conflict: "another pool"},
		"another pool":       {cfg: good, req: ipam.Request{Pools: []string{"q"}}, conflict: "another pool"},
		"another length":     {cfg: good, req: ipam.Request{IPv4Bits: 26}, conflict: "another prefix length"},
		"a second family":    {cfg: good, req: ipam.Request{Families: []cidr.Family{4, 6}}, conflict: "other families"},
		"elsewhere":          {cfg: good, req: ipam.Request{Within: ranges("10.0.1.0/24")}, conflict: "other ranges"},
		"reserved":           {cfg: ipam.Config{Pools: good.Pools, Reserved: ranges("10.0.0.9")}, conflict: "10.0.0.9/32 is reserved"},
		"another's too":      {cfg: good, rival: block, conflict: `"z" holds 10.0.0.0/24`},
		"inside another's":   {cfg: good, rival: "10.0.0.0/8", conflict: `"z" holds 10.0.0.0/8`},
		"another's in there": {cfg: good, rival: "10.0.0.7/32", conflict: `"z" holds 10.0.0.7/32`},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, c.cfg, allocation("a", block), allocation("z", c.rival))
			before := f.Allocations()
			c.req.Owner = "a"
			calls := []func(ipam.Request) (ipam.Allocation, error){f.Allocate, f.Peek}
			if c.req.IPv4Bits == 0 && c.req.Families == nil {
				calls = append(calls, func(req ipam.Request) (ipam.Allocation, error) { return f.Claim(req, cidrs(block)) })
			}
			for _, call := range calls {
				got, err := call(c.req)
				assert.Equal(t, before[0], got)
				if c.conflict == "" {
					require.NoError(t, err)
				} else {
					require.ErrorIs(t, err, ipam.ErrConflict)
					require.ErrorContains(t, err, c.conflict)
				}
			}
			assert.Equal(t, before, f.Allocations())
		})
	}
}

func TestRetryThatNamesAnOverlappingPool(t *testing.T) {
	lan := ranges("10.0.0.0/22")
	f := start(t, pools(
		lowest("own", "10.0.0.0/22"), ipam.Pool{Name: "twin", Ranges: lan},
		ipam.Pool{Name: "addresses", Ranges: lan, IPv4Bits: 32}, ipam.Pool{Name: "excluding", Ranges: lan, Exclude: ranges("10.0.0.1")},
		lowest("dual", "10.0.0.0/22 fd00::/56"),
	))
	f.grants("a", "10.0.0.0/24")
	f.serves(ipam.Request{Owner: "a", Pools: []string{"twin"}}, "10.0.0.0/24")
	for _, name := range []string{"addresses", "excluding", "dual"} {
		f.refuses(ipam.Request{Owner: "a", Pools: []string{name}}, ipam.ErrConflict)
	}
}

func TestWithheldAddressNeedsAManualPool(t *testing.T) {
	lan := ipam.Pool{Name: "lan", Ranges: ranges("10.0.0.0/23"), Exclude: ranges("10.0.0.1"), SkipEnds: true, SkipZeroAnd255: true}
	static := ipam.Pool{Name: "static", Ranges: lan.Ranges, IPv4Bits: 32, Manual: true}
	for _, withheld := range []string{"10.0.0.1/32", "10.0.0.0/30", "10.0.0.0/32", "10.0.1.255/32", "10.0.1.0/32"} {
		f := start(t, pools(lan, static))
		_, err := f.Claim(ipam.Request{Owner: "tenant"}, cidrs(withheld))
		require.ErrorIs(t, err, ipam.ErrNoPool, withheld)
		got, err := f.Claim(ipam.Request{Owner: "router", Pools: []string{"lan", "static"}}, cidrs(withheld))
		require.NoError(t, err)
		assert.Equal(t, "static", got.Pool)
	}
}

func TestPoolThatSkipsAddressesGivesAddresses(t *testing.T) {
	both := ranges("10.0.0.0/24 fd00::/64")
	start(t, pools(ipam.Pool{Name: "p", Ranges: both, SkipEnds: true})).grants("a", "10.0.0.1/32,fd00::1/128")
	start(t, pools(ipam.Pool{Name: "p", Ranges: both, SkipZeroAnd255: true})).grants("a", "10.0.0.1/32,fd00::/128")
	start(t, pools(ipam.Pool{Name: "p", Ranges: both, SkipEnds: true, IPv4Bits: 32})).grants("a", "10.0.0.1/32,fd00::/64")
}

// Owners of /20s to /28s come and go, and their number grows until one is refused.
func TestMixedSizesFillADefaultPool(t *testing.T) {
	f, random := start(t, pools(ipam.Pool{Name: "p", Ranges: ranges("10.0.0.0/12")})), rand.New(rand.NewPCG(1, 2))
	for i := 0; ; i++ {
		if _, err := f.Allocate(ipam.Request{Owner: strconv.Itoa(i), IPv4Bits: 20 + random.IntN(9)}); err != nil {
			require.ErrorIs(t, err, ipam.ErrExhausted)
			break
		}
		f.Release(strconv.Itoa(random.IntN(i + 1)))
	}
	usage := f.Usage()[0]
	assert.Less(t, usage.FreeAddresses.Int64(), usage.Addresses.Int64()/10)
}

func TestBestFitPassesOverSkippedAddresses(t *testing.T) {
	f := start(t, pools(ipam.Pool{Name: "p", Ranges: ranges("10.0.1.0/30 10.0.0.0/30"), SkipEnds: true, Order: ipam.BestFit}))
	for _, want := range []string{"10.0.0.1/32", "10.0.0.2/32", "10.0.1.1/32", "10.0.1.2/32"} {
		f.grants(want, want)
	}
	f.exhausted("one more")
	assert.False(t, f.Usage()[0].LargestFree.IsValid())
}
